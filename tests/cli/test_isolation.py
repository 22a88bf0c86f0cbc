"""What a job is kept from, and what becomes of it when things around it fail. Real daemons and processes."""
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from cluster import Cluster, Host, host_pid, is_alive, parent_of
from programs import BIN, run, until

AGENT = "local/n1/cnagent"
HOSTS = [Host("n1", "local", cores=8)]
# It names itself, a child in another session, and its folder.
TREE = "touch mine; setsid sleep 300 & echo $$ $! $PWD; wait"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("isolation") / "cluster")
    try:
        yield made.start(HOSTS)
    finally:
        made.close()


def client_of(cluster, user):
    """Returns the path of a config for a new user."""
    own = cluster.dir / ".ogive"
    run("ogive", "pki", "issue", f"local/user/{user}", "--dir", own / "ca", "--out", own / user)
    config = cluster.dir / f"{user}.yaml"
    config.write_text(cluster.config().read_text().replace("/admin.", f"/{user}."))
    return config


class Job:
    def __init__(self, cluster, script, *options, config=None):
        self.config = config or cluster.config()
        self.id = self.ogive("submit", *options, "--", "sh", "-c", script).stdout.strip()

    def ogive(self, command, *args, status=0):
        return run("ogive", command, "--config", self.config, *args, status=status)

    def words(self):
        return until(lambda: self.ogive("logs", self.id, status=None).stdout.split(), "the job's first line")

    def tree(self):
        *pids, folder = self.words()
        first, apart = (until(lambda: host_pid(self.id, pid), "its process") for pid in pids)
        return first, apart, parent_of(parent_of(first)), Path(folder)

    def wait(self, status):
        return self.ogive("wait", self.id, status=status).stderr

    def may_reach(self, what):
        """Where the kernel has no way to stop that, the user is told so."""
        told = re.search(r'"not_enforced": ?"([^"]*)"', self.ogive("jobs", self.id, "--json").stdout)
        return bool(told) and what in told[1]


def test_a_job_is_not_root_and_cannot_read_the_agents_files(shared):
    agent = (shared.dir / AGENT).parent
    assert (agent / "state/state.db").stat().st_size and (agent / "cnagent.key").stat().st_size
    job = Job(shared, f"id -u; cd {agent} && cat cnagent.key state/state.db state/runs/*/run ../*.key "
                      "../../.ogive/*.key ../../.ogive/ca/ca.key | wc -c; exit 0")
    job.wait(0)
    uid, *size = job.words()
    assert int(uid) != 0 and os.geteuid() in (0, int(uid))
    assert size in ([], ["0"]) or job.may_reach("files")


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be several people")


@needs_root
def test_a_job_cannot_touch_another_users(shared):
    ann = Job(shared, TREE, config=client_of(shared, "ann"))
    first, _, supervisor, folder = ann.tree()
    tries = {"files": [f"ls {folder}/mine", f"cat /proc/{first}/environ", f"echo forged >/proc/{first}/fd/1"],
             "signals": [f"kill -0 {pid}" for pid in (first, supervisor, shared.pid(AGENT))]}
    script = "".join(f"({each}) >/dev/null 2>&1 && echo {kind}; " for kind in tries for each in tries[kind])
    bob = Job(shared, script + "echo done", config=client_of(shared, "bob"))
    bob.wait(0)
    assert [word for word in bob.words() if not bob.may_reach(word)] == ["done"]
    assert (folder / "mine").exists()
    ann.ogive("cancel", ann.id)
    ann.wait(None)
    assert not is_alive(first) and not folder.exists()


def test_a_killed_supervisor_is_told_and_leaves_nothing(shared):
    job = Job(shared, TREE)
    first, apart, supervisor, folder = job.tree()
    os.kill(supervisor, signal.SIGKILL)
    assert "its supervisor was killed" in job.wait(125)
    assert not is_alive(first) and not is_alive(apart) and not folder.exists()


def test_a_job_ends_with_its_lease_while_the_agent_is_down(cluster):
    cluster.start(HOSTS)
    job = Job(cluster, TREE, "--for", "3s")
    first, apart, supervisor, folder = job.tree()
    cluster.kill(AGENT)
    until(lambda: not is_alive(supervisor), "the end of the lease")
    assert not is_alive(first) and not is_alive(apart) and not folder.exists()
    cluster.up()
    assert "lease ended" in job.wait(128 + signal.SIGTERM)


