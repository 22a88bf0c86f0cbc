"""One flipped bit in a daemon's state costs one record, and is reported."""
import signal

from api import Api
from cluster import Host
from programs import until


def flip(cluster, daemon, state, *markers):
    cluster.kill(daemon, signal.SIGTERM)
    content = bytearray(state.read_bytes())
    for marker in markers:
        content[content.index(marker) + len(marker) + 1] ^= 1
    state.write_bytes(content)
    cluster.up()


def alerts(cluster):
    return [alert["name"] for alert in cluster.json("status", status=None)["alerts"]]


def health(api):
    with api.open("GET", "/healthz") as response:
        return response.status


def test_a_scheduler_keeps_its_sound_records_and_says_what_it_lost(cluster):
    api = Api.of(cluster.start([Host("n1", "a")], days=1))
    api.post("catalog/add", {"name": "small", "text": "cpu: 1\n"})
    for name in ("hit", "spared"):
        cluster.ogive("submit", "--id", name, "--label", "host=later", "--wait", "1d",
                      "--", "echo", f"marker-{name}---")
    cluster.ogive("submit", "--id", "runs", "--", "sh", "-c", "echo precious; sleep 600", "marker-runs---")
    until(lambda: "precious" in cluster.ogive("logs", "runs", status=None).stdout, "the job's output")
    state = cluster.dir / "a/snschedd.state/state.db"
    flip(cluster, "a/snschedd", state, b"marker-hit", b"marker-runs")

    jobs = {job["id"]: job for job in cluster.json("jobs")["jobs"]}
    states = {name: job["state"] for name, job in jobs.items()}
    assert states == {"hit": "failed", "spared": "queued", "runs": "running"}
    assert "damaged" in jobs["hit"]["reason"]
    assert "small" in cluster.ogive("catalog").stdout
    until(lambda: cluster.ogive("logs", "runs", status=None).returncode == 0, "the job's host")
    assert cluster.ogive("logs", "runs").stdout == "precious\n"
    cluster.ogive("cancel", "runs")
    cluster.ogive("wait", "runs", status=143)

    assert "state_damaged" in alerts(cluster)
    assert health(api) == 503
    state.with_name("state.db.damaged-1").unlink()
    assert health(api) == 200
    assert "state_damaged" not in alerts(cluster)


def test_a_host_that_lost_only_history_keeps_its_leases_and_goes_on_granting(cluster):
    cluster.start([Host("n1", "a")])
    cluster.ogive("lease", "--id", "kept", "--cpu", "1")
    state = cluster.dir / "a/n1/state/state.db"
    flip(cluster, "a/n1/cnagent", state, b"\x0a\x03cpu\x12")
    assert [lease["id"] for lease in cluster.json("leases")["leases"]] == ["kept"]
    cluster.ogive("lease", "--cpu", "1")
    assert "state_damaged" in alerts(cluster)
