"""ogive-kube, called as kube-scheduler calls it, against a mock API server. tests/k8s has the real ones."""
import json
import queue
import re
import signal
import ssl
import threading
import uuid
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse

import pytest
from extender import HOSTS, NOON, Extender, issue
from ports import free_port
from programs import PATIENCE_S, run, until

NODES = ["fickle", "n1", "n2", "no-agent"]


class Api(BaseHTTPRequestHandler):
    def answer(self, status, body):
        text = json.dumps(body).encode()
        self.send_response(status if self.headers["Authorization"] == "Bearer sesame" else 401)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self):
        url, pods = urlparse(self.path), dict(self.server.pods)
        if url.path.endswith("/poddisruptionbudgets"):
            return self.answer(200, {"items": []})
        if "watch" in parse_qs(url.query):
            return self.watch()
        if url.path != "/api/v1/pods":
            pod = pods.get(url.path.split("/")[-1])
            return self.answer(200 if pod else 404, pod or {"message": "no such pod"})
        self.server.listings += 1
        if self.server.broken:
            return self.answer(500, {"message": "etcd is away"})
        after = parse_qs(url.query).get("continue", [""])[0]
        rest = sorted(name for name in pods if name > after)
        page = rest[:1]
        self.answer(200, {"items": [pods[name] for name in page], "metadata": {"continue": "".join(page)}})

    def watch(self):
        """It tells only what a test sends, and ends when that is None or another watch begins."""
        self.send_response(200)
        self.end_headers()
        events, before = queue.Queue(), self.server.events
        self.server.events = events
        if before:
            before.put(None)
        for event in iter(events.get, None):
            self.wfile.write(json.dumps(event).encode() + b"\n")

    def do_POST(self):
        binding = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/eviction"):
            self.server.evicted.append(binding["metadata"]["name"])
        if not self.path.endswith("/binding"):
            return self.answer(201, {})
        pod = self.server.pods[binding["metadata"]["name"]]
        if "nodeName" in pod["spec"]:
            return self.answer(409, {"message": "it is bound already"})
        pod["metadata"]["annotations"].update(binding["metadata"]["annotations"])
        pod["spec"]["nodeName"] = binding["target"]["name"]
        self.answer(201, {})

    def log_message(self, *_):
        pass


class Rig:
    def __init__(self, cluster, folder):
        self.cluster, self.folder, self.port = cluster.start(HOSTS, "--at", NOON), folder, free_port()
        self.ca = cluster.dir / ".ogive/ca/ca.crt"
        issue(cluster, "a/user/kubernetes", folder / "kube")
        self.api = ThreadingHTTPServer(("127.0.0.1", 0), Api)
        self.api.pods, self.api.listings, self.api.broken = {}, 0, False
        self.api.events, self.api.evicted = None, []
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "kube.crt", folder / "kube.key")
        self.api.socket = context.wrap_socket(self.api.socket, server_side=True)
        threading.Thread(target=self.api.serve_forever, args=(0.05,), daemon=True).start()
        server = re.search(r"127\.0\.0\.1:\d+", cluster.config().read_text())[0]
        (folder / "token").write_text("sesame\n")
        (folder / "client.yaml").write_text(
            f"servers: [{server}]\ntls: {{certificate: kube.crt, key: kube.key, ca: {self.ca}}}\n")
        (folder / "kube.yaml").write_text(
            f"client: client.yaml\nresync: 200ms\n"
            f"http: {{listen: 127.0.0.1:{self.port}, tls: {{certificate: kube.crt, key: kube.key}}}}\n"
            f"kubernetes: {{server: 'https://127.0.0.1:{self.api.server_port}', ca: {self.ca}, token_file: token}}\n")
        self.extender = Extender(folder / "kube.yaml").start()

    def connect(self, stem="kube"):
        context = ssl.create_default_context(cafile=self.ca)
        if stem:
            context.load_cert_chain(self.folder / f"{stem}.crt", self.folder / f"{stem}.key")
        connection = HTTPSConnection("127.0.0.1", self.port, context=context, timeout=PATIENCE_S)
        connection.connect()
        return connection

    def call(self, verb, body, stem="kube", status=200):
        connection = self.connect(stem)
        connection.request("POST", f"/{verb}", json.dumps(body))
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        assert response.status == status, text
        return json.loads(text) if status == 200 else text

    def pod(self, name, cpu, duration="4h", priority=0):
        self.api.pods[name] = {
            "metadata": {"name": name, "namespace": "default", "uid": str(uuid.uuid4()),
                         "annotations": {"ogive/duration": duration}},
            "spec": {"priority": priority, "containers": [{"resources": {"requests": {"cpu": cpu} if cpu else {}}}]}}
        return {"Pod": self.api.pods[name], "NodeNames": NODES}

    def bind(self, name, node):
        uid = self.api.pods[name]["metadata"]["uid"]
        answer = self.call("bind", {"PodName": name, "PodNamespace": "default", "PodUID": uid, "Node": node})
        return answer.get("Error")

    def leases(self):
        return sorted((lease["host"], lease["cpu"]) for lease in self.cluster.json("leases")["leases"])

    def restart_with_rare_rounds(self):
        self.extender.stop()
        self.api.events = None
        self.extender.config.write_text(self.extender.config.read_text().replace("200ms", "1h"))
        self.extender.start()
        until(lambda: self.api.events, "the watch")

    def resync(self):
        seen = self.api.listings
        until(lambda: self.api.listings > seen + 8, "some rounds of the keeper")


