"""Leases and jobs that start later, and the calendar, through real daemons."""
import re
import time

import pytest

from api import Api
from cluster import Cluster, Host
from programs import until

HOUR, DAY = 3600, 86400


def office(second):
    """The trace ends two hours into a working day of eight."""
    return 90 if (second + 2 * HOUR) % DAY < 8 * HOUR else 3


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("later") / "cluster")
    try:
        yield made.start([Host("desk", cpu_used=office), Host("small", cores=2)], days=21)
    finally:
        made.close()


@pytest.fixture
def desks(shared):
    yield shared
    shared.ogive("cancel", "--all")
    for lease in leases(shared).values():
        if not lease["for_job"]:
            shared.ogive("release", lease["id"])
    until(lambda: not leases(shared), "the end of the leases")


def leases(cluster):
    return {lease["id"]: lease for lease in cluster.json("leases")["leases"]}


def test_a_refusal_offers_tonight_and_tonight_is_booked_once(desks):
    ask = ["--cpu", 12, "--for", "4h"]
    later = desks.json("match", *ask, status=3)["later"]
    assert later["site"] == "a" and 5 * HOUR < later["starts_in"] < 9 * HOUR
    start = re.search(r"add (--start \S+)\.", desks.ogive("match", *ask, status=3).stderr)[1].split()
    assert "would grant" in desks.ogive("explain", "desk", *ask, *start).stdout
    granted = desks.json("lease", "--id", "night", *ask, *start)
    assert granted["starts_in"] == pytest.approx(later["starts_in"], abs=120)
    assert desks.json("lease", "--id", "night", *ask, *start)["hosts"] == granted["hosts"]
    desks.ogive("lease", "--id", "night", *ask, "--start", "+12h", status=2)
    assert desks.json("lease", *ask, *start, status=3)["later"]["starts_in"] >= later["starts_in"] + 4 * HOUR - 120
    assert "has yet to start" in desks.ogive("renew", "night", status=3).stderr
    assert desks.json("match", "--cpu", 17, status=3)["later"] is None

    desks.kill("a/desk/cnagent")
    desks.up()
    night = until(lambda: (row := leases(desks).get("night")) and not row["host_silent"] and row, "the lease")
    assert night["starts_in"] == pytest.approx(granted["starts_in"], abs=60) and night["unlikely"] is None
    desks.ogive("drain", "desk", "--at", "+1h")
    assert leases(desks)["night"]["unlikely"] == "drained"
    assert "(unlikely: drained)" in desks.ogive("leases").stdout
    assert "has become unlikely" in desks.log("a/desk/cnagent")
    desks.ogive("undrain", "desk")


def test_the_calendar_shows_nights_and_bookings(desks):
    desks.ogive("lease", "--cpu", 12, "--start", "+10h", "--for", "2h")
    hours = desks.json("calendar")["hours"]
    assert len(hours) == 168 and hours[0]["starts_in"] == 0 and hours[3]["starts_in"] - hours[2]["starts_in"] == HOUR
    assert hours[2]["cpu"] < 4 and hours[15]["cpu"] > 14 and hours[15]["hosts"] == 2
    assert hours[11]["booked_cpu"] == 12 and hours[11]["cpu"] < 6
    wide = Api.of(desks).get("calendar", cpu=8)["hours"]
    assert [wide[hour]["hosts"] for hour in (2, 11, 15, 26, 39)] == [0, 0, 1, 0, 1]
    text = desks.ogive("calendar").stdout
    assert "Cores that are booked" in text and "\u2588" in text


def test_a_file_or_a_body_gives_a_start_and_phases(desks, tmp_path):
    file = tmp_path / "ramp.yaml"
    file.write_text("start: +10h\nmemory: 1Gi\nphases:\n- {for: 1h, cpu: 1}\n- {for: 2h, cpu: 12, memory: 8Gi}\n")
    request = desks.json("lease", "--id", "ramp", "--file", file)["request"]
    assert (request["cpu"], request["seconds"]) == (12, 3 * HOUR)
    assert request["phases"][0] == {"seconds": HOUR, "cpu": 1, "memory": 2 ** 30}
    api = Api.of(desks)
    assert api.post("match", {"cpu": 10, "start": "+10h", "for": "50m"})["ok"]
    assert not api.post("match", request)["ok"]
    assert api.post("match", {**request, "starts_in": 34 * HOUR})["ok"]
    assert "no time zone" in api.post("match", {"cpu": 1, "start": "22:00"}, 400)["error"]
    assert "a job keeps its amounts" in desks.ogive("submit", "--file", file, "--", "true", status=2).stderr
    assert "within 7d" in desks.ogive("match", "--cpu", 1, "--start", "+8d", status=2).stderr


def test_a_job_holds_its_lease_ahead_and_starts_then(desks, tmp_path):
    script = tmp_path / "job.sh"
    script.write_text("#!/bin/sh\n#SBATCH --begin=now+3\ndate +%s.%N\n")
    script.chmod(0o755)
    before = time.time()
    desks.ogive("submit", "--id", "soon", "--cpu", 0.5, "--", script)
    desks.ogive("submit", "--id", "night", "--cpu", 12, "--for", "1h", "--start", "+10h", "--", "true")
    until(lambda: [row for row in leases(desks).values() if row["starts_in"] > 9 * HOUR], "the booking")
    night = desks.json("jobs", "night")["jobs"][0]
    assert (night["state"], night["waiting"]["for"], night["started"]) == ("queued", "start", None)
    assert "booked on 1 host" in night["reason"]
    desks.ogive("wait", "soon")
    assert float(desks.ogive("logs", "soon").stdout) >= before + 3
    assert desks.ogive("run", "--start", "+1s", "--", "echo", "now").stdout == "now\n"


def test_a_booking_lies_within_the_opening_hours_of_a_later_day(cluster):
    cluster.start([Host("n1")])
    opens = (int(time.time()) // HOUR + 3) * HOUR

    def at(hours, form="%Y-%m-%dT%H:%M"):
        return time.strftime(form, time.localtime(opens + hours * HOUR))

    cluster.configure("a/n1/cnagent", "owner", hours=[f"{at(0, '%H:%M')}-{at(6, '%H:%M')}"])
    until(lambda: cluster.json("hosts")["hosts"][0]["closed"] == "off_hours", "the hours")
    later = cluster.json("match", "--cpu", 1, status=3)["later"]
    assert later["starts_in"] == pytest.approx(opens - time.time(), abs=30)
    assert cluster.json("match", "--cpu", 1, "--start", at(34), status=3)["reasons"] == {"off_hours": 1}
    assert cluster.json("match", "--cpu", 1, "--start", at(48), "--for", "9h", status=3)["reasons"] == {"closing": 1}
    cluster.ogive("lease", "--cpu", 1, "--start", at(50), "--for", "2h")
