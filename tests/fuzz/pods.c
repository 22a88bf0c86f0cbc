/* Kubernetes pods. One that is read gives a lease that a host would take. */
#include "client/kube/pod.h"
#include "tests/fuzz/target.h"

static bool run(struct bytes input)
{
    json_t *object = json_loadb((const char *)input.data, input.size, 0, NULL);
    struct pod pod;
    struct error err;
    bool good = pod_read(object, &(struct pod_defaults){0.95, HOUR_MS, input.size % 2}, &pod, &err) == 0;
    json_decref(object);
    if (!good)
        return false;
    struct ticket ticket = pod_ticket(&pod, 7);
    char uid[NAME_SIZE];
    promise(name_check(ticket.id, &err) == 0 && cgroup_check(pod.cgroup, &err) == 0, "%s", err.text);
    promise(pod_uid_in(ticket.id, uid) && text_equal(uid, pod.uid), "%s", ticket.id);
    promise(!pod_needs_lease(&pod) || demand_check(&pod.demand, &err) == 0, "%s", err.text);
    EACH_RESOURCE (r)
        promise(pod.demand.amounts.of[r] <= QUANTITY_MAX, "%s", resources[r].name);
    return true;
}

static void seed(seed_list *seeds)
{
    static const char *const pods[] = {
        "{\"metadata\":{\"uid\":\"0f3c6a52-91d4-4c57-8d0e-5b7a1c2e9f10\",\"annotations\":{\"ogive/"
        "duration\":\"4h\","
        "\"ogive/availability\":\"99%\"}},\"spec\":{\"nodeName\":\"n1\",\"overhead\":{\"cpu\":\"1e-1\"},"
        "\"initContainers\":[{\"restartPolicy\":\"Always\",\"resources\":{\"requests\":{\"memory\":\"1.5Gi\"}"
        "}}],"
        "\"containers\":[{\"resources\":{\"requests\":{\"cpu\":\"500m\",\"memory\":\"129e6\"}}}]},"
        "\"status\":{\"qosClass\":\"Guaranteed\"}}"};
    seeds_add_texts(seeds, pods, LENGTH(pods));
}

const struct target target_pods = {"pods", run, seed, 3000};