@pytest.fixture
def rig(cluster, tmp_path):
    made = Rig(cluster, tmp_path)
    yield made
    made.extender.stop()
    made.api.shutdown()


def test_quotes_decide_and_only_kube_scheduler_may_ask(rig):
    long, short = rig.pod("long", "8"), rig.pod("short", "8", "15m")
    answer = rig.call("filter", long)
    assert answer["NodeNames"] == ["n1", "n2"]
    assert "8 cores, 95% of the next 4h" in answer["FailedAndUnresolvableNodes"]["fickle"]
    assert rig.call("filter", short)["NodeNames"] == ["fickle", "n1", "n2"]
    scores = {row["Host"]: row["Score"] for row in rig.call("prioritize", long)}
    assert scores == {"n1": 10, "n2": 5, "fickle": 0, "no-agent": 0}
    assert rig.call("filter", rig.pod("free", None))["NodeNames"] == NODES
    assert "ogive/duration" in rig.call("filter", rig.pod("typo", "1", "soon"))["FailedAndUnresolvableNodes"]["n1"]
    assert "nodeCacheCapable" in rig.call("filter", {"Pod": {}, "Nodes": {}}, status=400)

    issue(rig.cluster, "a/user/eve", rig.folder / "eve")
    run("ogive", "pki", "init", "--dir", rig.folder / "other")
    run("ogive", "pki", "issue", "a/user/kubernetes", "--dir", rig.folder / "other", "--out", rig.folder / "forged")
    for verb in "filter", "prioritize", "preempt", "bind":
        for stem, status in (None, 401), ("forged", 401), ("eve", 403):
            rig.call(verb, long, stem, status)

    good = rig.extender.config.read_text()
    rig.extender.config.write_text(good + "cgroup_driver: docker\n")
    assert "neither systemd nor" in run("ogive-kube", "--config", rig.extender.config, status=2).stderr
    for config, line in (good + "resync: 0\n", "keeping the old config"), (good + "availability: 50%\n", "reloaded"):
        rig.extender.config.write_text(config)
        rig.extender.process.send_signal(signal.SIGHUP)
        until(lambda: line in rig.extender.log.read_text(), line)
    assert "50% of the next" in rig.call("filter", long)["FailedAndUnresolvableNodes"]["no-agent"]
    rig.cluster.kill("a/snschedd")
    assert "no scheduler answers" in rig.call("filter", long)["Error"]
    rig.call("preempt", {"Pod": long["Pod"], "NodeNameToMetaVictims": {"n1": {"Pods": []}}}, status=503)
    long["Pod"]["metadata"]["ownerReferences"] = [{"kind": "DaemonSet"}]
    assert rig.call("filter", long)["NodeNames"] == NODES


