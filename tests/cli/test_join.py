"""Invitations, renewal, revocation and peering, as admins and newcomers use them."""
import base64
import hashlib
import json
import os
import random
import secrets
import shlex
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from daemons import STATUS_QUERY, Authority, frame, hello, read_to_end, secured
from joining import SMALL, Site, as_newcomer, outlive_certificates, trust_frame, trust_messages
from ports import free_address
from programs import BIN, run, run_json, until


def ip(*args):
    subprocess.run(["ip", *args], check=True, capture_output=True, text=True)


@pytest.fixture
def machines():
    """The command that runs a program on each of three machines. The others reach `head` as 192.0.2.1."""
    names = {name: f"ogive-test-{secrets.token_hex(6)}-{name}" for name in ("head", "worker", "laptop")}
    with ExitStack() as cleanup:
        try:
            for name in names.values():
                ip("netns", "add", name)
                cleanup.callback(ip, "netns", "delete", name)
                ip("-n", name, "link", "set", "lo", "up")
        except (FileNotFoundError, subprocess.CalledProcessError):
            pytest.skip("network namespaces take iproute2 and root")
        for number, other in enumerate(("worker", "laptop"), 2):
            ip("-n", names["head"], "link", "add", other, "type", "veth", "peer", "name", "head", "netns", names[other])
            ends = ("head", other, "192.0.2.1", f"192.0.2.{number}"), (other, "head", f"192.0.2.{number}", "192.0.2.1")
            for machine, link, own, far in ends:
                ip("-n", names[machine], "address", "add", own, "peer", far, "dev", link)
                ip("-n", names[machine], "link", "set", link, "up")
        yield {short: ("ip", "netns", "exec", name) for short, name in names.items()}


@pytest.mark.parametrize("listen", ["192.0.2.1", "0.0.0.0:7420"])
def test_one_machine_grows_to_a_pool_with_one_line_for_each_newcomer(machines, tmp_path, listen):
    head, worker, laptop = machines.values()
    admin = ("--config", tmp_path / "head/client.yaml")
    with ExitStack() as closing:
        closing.callback(run, "ogive", "down", "--dir", tmp_path / "head", within=head)
        if ":" in listen:
            run("ogive", "up", "--dir", tmp_path / "head", "--site", "lab", within=head)
            assert "only this machine" in run("ogive", "invite", "host", *admin, within=head).stderr
        run("ogive", "up", "--dir", tmp_path / "head", "--listen", listen, within=head)

        program, *line = shlex.split(run("ogive", "invite", "host", *admin, within=head).stdout)
        agent = subprocess.Popen([*worker, BIN / program, *line, "--name", "w1", "--dir", tmp_path / "worker", "--run"])
        closing.callback(agent.wait)
        closing.callback(agent.terminate)
        program, *line = shlex.split(run_json("ogive", "invite", "user", "ada", *admin, within=head)["command"])
        assert f"You are ada@{'lab' if ':' in listen else 'local'}" in run(program, *line, within=laptop).stdout

        def open_hosts():
            return {h["host"] for h in run_json("ogive", "hosts", within=laptop)["hosts"] if not h["closed"]}

        until(lambda: "w1" in open_hosts(), "the new host")
        for other in open_hosts() - {"w1"}:
            run("ogive", "drain", other, *admin, within=head)
        done = run("ogive", "run", *SMALL, "--", "cat", "/proc/net/dev", within=laptop)
        assert "head:" in done.stdout and "laptop:" not in done.stdout
    keys = [key.read_text() for key in tmp_path.rglob("*.key")]
    assert len(keys) == len(set(keys)) and (tmp_path / "worker/cnagent.key").stat().st_mode & 0o777 == 0o600


def test_up_refuses_an_address_of_another_machine(tmp_path):
    refusal = run("ogive", "up", "--dir", tmp_path / "c", "--listen", "192.0.2.77", status=2).stderr
    assert "not an address of this machine" in refusal and not (tmp_path / "c").exists()


def test_up_goes_on_without_a_host_that_was_revoked(cluster):
    cluster.up()
    cluster.json("revoke", "host", cluster.json("hosts")["hosts"][0]["host"])
    run("ogive", "down", "--dir", cluster.dir)
    assert "is revoked, and is not started" in run("ogive", "up", "--dir", cluster.dir).stderr


