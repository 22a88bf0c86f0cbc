"""Services through real daemons, with a real HTTP service on loopback."""
import itertools
import json
import os
import shutil
import signal
import tempfile
import threading
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import pytest

from cluster import Cluster, Host, is_alive, host_pid
from programs import ROOT, until

SPEC = """
name: web
command: [python3, -S, {folder}/replica.py, $(PORT)]
cpu: 500m
max_cpu: 1
memory: 128Mi
replicas: {{min: 1, max: 2}}
latency: 50ms
target_use: 20%
scaler: hpa
period: 500ms
settle: 1s
health: {{path: /health, timeout: 30s}}
metrics: {{path: /metrics}}
rollout: {{steady: 0}}
stop_delay: 0
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Its hosts sample what jobs use four times a second."""
    made = Cluster(tmp_path_factory.mktemp("services") / "cluster")
    try:
        yield made.start([Host("n1", "a", cores=4), Host("n2", "a", cores=4)], "--at", "10m", days=0.05, slot_s=1)
        made.up()
        for service in made.json("service", "list")["services"]:
            made.ogive("service", "delete", service["name"])
    finally:
        made.close()


@pytest.fixture
def folder():
    """One that jobs can reach, whichever account they get."""
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o755)
        os.chmod(shutil.copy(Path(__file__).with_name("replica.py"), path), 0o644)
        yield Path(path)


def get(endpoint, path):
    assert endpoint.startswith("127.0.0.1:")
    connection = HTTPConnection(endpoint, timeout=30)
    try:
        connection.request("GET", path)
        return connection.getresponse().read().decode()
    finally:
        connection.close()


@contextmanager
def load(file):
    """A load balancer that reads the file, and twelve clients that never rest."""
    done = threading.Event()

    def send():
        for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            endpoints = file.read_text().split()
            try:
                get(endpoints[turn % len(endpoints)], "/work")
            except (OSError, HTTPException):
                continue

    clients = [threading.Thread(target=send) for _ in range(12)]
    for client in clients:
        client.start()
    try:
        yield
    finally:
        done.set()
        for client in clients:
            client.join()


def test_a_service_follows_its_load_and_survives_a_killed_replica_and_scheduler(shared, folder):
    def web_with(sizes):
        def fits():
            web = shared.json("service", "show", "web")
            leased = [lease["cpu"] for lease in shared.json("leases")["leases"]]
            ready = [r["cpu"] for r in web["replicas"] if r["state"] == "ready"]
            return ready == sizes == leased and file.read_text().split() == web["endpoints"] and web

        return until(fits, f"replicas of {sizes} cores")

    (folder / "web.yaml").write_text(SPEC.format(folder=folder))
    applied = shared.json("service", "apply", folder / "web.yaml", "--wait", "80s")
    assert applied["result"] == "created"
    file = Path(applied["service"]["endpoints_file"])
    until(lambda: file.exists() and file.read_text(), "the first endpoint")
    first = web_with([0.5])["replicas"][0]
    pid = int(get(first["endpoint"], "/pid"))
    assert shared.ogive("logs", first["job"]).stdout == f"listening on {first['port']}\n"

    with load(file):
        web = web_with([1, 1])
        assert {r["host"] for r in web["replicas"]} == {"n1", "n2"}
        seen = until(lambda: (now := shared.json("service", "list")["services"][0]["load"])["latency"] and now, "a p95")
        assert seen["source"] == "metrics" and 0 < seen["rate"] < 150 and seen["latency"] >= 0.02
        discovery = Path(web["discovery_file"])
        until(lambda: [g["targets"][0] for g in json.loads(discovery.read_text())] == web["endpoints"], "both targets")
    web = web_with([0.5])
    assert int(get(web["endpoints"][0], "/pid")) == pid, "it was resized twice, and never restarted"
    sizes = [d["replicas"] * d["cpu"] for d in web["decisions"]]
    assert (sizes[0], max(sizes), sizes[-1]) == (0.5, 2, 0.5)

    shared.ogive("service", "scale", "web", "1", "--cpu", "500m")
    os.kill(host_pid(first["job"], pid), signal.SIGKILL)
    until(lambda: first["endpoint"] not in file.read_text(), "the dead replica's removal")
    web = web_with([0.5])
    assert "was killed by signal 9" in shared.ogive("service", "show", "web").stdout
    pid = int(get(web["endpoints"][0], "/pid"))

    for daemon in "a/snschedd", f"a/{web['replicas'][0]['host']}/cnagent":
        shared.kill(daemon)
    assert get(file.read_text().strip(), "/work") == "done"
    shared.up()
    shared.ogive("service", "scale", "web", "--cpu", "800m", "--wait", "80s")
    assert int(get(web_with([0.8])["endpoints"][0], "/pid")) == pid

    (folder / "bad.yaml").write_text(SPEC.format(folder=folder).replace("python3", "no-such-server"))
    failed = shared.ogive("service", "apply", folder / "bad.yaml", "--wait", "80s", status=1)
    assert "stalled" in failed.stderr and "command not found" in failed.stderr
    assert is_alive(pid)

    assert shared.json("service", "report", "web", "--rate", "12.5", "--latency", "80ms")["ok"]
    assert shared.json("service", "delete", "web")["result"] == "deleted"
    until(lambda: not is_alive(pid) and not list(file.parent.iterdir()), "the end of the service")


def test_the_example_can_be_a_template_and_bad_input_is_named(shared, tmp_path):
    shared.ogive("catalog", "add", "--service", "site", ROOT / "deploy/service.yaml")
    assert shared.json("service", "apply", "--template", "site", "--name", "docs")["service"]["max_replicas"] == 10
    assert "did you mean 'docs'?" in shared.ogive("service", "show", "doc", status=2).stderr
    assert "is above the most" in shared.ogive("service", "scale", "docs", "--min", "3", "--max", "2", status=2).stderr
    assert "--rate" in shared.ogive("service", "report", "docs", status=2).stderr
    shared.ogive("service", "delete", "docs")
    (tmp_path / "bad.yaml").write_text("name: web\ncommand: [a]\ncpu: 1\nlatency: 200\n")
    assert "did you mean 200ms or" in shared.ogive("service", "apply", tmp_path / "bad.yaml", status=2).stderr
    (tmp_path / "bad.yaml").write_text("name: web\ncommand: [a]\ncpu: 1\nreplicas: many\n")
    assert "bad.yaml:4: replicas" in shared.ogive("service", "apply", tmp_path / "bad.yaml", status=2).stderr
