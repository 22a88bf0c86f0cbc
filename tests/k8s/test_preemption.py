"""Pods are evicted only where that gets another its lease. The node n1 has 16 cores, and quotes 12 to 13."""
import uuid

from plane import PODS, PRIORITY_CLASSES
from programs import until

PLAIN = {"schedulerName": "plain"}
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"


def fill(rig, count, cpu, priority="low", on="n1", **options):
    names = rig.make(count, cpu, on=on, priority=priority, **options)
    assert not rig.settled()[1]
    return set(names)


def try_again(rig, name):
    """Has the scheduler try a waiting pod once more. Its message changes with the number of nodes."""
    nodes = len(rig.plane.call("GET", "/api/v1/nodes")["items"]) + 1
    rig.plane.add_node(f"extra-{nodes}", extra="yes")

    def has_tried():
        rig.plane.call("PATCH", f"{PODS}/{name}", {"metadata": {"annotations": {"try": str(uuid.uuid4())}}})
        return f"0/{nodes} nodes" in rig.pods()[name]["status"]["conditions"][0]["message"]

    until(has_tried, "another try", 0.5)


def check_evicts_nothing(rig, cpu, on="n1", priority="high", **options):
    name, = rig.make(1, cpu, on=on, priority=priority, **options)
    assert len(rig.settled()[1]) == 1
    assert not rig.terminating() and not rig.pods()[name]["status"].get("nominatedNodeName")
    rig.delete(name)


def test_nothing_is_evicted_for_a_pod_that_would_then_be_refused(rig):
    fill(rig, 4, 8, on="fickle", spec=PLAIN)
    check_evicts_nothing(rig, 8, on="fickle", duration="4h")
    fill(rig, 1, 1)
    check_evicts_nothing(rig, 14)
    fill(rig, 2, 4)
    check_evicts_nothing(rig, 14)
    # The host would grant the cores, but never for so long.
    check_evicts_nothing(rig, 5, duration="30d")


def test_kube_schedulers_own_victims_go_when_that_helps(rig):
    low = fill(rig, 4, 8, on="fickle", spec=PLAIN)
    name, = rig.make(1, 8, on="fickle", priority="high", duration="15m")
    victim, = until(rig.terminating, "an eviction")
    rig.delete(victim)
    until(lambda: rig.leased() == {name}, "its lease")
    assert set(rig.pods()) == low - {victim} | {name} and not rig.terminating()


def test_more_go_with_them_when_the_quote_takes_more(rig):
    leased, plain = fill(rig, 3, 4), fill(rig, 1, 4, "lowest", spec=PLAIN)
    name, = rig.make(1, 8, on="n1", priority="high")
    until(lambda: len(rig.terminating()) == 3, "three evictions")
    victims = rig.terminating()
    assert plain < victims
    # Kubernetes then has room for it, while the quote waits for the last one.
    last = min(victims & leased)
    rig.delete(*victims - {last})
    try_again(rig, name)
    assert rig.terminating() == {last}
    rig.delete(last)
    until(lambda: rig.leased() == leased - victims | {name}, "its lease")
    assert not rig.terminating()


def test_a_pod_preempts_those_that_hold_the_quote_and_gets_their_room(rig):
    low, lowest, small = fill(rig, 2, 4), fill(rig, 1, 3, "lowest"), fill(rig, 1, "100m", "lowest")
    name, = rig.make(1, 4, on="n1", priority="high")
    assert "until pods of lower priority have left n1" in rig.settled()[1][0]
    assert rig.terminating() == lowest and "higher priority" in rig.events(*lowest, "Preempted")[0]
    # This one would fit in what is left now, and would cost another eviction.
    rig.make(1, 1, on="n1", priority="low")
    assert any("room is kept" in message for message in rig.settled()[1])
    try_again(rig, name)
    assert rig.terminating() == lowest
    rig.delete(*lowest)
    until(lambda: rig.leased() == low | small | {name}, "its lease")
    assert not rig.terminating()


def test_the_node_with_the_least_important_victims_is_chosen(rig):
    fill(rig, 3, 4, duration="4h")
    lowest = fill(rig, 2, 5, "lowest", on="n2", duration="4h")
    rig.make(1, 4, priority="high", duration="4h")
    rig.settled()
    assert len(rig.terminating()) == 1 and rig.terminating() < lowest


def test_equals_and_pods_that_never_preempt_wait(rig):
    rig.plane.create(PRIORITY_CLASSES, {"metadata": {"name": "patient"}, "value": 1000, "preemptionPolicy": "Never"})
    fill(rig, 3, 4)
    check_evicts_nothing(rig, 4, priority="low")
    check_evicts_nothing(rig, 4, priority="patient")


def test_a_disruption_budget_is_kept(rig, closing):
    rig.plane.create(BUDGETS, {"metadata": {"name": "db"},
                               "spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "db"}}}})
    closing.callback(rig.plane.call, "DELETE", BUDGETS)
    fill(rig, 2, 4, "lowest", labels={"app": "db"})
    unguarded = fill(rig, 1, 2)
    check_evicts_nothing(rig, 5)
    rig.make(1, 4, on="n1", priority="high")
    rig.settled()
    assert rig.terminating() == unguarded
