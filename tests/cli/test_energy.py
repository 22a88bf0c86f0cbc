"""Placement by energy and request files, through real daemons, and the simulator's comparison."""
import csv
import re
import shutil

import pytest

from cluster import Cluster, Host, write_trace
from programs import ROOT, run, run_json, until

HOSTS = [Host("old", "a"), Host("unknown", "a"), Host("new", "b"), Host("gpu", "b", gpus=1, gpu_type="a100")]
COLUMNS = ["hardware_type", "speed", "idle_watts", "peak_watts", "gpu_speed", "gpu_idle_watts", "gpu_peak_watts"]
HARDWARE = {"old": ["r620", "", 150, 470], "unknown": [], "new": ["r650", 2, 100, 260],
            "gpu": ["xe", 1, 100, 420, 100, 30, 250]}
REQUEST = """
cpu: 2
memory: 256Mi
implementations:
  - name: plain
    cpu: 4
    command: [sh, -c, 'echo plain on $OGIVE_HOST']
  - name: cuda
    gpu: 1
    rho: {rho}
    labels: {{gpu_type: a100}}
    command: [sh, -c, 'echo cuda on $OGIVE_HOST:$OGIVE_GPUS']
"""


def start(cluster, hosts=HOSTS, *args):
    nodes = write_trace(cluster.trace, hosts) / "nodes.csv"
    header, *rows = csv.reader(nodes.read_text().splitlines())
    with open(nodes, "w", newline="") as file:
        csv.writer(file).writerows([header + COLUMNS, *(r + (HARDWARE.get(r[0], []) + [""] * 7)[:7] for r in rows)])
    cluster.up("--trace", cluster.trace, *args)
    for via in "ab":
        until(lambda: len(cluster.json("groups", "--hardware", via=via)["types"]) == 3, "the hardware types")
    return cluster


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """For tests that hold nothing."""
    made = Cluster(tmp_path_factory.mktemp("energy") / "cluster")
    try:
        yield start(made)
    finally:
        made.close()


def request_file(folder, rho=0.8, text=REQUEST):
    (folder / "request.yaml").write_text(text.format(rho=rho))
    return folder / "request.yaml"


def test_hosts_report_their_hardware_and_unknown_is_null(shared):
    hosts = {host["host"]: host for host in shared.json("hosts")["hosts"]}
    assert [hosts["gpu"][column] for column in COLUMNS] == HARDWARE["gpu"]
    assert [hosts["unknown"][column] for column in COLUMNS] == [None, 1, None, None, None, None, None]
    assert hosts["new"]["labels"]["hardware_type"] == "r650"
    indexes = {each["hardware_type"]: each["index"] for each in shared.json("groups", "--hardware")["types"]}
    assert indexes == pytest.approx({"r620": 16 / 150, "r650": 32 / 100, "xe": 116 / 130})
    assert "r650" in shared.ogive("groups", "--hardware").stdout


@pytest.mark.parametrize("policy", ["energy", "suitability"])
def test_the_thriftiest_site_goes_before_the_own_and_unknown_goes_last(shared, policy):
    def hosts(*args):
        return [host["host"] for host in shared.json("match", "--cpu", "2", *args, via="a")["hosts"]]
    assert hosts() == ["old"]
    assert hosts("--policy", policy) == ["new"]
    assert hosts("--policy", policy, "--site", "a", "--count", "2") == ["old", "unknown"]


@pytest.mark.parametrize("policy", ["energy", "suitability"])
@pytest.mark.parametrize("rho, chosen, host", [(0.8, "cuda", "gpu"), (0.05, "plain", "new")])
def test_psi_decides_between_implementations(shared, tmp_path, policy, rho, chosen, host):
    told = shared.json("match", "--file", request_file(tmp_path, rho), "--policy", policy, via="a")
    assert (told["implementation"], told["hosts"][0]["host"]) == (chosen, host)
    assert told["request"]["cpu"] == {"cuda": 2, "plain": 4}[chosen]


def test_options_override_the_file(shared, tmp_path):
    told = shared.json("match", "--file", request_file(tmp_path), "--implementation", "plain", "--cpu", "3")
    assert (told["implementation"], told["request"]["cpu"], told["request"]["policy"]) == ("plain", 3, "energy")
    told = shared.json("match", "--file", request_file(tmp_path), "--cpu", "99", status=3)
    assert told["implementation"] == "cuda" and told["counter_offer"]["gpus"] == 1
    told = shared.json("match", "--file", request_file(tmp_path, text="cpu: 2\ncount: 2\nsite: b\nfor: 2h\n"))
    assert told["request"] == {"cpu": 2, "availability": 0.95, "seconds": 7200, "count": 2, "site": "b"}


def test_one_implementation_may_have_a_deadline(shared, tmp_path):
    task = ["--file", request_file(tmp_path), "--implementation", "cuda", "--work", 20, "--deadline", "1h"]
    told = shared.json("match", *task)
    assert (told["hosts"][0]["host"], told["request"]["cpu"], told["plan"]["run_seconds"]) == ("gpu", 2, 10.5)


