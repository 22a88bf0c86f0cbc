"""Headless Chromium on the dashboard. It can reach nothing but loopback."""
import os
import shutil
from contextlib import suppress
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import NoAlertPresentException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from programs import BIN, until

SHOTS = BIN.parent / "shots"


def url_of(cluster):
    return (cluster.dir / "dashboard.url").read_text().strip()


class Browser:
    def __init__(self, profile):
        assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "this needs a network namespace"
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
                     "--disable-background-networking", "--disable-component-update", "--disable-sync",
                     "--disable-dev-shm-usage", "--hide-scrollbars", f"--user-data-dir={profile}",
                     *["--no-sandbox"] * (os.geteuid() == 0)):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        SHOTS.mkdir(exist_ok=True)

    def reset(self, width=1280, height=860, scheme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def run(self, script, *args):
        return self.driver.execute_script(script, *args)

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)

    def go(self, view, *texts):
        """Returns once the view has loaded, and shows the texts."""
        self.driver.execute_async_script("""
            const [hash, done] = arguments;
            if (location.hash === hash) done();
            addEventListener('hashchange', () => done(), {once: true});
            location.hash = hash;""", f"#/{view}")
        until(lambda: self.texts("h1") and not self.texts("[aria-busy]"), f"the view {view}")
        self.sees(*texts)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def text(self):
        return self.run("return document.body.innerText")

    def sees(self, *texts):
        for text in texts:
            try:
                until(lambda: text in self.text(), f"'{text}'")
            except AssertionError as failure:
                raise AssertionError(f"{failure}, in:\n{self.text()}") from None

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def click(self, text):
        until(lambda: self.run("""
            const e = [...document.querySelectorAll('a, button')].find(e => e.textContent === arguments[0]);
            return e && (e.click(), true)""", text), f"'{text}' to click")

    def type(self, **fields):
        for name, text in fields.items():
            field = self.driver.find_element(By.NAME, name)
            if field.tag_name == "input":
                field.clear()
            field.send_keys(text)

    def focused(self):
        return self.run("const e = document.activeElement; return e.getAttribute('aria-label') || e.textContent")

    def value(self, name):
        return self.driver.find_element(By.NAME, name).get_property("value")

    def release(self, lease, agree=True):
        """Clicks its button, answers the question, and returns that."""
        def asked():
            with suppress(NoAlertPresentException):
                return self.driver.switch_to.alert

        self.run("setTimeout(() => document.querySelector(`[aria-label='Release ${arguments[0]}']`).click())", lease)
        alert = until(asked, "a question")
        question = alert.text
        (alert.accept if agree else alert.dismiss)()
        return question

    def lose_answer(self, route):
        """The next call of the route reaches the scheduler, but its answer does not come back."""
        self.run("""
            const real = window.fetch;
            window.fetch = async (url, init) => {
                const response = await real(url, init);
                if (url !== `v1/${arguments[0]}`) return response;
                window.fetch = real;
                throw new TypeError('Failed to fetch');
            };""", route)

    def faults(self):
        """Exceptions and breaches of the security policy. Answers with an error status are the page's to show."""
        return [line["message"] for line in self.driver.get_log("browser") if line["source"] != "network"]

    def shoot(self, name):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        self.driver.save_screenshot(str(SHOTS / f"{name}.png"))
