/* Releases a pod's lease as soon as it ends, and gets one for a pod that was bound without. */
#include "client/kube/extender.h"
#include "common/daemon/shell/log.h"
#include "common/os/clock.h"

void follow_note_unleased(struct extender *x, struct known_pod *k)
{
    const struct pod *p = &k->pod;
    bool is_ours = p->leased || k->is_ours || text_equal(p->scheduler, x->config.scheduler_name);
    k->lease = (struct held){0};
    k->lacks_lease = is_ours && k->readable && p->node[0] && pod_needs_lease(p) && !known_is_leaving(k);
    k->lease_is_due = k->lacks_lease;
    x->state->leases_are_due |= k->lease_is_due;
}

static void note_listed(void *context, const json_t *object)
{
    struct extender *x = context;
    known_note(&x->state->pods, object, &x->config.pods);
}

/* Under `ignorable`, kube-scheduler binds a pod itself when the extender fails to. */
static void note_changed(void *context, const json_t *object)
{
    struct extender *x = context;
    struct known_pod *k = known_note(&x->state->pods, object, &x->config.pods);
    if (k && !k->pod.leased && !k->lease.id[0] && !k->lacks_lease)
        follow_note_unleased(x, k);
}

static void note_ended(void *context, const json_t *object)
{
    known_forget(&((struct extender *)context)->state->pods,
                 text_at(json_object_get(object, "metadata"), "uid"));
}

/* Only a new list can tell what was missed. The pause grows while that keeps failing. */
static void lose_watch(struct extender *x)
{
    struct extender_state *s = x->state;
    watch_stop(s->watch);
    s->watch = NULL;
    s->retry_ms = LESSER(GREATER(2 * s->retry_ms, SECOND_MS), x->config.resync_ms);
    s->resync_at_ms = LESSER(s->resync_at_ms, clock_boot_ms() + s->retry_ms);
}

int follow_list(struct extender *x, const char *node, struct error *err)
{
    struct extender_state *s = x->state;
    struct phrase version, host = host_of_node(&x->config.pods, node ? node : "");
    s->pods.listing++;
    if (apiserver_each_pod(x->api, node, note_listed, x, &version, err) < 0) {
        if (!s->watch)
            lose_watch(x);
        return -1;
    }
    known_forget_unlisted(&s->pods, node ? host.text : NULL);
    if (node)
        return 0;
    /* A new watch also replaces one whose connection has gone silent. */
    s->retry_ms = s->watch ? 0 : s->retry_ms;
    watch_stop(s->watch);
    if (!(s->watch = watch_start(&x->config.kubernetes, version.text, &s->wake, err)))
        lose_watch(x);
    return s->watch ? 0 : -1;
}

/* Pods that run without a lease come before those that wait. */
static void offer_room(struct extender *x, const struct map *hosts)
{
    struct known_pod *k;
    for (size_t cursor = 0; (k = map_next(&x->state->pods.by_uid, &cursor));) {
        k->lease_is_due |= k->lacks_lease && map_get(hosts, k->pod.node);
        x->state->leases_are_due |= k->lease_is_due;
    }
    waiting_check_soon(x);
}

static void release_ended(struct extender *x, int64_t until_ms)
{
    struct known_pods *pods = &x->state->pods;
    SCOPED(map_free) struct map hosts = {0};
    while (pods->ended.n && clock_boot_ms() < until_ms) {
        struct held lease = pods->ended.items[--pods->ended.n];
        struct error err;
        if (extender_release(x, lease.id, &err) == 0)
            map_put(&hosts, lease.host, x);
        else
            extender_report("release", lease.id, &err);
    }
    if (hosts.n)
        offer_room(x, &hosts);
}

static void lease_late(struct extender *x, struct known_pod *k)
{
    struct error err;
    k->lease_is_due = false;
    if (extender_lease(x, k, k->pod.node, &err) == 0) {
        log_line(LOG_LEVEL_INFO, "pod %s on %s now has lease %s", k->pod.title.text, k->pod.node,
                 k->lease.id);
        return;
    }
    extender_report("get a lease for pod", k->pod.title.text, &err);
    error_prepend(&err, "It runs without a lease until its host grants one");
    if (!k->warned)
        apiserver_warn(x->api, known_name(k), "NoLease", err.text);
    k->warned = true;
}

void follow_pods(struct extender *x)
{
    struct extender_state *s = x->state;
    struct error err;
    if (s->watch && watch_take(s->watch, note_changed, note_ended, x, &err) < 0) {
        extender_report("watch", "pods", &err);
        lose_watch(x);
    }
    int64_t until_ms = clock_boot_ms() + TURN_MS;
    release_ended(x, until_ms);
    struct known_pod *k;
    for (size_t cursor = 0; s->leases_are_due && clock_boot_ms() < until_ms;) {
        k = map_next(&s->pods.by_uid, &cursor);
        if (!k)
            s->leases_are_due = false;
        else if (k->lease_is_due)
            lease_late(x, k);
    }
}
