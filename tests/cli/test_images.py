"""Which hosts take a job with an image, and what their runtime is told. check_images.py has the real runtimes."""
import os
import tempfile
from pathlib import Path

import pytest

from cluster import Host
from programs import until


def test_only_a_host_with_a_runtime_takes_an_image(cluster):
    cluster.start([Host("bare", "a"), Host("able", "b")])

    def runtimes():
        return {host["host"]: host["runtime"] for host in cluster.json("hosts")["hosts"]}

    for daemon in ("a/bare/cnagent", "b/able/cnagent"):
        cluster.configure(daemon, "jobs", runtime="none")
    until(lambda: runtimes() == {"bare": None, "able": None}, "hosts without a runtime")
    refusal = cluster.ogive("run", "--image", "python:3.12", "--", "true", status=125).stderr
    assert "Apptainer or Podman" in refusal

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program = Path(folder, "podman")
        program.write_text('#!/bin/sh\necho "$OGIVE_HOST $TOKEN"; printf "%s\\n" "$@"\n')
        program.chmod(0o755)
        cluster.configure("b/able/cnagent", "jobs", runtime=str(program))
        until(lambda: runtimes()["able"] or "user namespaces" in cluster.log("b/able/cnagent"), "the runtime")
        if not runtimes()["able"]:
            pytest.skip("this machine allows no user namespaces")
        told = cluster.ogive("run", "--image", "python:3.12", "--env", "TOKEN=secret", "--", "sh", "-x").stdout
    first, *words = told.splitlines()
    assert first == "able secret" and words[-3:] == ["docker.io/python:3.12", "sh", "-x"]
    assert "TOKEN" in words and not any("secret" in word for word in words)


@pytest.mark.parametrize("image, words", [("--privileged", "is not a reference"), ("a b", "is not a reference"),
                                          ("https://x/y", "is not a reference"), ("./none.sif", "none.sif")])
def test_a_bad_image_is_named(cluster, image, words):
    assert words in cluster.ogive("submit", f"--image={image}", "--", "true", status=2).stderr
