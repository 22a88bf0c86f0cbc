"""Debian's Slurm, with three nodes on the loopback of a network namespace of its own. It makes no cgroups.
Only `make check-slurm` runs it, as root."""
import os
import random
import signal
import socket
import subprocess
from contextlib import ExitStack

import pytest

from cluster import Cluster, Host
from programs import BIN, PATIENCE_S, run, until

NODES = ["n08", "n09", "n10"]
STRANGERS = ["n1", "n01", "n2", "n02", "n011", "n99", "n100", "n", "7", "8", "r1n1", "r1n2", "r2n1", "a-1", "a-2",
             "n1.x", "n2.x", "b0", "b1", "c12345678901", "c12345678902"]
CONFIG = """ClusterName=check
SlurmctldHost={host}(127.0.0.1)
AuthInfo=socket={dir}/munge.sock
SlurmUser=root
MailProg=/bin/true
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/spool-%n
SlurmctldPidFile={dir}/slurmctld.pid
SlurmdPidFile={dir}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
NodeName=n08 NodeHostname={host} NodeAddr=127.0.0.1 Port=17008 CPUs=16 RealMemory=64000
NodeName=n09 NodeHostname={host} NodeAddr=127.0.0.1 Port=17009 CPUs=16 RealMemory=64000
NodeName=n10 NodeHostname={host} NodeAddr=127.0.0.1 Port=17010 CPUs=16
PartitionName=p Nodes=ALL Default=YES State=UP
"""


def slurm(*command, check=True):
    return subprocess.run(command, capture_output=True, text=True, check=check, timeout=PATIENCE_S).stdout


