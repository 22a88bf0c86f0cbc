"""What the dashboard shows while a daemon is dead or hung. Only `make check-web` runs it."""
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from browser import url_of
from cluster import Host
from programs import BIN, until

pytest_plugins = ["web_fixtures"]


@pytest.fixture
def page(browser, cluster):
    cluster.start([Host("n1", "a", gpus=2), Host("n2", "b")])
    browser.open(url_of(cluster))
    browser.sees("all is well", "known")
    return browser


@contextmanager
def hung(cluster, daemon):
    cluster.send(daemon, signal.SIGSTOP)
    try:
        yield
    finally:
        cluster.send(daemon, signal.SIGCONT)


def test_a_dead_site_and_a_dead_scheduler_are_shown(page, cluster):
    cluster.ogive("lease", "--cpu", 1, "--site", "b")
    cluster.kill("b/snschedd")
    page.sees("site b does not answer", "withdrawn")
    assert len(page.texts(".graph a.bad")) == 1
    page.shoot("silent")
    for view in "leases", "hosts?site=b", "host?site=b&host=n2":
        page.go(view, "No answer from b")
        assert not any(claim in page.text() for claim in ("No leases", "No host", "No such host")), view
    page.go("")
    cluster.kill("a/snschedd")
    page.sees("The scheduler does not answer", "Below is what it was at", "offline")
    page.shoot("offline")
    cluster.up()
    page.sees("all is well", "live")


@pytest.mark.parametrize("view, good_news", [("", "all is well"), ("promises", None), ("announcements", "live")])
def test_a_hung_scheduler_is_noticed_within_seconds(page, cluster, view, good_news):
    page.go(view, good_news or "come due")
    before = page.texts(".notice.bad, .badge.bad")
    with hung(cluster, "a/snschedd"):
        started = time.monotonic()
        until(lambda: page.texts(".notice.bad, .badge.bad") != before, "a warning")
        assert time.monotonic() - started < 15
        assert not good_news or good_news not in page.text()
        page.shoot(f"hung-{view or 'overview'}")
    until(lambda: not page.texts(".notice.bad"), "the warning's end")
    page.sees(good_news or "come due")


def test_nothing_on_a_lost_host_is_shown_as_present(page, cluster):
    cluster.ogive("lease", "--cpu", 1, "--site", "a", "--id", "held")
    cluster.ogive("submit", "--id", "train", "--site", "a", "--", "sleep", 600)
    until(lambda: cluster.json("jobs")["jobs"][0]["state"] == "running", "the job's start")
    page.go("host?site=a&host=n1", "Measured", "GPUs free")
    cluster.kill("a/n1/cnagent")
    page.sees("It was last heard")
    assert page.texts(".tiles dd")[:3] == ["unknownof 16 cores", "unknownof 64 GiB", "unknownof 2 "]
    assert not page.texts(".chart")
    until(lambda: cluster.json("hosts", "--site", "a")["hosts"][0]["state"] == "lost", "the host's loss")
    page.go("hosts?site=a", "lost")
    assert page.texts("td.number")[:3] == ["unknown"] * 3 and not page.texts(".meter")
    page.shoot("hosts-lost")
    assert "its host is silent" in cluster.ogive("jobs").stdout
    for view in "leases", "jobs", "host?site=a&host=n1":
        page.go(view, "host silent")
        assert not {"active", "running"} & set(page.texts(".badge")), view
        page.shoot(f"{view.split('?')[0]}-lost")
    cluster.up()
    page.sees("Measured", "active")
    cluster.ogive("cancel", "train")


def test_a_host_that_a_restarted_gateway_has_not_heard_has_no_figures(page, cluster):
    with hung(cluster, "a/n1/cnagent"):
        until(lambda: cluster.json("hosts", "--site", "a")["hosts"][0]["state"] == "lost", "the host's loss")
        cluster.kill("a/gnaggd")
        gateway = subprocess.Popen([BIN / "gnaggd", "--config", cluster.dir / "a/gnaggd.yaml"])
        until(lambda: [h for h in cluster.json("hosts")["hosts"] if h["cpu_total"] is None], "the host's record")
        page.go("hosts?site=a", "n1")
        assert page.texts("td.number") == ["unknown", "unknown", "unknown", "–", "unknown"]
        page.go("host?site=a&host=n1", "It was last heard")
        assert not page.texts(".tiles")
        page.shoot("host-unheard")
    gateway.terminate()
    gateway.wait()


def test_a_release_that_waits_for_its_host_says_so_and_then_that_it_is_done(page, cluster):
    cluster.ogive("lease", "--cpu", 1, "--site", "a", "--id", "held")
    page.go("leases", "held")
    with hung(cluster, "a/n1/cnagent"):
        page.release("held")
        page.sees("Releasing")
        page.sees("Release of held not confirmed yet", "will be released when they are back", "release sent")
        page.shoot("release-unconfirmed")
        page.go("hosts")
        page.go("leases", "Release of held not confirmed yet")
    page.sees("Released", "No leases")
    assert page.texts(".notice strong") == ["Released"]


def test_a_view_says_when_selected_text_holds_it_back(page):
    page.go("hosts", "n1")
    page.run("getSelection().selectAllChildren(document.querySelector('td'))")
    page.sees("Paused")
    page.shoot("paused")
    page.run("getSelection().empty()")
    until(lambda: "Paused" not in page.text(), "a refresh")
