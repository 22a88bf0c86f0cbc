"""`ogive run --pty`, from a real terminal."""
import fcntl
import os
import select
import struct
import subprocess
import termios
from pathlib import Path

import pytest

from cluster import Cluster, Host, processes_under
from programs import BIN, run, until


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("terminal") / "cluster")
    try:
        yield made.start([Host("n1", "a", cores=4)])
    finally:
        made.close()


class Terminal:
    def __init__(self, cluster, *args):
        self.ours, self.theirs = os.openpty()
        self.resize(30, 100)
        self.modes = termios.tcgetattr(self.theirs)
        self.seen = b""
        self.process = subprocess.Popen(
            [BIN / "ogive", "run", "--pty", *args], stdin=self.theirs, stdout=self.theirs, stderr=self.theirs,
            env={**os.environ, "OGIVE_CONFIG": str(cluster.config()), "TERM": "vt220"}, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def resize(self, rows, columns):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        until(lambda: termios.tcgetattr(self.theirs) != self.modes, "raw mode")
        os.write(self.ours, keys)

    def read(self):
        while select.select([self.ours], [], [], 0)[0]:
            self.seen += os.read(self.ours, 1 << 16)
        return self.seen

    def expect(self, text):
        until(lambda: text in self.read(), f"{text} on the terminal")

    def finish(self):
        until(lambda: (self.read(), self.process.poll())[1] is not None, "the end of the command")
        self.read()
        assert termios.tcgetattr(self.theirs) == self.modes
        os.close(self.ours)
        os.close(self.theirs)
        return self.process.returncode


def test_a_shell_has_job_control_and_follows_the_window(shared):
    terminal = Terminal(shared, "--", "bash", "--norc")
    terminal.type(b'echo "$TERM-$(stty size)-$((1 + 1))" >/dev/tty\r')
    terminal.expect(b"vt220-30 100-2")
    terminal.type(b"sh -c 'trap \"stty size\" WINCH; echo wait$((1 + 2)); while :; do sleep 0.1; done'\r")
    terminal.expect(b"wait3")
    terminal.resize(41, 133)
    terminal.expect(b"41 133")
    terminal.type(b"\x03")
    terminal.expect(b"^C")
    terminal.type(b"echo alive$((2 + 2))\r")
    terminal.expect(b"alive4")
    terminal.type(b"exit 7\r")
    assert terminal.finish() == 7


def test_a_shell_never_sees_that_the_owner_has_paused_its_foreground(shared):
    config = shared.dir / "a/n1/cnagent.yaml"
    terminal = Terminal(shared, "--", "bash", "--norc")
    terminal.type(b"head -qn 1 - /paused-here/; exit 4\r")
    pid, = until(lambda: processes_under("/paused-here"), "the command")
    for _ in range(40):
        for command, stopped in ("pause", True), ("resume", False):
            run("cnagent", command, "--config", config)
            until(lambda: ("(stopped)" in Path(f"/proc/{pid}/status").read_text()) == stopped, command)
    terminal.type(b"line\r")
    assert terminal.finish() == 4
    assert b"Stopped" not in terminal.seen


def test_all_that_it_wrote_last_arrives(shared):
    terminal = Terminal(shared, "--", "seq", "30000")
    assert terminal.finish() == 0
    assert terminal.seen.split()[-30000:] == [b"%d" % i for i in range(1, 30001)]


def test_what_is_typed_without_echo_is_stored_nowhere(shared):
    terminal = Terminal(shared, "--", "bash", "-c", "read -s -p word: word; echo ${#word} letters")
    terminal.expect(b"word:")
    terminal.type(b"correct-horse\r")
    assert terminal.finish() == 0
    assert b"13 letters" in terminal.seen
    assert not [path for path in shared.dir.rglob("*") if path.is_file() and b"correct-horse" in path.read_bytes()]


def test_the_escape_cancels_a_job_that_heeds_no_key(shared):
    terminal = Terminal(shared, "--id", "deaf", "--", "sh", "-c", "stty raw; echo ready; sleep 1000")
    terminal.expect(b"ready")
    terminal.type(b"\x03\x1d\x1d\x1d")
    assert terminal.finish() != 0
    assert shared.json("jobs", "deaf")["jobs"][0]["state"] == "cancelled"


def test_piped_input_ends(shared):
    done = subprocess.run([BIN / "ogive", "run", "--pty", "--", "sh", "-c", "test -t 0 && wc -c"], input=b"one\ntwo",
                          env={**os.environ, "OGIVE_CONFIG": str(shared.config())}, capture_output=True, timeout=60)
    assert done.returncode == 0 and done.stdout.endswith(b"7\r\n")


@pytest.mark.parametrize("option", ["--array=2", "--count=2", "--retries=1"])
def test_a_terminal_is_for_one_run(shared, option):
    refusal = shared.ogive("run", "--pty", option, "--", "true", status=125).stderr
    assert f"cannot go with {option.split('=')[0]}" in refusal
