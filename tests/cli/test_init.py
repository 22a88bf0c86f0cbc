"""`ogive init`: what it makes works, a second run keeps it, and a bad inventory changes nothing."""
import json
import shutil
import subprocess

import pytest

from daemons import Authority
from ports import free_address
from programs import BIN, PATIENCE_S, ROOT, run, run_json, until
from web import fetch

SITE = "sites:\n- name: a\n  schedulers: head\n  gateways: head\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def files(tmp_path):
    return tmp_path / "ogive-files"


def init(inventory, *args, status=0):
    with open("inventory.yaml", "w") as file:
        file.write(inventory if isinstance(inventory, str) else json.dumps(inventory))
    done = run("ogive", "init", "inventory.yaml", "--json", *args, status=status)
    return done.stderr if status else json.loads(done.stdout)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def changed(before, after):
    return {name for name in before if not name.startswith("ca/") and before[name] != after.get(name)}


def group(files, name):
    return list(json.loads((files / "ansible.json").read_text())[name].get("hosts", {}))


def states(files):
    rows = run_json("ogive", "pki", "list", "--dir", files / "ca")["certificates"]
    return sorted(f"{row['role']} {row['name']} {row['state']}" for row in rows if row["name"] != "head")


def test_machines_may_be_ipv6_addresses(files):
    init("domain: example.org\nhttps: true\nsites:\n- name: a\n  schedulers: ['[FD00:0::1]:7500']\n"
         "  gateways: fd00::1\n  hosts: fd00::2\n  admins: ada\n")
    scheduler, gateway, host = ((files / "machines" / name).read_text() for name in
                                ("fd00::1/snschedd.yaml", "fd00::1/gnaggd.yaml", "fd00::2/cnagent.yaml"))
    assert "fd00__1" in scheduler and "[::]:7500" in scheduler
    assert "[fd00::1]:7500" in gateway and "[fd00::1]:7410" in host
    assert group(files, "cnagent") == ["fd00::2"]
    run("snschedd", "--config", files / "machines/fd00::1/snschedd.yaml", "--check-config")


def test_two_organisations_with_a_standby_come_up_from_their_inventories(bench, files, tmp_path):
    def site(name, schedulers, gateway, host):
        return {"name": name, "schedulers": schedulers, "gateways": gateway, "admins": "ada",
                "hosts": {"names": host, "labels": {"rack": "null", "example.org.tier": name}}}

    first, standby, other, partner = (free_address(f"127.0.0.{n}") for n in range(1, 5))
    gateways = [free_address(f"127.0.0.{n}") for n in (1, 3, 4)]
    local = {"snschedd": {"state_dir": "s", "announcement_log": "log"},
             "gnaggd": {"announcement_log": "log", "quotas": [{"who": who, "leases": 9} for who in "abx"]},
             "cnagent": {"state_dir": "state", "reserve.memory": "1Mi"}}
    theirs = {"sites": [site("x", partner, gateways[2], "m1")], **local}
    init(theirs, "--dir", "theirs")
    init({"sites": [site("a", [first, standby], gateways[0], "n1"), site("b", other, gateways[1], "n2")], **local,
          "peers": {"sites": "x", "ca": "theirs/ca/ca.crt", "crl": "theirs/ca/ca.crl", "schedulers": partner}})
    init({**theirs, "peers": {"sites": ["a", "b"], "ca": "ogive-files/ca/ca.crt"}}, "--dir", "theirs")

    daemons = {}
    for config in tmp_path.glob("*/machines/*/*.yaml"):
        config.write_text(config.read_text().replace("0.0.0.0", config.parent.name))  # Stay on loopback.
        process = daemons[config.parent.name, config.stem] = subprocess.Popen([BIN / config.stem, "--config", config])
        bench.closing.callback(lambda process=process: (process.terminate(), process.wait(PATIENCE_S)))

    def matches(person):
        answer = run("ogive", "match", "--memory", "1Mi", "--count", 3, "--label", "rack=null", "--config",
                     person / "client.yaml", status=None)
        return answer.returncode == 0

    until(lambda: matches(files / "people/ada@b"), "b to use every site")
    until(lambda: matches(tmp_path / "theirs/people/ada@x"), "the partner to use every site")
    daemons["127.0.0.1", "snschedd"].terminate()
    daemons["127.0.0.1", "snschedd"].wait(PATIENCE_S)
    until(lambda: matches(files / "people/ada@a"), "the standby to serve")


def test_it_says_which_key_makes_hosts_run_jobs(tmp_path):
    for more, says in ("", True), ("  jobs: true\n", False):
        (tmp_path / "inventory.yaml").write_text(f"{SITE}  hosts: n1\n{more}")
        assert ("add 'jobs: true'" in run("ogive", "init", "inventory.yaml").stdout) == says


