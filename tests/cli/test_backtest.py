"""ogive-sim backtest"""
import ssl
from xml.etree import ElementTree

import pytest

from programs import run, run_json

METHODS = ["sirm", "ahdm", "rcdm", "rrcdm", "karmada", "ogive"]
DAY = 24


def trace(folder, use, hosts=4, hours=8 * DAY, memory=True, start=0):
    """Hosts of 16 cores and 128 GiB, in slots of an hour. `use(host, hour)` is percent of CPU, or None."""
    folder.mkdir(exist_ok=True)
    size, used = ("128", "0") if memory else ("", "")
    nodes = [f"n{host},16,{size}\n" for host in range(hosts)]
    (folder / "nodes.csv").write_text("node,cpu_cores,mem_gib\n" + "".join(nodes))
    rows = [f"{start + 3600 * hour},n{host},{use(host, hour)},{used}\n"
            for hour in range(hours) for host in range(hosts) if use(host, hour) is not None]
    (folder / "usage.csv").write_text("time,node,cpu_util,mem_util\n" + "".join(rows))
    return folder


def idle(host, hour):
    return 0


def afternoons(host, hour):
    """Odd hosts are full every afternoon."""
    return 100 if host % 2 and 12 <= hour % DAY < 18 else 0


def backtest(folder, *options):
    return run_json("ogive-sim", "backtest", folder, *options)


@pytest.mark.parametrize("memory", [True, False])
def test_snapshots_at_midnight_are_right_half_the_time(tmp_path, memory):
    result = backtest(trace(tmp_path, afternoons, memory=memory), "--sites", 1, "--requests", 100)
    methods = result["methods"]
    assert list(methods) == METHODS
    assert (result["requests"], result["judged"], result["from"]) == (100, 400, 7 * 86400)
    for name, figures in methods.items():
        right = 0.5 if name in ("sirm", "karmada") else 1
        assert figures["accuracy"] == figures["accuracy_at_100"] == right
        assert figures["coverage"] == 1 or name == "ogive"
        assert (figures["query_bytes"] > 0) == (name == "ogive")
    assert methods["ogive"]["coverage"] > 0.8
    assert [(row["availability"], row["delivered"]) for row in methods["sirm"]["by_availability"]] == [
        (0.9, 0.875), (0.95, 0.875), (0.99, 0.875), (1, 0.875)]
    assert result["ks_loss"][1]["groups"] == 2 and result["ks_loss"][1]["em"] == pytest.approx(0)


def test_a_lower_availability_makes_more_hosts_eligible(tmp_path):
    sirm = backtest(trace(tmp_path, afternoons), "--availability", "75%")["methods"]["sirm"]
    assert (sirm["accuracy"], sirm["accuracy_at_100"]) == (1, 0.5)


def test_summaries_do_not_grow_with_the_hosts_but_histories_do(tmp_path):
    few, many = (backtest(trace(tmp_path / str(n), idle, hosts=n), "--sites", 1, "--requests", 1)["methods"]
                 for n in (10, 40))
    growth = {name: many[name]["announced_bytes"] - few[name]["announced_bytes"] for name in METHODS}
    assert growth["ogive"] == growth["rrcdm"] == growth["karmada"] == 0
    assert 0 < growth["sirm"] < growth["rcdm"] < 30 * 2 * DAY * 4 < growth["ahdm"] < 30 * (2 * DAY * 4 + 40)
    assert many["ogive"]["saving"] == pytest.approx(
        1 - many["ogive"]["announced_bytes"] / many["ahdm"]["announced_bytes"])


def test_the_saving_counts_the_queries(tmp_path):
    """The first host that is asked always fits, and it is at the site that asks."""
    result = backtest(trace(tmp_path, idle, hosts=8), "--sites", 2, "--requests", 50, "--confidence", "50%")
    ours, ahdm = result["methods"]["ogive"], result["methods"]["ahdm"]
    assert (ours["sites_asked"], ours["hosts_asked"]) == (100, 400)
    assert (ours["one_host"]["sites_asked"], ours["one_host"]["hosts_asked"]) == (50, 50)
    assert ours["query_signature_bytes"] == 50 * 2 * ours["signature_bytes"] / result["announcements"]
    sent = sum(ours[key] for key in ("announced_bytes", "signature_bytes", "query_bytes", "query_signature_bytes"))
    assert ours["saving_with_queries"] == pytest.approx(1 - sent / (ahdm["announced_bytes"] + ahdm["signature_bytes"]))
    assert ours["saving_with_queries"] < 0 < ours["saving"]


