"""Inputs and results as a user meets them: at the command line, and over HTTP."""
import hashlib
import http.client
import io
import json
import os
import re
import struct
import subprocess
import tarfile
import zipfile

import pytest

from api import Api
from cluster import Cluster, Host
from folders import contents, facts, make, noise
from programs import BIN, PATIENCE_S, run, until

MIB = 1 << 20
SMALL = ["--cpu", 1, "--memory", "64Mi"]
ORDER = {"cpu": 1, "memory": "64Mi"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("files") / "cluster")
    try:
        yield made.start([Host("n1", "a", cores=4), Host("n2", "a", cores=4)])
    finally:
        made.close()


@pytest.fixture(scope="module")
def api(shared):
    return Api.of(shared)


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "here"


def finished(cluster, *args):
    """The id of a job that has been submitted and has ended."""
    job = cluster.ogive("submit", *SMALL, *args).stdout.strip()
    cluster.ogive("wait", job, status=None)
    return job


def stored_bytes(cluster):
    return cluster.json("usage")["storage"][0]["bytes"]


def odd_folder(here):
    data = make(here / "data", {"a.csv": "1,2\n", "sub/deep/b": noise(3 * MIB + 1), "empty": "", "sub.txt": "x",
                                "tool": "#!/bin/sh\n", "na me\n\u00e9": "odd", os.fsdecode(b"latin\xe9"): "old"})
    (data / "nothing").mkdir()
    (data / "link").symlink_to("sub/deep/b")
    (data / "a.csv").chmod(0o440)
    os.utime(data / "a.csv", (0, 1e9))
    return data


def test_a_folder_comes_back_as_it_went(shared, here):
    data = odd_folder(here)
    make(here, {"copy.sh": "#!/bin/sh\ncp -a data copy; LC_ALL=C ls; touch $TMPDIR/t $HOME/h; exit 7\n", "secret": "x"})
    done = shared.ogive("run", *SMALL, "--in", "data", "--", "./copy.sh", status=7)
    assert done.stdout.split() == ["copy", "copy.sh", "data"]
    hint, = done.stderr.splitlines()
    shared.ogive(*hint.partition(": ogive ")[2].split(), "--to", "back")
    assert os.listdir(here / "back") == ["copy"]
    assert contents(here / "back/copy") == contents(data)
    assert facts(here / "back/copy") == facts(data)

    job = hint.split()[-1]
    rows = {row["path"]: row for row in shared.json("files", job)["files"]}
    assert rows["copy/a.csv"] == {"task": 0, "path": "copy/a.csv", "bytes": 4,
                                  "sha256": hashlib.sha256(b"1,2\n").hexdigest()}
    assert len(rows) == 7 and "copy/na me\\x0a\u00e9" in shared.ogive("files", job).stdout
    assert "8 files of results (3 MiB)" in shared.ogive("jobs", job).stdout

    before = stored_bytes(shared)
    assert shared.json("purge", job) == {"ok": True, "id": job}
    assert stored_bytes(shared) < before - 3 * MIB
    assert shared.json("files", job)["purged"] and "purged" in shared.ogive("fetch", job, status=1).stderr


def test_what_the_store_has_is_not_sent_again(shared, here):
    make(here, {"big": noise(8 * MIB, 1), "logs/a.log": noise(MIB, 2), "logs/keep": "k"})
    inputs = ["--in", "big", "--in", "logs", "--exclude", "*.log"]

    def submit():
        return json.loads(shared.ogive("submit", "--json", *SMALL, *inputs, "--", "true").stdout)["inputs"]

    first = submit()
    assert (first["files"], first["bytes"]) == (2, 8 * MIB + 1) and first["sent"] > 8 * MIB
    assert submit()["sent"] == 0
    with open("big", "r+b") as file:
        file.write(b"changed")
    assert 0 < submit()["sent"] < MIB


def test_an_argument_that_names_a_file_here_gets_a_hint(shared, here):
    make(here, {"a.py": "", "my data.csv": "", "sent": "", "../up/run.sh": "#!/bin/sh\necho ran\n"})
    done = shared.ogive("run", *SMALL, "--in", "sent", "--", "echo", "a.py", "--from=sent", "my data.csv", "none")
    assert done.stderr.endswith("add --in a.py --in 'my data.csv'\n")
    assert shared.ogive("run", *SMALL, "--", "../up/run.sh").stdout == "ran\n"
    assert "chmod +x" in shared.ogive("run", *SMALL, "--", "./a.py", status=126).stderr
    assert "put sh -c before" in shared.ogive("run", *SMALL, "--", "echo hi", status=127).stderr
    assert shared.ogive("run", *SMALL, "--workdir", "/", "--", "echo", "a.py").stderr == ""


