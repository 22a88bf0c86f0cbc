/* Renews the leases of pods that run, resizes them with their pods, and releases the rest. */
#include "client/kube/extender.h"
#include "common/daemon/shell/log.h"
#include "common/os/clock.h"
#include "common/os/tls.h"

/* kube-scheduler waits meanwhile, so a long round is cut into turns. */
#define TURN_MS SECOND_MS

struct listed_pod {
    struct pod pod;
    bool readable, has_lease;
};

struct round {
    struct extender *extender;
    struct map pods; /* By uid. */
    int64_t until_ms;
    bool changed, cut_short;
};

static struct log_limit troubles = {.burst = 20, .gap_ms = 10 * SECOND_MS};

static void note_pod(void *context, const json_t *object)
{
    struct round *round = context;
    struct listed_pod kept = {0};
    kept.readable = pod_read(object, &round->extender->config.pods, &kept.pod, &(struct error){""}) == 0;
    if (kept.pod.uid[0] && !map_get(&round->pods, kept.pod.uid))
        map_put(&round->pods, kept.pod.uid, alloc_copy(&kept, sizeof kept));
}

/* A turn is cut short only after it has changed something, so that refusals cannot starve later pods. */
static bool has_time(struct round *round)
{
    round->cut_short |= round->changed && clock_boot_ms() >= round->until_ms;
    return !round->cut_short;
}

static void report(struct round *round, int result, const char *action, const char *what,
                   const struct error *err)
{
    round->changed |= result == 0;
    if (result < 0)
        log_limited(&troubles, LOG_LEVEL_WARNING, "cannot %s %s: %s; will try again", action, what,
                    err->text);
}

static struct ticket ticket_of(const struct lease *lease)
{
    struct ticket t = {0};
    TEXT_COPY(t.id, lease->ticket.id);
    return t;
}

static bool asks_more(const struct demand *wanted, const struct demand *held)
{
    return !amounts_equal(wanted->amounts, held->amounts) || wanted->availability > held->availability ||
           wanted->duration_ms > held->duration_ms;
}

static void renew_if_due(struct round *round, const struct listed_pod *kept, const struct lease *lease)
{
    struct extender *x = round->extender;
    struct demand wanted = kept->readable ? kept->pod.demand : lease->demand;
    if (lease->cut)
        wanted.amounts = amounts_min(wanted.amounts, lease->demand.amounts);
    int64_t lead_ms = GREATER(lease->demand.duration_ms / 4, 3 * x->config.resync_ms);
    bool is_due = lease->left_ms <= lead_ms;
    if ((!is_due && amounts_equal(wanted.amounts, lease->demand.amounts)) || !has_time(round))
        return;
    struct ticket t = ticket_of(lease);
    struct error err;
    int result = extender_renew(x, &t, wanted, &err);
    report(round, result, "renew the lease of pod", kept->pod.title.text, &err);
    /* A pod that has outgrown its host runs on, so it must not lose what it has. */
    struct demand held = lease->demand;
    held.amounts = amounts_min(wanted.amounts, held.amounts);
    if (result < 0 && is_due && asks_more(&wanted, &held))
        round->changed |= extender_renew(x, &t, held, &err) == 0;
}

static void resync_lease(struct round *round, const struct lease *lease, const char *uid)
{
    struct listed_pod *kept = map_get(&round->pods, uid);
    if (kept && !kept->has_lease && text_equal(kept->pod.node, lease->place.host)) {
        kept->has_lease = true;
        renew_if_due(round, kept, lease);
        return;
    }
    /* Another extender may be binding its pod right now. */
    bool is_new =
        !lease->ticket.term && lease->demand.duration_ms - lease->left_ms < round->extender->config.resync_ms;
    if (is_new || !has_time(round))
        return;
    struct ticket t = ticket_of(lease);
    struct error err;
    int result = extender_release(round->extender, &t, &err);
    report(round, result, "release", t.id, &err);
}

static void lease_again(struct round *round)
{
    size_t cursor = 0;
    for (const struct listed_pod *kept; (kept = map_next(&round->pods, &cursor));) {
        const struct pod *p = &kept->pod;
        if (kept->has_lease || !p->leased || !kept->readable || !p->node[0] || pod_asks_nothing(p) ||
            !has_time(round))
            continue;
        struct error err;
        int result = extender_lease(round->extender, p, &(struct ticket){0}, &err);
        report(round, result, "lease again for pod", p->title.text, &err);
    }
}

int64_t extender_resync(struct extender *x)
{
    struct round round = {.extender = x};
    struct query q = {.op = OP_LEASES};
    TEXT_COPY(q.site, x->config.site);
    struct phrase owner = identity_owner(&session_tls(x->session)->self);
    SCOPED(reply_free) struct reply r = {0};
    struct error err;
    /* Leases are listed first, so the pod of each was bound before the pods are, or is_new covers it. */
    if (extender_ask(x, q, &r, &err) < 0 || apiserver_each_pod(x->api, note_pod, &round, &err) < 0) {
        report(&round, -1, "set leases beside", "pods", &err);
    } else {
        round.until_ms = clock_boot_ms() + TURN_MS;
        char uid[NAME_SIZE];
        VEC_EACH (lease, &r.leases)
            if (text_equal(lease->ticket.owner, owner.text) && pod_uid_in(lease->ticket.id, uid))
                resync_lease(&round, lease, uid);
        if (!r.last.n_unreachable)
            lease_again(&round);
    }
    map_free_all(&round.pods);
    return round.cut_short ? LESSER(TURN_MS, x->config.resync_ms) : x->config.resync_ms;
}
