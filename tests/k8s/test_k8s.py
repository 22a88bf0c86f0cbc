"""Where pods are placed, and how their leases follow them."""
from collections import Counter

from extender import HOSTS
from plane import PODS
from programs import until


def test_pods_avoid_the_host_that_is_busy_every_afternoon(rig):
    hosts = {host["host"]: host["cpu_free"] for host in rig.cluster.json("hosts")["hosts"]}
    assert max(hosts, key=hosts.get) == "fickle"
    rig.make(4, 4, spec={"schedulerName": "plain"})
    plain, _ = rig.settled()
    assert not rig.leases()
    rig.delete()
    rig.make(4, 4, duration="4h")
    quoted, _ = rig.settled()
    print(f"\nCores free at noon: {hosts}\nFour pods of 4 cores, by kube-scheduler alone: {dict(plain)}"
          f"\nThe same for four hours, with Ogive: {dict(quoted)}")
    assert plain["fickle"] >= 2
    assert set(quoted) == {"n1", "n2"} and quoted.total() == 4

    bound = {(pod["metadata"]["annotations"]["ogive/lease"], pod["spec"]["nodeName"], 4, "kubernetes@a")
             for pod in rig.pods().values()}
    assert {(x["id"], x["host"], x["cpu"], x["owner"]) for x in rig.leases()} == bound


def test_a_short_pod_may_use_it(rig):
    rig.make(1, 20, duration="15m")
    assert rig.settled() == ({"fickle": 1}, [])


def test_a_burst_fills_hosts_to_their_quotes_and_no_further(rig):
    request = "--cpu", "4", "--memory", "1Gi", "--for", "4h"
    quotes = {host.name: rig.cluster.json("explain", host.name, *request)["resources"]["cpu"]["quote"]
              for host in HOSTS}
    rig.make(12, 4, duration="4h")
    nodes, left = rig.settled()
    print(f"\nQuotes: {quotes}\nA burst of 12: {dict(nodes)}, and {len(left)} wait")
    assert nodes == {name: quote // 4 for name, quote in quotes.items() if quote >= 4}
    assert all("Ogive cannot promise 4 cores" in message for message in left)
    assert Counter(lease["host"] for lease in rig.leases()) == nodes


def start_ignorable(rig, closing):
    rig.start_scheduler("lenient", closing, extenders=[{**rig.config["extenders"][0], "ignorable": True}])


def test_a_burst_under_ignorable_goes_no_further_either(rig, closing):
    """Each node has room for more of its pods than the one that its quote covers.
    A late bind would let the second through."""
    for node, cpu in ("n1", 7), ("n2", 7), ("fickle", 3):
        rig.make(3, cpu, on=node, duration="4h", spec={"schedulerName": "lenient"})
    start_ignorable(rig, closing)
    assert rig.settled()[0] == {"n1": 1, "n2": 1, "fickle": 1} and len(rig.leased()) == 3


def test_a_pod_that_is_bound_despite_a_refusal_gets_its_lease_when_it_can(rig, closing):
    other, = rig.make(1, 1, on="n1")
    name, = rig.make(1, 4, on="n1", spec={"schedulerName": "lenient"})
    # The filter cannot see that the pod's cgroup is taken, so the refusal comes at the bind.
    uid = rig.pods()[name]["metadata"]["uid"].replace("-", "_")
    rig.cluster.ogive("lease", "--id", "rival", "--cpu", 1, "--label", "host=n1", "--cgroup",
                      f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{uid}.slice")
    try:
        start_ignorable(rig, closing)
        assert "another lease is tied" in until(lambda: rig.events(name, "NoLease"), "the warning")[0]
        assert rig.node_of(name) == "n1" and rig.leased() == {other}
    finally:
        rig.cluster.ogive("release", "rival")
    rig.delete(other)
    until(lambda: rig.leased() == {name}, "its lease")


def test_a_bad_annotation_is_named_on_the_pod(rig):
    rig.make(1, 1, availability="always")
    assert "the annotation ogive/availability" in rig.settled()[1][0]


def test_a_waiting_pod_gets_the_room_of_one_that_ends(rig):
    """Kubernetes has room for two of these on the node, and the quote for one."""
    def set_phase(phase):
        return lambda name: rig.plane.call("PATCH", f"{PODS}/{name}/status", {"status": {"phase": phase}})

    running, = rig.make(1, 7, on="n1")
    for end in rig.delete, set_phase("Succeeded"), set_phase("Failed"):
        until(lambda: rig.leased() == {running}, "the lease to pass on")
        waiting, = rig.make(1, 7, on="n1")
        assert len(rig.settled()[1]) == 1
        end(running)
        running = waiting
    until(lambda: rig.leased() == {running} and len(rig.leases()) == 1, "the lease to pass on")


def test_a_waiting_pod_is_tried_again_when_only_ogive_has_changed(rig):
    rig.cluster.ogive("lease", "--id", "outsider", "--cpu", 10, "--label", "host=n1")
    name, = rig.make(1, 7, on="n1")
    assert len(rig.settled()[1]) == 1
    rig.cluster.ogive("release", "outsider")
    until(lambda: rig.node_of(name), "another try", 0.5)


def test_what_a_new_node_needs_reaches_it_from_the_main_scheduler(rig, closing):
    own = "/api/v1/namespaces/ogive/pods"
    closing.callback(rig.plane.call, "DELETE", f"{own}?gracePeriodSeconds=0")
    template = {"metadata": {"labels": {"app": "network"}}, "spec": {"containers": [
        {"name": "c", "image": "none", "resources": {"requests": {"cpu": "250m"}}}]}}
    rig.plane.create("/apis/apps/v1/namespaces/ogive/daemonsets", {
        "metadata": {"name": "network"},
        "spec": {"selector": {"matchLabels": {"app": "network"}}, "template": template}})
    rig.plane.add_node("new", extra="yes")
    rig.start_scheduler("default-scheduler", closing)
    rig.plane.start_daemonset_controller(closing)
    until(lambda: {pod["metadata"]["labels"]["app"] for pod in rig.plane.call("GET", own)["items"]
                   if pod["spec"].get("nodeName") == "new"} == {"cnagent", "network"}, "the DaemonSets' pods", 0.2)

    main = {"schedulerName": "default-scheduler"}
    operator, = rig.make(1, 1, on="new", priority="system-cluster-critical", spec=main)
    rig.make(1, 1, on="new", spec=main)
    nodes, left = rig.settled()
    assert nodes == {"new": 1} and rig.node_of(operator) == "new" and "Ogive cannot promise" in left[0]
    assert not rig.leases()


def test_the_few_nodes_with_room_are_found_among_many(rig):
    for number in range(300):
        rig.plane.add_node(f"agentless-{number}", extra="yes")
    rig.make(1, 1, on="agentless-299")
    until(lambda: "/303 nodes" in rig.settled()[1][0], "the scheduler to know them all")
    rig.delete()
    rig.make(10, 1, duration="4h")
    nodes, left = rig.settled()
    assert nodes.total() == 10 and not left
    assert not any(rig.events(name, "FailedScheduling") for name in rig.pods())