@pytest.fixture
def site(bench):
    return Site(bench).add_gateway(free_address())


def refused(site, token, *args, status=3, program="cnagent"):
    folder = site.bench.dir / "refused"
    said = run(program, "join", token, "--dir", folder, *args, status=status).stderr
    assert not list(folder.glob("*")) and token not in said
    return said


def rewritten(token, change):
    """With a good checksum."""
    raw = change(base64.urlsafe_b64decode(token.removeprefix("ogive1_"))[:-4].rstrip(b" "))
    raw += b" " * (-(len(raw) + 4) % 3)
    return "ogive1_" + base64.urlsafe_b64encode(raw + hashlib.sha256(raw).digest()[:4]).decode()


def test_used_expired_withdrawn_and_foreign_tokens_get_nothing(site, bench):
    twice = site.token("host", "--uses", "2")
    assert "cut short" in refused(site, twice[:-4], status=2)
    assert "give it to 'cnagent join'" in refused(site, twice, status=2, program="gnaggd")
    promoted = rewritten(twice, lambda raw: raw.replace(b"host a", b"gateway a"))
    assert "used up" in refused(site, promoted, "--name", "g2", program="gnaggd")
    run("cnagent", "join", "-", "--name", "n1", "--dir", bench.dir / "n1", input=f"\ufeff{twice}\r\n")
    # A socket cannot be opened by name, and neither can another user's pipe after sudo -u.
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(twice.encode())
        ours.shutdown(socket.SHUT_WR)
        run("cnagent", "join", "-", "--name", "n2", "--dir", bench.dir / "n2", stdin=theirs)
    assert "used up" in refused(site, twice, "--name", "n3")

    brief, withdrawn = site.token("host", "--for", "200ms"), site.admin.json("invite", "host")
    until(lambda: [i["id"] for i in site.admin.json("invite", "list")["invitations"]] == [withdrawn["id"]], "expiry")
    assert "expired" in refused(site, brief)
    site.admin.run("revoke", "invitation", withdrawn["id"])
    assert "withdrawn" in refused(site, withdrawn["token"])

    (bench.dir / "other").mkdir()
    other = Site(type(bench)(bench.dir / "other", bench.closing))
    here, there = (each.scheduler.address.encode() for each in (site, other))
    foreign = rewritten(other.token("host"), lambda raw: raw.replace(there, here))
    assert "authority is not the one" in refused(site, foreign)
    pin = base64.urlsafe_b64decode(twice.removeprefix("ogive1_"))[:32]
    assert "used up" in refused(site, rewritten(foreign, lambda raw: pin + raw[32:]))


