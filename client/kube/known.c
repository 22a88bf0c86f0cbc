#include "client/kube/known.h"

struct known_pod *known_note(struct known_pods *all, const json_t *object,
                             const struct pod_defaults *defaults)
{
    struct pod pod;
    bool readable = pod_read(object, defaults, &pod, &(struct error){""}) == 0;
    if (!pod.uid[0])
        return NULL;
    struct known_pod *k = map_get(&all->by_uid, pod.uid);
    if (!k) {
        k = alloc_array(1, sizeof *k);
        map_put(&all->by_uid, pod.uid, k);
    }
    const json_t *metadata = json_object_get(object, "metadata");
    json_decref(k->metadata);
    k->metadata = json_pack("{s:s, s:s, s:O*}", "namespace", text_at(metadata, "namespace"), "name",
                            text_at(metadata, "name"), "labels", json_object_get(metadata, "labels"));
    k->pod = pod;
    k->readable = readable;
    k->listing = all->listing;
    return k;
}

static void destroy(struct known_pod *k)
{
    json_decref(k->metadata);
    free(k);
}

void known_forget(struct known_pods *all, const char *uid)
{
    struct known_pod *k = map_get(&all->by_uid, uid);
    if (!k)
        return;
    if (k->lease.id[0])
        VEC_PUSH(&all->ended, k->lease);
    map_remove(&all->by_uid, uid);
    destroy(k);
}

void known_forget_unlisted(struct known_pods *all, const char *host)
{
    SCOPED(vec_free) VEC(const struct known_pod *) gone = {0};
    const struct known_pod *k;
    for (size_t cursor = 0; (k = map_next(&all->by_uid, &cursor));)
        if (k->listing != all->listing && (!host || text_equal(k->lease.host, host)))
            VEC_PUSH(&gone, k);
    VEC_EACH (each, &gone)
        known_forget(all, (*each)->pod.uid);
}

void known_free(struct known_pods *all)
{
    struct known_pod *k;
    for (size_t cursor = 0; (k = map_next(&all->by_uid, &cursor));)
        destroy(k);
    map_free(&all->by_uid);
    VEC_FREE(&all->ended);
}

void known_set_lease(struct known_pod *k, const char *id, const char *host)
{
    TEXT_COPY(k->lease.id, id);
    TEXT_COPY(k->lease.host, host);
    k->lacks_lease = k->lease_is_due = k->warned = false;
}

struct pod_name known_name(const struct known_pod *k)
{
    return (struct pod_name){text_at(k->metadata, "namespace"), text_at(k->metadata, "name"), k->pod.uid};
}

bool known_is_leaving(const struct known_pod *k)
{
    return k->evicted || k->pod.terminating;
}

bool known_is_pending(const struct known_pod *k)
{
    return k->readable && pod_needs_lease(&k->pod) && !k->pod.node[0] && !k->lease.id[0] &&
           !k->pod.terminating;
}

const char *known_promised_host(const struct known_pod *k, int64_t now_ms)
{
    const char *host = now_ms < k->promised_until_ms ? k->promised : k->pod.nominated;
    return k->is_ours && host[0] && known_is_pending(k) ? host : NULL;
}

struct map known_promises(const struct known_pods *all, const struct known_pod *to, int64_t now_ms)
{
    struct map promises = {0};
    const struct known_pod *k;
    for (size_t cursor = 0; (k = map_next(&all->by_uid, &cursor));) {
        const char *host = known_promised_host(k, now_ms);
        if (!host || k == to || k->pod.priority < to->pod.priority)
            continue;
        struct amounts *sum = map_get(&promises, host);
        if (!sum) {
            sum = alloc_array(1, sizeof *sum);
            map_put(&promises, host, sum);
        }
        *sum = amounts_add(*sum, k->pod.demand.amounts);
    }
    return promises;
}