def test_a_fetch_replaces_only_what_it_was_told_to(shared, here):
    make(here, {"a.txt": "mine", "b.dat": "mine", "../outside/kept": "kept"})
    script = "mkdir d; echo job | tee a.txt b.dat d/c; ln -s /etc/passwd out"
    shared.ogive("run", *SMALL, "--out", "*.txt", "--", "sh", "-c", script)
    assert contents(here) == {"a.txt": b"job\n", "b.dat": b"mine"}

    job = finished(shared, "--", "sh", "-c", script)
    (here / "d").symlink_to("../outside")
    done = shared.ogive("fetch", job, "--json", status=1)
    assert "b.dat was not fetched" in done.stderr and "through a link" in done.stderr
    assert {"ok": False, "same": 1, "kept": 2, "links_left_out": 1}.items() <= json.loads(done.stdout).items()
    assert contents(here) == {"a.txt": b"job\n", "b.dat": b"mine", "d": "../outside"}
    shared.ogive("fetch", job, "--force")
    assert contents(here) == dict.fromkeys(["a.txt", "b.dat", "d/c"], b"job\n")
    assert contents(here / "../outside") == {"kept": b"kept"}


def test_each_task_of_a_batch_has_its_own_inputs_and_results(shared, here):
    make(here, {"tasks.csv": "work,argument,in\n1,x,x\n1,y z,y z\n1,more,x more\n", "x": "1", "y z": "2", "more/m": "3",
                "list.sh": '#!/bin/sh\nfound=$(ls); echo $found >seen; echo "$1" >own-$OGIVE_ARRAY_INDEX\n'})
    wanted = ["--out", "seen", "--out", "own-*"]
    done = shared.ogive("batch", "tasks.csv", *SMALL, "--id", "own", *wanted, "--", "./list.sh")
    assert "not sent" not in done.stderr
    assert [(here / f"{task}/seen").read_text() for task in range(3)] == ["list.sh x\n", "list.sh y z\n",
                                                                          "list.sh more x\n"]
    assert "tasks 0 and 1 both left seen" in shared.ogive("fetch", "own", "--flat", "--to", "all", status=1).stderr
    assert not (here / "all").exists()
    shared.ogive("fetch", "own", "--task", 1, "--flat", "--to", "one")
    assert contents(here / "one") == {"seen": b"list.sh y z\n", "own-1": b"y z\n"}


def test_ranks_that_leave_the_same_name_are_kept_apart(shared, here):
    shared.ogive("fetch", finished(shared, "--count", 2, "--", "sh", "-c", "echo $OGIVE_RANK >r"))
    assert contents(here) == {"r": b"0\n", "rank-1/r": b"1\n"}


def test_bad_inputs_are_named_and_leave_nothing(shared, here):
    make(here, {"a/same": "1", "b/same": "2", "closed/file": "x", "0first": noise(32 * MIB, 3)})
    (here / "closed/file").chmod(0)
    without_privileges = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    before = stored_bytes(shared), shared.json("jobs")["jobs"][-1:]
    for args, words in [(["--in", "missing"], "missing"), (["--in", "closed"], "closed/file: Permission denied"),
                        (["--in", here / "a/same", "--in", here / "b/same"], "same"),
                        (["--in", "0first", "--in", "/proc/self/status"], "changed while it was being read"),
                        (["--in", "0first", "--disk", "1Mi"], "--disk is 1 MiB"),
                        (["--in", "a", "--workdir", "/"], "nothing is copied"), (["--out", "../x"], "not in the job's"),
                        (["--checkpoint", "/x"], "not in the job's"),
                        (["--checkpoint-every", "1m"], "needs --checkpoint")]:
        assert words in run("ogive", "submit", "--config", shared.config(), *args, "--", "true", status=2,
                            within=without_privileges).stderr
    assert stored_bytes(shared) == before[0]
    assert [job["id"] for job in shared.json("jobs")["jobs"][-1:]] == [job["id"] for job in before[1]]


