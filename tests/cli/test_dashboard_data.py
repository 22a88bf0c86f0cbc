"""What the dashboard needs of the scheduler and of `ogive up`, checked without a browser."""
import json

import pytest

from api import Api
from cluster import Cluster, Host
from programs import run, until
from web import fetch


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("lab") / "cluster")
    try:
        yield made.start([Host("n1", "a"), Host("n2", "a")], "--this-machine", slot_s=3600)
    finally:
        made.close()


def test_the_printed_address_is_of_the_scheduler_that_has_the_clients_jobs(lab):
    lab.ogive("submit", "--id", "mine", "--", "true")
    api = Api.of(lab)
    assert lab.up()["dashboard"] == f"http://{api.address}/"
    assert "mine" in [job["id"] for job in api.get("jobs")["jobs"]]


def test_a_waiting_job_says_why_in_words(lab):
    lab.ogive("submit", "--id", "big", "--cpu", 5000, "--site", "a", "--wait", "1h", "--", "true")
    note = until(lambda: lab.json("jobs", "big")["jobs"][0]["reason"], "the reason")
    assert note.startswith("waits for room: 2 hosts at sites whose summary shows no such room")
    assert note in lab.ogive("jobs").stdout
    lab.ogive("cancel", "big")


def test_the_pages_are_given_the_commands_words_for_refusals(lab):
    meanings = json.loads(fetch(Api.of(lab).address, "/reasons.json").text)
    assert meanings["ruled_out"] in lab.ogive("match", "--cpu", 5000, status=3).stderr
    assert meanings["no_data"] == "no fresh measurement"


def test_a_lease_says_whether_a_job_runs_under_it(lab):
    lab.ogive("lease", "--cpu", 1, "--site", "a", "--id", "plain")
    lab.ogive("submit", "--id", "train", "--site", "a", "--", "sleep", 600)
    first_run, = until(lambda: lab.json("jobs", "train")["jobs"][0]["runs"], "the job's start")
    for name, for_job in ("plain", False), (first_run["lease"], True):
        lease, = until(lambda: Api.of(lab).get("leases", id=name)["leases"], "the lease")
        assert (lease["id"], lease["for_job"]) == (name, for_job)
        assert ("The job under it ends" in lab.ogive("release", name).stdout) == for_job
    lab.ogive("wait", "train", status=None)


def test_a_revoked_token_is_told_what_its_holder_can_do(lab):
    leaver = Api.of(lab).issue(lab, "leaver", "viewer")
    run("ogive", "token", "revoke", "--user", "leaver", "--dir", lab.dir)
    assert leaver.get("whoami", 401)["error"].endswith("has been revoked; ask an admin for a new one")


def test_a_replayed_hosts_forecast_counts_from_the_start_of_its_trace(lab):
    shown = lab.ogive("forecast", "a/n1").stdout
    assert "steps of 1h" in shown and "7d 01:00" in shown and "1970-" not in shown
