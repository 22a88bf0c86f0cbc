"""cnagent import"""
import csv
import gzip
import json
import sqlite3
import time
from contextlib import closing

import pytest

from cluster import DAY_S, Host, write_trace
from programs import run, run_json


@pytest.fixture
def site(bench):
    return bench.site(slot="15m")


def load(agent, *args):
    return run_json("cnagent", "import", "--config", agent.save(), *args)


def refusal(agent, *args, status=2):
    return run("cnagent", "import", "--config", agent.save(), *args, status=status).stderr


def dated_trace(folder, first_s, days, used=lambda second: 50):
    write_trace(folder, [Host("n1")], days=0)
    with open(folder / "usage.csv", "a") as file:
        for second in range(first_s, first_s + days * DAY_S, 900):
            file.write(f"{second},n1,{used(second)},{used(second)}\n")
    return folder


def days_ago(days):
    return (int(time.time()) - days * DAY_S) // 900 * 900


def serving(bench, site):
    for daemon in site:
        daemon.start()
    client = bench.client(site[0])
    return client, client.await_host("n1")


def exported_use(client, folder, column):
    client.run("export", folder)
    with gzip.open(folder / "usage.csv.gz", "rt") as file:
        return {int(row["time"]): float(row[column]) for row in csv.DictReader(file) if row[column]}


def test_a_new_install_is_proven_at_once(bench, site):
    trace = write_trace(bench.dir / "trace", [Host("old", cores=1000, memory_gib=1, memory_used=50)], days=6)
    site[2].keys["reserve"] = {"memory": "64Mi"}
    said = run("cnagent", "import", trace, "--config", site[2].save()).stdout
    assert "is shifted to end now" in said and "cpu is 1000 on old and " in said
    assert "Imported 6d. Host n1 has 6d of history, and is proven for leases of up to 2d." in said
    client, host = serving(bench, site)
    assert client.json("explain", "n1", "--memory", "1Mi", "--for", "2d", status=None)["proven"]
    use = exported_use(client, bench.dir / "out", "mem_util")
    assert use[min(use)] == pytest.approx(50 + 100 * 2 ** 26 / host["mem_total"], abs=0.02)
    assert abs(min(use) - days_ago(6)) <= 900


def test_dated_data_goes_where_it_belongs_and_fills_only_gaps(bench, site):
    first_s = days_ago(5)
    peak_s = first_s + DAY_S
    one = dated_trace(bench.dir / "one", first_s, 2, lambda second: 90 if second == peak_s else 10)
    assert load(site[2], one)["imported_seconds"] == 2 * DAY_S
    assert load(site[2], one)["imported_seconds"] == 0
    result = load(site[2], dated_trace(bench.dir / "two", peak_s, 2))
    assert [result[f"{key}_seconds"] / DAY_S for key in ("imported", "history", "proven")] == [1, 3, 1]
    use = exported_use(serving(bench, site)[0], bench.dir / "out", "cpu_util")
    assert [round(use[peak_s + offset]) for offset in (-900, 0, 900, DAY_S)] == [10, 90, 10, 50]


def test_prometheus_answers_are_read_together(bench, site):
    times = range(days_ago(3), days_ago(1) + 1, 900)

    def answer(name, *series):
        result = [{"metric": {"instance": f"{host}.example.org:9100", **labels},
                   "values": [[t, str(value(t))] for t in times]}
                  for labels, value in series for host in ("n1", "n2")]
        path = bench.dir / name
        path.write_text(json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}}))
        return path

    cpu = answer("cpu.json", ({"__name__": "node_cpu_seconds_total", "cpu": "0", "mode": "idle"},
                              lambda t: (t - times[0]) * 0.75))
    memory = answer("memory.json", ({"__name__": "node_memory_MemTotal_bytes"}, lambda t: 2 ** 32),
                    ({"__name__": "node_memory_MemAvailable_bytes"}, lambda t: 2 ** 30))
    assert load(site[2], cpu, memory)["imported_seconds"] >= 2 * DAY_S
    client = serving(bench, site)[0]
    assert round(exported_use(client, bench.dir / "cpu", "cpu_util")[times[5]]) == 25
    assert round(exported_use(client, bench.dir / "memory", "mem_util")[times[5]]) == 75


def test_data_outside_the_history_needs_shifting(bench, site):
    old = dated_trace(bench.dir / "old", days_ago(50), 1)
    for trace in old, dated_trace(bench.dir / "future", days_ago(-2), 1):
        assert "--shift" in refusal(site[2], trace)
    assert not (site[2].dir / "state").exists()
    assert "has 1d of history, and needs 1d more" in run("cnagent", "import", old, "--shift", "--config",
                                                         site[2].config).stdout


def test_bad_input_changes_nothing(bench, site):
    two = write_trace(bench.dir / "two", [Host("alpha"), Host("beta")], days=1)
    broken = write_trace(bench.dir / "broken", [Host("alpha", cpu_used="much")], days=1)
    (bench.dir / "page.json").write_text("<html>")
    for args, message in [([two], "has 2 nodes, and none is called n1"),
                          ([two, "--node", "betta"], "did you mean 'beta'?"),
                          ([two, broken, "--node", "alpha"], "usage.csv:2: "),
                          ([two / "usage.csv"], "name the folder"),
                          ([bench.dir / "page.json"], "page.json")]:
        assert message in refusal(site[2], *args)
    assert not (site[2].dir / "state").exists()
    assert load(site[2], two, "--node", "beta")["imported_seconds"] == DAY_S


def test_it_leaves_a_running_agent_its_clock_and_a_damaged_file_alone(bench, site):
    agent, trace = site[2], write_trace(bench.dir / "trace", [Host("n1")], days=1)
    state = agent.dir / "state/state.db"

    def clock():
        with closing(sqlite3.connect(state)) as db:
            return db.execute("SELECT value FROM records WHERE key = 'clock'").fetchone()[0]

    agent.start()
    assert "a daemon is running" in refusal(agent, trace, status=1)
    agent.stop()
    before = clock()
    load(agent, trace)
    assert clock() == before
    state.write_text("words")
    assert "is damaged" in refusal(agent, trace, status=1)
    assert state.read_text() == "words"
