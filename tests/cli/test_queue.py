"""The queue through real daemons, and `ogive-sim queue`."""
import os
import tempfile
from pathlib import Path

import pytest

from api import Api
from cluster import Cluster, Host
from programs import run, until


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("queue") / "cluster")
    try:
        yield made.start([Host("n1", cores=4, cpu_used=1.1, labels="zone=east")])
    finally:
        made.close()


@pytest.fixture
def folder(shared):
    """One that jobs can reach. Afterwards the host is empty again."""
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o777)
        yield Path(path)
        shared.ogive("cancel", "--all")
        until(lambda: not shared.json("leases")["leases"], "the end of the leases")


def submit(cluster, folder, id, script, *options):
    cluster.ogive("submit", "--id", id, "--workdir", folder, *options, "--", "sh", "-c", script)


def job(cluster, id):
    return cluster.json("jobs", id)["jobs"][0]


GATE = "until [ -e go ]; do sleep 0.02; done"


def test_two_users_tasks_alternate(shared, folder):
    api = Api.of(shared)
    users = {name: api.issue(shared, name, "user") for name in ("ann", "bob")}
    (folder / "order").touch()
    (folder / "order").chmod(0o666)  # Each user has an account of their own.
    shared.ogive("lease", "--id", "all", "--cpu", "3.5")
    for (name, user), tasks in zip(users.items(), (8, 4)):
        user.post("submit", {"id": "sweep", "cpu": 3, "array": tasks, "workdir": str(folder),
                             "command": ["sh", "-c", f"printf {name[0]} >>order; sleep 0.3"]})

    def behind():
        """Either may be, as a user is charged for the moments in which their job is tried."""
        rows = [user.get("jobs", id="sweep")["jobs"][0] for user in users.values()]
        return next((each for each in rows if each["reason"] and each["waiting"]["first"]), None)

    waiting = until(behind, "a job ahead")
    other, = {"ann@local", "bob@local"} - {waiting["owner"]}
    assert waiting["waiting"]["first"] == {"id": "sweep", "owner": other}
    assert f"job sweep of {other} is ahead of it" in waiting["reason"]
    shared.ogive("release", "all")
    for user in users.values():
        assert user.get("wait", id="sweep")["state"] == "done"
    assert (folder / "order").read_text() in ("ababababaaaa", "babababaaaaa")


def test_a_large_job_starts_before_small_ones_that_came_later(shared, folder):
    submit(shared, folder, "early", GATE, "--cpu", "1", "--array", "2")
    until(lambda: job(shared, "early")["tasks"]["running"] == 2, "the early tasks")
    submit(shared, folder, "large", "echo large >>order", "--cpu", "3.5")
    until(lambda: job(shared, "large")["waiting"]["reserved_hosts"] == 1, "the reservation")
    submit(shared, folder, "late", "echo late >>order", "--cpu", "1", "--priority", "-1")
    submit(shared, folder, "short", "echo short >>order", "--cpu", "1", "--priority", "-1", "--for", "1m")
    shared.ogive("wait", "short")
    assert "1 host reserved for an earlier job; job large of" in until(
        lambda: (reason := job(shared, "late")["reason"] or "").count("reserved") and reason, "the reason")
    (folder / "go").touch()
    shared.ogive("wait", "late")
    assert (folder / "order").read_text().split() == ["short", "large", "late"]


def test_four_cores_run_four_tasks_and_the_smaller_lease_is_shown(shared, folder):
    submit(shared, folder, "four", GATE, "--cpu", "1", "--array", "5", "--name", "my sweep")
    until(lambda: job(shared, "four")["tasks"]["running"] == 4, "four tasks")
    assert [0.9 < cpu < 1 for each in job(shared, "four")["runs"] if (cpu := each["smaller_cpu"])] == [True]
    listing = shared.ogive("jobs").stdout
    assert "my sweep" in listing and "a task has a smaller lease" in listing
    assert shared.json("cancel", "--all") == {"ok": True, "cancelled": 1, "complete": True}


