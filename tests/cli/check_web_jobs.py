"""The dashboard's pages of a job and of the report. `make check-web` runs these."""
import csv
import zipfile

from browser import url_of
from cluster import Host
from programs import run, until

pytest_plugins = ["web_fixtures"]

MARKUP = "<img/src=x/onerror=alert(1)>"


def downloaded(browser, folder, button, name):
    browser.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
    browser.click(button)
    until((folder / name).exists, name)
    return folder / name


def test_a_failed_array_opens_with_its_causes_output_files_and_use(browser, cluster, tmp_path):
    cluster.start([Host("n1", "a")])
    script = ('i=$OGIVE_ARRAY_INDEX; echo "said $i $0"; echo $i >"<b>$i.txt"; '
              '[ $i -lt 3 ] || { echo broke >&2; exit 7; }')
    cluster.ogive("submit", "--id", "sweep", "--name", MARKUP, "--array", 5, "--", "sh", "-c", script, MARKUP)
    cluster.ogive("wait", "sweep", status=7)
    cluster.ogive("run", "--id", "fine", "--", "true")
    browser.open(url_of(cluster))
    browser.go("jobs", "3 of 5, 2 failed", "fine")
    browser.type(state="failed")
    until(lambda: browser.texts("td:first-child") == ["sweep"], "only the failed job")
    browser.go("jobs?search=FIN")
    assert browser.texts("td:first-child") == ["fine"]
    browser.go("jobs")
    browser.click("sweep")
    browser.sees("status 7 (2 runs)", f"said 0 {MARKUP}", "broke", "<b>4.txt", "Peak memory", "asked for 256 MiB")
    assert not browser.texts("main img") and "Cancel the job" not in browser.text()
    browser.shoot("job")
    with zipfile.ZipFile(downloaded(browser, tmp_path, "Download as a zip", "sweep.zip")) as archive:
        assert archive.read("2/<b>2.txt") == b"2\n"
    browser.type(state="failed")
    until(lambda: browser.texts("td:first-child a") == ["3", "4"], "only the failed runs")
    browser.click("3")
    browser.sees("Output of task 3", "said 3", "<b>3.txt")
    assert "said 4" not in browser.text()
    assert downloaded(browser, tmp_path, "Download stderr", "sweep-3.stderr.txt").read_text() == "broke\n"

    (user,) = cluster.json("report")["rows"]
    browser.go("report", "Who used what", user["name"])
    browser.shoot("report")
    with open(downloaded(browser, tmp_path, "Download CSV", "report.csv")) as file:
        assert [(row["name"], row["jobs"]) for row in csv.DictReader(file)] == [(user["name"], "6")]
    browser.go("report?by=host", "a/n1")


def test_its_owner_can_cancel_a_job_and_a_viewer_sees_nothing_of_its_own(browser, cluster):
    cluster.start([Host("n1", "a")])
    cluster.ogive("submit", "--id", "long", "--", "sh", "-c", "echo secret; sleep 600")
    view = f"job?id=long&owner={cluster.json('jobs')['jobs'][0]['owner']}"
    token = run("ogive", "token", "issue", "guest", "--dir", cluster.dir).stdout.strip()
    browser.open(f"{url_of(cluster).split('?')[0]}?token={token}")
    browser.go(view, "Only its owner")
    assert "secret" not in browser.text() and not browser.texts("main button")

    browser.open(url_of(cluster))
    browser.go(view)
    until(lambda: browser.texts("pre") == ["secret\n"], "the output of a job that runs")
    browser.run("window.confirm = () => true")
    browser.click("Cancel the job")
    until(lambda: cluster.json("jobs", "long")["jobs"][0]["state"] == "cancelled", "the cancel")
    until(lambda: "Cancel the job" not in browser.text(), "the button to go")
