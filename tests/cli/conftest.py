"""Fixtures for tests that run the built programs as a user would."""
import ctypes
import signal
import subprocess
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("api", "cluster", "daemons", "programs", "sweep")

from cluster import Cluster  # noqa: E402
from daemons import Bench  # noqa: E402


CLONE_NEWNET = 0x40000000


@pytest.fixture(autouse=True, scope="session")
def own_loopback():
    """Where that is allowed, so that no test can take the port of a daemon that another has stopped."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@pytest.fixture(autouse=True, scope="session")
def heeded_signals():
    """A suite that is started in the background ignores these, and so would every program that it runs."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Keeps every test away from the config and the local cluster of whoever runs it."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home/.config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home/.local/state"))
    monkeypatch.delenv("OGIVE_CONFIG", raising=False)


@pytest.fixture
def new_cluster(tmp_path):
    """Makes clusters that are not started yet, by their folder below tmp_path, and stops them in the end."""
    with ExitStack() as closing:
        def make(folder):
            made = Cluster(tmp_path / folder)
            closing.callback(made.close)
            return made

        yield make


@pytest.fixture
def cluster(new_cluster):
    """Call start([Host(...), ...]) for replayed hosts, or up() for this machine."""
    return new_cluster("cluster")


@pytest.fixture
def bench(tmp_path):
    """Makes single daemons, and checks in the end that each stops cleanly."""
    with ExitStack() as closing:
        yield Bench(tmp_path, closing)
