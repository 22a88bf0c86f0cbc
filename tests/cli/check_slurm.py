"""Debian's Slurm, with three nodes on the loopback of a network namespace of its own. It makes no cgroups.
Only `make check-slurm` runs it, as root."""
import os
import random
import shutil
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
WHERE = "--", "printenv", "SLURMD_NODENAME"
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
PartitionName=left Nodes=n08
PartitionName=right Nodes=n[09-10] MaxTime=60
"""


def slurm(*command, check=True):
    return subprocess.run(command, capture_output=True, text=True, check=check, timeout=PATIENCE_S).stdout


def is_idle():
    return slurm("sinfo", "-h", "-p", "p", "-o", "%D %T", check=False) == "3 idle\n"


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
    until(is_idle, f"Slurm; its logs are in {folder}")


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
    until(is_idle, "the nodes to be back")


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
    with start_job(site, "true", "--srun=--hold", "--wait", "10m") as job:
        until(lambda: slurm("squeue", "-h", "-o", "%T") == "PENDING\n", "the queue")
        assert len(site.json("leases")["leases"]) == 1
        job.send_signal(signal.SIGINT)
        assert job.wait(PATIENCE_S) != 0


def test_hosts_that_slurm_does_not_know_are_passed_over(site):
    assert sorted(via_slurm(site, "--count", 3, *WHERE).stdout.split()) == NODES
    assert "r1n1: not known to Slurm" in refusal(site, "--label", "host=r1n1")


def order(site):
    """Ogive's own choice, best first."""
    return [host["host"] for host in site.json("match", "--site", "hpc", "--cpu", 4, "--all")["hosts"]]


def nodes_used(site, *args):
    return sorted(via_slurm(site, "--site", "hpc", "--cpu", 4, *args, *WHERE).stdout.split())


def leases_taken(site):
    return [row for row in site.json("activity")["activity"] if row["action"] == "lease"]


def refusal(site, *args):
    """It must come before any lease."""
    before = leases_taken(site)
    said = via_slurm(site, *args, "--", "true", status=125).stderr
    assert leases_taken(site) == before, said
    return said


@pytest.fixture
def undo():
    with ExitStack() as closing:
        yield lambda *command: closing.callback(slurm, *command, check=False)


def set_state(node, state, undo):
    slurm("scontrol", "update", f"NodeName={node}", f"State={state}", "Reason=test")
    undo("scontrol", "update", f"NodeName={node}", "State=RESUME")


def allocate(node, cpus, undo):
    number = slurm("sbatch", "--parsable", "-o/dev/null", "-w", node, f"-c{cpus}", "--wrap", "sleep 600").strip()
    undo("scancel", number)
    until(lambda: slurm("squeue", "-h", "-j", number, "-o", "%T") == "RUNNING\n", "the other job")
    return number


def reserve(node, start, undo):
    slurm("scontrol", "create", "reservation", "ReservationName=r", f"StartTime={start}", "Duration=60",
          f"Nodes={node}", "Users=root")
    undo("scontrol", "delete", "ReservationName=r")


def test_ogives_order_holds_among_the_nodes_that_slurm_can_use(site):
    site.ogive("lease", "--id", "load", "--cpu", 8, "--label", "host=n08")
    site.ogive("lease", "--id", "more", "--cpu", 4, "--label", "host=n09")
    best = site.json("match", "--site", "hpc", "--cpu", 4, "--policy", "spread")["hosts"][0]["host"]
    assert nodes_used(site, "--policy", "spread") == [best] == ["n10"]
    assert nodes_used(site, "--policy", "spread", "--srun=--partition=right") == ["n10"]
    site.ogive("release", "load")
    site.ogive("release", "more")


@pytest.mark.parametrize("state, word", [("DRAIN", "drained"), ("DOWN", "down")])
def test_nodes_that_are_out_of_service_are_passed_over(site, undo, state, word):
    best, *rest = order(site)
    set_state(best, state, undo)
    assert nodes_used(site, "--count", 2) == sorted(rest)
    assert f"{best}: {word}" in refusal(site, "--site", "hpc", "--count", 3)


def test_allocated_nodes_are_passed_over(site, undo):
    full, nearly, idle = order(site)
    allocate(full, 16, undo)
    allocate(nearly, 14, undo)
    assert nodes_used(site) == [idle]
    assert sorted(via_slurm(site, "--site", "hpc", "--cpu", 2, "--count", 2, *WHERE).stdout.split()) == sorted(
        [nearly, idle])
    said = refusal(site, "--site", "hpc", "--cpu", 4, "--count", 2)
    assert f"{full}: allocated" in said and f"{nearly}: with too few CPUs left" in said