def start_slurm(folder, closing):
    def start(*command):
        log = closing.enter_context(open(folder / f"{command[0]}.log", "a"))
        daemon = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
        closing.callback(daemon.wait)
        closing.callback(daemon.terminate)

    assert os.geteuid() == 0, "this needs root"
    assert os.readlink("/proc/self/ns/net") != os.readlink(f"/proc/{os.getppid()}/ns/net"), "no namespace of its own"
    # With only 127.0.0.1, the resolver takes the machine to have no IPv4.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    (folder / "slurm.conf").write_text(CONFIG.format(dir=folder, host=socket.gethostname().split(".")[0]))
    slurm("mungekey", "--create", f"--keyfile={folder}/munge.key")
    start("munged", "--foreground", "--force", "--origin=127.0.0.1", f"--socket={folder}/munge.sock",
          *(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")))
    until((folder / "munge.sock").exists, "munged")
    start("slurmctld", "-D", "-c")
    for node in NODES:
        start("slurmd", "-D", "-c", "-N", node)
    until(lambda: slurm("sinfo", "-h", "-o", "%D %T", check=False) == "3 idle\n", f"Slurm; its logs are in {folder}")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    with ExitStack() as closing:
        patch = closing.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
        start_slurm(folder, closing)
        cluster = Cluster(folder / "cluster")
        closing.callback(cluster.close)
        yield cluster.start([*(Host(name, "hpc") for name in NODES), *(Host(name, "other") for name in STRANGERS)])


@pytest.fixture(autouse=True)
def nothing_is_left(site):
    yield
    until(lambda: not site.json("leases")["leases"] and not slurm("squeue", "-h"), "leases and jobs to end")


def via_slurm(site, *args, **options):
    return run("ogive", "run", "--via", "slurm", "--config", site.config(), *args, **options)


def start_job(site, script, *args):
    return subprocess.Popen([BIN / "ogive", "run", "--via", "slurm", "--config", site.config(), "--site", "hpc", *args,
                             "--srun=--unbuffered", "--", "sh", "-c", script],
                            text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_scontrol_expands_our_lists_to_the_same_hosts(site):
    def expanded(*args):
        printed = site.ogive(*args, "--format", "hostlist").stdout.strip()
        return sorted(slurm("scontrol", "show", "hostnames", printed).split())

    assert expanded("hosts") == sorted(NODES + STRANGERS)
    assert site.ogive("hosts", "--site", "hpc", "--format", "hostlist").stdout == slurm("sinfo", "-h", "-o", "%N")
    for trial, count in enumerate(random.Random(1).choices(range(2, 22), k=12)):
        listed = expanded("lease", "--cpu", 1, "--count", count, "--id", f"list{trial}")
        assert listed == sorted(host["host"] for host in site.json("renew", f"list{trial}")["hosts"])
        site.ogive("release", f"list{trial}")


def test_srun_takes_a_list(site):
    assert site.ogive("match", "--site", "hpc", "--cpu", 8, "--for", "4h", "--all", "--format",
                      "hostlist").stdout == "n[08-10]\n"
    listed = site.ogive("lease", "--site", "hpc", "--cpu", 8, "--count", 2, "--id", "solver", "--format",
                        "hostlist").stdout.strip()
    ran = slurm("srun", f"--nodelist={listed}", "printenv", "SLURMD_NODENAME")
    assert sorted(ran.split()) == slurm("scontrol", "show", "hostnames", listed).split()
    site.ogive("release", "solver")


def test_slurm_runs_it_on_the_leased_hosts(site):
    site.ogive("drain", "n08")
    done = via_slurm(site, "--site", "hpc", "--count", 2, "--cpu", 3, "--memory", "2Gi", "--for", "2h",
                     "--env", "A=b", "--", "sh", "-c",
                     'echo $SLURMD_NODENAME $SLURM_CPUS_PER_TASK $A "$(cat)"; exit 7', input="in", status=7)
    site.ogive("undrain", "n08")
    assert sorted(done.stdout.splitlines()) == ["n09 3 b in", "n10 3 b in"]


def test_the_job_gets_its_words_and_variables_as_they_are(site):
    words = [":", "", "it's \\", "%j ${HOME} #", ":", "--", "-n2", "", "::", "%j", "a,b"]
    assert via_slurm(site, "--site", "hpc", "--", "printf", "%s|", *words).stdout == "|".join(words) + "|"
    done = via_slurm(site, "--site", "hpc", "--env", "SLURM_LABELIO=1", "--env", "SLURM_PARTITION=none", "--",
                     "printenv", "SLURM_PARTITION")
    assert done.stdout == "none\n"


def test_the_job_has_the_size_of_its_lease_which_is_renewed(site):
    with start_job(site, "read line", "--label", "host=n08", "--cpu", "4", "--memory", "2Gi", "--for", "4s",
                   "--id", "sized") as job:
        assert "no cgroup that meters CPU" in job.stderr.readline()
        assert slurm("squeue", "-h", "-o", "%j %N %C %m %l") == "ogive-sized n08 4 2G 1:00\n"
        until(lambda: sum(row["action"] == "renew" and "sized" in str(row)
                          for row in site.json("activity")["activity"]) >= 3, "renewals past the first term")
        assert [lease["id"] for lease in site.json("leases")["leases"]] == ["sized"]
        assert job.communicate("\n", PATIENCE_S) == ("", "")
        assert job.returncode == 0


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_signals_reach_the_job(site, name):
    with start_job(site, f"trap 'exit 9' {name}; echo ready; while :; do sleep 0.1; done") as job:
        assert job.stdout.readline() == "ready\n" and "not attributed" in job.stderr.readline()
        job.send_signal(signal.Signals[f"SIG{name}"])
        assert job.wait(PATIENCE_S) == 9


def test_a_second_signal_ends_a_job_that_stays(site):
    with start_job(site, "trap 'echo heard' TERM; echo ready; while :; do sleep 0.1; done") as job:
        assert job.stdout.readline() == "ready\n" and "not attributed" in job.stderr.readline()
        job.terminate()
        assert "heard\n" in iter(job.stdout.readline, "")
        job.terminate()
        assert job.wait(PATIENCE_S) == 128 + signal.SIGKILL


def test_a_job_that_slurm_has_queued_can_be_withdrawn(site):
    with start_job(site, "true", "--srun=--hold") as job:
        until(lambda: slurm("squeue", "-h", "-o", "%T") == "PENDING\n", "the queue")
        assert len(site.json("leases")["leases"]) == 1
        job.send_signal(signal.SIGINT)
        assert job.wait(PATIENCE_S) != 0


def test_a_host_that_slurm_does_not_know_is_explained(site):
    assert "does not know r1n1" in via_slurm(site, "--label", "host=r1n1", "--", "true", status=125).stderr
