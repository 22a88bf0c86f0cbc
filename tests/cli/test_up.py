"""ogive up and ogive down"""
import fcntl
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cluster import Host, is_alive, processes_under, write_trace
from programs import BIN, run, run_json

TWO_SITES = [Host("n1", "a"), Host("n2", "a"), Host("big", "b", cores=64)]
SMALL = ["--memory", "1Mi"]  # The machine that runs the tests may have no CPU to spare.
PROGRAMS = ["ogive", "cnagent", "gnaggd", "snschedd", "ogive-job", "ogive-job-unit", "ogive-job-check",
            "ogive-job-files"]


def unsited(count):
    return [Host(f"n{i}") for i in range(1, count + 1)]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def port_of(cluster, daemon):
    return int(re.search(r"listen: 127.0.0.1:(\d+)", (cluster.dir / f"{daemon}.yaml").read_text())[1])


def assert_serves(cluster):
    for site in "ab":
        assert len(cluster.json("match", "--cpu", 8, "--all", via=site)["hosts"]) == 3


def test_this_machine_answers_at_once_without_any_config(new_cluster):
    cluster = new_cluster("home/.local/state/ogive/local")
    said = run("ogive", "up").stdout
    assert "ogive match" in said and "--dir" not in said
    assert [host["site"] for host in cluster.json("match", *SMALL)["hosts"]] == ["local"]
    assert cluster.dir.stat().st_mode & 0o777 == 0o700
    assert "Stopped 3 daemons" in run("ogive", "down").stdout
    assert "'ogive up' starts this cluster" in run("ogive", "jobs", status=1).stderr


def test_a_trace_is_served_through_every_scheduler_as_one_user(cluster):
    cluster.start(TWO_SITES)
    assert_serves(cluster)
    assert set(cluster.pids()) == {"a/gnaggd", "a/snschedd", "a/n1/cnagent", "a/n2/cnagent", "b/gnaggd",
                                   "b/snschedd", "b/big/cnagent"}
    for site, servers in [(None, 2), ("a", 1)]:
        assert len(re.findall(r"- 127\.0\.0\.1:\d+\n", cluster.config(site).read_text())) == servers
    log = (cluster.dir / "a/announcements.log").read_text()
    assert " sent site=a " in log and " received site=b " in log
    lease = cluster.json("lease", "--cpu", 32, via="a")
    cluster.ogive("release", lease["id"], via="b")
    assert cluster.json("leases")["leases"] == []


def test_hosts_are_dealt_over_sites_and_this_machine_can_join(cluster):
    cluster.start(unsited(5), "--sites", 2, "--this-machine")
    assert Counter(host["site"] for host in cluster.json("hosts")["hosts"]) == {"a": 3, "b": 2, "local": 1}


def test_many_sites_reach_each_other_without_a_full_mesh(cluster):
    cluster.start(unsited(10), "--sites", 10, days=1)
    assert len(cluster.json("match", *SMALL, "--all", via="j")["hosts"]) == 10
    assert (cluster.dir / "j/snschedd.yaml").read_text().count("- 127.0.0.1") == 5


def test_a_short_trace_starts_three_quarters_in_and_a_gap_is_no_obstacle(cluster):
    late = Host("late", cpu_used=lambda time: 50 if time >= 18 * 3600 else 100)
    silent = Host("silent", cpu_used=lambda time: 0 if time < 3600 else None)
    cluster.start([late, silent, Host("never", cpu_used=lambda time: None)], days=1)
    assert {h["host"]: h["cpu_free"] for h in cluster.json("hosts")["hosts"]} == {
        "late": 8, "silent": 0, "never": 0}


def test_restarts_only_what_has_stopped(cluster):
    before = cluster.start(TWO_SITES).pids()
    assert cluster.up()["started"] == 0
    lease = cluster.json("lease", "--cpu", 32)
    killed = ["a/snschedd", "b/gnaggd", "b/big/cnagent"]
    for daemon in killed:
        os.kill(before[daemon], signal.SIGKILL)
    assert cluster.up()["started"] == 3
    assert {daemon for daemon, pid in cluster.pids().items() if pid != before[daemon]} == set(killed)
    assert [held["id"] for held in cluster.json("leases", via="a")["leases"]] == [lease["id"]]
    assert_serves(cluster)