def test_a_job_that_waits_for_another_node_does_not_keep_ours_back(site, undo):
    """Slurm then puts the start of any new job years ahead."""
    best, *rest = order(site)
    set_state(best, "DRAIN", undo)
    undo("scancel", slurm("sbatch", "--parsable", "-o", "/dev/null", "-w", best, "--wrap", "true").strip())
    assert nodes_used(site, "--count", 2) == sorted(rest)


def wrap_sinfo(first, folder, monkeypatch):
    """Has a shell command run before each sinfo."""
    (folder / "sinfo").write_text(f'#!/bin/sh\n{first}\nexec {shutil.which("sinfo")} "$@"\n')
    (folder / "sinfo").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def test_with_wait_it_holds_nothing_until_slurm_has_room(site, undo, tmp_path, monkeypatch):
    other, calls = allocate("n08", 16, undo), tmp_path / "calls"
    wrap_sinfo(f"echo >>{calls}", tmp_path, monkeypatch)
    with start_job(site, "echo ran", "--label", "host=n08", "--wait", "10m") as job:
        until(lambda: calls.exists() and len(calls.read_text()) > 1, "a second look")
        assert not site.json("leases")["leases"]
        slurm("scancel", other)
        assert job.communicate("", PATIENCE_S)[0] == "ran\n"


def test_a_host_that_comes_to_fit_while_slurm_is_asked_is_not_leased(site, undo, tmp_path, monkeypatch):
    set_state("n08", "DRAIN", undo)
    for node, cpu in ("n08", 15), ("n09", 4), ("n10", 4):
        site.ogive("lease", "--id", f"on-{node}", "--cpu", cpu, "--label", f"host={node}")
    wrap_sinfo(f"{BIN}/ogive release on-n08 --config {site.config()} >/dev/null", tmp_path, monkeypatch)
    assert nodes_used(site, "--policy", "spread") in (["n09"], ["n10"])
    site.ogive("release", "on-n09")
    site.ogive("release", "on-n10")


def test_reserved_nodes_are_only_for_the_jobs_of_their_reservation(site, undo):
    best, *rest = order(site)
    reserve(best, "now", undo)
    assert nodes_used(site, "--count", 2) == sorted(rest)
    assert "reservations" in refusal(site, "--label", f"host={best}")
    assert nodes_used(site, "--srun=--reservation=r") == [best]


def test_a_job_keeps_clear_of_a_reservation_that_is_to_come(site, undo):
    best = order(site)[0]
    reserve(best, "now+3600", undo)
    assert nodes_used(site, "--for", "10m", "--label", f"host={best}") == [best]
    assert nodes_used(site, "--for", "2h") != [best]


def test_a_job_stays_within_its_partition(site, undo):
    assert nodes_used(site, "--srun=--partition=left") == ["n08"]
    assert nodes_used(site, "--srun=-pright", "--count", 2, "--srun=--quiet") == ["n09", "n10"]
    assert nodes_used(site, "--srun=--partition=left,right", "--count", 2) == ["n09", "n10"]
    assert nodes_used(site, "--srun=--exclude=n[08-09]") == ["n10"]
    assert "invalid partition specified: none" in refusal(site, "--site", "hpc", "--srun=--partition=none")

    slurm("scontrol", "update", "PartitionName=right", "Default=YES")
    undo("scontrol", "update", "PartitionName=p", "Default=YES")
    assert nodes_used(site, "--count", 2) == ["n09", "n10"]
    said = refusal(site, "--site", "hpc", "--count", 3)
    assert "n08: with room, in partition left" in said and "n[09-10]: with room, in partition right" in said
    slurm("scontrol", "update", "PartitionName=right", "State=DOWN")
    undo("scontrol", "update", "PartitionName=right", "State=UP")
    assert "partition right is not up" in refusal(site, "--site", "hpc")


@pytest.mark.parametrize("args, reason", [(["--srun=--hold"], "JobHeld"),
                                          (["--srun=--partition=right", "--for", "2h"], "PartitionTimeLimit")])
def test_the_lease_is_given_back_when_slurm_does_not_start_the_job(site, args, reason):
    said = via_slurm(site, "--site", "hpc", "--id", reason, *args, "--", "true", status=125).stderr
    assert f"for the reason '{reason}" in said and f"lease {reason} is given back" in said
    assert not site.json("leases")["leases"]


def test_with_wait_the_job_may_stay_in_slurms_queue(site):
    with start_job(site, "echo ran", "--srun=--begin=now+9", "--wait", "10m") as job:
        assert job.communicate("", PATIENCE_S)[0] == "ran\n"
