"""The guarantees under random faults, and the audit against the truth, in the simulator."""
import json
import subprocess

from programs import BIN, run

# The sanitizers look for other faults, and fewer seeds reach the same code.
SANITIZED = "sanitize" in BIN.parts


def start(*arguments):
    return subprocess.Popen([BIN / "ogive-sim", *map(str, arguments), "--json"], stdout=subprocess.PIPE)


def test_two_hundred_seeds_break_no_guarantee():
    seeds = 20 if SANITIZED else 100
    halves = [start("chaos", "--seeds", seeds, "--seed", first) for first in (1, 101)]
    for half, output in [(half, half.communicate()[0]) for half in halves]:
        report = json.loads(output)
        assert (half.returncode, report["runs"], report["violations"]) == (0, seeds, 0)
        for common in "faults", "leases", "jobs", "verdicts":
            assert report[common] > 10 * seeds, common
        for rare in ("batches", "bookings", "damages", "deadlines", "drains", "evictions", "pauses", "quotas",
                     "services", "dependencies", "requeues", "reservations", "transfers"):
            assert report[rare] > seeds / 10, rare


def test_the_audit_never_reports_more_than_the_truth():
    seeds = 20 if SANITIZED else 200
    simulator = start("audit", "--seeds", seeds)
    report = json.loads(simulator.communicate()[0])
    assert (simulator.returncode, report["runs"], report["violations"]) == (0, seeds, 0)
    # An audit that judged little, or called everything broken, would not flatter either.
    everything = report["pools"]["all"]
    assert everything["judged"] > 0.95 * everything["promises"] > 15 * seeds
    assert everything["truth"] - 0.1 < everything["reported"] and everything["truth"] < 0.9


def test_a_seed_replays_exactly():
    for command in "chaos", "audit":
        first, again, other = (run("ogive-sim", command, "--seeds", 1, "--seed", seed, "--verbose").stdout
                               for seed in (5, 5, 6))
        assert first == again != other
