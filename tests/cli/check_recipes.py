"""For `make check-recipes`: the recipes for other tools work as they stand on their page."""
import gzip
import os
import re
import signal
import subprocess

import pytest

from cluster import Host
from programs import BIN, ROOT, until

PATIENCE_S = 600


class Recipe:
    """A block after a line like `NAME`: is a file, and the others are commands."""

    def __init__(self, heading, cluster, folder):
        page = (ROOT / "docs/user/recipes.md").read_text()
        section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
        blocks = re.findall(r"^(?:`([\w.-]+)`:\n\n)?```\w+\n(.*?)^```", section, re.M | re.S)
        self.dir = folder
        for name, text in blocks:
            if name:
                (folder / name).write_text(text)
        self.commands = "".join(text for name, text in blocks if not name)
        self.env = {**os.environ, "PATH": f"{BIN}:/usr/bin:/bin", "OGIVE_CONFIG": str(cluster.config()),
                    "ADDRESS": "127.0.0.1"}

    def start(self):
        return subprocess.Popen(["bash", "-ec", self.commands], cwd=self.dir, env=self.env, text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                start_new_session=True)

    def finish(self, shell):
        try:
            said = shell.communicate(timeout=PATIENCE_S)[0]
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            raise
        print(said)
        return shell.returncode, said

    def run(self):
        return self.finish(self.start())

    def edit(self, name, old, new):
        (self.dir / name).write_text((self.dir / name).read_text().replace(old, new))


@pytest.fixture
def recipe(cluster, tmp_path):
    cluster.start([Host("n1", "a", cores=4), Host("n2", "b", cores=4)])
    (tmp_path / "work").mkdir()
    (tmp_path / "home").mkdir()
    return lambda heading: Recipe(heading, cluster, tmp_path / "work")


def states(cluster):
    return [job["state"] for job in cluster.json("jobs")["jobs"]]


def test_snakemake_runs_each_rule_as_a_job(recipe, cluster):
    workflow = recipe("Snakemake")
    assert workflow.run()[0] == 0
    assert (workflow.dir / "total.txt").read_text() == "9\n"
    assert states(cluster) == ["done"] * 3
    assert workflow.run()[0] == 0 and len(states(cluster)) == 3


def test_snakemake_hears_of_a_rule_that_fails(recipe, cluster):
    workflow = recipe("Snakemake")
    workflow.edit("Snakefile", "wc -w", "echo $((6 * 7)) went wrong; false")
    status, said = workflow.run()
    assert status != 0 and "42 went wrong" in said
    assert states(cluster) == ["failed"] * 2


def test_snakemake_cancels_its_jobs_when_it_is_interrupted(recipe, cluster):
    workflow = recipe("Snakemake")
    workflow.edit("Snakefile", "wc -w", "sleep 600; wc -w")
    shell = workflow.start()
    submitted = 0
    while submitted < 2:
        line = shell.stdout.readline()
        assert line
        submitted += line.startswith("Submitted")
    until(lambda: states(cluster) == ["running"] * 2, "both rules to run")
    os.killpg(shell.pid, signal.SIGINT)
    workflow.finish(shell)
    until(lambda: states(cluster) == ["cancelled"] * 2, "both jobs to end")


def test_gnu_parallel_gets_each_result_back(recipe):
    commands = recipe("GNU parallel")
    assert commands.run()[0] == 0
    for name in "a.txt", "b.txt", "c d.txt":
        assert gzip.decompress((commands.dir / f"{name}.gz").read_bytes()) == (commands.dir / name).read_bytes()


def test_dask_computes_on_workers_that_are_jobs(recipe, cluster):
    status, said = recipe("Dask").run()
    assert status == 0 and "328350" in said.split()
    until(lambda: states(cluster) == ["cancelled"], "the workers to end")
