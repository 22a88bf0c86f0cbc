"""ogive-sim scale."""
import csv
import math
import random
from datetime import datetime, timezone
from xml.etree import ElementTree

import pytest

from programs import run, run_json


def write(path, counts, step_s=60, header="time,requests"):
    path.write_text(header + "\n" + "".join(f"{i * step_s},{n}\n" for i, n in enumerate(counts) if n is not None))
    return path


def noisy(minutes):
    rng = random.Random(1)
    return [round((200 + 120 * math.sin(t / 229)) * rng.lognormvariate(0, 0.2)) for t in range(minutes)]


def scale(path, *methods, args=()):
    return run_json("ogive-sim", "scale", path, *(f"--only={method}" for method in methods), *args)


def test_the_default_is_cheapest_and_keeps_what_it_is_asked_for(tmp_path):
    methods = scale(write(tmp_path / "rates.csv", noisy(2880)), "threshold", "hpa", "ogive")["methods"]
    assert 0.002 < methods["ogive"]["violations"] < 0.02
    for other in ("threshold", "hpa"):
        assert methods["ogive"]["core_hours_at_1pct"] < 0.95 * methods[other]["core_hours_at_1pct"]
    sweep = methods["hpa"]["sweep"]
    assert (min(point["core_hours"] for point in sweep if point["violations"] <= 0.02)
            <= methods["hpa"]["core_hours_at_1pct"]
            <= min(point["core_hours"] for point in sweep if point["violations"] <= 0.01))


def test_tuning_keeps_replicas_for_bursts_that_the_plain_rule_misses(tmp_path):
    """A burst comes every ten minutes, and is over before a replica can start."""
    log = tmp_path / "log.csv"
    methods = scale(write(tmp_path / "bursts.csv", ([1] * 9 + [1000]) * 30), "hpa", "hpa_tuned",
                    args=["--log", log])["methods"]
    tuned = methods["hpa_tuned"]
    assert methods["hpa"]["violations"] == 0.1
    assert (tuned["violations"], tuned["core_hours"]) == (0, 40 * 150 / 60)
    assert tuned["default"]["min_replicas"] == 40 or tuned["default"]["settle_seconds"] >= 600
    with open(log) as file:
        assert [row["ready"] for row in csv.DictReader(file)] == ["40"] * 150


def test_tuning_is_never_worse_than_the_plain_sweep_on_a_smooth_load(tmp_path):
    counts = [1000 + 40 * math.sin(t / 150) + 300 * math.exp(-t / 60) for t in range(1200)]
    methods = scale(write(tmp_path / "smooth.csv", counts), "hpa", "hpa_tuned")["methods"]
    assert methods["hpa_tuned"]["core_hours_at_1pct"] <= methods["hpa"]["core_hours_at_1pct"]


def test_the_peak_needs_forty_replicas_which_are_billed_while_they_start(tmp_path):
    flat = scale(write(tmp_path / "flat.csv", [500] * 120), "hpa")
    assert flat["foresight_core_hours"] == 40 and flat["judged_minutes"] == 60

    log = tmp_path / "log.csv"
    found = scale(write(tmp_path / "step.csv", [1] * 30 + [1000] * 10), "threshold", args=["--log", log])
    with open(log) as file:
        rows = list(csv.DictReader(file))
    assert [(row["ready"], row["starting"]) for row in rows[10:15]] == [
        ("1", "0"), ("1", "1"), ("1", "2"), ("2", "2"), ("3", "2")]
    assert rows[10]["reason"] == "CPU use 100% is above 80%"
    assert found["methods"]["threshold"]["violations"] == 0.5
    assert found["methods"]["threshold"]["core_hours"] == pytest.approx((10 + sum(range(1, 11))) / 60)


def test_resizing_serves_a_step_a_minute_later_and_starting_replicas_are_billed_at_its_size(tmp_path):
    log = tmp_path / "log.csv"
    step = write(tmp_path / "step.csv", [400] * 90 + [1000] * 30)
    added = scale(step, "ogive")["methods"]["ogive"]
    resized = scale(step, "ogive", args=["--max-cpu", 4, "--log", log])["methods"]["ogive"]
    assert (added["violations"], resized["violations"]) == pytest.approx((3 / 60, 1 / 60))
    assert resized["starts"] < added["starts"]
    with open(log) as file:
        billed = sum((int(row["ready"]) + int(row["starting"])) * float(row["cores"]) for row in csv.DictReader(file))
    assert resized["core_hours"] == pytest.approx(billed / 60)
    assert "from 1 to 80" in run("ogive-sim", "scale", step, "--max-cpu", "500m", status=2).stderr


def test_missing_minutes_had_no_requests_unless_they_are_an_outage(tmp_path):
    counts = noisy(100)
    gappy = write(tmp_path / "gappy.csv", counts[:70] + [None] * 20 + counts[90:])
    assert scale(gappy, "hpa") == scale(write(tmp_path / "zero.csv", counts[:70] + [0] * 20 + counts[90:]), "hpa")
    left_out = scale(gappy, "hpa", args=["--outage", "20m"])
    assert (left_out["outage_minutes"], left_out["judged_minutes"]) == (20, 30)


def test_other_steps_and_dates_give_the_same_minutes(tmp_path):
    counts = noisy(40)
    expected = scale(write(tmp_path / "minutes.csv", [n for n in counts for _ in range(4)]), "hpa")
    assert scale(write(tmp_path / "long.csv", [4 * n for n in counts], 240), "hpa") == expected
    assert scale(write(tmp_path / "short.csv", [n / 2 for n in counts for _ in range(8)], 30), "hpa") == expected
    dated = tmp_path / "dated.csv"
    dated.write_text("when;hits\n" + "".join(
        f"{datetime.fromtimestamp(1.7e9 + 240 * i, timezone.utc):%Y-%m-%d %H:%M};{4 * n}\n"
        for i, n in enumerate(counts)))
    assert scale(dated, "hpa") == expected


def test_the_sweep_is_plotted(tmp_path):
    picture = tmp_path / "sweep.svg"
    text = run("ogive-sim", "scale", write(tmp_path / "rates.csv", noisy(300)), "--only=hpa", "--only=predictive",
               "--only=hpa_tuned", "--svg", picture).stdout
    plot = "".join(line.partition("|")[2] for line in text.splitlines())
    assert "h" in plot and "H" in plot and "p" in plot and "AT-1%" in text
    svg = ElementTree.parse(picture).getroot()
    assert len(svg.findall(".//{*}polyline")) == 3
    assert {"hpa", "hpa_tuned", "predictive", "1%", "Core-hours"} <= {each.text for each in svg.findall(".//{*}text")}


@pytest.mark.parametrize("counts, step_s, message", [
    ([], 60, "no row"), ([5] * 10, 60, "covers 10 minutes"), ([0] * 30, 60, "no requests"),
    ([5, -1] * 20, 60, "-1 is not from 0"), ([5] * 30 + ["many"], 60, "rates.csv:32"), ([5] * 30, 6e6, "in seconds?")])
def test_a_bad_file_is_explained(tmp_path, counts, step_s, message):
    assert message in run("ogive-sim", "scale", write(tmp_path / "rates.csv", counts, step_s), status=2).stderr
