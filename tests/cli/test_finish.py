"""--by through real daemons, and the simulations of it."""
import json

import pytest

from api import Api
from cluster import Cluster, Host
from programs import run_json, until


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("finish") / "cluster")
    try:
        yield made.start([Host("n1", cores=4, cpu_used=1.1)])
    finally:
        made.close()


def submitted(cluster, *options, status=0):
    return json.loads(cluster.ogive("submit", "--json", *options, "--", "true", status=status).stdout)


BAG = ("--array", "30", "--work", "10m")


def test_a_promise_is_made_kept_and_audited(shared):
    taken = submitted(shared, "--id", "soon", "--array", "6", "--work", "5s", "--by", "+10m")
    assert 0 < taken["eta"]["likely"] < taken["eta"]["promised"] < 600
    shared.ogive("wait", "soon")
    until(lambda: shared.json("audit")["finishes"]["kept"] == 1, "the verdict")
    job = shared.json("jobs", "soon")["jobs"][0]
    assert (job["promise"]["verdict"], job["work"], job["eta"], job["request"]["cpu"]) == ("kept", 5, None, 1)
    assert "1 done in time" in shared.ogive("audit").stdout


def test_a_dry_run_and_a_refusal_store_nothing(shared):
    dry = submitted(shared, *BAG, "--by", "+1d", "--dry-run")
    assert dry["ok"] and dry["tasks"] == 30 and 4500 < dry["eta"]["likely"] < dry["eta"]["promised"] < 4 * 3600
    refused = shared.ogive("submit", "--id", "late", *BAG, "--by", "+1h", "--", "true", status=3)
    assert "likely by" in refused.stderr and "95% by" in refused.stderr and "of its 30 tasks" in refused.stderr
    shown = submitted(shared, *BAG, "--by", "+1h", status=3)
    assert not shown["ok"] and 5 < shown["tasks"] < 24
    assert "late" not in shared.ogive("jobs").stdout


def test_a_batch_is_promised_and_its_longest_task_goes_first(shared, tmp_path):
    tasks = tmp_path / "tasks.csv"
    tasks.write_text("work,command\n1,date +%s%N\n9,date +%s%N\n2,date +%s%N\n")
    shown = shared.json("batch", tasks, "--id", "batch", "--cpu", "3", "--by", "+10m")
    assert shown["ok"] and shown["eta"]["promised"] > 3
    began = [int(shared.ogive("logs", "batch", "--task", str(task)).stdout) for task in range(3)]
    assert began[1] == min(began)


def test_a_queued_job_shows_its_start(shared):
    shared.ogive("lease", "--id", "all", "--cpu", "3.5", "--for", "2h")
    shared.ogive("submit", "--id", "behind", "--cpu", "2", "--", "true")
    until(lambda: (shared.json("jobs", "behind")["jobs"][0]["eta"]["start"] or 0) > 7000, "an expected start")
    assert "starts about" in shared.ogive("jobs").stdout
    shared.ogive("cancel", "behind")
    shared.ogive("release", "all")


def test_http_estimates_and_refuses(shared):
    user = Api.of(shared).issue(shared, "ann", "user")
    bag = {"array": 30, "work": "10m", "command": ["true"]}
    assert user.post("estimate", {**bag, "by": "+1d"})["eta"]["promised"] > 4500
    assert 5 < user.post("submit", {**bag, "by": "+1h"}, status=409)["tasks"] < 24
    batch = {"tasks": [{"work": 3, "command": "true"}] * 2, "by": "+1h"}
    assert user.post("batch", {**batch, "dry_run": True})["tasks"] == 2
    assert user.post("batch", batch)["eta"]["promised"] > 3


@pytest.mark.parametrize("options, complaint", [
    (("--by", "+1h"), "needs --work"),
    (("--work", "1m", "--by", "+8d"), "at most 7d"),
    (("--work", "1m", "--by", "25:00"), "25:00"),
    (("--work", "1m", "--by", "+1h", "--after", "x"), "cannot go with --after"),
    (("--work", "2h", "--by", "+1d", "--for", "1h"), "would stop it"),
    (("--work", "1m", "--dry-run"), "needs --by"),
])
def test_what_cannot_be_promised_is_named(shared, options, complaint):
    assert complaint in shared.ogive("submit", *options, "--", "true", status=2).stderr


@pytest.fixture
def office(tmp_path):
    """One desk of two cores, whose owner works from 09:00 to 17:00. It ends at 14:00 of its 15th day."""
    (tmp_path / "nodes.csv").write_text("node,cpu_cores,mem_gib\ndesk,2,16\n")
    rows = (f"{t},desk,{60 if 9 <= t // 3600 % 24 < 17 else 1},20\n" for t in range(0, 350 * 3600, 300))
    (tmp_path / "usage.csv").write_text("time,node,cpu_util,mem_util\n" + "".join(rows))
    return tmp_path


def test_harvest_wastes_less_than_a_policy_that_evicts(office):
    shown = run_json("ogive-sim", "harvest", office, "--task", "5h", "--for", "20h")
    assert shown["when_idle"]["wasted"] > 0.2 and shown["ogive"]["wasted"] == 0
    assert shown["ogive"]["finished"] >= shown["when_idle"]["finished"] > 0.5


def test_finish_meets_its_promises(office):
    shown = run_json("ogive-sim", "finish", office, "--for", "20h")
    assert shown["promises"] > 0 and shown["met"] == 1 and 1 <= shown["promised"] < 1.5