def test_what_can_never_run_is_refused_and_what_cannot_now_is_told_to_wait(shared, folder):
    for options, why in (["--cpu", "5000"], "too small"), (["--label", "zone=eest"], "without the labels"):
        refusal = shared.ogive("submit", *options, "--", "true", status=3).stderr
        assert why in refusal and "no known host could ever hold it" in refusal and "--wait" in refusal
        shared.ogive("submit", *options, "--wait", "1h", "--", "true")
    assert "add --wait" in shared.ogive("run", "--cpu", "5", "--", "true", status=125).stderr
    assert "no job typo" in shared.ogive("submit", "--after", "typo", "--", "true", status=2).stderr
    shared.ogive("cancel", status=2)


def test_failed_tasks_are_named_and_requeued_and_a_dependency_follows(shared, folder):
    submit(shared, folder, "parts", "echo $OGIVE_ARRAY_INDEX >>ran; [ -e fixed ] || [ $OGIVE_ARRAY_INDEX -lt 5 ]",
           "--array", "1,3,5-9:2%1")
    submit(shared, folder, "merge", "echo merged >>ran", "--after", "parts")
    submit(shared, folder, "tidy", "true", "--after-any", "parts")
    assert "failed tasks: 5,7,9" in shared.ogive("wait", "parts", status=1).stderr
    assert job(shared, "parts")["failed_tasks"] == [5, 7, 9]
    assert "dependency failed: job parts failed" in shared.ogive("wait", "merge", status=125).stderr
    shared.ogive("wait", "tidy")
    (folder / "fixed").touch()
    assert shared.json("requeue", "parts", "--failed") == {"ok": True, "id": "parts", "requeued": 3}
    assert Api.of(shared).post("requeue", {"id": "merge"})["requeued"] == 1
    shared.ogive("wait", "merge")
    assert (folder / "ran").read_text().split() == "1 3 5 7 9 5 7 9 merged".split()
    assert "no task that has failed" in shared.ogive("requeue", "parts", "--failed").stdout


def test_an_idempotent_task_leaves_a_silent_host_and_only_its_last_round_counts(cluster, tmp_path):
    cluster.start([Host("n1", "a", cores=8), Host("n2", "a", cores=2)])
    cluster.configure("a/snschedd", "jobs", lost_after="1s")
    cluster.ogive("submit", "--id", "safe", "--cpu", "1", "--for", "10h", "--idempotent", "--", "sh", "-c",
                  "echo $OGIVE_HOST >round$OGIVE_ROUND; [ $OGIVE_ROUND = 1 ] || sleep 600")
    [first] = until(lambda: [each for each in job(cluster, "safe")["runs"] if each["state"] == "running"], "its start")
    cluster.kill(f"a/{first['host']}/cnagent")
    cluster.ogive("wait", "safe")
    cluster.up()
    until(lambda: not job(cluster, "safe")["runs"][0]["silent"], "the end of the first round")
    assert [(each["cause"], each["requeued"]) for each in job(cluster, "safe")["runs"]] == [("lost", True),
                                                                                            ("exited", False)]
    cluster.ogive("fetch", "safe", "--to", tmp_path / "results")
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["round1"]


def test_a_gateway_refuses_a_share_that_is_no_number(shared):
    [own] = shared.dir.glob("*/gnaggd.yaml")
    config = own.with_name("checked.yaml")
    for share, status in ("2.5", 0), ("0", 2), ("lots", 2):
        config.write_text(own.read_text() + f"shares:\n  ann@local: {share}\n  b: 3\n")
        checked = run("gnaggd", "--config", config, "--check-config", status=status)
        assert not status or "the share of ann@local" in checked.stderr


def test_a_log_is_replayed_with_backfill(tmp_path):
    jobs = [(0, 100, 3, 100), (1, 10, 4, 10), (2, 10, 1, 200), (3, 10, 1, 20)]  # Submitted, ran, processors, asked.
    rows = [f"{n} {at} -1 {ran} {size} -1 -1 {size} {asked} -1 1 {n} 1 -1 -1 -1 -1 -1"
            for n, (at, ran, size, asked) in enumerate(jobs, 1)]
    log = tmp_path / "log.swf"
    log.write_bytes("\r\n".join(["\ufeff; MaxProcs: 4", *rows]).encode())
    assert run("ogive-sim", "queue", log).stdout.split() == ["job,start", "1,0", "2,100", "3,110", "4,3"]
    assert "needs 4 processors of 3" in run("ogive-sim", "queue", log, "--processors", "3", status=2).stderr
