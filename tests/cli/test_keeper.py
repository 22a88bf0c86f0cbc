"""A command leaves its connection open for the next."""
import os
import re
import select
import signal
import socket
import socketserver
import subprocess
import threading
from pathlib import Path

import pytest

from cluster import Host
from programs import BIN, PATIENCE_S, run, until


class Relay(socketserver.ThreadingTCPServer):
    """Stands before a scheduler, and counts the connections to it."""
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.opened, self.closed = port, [], []

    def finish_request(self, request, client_address):
        self.opened.append(request)
        try:
            with socket.create_connection(("127.0.0.1", self.port)) as onward:
                other = {request: onward, onward: request}
                while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)
        except ConnectionError:
            pass
        self.closed.append(request)


@pytest.fixture
def relay(cluster):
    config = cluster.start([Host("n1", "a"), Host("n2", "b")], days=3).config()
    first = re.search(r"127\.0\.0\.1:(\d+)", config.read_text())
    with Relay(int(first[1])) as made:
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        config.write_text(config.read_text().replace(first[0], f"127.0.0.1:{made.server_address[1]}"))
        yield made
        made.shutdown()


def keep_for(cluster, time):
    with open(cluster.config(), "a") as file:
        file.write(f"keep_connection: {time}\n")


def waiting_keepers():
    return set(re.findall(r" 00010000 .* @(ogive-keeper\S+)", Path("/proc/net/unix").read_text()))


def start_keeper(cluster):
    """Returns its socket's name."""
    keep_for(cluster, "1m")
    others = waiting_keepers()
    cluster.ogive("status")
    return until(lambda: waiting_keepers() - others, "a keeper").pop()


def test_commands_share_one_connection_and_it_carries_all_their_data(cluster, relay):
    name, text = start_keeper(cluster), os.urandom(1 << 20).hex()
    env = {**os.environ, "OGIVE_CONFIG": str(cluster.config())}
    for _ in range(2):
        assert run("ogive", "run", "--cpu", 1, "--", "cat", input=text, env=env).stdout == text
        until(lambda: name in waiting_keepers(), "the connection to be given back")
    assert len(cluster.json("hosts")["hosts"]) == 2
    assert len(relay.opened) == 1


def test_by_default_it_is_closed_soon_and_with_0_it_is_not_kept(cluster, relay):
    def borrows():
        before = len(relay.opened)
        cluster.ogive("status")
        return len(relay.opened) == before

    until(borrows, "a command that needs no connection of its own")
    keep_for(cluster, 0)
    assert [borrows(), borrows()] == [False, False]
    until(lambda: len(relay.closed) == len(relay.opened), "every connection to close")


def test_the_connection_ends_with_a_borrower_that_is_killed(cluster, relay):
    start_keeper(cluster)
    with subprocess.Popen([BIN / "ogive", "run", "--config", cluster.config(), "--cpu", "1", "--", "sh", "-c",
                           "echo up; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as command:
        assert command.stdout.readline() == b"up\n"
        command.kill()
    until(lambda: relay.closed, "the scheduler to see it go")
    assert len(relay.opened) == 1
    cluster.ogive("cancel", "--all")
    cluster.ogive("wait", cluster.json("jobs")["jobs"][0]["id"], status=None)


def test_a_job_goes_to_the_next_scheduler_when_the_kept_one_hangs(cluster, relay):
    start_keeper(cluster)
    cluster.send("a/snschedd", signal.SIGSTOP)
    job = cluster.ogive("submit", "--cpu", 1, "--site", "b", "--", "true").stdout.strip()
    cluster.send("a/snschedd", signal.SIGCONT)
    cluster.ogive("wait", job, via="b")
    assert cluster.json("jobs", via="a")["jobs"] == []


def answer_without_the_key(link):
    """Plays its part of the exchange, and returns what came after that."""
    link.settimeout(PATIENCE_S)
    try:
        link.sendall(link.recv(16, socket.MSG_WAITALL))
        link.sendall(link.recv(32, socket.MSG_WAITALL))
        return link.recv(1024)
    except ConnectionError:
        return b""


def test_the_same_uid_without_the_key_can_neither_borrow_nor_lend(cluster, relay):
    name = start_keeper(cluster)
    address = "\0" + name.replace("@", "\0")
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(address)
        assert answer_without_the_key(link) == b""

    relay.opened[0].shutdown(socket.SHUT_RDWR)
    until(lambda: name not in waiting_keepers(), "the keeper to end with its connection")
    with socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind(address)
        impostor.listen()
        impostor.settimeout(PATIENCE_S)
        words = [BIN / "ogive", "hosts", "--config", cluster.config()]
        with subprocess.Popen(words, stdout=subprocess.PIPE) as command:
            with impostor.accept()[0] as link:
                assert answer_without_the_key(link) == b""
            assert b"n2" in command.communicate(timeout=PATIENCE_S)[0]
