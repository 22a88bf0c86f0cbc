"""/metrics, /healthz, and the alerts of `ogive status`."""
import re
import time
from contextlib import ExitStack

import pytest

from cluster import DAY_S
from daemons import Bench
from monitored import SHIPPED, ask, labels_of, panel_queries, scrape, start_site, value_of
from programs import ROOT, until


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as closing:
        bench = Bench(tmp_path_factory.mktemp("monitored"), closing)
        yield bench, *start_site(bench)


def test_metrics_follow_requests_and_leases(site):
    _, scheduler, gateway, agent, client = site
    client.run("match", "--cpu", "100000", "--for", "1h", status=3)
    assert value_of(scheduler, "ogive_requests_total", op="match", outcome="refused") == 1
    assert value_of(scheduler, "ogive_request_duration_seconds_count", op="lease") == 1
    assert value_of(scheduler, "ogive_site_hosts", origin="a") == value_of(gateway, "ogive_hosts", state="up") == 1
    assert value_of(scheduler, "ogive_announcements_total", event="received") > 0
    for daemon in gateway, agent:
        assert value_of(daemon, "ogive_memory_bytes", state="leased") == 2**20
        assert 0 < value_of(daemon, "ogive_storage_free_bytes") < value_of(daemon, "ogive_storage_size_bytes")
    assert ask(agent, "/metrics", method="POST").status == 405


def test_every_shipped_query_selects_series_that_exist(site):
    series = [row for daemon in site[1:4] for row in scrape(daemon)]
    rules = (SHIPPED / "ogive.rules.yml").read_text()
    selectors = re.findall(r"(ogive_\w+)(\{.*?\})?", "\n".join([rules, *panel_queries()]))
    assert len(selectors) > 30
    for name, matchers in selectors:
        assert any(its == name and all(bool(re.fullmatch(value, labels.get(key, ""))) == (how != "!=")
                                       for key, how, value in labels_of(matchers))
                   for its, labels, _ in series), name + matchers


def test_the_manual_has_every_metric(site):
    served = {name for daemon in site[1:4] for name in re.findall(r"# TYPE (\w+)", ask(daemon, "/metrics").text)}
    assert served == set(re.findall(r"`(ogive_\w+)`", (ROOT / "docs/reference/metrics.md").read_text()))


def test_a_hosts_short_certificate_raises_an_alert_until_it_is_renewed(site):
    bench, _, gateway, agent, client = site

    def expiring():
        return [alert for alert in client.json("status")["alerts"] if alert["name"] == "certificate_expiring"]

    bench.ca.issue("a/host/n1", "--renew", "--for", "3d")
    agent.reload()
    alert, = until(expiring, "the alert")
    assert (alert["severity"], alert["subject"]) == ("critical", "host a/n1")
    assert "certificate_expiring: the certificate of host a/n1, or its CA, expires in" in client.run("status").stdout
    assert "the certificate of host a/n1, or its CA, expires in" in client.run("doctor", "--root", bench.dir).stdout
    expiry = value_of(gateway, "ogive_hosts_certificate_expiry_timestamp_seconds")
    assert expiry == pytest.approx(time.time() + 3 * DAY_S, abs=3600)
    bench.ca.issue("a/host/n1", "--renew")
    agent.reload()
    until(lambda: not expiring(), "the end of the alert")


def test_health_fails_at_both_ends_of_a_gateway_that_stops(site):
    _, scheduler, gateway, agent, client = site
    assert [ask(daemon, "/healthz").text for daemon in (scheduler, gateway, agent)] == ["ok\n"] * 3
    gateway.stop()
    for daemon in scheduler, agent:
        until(lambda: ask(daemon, "/healthz").status == 503, "a failing health check")
        assert "no gateway" in ask(daemon, "/healthz").text
    assert value_of(scheduler, "ogive_site_reachable", origin="a") == 0
    assert "critical  site_silent: site a does not answer" in client.run("status", status=None).stdout
    scheduler.stop()
    assert ask(gateway.start(), "/healthz")[::2] == (503, "it is connected to no scheduler\n")
