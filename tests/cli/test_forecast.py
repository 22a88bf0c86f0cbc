"""`ogive forecast`, `--policy forecast`, and the simulator's comparisons of them."""
import math
import signal
from xml.etree import ElementTree

import pytest

from cluster import DAY_S, Host, write_trace
from programs import run, run_json, until

METHODS = {"ogive", "seasonal", "arima", "lstm", "critic", "inverse_error", "last", "yesterday"}


def series(folder, values, header="time,requests"):
    path = folder / "series.csv"
    path.write_text("\n".join([header, *(f"{1767225600 + 60 * i},{v}" for i, v in enumerate(values))]))
    return path


def wave(step):
    return 100 + 2 * step + 20 * math.sin(step * math.pi / 3)


def nightly(second):
    return 75 if 1 <= second % DAY_S // 3600 < 7 else 0


def test_a_series_goes_on_with_its_trend_and_cycle(tmp_path):
    path = series(tmp_path, ["" if i == 20 else wave(i) + i * 7 % 5 / 4 for i in range(48)], "time,a<b")
    told = run_json("ogive", "forecast", "--csv", path, "--horizon", 6, "--svg", tmp_path / "plot.svg")
    truth = [wave(i) + 0.5 for i in range(48, 54)]
    assert told["forecast"] == pytest.approx(truth, abs=6)
    interval = told["interval"]
    assert len(interval["low"]) == len(interval["high"]) == len(truth)
    assert all(low < value < high for low, value, high in zip(interval["low"], truth, interval["high"]))
    assert len(told["order"]) == 3 and sum(told["weights"].values()) == pytest.approx(1)
    assert (told["start"], told["step"], told["gaps"]) == (1767225600 + 48 * 60, 60, 1)
    assert told["history"]["values"][20] is None
    errors = {name: method["mae"] for name, method in told["backtest"]["methods"].items()}
    assert set(errors) == METHODS and errors["ogive"] < errors["last"] / 2
    assert "a<b" in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


def test_constant_and_short_series_get_an_answer_or_a_reason(tmp_path):
    told = run_json("ogive", "forecast", "--csv", series(tmp_path, [7] * 50), "--horizon", "3m", "--method", "critic")
    assert told["forecast"] == told["interval"]["low"] == [7, 7, 7]
    assert told["weights"] == {"arima": 0.5, "lstm": 0.5} and "constant" in told["notes"][0]
    text = run("ogive", "forecast", "--csv", series(tmp_path, [3, 5, 4, 6, 5]), "--horizon", 2).stdout
    assert "too short for a backtest" in text and "2026-01-01 00:06" in text and "o forecast" in text
    assert "it has 2 values" in run("ogive", "forecast", "--csv", series(tmp_path, [3, 5]), status=2).stderr


@pytest.mark.parametrize("dates, following", [
    ("2024-01 2024-02 2024-03 2024-04 2024-06", "2024-07-01 2024-08-01 2024-09-01"),
    ("2023-09-30 2023-10-31 2023-11-30 2023-12-31", "2024-01-31 2024-02-29 2024-03-31"),
    ("2023-01-15 2023-04-15 2023-07-15 2023-10-15", "2024-01-15 2024-04-15 2024-07-15"),
    ("2023-01-01 2023-01-31 2023-03-02 2023-04-01", "2023-05-01 2023-05-31 2023-06-30")])
def test_months_follow_the_calendar(tmp_path, dates, following):
    (tmp_path / "months.csv").write_text("".join(f"{date},{i}\n" for i, date in enumerate(dates.split())))
    text = run("ogive", "forecast", "--csv", tmp_path / "months.csv", "--horizon", 3).stdout
    assert [line.split()[1] for line in text.split("STEP")[1].splitlines()[1:4]] == following.split()


@pytest.mark.parametrize("args, cause", [
    ([], "either a HOST or a --csv"), (["--csv", "absent.csv"], "absent.csv"),
    (["n1", "--horizon", 0], "number of steps"), (["n1", "--method", "oracle"], "choose one of ogive"),
    (["n1", "--level", "100%"], "between"), (["n1", "--column", "x"], "--resource")])
