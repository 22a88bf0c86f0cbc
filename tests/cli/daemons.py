"""Daemons started one by one from configs that a test writes, and a peer that speaks raw frames."""
import json
import signal
import socket
import ssl
import struct
import subprocess

from ports import free_address
from programs import BIN, PATIENCE_S, run, until

ROLES = {"cnagent": "host", "gnaggd": "gateway", "snschedd": "scheduler"}
ROLE_NUMBERS = {"host": 1, "gateway": 2, "scheduler": 3, "viewer": 4, "user": 5, "admin": 6}


class Authority:
    """Made by `ogive pki`. Issuing gives the `tls` section of a config."""

    def __init__(self, folder):
        self.dir = folder
        self.trust = {"ca": str(folder / "ca.crt"), "crl": str(folder / "ca.crl")}
        run("ogive", "pki", "init", "--dir", folder)

    def files(self, who):
        stem = self.dir / who.replace("/", "-")
        return stem, {"certificate": f"{stem}.crt", "key": f"{stem}.key", **self.trust}

    def issue(self, who, *args):
        stem, tls = self.files(who)
        run("ogive", "pki", "issue", who, "--dir", self.dir, "--out", stem, *args)
        return tls

    def revoke(self, who):
        run("ogive", "pki", "revoke", who, "--dir", self.dir)


class OpensslAuthority(Authority):
    """An organisation's own: an RSA root, an intermediate, and Ed25519 holders."""

    def __init__(self, folder):
        self.dir = folder
        self.trust = {"ca": str(folder / "root.crt")}
        folder.mkdir()
        (folder / "empty.cnf").write_text("[req]\ndistinguished_name = none\n[none]\n")
        self.make("root", "rsa:2048", None, "basicConstraints=critical,CA:TRUE")
        self.make("middle", "rsa:2048", "root", "basicConstraints=critical,CA:TRUE")

    def make(self, stem, key, issuer, *extensions):
        signing = ["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key"] if issuer else []
        subprocess.run(["openssl", "req", "-config", "empty.cnf", "-x509", "-newkey", key, "-nodes",
                        "-days", "90", "-subj", f"/CN={stem}", "-keyout", f"{stem}.key",
                        "-out", f"{stem}.crt", *signing, *(f"-addext={each}" for each in extensions)],
                       cwd=self.dir, check=True, capture_output=True)

    def issue(self, who):
        stem, tls = self.files(who)
        self.make(stem.name, "ed25519", "middle", f"subjectAltName=URI:ogive://{who}",
                  "extendedKeyUsage=serverAuth,clientAuth")
        with open(tls["certificate"], "a") as chain:
            chain.write((self.dir / "middle.crt").read_text())
        return tls


class Daemon:
    """Change `keys` before start() or reload(). Without an authority it uses plain TCP."""

    def __init__(self, folder, program, site, name, authority, keys):
        self.program, self.dir, self.process = program, folder, None
        self.config = folder / "config.yaml"
        self.keys = {"site": site, "name": name, "log": "log"}
        self.keys.update({"tls": authority.issue(f"{site}/{ROLES[program]}/{name}")} if authority
                         else {"plain_tcp": True})
        if program != "cnagent":
            self.keys.update(listen=free_address(), announcement_log="announcements")
        self.keys.update({"cache": {"dir": "cache"}} if program == "gnaggd" else {"state_dir": "state"})
        self.keys.update(keys)
        folder.mkdir()

    @property
    def address(self):
        return self.keys["listen"]

    def save(self):
        self.config.write_text(json.dumps(self.keys, indent=2))
        return self.config

    def log(self, name="log"):
        path = self.dir / name
        return path.read_text() if path.exists() else ""

    def await_log(self, text, times=1, name="log"):
        def seen():
            assert self.process.poll() is None, self.log("stderr")
            return self.log(name).count(text) >= times

        until(seen, f"'{text}' in {self.dir / name}")

    def start(self, within=()):
        starts = self.log().count(" starts")
        with open(self.dir / "stderr", "a") as errors:
            command = [*within, BIN / self.program, "--config", self.save()]
            self.process = subprocess.Popen(command, stderr=errors)
        self.await_log(" starts", starts + 1)
        return self

    def fails_to_start(self, status):
        return run(self.program, "--config", self.save(), status=status).stderr

    def reload(self):
        """Returns what it logged meanwhile."""
        self.save()
        before = self.log()
        self.process.send_signal(signal.SIGHUP)
        self.await_log("reloaded", before.count("reloaded") + 1)
        return self.log()[len(before):]

    def stop(self, number=signal.SIGTERM):
        if self.process:
            process, self.process = self.process, None
            process.send_signal(number)
            status = process.wait(PATIENCE_S)
            assert (self.log("stderr"), status) == ("", -number if number == signal.SIGKILL else 0)