def test_a_recycled_pid_is_neither_trusted_nor_signalled(cluster):
    cluster.start(TWO_SITES).kill("a/gnaggd")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (cluster.dir / "a/gnaggd.pid").write_text(f"{bystander.pid}\n")
        assert cluster.down()["stopped"] == 6
        assert cluster.up()["started"] == 7
        assert bystander.poll() is None


def test_state_edits_and_ports_outlast_down_and_the_trace(cluster):
    lease = cluster.start(TWO_SITES).json("lease", "--cpu", 32)
    pids, servers = cluster.pids(), cluster.config().read_text()
    assert cluster.down() == {"dir": str(cluster.dir), "stopped": 7, "killed": 0, "jobs": 0}
    assert not any(map(is_alive, pids.values()))
    assert cluster.down()["stopped"] == 0
    assert f"'ogive up --dir {cluster.dir}' starts" in cluster.ogive("hosts", status=1).stderr
    with open(cluster.dir / "a/n2/cnagent.yaml", "a") as config:
        config.write("labels:\n  edited: by-hand\n")
    (cluster.dir / "b/gnaggd.yaml").unlink()
    shutil.rmtree(cluster.trace)
    cluster.up("--trace", cluster.trace, "--at", "7d")
    assert cluster.config().read_text() == servers
    assert [h["host"] for h in cluster.json("match", *SMALL, "--label", "edited=by-hand")["hosts"]] == ["n2"]
    assert [held["id"] for held in cluster.json("leases")["leases"]] == [lease["id"]]


@pytest.mark.parametrize("daemon", ["a/gnaggd", "a/snschedd"])
def test_moves_away_from_a_port_that_has_been_taken(cluster, daemon):
    cluster.start(TWO_SITES).kill(daemon)
    others, old = cluster.pids(), port_of(cluster, daemon)
    with open(cluster.dir / f"{daemon}.yaml", "a") as config:
        config.write("# An edit.\n")
    with socket.create_server(("127.0.0.1", old)):
        assert cluster.up()["started"] == 1
    assert_serves(cluster)
    assert others.items() < cluster.pids().items()
    assert not any(f":{old}\n" in path.read_text() for path in cluster.dir.rglob("*.yaml"))
    assert "# An edit." in (cluster.dir / f"{daemon}.yaml").read_text()


def test_several_at_once_make_one_cluster(cluster):
    write_trace(cluster.trace, TWO_SITES)
    with ThreadPoolExecutor(3) as pool:
        started = pool.map(lambda _: cluster.up("--trace", cluster.trace)["started"], range(3))
        assert sorted(started) == [0, 0, 7]
    assert len(processes_under(cluster.dir)) == 7


def test_down_leaves_other_clusters_alone_and_wakes_a_suspended_daemon(new_cluster):
    one, other = (new_cluster(name).start(TWO_SITES) for name in ["one", "it's: #other"])
    one.send("a/gnaggd", signal.SIGSTOP)
    assert one.down()["killed"] == 0
    assert not processes_under(one.dir)
    assert_serves(other)


def test_down_kills_what_ignores_it(cluster):
    cluster.start(unsited(1)).kill("a/gnaggd")
    with open(cluster.dir / "a/gnaggd.pid", "w") as pid_file:
        fcntl.flock(pid_file, fcntl.LOCK_EX)
        deaf = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[pid_file.fileno()],
                                preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN))
        pid_file.write(f"{deaf.pid}\n")
    with deaf:
        assert cluster.down()["killed"] == 1
        assert deaf.wait() == -signal.SIGKILL


def test_daemons_keep_nothing_of_their_parent(cluster):
    write_trace(cluster.trace, unsited(1))
    reader, writer = os.pipe()
    run("ogive", "up", "--dir", cluster.dir, "--trace", cluster.trace, pass_fds=[writer])
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b""
    os.close(reader)
    assert [os.getsid(pid) == pid for pid in cluster.pids().values()] == [True] * 3


