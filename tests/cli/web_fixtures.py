"""Fixtures for the files of `make check-web`."""
import pytest

from browser import Browser, url_of
from cluster import Cluster
from programs import run


@pytest.fixture(scope="session")
def chromium(own_loopback, tmp_path_factory):
    made = Browser(tmp_path_factory.mktemp("profile"))
    yield made
    made.driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.reset()
    yield chromium
    faults = chromium.faults()
    chromium.run("if (location.protocol === 'http:') sessionStorage.clear()")
    chromium.open("about:blank")
    assert faults == []


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A generated federation, for tests that harm no daemon."""
    made = Cluster(tmp_path_factory.mktemp("lab") / "cluster")
    try:
        run("ogive-sim", "generate", made.trace, "--sites", 5, "--hosts", 45)
        made.up("--trace", made.trace)
        yield made
    finally:
        made.close()


@pytest.fixture
def page(browser, lab):
    browser.open(url_of(lab))
    browser.sees("Federation")
    return browser
