"""Batches, through real daemons and in the simulator."""
import json

import pytest

from cluster import Cluster, Host, write_trace
from programs import run, run_json, until

HOSTS = [Host("fast", "a", cores=2.5, speed=3), Host("slow", "b", cores=1.5, speed=1)]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("batch") / "cluster")
    try:
        yield made.start(HOSTS)
    finally:
        made.close()


def written(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("policy", ["ogive", "morc", "minmin"])
def test_a_dry_run_plans_by_speed_and_room_and_starts_nothing(shared, tmp_path, policy):
    before = shared.json("jobs")["jobs"]
    plan = shared.json("batch", written(tmp_path / "t.csv", "work\n" + "1m\n" * 14), "--dry-run", "--policy", policy)
    assert [(h["host"], h["lanes"], h["tasks"]) for h in plan["hosts"]] == [("fast", 2, 12), ("slow", 1, 2)]
    assert plan["makespan"] == pytest.approx(120) and sorted(t["task"] for t in plan["plan"]) == list(range(14))
    assert shared.json("jobs")["jobs"] == before


def test_each_task_runs_its_own_command_where_it_was_planned(shared, tmp_path):
    rows = "".join(f'{work},"echo {i}, $OGIVE_HOST"\n' for i, work in enumerate([10, 30, 30]))
    done = shared.ogive("batch", written(tmp_path / "t.csv", "work,command\n" + rows), "--id", "planned")
    assert "3 tasks on 3 lanes of 2 hosts should end after 10s" in done.stdout and "3 of 3 done" in done.stderr
    assert shared.ogive("logs", "planned").stdout == "0, slow\n1, fast\n2, fast\n"


def test_morc_deals_by_the_load_that_lanes_really_have(shared, tmp_path):
    """The slow host's first task does not end, so the fast host takes its second, and in its turn."""
    tasks = written(tmp_path / "t.csv", "work\n" + "39\n" * 8)
    plan = shared.ogive("batch", tasks, "--policy", "morc", "--cpu", 1.3, "--id", "live", "--detach", "--json",
                        "--", "sh", "-c", "date +%s%N; [ $OGIVE_HOST = fast ] || sleep 600")
    assert [h["tasks"] for h in json.loads(plan.stdout)["hosts"]] == [6, 2]
    until(lambda: shared.json("jobs", "live")["jobs"][0]["tasks"]["done"] == 7, "the fast host's tasks")
    starts = [int(shared.ogive("logs", "live", "--task", task).stdout) for task in (0, 2, 3, 4, 5, 6, 7)]
    shared.ogive("cancel", "live")
    shared.ogive("wait", "live", status=None)
    assert starts == sorted(starts)


def test_one_command_gets_each_argument_as_it_is_and_a_failure_is_told(shared, tmp_path):
    words = [f"$x {i} " + "y" * 20000 for i in range(30)]
    tasks = written(tmp_path / "t.csv", "argument,work\n" + "".join(f"{word},1\n" for word in words))
    done = shared.ogive("batch", tasks, "--json", "--", "sh", "-c", 'echo "$0"; [ $OGIVE_ARRAY_INDEX != 4 ]', status=1)
    told = json.loads(done.stdout)
    assert "1 of 30 tasks did not succeed" in done.stderr and told["job"]["tasks"]["done"] == 29 and not told["ok"]
    assert shared.ogive("logs", told["id"]).stdout.splitlines() == words


def test_rows_reach_their_tasks_as_people_write_them(shared, tmp_path):
    tasks = written(tmp_path / "t.csv", 'argument,work\n#ff0000,0:00:01\n# A remark\n"\u00a0x ",1sec\nsay "a b",1\n')
    shared.ogive("batch", tasks, "--id", "written", "--", "printf", "[%s]\\n")
    assert shared.ogive("logs", "written").stdout == '[#ff0000]\n[\u00a0x ]\n[say "a b"]\n'


def test_the_same_batch_again_is_followed_though_it_fills_the_hosts(shared, tmp_path):
    tasks = written(tmp_path / "t.csv", "work,command\n" + "1,sleep 600\n" * 14)
    shared.ogive("batch", tasks, "--id", "full", "--detach")
    until(lambda: shared.json("jobs", "full")["jobs"][0]["tasks"]["running"] == 3, "a task in each lane")
    assert "submitted before" in shared.ogive("batch", tasks, "--id", "full", "--detach").stdout
    assert "another job" in shared.ogive("batch", tasks, "--id", "full", "--retries", "1", status=2).stderr
    shared.ogive("cancel", "full")
    assert shared.json("batch", tasks, "--id", "full", status=1)["job"]["state"] == "cancelled"


@pytest.mark.parametrize("text, args, status, cause", [
    ("work\n1\n", [], 2, "no column 'command'"),
    ("work,command\n1,true\n", ["--", "true"], 2, "give none after --"),
    ("work,command\n1,true\n-2,true\n", [], 2, "t.csv:3: work"),
    ("work,command\n1,\n", [], 2, "t.csv:2: command"),
    ("work,command\n", [], 2, "no tasks"),
    ("work,command\n1,true\n", ["--policy", "best"], 2, "not a planner"),
    ("work,command\n1,true\n", ["--cpu", "8"], 3, "Counter-offer"),
])
def test_bad_input_is_named(shared, tmp_path, text, args, status, cause):
    assert cause in shared.ogive("batch", written(tmp_path / "t.csv", text), *args, status=status).stderr


def test_the_simulators_makespans_are_those_of_its_plans(tmp_path):
    work = [1000 + 37 * i % 1000 for i in range(90)]
    hosts = [(50 + 7 * i % 50, 100 - 11 * i % 50) for i in range(30)]
    files = ["--tasks", written(tmp_path / "t.csv", "work\n" + "".join(f"{w}\n" for w in work)),
             "--hosts", written(tmp_path / "h.csv", "speed,bandwidth\n" + "".join(f"{s},{b}\n" for s, b in hosts))]
    methods = run_json("ogive-sim", "batch", *files)["methods"]
    for name in ["longest_first", "minmin", "morc", "ogive"]:
        queued, ends = [0] * len(hosts), {}
        for task, host in methods[name]["plan"]:
            queued[host] += work[task]
            ends[task] = work[task] / hosts[host][1] + queued[host] / hosts[host][0]
        assert len(ends) == len(work) and max(ends.values()) == pytest.approx(methods[name]["makespan"])
    assert methods["ogive"]["makespan"] < min(methods["minmin"]["makespan"], methods["morc"]["makespan"])
    longest = methods["longest_first"]
    assert [work[task] for task, _ in longest["plan"]] == sorted(work, reverse=True)
    assert methods["ogive"]["makespan"] <= longest["makespan"] < methods["minmin"]["makespan"]
    written(tmp_path / "h.csv", "speed,bandwidth\n0,1\n")
    assert "h.csv:2: speed" in run("ogive-sim", "batch", *files, status=2).stderr


def test_the_simulator_runs_plans_with_wrong_estimates_and_busy_owners(tmp_path):
    trace = write_trace(tmp_path / "trace", [Host("n", cpu_used=lambda s: 75 * (s // 7200 % 2))], days=2)
    sizes = ("ogive-sim", "batch", "--draw-tasks", 400, "--draw-hosts", 20)
    for method in run_json(*sizes)["methods"].values():
        assert method["ran"]["fixed"] == method["ran"]["pooled"] == pytest.approx(method["makespan"])
    for trouble in ("--error", "50%"), ("--trace", trace):
        methods = run_json(*sizes, *trouble)["methods"]
        morc, ours = methods["morc"]["ran"], methods["ogive"]["ran"]
        assert morc["pooled"] < 0.95 * morc["fixed"] and ours["helping"] < 0.95 * ours["fixed"]


def test_piped_input_is_not_dropped_in_silence(shared, tmp_path):
    def remarks(tasks, piped):
        return run("ogive", "batch", tasks, "--dry-run", "--config", shared.config(), input=piped).stderr
    rows = "work,command\n1,cat\n"
    assert "stdin is not sent" in remarks(written(tmp_path / "t.csv", rows), "data\n")
    assert remarks("/dev/stdin", rows) == ""