def test_misuse_is_explained(args, cause):
    assert cause in run("ogive", "forecast", *args, status=2).stderr


def forecast_of(cluster, host):
    """Its CPU load over the next four hours, as its gateway has it."""
    hosts = cluster.json("explain", host, "--cpu", 1, "--for", "4h", "--policy", "forecast")["policy"]["hosts"]
    return next(each for each in hosts if each["host"] == host)["factors"].get("cpu_forecast")


def test_a_real_agent_forecasts_with_the_method_that_it_is_given(cluster):
    """Its load has a cycle of eight hours, and is at its lowest now."""
    def tide(second):
        return 40 - 30 * math.cos((second / 3600 + 1) * math.pi / 4) + second // 3600 * 7 % 5 / 4

    def choose(method):
        config.write_text(f"{first}forecaster: {method}\n")
        cluster.send(agent, signal.SIGHUP)

    cluster.start([Host("tidal", "a", cpu_used=tide)], "--at", "2d", days=3, slot_s=3600)
    agent = "a/tidal/cnagent"
    config = cluster.dir / f"{agent}.yaml"
    first = config.read_text()
    for method, load in ("last", tide(47 * 3600)), ("critic", sum(tide(h * 3600) for h in range(48, 52)) / 4):
        choose(method)
        until(lambda: f"forecasting its load with {method}" in cluster.log(agent), method)
        until(lambda: forecast_of(cluster, "tidal") == pytest.approx(load / 100, abs=0.15), f"{method}'s forecast")
    choose("oracle")
    until(lambda: "'oracle' is not a forecaster; choose one of" in cluster.log(agent), "the refusal")


def test_real_daemons_forecast_a_host_and_place_by_it(cluster):
    cluster.start([Host("nightly", cpu_used=nightly), Host("steady", cpu_used=25, memory_used=50)], slot_s=3600)
    told = cluster.json("forecast", "steady", "--resource", "memory", "--horizon", "1d", "--step", "12h")
    assert told["forecast"] == [32 * 2**30] * 2 and (told["host"], told["total"]) == ("steady", 64 * 2**30)
    assert "absent" in cluster.ogive("forecast", "absent", status=2).stderr

    request = ["--cpu", 1, "--for", "4h", "--policy"]
    until(lambda: forecast_of(cluster, "nightly") is not None, "the host's forecast")
    assert cluster.json("match", *request, "spread")["hosts"][0]["host"] == "nightly"
    assert cluster.json("lease", *request, "forecast")["hosts"][0]["host"] == "steady"
    policy = cluster.json("explain", "nightly", *request, "forecast")["policy"]
    assert policy["rank"] == 2
    assert policy["hosts"][1]["factors"] == pytest.approx(
        {"cpu_now": 0, "cpu_forecast": 0.75 * 3 / 4, "load_with_lease": 0.75 * 3 / 4 + 1 / 16}, abs=0.02)


def test_the_simulator_compares_forecasters_and_placements(tmp_path):
    hosts = [Host(f"n{i}", cpu_used=lambda second, i=i: nightly(second + i * 6 * 3600)) for i in range(4)]
    trace = write_trace(tmp_path / "trace", hosts, days=5, slot_s=3600)
    errors = run_json("ogive-sim", "forecast", trace, "--from", "4d", "--hosts", 1)["methods"]
    assert set(errors) == METHODS and errors["ogive"]["mae"] < errors["last"]["mae"] / 4
    placed = run_json("ogive-sim", "balance", trace, "--from", "3d")["methods"]
    assert placed["forecast"]["imbalance"] < placed["least_allocated"]["imbalance"]
    blind = run_json("ogive-sim", "balance", trace, "--from", "3d", "--forecaster", "last")["methods"]
    assert blind["forecast"] != placed["forecast"] and blind["spread"] == placed["spread"]
    assert "outside the trace" in run("ogive-sim", "balance", trace, status=2).stderr
