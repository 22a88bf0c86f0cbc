"""Real daemons that are killed or frozen, and a client that stops reading."""
import itertools
import random
import re
import shutil
import signal
import ssl
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from gzip import decompress

import pytest

from cluster import DAY_S, Host, write_trace
from daemons import field, frame, hello, secured
from programs import until
from user import User, places

CORES = 5  # Of a lease, so an idle host of 16 has room for three.
ROOM = 3


@dataclass
class Asked:
    """What a user knows of an id."""
    id: str
    count: int
    hosts: list = None
    retried: bool = False
    released: bool = False

    def args(self):
        return "lease", "--id", self.id, "--cpu", CORES, "--count", self.count

    def allows(self, hosts):
        if self.hosts and not self.released:
            # A try that failed may have left a twin, and of twins either can be the one that stands.
            return hosts == self.hosts or (self.retried and len(set(hosts)) == len(hosts) == self.count)
        return not hosts or (self.retried and len(set(hosts)) == len(hosts) == self.count)


class Load:
    """Users who lease and release without pause, and put a failed command to any scheduler again."""
    USERS = 3

    def __init__(self, cluster):
        self.clients = [User(cluster.config(site)) for site in "ab"]
        self.asked, self.commands, self.failed_leases = [], [], []
        self.stop = threading.Event()

    def __enter__(self):
        self.pool = ThreadPoolExecutor(self.USERS)
        self.users = [self.pool.submit(self.work, seed) for seed in range(self.USERS)]
        return self

    def __exit__(self, *failure):
        self.stop.set()
        self.pool.shutdown()
        for user in self.users:
            user.result()

    def ask(self, rng, *args):
        answer = rng.choice(self.clients).ask(*args, "--timeout", "2s")
        self.commands.append(answer)
        return answer

    def lease(self, rng, asked):
        answer = self.ask(rng, *asked.args())
        if not answer:
            asked.retried = True
            self.failed_leases.append(asked)
        return answer

    def release(self, rng, ending):
        """Tries the first once. A site without a scheduler cannot release, and the user must go on leasing."""
        if ending and (answer := self.ask(rng, "release", ending[0].id)):
            ending.pop(0).released = answer["ok"]
        return not ending

    def work(self, seed):
        rng, held, ending = random.Random(seed), [], []
        for number in itertools.count():
            if self.stop.is_set():
                break
            asked = Asked(f"u{seed}-{number}", rng.randint(1, 4))
            self.asked.append(asked)
            answer = until(lambda: self.lease(rng, asked), f"an answer to {asked}")
            if answer["ok"]:
                asked.hosts = places(answer["hosts"])
                held.append(asked)
            if held and (len(held) > 3 or not answer["ok"]):
                ending.append(held.pop(rng.randrange(len(held))))
            self.release(rng, ending)
        until(lambda: self.release(rng, ending), f"the release of {ending}")

    def let_run(self, commands):
        goal = len(self.commands) + commands
        until(lambda: len(self.commands) >= goal or any(user.done() for user in self.users), "more commands")


def history_of(cluster, folder):
    """The rows of the week before the replay began."""
    cluster.ogive("export", folder)
    rows = decompress((folder / "usage.csv.gz").read_bytes()).decode().splitlines()[1:]
    return sorted(row for row in rows if int(row.split(",")[0]) < 7 * DAY_S)


def booked(user):
    return Counter(host for id, hosts in user.leases().items() if id != "first" for host in hosts)


