"""The #SBATCH and #OGIVE lines of a script."""
import os
from pathlib import Path

import pytest

from cluster import Cluster, Host

GIB = 1 << 30


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("scripts") / "cluster")
    try:
        yield made.start([Host("n1", "a", cores=16)])
    finally:
        made.close()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*lines, end="\n", start=b"", mode=0o755):
    Path("job.sh").write_bytes(start + end.join(["#!/bin/sh", *lines]).encode())
    os.chmod("job.sh", mode)


def submitted(cluster, *args):
    """No host has the label, so the job stays as it was asked for."""
    done = cluster.ogive("submit", "--wait", "1h", "--label", "none=1", *args, "./job.sh")
    job = cluster.json("jobs", done.stdout.strip())["jobs"][0]
    cluster.ogive("cancel", job["id"])
    return job, done.stderr


@pytest.mark.parametrize("saved", [{}, {"mode": 0o644}, {"end": "\r\n", "start": b"\xef\xbb\xbf"}])
def test_a_slurm_script_runs_as_it_would_there(shared, saved):
    write("#SBATCH --mem=2G --array=0-3:3", "", "# so far", '#SBATCH -c 2 -J "a b" # two', "#OGIVE --env X=y",
          'cd / && cd "$SLURM_SUBMIT_DIR" && test "$PWD" != / || exit 9',
          'echo "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_MAX $SLURM_MEM_PER_NODE '
          '$SLURM_CPUS_PER_TASK $SLURM_JOB_NAME $X $1"',
          **saved)
    done = shared.ogive("run", "--", "job.sh", "word")
    assert sorted(done.stdout.splitlines()) == ["0/3 2048 2 a b y word", "3/3 2048 2 a b y word"]


@pytest.mark.parametrize("directive", ["#OGIVE --env X=y", "# none"])
@pytest.mark.parametrize("saved", [{"mode": 0o644}, {"end": "\r\n"}, {"start": b"\xef\xbb\xbf"}])
def test_a_script_runs_from_its_own_folder_however_it_was_saved(shared, directive, saved):
    write(directive, 'echo "$0"', 'cat "$(dirname "$0")/beside"', "", **saved)
    os.renames("job.sh", "sub/job.sh")
    Path("sub/beside").write_text("found")
    done = shared.ogive("run", "--in", "sub", "sub/job.sh")
    assert (done.stdout, done.stderr) == ("sub/job.sh\nfound", "")


@pytest.mark.parametrize("tasks, words", [("work\n1\n", ["--", "./job.sh", "x"]), ("work,command\n1,./job.sh x\n", []),
                                          ("work,command,in\n1,./job.sh x,job.sh\n", [])])
@pytest.mark.parametrize("saved", [{"mode": 0o644}, {"end": "\r\n", "start": b"\xef\xbb\xbf"}])
def test_a_batch_runs_its_script_however_it_was_saved(shared, tasks, words, saved):
    write('printf %s "$1" >made', "", **saved)
    Path("tasks.csv").write_text(tasks)
    shared.ogive("batch", "tasks.csv", "--out", "made", *words)
    assert Path("0/made").read_text() == "x"


def test_a_program_that_is_no_script_is_sent_as_it_is(shared):
    Path("job.sh").write_bytes(b"\x7fELF\r\n")
    assert "./job.sh is not executable" in submitted(shared)[1]


def test_a_script_with_unix_line_ends_keeps_a_carriage_return_that_it_means(shared):
    write("#OGIVE --env X=y", "printf 'a\rb' | wc -l", 'echo "$0"', mode=0o644)
    assert shared.ogive("run", Path("job.sh").resolve()).stdout == "0\n./job.sh\n"


def test_a_job_that_cannot_work_out_is_remarked_on_when_it_is_submitted(shared):
    assert "no file ./job.sh here" in submitted(shared)[1]
    write("true")
    assert submitted(shared)[1] == ""
    assert "would stop it after 10m" in submitted(shared, "--cpu", "1", "--for", "10m", "--work", "1h")[1]


