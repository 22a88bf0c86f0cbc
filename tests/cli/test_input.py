"""Files that are too large, or that would be misread. The unit tests have the spellings of numbers and dates."""
import json
import os
import subprocess

import pytest

from programs import BIN, run, run_json

SANITIZED = b"__asan_init" in (BIN / "ogive").read_bytes()


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, text):
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)
    return name


@pytest.mark.parametrize("command, size", [
    ("ogive forecast --csv /dev/zero", "256 MiB"), ("ogive batch /dev/zero", "128 MiB"),
    ("ogive plan-sites /dev/zero --sites 2", "64 MiB"), ("ogive-sim cluster /dev/zero", "64 MiB"),
    ("ogive-sim backtest endless", "256 MiB"), ("ogive-sim backtest huge", "2 GiB")])
def test_a_file_past_its_limit_is_refused_in_little_memory(command, size):
    for folder in ("endless", "huge"):
        os.mkdir(folder)
        put(f"{folder}/nodes.csv", "node,cpu_cores,mem_gib\nn1,8,16\n")
    os.symlink("/dev/zero", "endless/usage.csv")
    os.truncate(put("huge/usage.csv", ""), 3 << 30)
    within = () if SANITIZED else ("prlimit", f"--as={1 << 30}")
    assert f"it is larger than {size}" in run(*command.split(), status=2, within=within).stderr


@pytest.mark.parametrize("header, said", [
    ("work,arguments", "did you mean 'argument'?"), ("work,file", "'file' would not reach the tasks"),
    ("work,command,args", "'args' would not reach the tasks"), ("work,command,cpus", "'cpus' would not be read")])
def test_a_batch_ignores_no_column_that_tasks_need(header, said):
    assert said in run("ogive", "batch", put("tasks.csv", f"{header}\n1,x\n"), "--dry-run", status=2).stderr


def test_a_row_of_sums_is_no_task():
    tasks = put("tasks.csv", "argument,work\na,1\nb,2.5\nTotal,3.5\n")
    assert "tasks.csv:4: 'Total' is the sum" in run("ogive", "batch", tasks, "--dry-run", status=2).stderr


@pytest.mark.parametrize("name, said", [("CAFÉ", "is nearly 'café'"), ("café.", "is nearly 'café'"),
                                        ("#3", "starts with '#'")])
def test_a_network_gains_and_loses_no_node_by_its_spelling(name, said):
    network = put("network.csv", f"a,b,mbit_s\ncafé,x,1 Gbit/s\nx,{name},100\n")
    assert said in run("ogive", "plan-sites", network, "--sites", 1, status=2).stderr


def test_an_accent_is_the_same_in_one_character_or_two():
    network = put("network.csv", "a,b,mbit_s\ncafé,x,100\ny,cafe\u0301,100\n")
    assert sorted(run_json("ogive", "plan-sites", network, "--sites", 1)["sites"][0]["nodes"]) == ["café", "x", "y"]


def test_a_device_is_no_backup(bench):
    config = bench.site()[2].save()
    done = run("cnagent", "--restore", "/dev/zero", "--config", config, status=None,
               within=("prlimit", f"--fsize={1 << 20}"))
    assert done.returncode and "it is not a regular file" in done.stderr


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps what is freed")
def test_an_import_takes_little_more_memory_than_its_file(bench):
    values = [[1700000000 + 60 * i, f"{30 * i}.25"] for i in range(5000)]
    series = [{"metric": {"__name__": "node_cpu_seconds_total", "instance": "n1", "cpu": str(cpu), "mode": "idle"},
               "values": values} for cpu in range(128)]
    put("n1.json", json.dumps({"status": "success", "data": {"resultType": "matrix", "result": series}}))
    command = [BIN / "cnagent", "import", "n1.json", "--shift", "--config", bench.site(slot="15m")[2].save()]
    limit = (16 << 20) + 4 * os.path.getsize("n1.json")
    assert subprocess.run(["prlimit", f"--data={limit}", *command], stdout=subprocess.DEVNULL).returncode == 0
