"""Each view of the dashboard in headless Chromium, on real daemons. Only `make check-web` runs it."""
import math
import resource
import time
from datetime import datetime, timedelta
from itertools import combinations

import pytest
from selenium.webdriver.common.keys import Keys

from browser import url_of
from cluster import DAY_S, Host
from daemons import connect, field, frame, hello
from monitored import value_of
from ports import free_address
from programs import run, until

pytest_plugins = ["web_fixtures"]

MARKUP = "<img/src=x/onerror=alert(1)>"
VIEWS = ["", "groups", "hosts", "leases", "calendar", "promises", "jobs", "report", "services",
         "announcements", "request"]


def test_the_token_leaves_the_address_and_a_wrong_one_is_told_so(page, lab):
    address, token = url_of(lab).split("?token=")
    assert page.driver.current_url == address
    page.driver.refresh()
    page.click("Sign out")
    page.driver.refresh()
    page.sees("Sign in")
    page.type(token="wrong" + Keys.ENTER)
    page.sees("the token is not known")
    page.shoot("sign-in")
    page.type(token=f" {url_of(lab)}#/ " + Keys.ENTER)
    page.sees("Federation")


def test_the_overview_draws_each_site_and_link_and_hears_announcements(page, lab):
    for index, site in enumerate(lab.json("status")["sites"]):
        lab.ogive("lease", "--cpu", 2, "--for", "4h", "--count", 2, "--site", site["site"], "--id", f"build-{index}")
    page.sees("received", "all is well")
    page.go("hosts")
    page.go("", "live")
    assert len(page.texts(".graph a")) == 5
    assert len(page.texts(".graph line.link")) == len(lab.json("status")["edges"]) == 10
    host = lab.json("hosts")["hosts"][0]["host"]
    for change, why in ("drain", "host closed"), ("undrain", "host opened"):
        lab.ogive(change, host)
        page.sees(why)
    page.shoot("overview")
    page.go("announcements", "known")
    page.shoot("announcements")


def test_each_group_has_a_curve_that_falls_from_all_the_time_to_never(page, lab):
    groups = lab.json("groups", "--site", "b")["groups"]
    page.go("groups?site=b", "CPU free", "Memory free")
    until(lambda: len(page.texts(".curve")) == len(page.texts(".mark")) == 4 * len(groups), "the curves")
    page.shoot("groups")
    page.run("document.querySelector('.plot').focus()")
    for key, value in (Keys.HOME, " 100%"), (Keys.END, " 0%"):
        page.press(key)
        assert page.texts("figcaption strong") == [value] * len(groups)


def test_a_host_shows_its_history_its_forecast_and_its_leases(page, lab):
    lab.ogive("lease", "--cpu", 1, "--label", "host=gen-a3", "--id", "on-this-host")
    page.go("hosts")
    page.shoot("hosts")
    page.click("a/gen-a3")
    page.sees("on-this-host", "Measured")
    until(lambda: len(page.texts(".curve.dashed")) == 4, "the forecasts")
    page.shoot("host")
    page.go("host?site=a&host=nobody", "No such host")


