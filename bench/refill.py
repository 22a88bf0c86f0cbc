"""Times how long real daemons leave a host's only slot empty between two jobs, and prints that as JSON.

Usage: refill.py USERS JOBS_EACH. Each job is submitted by itself, in one of four sizes, while a lease fills the host.
"""
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

HANDOVERS = 80
PATIENCE_S = 120
STAMPS = "date +%s%N >>stamps; sleep 0.05; date +%s%N >>stamps"


def ogive(*args: str | Path) -> str:
    return subprocess.run(["ogive", *args], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def start_cluster(work: Path) -> None:
    (work / "trace").mkdir()
    (work / "trace/nodes.csv").write_text("node,cpu_cores,mem_gib\nn1,4,16\n")
    rows = "".join(f"{second},n1,0,0\n" for second in range(0, 8 * 86400, 300))
    (work / "trace/usage.csv").write_text("time,node,cpu_util,mem_util\n" + rows)
    ogive("up", "--dir", work / "cluster", "--trace", work / "trace")
    os.environ["OGIVE_CONFIG"] = str(work / "cluster/client.yaml")


def submit_all(address: str, token: str, jobs: int, folder: Path) -> None:
    link = http.client.HTTPConnection(address, timeout=PATIENCE_S)
    for number in range(jobs):
        job = {"cpu": 3, "memory": f"{256 + 64 * (number % 4)}Mi", "workdir": str(folder),
               "command": ["sh", "-c", STAMPS]}
        link.request("POST", "/v1/submit", json.dumps(job), {"Authorization": f"Bearer {token}"})
        response = link.getresponse()
        text = response.read().decode()
        if response.status != 200:
            sys.exit(f"refill.py: a job was not taken: {text}")
    link.close()


def gaps_ms(stamps: Path) -> list[float]:
    deadline = time.monotonic() + PATIENCE_S
    while len(times := stamps.read_text().split()) <= 2 * HANDOVERS:
        if time.monotonic() > deadline:
            sys.exit("refill.py: the jobs do not run")
        time.sleep(0.5)
    return [(int(times[i + 1]) - int(times[i])) / 1e6 for i in range(1, 2 * HANDOVERS, 2)]


def measure(work: Path, users: int, jobs_each: int) -> list[float]:
    folder = work / "jobs"
    folder.mkdir()
    (folder / "stamps").touch()
    for path, mode in (work, 0o755), (folder, 0o777), (folder / "stamps", 0o666):
        path.chmod(mode)
    url = urlsplit((work / "cluster/dashboard.url").read_text().strip())
    # A scheduler takes a thousand tokens, and the cluster has one already.
    tokens = parse_qs(url.query)["token"] + [
        ogive("token", "issue", f"u{user}", "--role", "user", "--dir", work / "cluster") for user in range(1, users)]
    ogive("lease", "--id", "all", "--cpu", "3")
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda token: submit_all(url.netloc, token, jobs_each, folder), tokens))
    ogive("release", "all")
    gaps = gaps_ms(folder / "stamps")
    ogive("drain", "n1")
    while json.loads(ogive("leases", "--json"))["leases"]:
        time.sleep(0.1)
    return gaps


def main() -> None:
    users, jobs_each = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        start_cluster(work)
        try:
            gaps = measure(work, users, jobs_each)
        finally:
            ogive("down", "--dir", work / "cluster")
    print(json.dumps({"median_ms": round(statistics.median(gaps), 1), "mean_ms": round(statistics.mean(gaps), 1),
                      "longest_ms": round(max(gaps), 1)}))


if __name__ == "__main__":
    main()
