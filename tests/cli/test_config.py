"""The daemons' command lines and config files."""
import re
import shutil

import pytest

from cluster import Host, write_trace
from daemons import ROLES
from ports import free_address
from programs import ROOT, run

LEAST = {"cnagent": "gateways: 127.0.0.1:1\nstate_dir: state\n",
         "gnaggd": "schedulers: 127.0.0.1:1\nannouncement_log: announcements\n",
         "snschedd": "state_dir: state\nannouncement_log: announcements\n"}


@pytest.mark.parametrize("program", ROLES)
def test_the_manual_has_every_key_and_default_of_the_help(program):
    assert re.fullmatch(rf"{program} \d+\.\d+\.\d+\n", run(program, "--version").stdout)
    listing = run(program, "--help").stdout.partition("Config keys")[2]
    rows = re.findall(r"^  ([a-z_.]+)  (.*)$", listing, re.M)
    assert len(rows) > 15
    manual = [line.split("|") for line in (ROOT / "docs/reference/configuration.md").read_text().splitlines()
              if line.startswith("| `")]
    for key, text in rows:
        default = re.search(r"\(default (.*)\)", text)
        default = default[1].replace(f"{program}-", "NAME-") if default else ""
        assert any(f"`{key}`" in row[1] and default in row[2].replace("`", "") and ("*" in row[1]) == text.endswith("*")
                   for row in manual), key


@pytest.mark.parametrize("program, lines, message", [
    ("cnagent", "max_laese: 1d", "unknown key 'max_laese'; did you mean 'max_lease'?"),
    ("cnagent", "reserve: {memory: 16}", "reserve.memory: "),
    ("cnagent", "slot: 1500ms", "slot: use a whole number of seconds"),
    ("cnagent", "confidence: 100%", "confidence: use at least 50%"),
    ("cnagent", "idle_watts: 100", "idle_watts: it needs peak_watts as well"),
    ("cnagent", "gpu_idle_watts: 90\ngpu_peak_watts: 30", "gpu_idle_watts: 90 is more than the 30 of"),
    ("cnagent", "speed: 0", "speed: 0 is not from"),
    ("cnagent", "peak_watts: 300W", "peak_watts: '300W' is not a plain number"),
    ("cnagent", "gpus: 65", "gpus: a host can offer up to 64"),
    ("cnagent", "labels: {host: other}", "labels: every host has the label 'host'"),
    ("cnagent", "labels: {%s}" % ", ".join(f"k{i}: v" for i in range(65)), "a host can have up to 64"),
    ("cnagent", "probe: {root: nowhere}", "probe: "),
    ("cnagent", "replay: {at: 1d}", "replay.at: it needs replay.trace"),
    ("cnagent", "replay: {trace: nowhere}", "replay.trace: "),
    ("cnagent", "replay: {trace: trace, node: node2}", "has no node 'node2'; did you mean 'node1'?"),
    ("gnaggd", "listen: 7410", "listen: '7410' is not an address"),
    ("gnaggd", "announce: {max_groups: 201}", "announce.max_groups: 201 is not from 1 to 200"),
    ("gnaggd", "policy: pakc", "policy: "),
    ("gnaggd", "announce: {least: 2h}", "announce.least: 2h is not from"),
    ("snschedd", "parents: [top]\npeers: [top]", "parents: top:7420 is a peer too"),
    ("gnaggd", "quotas: [{who: a@}]", "quotas: who: write USER@SITE"),
    ("gnaggd", "quotas: [{who: b, cpu: 1}, {who: b, gpus: 1}]", "quotas: rows 1 and 2 are both for b"),
    ("snschedd", "heartbeat: 2h", "heartbeat: 2h is not from"),
    ("snschedd", "site: b", "'site' is given twice"),
    ("snschedd", "limits: {connections: 0}", "limits.connections: "),
], ids=lambda value: value[:24])
def test_a_bad_config_names_its_line_and_changes_nothing(tmp_path, program, lines, message):
    write_trace(tmp_path / "trace", [Host("node1")], days=1)
    config = tmp_path / "x.yaml"
    config.write_text(f"site: a\nplain_tcp: true\nlog: log\npid_file: pid\n{LEAST[program]}{lines}\n")
    before = set(tmp_path.iterdir())
    for check in [], ["--check-config"]:
        errors = run(program, "--config", config, *check, status=2).stderr
        assert f"{config}:7: " in errors and message in errors
    assert set(tmp_path.iterdir()) == before


def test_tls_is_needed_unless_it_is_turned_off(bench):
    scheduler = bench.daemon("snschedd", "s", plain_tcp=True)
    assert "it turns TLS off, yet there are tls keys" in scheduler.fails_to_start(2)
    del scheduler.keys["plain_tcp"], scheduler.keys["tls"]
    assert "tls.certificate: it is missing" in scheduler.fails_to_start(2)


@pytest.mark.parametrize("holder", ["a/host/s", "b/scheduler/s", "a/scheduler/t"])
def test_a_daemon_needs_its_own_certificate(bench, holder):
    scheduler = bench.daemon("snschedd", "s", tls=bench.ca.issue(holder))
    assert "but this is scheduler a/s" in scheduler.fails_to_start(2)


def examples(bench, stem, who):
    """The example as it is, and with its optional settings turned on."""
    for path in bench.ca.trust.values():
        shutil.copy(path, bench.dir)
    shutil.copy(bench.ca.trust["ca"], bench.dir / "partner-ca.crt")
    run("ogive", "pki", "issue", who, "--dir", bench.ca.dir, "--out", bench.dir / stem)
    if stem == "snschedd":
        run("ogive", "pki", "issuer", "a", "--dir", bench.ca.dir, "--out", bench.dir / "snschedd.issuer")
    text = (ROOT / f"deploy/{stem}.yaml").read_text().replace("#name:", "name:")
    return text, re.sub(r"^#(?! \S)", "", text, flags=re.M)


@pytest.mark.parametrize("program, name", [("cnagent", "n1"), ("gnaggd", "gw1"), ("snschedd", "sn1")])
def test_the_daemons_examples_pass_the_check(bench, program, name):
    config = bench.dir / "x.yaml"
    for text in examples(bench, program, f"a/{ROLES[program]}/{name}"):
        for saved in text.encode(), text.replace("\n", "\r\n").encode("utf-16"):
            config.write_bytes(saved)
            assert f"is good, for {ROLES[program]} a/{name}" in run(program, "--config", config,
                                                                    "--check-config").stdout


def test_the_clients_example_reaches_a_scheduler(bench):
    scheduler = bench.daemon("snschedd", "sn1").start()
    config = bench.dir / "x.yaml"
    for text in examples(bench, "client", "a/user/ada"):
        config.write_text(text.replace("sn1.example.org", scheduler.address)
                          .replace("sn2.example.org", free_address()))
        assert "sn1" in run("ogive", "status", "--config", config).stdout
