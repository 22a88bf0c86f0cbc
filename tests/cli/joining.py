"""Sites whose members join by invitation, for test_join.py and check_renewal.py."""
import json
import re
import ssl
import struct
import subprocess
import time

import yaml

from daemons import Client, Daemon, connect, frame
from programs import BIN, PATIENCE_S, run, run_json, until

SMALL = ("--cpu", "0", "--memory", "32Mi")  # A busy machine has that too.


class Joined(Daemon):
    """A daemon whose config `PROGRAM join` has written."""

    def __init__(self, folder, program):
        self.program, self.dir, self.process = program, folder, None
        self.config = folder / f"{program}.yaml"
        self.keys = {**yaml.safe_load(self.config.read_text()), "log": "log"}
        self.keys["tls"] = {key: str(folder / name) for key, name in self.keys["tls"].items()}
        if program != "cnagent":
            self.keys["http"] = {"listen": "off"}


class Person(Client):
    def __init__(self, folder):
        self.dir, self.config = folder, folder / "client.yaml"


class Site:
    """A scheduler with an issuer, and an admin, from the root. All else joins, starting with a gateway."""

    def __init__(self, bench, name="a", ca=None, lifetime="365d"):
        self.bench, self.name, self.ca = bench, name, ca or bench.ca
        self.scheduler = bench.daemon("snschedd", "s", name, self.ca)
        self.scheduler.keys["issuer"] = {**self.make_issuer("issuer"), "lifetime": lifetime}
        self.scheduler.start()
        self.admin = bench.client(self.scheduler, f"{name}/admin/root", self.ca)
        self.gateway = None

    def make_issuer(self, stem, site=None):
        stem = self.scheduler.dir / stem
        run("ogive", "pki", "issuer", site or self.name, "--dir", self.ca.dir, "--out", stem)
        return {"certificate": f"{stem}.crt", "key": f"{stem}.key"}

    def token(self, *args):
        return self.admin.json("invite", *args)["token"]

    def join(self, program, kind, name, *args, folder=None):
        folder = self.bench.dir / (folder or f"{self.name}-{name}")
        run(program, "join", self.token(kind), "--name", name, "--dir", folder, *args)
        daemon = Joined(folder, program)
        self.bench.closing.callback(daemon.stop)
        return daemon

    def add_gateway(self, address):
        self.gateway = self.join("gnaggd", "gateway", "g", "--listen", address).start()
        until(lambda: self.name in {site["site"] for site in self.admin.json("status")["sites"]}, "the gateway")
        return self

    def add_host(self, name, **where):
        host = self.join("cnagent", "host", name, **where)
        host.keys["owner"] = {"console": False, "battery": False, "memory_pressure": "off", "io_pressure": "off"}
        host.start()
        self.admin.await_host(name)
        return host

    def login(self, name, *args, folder=None):
        folder = self.bench.dir / (folder or f"{self.name}-{name}")
        run_json("ogive", "login", self.token("user", name, *args), "--dir", folder)
        return Person(folder)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def trust_frame(message):
    text = message if isinstance(message, bytes) else json.dumps(message).encode()
    return frame(varint(400 << 3 | 2) + varint(len(text)) + text)


def as_newcomer(scheduler):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations(scheduler.keys["tls"]["ca"])
    context.set_alpn_protocols(["ogive-join/1"])
    return context.wrap_socket(connect(scheduler))


def trust_messages(stream):
    """Those among the frames."""
    while stream:
        size, = struct.unpack(">I", stream[:4])
        body, stream = stream[4:4 + size], stream[4 + size:]
        if body.startswith(varint(400 << 3 | 2)):
            start = next(i for i in range(2, size) if body[i] < 128) + 1
            yield json.loads(body[start:])


def seconds_left(certificate):
    text = subprocess.run(["openssl", "x509", "-noout", "-enddate", "-in", certificate], check=True,
                          capture_output=True, text=True).stdout
    return ssl.cert_time_to_seconds(text.strip().partition("=")[2]) - time.time()


def outlive_certificates(bench, life_s, address):
    """Every certificate that the site began with runs out, under a job that notices nothing."""
    site = Site(bench, lifetime=f"{life_s}s").add_gateway(address)
    host, ada = site.add_host("n1"), site.login("ada")
    ends_at = time.time() + seconds_left(ada.dir / "client.crt")
    lease = ada.json("lease", *SMALL, "--for", "1h")["id"]
    follower = subprocess.Popen([BIN / "ogive", "run", "--config", ada.config, *SMALL,
                                 "--", "sh", "-c", f"sleep {life_s + 1}; echo lasted"], stdout=subprocess.PIPE)
    bench.closing.callback(follower.kill)
    while time.time() < ends_at + 1:
        assert lease in {each["id"] for each in ada.json("leases")["leases"] if each["state"] == "active"}
        time.sleep(life_s / 20)
    assert seconds_left(host.dir / "cnagent.crt") < 0 < seconds_left(ada.dir / "client.crt")
    assert follower.communicate(timeout=PATIENCE_S)[0] == b"lasted\n" and follower.returncode == 0
    # A reload judges every link again.
    for daemon in site.scheduler, site.gateway, host:
        daemon.reload()
    for daemon in site.gateway, host:
        assert "its certificate is renewed" in daemon.log()
        assert not re.search("closing the link|lost|suspect|expire", daemon.log()), daemon.log()
    host.stop()
    host.start()
    site.admin.await_host("n1")
    assert lease in {each["id"] for each in ada.json("leases")["leases"] if each["state"] == "active"}