def test_the_example_makes_a_hundred_hosts_whose_configs_pass(files):
    made = run_json("ogive", "init", ROOT / "deploy/inventory.yaml")
    assert (made["schedulers"], made["gateways"], made["hosts"], made["people"], made["issued"]) == (2, 2, 100, 3, 107)
    assert group(files, "snschedd") == ["head1.example.org", "head2.example.org"]
    for machine, program in (("head2", "snschedd"), ("head2", "gnaggd"), ("gpu4", "cnagent")):
        config = files / f"machines/{machine}.example.org/{program}.yaml"
        assert f"a/{machine}\n" in run(program, "--check-config", "--config", config).stdout
    assert files.stat().st_mode & 0o777 == 0o700
    assert {key.stat().st_mode & 0o777 for key in files.rglob("*.key")} == {0o600}


@pytest.mark.parametrize("names, expected", [
    ("n[08-10]", "n08 n09 n10"), ("n[9:10, 12], GPU1", "n9 n10 n12 gpu1"), ("r[1-2]n[1,3]", "r1n1 r1n3 r2n1 r2n3"),
    ("10.0.0.[1-2]", "10.0.0.1 10.0.0.2"), ("no", "no")])
def test_ranges(files, names, expected):
    init(f"{SITE}  hosts:\n  - {names}\n")
    assert group(files, "cnagent") == expected.split()


def test_the_narrowest_setting_counts(files):
    init(f"""jobs: true
domain: example.org
labels: {{zone: east, rack: none}}
cnagent: {{reserve: {{cpu: 1, memory: 1Gi}}}}
{SITE}  jobs_from: b
  cnagent: {{reserve.cpu: 2}}
  hosts:
  - {{names: n1, labels: {{rack: r1}}}}
  - {{names: n2, jobs: false, domain: lab.example.org}}
- {{name: b, schedulers: head.b.example, gateways: head.b.example, links: []}}
""")
    first = (files / "machines/n1.example.org/cnagent.yaml").read_text()
    for part in ("zone: east\n  rack: r1\n", "enabled: true\n  allow_sites:\n  - b\n", "cpu: 2\n  memory: 1Gi\n"):
        assert part in first
    second = (files / "machines/n2.lab.example.org/cnagent.yaml").read_text()
    assert "jobs" not in second and "- head.example.org:7410\n" in second
    assert "peers" not in (files / "machines/head.b.example/snschedd.yaml").read_text()


def test_the_sites_of_one_inventory_run_each_others_jobs_unless_one_declines(files):
    init(f"""jobs: true
{SITE}  hosts: n1
- {{name: b, schedulers: hb, gateways: hb, hosts: n2}}
- {{name: c, schedulers: hc, gateways: hc, hosts: n3, jobs_from: []}}
""")
    first, second, third = ((files / f"machines/n{i}/cnagent.yaml").read_text() for i in (1, 2, 3))
    assert "allow_sites:\n  - b\n  - c\n" in first and "allow_sites:\n  - a\n  - c\n" in second
    assert "allow_sites" not in third


def test_the_first_scheduler_gets_the_sites_issuer_which_outlasts_it(files):
    inventory = "invitations: true\nsites:\n- {{name: a, schedulers: [{}], gateways: h1, admins: ada}}\n"
    init(inventory.format("h1, h2"))
    run("snschedd", "--check-config", "--config", files / "machines/h1/snschedd.yaml")
    key = (files / "machines/h1/snschedd.issuer.key").read_text()
    assert "issuer" in (files / "machines/h1/snschedd.yaml").read_text()
    assert "issuer" not in (files / "machines/h2/snschedd.yaml").read_text()
    init(inventory.format("h2, h1"))
    assert (files / "machines/h2/snschedd.issuer.key").read_text() == key
    assert not list(files.glob("machines/h1/*issuer*"))


def test_a_second_run_adds_renews_and_keeps_every_key(files):
    init(SITE + "  hosts: n1\n  users: ada\n")
    before = contents(files)
    assert init(SITE + "  hosts: n1\n  users: ada\n")["configs_changed"] == 0 and contents(files) == before
    assert init(SITE + "  hosts: n[1-2]\n  users: [ada, bob]\n")["issued"] == 2
    assert changed(before, contents(files)) == {"ansible.json"}

    before = contents(files)
    assert init(SITE + "  hosts: n[1-2]\n  users: [ada, bob]\n", "--renew-within", "400d")["renewed"] == 6
    assert {name.rsplit(".")[-1] for name in changed(before, contents(files))} == {"crt"}
    assert contents(files)["ca/ca.key"] == before["ca/ca.key"]


def test_those_who_leave_are_named_and_revoked_only_on_request(files):
    init(SITE + "  hosts: n[1-2]\n  admins: ada\n")
    assert "host a/n2" in init(SITE + "  hosts: n1\n  admins: ada\n")["warnings"][0]
    assert group(files, "cnagent") == ["n1"] and (files / "machines/n2/cnagent.key").exists()
    assert "--prune" in init(SITE + "  hosts: n1\n  users: ada\n", status=1)

    assert init(SITE + "  hosts: n1\n  users: ada\n", "--prune")["warnings"] == []
    assert states(files) == ["admin ada revoked", "host n1 valid", "host n2 revoked", "user ada valid"]
    assert not (files / "machines/n2").exists()
    assert (files / "machines/head/ca.crl").read_bytes() == (files / "ca/ca.crl").read_bytes()


