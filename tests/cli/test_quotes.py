"""ogive-sim quotes and promises, on small generated traces."""
import csv
import io
import math
import random

import pytest

from programs import run, run_json

HOUR = 3600
DAY = 24 * HOUR
SLOT = 600


def write_trace(folder, nodes, days, memory=True):
    """`nodes` maps a name to its site and to a function from the time to percent used, or None in a gap."""
    folder.mkdir()
    (folder / "nodes.csv").write_text("node,cpu_cores,mem_gib,site\n" + "".join(
        f"{name},16,{64 if memory else ''},{site}\n" for name, (site, _) in nodes.items()))
    times = range(0, int(days * DAY), SLOT)
    rows = ((time, name, use(time)) for time in times for name, (_, use) in nodes.items())
    (folder / "usage.csv").write_text("time,node,cpu_util,mem_util\n" + "".join(
        f"{time},{name},{used},{used / 2 if memory else ''}\n"
        for time, name, used in rows if used is not None))
    return folder


def lively(seed, bursts=0.0):
    def use(time):
        rng = random.Random(f"{seed} {time}")
        burst = 30 * (rng.random() < bursts)
        wave = 15 * math.sin(2 * math.pi * time / DAY)
        return round(min(100, max(0, 35 + wave + rng.gauss(0, 4) + burst)), 1)
    return use


def site(name, count, **character):
    return {f"{name}{i}": (name, lively(f"{name}{i}", **character)) for i in range(count)}


def quotes(trace, *args):
    done = run("ogive-sim", "quotes", trace, *args)
    assert done.stdout.startswith("time,node,amount\n") and done.stderr == ""
    return {(int(r["time"]), r["node"]): float(r["amount"]) for r in csv.DictReader(io.StringIO(done.stdout))}


def test_a_steady_host_quotes_nearly_all_that_is_free_in_cores_and_gib(tmp_path):
    trace = write_trace(tmp_path / "t", {"n": ("a", lambda _: 50)}, 7.25)
    cpu = quotes(trace)
    assert list(cpu) == [(7 * DAY + i * HOUR, "n") for i in range(7)]
    assert all(7.7 < cores <= 8 for cores in cpu.values())
    assert all(47 < gib <= 48 for gib in quotes(trace, "--resource", "memory").values())


@pytest.mark.parametrize("method", ["calibrated", "recipe", "histogram"])
def test_cutting_a_trace_short_changes_no_earlier_quote(tmp_path, method):
    nodes = site("a", 3) | {"late": ("a", lambda time: 20 if time > 5 * DAY else None)}
    args = ("--from", "1d", "--every", "100m", "--for", "3h", "--method", method)
    whole = quotes(write_trace(tmp_path / "whole", nodes, 6), *args)
    cut = quotes(write_trace(tmp_path / "cut", nodes, 4.5), *args)
    assert len(cut) > 100 and min(cut.values()) > 0
    assert cut == {key: amount for key, amount in whole.items() if key[0] <= 4.5 * DAY}


def test_a_quote_does_not_depend_on_when_the_asking_began(tmp_path):
    trace = write_trace(tmp_path / "t", site("a", 3), 6)
    few = quotes(trace, "--from", "5d", "--every", "150m")
    assert few and few.items() <= quotes(trace, "--from", "4d", "--every", "30m").items()


def test_errors_are_pooled_within_a_site_only(tmp_path):
    both = write_trace(tmp_path / "both", site("a", 3) | site("b", 3, bursts=0.02), 5.25)
    alone = quotes(write_trace(tmp_path / "alone", site("a", 3), 5.25), "--from", "5d")
    assert alone.items() < quotes(both, "--from", "5d").items()
    assert not alone.items() < quotes(both, "--from", "5d", "--sites", 1).items()


def test_a_host_that_is_down_gives_no_quote(tmp_path):
    nodes = {"up": ("a", lambda _: 10), "down": ("a", lambda time: 10 if time < 2 * DAY else None)}
    found = quotes(write_trace(tmp_path / "t", nodes, 3), "--from", "2d", "--every", "12h")
    assert [time for time, node in found if node == "down"] == [2 * DAY]