@pytest.mark.parametrize("policy", ["spread", "pack", "energy", "suitability"])
def test_explain_ranks_as_match_chooses(shared, policy):
    asked = ["--cpu", "2", "--policy", policy]
    order = [host["host"] for host in shared.json("match", *asked, "--site", "b", "--all")["hosts"]]
    why = shared.json("explain", "gpu", *asked)["policy"]
    assert [host["host"] for host in why["hosts"]] == order and all(host["factors"] for host in why["hosts"])
    assert (why["name"], why["rank"], why["of"]) == (policy, order.index("gpu") + 1, 2)
    assert f"The policy {policy} prefers" in shared.ogive("explain", "gpu", *asked).stdout


def test_explain_shows_the_figures_behind_a_choice(shared, tmp_path):
    told = shared.json("explain", "new", "--file", request_file(tmp_path))
    assert (told["implementation"], told["reason"], told["policy"]["rank"]) == ("cuda", "label", None)
    assert [(c["implementation"], c["hardware_type"]) for c in told["policy"]["choices"]] == [
        ("cuda", "xe"), ("plain", "r650"), ("plain", "r620")]
    best, own = told["policy"]["hosts"]
    assert best["factors"]["psi"] == pytest.approx(82 / 102) and own["factors"]["psi"] is None
    assert best["factors"]["added_watts"] == pytest.approx(2 * 20 + 0.8 * 220)
    assert "unknown" in shared.ogive("explain", "new", "--file", request_file(tmp_path)).stdout


def test_each_implementation_runs_its_command_and_hosts_have_the_last_word(cluster, tmp_path):
    file = request_file(tmp_path)
    start(cluster)
    assert cluster.ogive("run", "--file", file, via="a").stdout == "cuda on gpu:0\n"
    until(lambda: cluster.json("match", "--file", file, via="a")["implementation"] == "cuda", "the free GPU")
    for _ in range(2):
        told = cluster.json("lease", "--file", file, "--id", "x", via="a")
        assert (told["implementation"], told["hosts"][0]["gpu_ids"]) == ("cuda", [0])
    assert cluster.ogive("run", "--file", file, via="a").stdout == "plain on new\n"
    timed = ["--implementation", "plain", "--work", 20, "--deadline", "1h", "--label", "host=old"]
    assert cluster.ogive("run", "--file", file, *timed).stdout == "plain on old\n"
    cluster.ogive("drain", "new")
    assert cluster.json("match", "--cpu", "2", "--policy", "energy")["hosts"][0]["host"] != "new"


def test_energy_crosses_regions(cluster, tmp_path):
    """With two children to a parent, a is above b and c, b above d and e, and c above f."""
    start(cluster, [*(Host(f"{site}1", site) for site in "abc"), Host("old", "d"),
                    Host("gpu", "e", gpus=1, gpu_type="a100"), Host("new", "f")], "--fanout", 2)

    def types():
        return {(t["region"], t["hardware_type"]): t["index"]
                for t in cluster.json("groups", "--regions", "--hardware", via="d")["types"]}
    until(lambda: len(types()) == 6, "the regions' types")
    assert types()["a", "r650"] == types()["c", "r650"] == pytest.approx(32 / 100)
    assert re.search(r"REGION.*\nc +r650", cluster.ogive("groups", "--regions", "--hardware").stdout, re.DOTALL)
    for policy, host in ("spread", "old\n"), ("energy", "new\n"):
        assert cluster.ogive("run", "--cpu", 2, "--policy", policy, "--", "printenv", "OGIVE_HOST",
                             via="d").stdout == host
    assert cluster.ogive("run", "--file", request_file(tmp_path), via="f").stdout == "cuda on gpu:0\n"


def test_a_queued_job_chooses_when_it_starts_even_after_a_restart(cluster, tmp_path):
    start(cluster)
    for host in HOSTS:
        cluster.ogive("drain", host.name)
    submit = ["submit", "--file", request_file(tmp_path), "--id", "j"]
    job = cluster.json(*submit, via="a")
    assert [each["name"] for each in job["request"]["implementations"]] == ["plain", "cuda"]
    cluster.kill("a/snschedd")
    cluster.up()
    assert cluster.json(*submit, via="a") == job
    cluster.ogive("undrain", "gpu")
    until(lambda: cluster.json("jobs", "--all", via="a")["jobs"][0]["state"] == "done", "the job")
    [told] = cluster.json("jobs", "--all", via="a")["jobs"]
    printed = cluster.ogive("logs", job["id"], via="a").stdout
    assert printed.startswith(f"{told['implementation']} on gpu") and told["implementation"] in told["command"][2]


