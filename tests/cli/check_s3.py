"""For `make check-s3`: a scheduler that keeps its blobs in SeaweedFS, on a loopback of its own."""
import json
import os
import signal
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest

from cluster import Host, write_trace
from folders import contents, make, noise
from ports import free_address
from programs import until

MIB = 1 << 20
KEY, SECRET = "ogive-check", "s3cr3t/+:key"


class Seaweed:
    def __init__(self, folder):
        self.dir, self.process = folder, None
        self.ports = {f"{part}.port{kind}": free_address().split(":")[1]
                      for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")}
        self.endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"
        user = {"name": "ogive", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))

    def put(self, path, body=""):
        signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"{KEY}:{SECRET}"]
        headers = ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-H", "Content-Type: text/plain"]
        return subprocess.run(["curl", "-sf", "-X", "PUT", *signed, *headers, "-d", body, f"{self.endpoint}/{path}"],
                              capture_output=True).returncode == 0

    def start(self):
        with open(self.dir / "log", "a") as log:
            self.process = subprocess.Popen(
                [os.environ["WEED"], "server", "-s3", f"-dir={self.dir}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
                 "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100", "-s3.port.iceberg=0",
                 f"-s3.config={self.dir}/s3.json", *(f"-{name}={port}" for name, port in self.ports.items())],
                stdout=log, stderr=log, cwd=self.dir)
        until(lambda: [self.put("jobs"), self.put("jobs/ready", "yes")][1], "SeaweedFS to take an object")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def objects(self, folder):
        """Asks the filer, so that the scheduler's own listing is not its judge."""
        url = f"http://127.0.0.1:{self.ports['filer.port']}/buckets/jobs/{urllib.parse.quote(folder)}/?limit=100000"
        try:
            with urllib.request.urlopen(urllib.request.Request(url, headers={"Accept": "application/json"})) as answer:
                return [entry["FileSize"] for entry in json.load(answer)["Entries"] or []]
        except urllib.error.HTTPError as error:
            assert error.code == 404
            return []


@pytest.fixture(scope="module")
def seaweed(own_loopback):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        made = Seaweed(Path(folder))
        try:
            made.start()
            yield made
        finally:
            made.kill()


class Site:
    def __init__(self, bench, seaweed, folder, **s3):
        self.scheduler, *others = bench.site(jobs={"enabled": True},
                                             replay={"trace": str(write_trace(bench.dir / "trace", [Host("n1")]))})
        (self.scheduler.dir / "secret").write_text(f"\ufeff{SECRET}\r\n")
        self.scheduler.keys["files"] = {"store": f"s3://jobs/{folder}", "s3": {
            "endpoint": seaweed.endpoint, "access_key": KEY, "secret_file": "secret", **s3}}
        for daemon in self.scheduler, *others:
            daemon.start()
        self.ann = bench.client(self.scheduler, "a/user/ann")
        self.ann.await_host("n1")
        self.objects = lambda: seaweed.objects(f"{folder}/a/s/ann@a/blobs")

    def stored_bytes(self):
        return self.ann.json("usage")["storage"][0]["bytes"]

    def submit(self, script, *args, status=0):
        return self.ann.run("submit", "--json", "--cpu", 1, *args, "--", "sh", "-c", script, status=status)

    def finish(self, script, *args):
        answer = json.loads(self.submit(script, *args).stdout)
        self.ann.run("wait", answer["id"])
        return answer


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path / "here", {"data/big": noise(20 * MIB), "data/small": "small"}))
    return tmp_path / "here"


def test_inputs_and_results_are_in_the_bucket_until_they_are_purged(bench, seaweed, here):
    site = Site(bench, seaweed, "odd folder/\u00e9")
    job = site.finish("tr a b <data/big >changed", "--in", "data")["id"]
    assert 40 * MIB < sum(site.objects()) < 41 * MIB
    assert not [path for path in site.scheduler.dir.rglob("*") if path.parent.name == "blobs"]

    before = site.stored_bytes()
    site.scheduler.stop(signal.SIGKILL)
    site.scheduler.start()
    until(lambda: site.stored_bytes() == before, "the bucket to be measured")
    site.ann.run("fetch", job, "--to", "back")
    assert contents(here / "back") == {"changed": noise(20 * MIB).replace(b"a", b"b")}
    again = site.finish("true", "--in", "data")
    assert again["inputs"]["sent"] == 0

    site.ann.run("purge", job)
    assert 20 * MIB < sum(site.objects()) < 21 * MIB
    site.ann.run("purge", again["id"])
    assert site.objects() == [] and site.stored_bytes() == 0


def test_a_listing_of_several_pages_is_read_to_its_end(bench, seaweed, here):
    site = Site(bench, seaweed, "pages")
    with open(here / "blocks", "wb") as file:
        for n in range(1100):
            file.write(str(n).encode().ljust(MIB // 2))
    site.submit("true", "--in", "blocks", "--label", "host=none", "--wait", 0, status=3)
    assert len(site.objects()) > 1100
    site.ann.run("purge", "--uploads")
    assert site.objects() == []


def test_a_wrong_secret_is_named_and_a_reload_mends_it(bench, seaweed, here):
    site = Site(bench, seaweed, "secrets", secret_file=str(make(here, {"secret": "wrong"}) / "secret"))
    site.scheduler.await_log("403 SignatureDoesNotMatch")
    assert "403" in site.submit("true", "--in", "data", status=1).stderr
    make(here, {"secret": SECRET})
    site.scheduler.reload()
    site.finish("test -s data/big", "--in", "data")
    assert SECRET not in site.scheduler.log()


def test_a_task_ends_only_when_the_store_is_back_and_has_its_results(bench, seaweed, here):
    site = Site(bench, seaweed, "outage")
    with tempfile.TemporaryDirectory() as signs:
        os.chmod(signs, 0o777)
        script = f"until [ -e {signs}/go ]; do sleep 0.1; done; echo 42 >answer; touch {signs}/done"
        job = json.loads(site.submit(script).stdout)["id"]
        until(lambda: site.ann.json("jobs", job)["jobs"][0]["state"] == "running", "the job")
        seaweed.kill()
        Path(signs, "go").touch()
        until(Path(signs, "done").exists, "the command to end")
    assert "cannot reach the S3 store" in site.submit("true", "--in", "data", status=1).stderr
    assert site.ann.json("jobs", job)["jobs"][0]["state"] == "running"
    seaweed.start()
    site.ann.run("wait", job)
    site.ann.run("fetch", job, "--to", "back")
    assert contents(here / "back") == {"answer": b"42\n"}
