/* Renews the leases of pods that run, resizes them with their pods, and releases the rest. */
#include "client/kube/extender.h"
#include "common/os/clock.h"
#include "common/os/tls.h"

struct round {
    struct extender *extender;
    struct map leased; /* The pods whose lease it has met, by uid. */
    int64_t until_ms;
    bool changed, cut_short;
};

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
        extender_report(action, what, err);
}

static bool asks_more(const struct demand *wanted, const struct demand *held)
{
    return !amounts_equal(wanted->amounts, held->amounts) || wanted->availability > held->availability ||
           wanted->duration_ms > held->duration_ms;
}

static void renew_if_due(struct round *round, const struct known_pod *k, const struct lease *lease)
{
    struct extender *x = round->extender;
    struct demand wanted = k->readable ? k->pod.demand : lease->demand;
    if (lease->cut)
        wanted.amounts = amounts_min(wanted.amounts, lease->demand.amounts);
    int64_t lead_ms = GREATER(lease->demand.duration_ms / 4, 3 * x->config.resync_ms);
    bool is_due = lease->left_ms <= lead_ms;
    if ((!is_due && amounts_equal(wanted.amounts, lease->demand.amounts)) || !has_time(round))
        return;
    struct error err;
    int result = extender_renew(x, lease->ticket.id, wanted, &err);
    report(round, result, "renew the lease of pod", k->pod.title.text, &err);
    /* A pod that has outgrown its host runs on, so it must not lose what it has. */
    struct demand held = lease->demand;
    held.amounts = amounts_min(wanted.amounts, held.amounts);
    if (result < 0 && is_due && asks_more(&wanted, &held))
        round->changed |= extender_renew(x, lease->ticket.id, held, &err) == 0;
}

static void resync_lease(struct round *round, const struct lease *lease, const char *uid)
{
    struct extender *x = round->extender;
    struct known_pod *k = map_get(&x->state->pods.by_uid, uid);
    if (k && !map_get(&round->leased, uid) && text_equal(k->pod.node, lease->place.host)) {
        map_put(&round->leased, uid, k);
        known_set_lease(k, lease->ticket.id, lease->place.host);
        renew_if_due(round, k, lease);
        return;
    }
    /* Another extender may be binding its pod right now. */
    bool is_new = !lease->ticket.term && lease->demand.duration_ms - lease->left_ms < x->config.resync_ms;
    if ((is_new && k) || !has_time(round))
        return;
    struct error err;
    int result = extender_release(x, lease->ticket.id, &err);
    report(round, result, "release", lease->ticket.id, &err);
    waiting_check_soon(x);
}

void extender_resync(struct extender *x)
{
    struct extender_state *s = x->state;
    struct query q = {.op = OP_LEASES};
    TEXT_COPY(q.site, x->config.site);
    SCOPED(reply_free) struct reply r = {0};
    struct error err;
    s->resync_at_ms = NEVER;
    /* Leases are listed first, so the pod of each is in the list of pods unless it has ended. */
    int asked = extender_ask(x, q, &r, &err);
    if (follow_list(x, NULL, &err) < 0 || asked < 0) {
        extender_report("set leases beside", "pods", &err);
        s->resync_at_ms = LESSER(s->resync_at_ms, clock_boot_ms() + x->config.resync_ms);
        return;
    }
    s->pods.ended.n = 0; /* Those that are still held are in the list. */
    struct round round = {x, .until_ms = clock_boot_ms() + TURN_MS};
    struct phrase owner = identity_owner(&session_tls(x->session)->self);
    char uid[NAME_SIZE];
    VEC_EACH (lease, &r.leases)
        if (text_equal(lease->ticket.owner, owner.text) && pod_uid_in(lease->ticket.id, uid))
            resync_lease(&round, lease, uid);
    struct known_pod *k;
    for (size_t cursor = 0; !r.last.n_unreachable && (k = map_next(&s->pods.by_uid, &cursor));)
        if (!map_get(&round.leased, k->pod.uid))
            follow_note_unleased(x, k);
    map_free(&round.leased);
    s->resync_at_ms = clock_boot_ms() + LESSER(round.cut_short ? TURN_MS : NEVER, x->config.resync_ms);
}