@pytest.mark.parametrize("hosts, args, message", [
    (unsited(2), ["--at", "8d"], "ends at 8d"),
    (unsited(2), ["--sites", 3], "only 2 hosts"),
    (unsited(2), ["--sites", 0], "--sites"),
    (TWO_SITES, ["--sites", 3], "site column"),
    ([Host("n1", cpu_used="busy")], [], "usage.csv:2:"),
    ([Host("gnaggd.pid")], [], "named like a file"),
    ([Host("n1", "client.yaml")], [], "named like a file"),
    (None, ["--sites", 2], "needs a --trace"),
    (None, ["--at", "1d"], "needs a --trace"),
    (None, ["--trace", "no-such-trace"], "no-such-trace"),
])
def test_bad_input_makes_nothing(cluster, hosts, args, message):
    trace = ["--trace", write_trace(cluster.trace, hosts)] if hosts else []
    assert message in run("ogive", "up", "--dir", cluster.dir, *trace, *args, status=2).stderr
    assert not cluster.dir.exists()


def test_leaves_a_folder_of_other_things_alone(cluster):
    cluster.dir.mkdir()
    (cluster.dir / "thesis.txt").write_text("precious")
    before = contents(cluster.dir), cluster.dir.stat().st_mode
    assert "neither empty nor a cluster" in run("ogive", "up", "--dir", cluster.dir, status=2).stderr
    assert (contents(cluster.dir), cluster.dir.stat().st_mode) == before


def test_other_settings_than_it_was_made_with_change_nothing(cluster):
    cluster.start(unsited(2)).down()
    before = contents(cluster.dir)
    write_trace(cluster.trace, unsited(3))
    for args, message in [(["--at", "6d"], "--at 7d"), (["--sites", 2], "--sites 1"),
                          (["--this-machine"], "without --this-machine"),
                          (["--trace", cluster.trace], "different trace")]:
        assert message in run("ogive", "up", "--dir", cluster.dir, *args, status=2).stderr
    assert contents(cluster.dir) == before


def test_a_daemon_that_dies_at_its_start_is_quoted_and_the_rest_are_stopped(cluster, tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()
    shutil.copy(BIN / "ogive", programs)
    write_trace(cluster.trace, TWO_SITES)
    command = [programs / "ogive", "up", "--dir", cluster.dir, "--trace", cluster.trace]
    assert "cannot find cnagent" in run(*command, status=1, env={"PATH": "/nonexistent"}).stderr
    assert not cluster.dir.exists()
    (programs / "cnagent").write_text("#!/bin/sh\necho out of luck >&2\nexit 7\n")
    (programs / "cnagent").chmod(0o755)
    said = run(*command, status=1, env={"PATH": str(BIN)}).stderr
    assert "status 7" in said and "out of luck" in said
    assert not processes_under(cluster.dir)
    assert cluster.up()["started"] == 7


def test_a_failed_restart_leaves_the_others_running(cluster):
    others = cluster.start(TWO_SITES).pids()
    cluster.kill("b/gnaggd")
    del others["b/gnaggd"]
    with open(cluster.dir / "b/gnaggd.yaml", "a") as config:
        config.write("polcy: pack\n")
    assert "did you mean 'policy'" in run("ogive", "up", "--dir", cluster.dir, status=1).stderr
    assert cluster.pids() == others


def test_needs_no_root():
    """As root it becomes a user without an account, who can reach neither the build nor tmp_path."""
    stranger = {"user": 54321, "group": 54321, "extra_groups": []} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        for program in PROGRAMS:
            shutil.copy(BIN / program, home)
            (home / program).chmod(0o755)
        if stranger:
            os.chown(home, stranger["user"], stranger["group"])
        options = {"env": {"HOME": name, "USER": "-Zoë Ng"}, "cwd": home, **stranger}
        try:
            made = run_json(home / "ogive", "up", **options)
            assert made["dir"] == f"{home}/.local/state/ogive/local"
            assert not stranger or made["user"] == "_Zo___Ng@local"
            assert run_json(home / "ogive", "lease", *SMALL, "--config", made["config"], **options)["ok"]
        finally:
            run(home / "ogive", "down", **options)
        assert not processes_under(home)