def test_killing_each_daemon_under_load_loses_nothing(cluster, tmp_path):
    hosts = [Host(site + n, site, memory_used=lambda time: time // 900 % 37) for site in "ab" for n in "123"]
    everywhere = [f"{host.site}/{host.name}" for host in hosts]
    user = User(cluster.start(hosts).config())
    history = history_of(cluster, tmp_path / "before")
    assert len(history) == len(hosts) * 7 * DAY_S // 900
    assert user.lease("--memory", "1Gi", "--count", len(hosts), "--id", "first") == everywhere
    # A restarted host would fill its gaps from the trace, and so hide a history that it had lost.
    for host in hosts:
        trace = cluster.dir / host.site / host.name / "trace"
        shutil.rmtree(trace)
        write_trace(trace, [replace(host, cpu_used=lambda time: 0 if time >= 7 * DAY_S else None)])

    with Load(cluster) as load:
        for daemon in "a/a1/cnagent", "a/gnaggd", "a/snschedd", "b/snschedd", "b/gnaggd", "b/b2/cnagent":
            load.let_run(20)
            cluster.kill(daemon)
            failed = len(load.failed_leases)
            load.let_run(3)
            if daemon.endswith("snschedd"):
                until(lambda: len(load.failed_leases) > failed, "a lease that has to be asked again")
            assert cluster.up()["started"] == 1
            assert max(booked(user).values(), default=0) <= ROOM
        load.let_run(20)
    assert any(a.released for a in load.asked)

    wrong = []

    def settled():
        listed = user.leases()
        wrong[:] = [(a, listed.get(a.id)) for a in load.asked if not a.allows(listed.get(a.id, []))]
        return listed.get("first") == everywhere and not wrong

    try:
        until(settled, "every grant to be whole or gone")
    finally:
        assert not wrong
    # Hosts that had forgotten a lease would now grant too many, and those that kept a stray too few.
    until(lambda: not user.lease("--cpu", CORES) and sum(booked(user).values()) >= ROOM * len(hosts),
          "the hosts to be full")
    assert booked(user) == dict.fromkeys(everywhere, ROOM)
    assert history_of(cluster, tmp_path / "after") == history


def set_key(cluster, daemon, key, value):
    config = cluster.dir / f"{daemon}.yaml"
    text, found = re.subn(rf"\b{key}: .*", f"{key}: {value}", config.read_text())
    assert found == 1
    config.write_text(text)


def hasten_heartbeat(cluster, daemon):
    set_key(cluster, daemon, "heartbeat", "500ms")
    cluster.kill(daemon)
    cluster.up()


@contextmanager
def frozen(cluster, daemon):
    cluster.send(daemon, signal.SIGSTOP)
    try:
        yield
    finally:
        cluster.send(daemon, signal.SIGCONT)


def test_a_frozen_host_turns_suspect_then_lost_and_comes_back_with_its_lease(cluster):
    user = User(cluster.start([Host("n1", "a"), Host("n2", "a")]).config())
    hasten_heartbeat(cluster, "a/n1/cnagent")
    assert until(lambda: user.lease("--cpu", 10, "--label", "host=n1", "--id", "kept"), "a lease")

    with frozen(cluster, "a/n1/cnagent"):
        for state, lost_after in ("suspect", "1h"), ("lost", "1ms"):
            set_key(cluster, "a/gnaggd", "lost_after", lost_after)
            cluster.send("a/gnaggd", signal.SIGHUP)
            until(lambda: [host["state"] for host in user.ask("hosts")["hosts"]] == [state, "up"], state)
            assert user.ask("match", "--cpu", 1, "--count", 2)["reasons"][state] == 1
            kept, = user.ask("leases")["leases"]
            assert (kept["id"], kept["host_silent"]) == ("kept", True)

    until(lambda: user.lease("--cpu", 1, "--count", 2, "--id", "both"), "n1 to grant again")
    assert user.leases() == {"kept": ["a/n1"], "both": ["a/n1", "a/n2"]}
    assert not user.lease("--cpu", 10, "--label", "host=n1")


def test_a_frozen_gateways_site_is_withdrawn_and_restored(cluster):
    user = User(cluster.start([Host("n1", "a"), Host("n2", "b")]).config("a"))
    hasten_heartbeat(cluster, "b/gnaggd")
    assert until(lambda: user.lease("--cpu", 1, "--site", "b", "--id", "far"), "a lease") == ["b/n2"]
    log = cluster.dir / "a/announcements.log"

    def last_event():
        return re.findall(r" (\w+) site=b ", log.read_text())[-1]

    with frozen(cluster, "b/gnaggd"):
        until(lambda: last_event() == "withdrawn", "site b to be withdrawn")
        assert user.ask("match", "--cpu", 1, "--count", 2)["unreachable"] == ["b"]
        assert user.lease("--cpu", 1, "--id", "near") == ["a/n1"]

    until(lambda: last_event() in ("restored", "received"), "site b to be restored")
    until(lambda: user.leases() == {"far": ["b/n2"], "near": ["a/n1"]}, "its lease to be listed")
    assert until(lambda: user.lease("--cpu", 1, "--count", 2), "a lease on both") == ["a/n1", "b/n2"]


def test_a_site_with_standbys_outlives_a_gateway_and_a_scheduler(bench):
    s1 = bench.daemon("snschedd", "s1").start()
    s2 = bench.daemon("snschedd", "s2", peers=s1.address).start()
    g1, g2 = (bench.daemon("gnaggd", name, schedulers=[s1.address, s2.address]) for name in ("g1", "g2"))
    g1.start()
    everywhere = ["a/n1", "a/n2", "a/n3"]
    replay = {"trace": str(write_trace(bench.dir / "trace", [Host("n1"), Host("n2"), Host("n3")]))}
    for name in "n1", "n2", "n3":
        bench.daemon("cnagent", name, gateways=[g1.address, g2.address], replay=replay).start()
    user = User.of(bench.dir / "client.yaml", bench.ca.issue("a/user/ann"), [s1, s2])
    # The standby starts last, so that the hosts are at the gateway that will die.
    until(lambda: user.hosts_up() == everywhere, "the hosts")
    g2.start()
    request = "--cpu", 10, "--count", 3, "--id"
    assert until(lambda: user.lease(*request, "before"), "a lease") == everywhere

    g1.stop(signal.SIGKILL)
    s1.stop(signal.SIGKILL)
    until(lambda: "g2" in [site["gateway"] for site in user.ask("status")["sites"] if site.get("up") == 3],
          "the hosts to find the other gateway")
    assert user.leases() == {"before": everywhere}
    assert user.lease(*request, "before") == everywhere
    assert not user.lease("--cpu", 10)
    assert user.ask("release", "before")["ok"]
    assert until(lambda: user.lease(*request, "after"), "a lease") == everywhere
    assert user.leases() == {"after": everywhere}


def test_a_watcher_that_stops_reading_is_dropped_and_others_are_served(bench):
    """New announcements would take hours to fill its queue, so it keeps asking for the known ones."""
    scheduler = bench.daemon("snschedd", "s", limits={"requests_per_second": 10**9}).start()
    bench.daemon("gnaggd", "g", schedulers=scheduler.address).start()
    other = bench.client(scheduler)
    scheduler.await_log(" received site=a ", name="announcements")
    watches = frame(field(6, field(2, 5))) * 1000

    began = time.monotonic()
    with secured(scheduler, bench.ca.issue("a/viewer/deaf")) as deaf:
        deaf.sendall(hello("a/viewer/deaf") + watches)
        assert other.json("watch", "--lines", 1)["site"] == "a"
        with pytest.raises((ConnectionError, ssl.SSLError)):
            for _ in range(10000):
                deaf.sendall(watches)
    timed_out = time.monotonic() - began >= 30  # On a slow machine, the limit on time comes before that on bytes.
    assert timed_out or re.search(r"dropped viewer a/deaf .*: it has left 32 MiB unread", scheduler.log())
    assert other.json("watch", "--lines", 1)["site"] == "a"
