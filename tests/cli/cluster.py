"""A cluster of real daemons for one test, started by `ogive up`. conftest.py has the fixtures."""
import csv
import glob
import json
import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional, Union

import yaml

from programs import run, until

DAY_S = 86400
Percent = Union[float, Callable[[int], Optional[float]]]


@dataclass
class Host:
    """A node of a trace. Use is in percent: a number, or a function of the second. None is a gap."""
    name: str
    site: str = ""
    cores: float = 16
    memory_gib: float = 64
    cpu_used: Percent = 0
    memory_used: Percent = 0
    gpus: int = 0
    gpu_type: str = ""
    labels: str = ""
    speed: float = 0


def write_trace(folder, hosts, days=8, slot_s=900):
    columns = {"node": "name", "cpu_cores": "cores", "mem_gib": "memory_gib"}
    optional = ["site", "gpus", "gpu_type", "labels", "speed"]
    columns.update({name: name for name in optional if any(getattr(host, name) for host in hosts)})
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "nodes.csv", "w", newline="") as file:
        csv.writer(file).writerows([columns, *([getattr(h, f) for f in columns.values()] for h in hosts)])
    with open(folder / "usage.csv", "w") as file:
        file.write("time,node,cpu_util,mem_util\n")
        for time in range(0, int(days * DAY_S), slot_s):
            for host in hosts:
                cpu, memory = (u(time) if callable(u) else u for u in (host.cpu_used, host.memory_used))
                if cpu is not None and memory is not None:
                    file.write(f"{time},{host.name},{cpu},{memory}\n")
    return folder


def is_alive(pid):
    """A zombie is not, unless it has other threads left, which keep its files open."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        return state not in "ZX" or len(os.listdir(f"/proc/{pid}/task")) > 1
    except (FileNotFoundError, ProcessLookupError):
        return False


def host_pid(job, pid):
    """This machine's pid for a process that has `pid` inside the job."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            own = re.search(r"^NSpid:.*\b(\d+)$", (process / "status").read_text(), re.M)[1]
            if int(own) == int(pid) and f"\0OGIVE_JOB_ID={job}\0".encode() in (process / "environ").read_bytes():
                return int(process.name)
        except OSError:
            continue
    return None


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def processes_under(folder):
    """The pids of those whose command line names something in the folder."""
    found = set()
    for path in map(Path, glob.glob("/proc/[0-9]*/cmdline")):
        try:
            if os.fsencode(f"{folder}/") in path.read_bytes():
                found.add(int(path.parent.name))
        except OSError:
            continue
    return found


class Cluster:
    """Daemons are named by their files: "a/gnaggd", "a/snschedd", "a/n1/cnagent"."""

    def __init__(self, folder):
        self.dir = folder
        self.trace = folder.with_name(f"{folder.name}-trace")

    def start(self, hosts, *args, days=8, slot_s=900):
        """Replays the hosts, by default after seven days of history. `args` go to `ogive up`."""
        self.up("--trace", write_trace(self.trace, hosts, days, slot_s), *args)
        return self

    def up(self, *args):
        """Without arguments: this machine alone, or a restart of whatever has stopped."""
        return json.loads(run("ogive", "up", "--dir", self.dir, "--json", *args).stdout)

    def down(self):
        return json.loads(run("ogive", "down", "--dir", self.dir, "--json").stdout)

    def config(self, via=None):
        return self.dir / (via or "") / "client.yaml"

    def ogive(self, *args, via=None, status=0):
        """Runs a command through any scheduler, or only through that of the site `via`."""
        return run("ogive", *args, status=status, env={**os.environ, "OGIVE_CONFIG": str(self.config(via))})

    def json(self, *args, **options):
        return json.loads(self.ogive(*args, "--json", **options).stdout)

    def pid(self, daemon):
        return int((self.dir / f"{daemon}.pid").read_text())

    def pids(self):
        """Of the daemons that are running."""
        running = processes_under(self.dir)
        recorded = {str(path.relative_to(self.dir).with_suffix("")): int(path.read_text() or 0)
                    for path in self.dir.rglob("*.pid")}
        return {daemon: pid for daemon, pid in recorded.items() if pid in running}

    def send(self, daemon, number):
        os.kill(self.pids()[daemon], number)

    def kill(self, daemon, number=signal.SIGKILL):
        """Returns when it has ended."""
        pid = self.pids()[daemon]
        os.kill(pid, number)
        until(lambda: not is_alive(pid), f"the end of {daemon}")

    def configure(self, daemon, section, **keys):
        """Changes keys in one section of a daemon's config, and has it read that again."""
        path = self.dir / f"{daemon}.yaml"
        config = yaml.safe_load(path.read_text())
        config.setdefault(section, {}).update(keys)
        path.write_text(yaml.safe_dump(config))
        self.send(daemon, signal.SIGHUP)

    def log(self, daemon):
        return (self.dir / f"{daemon}.log").read_text(errors="replace")

    def close(self):
        """Stops everything, and fails if that took force or a sanitizer has spoken."""
        assert not self.down().get("killed")
        assert not processes_under(self.dir)
        for path in self.dir.rglob("*.log"):
            text = path.read_text(errors="replace") if path.is_file() else ""
            assert "Sanitizer" not in text and "runtime error" not in text, f"{path}:\n{text}"
