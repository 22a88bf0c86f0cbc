"""--format hostlist, and `ogive run --via slurm` with a mock of Slurm. check_slurm.py has the real one."""
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from api import Api
from cluster import Cluster, Host, is_alive
from programs import BIN, PATIENCE_S, run, until

HOSTS = [*(Host(name, "a", labels="kind=cpu") for name in ("n08", "n09", "n10", "n12")), Host("gpu1", "a", gpus=2),
         Host("n13", "b", labels="kind=cpu")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("slurm") / "cluster")
    try:
        yield cluster.start(HOSTS)
    finally:
        cluster.close()


class Slurm:
    def __init__(self, folder, cluster):
        self.dir, self.cluster = folder, cluster
        source = Path(__file__).with_name("slurm_mock.py").read_text()
        for name in ("srun", "squeue", "sinfo", "scancel"):
            (folder / name).write_text(f"#!{sys.executable} -S\n{source}")
            (folder / name).chmod(0o755)
        self.env = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "MOCK_SLURM": str(folder),
                    "OGIVE_CONFIG": str(cluster.config())}

    def run(self, *args, **options):
        return run("ogive", "run", "--via", "slurm", *args, env=self.env, **options)

    @contextmanager
    def running(self, *args, script="read line"):
        """The job goes on until its stdin is closed."""
        command = [BIN / "ogive", "run", "--via", "slurm", *args, "--", "sh", "-c", script]
        with subprocess.Popen(command, env=self.env, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            try:
                yield process
            finally:
                process.kill()

    def calls(self, name):
        lines = (self.dir / "calls").read_text().splitlines() if (self.dir / "calls").exists() else []
        return [words[1:] for words in map(json.loads, lines) if words[0] == name]

    def has_renewed(self, lease):
        return any(row["action"] == "renew" and lease in row["subject"]
                   for row in self.cluster.json("activity")["activity"])

    def leases(self):
        return self.cluster.json("leases")["leases"]


@pytest.fixture
def slurm(tmp_path, site):
    made = Slurm(tmp_path, site)
    yield made
    until(lambda: not made.leases(), "every lease to be released")


def test_hosts_are_listed_as_slurm_writes_them(site):
    def listed(*args, **options):
        return site.ogive(*args, "--format", "hostlist", **options)

    assert listed("hosts", "--site", "a").stdout == "gpu1,n[08-10,12]\n"
    assert listed("match", "--cpu", 1, "--label", "kind=cpu", "--site", "a", "--all").stdout == "n[08-10,12]\n"
    assert listed("match", "--cpu", 99, status=3).stdout == ""
    assert listed("leases").stdout == "\n"
    leased = listed("lease", "--gpu", 1)
    lease = leased.stderr.split()[-1]
    assert leased.stdout == listed("leases").stdout == listed("renew", lease).stdout == "gpu1\n"
    site.ogive("release", lease)
    assert "not both" in listed("hosts", "--json", status=2).stderr
    assert "choose one of" in site.ogive("hosts", "--format", "xml", status=2).stderr
    assert len(json.loads(site.ogive("hosts", "--format", "json").stdout)["hosts"]) == 6


def test_srun_gets_the_lease_and_the_job_keeps_its_streams_and_status(slurm):
    done = slurm.run("--site", "a", "--label", "kind=cpu", "--count", 4, "--cpu", 2.5, "--memory", "1GB",
                     "--for", "90s", "--id", "one", "--env", "A=b c", "--workdir", "/tmp",
                     "--srun=--partition=p", "--", "sh", "-c", 'cat; echo "$A $OGIVE_LEASE_ID" >&2; exit 7',
                     input="in\n", status=7)
    assert (done.stdout, done.stderr) == ("in\n", "b c one\n")
    assert slurm.calls("srun")[0][:-3] == [
        "--disable-status", "--job-name=ogive-one", "--nodelist=n[08-10,12]", "--nodes=4", "--ntasks=4",
        "--ntasks-per-node=1", "--cpus-per-task=3", "--mem=954M", "--time=2", "--chdir=/tmp", "--partition=p", "--"]


def test_srun_acts_on_none_of_the_words_and_variables_of_the_job(slurm, tmp_path):
    words = [":", "", "it's \\", "${HOME} #", "a\nb", ":", "--"]
    assert slurm.run("--", "printf", "%s|", *words).stdout == "|".join(words) + "|"
    (tmp_path / "a=b").symlink_to("/usr/bin/printenv")
    done = slurm.run("--env", "SLURM_NTASKS=a secret", "--env", "PATH=/none", "--", tmp_path / "a=b",
                     "SLURM_NTASKS", "PATH")
    assert done.stdout == "a secret\n/none\n"
    assert "SLURM_NTASKS" not in json.loads((slurm.dir / "environment").read_text())
    assert "secret" not in str(slurm.calls("srun"))


def test_memory_is_not_asked_of_nodes_that_declare_none(slurm):
    slurm.env["MOCK_MEMORY"] = "1"
    slurm.run("--gpu", 2, "--", "true")
    assert slurm.calls("srun")[0][-4:] == ["--cpus-per-task=1", "--gres=gpu:2", "--", "true"]


def test_a_quota_does_not_narrow_the_choice(cluster):
    cluster.start([Host(name, "a") for name in ("n08", "n09", "n10")])
    path = cluster.dir / "a/gnaggd.yaml"
    path.write_text(path.read_text() + 'quotas: [{who: "*@*", cpu: 4}]\n')
    cluster.send("a/gnaggd", signal.SIGHUP)
    until(lambda: cluster.ogive("match", "--cpu", 5, status=None).returncode == 3, "the quota")
    assert cluster.ogive("match", "--cpu", 4, "--all", "--format", "hostlist").stdout == "n[08-10]\n"
    cluster.ogive("match", "--cpu", 4, "--all", "--count", 2, status=3)


def test_the_lease_is_tied_to_the_cgroup_of_the_job(slurm, site):
    with slurm.running("--cpu", "1", "--label", "host=n08", "--id", "tied") as process:
        until(lambda: slurm.has_renewed("tied"), "the renewal that ties it")
        rival = site.json("lease", "--cpu", 1, "--label", "host=n08", "--cgroup", "/slurm.scope/job_77", status=3)
        assert rival["reasons"]["cgroup"] == 1
        assert "already holds a lease tied" in slurm.run("--id", "tied", "--", "true", status=125).stderr
        assert process.communicate("\n", PATIENCE_S) == ("", "")


def test_it_renews_while_the_job_runs_and_says_when_there_is_no_cgroup(slurm, site):
    slurm.env["MOCK_CGROUP"] = "/system.slice/slurmd.service"
    with slurm.running("--cpu", "1", "--for", "3s", "--id", "long") as process:
        assert "not attributed to lease long" in process.stderr.readline()
        until(lambda: slurm.has_renewed("long"), "a renewal")
        site.ogive("release", "long")
        assert "lease long" in process.stderr.readline()
        process.communicate("\n", PATIENCE_S)
        assert process.returncode == 0


@pytest.mark.parametrize("name, through_scancel", [("INT", False), ("USR1", False), ("TERM", True)])
def test_signals_reach_the_job(slurm, name, through_scancel):
    with slurm.running(script=f"trap 'exit 9' {name}; echo ready; while :; do sleep 0.05; done") as process:
        assert process.stdout.readline() == "ready\n"
        until(lambda: len(slurm.calls("srun")) > 1, "Slurm's number for the job to be known")
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.wait(PATIENCE_S) == 9
    assert slurm.calls("scancel") == ([["--signal=15", "77"]] if through_scancel else [])


def test_srun_ends_with_a_killed_client(slurm, site):
    with slurm.running("--id", "orphan", script="echo $$; exec sleep 600") as process:
        job = int(process.stdout.readline())
    until(lambda: not is_alive(job), "the end of srun")
    site.ogive("release", "orphan")


def test_failures_are_explained_and_hold_nothing(slurm):
    def fails(*args):
        return slurm.run(*args, "--", "true", status=125).stderr

    assert "refused" in fails("--cpu", 99)
    assert "--array is for jobs that Ogive runs itself" in fails("--array", 2)
    assert "in one word" in fails("--srun", "debug")
    assert not slurm.calls("srun")
    slurm.env["MOCK_REFUSAL"] = "Job violates accounting/QOS policy"
    assert fails("--label", "host=n09") == "srun: error: Job violates accounting/QOS policy\n"
    slurm.env["PATH"] = str(slurm.dir / "nowhere")
    assert "cannot run sinfo: it is not on the PATH" in fails()
    assert "needs --via slurm" in slurm.cluster.ogive("run", "--srun=-v", "--", "true", status=125).stderr
    assert "not an engine" in slurm.cluster.ogive("run", "--via", "pbs", "--", "true", status=125).stderr


def test_an_id_is_taken_only_by_ones_own_lease(slurm, site):
    eve = Api.of(site).issue(site, "eve", "user")
    eve.post("lease", {"id": "hers", "cpu": 1})
    site.ogive("lease", "--id", "mine", "--cpu", "1")
    assert slurm.run("--id", "hers", "--", "echo", "ran").stdout == "ran\n"
    assert "already holds a lease mine" in slurm.run("--id", "mine", "--", "true", status=125).stderr
    assert sorted(lease["id"] for lease in slurm.leases()) == ["hers", "mine"]
    eve.post("release", {"id": "hers"})
    site.ogive("release", "mine")
