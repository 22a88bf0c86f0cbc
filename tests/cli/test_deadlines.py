"""Tasks with deadlines through real daemons, links and processes."""
import re
import signal
from pathlib import Path

import pytest

from cluster import Cluster, Host, host_pid
from programs import run, until

HOSTS = [Host("n1", "a", cores=1.5, speed=1), Host("fast", "b", cores=8, speed=2),
         Host("n3", "c", cores=1.5, speed=1)]
ON_N1 = ["--label", "host=n1"]


def declare(cluster, site, links):
    with open(cluster.dir / site / "snschedd.yaml", "a") as config:
        config.write(f"links: {links}\n")
    cluster.send(f"{site}/snschedd", signal.SIGHUP)


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("deadlines") / "cluster")
    try:
        made.start(HOSTS)
        declare(made, "a", "{b: 10Mbit, c: 100Mbit}")
        declare(made, "c", "{b: 80Mbit}")
        yield made
    finally:
        made.close()


def test_input_takes_the_widest_path_which_stays_booked_through_a_crash(sites):
    task = ["--work", "2m", "--deadline", "1d", "--input-size", "10GB", "--site", "b"]

    def width():
        return sites.json("match", *task, via="a", status=None).get("plan", {}).get("bandwidth")

    until(lambda: width() == 80e6, "the links")
    first = sites.json("lease", *task, via="a")
    assert first["request"].items() >= {"cpu": 1, "deadline": 86400, "work": 120, "input_size": 1e10}.items()
    assert first["plan"] == {"path": ["a", "c", "b"], "bandwidth": 80e6, "transfer_seconds": 1000,
                             "run_seconds": 60.5, "ends_in_seconds": 1060.5}
    assert sites.json("explain", "fast", *task, via="b")["resources"]["cpu"]["leased"] == 0
    sites.kill("c/snschedd")
    sites.up()
    until(lambda: not sites.json("status")["unreachable"], "site c")
    second = until(lambda: (got := sites.json("lease", *task, via="a", status=None))["ok"] and got, "a lease")
    assert second["plan"]["path"] == ["a", "b"]
    assert sites.json("match", *task, via="a", status=3)["reasons"]["bandwidth"] == 1
    for lease in first, second:
        sites.ogive("release", lease["id"])
    until(lambda: width() == 80e6, "the release of the links")


@pytest.mark.parametrize("policy", ["balance", "greedy", "learned"])
def test_no_policy_overrides_a_refusal_and_explain_says_why(sites, policy):
    task = ["--work", 1000, "--deadline", "10m", "--policy", policy]
    assert sites.json("match", *task)["hosts"][0]["host"] == "fast"
    why = sites.json("explain", "n1", *task)
    bids = {bid["host"]: bid for bid in why["deadline"]["bids"]}
    assert (why["reason"], why["deadline"]["policy"]) == ("deadline", policy)
    assert [(bid["reason"], bid["chosen"]) for bid in map(bids.get, ["n1", "fast"])] == [
        ("deadline", False), (None, True)]
    assert re.search(r"b/fast .* chosen", sites.ogive("explain", "n1", *task).stdout)


def start(sites, *args):
    """Returns the job's id, and a function that tells whether its process is paused."""
    id = sites.ogive("submit", *ON_N1, *args, "--", "sh", "-c", "echo $$; exec sleep 3000").stdout.strip()
    pid = until(lambda: host_pid(id, sites.ogive("logs", id).stdout or 0), "its start")
    return id, lambda: Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def test_an_urgent_job_pauses_another_until_it_ends(sites):
    slack, is_paused = start(sites, "--work", "10m", "--deadline", "30m")
    assert not is_paused()
    refusal = sites.ogive("run", *ON_N1, "--work", "21m", "--deadline", "25m", "--", "true", status=125)
    assert "an earlier task's would be missed" in refusal.stderr
    urgent, urgent_is_paused = start(sites, "--work", "10m", "--deadline", "15m")
    until(is_paused, "the pause")
    assert not urgent_is_paused()
    sites.ogive("cancel", urgent)
    until(lambda: not is_paused(), "its turn")
    sites.ogive("cancel", slack)
    assert sites.json("wait", slack, status=143)["cause"] == "cancelled"


def test_one_that_overruns_gives_way_while_the_agent_is_down(sites):
    slack, is_paused = start(sites, "--work", "10m", "--deadline", "30m")
    over, over_is_paused = start(sites, "--work", 3, "--deadline", "15m")
    until(lambda: is_paused() or over_is_paused(), "a pause")
    sites.kill("a/n1/cnagent")
    until(lambda: over_is_paused() and not is_paused(), "the change of turns")
    sites.up()
    for id in over, slack:
        sites.ogive("cancel", id)
        sites.ogive("wait", id, status=143)


@pytest.mark.parametrize("args, complaint", [
    ("--cpu 1 --work 5", "need a --deadline"), ("--deadline 1m", "needs --work"),
    ("--deadline 1m --work lots", "write core-seconds"), ("--deadline 1m --work 5 --count 2", "one host"),
    ("--deadline 1m --work 5 --for 30s", "must last until"), ("--cpu 1 --policy learned", "needs a --deadline"),
    ("--deadline 1m --work 5 --policy pack", "balance, greedy, learned"),
    ("--deadline 1m --work 5 --policy balanse", "with a deadline, balance, greedy, learned")])
def test_a_bad_task_is_named(args, complaint):
    assert complaint in run("ogive", "match", *args.split(), status=2).stderr


@pytest.mark.parametrize("keys, complaint", [
    ({"links": {"a": "1Gbit"}}, "a is this site"), ({"links": {"b": "0"}}, "no bandwidth"),
    ({"weights": "config.yaml"}, "it is no weight file")])
def test_a_scheduler_checks_its_links_and_weights(bench, keys, complaint):
    assert complaint in bench.daemon("snschedd", "s", **keys).fails_to_start(2)
