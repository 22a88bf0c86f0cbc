"""Stands in for srun, squeue, sinfo and scancel, by the name that it is called. Its state is in $MOCK_SLURM."""
import json
import os
import re
import sys
from pathlib import Path

STATE = Path(os.environ["MOCK_SLURM"])
NAME, *WORDS = Path(sys.argv[0]).name, *sys.argv[1:]
OPTIONS = dict(word.partition("=")[::2] for word in WORDS[:WORDS.index("--") if "--" in WORDS else None])
NODES = ["gpu1", "n08", "n09", "n10", "n12", "n13"]

with open(STATE / "calls", "a") as calls:
    calls.write(json.dumps(["trial" if "--test-only" in OPTIONS else NAME, *WORDS]) + "\n")


def expand(listed):
    """Enough for the names above."""
    listed = re.sub(r"(\d\d)-(\d\d)", lambda m: ",".join(f"{n:02}" for n in range(int(m[1]), int(m[2]) + 1)), listed)
    return [node for node in NODES if node in listed or node[1:] in re.findall(r"\d\d", listed)]


if NAME == "sinfo":
    for node in NODES:
        print(f"{node}|p|up|idle|0/16/0/16|{os.environ.get('MOCK_MEMORY', '64000')}|0|gpu:2|gpu:0|")
elif "--test-only" in OPTIONS:
    usable = expand(OPTIONS.get("--nodelist", "")) or sorted({*NODES} - {*expand(OPTIONS.get("--exclude", ""))})
    print(f"srun: Job 76 to start at 0 on nodes {','.join(usable[:int(OPTIONS['--nodes'])])} in partition p")
elif NAME == "squeue":
    print("77|RUNNING|None" if (STATE / "job").exists() else "")
elif NAME == "scancel":
    os.kill(int((STATE / "job").read_text()), int(OPTIONS["--signal"]))
elif "--jobid" in OPTIONS:
    for task in range(int(OPTIONS["--ntasks"])):
        print(f"{task}: 0::{os.environ.get('MOCK_CGROUP', '/slurm.scope/job_77/step_1/user/task_0')}")
elif "MOCK_REFUSAL" in os.environ:
    print(f"srun: error: {os.environ['MOCK_REFUSAL']}", file=sys.stderr)
    sys.exit(int(os.environ["SLURM_EXIT_ERROR"]))
else:
    (STATE / "job").write_text(str(os.getpid()))
    assert ":" not in WORDS, "srun would start a second job there"
    (STATE / "environment").write_text(json.dumps(dict(os.environ)))
    command = WORDS[WORDS.index("--") + 1:]
    os.execvp(command[0], command)