def test_a_machine_that_changes_its_domain_keeps_its_new_certificate(files):
    init(SITE + "  hosts: n1.old.example\n")
    init(SITE + "  hosts: n1.new.example\n")
    assert init(SITE + "  hosts: n1.new.example\n", "--prune")["revoked"] == 1
    run("cnagent", "--check-config", "--config", files / "machines/n1.new.example/cnagent.yaml")


def test_a_revoked_key_is_never_certified_again(files):
    inventory, key = SITE + "  hosts: n1\n", files / "machines/n1/cnagent.key"
    init(inventory)
    old = key.read_bytes()
    run("ogive", "pki", "revoke", "a/host/n1", "--dir", files / "ca")
    assert "--rekey a/host/n1" in init(inventory, "--renew-within", "400d")["warnings"][0]
    assert group(files, "cnagent") == []
    key.with_suffix(".crt").unlink()
    assert "may be a revoked one" in init(inventory, status=1)

    assert "has no host a/n9" in init(inventory, "--rekey", "a/host/n9", status=1)
    init(inventory, "--rekey", "a/host/n1")
    assert key.read_bytes() != old and group(files, "cnagent") == ["n1"]
    assert states(files) == ["host n1 revoked", "host n1 valid"]


def test_a_lost_authority_is_not_replaced(files):
    init(SITE)
    shutil.rmtree(files / "ca")
    assert "restore it" in init(SITE, status=1)
    Authority(files / "ca")
    assert "is not from the authority" in init(SITE, status=1)


@pytest.mark.parametrize("inventory, words", [
    ("", "the key 'sites' is missing"),
    ("sites:\n- name: a\n  gateways: g\n", "inventory.yaml:2: sites: the key 'schedulers' is missing"),
    (SITE + "  host: n1\n", "inventory.yaml:5: sites: unknown key 'host'; did you mean 'hosts'?"),
    (SITE + "  hosts: [n[1-4]]\n", 'put a range in quotes: "n[1-4]"'),
    (SITE + "  hosts: n[4-1]\n", "inventory.yaml:5: sites: hosts: n[4-1]: the range 4-1 runs backwards"),
    (SITE + "  hosts: n[1-4\n", "a ] is missing"),
    (SITE + "  hosts: n[a-d]\n", "write a range like"),
    (SITE + "  hosts: n[1-999999999]\n", "more than 100000 machines"),
    (SITE + "  hosts: n1 n2\n", "put commas between names"),
    (SITE + "  hosts: n1:22\n", "no port"),
    (SITE + "  hosts: n[1-3],N2\n", "inventory.yaml: site a: n2 is listed twice as a host"),
    (SITE + "  hosts: n1.x.org,n1.y.org\n", "n1.x.org and n1.y.org would both be host a/n1"),
    (SITE + "  admins: ada\n  users: ada\n", "a person has one role"),
    (SITE + "  jobs_from: b\n", "'b' is under neither sites nor peers"),
    (SITE + "  gnaggd: {site: b}\n", "inventory.yaml:5: 'site' is in the certificate"),
    (SITE + "  gnaggd: {policy: pack, policy: spread}\n", "given twice"),
    (SITE + SITE[7:], "site a: it is listed twice"),
    (SITE + "peers: {sites: a, ca: ca.crt}\n", "could then pose as it"),
    (SITE + "peers: {sites: x, ca: missing.crt}\n", "missing.crt"),
])
def test_a_bad_inventory_is_explained_and_nothing_is_written(files, inventory, words):
    assert words in init(inventory, status=2)
    assert not files.exists()


def test_https_reissues_the_schedulers_certificate_and_serves_the_api(files):
    site = {"name": "a", "schedulers": "127.0.0.1", "gateways": "127.0.0.1"}
    init({"sites": [site]})
    before, address = contents(files), free_address()
    site["snschedd"] = {"listen": free_address(), "http": {"listen": address}, "state_dir": "state",
                        "announcement_log": "announcements.log"}
    init({"https": True, "sites": [site]})
    machine, after = files / "machines/127.0.0.1", contents(files)
    assert changed(before, after) == {f"machines/127.0.0.1/snschedd.{end}" for end in ("crt", "yaml")}
    init({"https": True, "sites": [site]})
    assert not changed(after, contents(files))
    token = run("ogive", "token", "issue", "ada", "--file", machine / "tokens.yaml").stdout.strip()
    with subprocess.Popen([BIN / "snschedd", "--config", machine / "snschedd.yaml"],
                          stderr=subprocess.PIPE) as daemon:
        try:
            assert any(b"serving https" in line for line in daemon.stderr)
            answer = fetch(address, "/v1/whoami", trust=files / "ca/ca.crt",
                           headers={"Authorization": f"Bearer {token}"})
            assert json.loads(answer.text)["owner"] == "ada@a"
        finally:
            daemon.terminate()
