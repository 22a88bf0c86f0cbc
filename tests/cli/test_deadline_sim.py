"""The commands about deadlines that need no daemon."""
import csv
import itertools

import pytest

from programs import ROOT, run, run_json


@pytest.fixture
def barbell(tmp_path):
    """Two cliques of four. Two parallel links and a third join them."""
    rows = [f"{side}{a},{side}{b},1000" for side in "xy" for a, b in itertools.combinations(range(4), 2)]
    path = tmp_path / "network.csv"
    path.write_text("\n".join(["a,b,mbit_s", *rows, "x2,y1,100", "x2,y1,155", "x2,y3,45"]) + "\n")
    return path


def figures(*args):
    methods = run_json("ogive-sim", "deadline", *args)["methods"]
    assert all(each.pop("decision_ms") > 0 for each in methods.values())
    return methods


def test_the_default_is_the_most_even_and_nothing_is_late_or_overbooked():
    methods = figures("--topology", "sym16", "--seeds", 3)
    assert list(methods) == ["random", "ring_greedy", "ring_informed", "least_loaded", "ppo", "ogive"]
    assert all((each["missed"], each["overbooked"]) == (0, 0) for each in methods.values())
    ours, least, informed, paper = (methods[name]["deviation"]
                                    for name in ("ogive", "least_loaded", "ring_informed", "ring_greedy"))
    assert 0 < ours < least < paper and ours < informed < paper
    assert methods["ppo"]["deviation"] < paper < methods["random"]["deviation"]
    assert methods == figures("--topology", "sym16", "--seeds", 3)


def test_the_deviation_is_the_root_of_phi_over_hosts_and_resources():
    for each in figures("--topology", "sym16").values():
        assert each["deviation"] == pytest.approx((each["phi"] / (16 * 2)) ** 0.5)


def test_training_follows_its_seed_and_its_weights_are_checked(tmp_path, barbell):
    weights = tmp_path / "weights"
    run("ogive-sim", "train", "--episodes", 1, "--out", weights)
    assert weights.read_text() == run("ogive-sim", "train", "--episodes", 1).stdout
    assert weights.read_text() != run("ogive-sim", "train", "--episodes", 0).stdout
    assert figures("--topology", barbell, "--weights", weights)["ppo"] != figures("--topology", barbell)["ppo"]
    weights.write_text(weights.read_text()[:2000])
    assert "cut short" in run("ogive-sim", "deadline", "--weights", weights, status=2).stderr


def test_training_lowers_phi_on_tasks_that_it_never_saw(tmp_path, barbell):
    args = ["ogive-sim", "train", "--topology", barbell, "--episodes", 20]
    run(*args, "--curve", tmp_path / "curve.csv")
    with open(tmp_path / "curve.csv") as file:
        before, after = csv.DictReader(file)
    assert (before["episodes"], after["episodes"]) == ("0", "20")
    assert float(after["phi_unseen"]) < 0.8 * float(before["phi_unseen"])
    assert "--topology takes" in run("ogive-sim", "train", "--topology", tmp_path / "absent", status=2).stderr


def test_the_weights_of_the_first_release_choose_as_they_did():
    phi = figures("--topology", "sym16", "--weights", ROOT / "tests/golden/deadline-1.weights")["ppo"]["phi"]
    assert phi == pytest.approx(0.1955, rel=0.01)


def test_sites_are_cut_at_the_fewest_links_and_led_from_the_border(barbell):
    plan = run_json("ogive", "plan-sites", barbell, "--sites", 2)
    assert plan == {"links_cut": 3, "sites": [
        {"site": "a", "scheduler": "x2", "nodes": ["x0", "x1", "x2", "x3"], "links": {"b": 155000000}},
        {"site": "b", "scheduler": "y1", "nodes": ["y0", "y1", "y2", "y3"], "links": {}}]}
    assert len(run_json("ogive", "plan-sites", barbell, "--sites", 1)["sites"]) == 1
    assert "8 nodes cannot make 9" in run("ogive", "plan-sites", barbell, "--sites", 9, status=2).stderr


@pytest.mark.parametrize("rows, complaint", [("", "has no links"), ("p,p,1", ":2: the link joins p to"),
                                             ("p,q,0", ":2: mbit_s is 0"), ("p,,1", "needs a name")])
def test_a_bad_network_is_named_by_its_line(tmp_path, rows, complaint):
    path = tmp_path / "network.csv"
    path.write_text(f"a,b,mbit_s\n{rows}\n")
    assert complaint in run("ogive", "plan-sites", path, status=2).stderr
