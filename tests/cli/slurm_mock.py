"""Stands in for srun, squeue, sinfo and scancel, by the name that it is called. Its state is in $MOCK_SLURM."""
import json
import os
import sys
from pathlib import Path

STATE = Path(os.environ["MOCK_SLURM"])
NAME, *WORDS = Path(sys.argv[0]).name, *sys.argv[1:]
OPTIONS = dict(word.partition("=")[::2] for word in WORDS[:WORDS.index("--") if "--" in WORDS else None])

with open(STATE / "calls", "a") as calls:
    calls.write(json.dumps([NAME, *WORDS]) + "\n")

if NAME == "sinfo":
    print(os.environ.get("MOCK_MEMORY", "64000"))
elif NAME == "squeue":
    print("77" if (STATE / "job").exists() else "")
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
