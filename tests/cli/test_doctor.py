"""`ogive doctor` on healthy daemons, and on each kind of fault."""
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemons import Authority, Client, field, frame
from ports import free_address
from programs import PATIENCE_S, run, run_json, until


def doctor(*args, status=0):
    """The findings that are not ok, by check. Each must say what to do."""
    report = run_json("ogive", "doctor", *args, status=status)
    assert report["ok"] == (status == 0)
    assert all(bool(each["advice"]) == (each["state"] != "ok") for each in report["findings"])
    return {each["check"]: f"{each['state']}: {each['text']} => {each['advice']}"
            for each in report["findings"] if each["state"] != "ok"}


def doctor_of(daemon, *args, status=0):
    return doctor("--daemon", daemon.program, "--config", daemon.save(), *args, status=status)


def test_a_healthy_machine_passes_and_keeps_its_links(bench):
    root = bench.dir / "root"
    (root / "etc/ogive").mkdir(parents=True)
    site = bench.site(state_dir=str(bench.dir / "agent-state"))
    for daemon in site:
        (root / f"etc/ogive/{daemon.program}.yaml").symlink_to(daemon.start().config)
    client = bench.client(site[0])
    client.await_host("n1")

    findings = client.json("doctor", "--root", root)["findings"]
    assert {each["state"] for each in findings} == {"ok"}
    assert {subject: {each["check"] for each in findings if each["subject"] == subject}
            for subject in ("client", "snschedd", "gnaggd", "cnagent")} == {
        "client": {"config", "certificate", "reach", "clock", "hosts"},
        "snschedd": {"config", "certificate", "running"},
        "gnaggd": {"config", "certificate", "running", "reach", "clock"},
        "cnagent": {"config", "certificate", "running", "reach", "clock", "cgroups"}}
    assert client.run("doctor", "--root", root).stdout.endswith("0 failures, 0 warnings.\n")
    alone = run_json("ogive", "doctor", "--config", root / "etc/ogive/gnaggd.yaml")["findings"]
    assert {each["subject"] for each in alone} == {"gnaggd"}
    assert "lost" not in site[2].log() and "again" not in site[1].log()

    site[2].stop()
    until(lambda: not client.hosts(), "the host to be suspect")
    found = doctor("--config", client.config, "--root", root, status=1)
    assert "systemctl start cnagent" in found["running"] and "1 of 1 cannot be heard" in found["hosts"]


def test_nothing_is_configured(tmp_path):
    assert "ogive up" in doctor("--root", tmp_path, status=1)["config"]
    run("ogive", "doctor", "--daemon", "agent", status=2)


def test_a_bad_key_is_found_by_the_daemon_itself(bench):
    found = doctor_of(bench.daemon("snschedd", "s", refrsh="1s"), status=1)
    assert "did you mean 'refresh'" in found["config"] and "nothing listens" in found["running"]


def test_certificates(bench):
    daemon = bench.daemon("snschedd", "s").start()
    tls = daemon.keys["tls"]
    bench.ca.issue("a/scheduler/s", "--renew", "--for", "10d")
    assert doctor_of(daemon)["certificate"].startswith("warning: that of scheduler a/s, or its CA, expires in ")

    os.chmod(tls["key"], 0o640)
    assert "mode 0600" in doctor_of(daemon, status=1)["certificate"]
    os.chmod(tls["key"], 0o600)

    daemon.keys["tls"] = {**tls, **Authority(bench.dir / "other").trust}
    assert "set tls.ca" in doctor_of(daemon, status=1)["certificate"]
    daemon.keys["tls"] = {key: value for key, value in tls.items() if key != "crl"}
    assert "accepts revoked" in doctor_of(daemon)["revocation"]

    daemon.keys["tls"] = tls
    bench.ca.revoke("a/scheduler/s")
    assert "--rekey" in doctor_of(daemon, status=1)["certificate"]
    bench.ca.issue("a/scheduler/s", "--renew", "--for", "1s")
    until(lambda: run("snschedd", "--check-config", "--config", daemon.config, status=None).returncode, "the expiry")
    assert "check this machine's date; if it is right, run" in doctor_of(daemon, status=1)["certificate"]


def test_reach(bench):
    scheduler, gateway, _ = bench.site()
    gateway.start()
    assert doctor_of(gateway, status=1)["reach"].endswith("no firewall blocks its port")
    scheduler.start()
    gateway.keys["schedulers"] = [free_address(), scheduler.address]
    assert doctor_of(gateway)["reach"].startswith("warning: ")

    gateway.keys["schedulers"] = bench.daemon("snschedd", "s", "b").start().address
    assert "correct the address" in doctor_of(gateway, status=1)["reach"]
    stranger = bench.daemon("snschedd", "s", "c", Authority(bench.dir / "other")).start()
    gateway.keys["schedulers"] = stranger.address
    assert "trust each other's CA" in doctor_of(gateway, status=1)["reach"]


@pytest.mark.parametrize("key", ["peers", "parents"])
def test_a_scheduler_works_without_those_that_it_dials(bench, key):
    gone = free_address()
    found = doctor_of(bench.daemon("snschedd", "s", **{key: gone}), status=1)
    assert found["reach"].startswith(f"warning: {gone}: ")


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


@pytest.mark.parametrize("hours, words", [(5.5, "5h"), (-30.5, "1d6h behind")])
def test_clock_skew(bench, hours, words):
    def greet():
        with server.accept()[0] as link:
            identity = field(1, 3) + field(2, "a") + field(3, "s")
            wall_ms = int((time.time() + hours * 3600) * 1000)
            link.sendall(frame(field(1, field(1, 1) + field(3, identity) + b"\x30" + varint(wall_ms))))
            link.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(PATIENCE_S)
        pool.submit(greet)
        gateway = bench.daemon("gnaggd", "g", ca=None, schedulers="%s:%d" % server.getsockname())
        clock = doctor_of(gateway, status=1)["clock"]
    assert words in clock and ("ahead of" in clock) == (hours > 0)


@pytest.mark.parametrize("controllers, systemd, words", [
    (None, True, "not cgroup v2"), ("cpuset memory", True, "cpu controller"), ("cpu io\n", True, "memory controller"),
    ("cpu memory\n", False, "systemd is not running"), ("cpuset cpu memory\n", True, None)])
def test_cgroups(bench, controllers, systemd, words):
    (bench.dir / "sys/fs/cgroup").mkdir(parents=True)
    if controllers:
        (bench.dir / "sys/fs/cgroup/cgroup.controllers").write_text(controllers)
    if systemd:
        (bench.dir / "run/systemd/system").mkdir(parents=True)
    found = doctor_of(bench.site(jobs={"enabled": True})[2], "--root", bench.dir, status=1)
    assert words in found["cgroups"] if words else "cgroups" not in found


def test_a_client_with_a_daemons_certificate(bench):
    client = Client(bench.dir / "client.yaml", bench.site()[0], bench.ca.issue("a/host/n2"))
    assert "not for a person" in doctor("--config", client.config, "--root", bench.dir, status=1)["certificate"]
