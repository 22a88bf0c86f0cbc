#include "client/kube/pod.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/api/lease/request_file.h"

#define ID_PREFIX "pod-"
#define DIGITS "0123456789"

/* Only system-cluster-critical and system-node-critical reach it. */
#define CRITICAL_PRIORITY 2000000000

int parse_cgroup_driver(const char *text, void *out, struct error *err)
{
    if (!text_equal(text, "systemd") && !text_equal(text, "cgroupfs"))
        return error_set(err, "'%s' is neither systemd nor cgroupfs", text);
    *(enum cgroup_driver *)out = text_equal(text, "systemd") ? DRIVER_SYSTEMD : DRIVER_CGROUPFS;
    return 0;
}

/* NAN for one that Kubernetes does not have. */
static long double factor_of(const char *suffix)
{
    static const char *const decimal[] = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
    static const char *const binary[] = {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    for (size_t i = 0; i < LENGTH(decimal); i++)
        if (text_equal(suffix, decimal[i]))
            return powl(1000, (long double)i - 3);
    for (size_t i = 0; i < LENGTH(binary); i++)
        if (text_equal(suffix, binary[i]))
            return powl(1024, (long double)i + 1);
    if (suffix[0] != 'e' && suffix[0] != 'E')
        return NAN;
    const char *digits = suffix + 1 + (suffix[1] == '+' || suffix[1] == '-');
    return digits[0] && !digits[strspn(digits, DIGITS)] ? powl(10, strtold(suffix + 1, NULL)) : NAN;
}

int pod_parse_quantity(const char *text, double scale, uint64_t *out, struct error *err)
{
    const char *number = text + (text[0] == '+');
    size_t whole = strspn(number, DIGITS), point = number[whole] == '.';
    size_t length = whole + point + (point ? strspn(number + whole + 1, DIGITS) : 0);
    long double factor = factor_of(number + length);
    if (length == point || length >= NAME_SIZE || !isfinite(factor))
        return error_set(err, "'%s' is no quantity", text);
    /* The small offset keeps 100m from rounding up to 101. */
    long double amount =
        ceill(strtold(phrase_of("%.*s", (int)length, number).text, NULL) * factor * scale * (1 - 1e-17L));
    if (!(amount <= QUANTITY_MAX))
        return error_set(err, "'%s' is too large", text);
    *out = (uint64_t)amount;
    return 0;
}

/* Those that it does not state stay as they are. */
static int read_amounts(const json_t *list, struct amounts *out, struct error *err)
{
    static const struct {
        enum resource resource;
        double scale;
    } kinds[] = {{RESOURCE_CPU, 1000}, {RESOURCE_MEMORY, 1}};
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        const char *name = resources[kinds[i].resource].name;
        const json_t *value = json_object_get(list, name);
        if (value && !json_is_string(value))
            return error_set(err, "the request for %s is not text", name);
        if (value && pod_parse_quantity(json_string_value(value), kinds[i].scale, &out->of[kinds[i].resource],
                                        err) < 0)
            return error_wrap(err, "the request for %s", name);
    }
    return 0;
}

