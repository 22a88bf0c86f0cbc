"""The HTTP API of real daemons, beside the command line."""
import base64
import json
import re

import pytest

from api import DESCRIPTION, ROUTES, Api, check, events
from cluster import Cluster, Host
from programs import run, until

HOSTS = [Host("n1", "a", cores=32, cpu_used=lambda t: None if t == 6 * 86400 else 25 * (t // 900 % 2)),
         Host("n2", "a", cores=8, labels="zone=east"), Host("n10", "a", cores=8, gpus=1, gpu_type="t4"),
         Host("n3", "b", cores=8, labels="zone=west")]
SMALL = {"cpu": 1, "memory": "64Mi"}  # Without CPU of its own, a job starves on a busy machine.
# These move with the clock between two askings.
MOVING = {"age_seconds", "seconds_left", "history_seconds", "time", "all_in_seconds", "ends_in_seconds"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("api") / "cluster")
    try:
        yield made.start(HOSTS)
    finally:
        made.close()


@pytest.fixture(scope="module")
def api(shared):
    return Api.of(shared)


@pytest.fixture(scope="module")
def ann(shared, api):
    return api.issue(shared, "ann", "user")


def still(value):
    if isinstance(value, dict):
        return {key: None if key in MOVING else still(each) for key, each in value.items()}
    return [still(each) for each in value] if isinstance(value, list) else value


def cli(cluster, line, status=0):
    return cluster.json(*line.split(), via="a", status=status)


def agree(ask, cluster, line, status=0):
    """Reports and announcements may arrive between the two, so they get several tries."""
    for _ in range(50):
        answer, printed = ask(), cli(cluster, line, status)
        if still(answer) == still(printed):
            break
    assert still(answer) == still(printed)
    return answer


def test_the_description_is_served_and_names_the_keys_of_each_route(api):
    assert api.text("openapi.yaml") == DESCRIPTION.read_bytes()
    for route in ROUTES:
        with api.send(route.method, route.name, {"q" * 20: 1}) as response:
            error = json.load(response)["error"]
        assert response.status == 400 and "unknown key 'qqq" in error
        assert set(re.findall(r"\w+", error.partition("it takes")[2])) == route.keys, route.name
        if route.method == "POST":
            check(route.example, route.body["schema"])


def test_an_admin_invites_and_revokes(api, ann, tmp_path):
    ann.post("invite", {"kind": "host"}, 403)
    api.post("invite", {"kind": "host", "role": "admin"}, 400)
    spare, made = api.post("invite", {"kind": "host", "for": 60}), api.post("invite", {"kind": "user", "name": "joan"})
    assert made["command"] == f"ogive login {made['token']}"
    run("ogive", "login", made["token"], "--dir", tmp_path)
    api.post("invite", {"kind": "user", "name": "joan"}, 409)
    assert [each["id"] for each in api.get("invitations")["invitations"]] == [spare["id"]]
    api.post("revoke", {"kind": "invitation", "name": spare["id"]})
    api.post("revoke", {"kind": "user", "name": "joan"})
    assert "revoked" in run("ogive", "hosts", "--config", tmp_path / "client.yaml", status=1).stderr
    assert api.get("invitations")["invitations"] == []


def test_without_a_good_token_every_route_is_401(api):
    wrong = api.token[:-1] + ("0" if api.token[-1] != "0" else "1")
    calls = [(r.method, r.name, r.example) for r in ROUTES]
    calls += [("GET", "nothing", {}), ("DELETE", "hosts", {}), ("GET", "", {"token": api.token})]
    for method, name, keys in calls:
        for header in (None, "Bearer ", f"Bearer {wrong}", f"Basic {api.token}"):
            with api.send(method, name, keys, headers={"Authorization": header} if header else {}) as answer:
                assert answer.status == 401, (name, header)
                assert answer.headers["WWW-Authenticate"].startswith("Bearer")
                assert json.load(answer)["ok"] is False


def test_a_viewer_may_look_and_can_change_nothing(shared, api):
    viewer = api.issue(shared, api.get("whoami")["user"], "viewer")
    api.post("lease", {"id": "nightly", "cpu": 1})
    api.post("submit", {"id": "greeting", "command": ["true"], "cpu": 1000, "wait": "1d"})

    def state():
        return ([(each["id"], each["cpu"], each["state"]) for each in api.get("leases", all=1)["leases"]],
                [(job["id"], job["state"]) for job in api.get("jobs", all=1)["jobs"]],
                [(host["host"], host["state"]) for host in api.get("hosts")["hosts"]])

    before = state()
    for route in ROUTES:
        keys = {**route.example, **{"wait": {"timeout": "0"}, "batch": {"dry_run": False}}.get(route.name, {})}
        with viewer.send(route.method, route.name, keys) as response:
            text = response.read()
        if route.role == "viewer":
            assert response.status in (200, 202, 404), text
        else:
            assert response.status == 403 and b"may only look" in text, route.name
    tried = {act["action"] for act in api.get("activity")["activity"] if act["outcome"] == "denied"}
    assert tried == {"lease", "renew", "release", "submit", "cancel", "drain", "undrain", "forget", "catalog-add",
                     "cancel-all", "requeue", "catalog-remove", "service-apply", "service-scale", "service-delete",
                     "purge", "invite", "revoke"}
    for name, body in ("lease", {"cpu": "x"}), ("lease", {"template": "x"}), ("service/apply", {"template": "x"}):
        viewer.post(name, body, 403)
    assert "id" not in viewer.post("batch", {"tasks": [{"work": 5}], "dry_run": True})
    assert state() == before
    api.post("release", {"id": "nightly"})
    assert api.post("cancel", {"id": "greeting"}) == cli(shared, "cancel greeting")


def test_a_user_has_no_admins_powers(api, ann):
    admin = api.get("whoami")["owner"]
    assert [ann.get("whoami")[key] for key in ("owner", "role")] == ["ann@local", "user"]
    for route in ROUTES:
        if route.role == "admin":
            assert "admin" in ann.call(route.method, route.name, route.example, 403)["error"]
    api.post("lease", {"id": "mine", "cpu": 1})
    api.post("submit", {"id": "private", "command": ["echo", "secret"], **SMALL})
    api.get("wait", id="private")
    ann.post("release", {"id": "mine", "owner": admin}, 403)
    ann.post("cancel", {"id": "private", "owner": admin}, 403)
    ann.get("logs", 403, id="private", owner=admin)
    ann.get("logs", 403, id="private", owner=admin, follow=1, format="events")
    assert ann.get("jobs", id="private", owner=admin)["jobs"][0]["command"] == []
    ann.post("lease", {"id": "hers", "cpu": 1})
    assert api.post("release", {"id": "hers", "owner": "ann@local"})["leases"][0]["owner"] == "ann@local"
    api.post("release", {"id": "mine"})


def test_answers_are_those_of_the_commands(shared, api):
    body = {"id": "same", "cpu": "1500m", "memory": "1Gi@100%", "for": "2h", "labels": {"zone": "east"}}
    agree(lambda: api.post("lease", body), shared,
          "lease --id same --cpu 1500m --memory 1Gi@100% --for 2h --label zone=east")
    assert agree(lambda: api.post("renew", {"id": "same", "cpu": 2}), shared,
                 "renew same --cpu 2")["request"]["cpu"] == 2
    for name, flags in [("hosts", {}), ("hosts", {"site": "b"}), ("leases", {}), ("leases", {"all": ""}),
                        ("groups", {}), ("groups", {"hardware": ""}), ("groups", {"regions": ""}),
                        ("status", {}), ("audit", {}), ("audit", {"host": "n2"}), ("jobs", {"all": ""})]:
        line = " ".join([name, *(f"--{key} {value}" for key, value in flags.items())])
        agree(lambda: api.get(name, **flags), shared, line)
    for name, body, status, line, exit_status in [
            ("match", {"cpu": 4, "all": True}, 200, "match --cpu 4 --all", 0),
            ("match", {"cpu": 100, "tolerance": "1%"}, 200, "match --cpu 100 --tolerance 1%", 3),
            ("match", {"deadline": 900, "work": 60}, 200, "match --deadline 15m --work 60", 0),
            ("lease", {"gpu": 3}, 409, "lease --gpu 3", 3),
            ("lease", {"id": "same", "cpu": 7}, 409, "lease --id same --cpu 7", 2),
            ("renew", {"id": "same", "cpu": 100}, 409, "renew same --cpu 100", 3),
            ("explain", {"host": "a/n2", "cpu": 100}, 200, "explain a/n2 --cpu 100", 0),
            ("drain", {"host": "n3", "reason": "fan"}, 200, "drain n3 --reason fan", 0),
            ("undrain", {"host": "n3"}, 200, "undrain n3", 0),
            ("forget", {"host": "n3"}, 409, "forget n3", 3),
            ("release", {"id": "same"}, 200, "release same", 0),
            ("cancel", {"id": "never"}, 404, "cancel never", 2),
            ("match", {"cpu": 1, "site": "mars"}, 404, "match --cpu 1 --site mars", 2)]:
        agree(lambda: api.post(name, body, status), shared, line, exit_status)
    agree(lambda: next(events(api.send("GET", "watch", {"lines": 1})))[1], shared, "watch --lines 1")


def test_a_request_or_a_counter_offer_can_be_sent_back(api):
    first = api.post("match", {"cpu": "250m@99%", "memory": "1.5Gi", "tolerance": 0.1, "for": "90s", "gpu": 1,
                               "label": "gpu_type=t4", "site": "a", "policy": "pack"})
    assert first["ok"] and first["request"]["cpu_availability"] == 0.99
    assert api.post("match", first["request"]) == first == api.post("match", {"request": first["request"]})
    offer = api.post("match", {"cpu": 30})["counter_offer"]
    assert offer["cpu"] < 30 and api.post("match", offer)["ok"]


def test_the_implementation_that_fits_is_run(api):
    ways = [{"name": "big", "gpus": 4, "command": ["echo", "big"]}, {"name": "small", "cpu": 0.1}]
    taken = api.post("submit", {"implementations": ways, "command": ["echo", "small"]})
    assert api.get("wait", id=taken["id"])["implementation"] == "small"
    assert api.text("logs", id=taken["id"]) == b"small\n"
    assert api.post("match", taken["request"])["implementation"] == "small"


@pytest.mark.parametrize("method, path, body, status, cause", [
    ("POST", "match", '{"cpus": 1}', 400, "unknown key 'cpus'; did you mean 'cpu'?"),
    ("POST", "match", '{"memory": "16"}', 400, "memory: '16' has no unit"),
    ("POST", "match", '{"cpu": 1,}', 400, "not JSON: line 1, column 11"),
    ("POST", "match?cpu=1", "", 400, "in its body"),
    ("POST", "match", " " * (2 << 20), 413, ""),
    ("GET", "hosts?limit=0", None, 400, "limit: "),
    ("GET", "hosts?site=a&site=b", None, 400, "site is given twice"),
    ("GET", "hosts?search=%ff", None, 400, "not UTF-8"),
    ("GET", "history?host=n9", None, 404, "no host n9 is known"),
    ("GET", "logs?id=never", None, 404, "has no job never"),
    ("GET", "host", None, 404, "did you mean '/v1/hosts'?"),
    ("GET", "match", None, 405, "takes POST"),
], ids=lambda value: str(value)[:20])
def test_bad_input_names_its_cause(api, method, path, body, status, cause):
    with api.open(method, f"/v1/{path}", body) as response:
        assert response.status == status
        assert cause in response.read().decode()


def test_pages_join_up_and_filters_narrow(api):
    for host in ("n1", "n2", "n3"):
        api.post("lease", {"id": f"page-{host}", "cpu": 0.1, "label": f"host={host}"})
        api.get("wait", id=api.post("submit", {"command": ["true"], **SMALL})["id"])
    for name, key, fields, flags in [("hosts", "hosts", ["host"], {}), ("jobs", "jobs", ["id"], {}),
                                     ("leases", "leases", ["id", "host"], {"all": 1}),
                                     ("audit", "hosts", ["host"], {}), ("audit", "leases", ["id", "host"], {}),
                                     ("groups", "groups", ["site", "group"], {})]:
        pages = [api.get(name, limit=1, **flags)]
        while pages[-1]["next"]:
            pages.append(api.get(name, limit=1, after=pages[-1]["next"], **flags))
        joined = [[row[f] for f in fields] for page in pages for row in page[key]]
        assert len(pages) == pages[0]["rows"] > 1
        assert sorted(joined) == sorted([row[f] for f in fields] for row in api.get(name, **flags)[key])

    def names(**filters):
        return [host["host"] for host in api.get("hosts", **filters)["hosts"]]

    assert names(offset=1, limit=2) == ["n2", "n10"] and names(offset=9) == []
    assert names(search="N1") == ["n1", "n10"] and names(search="zone=", site="b") == ["n3"]
    assert names(state="lost") == [] and api.get("hosts", search="zone", limit=1)["rows"] == 2
    for host in ("n1", "n2", "n3"):
        api.post("release", {"id": f"page-{host}"})


def test_history_has_the_traces_values_and_its_gap(api):
    whole = api.get("history", host="n1")
    assert (whole["step_seconds"], whole["cpu_total"], whole["disk_free"]) == (900, 32, None)
    assert whole["cpu_free"][:672] == [None if i == 6 * 96 else (32, 24)[i % 2] for i in range(672)]
    assert set(whole["mem_free"]) == {64 << 30, None}
    coarse = api.get("history", host="a/n1", step="1h", **{"for": "12h"})
    assert coarse["cpu_free"] == [28] * 12
    assert coarse["start"] + 12 * 3600 == whole["start"] + 900 * len(whole["cpu_free"])


def test_a_job_is_submitted_awaited_and_read(shared, api):
    script = r"echo $WORD $OGIVE_ARRAY_INDEX; printf '\377' >&2; exit $OGIVE_ARRAY_INDEX"
    order = {"id": "pair", "command": ["sh", "-c", script], "env": {"WORD": "hi"}, "array": 2, **SMALL}
    taken = api.post("submit", order)
    again = shared.ogive("submit", "--json", "--id", "pair", "--env", "WORD=hi", "--array", 2, "--cpu", 1,
                         "--memory", "64Mi", "--", "sh", "-c", script, via="a")
    assert taken == json.loads(again.stdout)
    followed = api.text("logs", id="pair", follow=1, stream="stdout")
    assert sorted(followed.splitlines()) == [b"hi 0", b"hi 1"]
    assert agree(lambda: api.get("wait", id="pair"), shared, "wait pair", 1)["status"] == 1
    agree(lambda: api.get("jobs", id="pair"), shared, "jobs pair")
    assert api.text("logs", id="pair") == b"hi 0\n\xff\nhi 1\n\xff\n"
    out, err, end = events(api.send("GET", "logs", {"id": "pair", "task": 1, "format": "events"}))
    assert out == ("output", {"index": 1, "round": 0, "rank": 0, "stream": "stdout", "offset": 0, "text": "hi 1\n"})
    assert base64.b64decode(err[1]["base64"]) == b"\xff" and (end[0], end[1]["state"]) == ("end", "failed")
    assert "tasks 0 to 1" in api.get("logs", 400, id="pair", task=2)["error"]
    api.post("submit", {**order, "array": 3}, 409)
    assert api.post("submit", {"command": ["true"], "cpu": 100, "wait": 0}, 409)["counter_offer"]


def test_a_wait_ends_with_its_time_or_with_a_cancel(api):
    job = api.post("submit", {"command": ["sh", "-c", "echo up; exec sleep 600"], **SMALL})["id"]
    with api.send("GET", "logs", {"id": job, "follow": 1, "format": "events"}) as response:
        stream = events(response)
        assert next(stream)[1]["text"] == "up\n"
        assert api.get("wait", 202, id=job, timeout="50ms")["state"] == "running"
        api.post("cancel", {"id": job})
        assert [(name, data["cause"]) for name, data in stream] == [("end", "cancelled")]


def test_run_takes_stdin_and_loses_no_output(api):
    order = {"command": ["sh", "-c", "wc -c; seq 700000; exit 3"], "stdin": "x" * 300000, **SMALL}
    with api.send("POST", "run", order) as response:
        *output, (last, job) = events(response)
    assert "".join(data["text"] for _, data in output) == "".join(f"{n}\n" for n in [300000, *range(1, 700001)])
    assert (last, job["status"], job["id"]) == ("end", 3, response.headers["Ogive-Job"])
    assert api.post("run", {"command": ["true"], "cpu": 100}, 409)["reasons"]


def test_text_from_several_tasks_has_whole_lines(api):
    script = r"head -c 5M /dev/zero | tr '\0' $OGIVE_ARRAY_INDEX; printf e >&2; printf '\nend'"
    order = {"id": "long", "command": ["sh", "-c", script], "array": 2, "format": "text", **SMALL}
    for text in api.send("POST", "run", order).read(), api.text("logs", id="long"):
        lines = sorted((bytes(set(line)) if len(line) > 9 else line, len(line)) for line in text.splitlines())
        assert lines == [(b"0", 5 << 20), (b"1", 5 << 20), (b"e", 1), (b"e", 1), (b"end", 3), (b"end", 3)]


def test_a_run_in_text_says_when_it_fails(api):
    def text(name, *command, **more):
        order = {"id": name, "command": command, "format": "text", "label": "host=n2", "stdin": "", **SMALL, **more}
        return api.send("POST", "run", order).read().decode()

    assert text("t1", "sh", "-c", "cat; echo hi; exit 7") == "hi\nogive: job t1 exited with 7 on a/n2\n"
    assert "cannot run 'no-such': command not found" in text("t2", "no-such")
    assert text("t3", "false", stream="stdout") == text("t4", "true") == ""


def test_a_batch_is_planned_as_by_the_command_and_runs(shared, api, tmp_path):
    (tmp_path / "t.csv").write_text("work,argument\n60,a\n5m,b\n1.5,c\n")
    tasks = [{"work": 60, "argument": "a"}, {"work": "5m", "argument": "b"}, {"work": 1.5, "argument": "c"}]
    order = {"tasks": tasks, "command": ["echo"], "cpu": 4}
    plan = agree(lambda: api.post("batch", {**order, "dry_run": True}), shared,
                 f"batch {tmp_path}/t.csv --cpu 4 --dry-run")
    assert api.post("batch", {**order, "id": "bag"})["makespan"] == plan["makespan"] == 75
    assert api.get("wait", id="bag")["state"] == "done" and api.text("logs", id="bag") == b"a\nb\nc\n"
    assert api.post("batch", {**order, "id": "bag"}) == {"ok": True, "id": "bag"}
    assert api.post("batch", {**order, "cpu": 100}, 409)["reasons"]


def test_a_forecast_is_that_of_the_command(shared, api):
    made = agree(lambda: api.get("forecast", host="n1", step="6h", horizon="1d"), shared,
                 "forecast n1 --step 6h --horizon 1d")
    assert made["forecast"] == pytest.approx([4] * 4, abs=0.1)
    assert "lengthen step" in api.get("forecast", 400, host="n1", horizon=10 ** 9)["error"]
    api.get("forecast", 409, host="n1", resource="disk")


def test_a_service_is_applied_scaled_and_deleted(shared, api, ann):
    spec = {"name": "idle", "command": ["sleep", "600"], "cpu": 0.1, "memory": 64 << 20, "period": 3600,
            "health": {"check": "none", "every": 0.1}, "stop_delay": 0, "rollout": {"steady": 0}}
    try:
        assert api.post("service/apply", {"spec": spec, "wait": 60})["service"]["state"] == "ready"
        agree(lambda: api.get("service/list"), shared, "service list")
        agree(lambda: api.get("service/show", name="idle"), shared, "service show idle")
        agree(lambda: api.get("service/show", name="idle", endpoints=1), shared, "service show idle --endpoints")
        agree(lambda: api.post("service/report", {"name": "idle", "rate": 5, "latency": 0.08}), shared,
              "service report idle --rate 5 --latency 80ms")
        ann.post("service/delete", {"name": "idle", "owner": api.get("whoami")["owner"]}, 403)
        api.post("service/scale", {"name": "idle", "replicas": 2, "cpu": 100, "wait": "1ms"}, 202)
        assert "cpu" in api.post("service/apply", {"spec": {**spec, "cpu": "much"}}, 400)["error"]
    finally:
        assert api.post("service/delete", {"name": "idle"})["result"] == "deleted"
    until(lambda: not api.get("service/list")["services"], "its replicas to stop")
    api.get("service/show", 404, name="idle")


def test_a_template_is_fetched_and_overridden(shared, api, tmp_path):
    (tmp_path / "small.yaml").write_text("cpu: 2\nmemory: 64Mi\ncommand: [echo, templated]\n")
    shared.ogive("catalog", "add", "small", tmp_path / "small.yaml", via="a")
    found = agree(lambda: api.post("match", {"template": "small", "cpu": 1}), shared,
                  "match --template small --cpu 1")
    assert (found["request"]["cpu"], found["request"]["memory"]) == (1, 64 << 20)
    assert api.send("POST", "run", {"template": "small", "format": "text"}).read() == b"templated\n"
    assert "not a service" in api.post("service/apply", {"template": "small"}, 400)["error"]
    api.post("lease", {"template": "never"}, 404)


def test_announcements_stream_until_the_token_is_revoked(shared, api):
    guest = api.issue(shared, "guest", "viewer")
    with guest.send("GET", "watch", {}) as response:
        assert response.headers["Content-Type"] == "text/event-stream"
        stream = events(response)
        assert {next(stream)[1]["site"] for _ in range(2)} == {"a", "b"}
        api.post("drain", {"host": "n3"})
        until(lambda: (line := next(stream)[1])["site"] == "b" and line["serving"] == 0, "the drain")
        api.post("undrain", {"host": "n3"})
        shared.ogive("token", "revoke", "--user", "guest")
        assert list(stream)[-1] == ("failure", {"ok": False, "error": "the token has been revoked"})
    guest.get("hosts", 401)
    api.get("hosts")


def test_the_catalog_usage_and_activity_are_those_of_the_commands(shared, api, ann):
    api.post("catalog/add", {"name": "tiny", "text": "cpu: 0.25\n", "description": "A quarter"})
    assert "text:1: memory" in api.post("catalog/add", {"name": "tiny", "text": "memory: 16"}, 400)["error"]
    assert agree(lambda: ann.get("catalog/show", name="tiny"), shared, "catalog show tiny")["text"] == "cpu: 0.25\n"
    agree(lambda: api.get("catalog"), shared, "catalog")
    ann.post("lease", {"template": "tiny", "id": "counted"})
    rows = agree(lambda: api.get("usage"), shared, "usage")["usage"]
    assert [row["held"]["cpu"] for row in rows if row["who"] == "ann@local"] == [0.25]
    assert agree(lambda: api.get("leases", idle=1), shared, "leases --idle")["leases"] == []
    ann.post("release", {"id": "counted"})
    api.post("catalog/remove", {"name": "tiny"})
    api.get("catalog/show", 404, name="tiny")
    acts = agree(lambda: api.get("activity", user="ann", last=2), shared, "activity --user ann --last 2")["activity"]
    assert [(act["action"], act["subject"]) for act in acts] == [("release", "counted"), ("lease", "counted")]
