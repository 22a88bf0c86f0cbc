"""The tutorial's commands work as they stand on the page."""
import os
import re
import subprocess

from programs import BIN, PATIENCE_S, ROOT


def steps():
    """Each command after a prompt, with the lines that the page shows below it."""
    page = (ROOT / "docs/tutorial.md").read_text()
    console = "".join(re.findall(r"^```console\n(.*?)^```", page, re.M | re.S))
    return [step.splitlines() for step in re.split(r"^\$ ", console, flags=re.M)[1:]]


def without_paths(line):
    """Also without the column that only a machine with a container runtime has."""
    return [word for word in line.split() if not word.startswith("/") and word != "RUNTIME"]


def test_each_command_begins_its_answer_as_the_tutorial_shows(tmp_path, new_cluster):
    new_cluster("home/.local/state/ogive/local")
    new_cluster("lab")
    env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
    assert {"run", "submit", "fetch", "lease", "audit"} <= {command.split()[1] for command, *_ in steps()}
    for command, *shown in steps():
        if command.startswith("cat "):  # The reader is told to save what it shows.
            (tmp_path / command.split()[1]).write_text("\n".join(shown) + "\n")
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True,
                              timeout=PATIENCE_S)
        refused = bool(shown) and shown[0].startswith("ogive: refused")
        assert done.returncode == (3 if refused else 0), f"{command}\n{done.stderr}"
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        # Later lines hold this machine's name and load.
        answer = (done.stderr if refused else done.stdout).splitlines()
        assert list(map(without_paths, answer[:1])) == list(map(without_paths, shown[:1])), command
        assert command.startswith("ogive") or answer == shown, command
