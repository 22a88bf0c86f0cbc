"""The manifests of deploy/kubernetes, with the real kube-scheduler. Run it by `make check-k8s`."""
import re
import shutil
import socket
import subprocess
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from cluster import Cluster
from extender import HOSTS, NOON, Extender, issue
from plane import PODS, PRIORITY_CLASSES, SERVER, Plane
from programs import until

MANIFESTS = Path(__file__).parents[2] / "deploy/kubernetes"
PRIORITIES = {"lowest": -20, "low": -10, "high": 1000}


def apply_manifests(plane, folder):
    """Returns the files of the ConfigMap, with this folder's credentials, and a token of the scheduler's account."""
    made = plane.kubectl("apply", "-k", MANIFESTS)
    assert "daemonset.apps/cnagent created" in made and "deployment.apps/ogive-scheduler created" in made
    secret = [f"--from-file={folder / name}" for name in ("kubernetes.crt", "kubernetes.key", "ca.crt", "ca.crl")]
    plane.kubectl("-n", "ogive", "create", "secret", "generic", "ogive-kubernetes", *secret)
    files = plane.call("GET", "/api/v1/namespaces/ogive/configmaps/ogive-scheduler")["data"]
    return ({name: text.replace("/etc/ogive/tls", str(folder)) for name, text in files.items()},
            plane.kubectl("-n", "ogive", "create", "token", "ogive-scheduler").strip())


class Rig:
    """The scheduler "ogive" is that of the manifests, and "plain" has no extender."""

    def __init__(self, folder, closing):
        self.cluster = Cluster(folder / "cluster")
        closing.callback(self.cluster.close)
        self.cluster.start(HOSTS, "--at", NOON)
        self.plane = Plane(folder, closing)
        for host in HOSTS:
            self.plane.add_node(host.name, host.cores, host.memory_gib)
        for name, value in PRIORITIES.items():
            self.plane.create(PRIORITY_CLASSES, {"metadata": {"name": name}, "value": value})

        issue(self.cluster, "a/user/kubernetes", folder / "kubernetes")
        for name in "ca.crt", "ca.crl":
            shutil.copy(self.cluster.dir / ".ogive/ca" / name, folder)
        server = re.search(r"127\.0\.0\.1:\d+", self.cluster.config().read_text())[0]
        files, self.token = apply_manifests(self.plane, folder)
        (folder / "token").write_text(self.token)
        (folder / "client.yaml").write_text(files["client.yaml"].replace("scheduler.example", server))
        outside = f"kubernetes: {{server: '{SERVER}', ca: {self.plane.ca}, token_file: token}}\n"
        (folder / "ogive-kube.yaml").write_text(files["ogive-kube.yaml"] + outside)
        self.extender = Extender(folder / "ogive-kube.yaml").start()
        closing.callback(self.extender.stop)
        self.config = yaml.safe_load(files["kube-scheduler.yaml"])
        self.plane.start_scheduler("ogive", self.config, self.token)
        self.start_scheduler("plain", closing, extenders=[])

    def start_scheduler(self, name, closing, **changes):
        profiles = [{**self.config["profiles"][0], "schedulerName": name}]
        self.plane.start_scheduler(name, {**self.config, "profiles": profiles, **changes}, self.token, closing)

    def make(self, count, cpu, on=None, priority=None, labels=None, spec=None, **annotations):
        """Returns the names of the new pods."""
        return [self.plane.create(PODS, {
            "metadata": {"generateName": "p-", "namespace": "default", "labels": labels,
                         "annotations": {f"ogive/{key}": value for key, value in annotations.items()}},
            "spec": {"schedulerName": "ogive", "priorityClassName": priority, "nodeSelector": on and {"name": on},
                     "containers": [{"name": "c", "image": "none",
                                     "resources": {"requests": {"cpu": str(cpu), "memory": "1Gi"}}}], **(spec or {})},
        })["metadata"]["name"] for _ in range(count)]

    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.plane.call("GET", PODS)["items"]}

    def node_of(self, name):
        return self.pods()[name]["spec"].get("nodeName")

    def terminating(self):
        return {name for name, pod in self.pods().items() if "deletionTimestamp" in pod["metadata"]}

    def delete(self, *names):
        """As a kubelet does once the containers have stopped. Without names it deletes all."""
        for path in [f"{PODS}/{name}" for name in names] or [PODS]:
            self.plane.call("DELETE", f"{path}?gracePeriodSeconds=0")

    def events(self, name, reason):
        chosen = f"fieldSelector=involvedObject.name={name},reason={reason}"
        return [event["message"] for event in self.plane.call("GET", f"/api/v1/events?{chosen}")["items"]]

    def leases(self):
        return self.cluster.json("leases")["leases"]

    def leased(self):
        """The names of the pods that have a lease on their node."""
        held = {(lease["id"][len("pod-"):].rpartition("-")[0], lease["host"]) for lease in self.leases()}
        return {name for name, pod in self.pods().items()
                if (pod["metadata"]["uid"], pod["spec"].get("nodeName")) in held}

    def settled(self):
        """Waits until each pod is bound or found unschedulable. Returns the pods by node, and the others' messages."""
        def outcomes():
            found = [(pod["spec"].get("nodeName"), (pod["status"].get("conditions") or [{}])[0])
                     for pod in self.pods().values()]
            return all(node or condition.get("reason") == "Unschedulable" for node, condition in found) and found

        found = until(outcomes, "the pods to be scheduled", 0.2)
        return Counter(node for node, _ in found if node), [why["message"] for node, why in found if not node]


@pytest.fixture(scope="session")
def shared_rig(tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "it must run in its own network namespace"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ExitStack() as closing:
        yield Rig(tmp_path_factory.mktemp("k8s"), closing)


@pytest.fixture
def rig(shared_rig):
    """In the end the pods are deleted, and their leases must go with them."""
    yield shared_rig
    shared_rig.delete()
    shared_rig.plane.call("DELETE", "/api/v1/nodes?labelSelector=extra")
    until(lambda: not shared_rig.leases(), "the leases to be released")


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack
