"""Revoking a person ends their tokens and their work."""
import os
import re
import signal
import subprocess

import pytest

from api import Api
from cluster import Host
from programs import run, run_json, until

SERVICE = {"name": "web", "command": ["sleep", "600"], "cpu": "100m", "health": {"check": "none"}}


@pytest.fixture
def admin(cluster):
    return Api.of(cluster.start([Host("n1", "a")], days=1))


def pki(cluster, *args):
    return run_json("ogive", "pki", *args, "--dir", cluster.dir / ".ogive/ca")


def reload(cluster):
    before = cluster.log("a/snschedd").count("reloaded ")
    cluster.send("a/snschedd", signal.SIGHUP)
    until(lambda: cluster.log("a/snschedd").count("reloaded ") > before, "the reload")


def certify(cluster, stem):
    """Returns a way to run the client as bob."""
    pki(cluster, "issue", "local/user/bob", "--out", cluster.dir / stem)
    text = re.sub(r"certificate: .*", f"certificate: {stem}.crt", cluster.config().read_text())
    config = cluster.dir / f"{stem}.yaml"
    config.write_text(re.sub(r"key: .*", f"key: {stem}.key", text))
    return lambda *args, **options: run("ogive", *args, env={**os.environ, "OGIVE_CONFIG": str(config)}, **options)


def start_work(bob):
    bob.post("submit", {"id": "runs", "command": ["sleep", "600"]})
    bob.post("submit", {"id": "waits", "command": ["true"], "label": ["host=later"], "wait": "1d"})
    bob.post("service/apply", {"spec": SERVICE})
    bob.post("lease", {"id": "plain", "cpu": "100m"})


def states(cluster):
    return {job["id"]: job["state"] for job in cluster.json("jobs", "--all")["jobs"] if job["owner"] == "bob@local"}


def await_end_of_work(cluster):
    until(lambda: set(states(cluster).values()) == {"cancelled"}, "the end of bob's jobs")
    until(lambda: not cluster.json("leases")["leases"], "the release of bob's leases")
    until(lambda: not cluster.json("service", "list", "--all")["services"], "the end of bob's service")
    assert "bob@local was revoked" in cluster.json("jobs", "waits", "--owner", "bob@local")["jobs"][0]["reason"]


def test_revoking_a_certificate_ends_tokens_and_work_once(cluster, admin):
    certify(cluster, "bob")
    bob = admin.issue(cluster, "bob", "user")
    start_work(bob)
    pki(cluster, "revoke", "local/user/bob")
    reload(cluster)
    bob.get("whoami", 401)
    await_end_of_work(cluster)

    certify(cluster, "again")("submit", "--id", "later", "--label", "host=later", "--wait", "1d", "--", "true")
    cluster.kill("a/snschedd", signal.SIGTERM)
    cluster.up()
    assert states(cluster)["later"] == "queued"
    bob.get("whoami", 401)


def test_revoking_a_users_tokens_ends_their_work_but_revoking_one_token_does_not(cluster, admin):
    bob = admin.issue(cluster, "bob", "user")
    start_work(bob)
    spare = run_json("ogive", "token", "issue", "bob", "--dir", cluster.dir)
    run("ogive", "token", "revoke", spare["id"], "--dir", cluster.dir)
    assert states(cluster)["waits"] == "queued"
    run("ogive", "token", "revoke", "--user", "bob", "--dir", cluster.dir)
    await_end_of_work(cluster)


def test_a_new_key_ends_nothing_and_another_tools_list_is_heeded(cluster, admin):
    certify(cluster, "old")("submit", "--id", "waits", "--label", "host=later", "--wait", "1d", "--", "true")
    old = next(c for c in pki(cluster, "list")["certificates"] if c["name"] == "bob")
    bob, token = certify(cluster, "new"), admin.issue(cluster, "bob", "user")
    pki(cluster, "revoke", old["serial"])
    reload(cluster)
    token.get("whoami")
    run("ogive", "token", "revoke", "--user", "bob", "--dir", cluster.dir)
    assert "queued" in bob("jobs").stdout

    (cluster.dir / "index.txt").touch()
    (cluster.dir / "ca.cnf").write_text("[ca]\ndefault_ca = c\n[c]\ndatabase = index.txt\ndefault_md = sha256\n"
                                        "certificate = .ogive/ca/ca.crt\nprivate_key = .ogive/ca/ca.key\n")
    for args in (["-revoke", "new.crt"], ["-gencrl", "-crldays", "1", "-out", ".ogive/ca/ca.crl"]):
        subprocess.run(["openssl", "ca", "-config", "ca.cnf", *args], cwd=cluster.dir, check=True, capture_output=True)
    reload(cluster)
    await_end_of_work(cluster)