def test_without_a_folder_it_writes_to_etc_and_starts_the_unit(site, tmp_path):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("a mount namespace takes root")
    etc, systemctl = tmp_path / "etc", tmp_path / "systemctl"
    etc.mkdir()
    systemctl.write_text('#!/bin/sh\necho "$@" >>/etc/calls\nexit $STATUS\n')
    systemctl.chmod(0o755)
    within = ("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc && PATH=${0%/*} exec "$@"', etc)
    joined = run_json("cnagent", "join", site.token("host", "n1"), within=within, env={**os.environ, "STATUS": "0"})
    assert joined == {"site": "a", "role": "host", "name": "n1", "config": "/etc/ogive/cnagent.yaml", "started": True}
    assert (etc / "calls").read_text() == "--quiet enable cnagent\n--quiet restart cnagent\n"
    assert "_dir" not in (etc / "ogive/cnagent.yaml").read_text()
    again = run("cnagent", "join", site.token("host", "n2"), "--force", status=1, within=within,
                env={**os.environ, "STATUS": "1"})
    assert "it has joined, but systemd did not start" in again.stderr


def test_a_name_in_use_cannot_be_taken_and_only_admins_invite(site, bench):
    bench.daemon("cnagent", "old", gateways=site.gateway.address).start()
    site.admin.await_host("old")
    site.join("cnagent", "host", "n1")
    token = site.token("host")
    for name in "old", "n1":
        assert "is in use" in refused(site, token, "--name", name)
    assert "exists" in run("cnagent", "join", token, "--dir", bench.dir / "a-n1", status=2).stderr
    run("cnagent", "join", token, "--name", "n2.lab", "--dir", bench.dir / "n2")
    run("cnagent", "--check-config", "--config", bench.dir / "n2/cnagent.yaml")
    assert "for the name n3" in refused(site, site.token("host", "n3"), "--name", "n4")

    ada = site.login("ada")
    for name in "ada", "root":
        assert "is in use" in site.admin.run("invite", "user", name, "--role", "viewer", status=3).stderr
    site.login("ada", "--again", folder="second").run("hosts")
    for command in ("invite", "host"), ("invite", "list"), ("revoke", "host", "n1"):
        assert "only an admin" in ada.run(*command, status=3).stderr
    assert "may only look" in site.login("vic", "--role", "viewer").run("lease", *SMALL, status=None).stderr
    assert "no issuer of site b" in site.admin.run("invite", "host", "--site", "b", status=2).stderr


def test_an_issuer_vouches_for_its_own_site_alone(site, bench):
    issuer = site.scheduler.keys["issuer"]

    def is_let_in(names):
        stem = bench.dir / "made"
        subprocess.run(["openssl", "req", "-config", "/dev/null", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                        "/O=made", "-keyout", f"{stem}.key", "-out", f"{stem}.crt", "-CA", issuer["certificate"],
                        "-CAkey", issuer["key"], f"-addext=subjectAltName={names}",
                        "-addext=extendedKeyUsage=serverAuth,clientAuth"], check=True, capture_output=True)
        with open(f"{stem}.crt", "a") as chain, open(issuer["certificate"]) as above:
            chain.write(above.read())
        with secured(site.scheduler, {"certificate": f"{stem}.crt", "key": f"{stem}.key"}) as link, suppress(OSError):
            return bool(link.recv(1))

    assert is_let_in("URI:ogive://a/scheduler/x")
    for names in "URI:ogive://b/scheduler/x", "URI:ogive://A/scheduler/x", \
            "URI:ogive://a/scheduler/x,DNS:example.org", "URI:ogive://a/scheduler/x,IP:::1":
        assert not is_let_in(names), names
    site.scheduler.keys["issuer"] = site.make_issuer("of-b", "b")
    assert "not an issuer that is limited to site a" in site.scheduler.reload()
    site.scheduler.keys["issuer"] = issuer
    run("ogive", "pki", "issuer", "a", "--dir", bench.ca.dir, "--out", site.scheduler.dir / "issuer", "--renew",
        "--for", "9d")
    assert "its issuer expires on" in site.scheduler.reload()


def test_a_newcomer_gets_nothing_but_the_authority_and_few_guesses(site):
    def exchange(data):
        with as_newcomer(site.scheduler) as link, suppress(OSError):
            link.sendall(data + frame(b""))
            return read_to_end(link)
        return b""

    assert b"root" not in exchange(hello("a/admin/root") + STATUS_QUERY)
    for op in "invite", "invitations", "revoke", "peer", "renew", "names", "configured", "statement", "have":
        answers = list(trust_messages(exchange(trust_frame({"op": op, "role": "host", "uses": 1, "for_ms": 9999}))))
        assert [answer["error"] for answer in answers] == ["that cannot be asked here"]
    assert b"more than joining takes" in exchange(trust_frame({"op": "authority", "pad": "x" * 40000}))

    token = site.token("host")
    secret = base64.urlsafe_b64decode(token.removeprefix("ogive1_"))[32:48].hex().upper()
    rng = random.Random(1)
    odd = [None, 7, [], {}, "", "../x", "\x1b[2J", "é" * 200, "-----BEGIN CERTIFICATE REQUEST-----\nAAAA\n"]
    for _ in range(40):
        fields = {key: rng.choice(odd + ["n9"]) for key in ("name", "hostname", "request", "ca", "site")}
        message = trust_frame({"op": "join", "role": "host", "secret": secret, **fields})
        assert all("certificate" not in answer for answer in trust_messages(exchange(message)))
    assert [i["uses"] for i in site.admin.json("invite", "list")["invitations"]] == [1]

    guess = trust_frame({"op": "join", "role": "host", "secret": "00"})
    errors = [answer["error"] for _ in range(14) for answer in trust_messages(exchange(guess * 3))]
    assert len(errors) == 14 and "used up" in errors[9] and sum("too many bad tokens" in e for e in errors) >= 2
    assert "\x1b" not in site.scheduler.log()


def test_certificates_are_renewed_without_dropping_a_lease(bench):
    outlive_certificates(bench, 9, free_address())


def test_a_revoked_person_loses_their_work_and_is_told(site):
    site.add_host("n1")
    ada = site.login("ada", "--role", "admin")
    ada.run("submit", *SMALL, "--", "sleep", "600")

    def held():
        return [lease for lease in site.admin.json("leases", "--all")["leases"] if lease["state"] == "active"]

    ada.run("lease", *SMALL)
    assert held()
    hers = ada.json("invite", "host")["token"]
    assert "never seen" in site.admin.run("revoke", "user", "adda", status=2).stderr
    assert "lock you out" in ada.run("revoke", "user", "ada", status=3).stderr
    site.admin.run("revoke", "user", "ada@a")
    assert "revoked" in ada.run("hosts", status=1).stderr
    assert "a/ada has been revoked" in ada.run("doctor", status=1).stdout
    until(lambda: not held(), "her leases to end")
    assert "ada@a was revoked: ended 1 job" in site.scheduler.log()
    assert "withdrawn" in refused(site, hers, "--name", "n2")
    acts = site.admin.json("activity")["activity"]
    assert {(act["user"], act["action"], act["subject"], act["outcome"]) for act in acts} >= {
        ("root@a", "invite", "admin/ada", "done"), ("root@a", "admit", "admin/ada", "done"),
        ("ada@a", "invite", "host", "done"), ("root@a", "revoke", "user/adda", "invalid"),
        ("ada@a", "revoke", "user/ada", "refused"), ("root@a", "revoke", "user/ada", "done")}
    assert hers not in str(acts)

    site.login("ada", folder="again").run("hosts")
    site.scheduler.stop()
    site.scheduler.start()
    assert "revoked" in ada.run("hosts", status=1).stderr


@pytest.mark.parametrize("news_to", ["standby", "restored"])
def test_an_old_revocation_spares_the_work_of_someone_who_is_back(site, bench, news_to):
    site.add_host("n1")
    site.login("ada").run("submit", "--id", "old", "--label", "host=later", "--wait", "1d", "--", "true")
    site.login("bob").run("lease", *SMALL, "--id", "marker")
    run("snschedd", "--config", site.scheduler.config, "--backup", bench.dir / "backup.db")
    site.admin.run("revoke", "user", "ada")
    ada = site.login("ada", folder="again")
    ada.run("lease", *SMALL, "--id", "kept")
    ada.run("submit", *SMALL, "--wait", "0", "--id", "new", "--", "sleep", "600")

    def held():
        return {lease["id"].split(".")[0] for lease in site.admin.json("leases")["leases"]}

    if news_to == "standby":
        hearer = site.join("snschedd", "scheduler", "s2", "--listen", free_address()).start()
    else:
        site.scheduler.stop()
        run("snschedd", "--config", site.scheduler.config, "--restore", bench.dir / "backup.db")
        hearer = site.scheduler.start()
    hearer.await_log("later work stays")
    until(lambda: "marker" in held(), "the gateway")
    # Bob's leases are looked for after Ada's, so his release shows that hers were passed over.
    site.admin.run("revoke", "user", "bob")
    until(lambda: "marker" not in held(), "Bob's lease to end")
    assert held() == {"kept", "new"}
    assert ada.json("jobs", "old")["jobs"][0]["state"] == "cancelled"


def test_a_revocation_reaches_daemons_that_are_on_and_those_that_were_off(site, bench):
    joined, of_root = site.add_host("n1"), bench.daemon("cnagent", "n2", gateways=site.gateway.address).start()
    site.admin.await_host("n2")
    kept = site.token("host")
    site.gateway.config.write_text("half an edit: [")
    site.admin.run("revoke", "host", "n1")
    joined.await_log("revoked")
    until(lambda: "n1" not in site.admin.hosts(), "n1 to go")
    assert "revoked after this invitation" in refused(site, kept, "--name", "n1")

    site.gateway.stop()
    site.admin.run("revoke", "host", "a/n2")
    site.gateway.start().await_log("2 revoked names")
    of_root.await_log("is revoked")
    site.scheduler.stop()
    site.gateway.stop()
    site.gateway.start()
    with pytest.raises(OSError, match="REVOKED"):
        read_to_end(secured(site.gateway, of_root.keys["tls"]))

    # Revocations outlast the issuer that signed them, and a name can be given to a new key.
    site.scheduler.keys["issuer"] = site.make_issuer("next")
    site.scheduler.start()
    until(lambda: site.admin.json("status")["sites"], "the gateway")
    site.add_host("n1", folder="reinstalled")
    with pytest.raises(OSError, match="REVOKED"):
        read_to_end(secured(site.scheduler, joined.keys["tls"]))


def test_the_roots_list_reaches_daemons_that_joined(site, bench):
    host = bench.daemon("cnagent", "n1", gateways=site.gateway.address).start()
    site.admin.await_host("n1")
    bench.ca.revoke("a/host/n1")
    site.scheduler.reload()
    host.await_log("is revoked")


def test_a_standby_scheduler_joins_and_passes_revocations_on(site, bench):
    standby = site.join("snschedd", "scheduler", "s2", "--listen", free_address()).start()
    ada = site.login("ada")
    ada.config.write_text(ada.config.read_text().replace(site.scheduler.address, standby.address))
    ada.run("status")
    through_standby = bench.client(standby, "a/admin/other")
    assert "has no issuer" in through_standby.run("invite", "host", status=1).stderr
    site.admin.run("revoke", "user", "ada")
    until(lambda: "revoked" in ada.run("status", status=None).stderr, "the standby to refuse her")


def test_only_a_sites_issuer_can_revoke(site, bench):
    host = site.add_host("n1")
    site.admin.run("revoke", "host", "n9", "--force")
    site.gateway.await_log("1 revoked name")
    real = json.loads((site.scheduler.dir / "state/trust/a.statement").read_text())
    altered = {**real, "body": real["body"].replace('"n9"', '"n1"').replace('"version":', '"version":1', 1)}
    with secured(site.scheduler, bench.ca.issue("b/scheduler/x")) as link:
        link.sendall(hello("b/scheduler/x") + trust_frame(altered) + frame(b"\xff"))
        read_to_end(link)
    assert site.scheduler.log().count("now lists") == 1
    assert "n1" in site.admin.hosts() and "is revoked" not in host.log()


def test_two_organisations_peer_with_one_invitation_and_one_acceptance(site, bench):
    other = Site(bench, "b", Authority(bench.dir / "other-ca")).add_gateway(free_address())
    other.add_host("m1")
    assert "for a site called c" in other.admin.run("peer", site.token("peer", "c"), status=3).stderr
    assert "different names" in site.admin.run("invite", "peer", "a", status=3).stderr
    sibling = bench.daemon("snschedd", "s", "d", peers=site.scheduler.address).start()
    until(lambda: "trusts a site called d" in site.admin.run("invite", "peer", "d", status=None).stderr, "site d")
    sibling.stop()
    assert other.admin.json("peer", site.token("peer", "b"))["peer"] == "a"
    site.admin.await_host("m1")
    until(lambda: "a" in {each["site"] for each in other.admin.json("status")["sites"]}, "site a at b")

    ada = site.login("ada")
    ada.run("lease", *SMALL, status=3)
    other.gateway.keys["quotas"] = [{"who": "a", "cpu": 1}]
    other.gateway.reload()
    ada.run("lease", *SMALL)
    other.admin.run("lease", *SMALL)
    for listing, key, rows in ("leases", "owner", "leases"), ("usage", "who", "usage"):
        assert {row[key] for row in ada.json(listing)[rows]} <= {"ada@a", "a"}
        assert {"ada@a", "root@b"} <= {row[key] for row in other.admin.json(listing)[rows]}
    assert len(ada.json("leases")["leases"]) == 1
    site.admin.run("revoke", "user", "ada")
    other.gateway.await_log("site a now lists 1 revoked name")

    other.admin.run("revoke", "peer", "a")
    until(lambda: "m1" not in site.admin.hosts(), "the peering to end")
    until(lambda: [each["site"] for each in other.admin.json("status")["sites"]] == ["b"], "site a to be forgotten")
    assert not other.admin.json("status")["alerts"]
    assert {"peer", "revoke"} <= {act["action"] for act in other.admin.json("activity")["activity"]}
