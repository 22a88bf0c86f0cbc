"""`make install`, the packages, `make deps` with dnf, and the man pages and completion that come from --help."""
import os
import re
import shutil
import subprocess

import pytest

from programs import BIN, PATIENCE_S, ROOT, run

DAEMONS = ("cnagent", "gnaggd", "snschedd")


def shell(*command, **variables):
    done = subprocess.run([*map(str, command)], env={**os.environ, "BIN": str(BIN), **variables}, text=True,
                          capture_output=True, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def make(goal, **variables):
    """The programs are built already, perhaps with other flags."""
    return shell("make", "-sC", ROOT, "-o", "all", goal, f"BUILD={BIN.parent}",
                 *(f"{name}={value}" for name, value in variables.items()), MAKEFLAGS="")


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def commands_of(*program):
    return re.findall(r"^  ([a-z][a-z-]*) +[A-Z]", run(*program, "help").stdout, re.M)


def options_of(*command):
    return re.findall(r"^  (--[a-z-]+)", run(*command, "--help").stdout, re.M)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "my programs"
    make("install", PREFIX=folder)
    return folder


def test_every_program_is_installed_and_works_from_elsewhere(prefix, tmp_path):
    assert files_in(prefix / "bin") == files_in(BIN)
    ogive = prefix / "bin/ogive"
    try:
        run(ogive, "up", cwd=tmp_path)
        assert run(ogive, "run", "--", "echo", "hello", cwd=tmp_path).stdout == "hello\n"
        run(ogive, "doctor", "--root", tmp_path, cwd=tmp_path)
    finally:
        run(ogive, "down", cwd=tmp_path)


def test_uninstall_takes_away_all_but_what_was_edited_or_is_not_ours(tmp_path):
    stage = tmp_path / "stage"
    make("install", DESTDIR=stage)
    assert "ExecStart=/usr/local/bin/gnaggd\n" in (stage / "usr/local/lib/systemd/system/gnaggd.service").read_text()
    (stage / "usr/local/bin/other").touch()
    (stage / "etc/logrotate.d/ogive-gnaggd").write_text("# mine\n")
    assert "Keeping" in make("uninstall", DESTDIR=stage)
    assert files_in(stage) == {"usr/local/bin/other", "etc/logrotate.d/ogive-gnaggd"}


@pytest.mark.parametrize("page, program", [("man1/ogive.1", "ogive"), ("man1/ogive-sim.1", "ogive-sim"),
                                           *((f"man8/{each}.8", each) for each in DAEMONS)])
def test_a_man_page_has_every_command_option_and_key(prefix, page, program):
    assert shell("groff", "-man", "-ww", "-z", "-Tutf8", "-rLL=200n", prefix / "share/man" / page) == ""
    text = shell("groff", "-man", "-Tascii", "-P-cbu", "-rLL=999n", prefix / "share/man" / page)
    for word in re.findall(r"^  ([a-z_.-]+) ", run(program, "--help").stdout, re.M):
        assert re.search(rf"^ +{word}\s", text, re.M), word
    for command in commands_of(program) if program not in DAEMONS[1:] else []:
        section = re.search(rf"^   {program} {command} .*?(?=^   \S|^\S)", text, re.M | re.S)[0]
        assert [each for each in options_of(program, command) if each not in section] == []
    assert program != "ogive" or "ogive pki revoke WHICH" in text


def completions(prefix, line):
    words = f"{prefix}/bin/{line.split()[0]}", *line.split(" ")[1:]
    script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ogive; echo "${COMPREPLY[@]}"'
    return shell("bash", "-c", script, prefix / "share/bash-completion/completions" / line.split()[0], *words).split()


def test_completion(prefix):
    assert completions(prefix, "ogive ") == commands_of("ogive")
    assert completions(prefix, "ogive lease --json -") == ["--help", *options_of("ogive", "lease")]
    for line, expected in {"ogive undr": "undrain", "ogive --json undr": "undrain", "ogive pki re": "revoke",
                           "ogive pki issue --re": "--renew", "cnagent pr": "probe", "gnaggd --ch": "--check-config",
                           "ogive --config dr": "", "ogive drain ": "", "ogive lease -- --c": "",
                           "gnaggd ": "", "cnagent --backup pr": ""}.items():
        assert completions(prefix, line) == expected.split(), line


@pytest.mark.skipif("sanitize" in BIN.parts, reason="the packages are those of the plain build")
@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="this is not Debian")
def test_the_packages(prefix, tmp_path):
    shell(ROOT / "scripts/deb.sh", tmp_path, "1.2-3")
    contents = {}
    for name in ("ogive", *(f"ogive-{each}" for each in DAEMONS)):
        deb, = tmp_path.glob(f"{name}_1.2-3_*.deb")
        shell("dpkg-deb", "--raw-extract", deb, tmp_path / name)
        contents[name] = {path for path in files_in(tmp_path / name) if not re.search("DEBIAN|changelog", path)}
        assert {line.split()[1] for line in shell("dpkg-deb", "--contents", deb).splitlines()} == {"root/root"}
        depends = shell("dpkg-deb", "--field", deb, "Depends")
        assert "libssl3" in depends and ("libhwloc" in depends) == (name == "ogive-cnagent")

    packed = [path.removeprefix("usr/").removesuffix(".gz") for files in contents.values() for path in files]
    assert sorted(packed) == sorted(files_in(prefix))
    assert "usr/bin/ogive-job" in contents["ogive-cnagent"]
    assert "usr/bin/ogive-job-check" in contents["ogive-cnagent"]
    for daemon in DAEMONS:
        root = tmp_path / f"ogive-{daemon}"
        unit = (root / f"usr/lib/systemd/system/{daemon}.service").read_text()
        assert f"ExecStart=/usr/bin/{daemon}\n" in unit and f"ConditionPathExists=/etc/ogive/{daemon}.yaml" in unit
        assert f"restart {daemon}.service" in (root / "DEBIAN/postinst").read_text()
        assert not (root / "etc/ogive").exists()
    assert (tmp_path / "ogive-gnaggd/DEBIAN/conffiles").read_text() == "/etc/logrotate.d/ogive-gnaggd\n"

    shell(ROOT / "scripts/rpm.sh", tmp_path, "1.2-3")
    for name, files in contents.items():
        rpm, = tmp_path.glob(f"{name}-1.2-3.*.rpm")
        listed = shell("rpm", f"--dbpath={tmp_path}/db", "-qp", "--qf", "[%{FILEMODES:perms} %{FILENAMES}\n]", rpm)
        assert {path.removesuffix(".gz") for path in re.findall(r"^-\S+ /(.*)", listed, re.M)} == {
            path.removesuffix(".gz") for path in files}
        assert re.findall(r"^d\S+ (?!/usr/share/(?:doc/)?ogive).*", listed, re.M) == []


