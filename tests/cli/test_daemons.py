"""The daemons as processes: starting, reloading, their state, and whom they let in."""
import itertools
import re
import resource
import shutil
import signal
import socket
import sqlite3
import ssl
from contextlib import closing

import pytest

from cluster import DAY_S, Host, write_trace
from daemons import (STATUS_QUERY, Authority, OpensslAuthority, connect, hello, is_served,
                     read_to_end, secured)
from ports import free_address
from programs import ROOT, until

MIB = 2 ** 20
SMALL = ("--memory", "16Mi")


def started(bench, daemons, **client):
    for daemon in daemons:
        daemon.start()
    made = bench.client(daemons[0], **client)
    made.await_host("n1")
    return made


def lease_ids(client):
    return [lease["id"] for lease in client.json("leases")["leases"]]


def greeted(scheduler, tls, who):
    link = secured(scheduler, tls)
    link.sendall(hello(who))
    return link


@pytest.mark.parametrize("order", itertools.permutations(range(3)))
def test_start_in_any_order(bench, order):
    site = bench.site()
    for index in order:
        site[index].start()
    client = bench.client(site[0])
    client.await_host("n1")
    until(lambda: client.json("match", *SMALL, status=None)["ok"], "a match")
    site[2].stop(signal.SIGINT)


def test_plain_tcp_works_by_name_and_never_mixes_with_tls(bench):
    scheduler, gateway, agent = site = bench.site(ca=None)
    agent.keys["gateways"] = [free_address(), gateway.address.replace("127.0.0.1", "localhost")]
    started(bench, site, ca=None)
    assert "plain_tcp is set" in scheduler.log()
    assert "does not speak TLS" in bench.client(scheduler, "a/user/ada").run("hosts", status=1).stderr
    scheduler.await_log("it speaks TLS, but plain_tcp is set here")


def test_listens_and_dials_on_ipv6(bench):
    try:
        address = free_address("::1")
    except OSError:
        pytest.skip("no IPv6 on the loopback interface")
    bench.daemon("snschedd", "s", listen=address).start()
    bench.daemon("gnaggd", "g", schedulers=address).start().await_log("connected to scheduler a/s")


def test_replay_gives_history_gpus_labels_and_gaps(bench, tmp_path):
    hosts = [Host("x", cpu_used=25, gpus=2, gpu_type="a100", labels="rack=r1,os=linux"),
             Host("gap", cpu_used=lambda second: None if second == 7 * DAY_S else 0)]
    trace = str(write_trace(tmp_path / "trace", hosts))
    site = bench.site(replay={"trace": trace, "node": "x"}, labels={"rack": "r9"}, reserve={"cpu": 2})
    client = started(bench, site)
    host = client.await_host("n1", cpu_total=16, cpu_free=10, gpus_total=2, history_seconds=7 * DAY_S)
    assert host["labels"] == {"rack": "r9", "os": "linux", "gpu_type": "a100", "replay": "true"}
    bench.daemon("cnagent", "gap", gateways=site[1].address, replay={"trace": trace}).start()
    client.await_host("gap", closed="no_data")
    late = bench.daemon("cnagent", "x", gateways=site[1].address, replay={"trace": trace, "at": "9d"}).start()
    client.await_host("x", closed="no_data")
    assert late.log().count("the trace has ended") == 1


def test_a_holders_cgroup_is_metered_once_it_exists(bench, tmp_path):
    root = shutil.copytree(ROOT / "tests/hosts/v2_no_limits/before", tmp_path / "host")
    site = bench.site(probe={"root": str(root)}, sample="50ms")
    client = started(bench, site)
    free = client.hosts()["n1"]["mem_free"]
    client.run("lease", "--memory", "64Mi", "--cgroup", "/job")
    site[2].await_log("cannot meter a lease's cgroup")
    client.await_host("n1", mem_free=free - 64 * MIB)
    job = tmp_path / "job"
    job.mkdir()
    for name, text in [("cpu.stat", "usage_usec 0"), ("memory.current", 48 * MIB), ("memory.stat", "anon 1"),
                       ("cgroup.procs", "")]:
        (job / name).write_text(f"{text}\n")
    job = job.rename(root / "sys/fs/cgroup/job")

    def background():
        return client.json("explain", "n1", *SMALL, status=None)["resources"]["memory"]["free_now"]

    until(lambda: background() == free + 48 * MIB, "the holder's use to be told apart")
    shutil.rmtree(job)
    until(lambda: background() == free, "the cgroup to be missed")