def test_leases_follow_pods(rig):
    rig.pod("a", "8"), rig.pod("b", "8"), rig.pod("free", None), rig.pod("brief", "1", "2s")
    assert rig.bind("a", "n1") is None and rig.bind("free", "n1") is None
    assert "too little CPU" in rig.bind("b", "n1") and "nodeName" not in rig.api.pods["b"]["spec"]
    assert "bound already" in rig.bind("a", "n2")
    assert rig.bind("b", "n2") is None
    assert rig.leases() == [("n1", 8), ("n2", 8)]

    stored = b"".join(path.read_bytes() for path in (rig.cluster.dir / "a/n1").rglob("*.db*"))
    assert f"kubepods-burstable-pod{rig.api.pods['a']['metadata']['uid'].replace('-', '_')}.slice".encode() in stored

    rig.extender.stop()
    rig.api.broken = True
    del rig.api.pods["b"]
    rig.api.pods["a"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "6"
    rig.extender.start()
    rig.resync()
    assert rig.leases() == [("n1", 8), ("n2", 8)] and "etcd is away" in rig.extender.log.read_text()
    rig.api.broken = False
    until(lambda: rig.leases() == [("n1", 6)], "the resize and the release")

    rig.cluster.ogive("release", rig.api.pods["a"]["metadata"]["annotations"]["ogive/lease"], "--owner", "kubernetes@a")
    assert rig.bind("brief", "n2") is None
    until(lambda: rig.leases() == [("n1", 6), ("n2", 1)], "a new lease for the pod that lost its own")
    until(lambda: re.search(r"renew .*1 core.*2s", rig.cluster.ogive("activity").stdout), "a renewal")


def test_a_filter_that_overtakes_a_bind_waits_for_it(rig):
    first, second, early = rig.pod("a", "8"), rig.pod("b", "8"), rig.connect()
    assert rig.call("filter", first)["NodeNames"] == ["n1", "n2"]
    early.request("POST", "/filter", json.dumps(second))
    assert rig.bind("a", "n1") is None
    assert json.load(early.getresponse())["NodeNames"] == ["n2"]
    early.close()


def test_the_watch_releases_leases_between_rounds_and_a_lost_one_is_made_up_for(rig):
    rig.restart_with_rare_rounds()
    rig.pod("a", "1"), rig.pod("b", "2")
    assert rig.bind("a", "n1") is None and rig.bind("b", "n1") is None
    listings = rig.api.listings
    rig.api.events.put({"type": "DELETED", "object": rig.api.pods.pop("a")})
    until(lambda: rig.leases() == [("n1", 2)], "the release")
    unleased = rig.pod("c", "3")["Pod"]
    unleased["spec"].update(schedulerName="ogive", nodeName="n2")
    rig.api.events.put({"type": "MODIFIED", "object": unleased})
    until(lambda: rig.leases() == [("n1", 2), ("n2", 3)], "a lease for a pod that was bound without")
    assert rig.api.listings == listings

    del rig.api.pods["b"]
    rig.api.events.put({"type": "ERROR", "object": {"message": "too old resource version"}})
    until(lambda: rig.leases() == [("n2", 3)], "a new list")
    assert "too old resource version" in rig.extender.log.read_text()


def test_no_pod_is_evicted_for_room_that_is_free_already_or_that_a_quota_withholds(rig):
    rig.restart_with_rare_rounds()
    for name, cpu, priority in ("first", "6", 0), ("second", "6", 1):
        rig.pod(name, cpu, priority=priority)
        assert rig.bind(name, "n1") is None
    high = {**rig.pod("high", "6", priority=9), "NodeNames": ["n1"]}
    del rig.api.pods["second"]  # The watch has yet to tell.
    assert rig.call("filter", high)["NodeNames"] == ["n1"] and not rig.api.evicted
    assert rig.bind("high", "n1") is None

    path = rig.cluster.dir / "a/gnaggd.yaml"
    path.write_text(path.read_text() + "quotas: [{who: kubernetes@a, cpu: 11}]\n")
    rig.cluster.send("a/gnaggd", signal.SIGHUP)
    until(lambda: "11" in rig.cluster.ogive("usage").stdout, "the quota")
    assert rig.call("filter", {**rig.pod("six", "6", priority=5), "NodeNames": ["n1"]})["NodeNames"] == []
    assert not rig.api.evicted
    rig.call("filter", {**rig.pod("five", "5", priority=5), "NodeNames": ["n1"]})
    assert rig.api.evicted == ["first"]


def test_a_pod_that_comes_to_ask_for_too_much_keeps_what_it_has(rig):
    grown, lasting = rig.pod("grown", "1", "2h")["Pod"], rig.pod("lasting", "2", "2h")["Pod"]
    assert rig.bind("grown", "n1") is None and rig.bind("lasting", "n2") is None
    rig.extender.stop()
    grown["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "99"
    lasting["metadata"]["annotations"]["ogive/duration"] = "30d"
    # With rounds this rare, the first finds both leases due.
    rig.extender.config.write_text(rig.extender.config.read_text().replace("200ms", "1h"))
    rig.extender.start()
    until(lambda: len(re.findall(r"renew .* done .* next 2h", rig.cluster.ogive("activity").stdout)) == 2, "renewals")
    assert rig.leases() == [("n1", 1), ("n2", 2)]
    assert "cannot renew the lease of pod default/grown" in rig.extender.log.read_text()


def test_nodes_may_have_domains_that_their_hosts_lack(rig):
    nodes = [f"{name}.{'zone.' * 20}example" for name in NODES]
    call = {**rig.pod("a", "8"), "NodeNames": nodes}
    assert rig.call("filter", call)["NodeNames"] == []
    rig.extender.stop()
    rig.extender.config.write_text(rig.extender.config.read_text() + "strip_domain: true\n")
    rig.extender.start()
    assert rig.call("filter", call)["NodeNames"] == nodes[1:3]
    assert [(row["Host"], row["Score"]) for row in rig.call("prioritize", call)] == list(zip(nodes, [0, 10, 5, 0]))
    assert rig.bind("a", nodes[1]) is None and rig.api.pods["a"]["spec"]["nodeName"] == nodes[1]
    rig.api.pods["a"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "6"
    until(lambda: rig.leases() == [("n1", 6)], "the resize")
    assert "release" not in rig.cluster.ogive("activity").stdout