def test_a_job_over_its_memory_is_ended_and_told_so(shared):
    job = Job(shared, "dd if=/dev/zero bs=80M count=1 | sleep 300", "--memory", "32Mi")
    assert "more than its 32 MiB" in job.wait(128 + signal.SIGKILL)


def test_a_job_over_its_disk_is_ended_and_told_so(cluster):
    cluster.up()
    until(lambda: cluster.ogive("match", "--disk", "1Mi", status=None).returncode == 0, "a measurement")
    # One that may wait needs an idle core, and this machine may have none.
    job = Job(cluster, "head -c 8M /dev/zero >file; sleep 60", "--disk", "1Mi", "--wait", "0")
    assert "ran out of disk" in job.wait(128 + signal.SIGKILL)


@pytest.mark.parametrize("lost", ["all", "lease/", "run/"])
def test_a_host_that_lost_records_takes_over_its_jobs(cluster, lost):
    cluster.start(HOSTS)
    ended, running = Job(cluster, "echo result"), Job(cluster, TREE, "--cpu", "3")
    ended.wait(0)
    first = running.tree()[0]
    cluster.kill(AGENT)
    state = (cluster.dir / AGENT).parent / "state"
    with closing(sqlite3.connect(state / "state.db")) as db, db:
        assert db.execute("UPDATE records SET value = x'00' WHERE key LIKE ?", [f"{lost}%"]).rowcount or lost == "all"
    if lost == "all":
        (state / "state.db").write_bytes(b"rubbish" * 1000)
    cluster.up()
    leases = until(lambda: cluster.json("leases")["leases"], "its lease")
    assert [(lease["id"], lease["cpu"]) for lease in leases] == [(running.id, 3)]
    assert is_alive(first) and ended.words() == ["result"]
    running.ogive("cancel", running.id)
    assert "was cancelled" in running.wait(128 + signal.SIGTERM)
    assert not is_alive(first)


def test_a_job_whose_host_lost_its_whole_state_folder_ends_and_can_be_cancelled(cluster):
    cluster.start(HOSTS)
    job = Job(cluster, TREE)
    first = job.tree()[0]
    cluster.kill(AGENT)
    shutil.rmtree((cluster.dir / AGENT).parent / "state")
    cluster.up()
    until(lambda: not is_alive(first), "the end of the job")
    job.ogive("cancel", job.id)
    job.wait(125)
    assert "lost all record of it" in job.ogive("jobs", job.id).stdout


@needs_root
def test_an_agent_that_is_not_root_runs_jobs_only_for_its_own_user():
    def as_nobody(*args, **options):
        env = {"HOME": home, "OGIVE_CONFIG": str(cluster.config()), "PATH": "/usr/bin:/bin"}
        return run(Path(home, "bin/ogive"), *args, user="nobody", group=65534, extra_groups=[], env=env, cwd=home,
                   stdin=subprocess.DEVNULL, **options)

    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(BIN, f"{home}/bin")
        shutil.chown(home, "nobody")
        cluster = Cluster(Path(home, "cluster"))
        as_nobody("up", "--dir", cluster.dir)
        try:
            assert as_nobody("run", "--", "whoami").stdout == "nobody\n"
            refusal = run("ogive", "run", "--config", client_of(cluster, "bob"), "--", "true", status=125)
            assert "only for the person who started" in refusal.stderr
        finally:
            as_nobody("down", "--dir", cluster.dir)


def test_an_agent_finds_its_supervisor_after_an_upgrade(cluster, tmp_path):
    def install():
        for program in [BIN / "cnagent", *BIN.glob("ogive-job*")]:
            shutil.copy(program, tmp_path / "new")
            (tmp_path / "new").replace(tmp_path / program.name)

    def is_up():
        return [host["state"] for host in json.loads(cluster.ogive("hosts", "--json").stdout)["hosts"]] == ["up"]

    cluster.start(HOSTS).kill(AGENT, signal.SIGTERM)
    until(lambda: not is_up(), "the host to be missed")
    install()
    with subprocess.Popen([tmp_path / "cnagent", "--config", cluster.dir / f"{AGENT}.yaml"]) as agent:
        try:
            until(is_up, "the host to be back")
            install()
            assert os.readlink(f"/proc/{agent.pid}/exe").endswith("(deleted)")
            job = Job(cluster, TREE)
            assert os.readlink(f"/proc/{job.tree()[2]}/exe") == str(tmp_path / "ogive-job")
            job.ogive("cancel", job.id)
        finally:
            agent.terminate()
