"""Runs the built programs."""
import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("OGIVE_BIN", ROOT / "build/bin"))
PATIENCE_S = int(os.environ.get("PATIENCE_S", 90))  # Lower it to see a failure sooner.


def run(program, *args, status=0, within=(), **options):
    """Runs a program to its end and checks its exit status; None accepts any. `within` is a
    command that runs it, such as `ip netns exec NAME`."""
    done = subprocess.run([*within, BIN / program, *map(str, args)], capture_output=True, text=True,
                          timeout=PATIENCE_S, **options)
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def run_json(program, *args, **options):
    return json.loads(run(program, *args, "--json", **options).stdout)


def until(condition, what, pause_s=0.05):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause_s)
    return result
