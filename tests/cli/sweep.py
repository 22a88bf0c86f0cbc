"""A sweep from a laptop over two sites that share nothing: each has a network namespace, and each program sees no
folder of the test but its own."""
import hashlib
import json
import secrets
import subprocess
from contextlib import ExitStack

import pytest

from cluster import Host, write_trace
from folders import contents, make, noise
from programs import BIN, until

MIB = 1 << 20
ADDRESSES = {"a": "192.0.2.1", "b": "192.0.2.2"}
# The laptop and the site b each have one link, to the site a.
LINKS = {"b": ("192.0.2.1/24", "192.0.2.2/24"), "laptop": ("198.51.100.1/24", "198.51.100.2/24")}

# Takes the test's folder, the program's own, and that of the certificates.
ALONE = """set -e
exec 3<"$2" 4<"$3"
mount -t tmpfs none "$1"
mkdir "$2" "$3"
mount --no-canonicalize --bind /proc/self/fd/3 "$2"
mount --no-canonicalize --bind /proc/self/fd/4 "$3"
mount --bind "$2/scratch" /var/tmp
cd "$2"
shift 3
exec "$@" 3<&- 4<&-"""

SCRIPT = """#!/bin/sh
part=$(($(wc -c <input) / $1))
tail -c +$((OGIVE_ARRAY_INDEX * part + 1)) input | head -c $part | sha256sum | cut -c -64 >digest
echo "$OGIVE_SITE" >site
"""


def ip(*args):
    return subprocess.run(["ip", *args], check=True, capture_output=True, text=True).stdout


class Places:
    def __init__(self, bench, closing):
        self.bench = bench
        self.names = {place: f"ogive-test-{secrets.token_hex(6)}-{place}" for place in ("a", *LINKS)}
        try:
            for name in self.names.values():
                ip("netns", "add", name)
                closing.callback(ip, "netns", "delete", name)
                ip("-n", name, "link", "set", "lo", "up")
        except subprocess.CalledProcessError as refusal:
            pytest.skip(f"cannot make network namespaces, which takes root: {refusal.stderr.strip()}")
        for place, addresses in LINKS.items():
            ip("-n", self.names["a"], "link", "add", f"to-{place}", "type", "veth", "peer", "name", "to-a",
               "netns", self.names[place])
            for end, link, address in zip(("a", place), (f"to-{place}", "to-a"), addresses):
                ip("-n", self.names[end], "address", "add", address, "dev", link)
                ip("-n", self.names[end], "link", "set", link, "up")
        ip("-n", self.names["laptop"], "route", "add", "default", "via", "198.51.100.1")

    def within(self, place, folder):
        """`ip netns exec` also makes a mount namespace."""
        (folder / "scratch").mkdir(exist_ok=True)
        (folder / "scratch").chmod(0o1777)
        return ("ip", "netns", "exec", self.names[place], "sh", "-c", ALONE, "alone", self.bench.dir, folder,
                self.bench.ca.dir)

    def carried(self, place):
        """The bytes that its link has carried, in both directions."""
        counts = json.loads(ip("-n", self.names[place], "-j", "-s", "link", "show", "to-a"))[0]["stats64"]
        return counts["rx"]["bytes"] + counts["tx"]["bytes"]

    def start_site(self, site, peers):
        shared = {"access": {"shared": ["a"]}} if site != "a" else {}
        daemons = [self.bench.daemon("snschedd", "s", site, listen=ADDRESSES[site], peers=peers, **shared),
                   self.bench.daemon("gnaggd", "g", site, schedulers=ADDRESSES[site], cache={"dir": "cache"}, **shared)]
        for name in "n1", "n2":
            agent = self.bench.daemon("cnagent", name, site, gateways=daemons[1].address, replay={"trace": "trace"},
                                      jobs={"enabled": True, "backend": "supervisor", "allow_sites": ["a"]})
            write_trace(agent.dir / "trace", [Host(name, cores=2)])
            daemons.append(agent)
        for daemon in daemons:
            daemon.start(self.within(site, daemon.dir))


def write_input(path, size, tasks):
    """Returns the digest of each task's part."""
    part, digests = size // tasks, []
    with open(path, "wb") as file:
        for task in range(tasks):
            file.write(content := noise(part, task))
            digests.append(hashlib.sha256(content).hexdigest())
        file.write(noise(size - part * tasks))
    return digests


def sweep(bench, tasks, size):
    with ExitStack() as closing:
        places = Places(bench, closing)
        places.start_site("a", [])
        places.start_site("b", [ADDRESSES["a"]])
        config = {"servers": ADDRESSES["a"], "tls": bench.ca.issue("a/user/ann")}
        laptop = make(bench.dir / "laptop", {"client.yaml": json.dumps(config), "part.sh": SCRIPT})
        digests = write_input(laptop / "input", size, tasks)

        def ogive(command, *args):
            done = subprocess.run([*places.within("laptop", laptop), BIN / "ogive", command, "--config", "client.yaml",
                                   "--json", *map(str, args)], stdin=subprocess.DEVNULL, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout)

        def submit(*args):
            return ogive("submit", "--cpu", 1.5, "--in", "input", *args, "--", "./part.sh", tasks)["id"]

        until(lambda: [host["state"] for host in ogive("hosts")["hosts"]] == ["up"] * 4, "the hosts of both sites")
        job = submit("--array", tasks)
        ogive("wait", job, "--timeout", "1h")
        ogive("fetch", job, "--to", "results")
        results = contents(laptop / "results")
        assert [results.pop(f"{task}/digest").decode().strip() for task in range(tasks)] == digests
        assert len(results) == tasks and set(results.values()) == {b"a\n", b"b\n"}
        crossed = places.carried("b")
        assert size < crossed < 1.1 * size + MIB

        before = places.carried("laptop")
        again = submit("--array", 2, "--site", "b")
        resent = places.carried("laptop") - before
        ogive("wait", again, "--timeout", "1h")
        assert resent < MIB and places.carried("b") - crossed < MIB + size // 500
        at_b = list(results.values()).count(b"b\n")
        print(f"\n{tasks} tasks, {at_b} of them at the site b. The link between the sites carried "
              f"{crossed / size:.3f} times the input. A second submit took {resent} bytes.")