@pytest.mark.parametrize("line, key, value", [
    ("--mem 500", "memory", 500 << 20), ("--mem=4gb", "memory", 4 * GIB), ("-n 3 -c2", "cpu", 6),
    ("--mem-per-cpu=1G --ntasks-per-node=4 -N 1-2", "memory", 4 * GIB), ("--tmp=10G", "disk", 10 * GIB),
    ("-t 90", "seconds", 5400), ("-t 1:30", "seconds", 120), ("--time=2:00:00", "seconds", 7200),
    ("--time=0-3", "seconds", 10800), ("--time=0-3:30", "seconds", 12600), ("--gres=gpu", "gpus", 1),
    ("--gres=gpu:a100:2", "gpus", 2), ("--gpus=3", "gpus", 3), ("--cpus-per=5", "cpu", 5)])
def test_slurms_units_hold(shared, line, key, value):
    write(f"#SBATCH {line}", "true")
    job, remarks = submitted(shared)
    assert (job["request"][key], remarks) == (value, "")


def test_one_number_is_an_index(shared):
    write("#SBATCH --array=7", "echo $SLURM_ARRAY_TASK_ID $OGIVE_ARRAY_INDEX")
    assert shared.ogive("run", "./job.sh").stdout == "7 7\n"


def test_the_command_line_wins_and_then_ogives_lines(shared):
    write("#OGIVE --for 3h --label a=1 --label b=2 --proven", "#SBATCH -c 8 --mem-per-cpu=1G -t 10 --array=1-9", "true")
    job, _ = submitted(shared, "--cpu=2", "--array", "2", "--label", "a=9")
    request = job["request"]
    assert (request["cpu"], request["memory"], request["seconds"]) == (2, 2 * GIB, 10800)
    assert request["labels"] == {"none": "1", "a": "9", "b": "2"} and sum(job["tasks"].values()) == 2


def test_what_is_ignored_is_named(shared):
    write("#SBATCH -p long", "#SBATCH --licenses matlab --mem=1G -Z", "##SBATCH --mem=9G", "srun true", "#SBATCH -c 4")
    job, remarks = submitted(shared)
    assert job["request"]["memory"] == GIB and not job["request"].get("cpu")
    for part in (":2: --partition is ignored", ":3: --licenses is ignored", ":3: -Z is", ":5: srun",
                 ":6: it is ignored"):
        assert f"job.sh{part}" in remarks


@pytest.mark.parametrize("line, words", [
    ("#SBATCH -N 2", "--nodes: Ogive cannot honour"), ("#SBATCH -d singleton", "only afterok"),
    ("#SBATCH --mem=2X", "not a size"), ("#SBATCH --mem=0", "all of a node"), ("#SBATCH -t 1:2:3:4", "not a time"),
    ("#SBATCH --mem", "needs a value"), ("#SBATCH mem=2G", "not an option"), ("#SBATCH -J 'a", "not closed"),
    ("#SBATCH --gres=fpga:1", "gpu"), ("#OGIVE --memroy 1Gi", "did you mean '--memory'"), ("#OGIVE --cpu x", "--cpu")])
def test_a_line_that_would_change_the_work_is_refused(shared, line, words):
    write(line, "true")
    refusal = shared.ogive("submit", "./job.sh", status=2).stderr
    assert "job.sh:2: " in refusal and words in refusal


def test_two_ways_to_give_memory_are_refused_as_slurm_does(shared):
    write("#SBATCH --mem-per-cpu=1G", "#SBATCH -c 2", "#SBATCH --mem=4G", "true")
    refusal = shared.ogive("submit", "./job.sh", status=2).stderr
    assert "job.sh:4: --mem cannot go with the --mem-per-cpu of line 2" in refusal


def test_the_files_of_a_script_and_of_the_command_line_add_up(shared):
    write("#OGIVE --in a --out x", "cat a b | tee x y z")
    Path("a").write_text("1")
    Path("b").write_text("2")
    assert shared.ogive("run", "--in", "b", "--out", "y", "./job.sh").stdout == "12"
    assert sorted(os.listdir()) == ["a", "b", "job.sh", "x", "y"]


def test_a_line_that_only_looks_like_a_directive_is_named(shared):
    write("  #SBATCH --mem=2G", "#SBATCH\u00a0--mem=2G", "#OGIVE--cpu 2", "true")
    _, remarks = submitted(shared)
    assert "job.sh:2: it is ignored, since it is indented" in remarks
    assert all(f"job.sh:{line}: it is ignored, since no plain space" in remarks for line in (3, 4))
