"""The file store, the caches and the hosts' helper, through real daemons: crashes, quotas, stdin and checkpoints."""
import hashlib
import os
import re
import subprocess
from pathlib import Path

import pytest

from api import Api
from cluster import Cluster, Host
from folders import noise
from programs import BIN, PATIENCE_S, run, until

MIB = 1 << 20
SMALL = ["--cpu", "1", "--memory", "64Mi"]
SCHEDULER, RELAY, GATEWAY, HOST = "a/snschedd", "b/snschedd", "b/gnaggd", "b/n2/cnagent"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The user is at the site a, and jobs run at b. A test that harms it puts it right again."""
    made = Cluster(tmp_path_factory.mktemp("storage") / "cluster")
    try:
        yield made.start([Host("n1", "a", cores=0.5), Host("n2", "b", cores=4)])
    finally:
        made.close()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, shared):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OGIVE_CONFIG", str(shared.config("a")))


def ogive(*args, **options):
    return run("ogive", *args, **({} if "input" in options else {"stdin": subprocess.DEVNULL}) | options)


def submit(script, *args, **options):
    return ogive("submit", *SMALL, *args, "--", "sh", "-c", script, **options).stdout.strip()


def job(cluster, id):
    return cluster.json("jobs", id, via="a")["jobs"][0]


def count_blobs(folder):
    return sum(len(names) for path, _, names in os.walk(folder) if path.endswith("/blobs"))


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def kill_midway(cluster, daemon, folder, before, blobs):
    """Kills it once the folder has some more blobs. Returns whether that was before it had them all."""
    until(lambda: count_blobs(folder) >= before + 2, "a transfer", pause_s=0.005)
    cluster.kill(daemon)
    midway = count_blobs(folder) < before + blobs
    cluster.up()
    return midway


@pytest.mark.parametrize("daemon", [SCHEDULER, RELAY, GATEWAY, HOST])
def test_killing_a_daemon_in_mid_transfer_loses_and_corrupts_nothing(shared, daemon):
    data = os.urandom(24 * MIB)
    Path("data").write_bytes(data)
    cache, store = shared.dir / "b/n2/state/files", shared.dir / "a/snschedd.state/files"
    cached = count_blobs(cache)
    id = submit("sha256sum data; seq 200000 >&2; tr '\\0-\\377' '\\1-\\377\\0' <data >result", "--in", "data")
    stored = count_blobs(store)  # The job may end while the first kill is mended.
    hits = [kill_midway(shared, daemon, cache, cached, 48), kill_midway(shared, daemon, store, stored, 48)]
    ogive("wait", id)
    ogive("fetch", id, "--to", "out")
    assert Path("out/result").read_bytes() == data.translate(bytes([*range(1, 256), 0]))
    logs = ogive("logs", id)
    assert logs.stdout == f"{hashlib.sha256(data).hexdigest()}  data\n"
    assert logs.stderr == "".join(f"{n}\n" for n in range(1, 200001))
    assert [r["cause"] for r in job(shared, id)["runs"] if r["cause"] != "lapsed"] == ["exited"]
    if not any(hits):
        pytest.skip("both transfers were over before the kill")


@pytest.mark.skipif("sanitize" in str(BIN), reason="the sanitizers hold on to freed memory")
def test_no_daemon_holds_a_file_in_memory(shared):
    with open("data", "wb") as file:
        for seed in range(192):
            file.write(noise(1024, seed) * 16 + os.urandom(MIB - 16384))
    ogive("wait", submit("tail -c +2 data >result", "--in", "data"))
    assert max(peak_memory(pid) for pid in shared.pids().values()) < 80 * MIB


def test_output_is_kept_whole_and_can_be_read_while_the_host_is_off(shared):
    short, long = submit("echo 42"), submit("seq 3000000")
    ogive("wait", short), ogive("wait", long)
    shared.kill(HOST)
    assert ogive("logs", short).stdout == "42\n"
    lines = ogive("logs", long).stdout.split()
    assert (len(lines), lines[0], lines[-1]) == (3000000, "1", "3000000")
    shared.up()


def test_a_job_keeps_what_it_made_but_no_link_is_followed(shared, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("of the host")
    Path("given").write_text("in")
    id = submit(f"echo 1 >$HOME/h; echo 2 >$TMPDIR/t; ln -s {secret} link; ln -s {tmp_path} folder;"
                "echo made >made; chmod 0 made .; exit 3", "--in", "given")
    ogive("wait", id, status=3)
    files = {row["path"]: row["bytes"] for row in shared.json("files", id, via="a")["files"]}
    assert files == {"made": 5}
    ogive("fetch", id, "--to", "out", status=None)
    assert not [p for p in Path("out").iterdir() if p.name != "made" and not p.is_symlink()]

    id = submit(f"echo x >made; cd ..; mv work aside; ln -s {tmp_path} work")
    assert "results could not be kept" in ogive("logs", "-f", id).stderr
    assert (job(shared, id)["cause"], job(shared, id)["stored"]["files"]) == ("not_stored", 0)


def test_stdin_reaches_every_round_and_every_task(shared):
    lines = "".join(f"{n}\n" for n in range(100000))
    second_round = "head -c 9 >/dev/null; [ $OGIVE_ROUND = 1 ] && wc -c"
    retried = ogive("run", *SMALL, "--retries", 1, "--", "sh", "-c", second_round, input=lines)
    assert int(retried.stdout) == len(lines) - 9
    assert ogive("run", *SMALL, "--array", 2, "--", "wc", "-l", input=lines).stdout == "100000\n" * 2
    id = submit("wc -l", "--array", 2, "--id", "counted", input=lines)
    assert ogive("logs", "-f", id).stdout == "100000\n" * 2
    again = ogive("submit", *SMALL, "--array", 2, "--id", id, "--", "sh", "-c", "wc -l", input="x")
    assert "first given" in again.stderr


def test_submit_says_when_it_leaves_stdin_alone(shared):
    with subprocess.Popen([BIN / "ogive", "submit", *SMALL, "--", "cat"], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as idle:
        assert idle.wait(PATIENCE_S) == 0 and "--stdin" in idle.stderr.read()
        ogive("wait", idle.stdout.read().strip())
    loop = subprocess.run(["sh", "-c", f"while read word; do {BIN}/ogive submit -- echo $word; done"],
                          input="one\ntwo\n", capture_output=True, text=True, timeout=PATIENCE_S)
    assert [ogive("logs", "-f", id).stdout for id in loop.stdout.split()] == ["one\n", "two\n"]
    assert loop.stderr.count("--stdin") == 1


def test_a_checkpoint_is_saved_now_and_then_and_after_a_grace_period(shared):
    script = ('cat state/n 2>/dev/null && exit; trap "sleep 5.5; echo last >state/n; exit" TERM;'
              "mkdir state; echo early >state/n; sleep 600 & wait")
    id = submit(script, "--checkpoint", "state", "--checkpoint-every", "1s")
    until(lambda: "a checkpoint" in ogive("jobs", id).stdout, "the first checkpoint")
    ogive("requeue", id)
    assert ogive("logs", "-f", id).stdout == "last\n"
    assert [r["cause"] for r in job(shared, id)["runs"]] == ["requeued", "exited"]


def test_past_the_quota_nothing_is_cut_in_silence(shared):
    for old in shared.json("jobs", via="a")["jobs"]:
        ogive("wait", old["id"], status=None)
        ogive("purge", old["id"])
    shared.configure(SCHEDULER, "files", quota="2Mi")
    until(lambda: shared.json("usage", via="a")["storage"][0]["quota"] == 2 * MIB, "the quota")
    small = submit("echo 42 | tee result")
    ogive("wait", small)

    through = ogive("run", *SMALL, "--id", "piped", "--", "cat", input="x" * (6 * MIB))
    assert len(through.stdout) == 6 * MIB and "not kept" in through.stderr
    assert "storage quota of 2 MiB" in ogive("submit", "--", "true", status=1).stderr
    ogive("purge", "piped")

    chatty = submit("head -c 8M /dev/zero")
    ogive("wait", chatty)
    lost = job(shared, chatty)["stored"]["output_lost"]
    logs = ogive("logs", chatty, status=1)
    assert len(logs.stdout) == 8 * MIB - lost < 4 * MIB and "left out" in logs.stderr
    answer = Api.of(shared).open("GET", f"/v1/logs?id={chatty}&stream=stdout")
    assert (answer.status, answer.getheader("Ogive-Output-Lost")) == (206, str(lost))
    assert len(answer.read()) == 8 * MIB - lost
    assert ogive("logs", small).stdout == "42\n" and job(shared, small)["stored"]["files"] == 1
    ogive("purge", chatty)
    shared.configure(SCHEDULER, "files", quota="0")
