"""Who used what, with real processes."""
import csv
import io
import re
import signal

import pytest

from cluster import Host
from programs import until

# Little, since a job gives way to all else on the machine.
BURN = "import time\nheld = b'x' * (40 << 20)\nwhile time.process_time() < 0.1: pass"


def test_a_run_is_measured_and_reported_whatever_restarts(cluster):
    cluster.start([Host("n1", "a", cores=4, cpu_used=25), Host("n2", "b", cores=4)])
    cluster.ogive("run", "--id", "burn", "--cpu", 2, "--label", "host=n2", "--", "python3", "-c", BURN, via="a")
    run = cluster.json("jobs", "burn")["jobs"][0]["runs"][0]
    assert 0.1 <= run["cpu_seconds"] < 2 and 40 << 20 <= run["peak_memory"] < 80 << 20
    assert re.search(r"[\d.]+ of 2 +[\d.]+ MiB of 256 MiB", cluster.ogive("jobs", "burn").stdout)

    def used(by):
        return {row["name"]: row for row in cluster.json("report", "--by", by)["rows"]}

    (user,) = used("user").values()
    assert (user["jobs"], user["cpu_seconds"], user["wasted_cpu_seconds"]) == (1, run["cpu_seconds"], 0)
    assert user["leased_cpu_seconds"] >= 0.2
    until(lambda: "a" in used("site"), "the first figures of the host that ran nothing")
    assert {name: row["jobs"] for name, row in used("site").items()} == {"a": 0, "b": 1}
    idle = used("host")["a/n1"]
    assert idle["idle_cpu_seconds"] == pytest.approx(0.75 * idle["total_cpu_seconds"], rel=0.1)
    (row,) = csv.DictReader(io.StringIO(cluster.ogive("report", "--csv").stdout))
    assert (row["name"], float(row["cpu_seconds"])) == (user["name"], user["cpu_seconds"])
    assert user["name"] in cluster.ogive("report").stdout
    assert not cluster.json("report", "--since", "9d", "--until", "2d")["rows"]

    # The host says it all again, which must not count twice. Then the scheduler must know it alone.
    for daemon in ("b/n2/cnagent", "b/snschedd"):
        cluster.kill(daemon)
        cluster.up()
        until(lambda: used("user") == {user["name"]: user}, "the same report")
    cluster.kill("b/n2/cnagent", signal.SIGTERM)
    assert used("host")["b/n2"]["cpu_seconds"] == run["cpu_seconds"]


@pytest.mark.parametrize("args, words", [
    (["--since", "401d"], "kept for 400 days"), (["--since", "soon"], "is not like 30d"),
    (["--since", "1d", "--until", "3d"], "after its end"), (["--until", "2099-02-30"], "no day 2099-02-30"),
    (["--by", "group"], "user, site, host or day"), (["--csv", "--json"], "either")])
def test_a_bad_period_is_named(cluster, args, words):
    assert words in cluster.ogive("report", *args, status=2).stderr