def test_sighup_reopens_both_logs(bench):
    scheduler, gateway, agent = bench.site()
    gateway.start()
    for name in "log", "announcements":
        until(lambda: gateway.log(name), name)
        (gateway.dir / name).rename(gateway.dir / f"{name}.1")
    gateway.reload()
    rotated = gateway.log("announcements.1")
    scheduler.start()
    gateway.await_log(" sent site=a", name="announcements")
    assert gateway.log("announcements.1") == rotated
    assert re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z \w+ site=a ", gateway.log("announcements"))


def test_reload_keeps_leases_and_links_and_survives_a_bad_config(bench):
    scheduler, gateway, agent = site = bench.site()
    client = started(bench, site)
    client.run("lease", *SMALL, "--id", "kept")
    agent.keys.update(labels={"zone": "east"}, state_dir="elsewhere", slot="5m", gpus=3)
    assert "until a restart: state_dir, slot" in agent.reload()
    client.await_host("n1", labels={"zone": "east"}, gpus_total=3)
    assert not (agent.dir / "elsewhere").exists()

    agent.keys.update(labels={"zone": "west"}, tls={**agent.keys["tls"], "key": "missing.key"})
    assert re.search(r"not reloaded: .*config.yaml:\d+: tls.key: .*keeping the old", agent.reload())
    gateway.keys["quotas"] = [{"who": "*@*", "leases": 1}]
    for daemon in gateway, scheduler, gateway, scheduler:
        assert "not reloaded" not in daemon.reload()
    assert client.json("lease", *SMALL, status=3)["reasons"] == {"quota": 1}
    assert client.hosts()["n1"]["labels"] == {"zone": "east"}
    assert lease_ids(client) == ["kept"]
    assert [daemon.log().count("connected to") for daemon in site] == [1, 1, 1]


def test_reload_moves_to_another_gateway(bench):
    scheduler, gateway, agent = site = bench.site()
    started(bench, site)
    other = bench.daemon("gnaggd", "other", schedulers=scheduler.address).start()
    agent.keys["gateways"] = other.address
    agent.reload()
    agent.await_log("connected to gateway a/other")


def test_reload_takes_a_renewed_certificate_and_stops_warning(bench):
    scheduler = bench.daemon("snschedd", "s")
    bench.ca.issue("a/scheduler/s", "--renew", "--for", "29d")
    scheduler.start().await_log("expires in 2")
    ada = bench.ca.issue("a/user/ada")
    with secured(scheduler, ada) as link:
        before = link.getpeercert()["serialNumber"]
    bench.ca.issue("a/scheduler/s", "--renew", "--for", "31d")
    assert "expires" not in scheduler.reload()
    with secured(scheduler, ada) as link:
        assert link.getpeercert()["serialNumber"] != before


def test_revocation_ends_a_link_and_keeps_it_out(bench):
    scheduler, gateway, agent = site = bench.site()
    client = started(bench, site)
    bench.ca.revoke("a/host/n1")
    assert "the certificate of host a/n1: it is revoked" in gateway.reload()
    agent.await_log("it says that our certificate is revoked")
    until(lambda: not client.hosts(), "the host to go")
    agent.stop()
    assert "it is revoked" in agent.fails_to_start(2)