static int read_requests(const json_t *owner, struct amounts *out, struct error *err)
{
    return read_amounts(json_object_get(json_object_get(owner, "resources"), "requests"), out, err);
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static struct amounts capped_sum(struct amounts a, struct amounts b)
{
    EACH_RESOURCE (r)
        a.of[r] = LESSER(a.of[r] + b.of[r], QUANTITY_MAX);
    return a;
}

/* As kube-scheduler counts: an init container runs beside the sidecars before it, and sidecars go on. */
static int add_up(const json_t *spec, struct amounts *out, struct error *err)
{
    struct amounts lasting = {0}, peak = {0}, overhead = {0};
    size_t i;
    const json_t *container;
    json_array_foreach (json_object_get(spec, "initContainers"), i, container) {
        struct amounts own = {0};
        if (read_requests(container, &own, err) < 0)
            return -1;
        peak = amounts_max(peak, capped_sum(lasting, own));
        if (text_equal(text_at(container, "restartPolicy"), "Always"))
            lasting = capped_sum(lasting, own);
    }
    json_array_foreach (json_object_get(spec, "containers"), i, container) {
        struct amounts own = {0};
        if (read_requests(container, &own, err) < 0)
            return -1;
        lasting = capped_sum(lasting, own);
    }
    struct amounts total = amounts_max(lasting, peak);
    if (read_requests(spec, &total, err) < 0 ||
        read_amounts(json_object_get(spec, "overhead"), &overhead, err) < 0)
        return -1;
    *out = capped_sum(total, overhead);
    return 0;
}

/* Where the kubelet puts it, with the default --cgroup-root. */
static void name_cgroup(struct pod *p, const char *qos, enum cgroup_driver driver)
{
    const char *class = text_equal(qos, "Guaranteed")   ? NULL
                        : text_equal(qos, "BestEffort") ? "besteffort"
                                                        : "burstable";
    char uid[NAME_SIZE];
    TEXT_COPY(uid, p->uid);
    for (char *dash; driver == DRIVER_SYSTEMD && (dash = strchr(uid, '-'));)
        *dash = '_';
    if (driver == DRIVER_CGROUPFS)
        TEXT_COPY(p->cgroup,
                  phrase_of("/kubepods/%s%spod%s", class ? class : "", class ? "/" : "", uid).text);
    else if (class)
        TEXT_COPY(
            p->cgroup,
            phrase_of("/kubepods.slice/kubepods-%s.slice/kubepods-%s-pod%s.slice", class, class, uid).text);
    else
        TEXT_COPY(p->cgroup, phrase_of("/kubepods.slice/kubepods-pod%s.slice", uid).text);
}

static int read_annotation(const json_t *annotations, const char *key, parse_fn *parse, void *out,
                           struct error *err)
{
    if (json_object_get(annotations, key) && parse(text_at(annotations, key), out, err) < 0)
        return error_wrap(err, "the annotation %s", key);
    return 0;
}

struct phrase host_of_node(const struct pod_defaults *defaults, const char *node)
{
    return phrase_of("%.*s", (int)strcspn(node, defaults->strip_domain ? "." : ""), node);
}

static void read_standing(const json_t *metadata, const json_t *spec, struct pod *out)
{
    json_int_t grace_s = json_integer_value(json_object_get(spec, "terminationGracePeriodSeconds"));
    out->grace_ms = LESSER(GREATER(grace_s, 0), DAY_MS / SECOND_MS) * SECOND_MS;
    out->priority = json_integer_value(json_object_get(spec, "priority"));
    out->terminating = text_at(metadata, "deletionTimestamp")[0];
    TEXT_COPY(out->scheduler, text_at(spec, "schedulerName"));
    out->exempt = out->priority >= CRITICAL_PRIORITY;
    size_t i;
    const json_t *owner;
    json_array_foreach (json_object_get(metadata, "ownerReferences"), i, owner)
        out->exempt |=
            text_equal(text_at(owner, "kind"), "DaemonSet") || text_equal(text_at(owner, "kind"), "Node");
    /* A victim might be the very pod that it must run beside. */
    const json_t *affinity = json_object_get(json_object_get(spec, "affinity"), "podAffinity");
    out->may_preempt =
        !text_equal(text_at(spec, "preemptionPolicy"), "Never") &&
        !json_array_size(json_object_get(affinity, "requiredDuringSchedulingIgnoredDuringExecution"));
}

int pod_read(const json_t *object, const struct pod_defaults *defaults, struct pod *out, struct error *err)
{
    const json_t *metadata = json_object_get(object, "metadata"), *spec = json_object_get(object, "spec");
    const json_t *annotations = json_object_get(metadata, "annotations");
    const char *uid = text_at(metadata, "uid");
    struct phrase host = host_of_node(defaults, text_at(spec, "nodeName"));
    *out = (struct pod){
        .title = phrase_of("%s/%s", text_at(metadata, "namespace"), text_at(metadata, "name")),
        .leased = json_object_get(annotations, POD_LEASE),
        .demand = {.availability = defaults->availability, .duration_ms = defaults->duration_ms},
    };
    if (strlen(uid) != POD_UID_LENGTH || uid[strspn(uid, DIGITS "abcdef-")])
        return error_set(err, "the pod has no uid");
    TEXT_COPY(out->uid, uid);
    TEXT_COPY(out->node, name_check(host.text, err) == 0 ? host.text : "");
    const json_t *status = json_object_get(object, "status");
    TEXT_COPY(out->nominated, host_of_node(defaults, text_at(status, "nominatedNodeName")).text);
    read_standing(metadata, spec, out);
    name_cgroup(out, text_at(status, "qosClass"), defaults->driver);
    if (read_annotation(annotations, POD_AVAILABILITY, parse_availability, &out->demand.availability, err) <
            0 ||
        read_annotation(annotations, POD_DURATION, parse_period, &out->demand.duration_ms, err) < 0)
        return -1;
    return add_up(spec, &out->demand.amounts, err);
}

bool pod_needs_lease(const struct pod *p)
{
    return !p->exempt && !amounts_equal(p->demand.amounts, (struct amounts){0});
}

struct ticket pod_ticket(const struct pod *p, uint32_t random)
{
    struct ticket t = {0};
    TEXT_COPY(t.id, phrase_of(ID_PREFIX "%s-%08" PRIx32, p->uid, random).text);
    return t;
}

bool pod_uid_in(const char *id, char uid[NAME_SIZE])
{
    size_t prefix = strlen(ID_PREFIX);
    if (strncmp(id, ID_PREFIX, prefix) != 0 || strlen(id) != prefix + POD_UID_LENGTH + strlen("-01234567"))
        return false;
    text_copy(uid, POD_UID_LENGTH + 1, id + prefix);
    return true;
}
