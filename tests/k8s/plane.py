"""A real etcd, kube-apiserver and kube-scheduler on loopback. There is no kubelet, so a bound pod stays Pending."""
import json
import os
import secrets
import ssl
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import yaml
from programs import PATIENCE_S, until

K8S_BIN = Path(os.environ["K8S_BIN"])
SERVER = "https://127.0.0.1:6443"
PODS = "/api/v1/namespaces/default/pods"
PRIORITY_CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"


class Plane:
    def __init__(self, folder, closing):
        self.folder, self.closing, self.token = folder, closing, secrets.token_hex(16)
        self.ca = folder / "certs/apiserver.crt"
        (folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key", "2048"], check=True)
        self.spawn("etcd", "etcd", "--data-dir", folder / "etcd", "--listen-client-urls", "http://127.0.0.1:2379",
                   "--advertise-client-urls", "http://127.0.0.1:2379", "--listen-peer-urls", "http://127.0.0.1:2380")
        self.spawn("apiserver", "kube-apiserver", "--etcd-servers", "http://127.0.0.1:2379", "--allow-privileged",
                   "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--cert-dir", folder / "certs",
                   "--token-auth-file", folder / "tokens.csv", "--authorization-mode", "RBAC",
                   "--service-account-issuer", SERVER, "--service-account-key-file", folder / "accounts.key",
                   "--service-account-signing-key-file", folder / "accounts.key",
                   "--service-cluster-ip-range", "10.0.0.0/24", "--endpoint-reconciler-type", "none",
                   "--disable-admission-plugins", "ServiceAccount,TaintNodesByCondition")
        until(self.is_ready, "the API server")

    def spawn(self, name, program, *args, closing=None):
        with open(self.folder / f"{name}.log", "w") as log:
            process = subprocess.Popen([K8S_BIN / program, *args], stdout=log, stderr=log)
        (closing or self.closing).callback(process.wait)
        (closing or self.closing).callback(process.kill)

    def is_ready(self):
        try:
            return self.call("GET", "/readyz") == "ok" and self.call("GET", "/api/v1/namespaces/default")
        except (OSError, AssertionError):
            return False

    def call(self, method, path, body=None):
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=ssl.create_default_context(cafile=self.ca)))
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        try:
            with opener.open(Request(SERVER + path, body and json.dumps(body).encode(), headers, method=method),
                             timeout=PATIENCE_S) as response:
                text = response.read().decode()
        except HTTPError as refusal:
            raise AssertionError(refusal.read().decode()) from None
        return json.loads(text) if text.startswith("{") else text

    def create(self, path, thing):
        return self.call("POST", f"{path}?fieldValidation=Strict", thing)

    def add_node(self, name, cores=16, memory_gib=64, **labels):
        size = {"cpu": str(cores), "memory": f"{memory_gib}Gi", "pods": "110"}
        self.create("/api/v1/nodes", {"metadata": {"name": name, "labels": {"name": name, **labels}},
                                      "status": {"allocatable": size, "capacity": size}})

    def kubeconfig(self, name, token):
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(yaml.safe_dump({
            "apiVersion": "v1", "kind": "Config", "current-context": "c",
            "users": [{"name": "u", "user": {"token": token}}],
            "clusters": [{"name": "k", "cluster": {"server": SERVER, "certificate-authority": str(self.ca)}}],
            "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u"}}]}))
        return str(path)

    def kubectl(self, *args):
        own = ["--kubeconfig", self.kubeconfig("admin", self.token), "--cache-dir", self.folder / "cache"]
        return subprocess.check_output([K8S_BIN / "kubectl", *own, *args], text=True, timeout=PATIENCE_S)

    def start_scheduler(self, name, config, token, closing=None):
        path = self.folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump({**config, "clientConnection": {"kubeconfig": self.kubeconfig(name, token)}}))
        self.spawn(name, "kube-scheduler", "--config", path, "--secure-port", "0", closing=closing)

    def start_daemonset_controller(self, closing):
        self.spawn("controller", "kube-controller-manager", "--kubeconfig", self.kubeconfig("controller", self.token),
                   "--controllers", "daemonset", "--leader-elect=false", "--secure-port", "0", closing=closing)