def test_a_chart_reads_out_the_slot_under_the_pointer_and_dates_a_replay_up_to_now(browser, cluster):
    # The last day has 24 slots, each with a core less free than the one before.
    cluster.start([Host("n1", "a", cores=100, cpu_used=lambda s: s % DAY_S // 3600)], slot_s=3600)
    browser.open(url_of(cluster))
    browser.go("host?site=a&host=n1&span=day", "Measured")
    until(lambda: len(browser.texts(".curve.dashed")) == 2, "the forecasts")
    browser.shoot("slots")

    def read_out(slots):
        """That far along the measured curve."""
        return browser.run("""
            const box = document.querySelector('.c0 .curve').getBBox(), plot = document.querySelector('.plot');
            const clientX = plot.getBoundingClientRect().left + box.x + box.width * arguments[0] / 24;
            plot.dispatchEvent(new PointerEvent('pointermove', {clientX}));
            return [...plot.nextSibling.querySelectorAll('strong, .faint')].map(e => e.textContent.trim());""", slots)

    for slots, free in (0.1, 100), (0.9, 100), (1.1, 99), (12.5, 88), (23.9, 77):
        assert read_out(slots)[:2] == [f"{free} cores", "–"], slots
    measured, forecast, _ = read_out(24.1)
    assert measured == "–" and forecast.endswith(" cores")
    when = read_out(23.5)[2].replace("Sept", "Sep")
    assert any(when.startswith(f"at {t.day} {t:%b}, {t:%H}:")
               for t in (datetime.now() - timedelta(minutes=m) for m in range(59, 122))), when
    browser.sees("replays a trace")


def test_a_revoked_token_is_signed_out_and_told_what_to_do(browser, lab):
    token = run("ogive", "token", "issue", "leaver", "--dir", lab.dir).stdout.strip()
    browser.open(f"{url_of(lab).split('?')[0]}?token={token}")
    browser.go("request")
    run("ogive", "token", "revoke", "--user", "leaver", "--dir", lab.dir)
    browser.sees("Not signed in", "revoked")
    assert "SIGHUP" not in browser.text()


def test_the_printed_address_shows_the_jobs_that_the_client_submitted(browser, cluster):
    cluster.start([Host("n1", "a"), Host("n2", "b")], "--this-machine")
    cluster.ogive("submit", "--id", "too-big", "--cpu", 5000, "--wait", "1h", "--", "true")
    browser.open(url_of(cluster))
    browser.go("jobs", "too-big", "hosts at sites whose summary shows no such room")
    browser.shoot("waiting")


def test_labels_stay_text(browser, cluster):
    cluster.start([Host("n1", "a", labels=f"note={MARKUP}")])
    browser.open(url_of(cluster))
    for view in "hosts", "host?site=a&host=n1":
        browser.go(view, f"note={MARKUP}")
        assert not browser.texts("main img")


def test_a_viewer_is_offered_nothing_that_changes_anything(browser, lab):
    lab.ogive("lease", "--cpu", 1, "--id", "not-yours")
    token = run("ogive", "token", "issue", "guest", "--dir", lab.dir).stdout.strip()
    browser.open(f"{url_of(lab).split('?')[0]}?token={token}")
    for view in VIEWS:
        browser.go(view)
        assert not browser.texts(".notice.bad"), view
    browser.type(cpu="1" + Keys.ENTER)
    browser.sees("It fits")
    assert browser.texts("main button") == ["Find hosts"]
    browser.go("leases", "not-yours")
    assert browser.texts("main button") == []


def test_promises_jobs_and_services_show_what_the_commands_do(page, lab, tmp_path):
    page.go("jobs", "No jobs")
    page.go("services", "No services")
    lab.ogive("lease", "--cpu", 1, "--for", "20s", "--id", "brief")
    for name in "first", "second":
        lab.ogive("submit", "--id", name, "--", "echo", MARKUP, via="a")
    (tmp_path / "web.yaml").write_text(
        "name: web\ncommand: [sleep, '600']\ncpu: 500m\nreplicas: 2\nhealth: {check: none}\n")
    lab.ogive("service", "apply", tmp_path / "web.yaml", via="a")
    page.go("jobs", f"echo '{MARKUP}'")
    assert [name for name in page.texts("td:first-child") if "web" not in name] == ["second", "first"]
    page.shoot("jobs")
    page.go("services", "web")
    page.click("web")
    page.sees("Replicas", "Decisions", "2 of 2")
    page.shoot("service")
    lab.ogive("service", "delete", "web", via="a")
    until(lambda: lab.json("audit")["total"]["leases"]["kept"], "a lease that was kept")
    page.go("promises", "By duration", "100%", "Not judged")
    page.shoot("promises")


def test_the_keyboard_reaches_a_site_and_keeps_its_place_through_a_refresh(page):
    for _ in range(30):
        page.press(Keys.TAB)
        if page.focused().startswith("b: "):
            break
    page.run("window.before = document.activeElement")
    until(lambda: page.run("return !before.isConnected"), "a refresh")
    page.press(Keys.ENTER)
    page.sees("The hosts of b")


def test_it_is_dark_by_the_system_or_by_choice_and_fits_a_phone(page):
    def is_dark():
        return int(page.run("return getComputedStyle(document.body).backgroundColor")[4:].split(",")[0]) < 50

    assert not is_dark()
    page.reset(scheme="dark")
    page.driver.refresh()
    page.go("groups", "CPU free")
    assert is_dark()
    page.shoot("dark")
    page.click("Light")
    page.driver.refresh()
    page.sees("CPU free")
    assert not is_dark()
    page.run("localStorage.clear()")
    page.reset(width=390)
    for view in reversed(VIEWS):
        page.go(view)
        assert page.run("return document.documentElement.scrollWidth") <= 390, view
    page.shoot("phone")


@pytest.mark.parametrize("sites", [10, 28])
def test_a_tree_of_sites_is_drawn_whole_with_no_circle_on_another(browser, cluster, sites):
    cluster.start([Host(f"n{i}") for i in range(sites)], "--sites", sites, "--fanout", 3, slot_s=3600)
    browser.open(url_of(cluster))
    until(lambda: len(browser.texts(".graph line.link")) == sites - 1, "every link")
    browser.shoot(f"tree-{sites}")
    discs = browser.run("return [...document.querySelectorAll('.disc')].map(e => e.getBoundingClientRect().toJSON())")
    assert len(discs) == sites
    assert all(math.dist((a["x"], a["y"]), (b["x"], b["y"])) > a["width"] for a, b in combinations(discs, 2))


def start_with_token(scheduler):
    scheduler.keys["http"] = {"listen": free_address()}
    token = run("ogive", "token", "issue", "guest", "--file", scheduler.dir / "tokens.yaml").stdout.strip()
    return f"http://{scheduler.start().keys['http']['listen']}/?token={token}"


def test_a_scheduler_without_a_site_says_what_is_missing(browser, bench):
    browser.open(start_with_token(bench.daemon("snschedd", "s")))
    for view, text in {"": "No gateway has announced", "groups": "No site has announced",
                       "hosts": "A host appears when", "leases": "None at the sites that answered",
                       "promises": "No lease has come due",
                       "announcements": "None yet", "nonsense": "no such view"}.items():
        browser.go(view, text)
    browser.go("")
    assert "all is well" not in browser.text()
    browser.shoot("empty")


@pytest.fixture
def crowd(bench):
    """The address, with a token, of a real scheduler and gateway. Their 10,000 hosts are sockets that report once."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    scheduler, gateway, _ = bench.site(ca=None)
    url = start_with_token(scheduler)
    gateway.keys["http"] = {"listen": free_address()}
    gateway.start()
    for i in range(10000):
        cpu = field(1, "cpu") + bytes([2 << 3, 0x80, 20 + i % 100])  # Millicores, as a varint.
        inventory, headroom = field(1, cpu) + field(4, f"rack=r{i // 40}") + field(5, 60), field(1, cpu) + field(2, cpu)
        host = bench.closing.enter_context(connect(gateway))
        host.sendall(hello(f"a/host/n{i}") + frame(field(3, field(1, inventory) + field(2, headroom))))
        if i % 500 == 499:
            until(lambda: value_of(gateway, "ogive_hosts", state="up") > i, "the hosts so far")
    return url


def test_ten_thousand_hosts_come_a_page_at_a_time(browser, crowd, capsys):
    browser.open(crowd)
    browser.sees("10,000")
    seconds = {}
    for view in "hosts", "groups", "promises", "":
        started = time.monotonic()
        browser.go(view)
        seconds[view or "overview"] = round(time.monotonic() - started, 2)
        assert len(browser.texts("main *")) < 3000
    assert browser.run("return Math.max(...performance.getEntriesByType('resource').map(r => r.encodedBodySize))") < 2e5
    browser.go("hosts", "1–50 of 10,000")
    browser.click("Next")
    browser.sees("51–100 of 10,000")
    browser.shoot("crowd")
    browser.go("hosts?offset=20000", "9,951–10,000 of 10,000")
    browser.type(search="n9999")
    until(lambda: len(browser.texts("tbody tr")) == 1, "the one host")
    with capsys.disabled():
        print(f"\nSeconds to show each view with 10,000 hosts: {seconds}")