class Client:
    def __init__(self, config, scheduler, tls):
        self.config = config
        security = {"tls": tls} if tls else {"plain_tcp": True}
        config.write_text(json.dumps({"servers": scheduler.address, **security}))

    def run(self, command, *args, status=0):
        return run("ogive", command, "--config", self.config, *args, status=status)

    def json(self, *args, status=0):
        return json.loads(self.run(*args, "--json", status=status).stdout)

    def hosts(self):
        """Those that are up, by name."""
        return {host["host"]: host for host in self.json("hosts")["hosts"] if host["state"] == "up"}

    def await_host(self, name, **fields):
        fields = {"closed": None, **fields}
        return until(lambda: (host := self.hosts().get(name)) and fields.items() <= host.items() and host,
                     f"host {name} with {fields}")


def field(number, value):
    """One protobuf field, small enough for a length or a value of one byte."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    value = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2, len(value)]) + value


def frame(body):
    return struct.pack(">I", len(body)) + body


def hello(who):
    site, role, name = who.split("/")
    identity = field(1, ROLE_NUMBERS[role]) + field(2, site) + field(3, name)
    return frame(field(1, field(1, 1) + field(3, identity)))


STATUS_QUERY = frame(field(6, field(1, 1) + field(2, 4) + field(3, 100)))


def connect(daemon):
    host, port = daemon.address.split(":")
    return socket.create_connection((host, int(port)), PATIENCE_S)


def secured(daemon, tls, newest=ssl.TLSVersion.TLSv1_3):
    """With `tls` None it shows no certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations(daemon.keys["tls"]["ca"])
    context.maximum_version = newest
    if tls:
        context.load_cert_chain(tls["certificate"], tls["key"])
    return context.wrap_socket(connect(daemon))


def read_to_end(link):
    with link:
        return b"".join(iter(lambda: link.recv(65536), b""))


def is_served(link):
    """Whether a scheduler answers one more query on a link that has said hello."""
    link.sendall(STATUS_QUERY)
    while header := link.recv(4):
        size, = struct.unpack(">I", header)
        if size and link.recv(size)[0] >> 3 == 7:
            return True
    return False


class Bench:
    """Makes daemons and clients in a test's folder, under `ca` unless another authority is given."""

    def __init__(self, folder, closing):
        self.dir, self.closing = folder, closing
        self.ca = Authority(folder / "ca")

    def daemon(self, program, name, site="a", ca=..., **keys):
        made = Daemon(self.dir / f"{site}-{name}", program, site, name, self.ca if ca is ... else ca, keys)
        self.closing.callback(made.stop)
        return made

    def site(self, site="a", ca=..., **agent_keys):
        """A scheduler, a gateway and the host n1, not started yet."""
        scheduler = self.daemon("snschedd", "s", site, ca)
        gateway = self.daemon("gnaggd", "g", site, ca, schedulers=scheduler.address)
        agent = self.daemon("cnagent", "n1", site, ca, gateways=gateway.address, **agent_keys)
        return scheduler, gateway, agent

    def client(self, scheduler, who="a/admin/root", ca=...):
        ca = self.ca if ca is ... else ca
        return Client(self.dir / f"{who.replace('/', '-')}.yaml", scheduler, ca and ca.issue(who))
