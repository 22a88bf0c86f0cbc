"""The machine's owner takes it back, and an admin drains it. Real daemons and processes."""
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from api import Api
from cluster import Host, host_pid
from programs import BIN, PATIENCE_S, run, run_json, until

AGENT = "local/n1/cnagent"
SMALL = ["--cpu", "1", "--memory", "64Mi"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it acts as other accounts")


@pytest.fixture
def office(cluster):
    return cluster.start([Host(name, "local", cores=4) for name in ("n1", "n2", "n03", "n04")])


def owner(cluster, *args, **options):
    return run("cnagent", *args, "--config", cluster.dir / f"{AGENT}.yaml", **options).stdout


def reconfigure(cluster, keys):
    """Restarts n1 with more keys, and frequent samples."""
    path = cluster.dir / f"{AGENT}.yaml"
    more = "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items())
    path.write_text(re.sub("(?m)^sample:.*", "sample: 200ms", path.read_text()) + more)
    cluster.kill(AGENT, signal.SIGTERM)
    cluster.up()


def host(cluster, name):
    return next(row for row in cluster.json("hosts")["hosts"] if row["host"] == name)


def job_seen(cluster, job):
    return cluster.json("jobs", job)["jobs"][0]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def submit_to_n1(cluster, script, *options):
    """It may be moved to any host. Returns its id and its first line."""
    cluster.ogive("drain", "n2", "n[03-04]")
    job = cluster.ogive("submit", *SMALL, *options, "--", "sh", "-c", script).stdout.strip()
    words = until(lambda: cluster.ogive("logs", job, status=None).stdout.split(), "the job's first line")
    cluster.ogive("undrain", "n2,n[03-04]")
    return job, words


def test_a_pause_freezes_every_process_and_outlives_the_agent(office):
    job, words = submit_to_n1(office, "setsid sleep 300 & echo $$ $!; wait")
    pids = [until(lambda: host_pid(job, pid), "its process") for pid in words]
    assert "1 job is frozen" in owner(office, "pause", "--for", "2h")
    until(lambda: all(state_of(pid) == "T" for pid in pids), "the freeze")
    office.kill(AGENT)
    assert "not running" in run("cnagent", "jobs", "--config", office.dir / f"{AGENT}.yaml", status=1).stderr
    office.up()
    here = json.loads(owner(office, "jobs", "--json"))
    assert here["paused"] and 7000 < here["resumes_in"] <= 7200
    assert [(row["id"], row["state"]) for row in here["jobs"]] == [(job, "frozen")]
    assert "sleep" not in json.dumps(here) and job in owner(office, "jobs")
    until(lambda: job_seen(office, job)["frozen"] == "paused", "the scheduler to hear")
    assert "frozen, as its host's owner has paused jobs" in office.ogive("jobs", job).stdout
    assert host(office, "n1")["opens"] and "paused" in office.ogive("hosts").stdout
    assert office.json("match", "--cpu", "1", "--count", "4", status=3)["reasons"]["paused"] == 1
    assert all(state_of(pid) == "T" for pid in pids)
    assert owner(office, "resume") == "n1 takes work.\n"
    until(lambda: all(state_of(pid) != "T" for pid in pids), "the thaw")
    office.ogive("cancel", job)
    office.ogive("wait", job, status=None)


def test_a_paused_hosts_job_finishes_elsewhere_from_its_checkpoint(office):
    reconfigure(office, {"owner.move_after": "1s"})
    job, _ = submit_to_n1(office, """
        if [ -e state ]; then echo "$(cat state) and went on"; exit; fi
        trap 'echo "saved on $OGIVE_HOST" >state; exit 1' TERM
        echo started; sleep 300 & wait""", "--checkpoint", "state")
    owner(office, "pause")
    office.ogive("wait", job)
    owner(office, "resume")
    first, second = job_seen(office, job)["runs"]
    assert (first["host"], first["cause"]) == ("n1", "moved") and second["host"] != "n1"
    assert "saved on n1 and went on" in office.ogive("logs", job).stdout


def test_a_job_cannot_pause_its_host_even_under_the_owners_account(office):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program, config = shutil.copy(BIN / "cnagent", folder), Path(folder, "config.yaml")
        keys = {"owner.socket": f"{folder}/socket"}
        config.write_text(json.dumps(keys))
        if os.geteuid() == 0:
            keys.update({"owner.users": "nobody", "jobs.accounts": {"root@local": "nobody"}})
        reconfigure(office, keys)
        script = f"for op in pause resume jobs; do setsid -w {program} $op --config {config} 2>&1; done; exit 0"
        job = office.ogive("submit", "--label", "host=n1", "--cpu", "1", "--", "sh", "-c", script).stdout.strip()
        office.ogive("wait", job)
        assert office.ogive("logs", job).stdout.count("a job may not do that") == 3
        assert not json.loads(owner(office, "jobs", "--json"))["paused"]


@needs_root
def test_only_the_accounts_that_the_config_names_may_pause(bench):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program, config = shutil.copy(BIN / "cnagent", folder), Path(folder, "config.yaml")
        config.write_text(json.dumps({"state_dir": "state"}))
        agent = bench.daemon("cnagent", "n1", gateways="127.0.0.1:1", state_dir=f"{folder}/state").start()
        until(Path(folder, "state.sock").exists, "the socket")

        def as_nobody(op, groups=()):
            return subprocess.run([program, op, "--config", config], user="nobody", group=4241, extra_groups=groups,
                                  capture_output=True, text=True, timeout=PATIENCE_S)

        for op in "pause", "resume", "jobs":
            refused = as_nobody(op, [4242])
            assert (refused.returncode, refused.stdout) == (1, "") and "owner.users" in refused.stderr
        agent.keys["owner"] = {"groups": 4242}
        agent.reload()
        assert as_nobody("pause").returncode == 1
        assert "n1 is paused by nobody until 'cnagent resume'" in as_nobody("pause", [4242]).stdout
        agent.keys["owner"] = {"users": "nobody"}
        agent.reload()
        assert as_nobody("resume").returncode == 0
        agent.stop()


class Sensors:
    """A made-up /proc and /sys."""

    def __init__(self, folder):
        self.root = folder
        (folder / "proc").mkdir(parents=True)
        for name in ("stat", "meminfo", "uptime"):
            (folder / "proc" / name).symlink_to(f"/proc/{name}")

    def put(self, folder, **files):
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (self.root / ".new").write_text(f"{text}\n")
            (self.root / ".new").replace(self.root / folder / name)


def closed(agent):
    done = run("cnagent", "jobs", "--json", "--config", agent.config, status=None)
    return json.loads(done.stdout).get("closed", "not running")


def await_closed(agent, why):
    until(lambda: closed(agent) == why, f"the host to be closed for {why}")


def test_a_host_gives_way_to_its_battery_to_pressure_and_to_the_hour(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "XST-9:30")
    sensors = Sensors(tmp_path / "machine")
    sensors.put("sys/class/power_supply/mouse", type="Battery", scope="Device", status="Discharging")
    sensors.put("sys/class/power_supply/BAT0", type="Battery", status="Discharging")
    sensors.put("sys/class/power_supply/AC", type="Mains", online=0)
    rules = {"battery": True, "memory_pressure": "10%", "pressure_for": "100ms"}
    agent = bench.daemon("cnagent", "n1", gateways="127.0.0.1:1", sample="100ms", probe={"root": str(sensors.root)},
                         owner=rules).start()
    await_closed(agent, "battery")
    sensors.put("sys/class/power_supply/AC", online=1)
    sensors.put("proc/pressure", memory="some avg10=12.50 avg60=2.00 avg300=0.40 total=1\nfull avg10=0.00")
    agent.reload()
    await_closed(agent, "memory_pressure")

    def clock(minutes):
        return time.strftime("%H:%M", time.gmtime(time.time() + 60 * (9 * 60 + 30 + minutes)))

    agent.keys["owner"] = {"hours": f"{clock(60)}-{clock(-60)}"}
    agent.reload()
    await_closed(agent, "off_hours")
    assert 3000 < run_json("cnagent", "jobs", "--config", agent.config)["opens_in"] <= 3600
    agent.keys["owner"] = {"hours": [f"{clock(-60)}-{clock(60)}"]}
    agent.reload()
    await_closed(agent, None)
    assert 3000 < run_json("cnagent", "jobs", "--config", agent.config)["closes_in"] <= 3600
    agent.keys["owner"] = {"hours": ["nights"]}
    assert "owner.hours: 'nights' is not like" in agent.fails_to_start(2)


def test_a_drain_takes_ranges_and_times_and_its_deadline_empties_the_host(office):
    for words, why in [(["n[03-05]"], "no host n05"), (["n[4-3]"], "backwards"), (["n1", "--at", "6h"], "not a time"),
                       (["n1", "--at", "+2h", "--deadline", "+1h"], "before"), (["n[1-99999999]"], "more than")]:
        assert why in office.ogive("drain", *words, status=2).stderr
    assert host(office, "n03")["closed"] is None
    assert [row["host"] for row in office.json("drain", "local/n[03-04]", "--at", "+3600s")["hosts"]] == ["n03", "n04"]
    assert host(office, "n03")["closes"] and "(closes " in office.ogive("hosts").stdout
    on_n03 = ["--cpu", "1", "--label", "host=n03", "--for"]
    assert office.json("lease", *on_n03, "2h", status=3)["reasons"]["closing"] == 1
    office.ogive("lease", *on_n03, "30m")
    job, _ = submit_to_n1(office, '[ "$OGIVE_ROUND" != 0 ] || { echo started; sleep 300; }')
    api = Api.of(office)
    assert "no time zone" in api.post("drain", {"host": "n1", "at": "22:00"}, 400)["error"]
    api.post("drain", {"hosts": ["n1", "n[03-05]"]}, 404)
    assert len(api.post("drain", {"hosts": ["n1", "n[03-04]"], "deadline": "+1s"})["hosts"]) == 3
    office.ogive("wait", job)
    assert [(each["host"], each["cause"]) for each in job_seen(office, job)["runs"]][0] == ("n1", "moved")
    until(lambda: not office.json("leases")["leases"], "the hosts to be empty")
    office.kill("local/n04/cnagent")
    partly = office.json("undrain", "n1", "n[03-04]", status=1)
    assert [bool(row["error"]) for row in partly["hosts"]] == [False, False, True]
    assert host(office, "n03")["closed"] is None
