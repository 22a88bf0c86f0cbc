"""Asking, leasing and releasing in the dashboard. Only `make check-web` runs it."""
import pytest
from selenium.webdriver.common.keys import Keys

from browser import url_of
from cluster import Host
from programs import until

pytest_plugins = ["web_fixtures"]

GIB = 2 ** 30


@pytest.fixture
def form(browser, cluster):
    """The request view, on one idle host of 16 cores and 64 GiB."""
    cluster.start([Host("n1", "a")])
    browser.open(url_of(cluster))
    browser.go("request")
    return browser


def leases_of(cluster):
    return cluster.json("leases")["leases"]


def test_a_refusal_has_a_counter_offer_that_can_be_leased_and_released(page, lab):
    page.go("request")
    page.type(memory="16" + Keys.ENTER)
    page.sees("Cannot ask that", "16Gi")
    page.type(cpu="500", memory="2Gi" + Keys.ENTER)
    page.sees("Refused", "Counter-offer", "Too little CPU")
    page.shoot("request")
    page.click("Ask for this")
    page.click("Lease it")
    page.sees("Leased")
    name, = page.texts(".notice a")
    assert name in lab.ogive("leases").stdout
    page.go("leases", name)
    page.shoot("leases")
    assert "job" not in page.release(name)
    page.sees("Released")
    assert name not in lab.ogive("leases").stdout


def test_a_counter_offer_keeps_each_amounts_own_availability(form, cluster):
    form.type(cpu="100@99.99%", memory="250Gi@100%" + Keys.ENTER)
    form.sees("100 cores at 99.99%, 250 GiB at 100%, for the next 1h", "Counter-offer")
    form.shoot("own-availability")
    form.click("Ask for this")
    form.click("Lease it")
    form.sees("Leased")
    assert (form.value("cpu"), form.value("memory")) == ("15@99.99%", "62Gi@100%")
    lease, = leases_of(cluster)
    assert lease.items() >= {"cpu": 15, "cpu_availability": 0.9999, "memory": 62 * GIB,
                             "memory_availability": 1}.items()
    form.go("leases", "15 cores at 99.99%, 62 GiB at 100%")


def test_an_answer_goes_when_its_request_is_edited(form, cluster):
    for cpu, answer in ("100", "Counter-offer"), ("1", "It fits"):
        form.type(cpu=cpu + Keys.ENTER)
        form.sees(answer)
        form.type(cpu="2")
        form.sees("The request has changed")
        assert form.texts("main button") == ["Find hosts"]
    form.click("Find hosts")
    form.click("Lease it")
    form.sees("Leased")
    assert [lease["cpu"] for lease in leases_of(cluster)] == [2]
    form.type(cpu="3")
    assert "Leased" in form.text()


@pytest.mark.parametrize("clicks", [["Ask again"], ["Find hosts", "Lease it"]])
@pytest.mark.parametrize("reload", [False, True])
def test_a_lease_whose_answer_was_lost_is_granted_once(form, cluster, clicks, reload):
    form.type(cpu="2" + Keys.ENTER)
    form.lose_answer("lease")
    form.click("Lease it")
    form.sees("does not answer")
    first, = leases_of(cluster)
    form.sees("Lease not confirmed", first["id"])
    form.shoot("lease-unconfirmed")
    if reload:
        form.driver.refresh()
    for text in clicks:
        form.click(text)
    form.sees("Leased")
    assert [lease["id"] for lease in leases_of(cluster)] == form.texts(".notice a") == [first["id"]]
    assert "not confirmed" not in form.text()
    # Once the outcome is known, the same request is a new one.
    form.click("Find hosts")
    form.click("Lease it")
    until(lambda: len(leases_of(cluster)) == 2, "a second lease")


def test_a_release_whose_answer_was_lost_is_found_to_be_done(form, cluster):
    cluster.ogive("lease", "--cpu", 1, "--id", "mine")
    form.go("leases", "mine")
    form.lose_answer("release")
    form.release("mine")
    form.sees("Released", "No leases")
    assert form.texts(".notice strong") == ["Released"]


def test_releasing_the_last_lease_of_a_page_shows_the_page_before(form, cluster):
    for i in range(51):
        cluster.ogive("lease", "--cpu", "100m", "--id", f"lease-{i:02}")
    form.go("leases?offset=50", "51–51 of 51")
    form.release("lease-50")
    until(lambda: len(form.texts("tbody tr")) == 50, "the first page")
    assert form.driver.current_url.endswith("#/leases")


def test_a_release_warns_that_it_stops_a_job_or_a_replica(browser, cluster, tmp_path):
    cluster.start([Host("n1", "a"), Host("n2", "b")])
    # The dashboard's scheduler does not know this job.
    cluster.ogive("submit", "--id", "train", "--cpu", 1, "--", "sleep", 600, via="b")
    (tmp_path / "web.yaml").write_text("name: web\ncommand: [sleep, '600']\ncpu: 500m\nhealth: {check: none}\n")
    cluster.ogive("service", "apply", tmp_path / "web.yaml")
    names = until(lambda: len(found := leases_of(cluster)) == 2 and [lease["id"] for lease in found], "both leases")
    browser.open(url_of(cluster))
    browser.go("leases", *names)
    browser.shoot("job-leases")
    for name in names:
        assert "Releasing the lease stops it" in browser.release(name, agree=False)
    assert len(leases_of(cluster)) == 2
    browser.release(next(name for name in names if name.startswith("train")))
    until(lambda: cluster.json("jobs", "train")["jobs"][0]["cause"] == "released", "the job's end")
    cluster.ogive("service", "delete", "web")


def test_the_calendar_leads_to_a_booking_and_shows_it(browser, cluster):
    cluster.start([Host("n1", "a", cpu_used=lambda second: 90 if (second + 7200) % 86400 < 8 * 3600 else 3)], days=21)
    browser.open(url_of(cluster))
    browser.go("calendar", "Cores that can be promised for 95% of 1h", "Choose an hour above")
    assert len(browser.texts(".heat td[title]")) >= 167
    browser.go("request?cpu=12&for=4h")
    browser.click("Find hosts")
    browser.sees("All of it fits from")
    browser.click("Ask for that time")
    browser.sees("It fits")
    browser.click("Lease it")
    browser.sees("Leased")
    browser.go("leases", "booked")
    browser.go("calendar", "Cores that are booked")
    until(lambda: browser.texts(".heat.c0 .shade5")[:4] == ["12"] * 4, "the booked hours")
    browser.shoot("calendar")