def test_the_signature_weighs_what_a_real_one_does(tmp_path):
    run("ogive", "pki", "init", "--dir", tmp_path / "ca")
    run("ogive", "pki", "issue", "--dir", tmp_path / "ca", "site1/gateway/gateway", "--out", tmp_path / "gw")
    certificate = ssl.PEM_cert_to_DER_cert((tmp_path / "gw.crt").read_text())
    result = backtest(trace(tmp_path / "trace", idle))
    each = result["methods"]["ogive"]["signature_bytes"] / result["announcements"]
    assert each == pytest.approx(len(certificate) + 72 + 5, abs=12)


def test_a_seed_fixes_the_result(tmp_path):
    folder = trace(tmp_path, lambda host, hour: (host * 13 + hour * hour) % 40, hosts=12, hours=9 * DAY)
    first = backtest(folder, "--seed", 5, "--sites", 2)
    assert first == backtest(folder, "--seed", 5, "--sites", 2)
    assert first["methods"] != backtest(folder, "--seed", 6, "--sites", 2)["methods"]
    assert all(point["em"] > 2 * point["random"] for point in first["purity"])


@pytest.mark.parametrize("hours, start, asked_from, seconds",
                         [(2, 0, 1, 1), (5 * DAY, 0, 60, 24), (6, 1700006400 + 7200, 5, 3)])
def test_a_short_trace_needs_no_options(tmp_path, hours, start, asked_from, seconds):
    result = backtest(trace(tmp_path, idle, hosts=1, hours=hours, start=start))
    assert (result["from"], result["seconds"]) == (3600 * asked_from, 3600 * seconds)
    assert result["methods"]["sirm"]["accuracy"] == result["methods"]["sirm"]["coverage"] == 1


def test_full_hosts_give_no_figures_and_still_a_page(tmp_path):
    result = backtest(trace(tmp_path, lambda host, hour: 100), "--report", tmp_path / "page.html")
    assert {(m["accuracy"], m["coverage"]) for m in result["methods"].values()} == {(None, None)}
    assert "nan" not in (tmp_path / "page.html").read_text()


def test_the_report_stands_alone_and_escapes_the_traces_name(tmp_path):
    folder = trace(tmp_path / "<script>&'", afternoons)
    done = run("ogive-sim", "backtest", f"{folder}/", "--report", tmp_path / "page.html")
    assert ["sirm", "0.500", "1.000"] in [line.split()[:3] for line in done.stdout.splitlines()]
    text = (tmp_path / "page.html").read_text()
    page = ElementTree.fromstring(text)
    assert page.findtext("body/h1") == "Ogive backtest: <script>&'"
    assert not any(word in text for word in ("<script", "http", "src=", "href=", "url("))
    plots = {figure.findtext("figcaption"): [label.text for label in figure.iter("text")]
             for figure in page.iter("figure")}
    assert plots["Accuracy at 95% availability"][:4] == ["sirm", "0.500", "ahdm", "1.000"]
    assert {*METHODS, "promised"} <= set(plots["Availability delivered"])
    for title in ("Coverage at 100% availability", "One site's announcement", "K-S loss against groups"):
        assert title in plots


@pytest.mark.parametrize("options, message", [
    (["--from", "8d"], "lower --from or --for"),
    (["--for", "8d"], "7d at most"),
    (["--from", "0s", "--every", "30d"], "nothing can be judged"),
    (["--every", "1m"], "changes only every 1h"),
    (["--availability", "0%"], "--availability"),
    (["--confidence", "100%"], "--confidence"),
    (["--sites", "0"], "--sites"),
    (["--requests", "0"], "--requests"),
    (["--max-groups", "300"], "the most is 256"),
])
def test_bad_options_say_what_is_wrong(tmp_path, options, message):
    done = run("ogive-sim", "backtest", trace(tmp_path, idle), *options, status=2)
    assert message in done.stderr and not done.stdout


def test_bad_paths_are_named(tmp_path):
    assert "absent" in run("ogive-sim", "backtest", tmp_path / "absent", status=2).stderr
    page = tmp_path / "absent/page.html"
    done = run("ogive-sim", "backtest", trace(tmp_path, idle), "--report", page, status=2)
    assert "--report" in done.stderr and "absent" in done.stderr