def deps_with_dnf(folder, *goals, rhel, repositories="", installed="gcc"):
    """Runs deps.sh on a made-up machine, which has only the tools that it needs. Gives what it told dnf to install."""
    scripts = {"id": "echo 0",
               "rpm": f'case "$*" in --eval*) echo {rhel} ;; *\\ {installed}) ;; *) exit 1 ;; esac',
               "dnf": f'case "$*" in *repolist*) printf "%s x\\n" {repositories} ;; '
                      f'*) echo "$*" >>{folder}/asked ;; esac'}
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    for name in ("sed", "awk", "dirname"):
        (folder / name).symlink_to(shutil.which(name))
    (folder / "asked").touch()
    done = subprocess.run([ROOT / "scripts/deps.sh", *goals], env={"PATH": str(folder)}, text=True, capture_output=True)
    assert bool(done.returncode) == bool(done.stderr)
    return done.stderr, [line.split() for line in (folder / "asked").read_text().splitlines()]


@pytest.mark.parametrize("rhel, goal, builder", [(9, "rpm", "crb"), (8, "dist", "powertools"), ("", "check", None),
                                                 (9, "all", "codeready-builder-for-rhel-9-x86_64-rpms")])
def test_deps_asks_dnf_for_what_is_missing(tmp_path, rhel, goal, builder):
    others = "baseos crb-debuginfo codeready-builder-for-rhel-9-x86_64-source-rpms"
    error, (*first, last) = deps_with_dnf(tmp_path, goal, rhel=rhel, repositories=f"{others} {builder or ''}")
    assert not error and [words[-1] for words in first] == (["epel-release"] if rhel else [])
    assert [word for word in last if "enablerepo" in word] == ([f"--enablerepo={builder}"] if rhel else [])
    assert "libcsv-devel" in last and "gcc" not in last and ("hwloc-devel" in last) == (goal != "dist")


@pytest.mark.parametrize("rhel, goal, why", [(8, "rpm", "'make deps dist'"), (9, "check-vm", "needs Debian"),
                                             (9, "rpm", "no CRB, PowerTools")])
def test_deps_says_what_dnf_cannot_give(tmp_path, rhel, goal, why):
    error, asked = deps_with_dnf(tmp_path, goal, rhel=rhel, repositories="baseos")
    assert why in error and asked == []