def test_transfers_show_progress_and_outlive_their_scheduler(cluster, here):
    cluster.start([Host("n1", "a")])
    big = noise(64 * MIB, 4)
    make(here, {"big": big})

    def with_a_crash(command, *args):
        with subprocess.Popen([BIN / "ogive", command, "--config", cluster.config(), "--json", *args], text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as client:
            next(line for line in client.stderr if re.search(r"ing: .* of 64 MiB \([345]\d%\)", line))
            cluster.kill("a/snschedd")
            cluster.up()
            return json.loads(client.communicate(timeout=PATIENCE_S)[0])

    answer = with_a_crash("submit", "--cpu", "1", "--in", "big", "--", "mv", "big", "moved")
    assert len(big) < answer["inputs"]["sent"] < 1.25 * len(big)
    cluster.ogive("wait", answer["id"])
    assert with_a_crash("fetch", answer["id"], "--to", "back")["ok"]
    assert contents(here / "back") == {"moved": big}


def packed(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


def zipped(files):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100750 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return body.getvalue()


def tarred(*members):
    """Each is a name, a content, and what else its header has."""
    body = io.BytesIO()
    with tarfile.open(fileobj=body, mode="w") as archive:
        for name, content, header in members:
            entry = tarfile.TarInfo(name)
            for key, value in {"size": len(content), **header}.items():
                setattr(entry, key, value)
            archive.addfile(entry, io.BytesIO(content))
    return body.getvalue()


def ended(api, inputs, script, **keys):
    job = api.post("submit", {"inputs": inputs["inputs"], "command": ["sh", "-c", script], **ORDER, **keys})["id"]
    assert api.get("wait", id=job)["state"] == "done"
    return job


def test_an_archive_goes_in_and_comes_out_over_http(shared, api, here):
    data = odd_folder(here)
    os.link(data / "sub/deep/b", data / "hard")
    with open(data / "sparse", "wb") as file:
        file.write(b"start")
        file.truncate(2 * MIB)
    body = packed(here, "tar", "-cSz", "data")
    inputs = api.upload(iter([body[:100], body[100:]]))
    assert (inputs["files"], inputs["bytes"]) == (10, 8 * MIB + 23)
    job = ended(api, inputs, "cp -a data copy")
    assert api.get("files", id=job) == shared.json("files", job)
    assert [(len(page["files"]), page["more"]) for page in (api.get("files", id=job, limit=n) for n in (2, 10))] == [
        (2, True), (9, False)]

    for form in "tar", "tar.gz":
        (here / form).mkdir()
        subprocess.run(["tar", "-xp" + "z" * ("gz" in form), "-C", form], check=True,
                       input=api.text("fetch", id=job, format=form))
        assert contents(here / form / "copy") == contents(data) and facts(here / form / "copy") == facts(data)
    with zipfile.ZipFile(io.BytesIO(api.text("fetch", id=job, format="zip"))) as archive:
        assert archive.read("copy/hard") == noise(3 * MIB + 1) and archive.read("copy/na me\n\u00e9") == b"odd"
        assert archive.read("copy/latin\\xe9") == b"old"

    with api.send("GET", "fetch", {"id": job, "path": "copy/na me\n\u00e9"}) as response:
        assert response.read() == b"odd" and response.headers["Content-Length"] == "3"
        assert response.headers["Content-Disposition"] == "attachment; filename*=UTF-8''na%20me%0A%C3%A9"
    for path, content in ("hard", noise(3 * MIB + 1)), ("empty", b""), ("latin\\xe9", b"old"):
        assert api.text("fetch", id=job, path=f"copy/{path}") == content
    api.get("fetch", 404, id=job, path="copy/sub")

    other = api.issue(shared, "bob", "user")
    theirs = {"id": job, "owner": api.get("whoami")["owner"]}
    for name in "files", "fetch":
        other.get(name, 403, **theirs)
    other.post("purge", theirs, 403)
    other.post("submit", {"inputs": inputs["inputs"], "command": ["true"]}, 404)
    api.post("purge", {"id": job})
    api.get("fetch", 410, id=job)


def test_a_file_or_a_zip_is_an_input_of_a_job_or_of_one_task(api):
    script = api.upload(b"#!/bin/sh\ncat d/* >out; ./d/tool\n", name="bin/go", executable=1)
    own = [api.upload(zipped({"d/tool": "#!/bin/sh\n", "d/\u00e9": text}))["inputs"] for text in "ab"]
    job = api.post("batch", {"tasks": [{"work": 1, "inputs": each} for each in own], "inputs": script["inputs"],
                             "command": ["bin/go"], **ORDER})["id"]
    assert api.get("wait", id=job)["state"] == "done"
    assert "needs a task" in api.get("fetch", 400, id=job, path="out")["error"]
    assert api.text("fetch", id=job, path="out", task=1) == b"#!/bin/sh\nb"
    with tarfile.open(fileobj=io.BytesIO(api.text("fetch", id=job))) as archive:
        assert {"0/out", "1/out"} <= set(archive.getnames())
    api.get("fetch", 409, id=job, flat=1)


def test_a_bad_archive_is_named_and_leaves_nothing(shared, api):
    large = ("large", noise(6 * MIB, 5), {})
    understated = zipped({"bomb": bytes(4 * MIB)}).replace(struct.pack("<I", 4 * MIB), struct.pack("<I", 10))
    before = stored_bytes(shared)
    for body, words in [(b"plain text", "no tar or zip archive"), (b"", "no tar or zip archive"),
                        (tarred(), "empty"), (tarred(large)[:5 * MIB], "damaged"),
                        (understated, "past its stated size"), (zipped({"a": "a"})[:-30], "damaged"),
                        (tarred(large, ("../up", b"", {})), "outside"), (tarred(("/top", b"", {}), large), "outside"),
                        (tarred(("l", b"", {"type": tarfile.SYMTYPE, "linkname": "/tmp"}), ("l/f", b"", {})), "both"),
                        (tarred(("h", b"", {"type": tarfile.LNKTYPE, "linkname": "/etc/passwd"})), "no earlier file"),
                        (tarred(("pipe", b"", {"type": tarfile.FIFOTYPE})), "no file, folder or link")]:
        assert words in api.upload(body, 400)["error"]
    assert "outside" in api.upload(b"x", 400, name="../x")["error"]
    assert stored_bytes(shared) == before
    headers = {"Authorization": f"Bearer {api.token}", "Expect": "100-continue", "Content-Length": str(2 << 40)}
    assert api.open("PUT", "/v1/upload?name=x", headers=headers).status == 413


def test_stalled_uploads_are_bounded_and_end_with_their_clients(shared, api):
    user = api.issue(shared, "slow", "user")
    links = [http.client.HTTPConnection(api.address, timeout=PATIENCE_S) for _ in range(8)]
    headers = {"Authorization": f"Bearer {user.token}", "Content-Length": 9}
    for link in links:
        link.request("PUT", "/v1/upload?name=x", b"part", headers)

    def status():
        with user.send("PUT", "upload", {"name": "x"}, body=b"x") as response:
            return response.status

    until(lambda: status() == 429, "the limit")
    api.upload(b"x", name="x")
    for link in links:
        link.close()
    until(lambda: status() == 200, "room")


@pytest.mark.parametrize("command, option", [(["submit"], "--in"), (["submit"], "--out"), (["batch", "a.csv"], "--in")])
def test_a_pattern_that_the_shell_expanded_does_not_become_the_command(shared, here, command, option):
    for name in ("a.csv", "b.csv"):
        (here / name).write_text("work\n1\n")
    refusal = shared.ogive(*command, option, "a.csv", "b.csv", "--", "true", status=2).stderr
    assert f"{option} takes one" in refusal and "b.csv would be run as the command" in refusal


def test_a_lone_out_that_matched_nothing_is_named_when_fetching(shared):
    job = shared.ogive("submit", *SMALL, "--out", "res.csv", "--", "touch", "result.csv").stdout.strip()
    shared.ogive("wait", job)
    assert shared.ogive("fetch", job).stderr == "ogive: the job made or changed no file that --out res.csv matches\n"


def test_a_round_that_is_cancelled_leaves_the_results_of_one_that_succeeded(shared, here):
    script = "echo $OGIVE_ROUND >made; echo up; [ $OGIVE_ROUND = 0 ] || sleep 600"
    job = shared.ogive("submit", *SMALL, "--", "sh", "-c", script).stdout.strip()
    shared.ogive("wait", job)
    shared.ogive("requeue", job)
    until(lambda: shared.ogive("logs", job).stdout.count("up") == 2, "its second round")
    shared.ogive("cancel", job)
    assert "an earlier one's" in shared.ogive("fetch", job).stderr
    assert (here / "made").read_text() == "0\n"
    assert shared.json("jobs", job)["jobs"][0]["stored"]["files"] == 1


def test_a_purged_job_says_so_once_and_is_not_run_again(shared):
    submit = ("submit", *SMALL, "--id", "gone", "--array", "2", "--", "echo", "x")
    shared.ogive(*submit)
    shared.ogive("wait", "gone")
    shared.ogive("purge", "gone")
    assert shared.ogive("logs", "gone", status=1).stderr == "ogive: the output of job gone has been purged\n"
    assert "has ended already" in shared.ogive(*submit).stderr


def test_an_out_that_matched_nothing_is_named_though_others_did(shared, here):
    done = shared.ogive("run", *SMALL, "--out", "*.txt", "--out", "modle.bin", "--out", "plots/", "--",
                        "sh", "-c", "mkdir plots; touch plots/a.txt model.bin")
    assert done.stderr == "ogive: the job made or changed no file that --out modle.bin matches\n"
    assert (here / "plots/a.txt").exists()


def test_an_option_after_the_command_is_said_to_be_ogives(shared, here):
    assert "--name is taken as Ogive's option" in shared.ogive("run", *SMALL, "echo", "--name=x").stderr
    done = shared.ogive("run", "--name", "echo", *SMALL, "--", "echo", "--name=x")
    assert (done.stdout, done.stderr) == ("--name=x\n", "")
