"""`ogive-sim load`, on a site so small that it shows only that the parts work."""
import glob
import json
import signal
import subprocess
from pathlib import Path

import pytest

from programs import BIN, run, run_json, until


def daemons_in(folder):
    found = []
    for cmdline in map(Path, glob.glob("/proc/[0-9]*/cmdline")):
        try:
            if f"{folder}/ogive-load.".encode() in cmdline.read_bytes():
                found.append(cmdline.parent.name)
        except OSError:
            pass
    return found


def test_a_run_serves_requests_through_a_restart_and_leaves_nothing(tmp_path):
    seen = tmp_path / "hosts.json"
    report = run_json("ogive-sim", "load", "--hosts", 40, "--for", "200ms", "--in-flight", 8, "--restart",
                      "--dir", tmp_path, "--run", f"{BIN}/ogive hosts --json >{seen}")
    assert {host["host"] for host in json.loads(seen.read_text())["hosts"]} == {f"n{i + 1}" for i in range(40)}
    assert report["errors"] == 0 and report["p99_ms"] > 0 and 0 < report["announced_bytes"] <= 2048
    phases = report["phases"]
    assert list(phases) == ["join", "idle", "match", "lease", "release", "restart"]
    for name, rate in ("match", report["matches_per_s"]), ("lease", report["leases_per_s"]):
        assert phases[name]["done"] > 0
        assert rate == pytest.approx(phases[name]["done"] / phases[name]["seconds"], rel=0.01)
    assert phases["lease"]["frames_to_hosts"] >= 2 * phases["lease"]["done"] >= 2 * phases["release"]["done"] > 0
    assert list(tmp_path.iterdir()) == [seen] and not daemons_in(tmp_path)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_daemon_outlives_a_run_that_is_cut_short(tmp_path, how):
    started = tmp_path / "started"
    with subprocess.Popen([BIN / "ogive-sim", "load", "--hosts", "2", "--for", "100ms", "--dir", tmp_path,
                           "--run", f"touch {started}; exec sleep 600"], stderr=subprocess.PIPE, text=True) as load:
        try:
            until(started.exists, "the site to be up")
            assert len(daemons_in(tmp_path)) == 2
        finally:
            load.send_signal(how)
        complaint = load.stderr.read()
    until(lambda: not daemons_in(tmp_path), "the daemons to end")
    if how == signal.SIGINT:
        assert (load.returncode, complaint) == (1, "ogive-sim: interrupted\n")
        assert list(tmp_path.iterdir()) == [started]


def test_bad_input_is_named(tmp_path):
    assert "neither match nor lease" in run("ogive-sim", "load", "--only", "renew", status=2).stderr
    assert "the most is" in run("ogive-sim", "load", "--hosts", 100001, status=2).stderr
    assert "cannot make a folder" in run("ogive-sim", "load", "--hosts", 1, "--dir", tmp_path / "no", status=1).stderr
