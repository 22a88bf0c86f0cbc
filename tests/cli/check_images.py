"""Jobs in images, with the real Podman and Apptainer and a registry on loopback. `make check-images` runs these."""
import os
import shutil
import signal
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from cluster import Cluster, Host, is_alive, processes_under
from programs import BIN, run, until
from test_terminal import Terminal

RUNTIMES = {"podman": "podman", "apptainer": os.environ["APPTAINER"]}
REFERENCE = "localhost:5000/lab/tool:1"


def quietly(*words, **options):
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL, **options)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def images():
    """BusyBox as tool.tar, as tool.sif and in the registry, in a folder that jobs can read."""
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        (folder / "root/bin").mkdir(parents=True)
        for name in ("etc", "tmp"):
            (folder / "root" / name).mkdir()
        (folder / "root/etc/mark").write_text("inside\n")
        shutil.copy("/bin/busybox", folder / "root/bin")
        for name in ("sh", "cat", "sleep", "stty", "tr", "dd", "tail", "head"):
            (folder / "root/bin" / name).symlink_to("busybox")

        def of_others(entry):
            entry.uid = entry.gid = 33 if entry.name.endswith("mark") else 0
            return entry

        with tarfile.open(folder / "root.tar", "w") as archive:
            archive.add(folder / "root", ".", filter=of_others)
        podman = ["podman", "--root", folder / "storage", "--runroot", folder / "run", "--storage-driver=vfs",
                  "--events-backend=none", "--cgroup-manager=cgroupfs"]
        quietly(*podman, "import", "-q", "-c", "ENV PATH=/bin", "-c", "ENV OWN=image", "-c", "ENV KEPT=image",
                "-c", 'ENTRYPOINT ["/bin/false"]', folder / "root.tar", REFERENCE)
        quietly(*podman, "save", "-q", "-o", folder / "tool.tar", REFERENCE)
        quietly(RUNTIMES["apptainer"], "--silent", "build", folder / "tool.sif", f"docker-archive:{folder}/tool.tar",
                env={**os.environ, "APPTAINER_CACHEDIR": str(folder / "cache"), "HOME": path,
                     "PATH": f"{os.environ['PATH']}:{Path(RUNTIMES['apptainer']).parent}"})
        quietly("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                "-nodes", "-subj", "/CN=localhost", "-addext",
                "subjectAltName=DNS:localhost", "-keyout", folder / "key.pem", "-out", folder / "ca.pem")
        (folder / "registry.yaml").write_text(
            f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {folder}/registry}}}}\n"
            f"http: {{addr: '127.0.0.1:5000', tls: {{certificate: {folder}/ca.pem, key: {folder}/key.pem}}}}\n")
        for readable in (folder, *folder.glob("tool.*")):
            readable.chmod(0o755)
        with subprocess.Popen(["docker-registry", "serve", folder / "registry.yaml"], stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as registry:
            try:
                until(lambda: listens(5000), "the registry")
                quietly(*podman, "push", "-q", "--tls-verify=false", REFERENCE)
                yield folder
            finally:
                registry.terminate()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Each host is named after its runtime."""
    made = Cluster(tmp_path_factory.mktemp("images") / "cluster")
    try:
        made.start([Host(name, "a", cores=4) for name in (*RUNTIMES, "none")])
        for name in (*RUNTIMES, "none"):
            made.configure(f"a/{name}/cnagent", "jobs", runtime=RUNTIMES.get(name, name))
        until(lambda: all((h["runtime"] or "none") == h["host"] for h in made.json("hosts")["hosts"]), "the runtimes")
        yield made
    finally:
        made.close()


@pytest.fixture(params=RUNTIMES)
def on(request):
    return ["--label", f"host={request.param}"]


def test_a_sent_image_turns_inputs_into_results(shared, images, on, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("data\n")
    done = shared.ogive("run", *on, "--image", images / "tool.tar", "--in", "in.txt", "--out", "*", "--", "sh", "-c",
                        "cat /etc/mark in.txt | tr a-z A-Z >out.txt; echo said; exit 9", status=9)
    assert done.stdout == "said\n"
    assert Path("out.txt").read_text() == "INSIDE\nDATA\n"
    assert sorted(os.listdir()) == ["in.txt", "out.txt"]


def test_a_reference_is_pulled_and_variables_arrive_as_they_are(shared, images, on):
    done = shared.ogive("run", *on, "--image", REFERENCE, "--env", f"SSL_CERT_FILE={images}/ca.pem", "--env",
                        "OWN=$(x) 'a\" b", "--id", f"pull-{on[1][5:]}", "--", "sh", "-c",
                        'echo "$OWN|$KEPT|$OGIVE_JOB_ID"; : >"$TMPDIR/x" >"$HOME/y"; cat /etc/mark')
    assert (done.stdout, done.stderr) == (f"$(x) 'a\" b|image|pull-{on[1][5:]}\ninside\n", "")


def test_a_missing_image_says_so(shared, images, on):
    done = shared.ogive("run", *on, "--image", "localhost:5000/lab/none:1", "--env", f"SSL_CERT_FILE={images}/ca.pem",
                        "--", "true", status=None)
    assert done.returncode and "lab/none" in done.stderr


def test_stdin_arrives_and_a_signal_arrives_once(shared, images, on):
    script = 'read line; trap "echo usr1" USR1; trap "sleep 1; echo term; exit 5" TERM; echo $line; ' \
             "while :; do sleep 1 & wait; done"
    with subprocess.Popen([BIN / "ogive", "run", *on, "--image", images / "tool.tar", "--", "sh", "-c", script],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env={**os.environ, "OGIVE_CONFIG": str(shared.config())}) as job:
        job.stdin.write("ready\n")
        job.stdin.close()
        assert job.stdout.readline() == "ready\n"
        job.send_signal(signal.SIGUSR1)
        assert job.stdout.readline() == "usr1\n"
        job.terminate()
        assert job.stdout.read() == "term\n"


def test_the_memory_limit_holds_inside(shared, images, on):
    done = shared.ogive("run", *on, "--image", images / "tool.tar", "--", "sh", "-c",
                        "dd if=/dev/zero bs=600M count=1 | sleep 60", status=137)
    assert "memory" in done.stderr


def test_a_terminal_reaches_inside(shared, images, on):
    terminal = Terminal(shared, *on, "--image", images / "tool.tar", "--", "sh")
    terminal.type(b"cat /etc/mark\r")
    terminal.expect(b"inside")
    terminal.resize(41, 133)
    terminal.type(b"until stty size | grep 41; do sleep 1; done; exit 4\r".replace(b"grep", b"busybox grep"))
    assert terminal.finish() == 4


def test_a_sif_goes_only_to_apptainer_and_may_lie_on_the_host(shared, images):
    for more in ([], ["--workdir", images]):
        done = shared.ogive("run", *more, "--image", images / "tool.sif", "--", "sh", "-c",
                            "cat /etc/mark; echo $OGIVE_HOST")
        assert done.stdout == "inside\napptainer\n"
    refusal = shared.ogive("run", "--label", "host=podman", "--image", images / "tool.sif", "--", "true", status=125)
    assert "Apptainer" in refusal.stderr


def test_the_owners_pause_reaches_inside_and_spares_a_shells_foreground(shared, images, on):
    config = shared.dir / f"a/{on[1][5:]}/cnagent.yaml"
    terminal = Terminal(shared, *on, "--image", images / "tool.tar", "--", "sh")
    terminal.type(b"cat /etc/mark; /bin/head -n 1 - /frozen-here/; exit 4\r")
    terminal.expect(b"inside")
    pid, = until(lambda: processes_under("/frozen-here"), "the command")

    def is_stopped():
        return "(stopped)" in Path(f"/proc/{pid}/status").read_text()

    run("cnagent", "pause", "--config", config)
    until(is_stopped, "the freeze")
    run("cnagent", "resume", "--config", config)
    until(lambda: not is_stopped(), "the thaw")
    assert is_alive(pid)
    terminal.type(b"still-yours\r")
    terminal.expect(b"frozen-here/: No such")
    assert terminal.finish() == 4