def test_promises_agree_with_a_plain_count_of_the_quotes(tmp_path):
    nodes = site("a", 5, bursts=0.01)
    trace = write_trace(tmp_path / "t", nodes, 8)
    made = kept = delivered = possible = 0
    for (start, node), cores in quotes(trace, "--from", "5d").items():
        if start + 4 * HOUR <= 8 * DAY:
            free = sorted(16 - 0.16 * nodes[node][1](time) for time in range(start, start + 4 * HOUR, SLOT))
            made += cores > 0
            kept += 0 < cores <= free[1] + 1e-6  # One of 24 slots may fall short.
            delivered += cores * (cores <= free[1] + 1e-6)
            possible += free[1]
    report = run_json("ogive-sim", "promises", trace, "--from", "5d")
    assert list(report) == ["cpu", "memory", "together", "mirrored", "partial"]
    assert report["cpu"]["leases"] == made > kept
    assert report["cpu"]["kept"] == pytest.approx(kept / made, abs=1e-4)
    assert report["cpu"]["yield"] == pytest.approx(delivered / possible, abs=1e-4)


def test_promises_break_when_a_host_fills_up(tmp_path):
    nodes = {"n": ("a", lambda time: 10 if time < 7 * DAY else 90)}
    trace = write_trace(tmp_path / "t", nodes, 8, memory=False)
    args = ("promises", trace, "--every", "2d")
    assert run_json("ogive-sim", *args) == {
        "cpu": {"leases": 1, "kept": 0, "yield": 0, "kept_busiest": 0, "kept_worst_hours": 0,
                "kept_worst_hosts": 0, "kept_worst_host": 0}}
    assert run("ogive-sim", *args).stdout.splitlines()[1].split()[:3] == ["cpu", "1", "0.000"]


def test_the_worst_hosts_are_shown_apart(tmp_path):
    """Each host gets two leases. Of twenty, one breaks both, one breaks the second, and one more gets none."""
    def drops(*days):
        return "a", lambda time: 90 if any(0 <= time - day * DAY < 4 * HOUR for day in days) else 10
    nodes = {"both": drops(7, 7.5), "second": drops(7.5), "full": ("a", lambda time: 100)}
    nodes.update({f"n{i}": drops() for i in range(18)})
    trace = write_trace(tmp_path / "t", nodes, 7.75, memory=False)
    cpu = run_json("ogive-sim", "promises", trace, "--every", "12h")["cpu"]
    assert (cpu["leases"], cpu["kept"], cpu["kept_worst_hosts"], cpu["kept_worst_host"]) == (40, 37 / 40, 0.25, 0)


def test_stacked_leases_are_judged_on_top_of_earlier_ones(tmp_path):
    """After the step there is room for either of the two leases, but not for both."""
    trace = write_trace(tmp_path / "t", {"n": ("a", lambda time: 0 if time < 7 * DAY else 40)}, 8.5)
    report = run_json("ogive-sim", "promises", trace, "--stacked", "--every", "2d")
    assert list(report) == ["1h", "4h", "1d", "all"]
    assert (report["all"]["leases"], report["all"]["kept"]) == (2, 0.5)


@pytest.mark.parametrize("command, args, message", [
    ("quotes", "--resource disk", "choose cpu or memory"),
    ("quotes", "--resource memory --from 1h", "has no memory"),
    ("quotes", "--method guess", "choose calibrated, histogram or recipe"),
    ("quotes", "--availability 0", "above 0"),
    ("quotes", "--confidence 101%", "--confidence"),
    ("quotes", "--for 8d", "7d at most"),
    ("quotes", "--every 0s", "--every"),
    ("quotes", "--sites 0", "--sites"),
    ("quotes", "--from 2d", "the trace ends after 1d"),
    ("promises", "--from 23h", "lower --from or --for"),
])
def test_bad_input_is_explained(tmp_path, command, args, message):
    trace = write_trace(tmp_path / "t", site("a", 1), 1, memory=False)
    done = run("ogive-sim", command, trace, *args.split(), status=2)
    assert message in done.stderr and done.stdout == ""


def test_a_missing_trace_is_named(tmp_path):
    assert "nowhere" in run("ogive-sim", "quotes", tmp_path / "nowhere", status=2).stderr