def test_a_foreign_missing_or_revoked_certificate_gets_nothing(bench, tmp_path):
    revoked = bench.ca.issue("a/admin/gone")
    bench.ca.revoke("a/admin/gone")
    scheduler = bench.daemon("snschedd", "s").start()
    foreign = Authority(tmp_path / "foreign").issue("a/admin/root")
    for tls, alert, cause in [(foreign, "UNKNOWN_CA", "not from a CA that is trusted for site a"),
                              (None, "CERTIFICATE_REQUIRED", "it has no certificate"),
                              (revoked, "CERTIFICATE_REVOKED", "it is revoked")]:
        with greeted(scheduler, tls, "a/admin/root") as link, pytest.raises(ssl.SSLError, match=alert):
            link.recv(1)
        scheduler.await_log(cause)
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        secured(scheduler, bench.ca.issue("a/user/ada"), ssl.TLSVersion.TLSv1_2)
    plain = connect(scheduler)
    plain.sendall(hello("a/admin/root") + STATUS_QUERY)
    assert b"0.1" not in read_to_end(plain)
    scheduler.await_log("it does not speak TLS;")


def test_a_certificate_is_good_only_for_its_role_site_and_name(bench):
    scheduler = bench.daemon("snschedd", "s").start()
    for holder, claim, refusal in [("a/host/n1", "a/host/n1", b"but not host a/n1"),
                                   ("b/gateway/g", "b/gateway/g", b"but not gateway b/g"),
                                   ("a/user/ada", "a/admin/ada", b"the certificate is for user a/ada")]:
        assert refusal in read_to_end(greeted(scheduler, bench.ca.issue(holder), claim))
    astray = bench.daemon("cnagent", "n2", gateways=scheduler.address)
    astray.start().await_log("needs a gateway of its own site")


def test_another_organisations_ca_peers_only_for_its_sites(bench, tmp_path):
    theirs = OpensslAuthority(tmp_path / "theirs")
    home = bench.daemon("snschedd", "s")
    home.keys["tls"]["peers"] = [{"ca": theirs.trust["ca"], "sites": ["b"]}]
    away = bench.site("b", theirs)
    intruder = bench.daemon("snschedd", "s", "c", theirs, peers=home.address)
    away[0].keys["peers"] = home.address
    for daemon in away[0], away[1], intruder:
        daemon.keys["tls"]["peers"] = [{**bench.ca.trust, "sites": "a"}]
    client = started(bench, [home, *away, intruder])
    until(lambda: "site_not_allowed" in client.run("lease", *SMALL, "--json", status=None).stdout, "site b to refuse")
    away[1].keys["quotas"] = [{"who": "a", "leases": 1}]
    away[1].reload()
    until(lambda: client.json("lease", *SMALL, status=None)["ok"], "a lease at site b")
    home.await_log("scheduler c/s: it is not from a CA that is trusted for site c")
    assert [peer["site"] for peer in client.json("status")["peers"]] == ["b"]

    del home.keys["tls"]["peers"]
    assert "closing the link" in home.reload()
    until(lambda: not client.hosts(), "site b to go")


def test_an_oversize_frame_ends_only_its_own_link(bench):
    scheduler = bench.daemon("snschedd", "s").start()
    ada = bench.ca.issue("a/user/ada")
    with greeted(scheduler, ada, "a/user/ada") as good:
        unknown_field = b"\xfa\x07\xfb\xff\x3f" + bytes(2 ** 20 - 5)
        good.sendall(len(unknown_field).to_bytes(4, "big") + unknown_field)
        bad = greeted(scheduler, ada, "a/user/ada")
        bad.sendall((2 ** 20 + 1).to_bytes(4, "big"))
        assert b"over the limit of 1048576" in read_to_end(bad)
        assert is_served(good)


def test_the_connection_limit_falls_on_whoever_holds_most(bench):
    scheduler = bench.daemon("snschedd", "s", limits={"connections": 3}).start()
    ada = bench.ca.issue("a/user/ada")
    links = []
    for _ in range(3):
        links.append(bench.closing.enter_context(greeted(scheduler, ada, "a/user/ada")))
        assert is_served(links[-1])
    assert b"limits.connections is 3" in read_to_end(greeted(scheduler, ada, "a/user/ada"))
    bench.client(scheduler, "a/user/bob").run("status")
    assert b"limits.connections is 3" in read_to_end(links[0])
    assert is_served(links[1]) and is_served(links[2])


