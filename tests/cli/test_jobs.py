"""Jobs through real daemons and real processes."""
import hashlib
import itertools
import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from cluster import Cluster, Host, host_pid, is_alive
from programs import BIN, until

HOSTS = [Host("n1", "a", cores=4), Host("n2", "b", cores=4)]
ON_N2 = ["--label", "host=n2"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """For tests that harm no daemon."""
    made = Cluster(tmp_path_factory.mktemp("jobs") / "cluster")
    try:
        yield made.start(HOSTS)
    finally:
        made.close()


@pytest.fixture
def folder():
    """One that jobs can reach, whichever account they get."""
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o777)
        yield Path(path)


def start(cluster, *args, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    env = {**os.environ, "OGIVE_CONFIG": str(cluster.config()), "OWN": "mine", "SECRET": "x"}
    return subprocess.Popen([BIN / "ogive", *map(os.fspath, args)], env=env, **options)


def finish(process, given=None):
    out, err = process.communicate(given, timeout=120)
    return process.returncode, out, err


def run(cluster, *args):
    return finish(start(cluster, "run", *args))


def submit(cluster, *args):
    return cluster.ogive("submit", *args).stdout.strip()


def job(cluster, id):
    return cluster.json("jobs", id)["jobs"][0]


def gated(folder, then):
    """A command that says 'ready', and goes on once the file `go` is there."""
    return ["--workdir", str(folder), "--", "sh", "-c", f"echo ready; until [ -e go ]; do sleep .02; done; {then}"]


def await_ready(cluster, id):
    until(lambda: "ready" in cluster.ogive("logs", id, status=None).stdout, "the start of the job")


def test_runs_on_this_machine_after_a_first_start(cluster):
    cluster.up()
    assert run(cluster, "--", "hostname") == (0, f"{socket.gethostname()}\n".encode(), b"")


def test_keeps_the_streams_apart_and_passes_the_status_on(shared):
    assert run(shared, "--", "sh", "-c", "echo out; echo err >&2; exit 42") == (42, b"out\n", b"err\n")
    assert shared.json("leases")["leases"] == []


def test_arguments_pass_through_no_shell(shared):
    words = ["a b", "", "$HOME", "*", "%n", "--json", "--help", "x\ny", os.fsdecode(b"caf\xe9")]
    _, out, _ = run(shared, "--", "printf", "%s\\0", *words)
    assert out.split(b"\0")[:-1] == [os.fsencode(word) for word in words]
    assert json.loads(shared.ogive("jobs", "--json").stdout)["jobs"][-1]["command"][2:5] == words[:3]


def test_the_environment_is_clean_but_for_what_is_given(shared):
    _, out, _ = run(shared, "--cpu", "0.5", "--env", "A=1=2", "--env", "OWN", "--env", "OGIVE_RANK=9", "--", "env")
    env = dict(line.split("=", 1) for line in out.decode().splitlines())
    assert {"A": "1=2", "OWN": "mine", "OGIVE_RANK": "0", "OGIVE_CPU": "0.5",
            "OGIVE_MEMORY": str(256 << 20)}.items() <= env.items()
    assert "SECRET" not in env and "OGIVE_CONFIG" not in env


@pytest.mark.parametrize("args, told", [
    (["--cpu", "1.5"], "2 2 2"),
    (["--cpu", "2", "--env", "OMP_NUM_THREADS=1", "--env", "GOMAXPROCS=3"], "1 1 3"),
    ([], "")])
def test_a_job_is_told_how_many_threads_to_use(shared, args, told):
    _, out, _ = run(shared, *args, "--", "sh", "-c", "echo $OMP_NUM_THREADS $OPENBLAS_NUM_THREADS $GOMAXPROCS")
    assert out.decode().strip() == told


def test_stdin_and_stdout_carry_any_bytes_far_past_the_cap(shared):
    data = hashlib.shake_128(b"seed").digest(40 << 20)
    status, out, _ = finish(start(shared, "run", *ON_N2, "--", "cat", stdin=subprocess.PIPE), data)
    assert status == 0 and out == data


def test_a_reader_that_stops_holds_the_job_up_and_one_that_leaves_ends_it(shared, folder):
    process = start(shared, "run", "--id", "flood", "--workdir", folder, "--", "sh", "-c",
                    "head -c 200M /dev/zero; touch finished")
    assert process.stdout.read(30 << 20) == bytes(30 << 20)
    assert run(shared, "--", "true")[0] == 0
    assert job(shared, "flood")["state"] == "running"
    process.stdout.close()
    assert process.wait(60) == 128 + signal.SIGPIPE
    assert job(shared, "flood")["state"] == "cancelled" and not (folder / "finished").exists()
    process.stderr.close()


def test_ctrl_c_reaches_the_job_and_a_second_one_cancels_it(shared):
    process = start(shared, "run", "--", "sh", "-c", "trap 'echo caught' INT; echo ready; while :; do sleep .02; done")
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == b"caught\n"
    process.send_signal(signal.SIGINT)
    status, _, err = finish(process)
    assert status == 143 and b"was cancelled" in err


def test_other_signals_reach_the_job_and_leave_it_running(shared):
    names = ["USR1", "USR2", "ALRM", "QUIT"]
    traps = "".join(f"trap 'echo {name}' {name}; " for name in names)
    process = start(shared, "run", "--", "sh", "-c", traps + "echo ready; until read -r line; do :; done",
                    stdin=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    for name in names:
        process.send_signal(getattr(signal, f"SIG{name}"))
        assert process.stdout.readline().decode() == f"{name}\n"
    assert finish(process, b"\n") == (0, b"", b"")


def test_a_filter_of_the_output_loses_nothing(shared):
    assert run(shared, "--", "bash", "-c", "exec > >(sleep .3; tee $TMPDIR/log); echo last") == (0, b"last\n", b"")


@pytest.mark.parametrize("args, status, told", [
    ([*ON_N2, "--", "no-such-program"], 127, "could not start on b/n2"),
    (["--workdir", "/no/such/folder", "--", "true"], 125, "/no/such/folder"),
    (["--", "sh", "-c", "kill -SEGV $$"], 139, "was killed by SIGSEGV"),
    (["--for", "1s", "--", "sleep", "600"], 143, "was stopped as its lease ended"),
    (["--cpu", "64", "--", "true"], 125, "Counter-offer"),
    (["--cpu", "1"], 125, "COMMAND is missing"),
    (["--memory", "16", "--", "true"], 125, "--memory"),
    (["--env", "UNSET_HERE", "--", "true"], 125, "UNSET_HERE is not set"),
    (["--array", "5-3", "--", "true"], 125, "the last index"),
    (["--site", "z", "--", "true"], 125, "no site z"),
    (["--", "echo", "x" * 110000], 125, "the limit is 102400"),
])
def test_says_why_it_ended(shared, args, status, told):
    got, out, err = run(shared, *args)
    assert got == status and out == b""
    assert told in err.decode()


def test_ranks_span_sites_and_do_not_mix_their_lines(shared):
    status, out, _ = run(shared, "--count", "2", "--", "sh", "-c",
                         'for i in $(seq 200); do printf "$OGIVE_RANK $OGIVE_HOST "; echo $OGIVE_HOSTS; done')
    assert status == 0
    assert sorted(out.decode().splitlines()) == ["0 n1 n1,n2"] * 200 + ["1 n2 n1,n2"] * 200


def test_long_and_unended_lines_are_not_spliced(shared):
    line = "head -c 300000 /dev/zero | tr '\\0' "
    script = f"for i in 1 2 3; do {line}$OGIVE_ARRAY_INDEX; ({line}e; echo) >&2; echo; done; printf 4$OGIVE_ARRAY_INDEX"
    expected = sorted([b"40", b"41", *(letter * 300000 for letter in [b"0", b"1", b"e", b"e"] * 3)])
    for args in (["run", "--id", "lines", "--array", "2", "--", "sh", "-c", script], ["logs", "lines"],
                 ["logs", "-f", "lines"]):
        whole = sorted(finish(start(shared, *args, stderr=subprocess.STDOUT))[1].splitlines()) == expected
        assert whole, args[:2]
    assert shared.ogive("logs", "lines", "--task", "1").stdout.endswith("\n41")


def test_an_array_has_the_status_of_its_first_failure(shared):
    id = submit(shared, "--cpu", "1", "--array", "1-20", "--", "sh", "-c",
                "echo $OGIVE_ARRAY_INDEX; exit $((OGIVE_ARRAY_INDEX % 9 ? 0 : OGIVE_ARRAY_INDEX))")
    assert "2 of 20 tasks did not succeed" in shared.ogive("wait", id, status=9).stderr
    assert shared.ogive("logs", id).stdout.split() == [str(i) for i in range(1, 21)]
    assert shared.ogive("logs", id, "--task", "7").stdout == "7\n"
    assert "the tasks 1 to 20" in shared.ogive("logs", id, "--task", "0", status=2).stderr
    assert job(shared, id)["tasks"] == {"queued": 0, "running": 0, "done": 18, "failed": 2, "cancelled": 0}


def test_a_retry_is_told_and_can_succeed(shared):
    status, out, err = run(shared, "--retries", "3", "--", "sh", "-c", "echo $OGIVE_ROUND; [ $OGIVE_ROUND = 1 ]")
    assert (status, out) == (0, b"0\n1\n")
    assert b"exited with 1 on" in err and b"starting it again" in err


def test_the_rounds_of_a_task_are_not_mixed(shared):
    id = submit(shared, "--retries", "1", "--", "sh", "-c", "head -c 1M /dev/zero | tr '\\0' $OGIVE_ROUND; false")
    shared.ogive("wait", id, status=1)
    assert [digit for digit, _ in itertools.groupby(shared.ogive("logs", "-f", id).stdout)] == ["0", "1"]


def test_a_job_that_was_stopped_never_counts_as_a_success(shared):
    id = submit(shared, "--", "sh", "-c", "trap 'exit 0' TERM; echo ready; sleep 600 & wait")
    await_ready(shared, id)
    shared.ogive("cancel", id)
    assert shared.json("wait", id, status=125)["status"] == 0


def test_term_ends_run_though_nobody_reads_it(shared, folder):
    process = start(shared, "run", "--id", "unread", "--workdir", folder, "--", "sh", "-c",
                    "head -c 2M /dev/zero; touch full; sleep 600", stderr=subprocess.STDOUT)
    until((folder / "full").exists, "more output than a pipe holds")
    process.terminate()
    with process.stdout:
        assert process.wait(60) == 125
    shared.ogive("wait", "unread", status=143)


def test_a_job_waits_for_room_and_is_followed_to_its_end(shared, folder):
    shared.ogive("lease", "--cpu", "3.5", *ON_N2, "--id", "in-the-way")
    asked = ["--cpu", "2", *ON_N2, "--id", "patient", *gated(folder, "echo end")]
    assert submit(shared, *asked) == submit(shared, *asked) == "patient"
    assert "another job" in shared.ogive("submit", "--id", "patient", "--", "true", status=2).stderr
    until(lambda: "waits for room: " in shared.ogive("jobs").stdout, "the reason to wait")
    assert "has not ended" in shared.ogive("wait", "patient", "--timeout", "100ms", status=125).stderr
    shared.ogive("submit", "--cpu", "2", *ON_N2, "--wait", "0", "--", "true", status=3)
    hasty = submit(shared, "--cpu", "2", *ON_N2, "--wait", "200ms", "--", "true")
    assert "before its wait ran out" in shared.ogive("wait", hasty, status=125).stderr
    follower = start(shared, "logs", "-f", "patient")
    shared.ogive("release", "in-the-way")
    assert follower.stdout.readline() == b"ready\n"
    (folder / "go").touch()
    assert finish(follower) == (0, b"end\n", b"")
    assert shared.json("wait", "patient")["runs"][0]["host"] == "n2"


def test_a_job_is_found_at_whichever_scheduler_took_it_and_cancelled(shared, folder):
    id = shared.ogive("submit", *gated(folder, "true"), via="b").stdout.strip()
    await_ready(shared, id)
    assert id in shared.ogive("jobs").stdout
    assert "is cancelled" in shared.ogive("cancel", id).stdout
    assert "had ended already" in shared.ogive("cancel", id).stdout
    assert "was cancelled" in shared.ogive("wait", id, status=143).stderr
    for command, status in [("wait", 125), ("logs", 2), ("cancel", 2), ("jobs", 2)]:
        assert "has no job nothing" in shared.ogive(command, "nothing", status=status).stderr


def test_several_jobs_are_waited_for_and_cancelled_at_once(shared):
    ended = [submit(shared, "--", "sh", "-c", f"exit {status}") for status in (0, 3, 4)]
    assert "exited with 4" in shared.ogive("wait", *ended, status=3).stderr
    long = [shared.ogive("submit", "--cpu", "0.1", "--", "sleep", "600", via=site).stdout.strip() for site in "ab"]
    done = shared.ogive("cancel", long[0], "nothing", long[1], status=2)
    assert "has no job nothing" in done.stderr
    assert done.stdout == "".join(f"Job {id} is cancelled.\n" for id in long)
    assert "one ID" in shared.ogive("wait", "--json", *ended, status=125).stdout


def test_a_flood_of_output_is_kept_whole(shared):
    id = submit(shared, "--", "sh", "-c", "head -c 40M /dev/zero; echo end")
    shared.ogive("wait", id)
    status, out, err = finish(start(shared, "logs", id))
    assert (status, err, len(out), out[-5:]) == (0, b"", (40 << 20) + 4, b"\0end\n")


def test_jobs_outlive_all_three_daemons(cluster, folder):
    cluster.start(HOSTS[:1])
    attached = start(cluster, "run", *gated(folder, "cat; touch attached; exit 5"), stdin=subprocess.PIPE)
    assert attached.stdout.readline() == b"ready\n"
    stored = submit(cluster, "--cpu", "3", *gated(folder, "echo later; touch stored; exit 6"))
    queued = submit(cluster, "--cpu", "3", "--", "echo", "queued")
    await_ready(cluster, stored)
    timed = submit(cluster, "--for", "3s", "--workdir", str(folder), "--", "sh", "-c",
                   "setsid sleep 600 & echo $! >pid.new; mv pid.new pid; wait")
    until((folder / "pid").exists, "the start of the job with a time")
    apart = until(lambda: host_pid(timed, (folder / "pid").read_text()), "its child")
    for daemon in ["a/n1/cnagent", "a/gnaggd", "a/snschedd"]:
        cluster.kill(daemon)
    (folder / "go").touch()
    until((folder / "stored").exists, "the end of the job")
    until(lambda: not is_alive(apart), "the end of the tree, with its lease")
    cluster.up()
    assert finish(attached, b"typed\n")[:2] == (5, b"typed\n")
    cluster.ogive("wait", stored, status=6)
    assert cluster.ogive("logs", stored).stdout == "ready\nlater\n"
    assert "its lease ended" in cluster.ogive("wait", timed, status=143).stderr
    cluster.ogive("wait", queued)


def test_down_tells_of_the_jobs_that_go_on(cluster, folder):
    cluster.start(HOSTS[:1])
    id = submit(cluster, *gated(folder, "true"))
    await_ready(cluster, id)
    assert cluster.down()["jobs"] == 1
    assert "1 job is still running" in cluster.ogive("down", "--dir", cluster.dir).stderr
    (folder / "go").touch()
    until(lambda: cluster.down()["jobs"] == 0, "the end of the job")


def test_jobs_are_off_unless_turned_on(cluster):
    cluster.start(HOSTS[:1])
    config = cluster.dir / "a/n1/cnagent.yaml"
    config.write_text(config.read_text().replace("  enabled: true\n", ""))
    cluster.send("a/n1/cnagent", signal.SIGHUP)
    until(lambda: b"do not run jobs" in run(cluster, "--", "true")[2], "the reload")


def test_logs_outlasts_a_rate_limit(cluster):
    cluster.start(HOSTS[:1])
    assert run(cluster, "--id", "many", "--array", "12", "--cpu", "100m", "--", "echo", "x")[0] == 0
    config = cluster.dir / "a/snschedd.yaml"
    config.write_text(config.read_text() + "limits:\n  requests_per_second: 5\n")
    cluster.send("a/snschedd", signal.SIGHUP)
    until(lambda: "reloaded" in config.with_suffix(".log").read_text(), "the reload")
    assert cluster.ogive("logs", "many").stdout == "x\n" * 12