def test_watts_are_fitted_from_rapl_unless_they_are_configured(bench, tmp_path):
    root = shutil.copytree(ROOT / "tests/hosts/v2_no_limits/before", tmp_path / "host")
    zone = "sys/class/powercap/intel-rapl:0"
    (root / zone).mkdir(parents=True)
    meminfo = (root / "proc/meminfo").read_text()
    cpus = re.findall(r"^cpu\d*", (root / "proc/stat").read_text(), re.MULTILINE)

    def put(path, text):
        (root / "next").write_text(f"{text}\n")
        (root / "next").rename(root / path)

    def set_machine(step, busy_steps):
        """Steps of ten seconds, at 50 W idle and 150 W busy. The memory that is free tells the step."""
        put(f"{zone}/energy_uj", (500 * step + 1000 * busy_steps) * 10**6)
        ticks = f"{1000 * busy_steps} 0 0 {1000 * (step - busy_steps)} 0 0 0 0"
        put("proc/stat", "\n".join(f"{cpu} {ticks}" for cpu in cpus))
        put("proc/uptime", f"{10 * step}.00 0.00")
        put("proc/meminfo", re.sub(r"MemAvailable:.*", f"MemAvailable: {(1000 + step) << 10} kB", meminfo))

    def step_seen():
        told = client.json("explain", "n1", "--memory", "1Mi")
        return (told["resources"]["memory"]["free_now"] >> 20) - 1000

    put(f"{zone}/name", "package-0")
    put(f"{zone}/max_energy_range_uj", 10**12)
    set_machine(1, 0)
    scheduler, _, agent = [each.start() for each in bench.site(probe={"root": str(root)}, sample="50ms")]
    client = bench.client(scheduler)
    client.await_host("n1", peak_watts=None)
    for step in range(2, 10):
        set_machine(step, max(step - 5, 0))
        until(lambda: step_seen() == step, "the next sample")
    host = client.await_host("n1", watts_fitted=True)
    assert (host["idle_watts"], host["peak_watts"]) == pytest.approx((50, 150))
    agent.keys.update(idle_watts=90, peak_watts=200)
    agent.reload()
    client.await_host("n1", watts_fitted=False, idle_watts=90, peak_watts=200)


@pytest.mark.parametrize("command, text, told", [
    ("match", "cpu: 2\ngpus: 1\n", "request.yaml:2: unknown key 'gpus'"),
    ("match", "cpu: 2\nrho: 0.5\n", "rho needs gpu"),
    ("match", "gpu: 1\nrho: 0\n", "the accelerators do nothing"),
    ("match", "implementations: [{{name: a, cpu: 1}}, {{name: a, gpu: 1}}]\n", "two are called 'a'"),
    ("match", "implementations: [{{name: a, cpu: 1}}, {{name: b}}]\n", "implementation b: the request asks for"),
    ("match", "implementations: [{{cpu: 1}}]\n", "'name' is missing"),
    ("match --implementation cudo", REQUEST, "did you mean 'cuda'"),
    ("match --work 5 --deadline 1m", REQUEST, "name it with --implementation"),
    ("submit", "command: ./train --fast\n", "request.yaml:1: command: write a list"),
    ("submit", "implementations: [{{name: a, command: [x]}}, {{name: b}}]\n", "b has no command"),
    ("submit", "command: [x]\nimplementations: [{{name: a, for: 1h}}, {{name: b}}]\n", "or to none"),
    ("submit true", REQUEST, "has its own command"),
])
def test_a_bad_file_is_named_with_its_fault(tmp_path, command, text, told):
    assert told in run("ogive", *command.split(), "--file", request_file(tmp_path, text=text), status=2).stderr


def test_the_simulator_repeats_itself_and_saves_energy():
    args = ["ogive-sim", "energy", "--servers", "200"]
    told = run_json(*args)
    assert told == run_json(*args) != run_json(*args, "--seed", "2")
    first, paper, ours = (told["methods"][name] for name in ("first_fit", "suitability", "ogive"))
    assert 0.77 < first["accepted"] / told["tasks"] < 0.83 and ours["accepted"] >= first["accepted"]
    assert ours["kwh_per_task"] < paper["kwh_per_task"] < 0.9 * first["kwh_per_task"]
    best = told["methods"]["first_fit_accelerated"]
    assert ours["saved"] == pytest.approx(1 - ours["kwh_per_task"] / best["kwh_per_task"])
    assert first["saved"] < best["saved"] == 0 < ours["saved"] < 0.1
    assert "first_fit" in run(*args, "--load", "light").stdout


def test_the_simulator_takes_recorded_pods(tmp_path):
    (tmp_path / "nodes.csv").write_text("node,cpu_cores,mem_gib,gpus\n" + "g,64,256,2\nc,32,128,0\n" * 10)
    (tmp_path / "pods.csv").write_text("duration,cpu_cores,mem_gib,gpus\n3000,4,8,0.5\n900,8,8,0\n")
    args = ["ogive-sim", "energy", "--pods", tmp_path / "pods.csv", "--nodes", tmp_path / "nodes.csv"]
    told = run_json(*args)
    assert told["servers"] == 20 and told["methods"]["ogive"]["idle_kwh"] == pytest.approx(2.6 * 24)
    (tmp_path / "pods.csv").write_text("duration,cpu_cores,mem_gib,gpus\n3000,4,8,8\n")
    assert "under 80%" in run(*args, status=2).stderr
    (tmp_path / "pods.csv").write_text("duration,cpu_cores,mem_gib,gpus\n-1,4,8,1\n")
    assert "pods.csv:2: duration" in run(*args, status=2).stderr
