"""ogive-sim federation and ogive-sim announce, at small sizes."""
import pytest

from cluster import Host, write_trace
from programs import run, run_json


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """Each host is busy for a different part of every six hours."""
    hosts = [Host(f"n{i}", cpu_used=lambda s, i=i: 80 if (s // 3600 + i) % 6 < i % 4 else 10, memory_used=10 * i)
             for i in range(8)]
    return write_trace(tmp_path_factory.mktemp("scale") / "trace", hosts, days=4, slot_s=1800)


def test_a_federation_converges_and_places_with_small_tables(trace):
    args = ("ogive-sim", "federation", "--trace", trace, "--sites", 24, "--hosts", 5, "--fanout", 4, "--requests", 150)
    result = run_json(*args)
    assert (result["levels"], result["parents"], result["site_table"], result["parent_table"]) == (3, 9, 1, 8)
    assert min(result["at_home"], result["in_region"], result["beyond"], result["refused"]) > 0
    assert result["missed"] == result["miscounted"] == result["failed"] == 0
    assert result["request_bytes"] < result["ask_all_bytes"] / 2
    assert 1 <= result["sites_asked"] < result["sites_asked_blindly"] <= 12
    assert run_json(*args) == result


def test_the_energy_policy_finds_thriftier_hosts_than_gateways_alone(trace):
    args = ("ogive-sim", "federation", "--trace", trace, "--sites", 12, "--hosts", 30, "--fanout", 4, "--requests", 30,
            "--policy", "energy")
    named, local = run_json(*args), run_json(*args, "--gateways-only")
    least = named["least_watts_per_core"]
    assert 0 <= named["watts_per_core"] - least < (local["watts_per_core"] - least) / 2


def test_announcing_on_change_hides_nothing_for_fewer_bytes(trace):
    sizes = ("--sites", 4, "--hosts", 6, "--requests", 300)
    methods = run_json("ogive-sim", "announce", "--trace", trace, *sizes)["methods"]
    assert list(methods) == ["daily", "hourly", "every_30s", "one_at_a_time", "unmerged", "one_group", "ogive"]
    assert methods["one_group"]["groups"] == 1 < methods["ogive"]["groups"] < methods["unmerged"]["groups"]
    assert methods["ogive"]["wrong_first"] < methods["one_group"]["wrong_first"]
    assert methods["ogive"]["hidden"] == 0 < methods["hourly"]["hidden"]
    assert methods["ogive"]["wrong_first"] < methods["daily"]["wrong_first"]
    assert methods["ogive"]["bytes_per_day"] < methods["every_30s"]["bytes_per_day"] / 3


@pytest.mark.parametrize("args, message", [
    (("announce", "--for", "2d"), "the trace lasts 4d, but this takes 5d"),
    (("announce", "--for", "8d"), "for 1m to 7d"),
    (("federation", "--fanout", 2), "--fanout must be at least 4"),
    (("federation", "--sites", 20000), "the most is 10000 sites"),
])
def test_bad_input_is_named(trace, args, message):
    assert message in run("ogive-sim", *args, "--trace", trace, status=2).stderr