def test_idle_connections_keep_nobody_out_and_do_not_flood_the_log(bench):
    scheduler = bench.daemon("snschedd", "s", limits={"handshakes": 4}).start()
    idle = [connect(scheduler) for _ in range(200)]
    bench.client(scheduler).run("status")
    assert 0 < scheduler.log().count("too many handshakes") < 100
    assert {read_to_end(link) for link in idle} == {b""}
    assert scheduler.log().count("no TLS handshake within 10s") == 3
    assert "left out" in scheduler.log()


def test_a_peer_that_stops_reading_is_dropped(bench):
    scheduler = bench.daemon("snschedd", "s", ca=None, limits={"requests_per_second": 1}).start()
    with connect(scheduler) as link, pytest.raises(ConnectionError):
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        link.sendall(hello("a/user/ada"))
        for _ in range(2000):
            link.sendall(STATUS_QUERY * 10000)
    bench.client(scheduler, ca=None).run("status")


def test_a_port_a_state_folder_and_a_pid_file_have_one_owner(bench):
    first = bench.daemon("snschedd", "s", pid_file="pid").start()
    assert first.log("pid") == f"{first.process.pid}\n"
    for name, keys, message in [("port", {"listen": first.address}, "address already in use"),
                                ("folder", {"state_dir": str(first.dir / "state")}, "is in use"),
                                ("pid", {"pid_file": str(first.dir / "pid")}, "running already")]:
        second = bench.daemon("snschedd", name, **keys)
        assert message in second.fails_to_start(1)
        assert not (second.dir / "state").exists()
    assert first.log("pid") == f"{first.process.pid}\n"


def test_a_newer_format_is_refused_untouched(bench):
    scheduler = bench.daemon("snschedd", "s").start()
    scheduler.stop()
    state = scheduler.dir / "state/state.db"
    with closing(sqlite3.connect(state)) as db:
        db.execute("PRAGMA user_version = 2")
    before = state.read_bytes()
    assert "it has format 2" in scheduler.fails_to_start(1)
    assert state.read_bytes() == before


def test_a_damaged_file_closes_the_host_until_an_admin_clears_it(bench):
    scheduler, gateway, agent = site = bench.site()
    client = started(bench, site)
    client.run("lease", *SMALL)
    agent.stop()
    state = agent.dir / "state/state.db"
    damaged = state.read_bytes()[:5000]
    state.write_bytes(damaged)
    agent.start().await_log("set aside as state.db.damaged-1")
    agent.stop(signal.SIGKILL)
    agent.start()
    client.await_host("n1", closed="damaged_state")
    client.run("lease", *SMALL, status=3)
    assert state.with_name("state.db.damaged-1").read_bytes() == damaged

    client.run("undrain", "n1")
    agent.stop(signal.SIGKILL)
    links = agent.log().count("connected to")
    agent.start().await_log("connected to", links + 1)
    client.await_host("n1")
    until(lambda: client.json("lease", *SMALL, status=None)["ok"], "a lease")


def test_a_full_disk_refuses_new_leases_until_there_is_room(bench):
    scheduler, gateway, agent = site = bench.site()
    client = started(bench, site)
    client.run("lease", *SMALL, "--id", "before")
    usual = resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (4000, usual[1]))
    assert client.run("lease", *SMALL, "--id", "during", "--timeout", "3s", status=None).returncode != 0
    client.await_host("n1", closed="storage")
    agent.await_log("File too large")
    assert client.json("lease", *SMALL, status=3)["reasons"] == {"storage": 1}

    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, usual)
    client.await_host("n1")
    until(lambda: client.json("lease", *SMALL, "--id", "after", status=None)["ok"], "a lease")
    agent.stop(signal.SIGKILL)
    agent.start().await_log("connected to", 2)
    client.await_host("n1")
    until(lambda: sorted(lease_ids(client)) == ["after", "before"], "just the two leases that were granted")
