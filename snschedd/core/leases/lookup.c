#include "snschedd/core/leases/lookup.h"

#include "snschedd/core/task/ask.h"
#include "snschedd/core/task/discovery.h"

#define REBUILD_POLL_MS 100
#define LISTING_MS (10 * SECOND_MS)

static void free_part(struct task *t)
{
    VEC_FREE(&t->lookup->found);
}

void lookup_attach(struct task *t)
{
    if (!t->lookup)
        t->lookup = task_attach(t, sizeof *t->lookup, free_part);
}

/* A host that moved to another gateway is still listed, as silent, by the first. */
static void add_found(struct task *t, const struct lease *lease)
{
    VEC_EACH (known, &t->lookup->found) {
        if (known->ticket.attempt == lease->ticket.attempt && place_equal(&known->place, &lease->place)) {
            *known = lease->silent ? *known : *lease;
            return;
        }
    }
    VEC_PUSH(&t->lookup->found, *lease);
}

static void hear(struct task *t, size_t index, const struct answer *a)
{
    const char *site = t->targets.items[index].gateway.site;
    if (!a || (!a->more && a->outcome != OUTCOME_DONE)) {
        task_note_unreachable(t, site);
        t->lookup->unsure = true;
        return;
    }
    t->lookup->unsure |= a->unsure;
    t->lookup->hosts_missing |= a->leases.hosts_absent;
    for (size_t i = 0; i < a->leases.n_rows; i++) {
        const struct lease *lease = &a->leases.rows[i];
        if (!text_equal(lease->place.site, site))
            continue;
        if (ticket_same_id(&lease->ticket, &t->ticket))
            add_found(t, lease);
        else if (!t->ticket.id[0] &&
                 (!t->ticket.owner[0] || text_equal(lease->ticket.owner, t->ticket.owner)))
            VEC_PUSH(&t->lookup->found, *lease);
    }
}

static void look_again(struct task *t)
{
    lookup_id(t, t->lookup->then);
}

static void note_gaps_of(struct task *t, const struct discovered *item, bool *rebuilding)
{
    t->lookup->hosts_missing |= item->lead.lacks_hosts;
    t->lookup->unsure |= !item->lead.site.reachable;
    *rebuilding |= item->lead.rebuilding;
}

/* Notes what the lookup may miss. Returns whether hosts are reconnecting, so that waiting would help. */
static bool note_gaps(struct task *t)
{
    const struct scheduler *s = t->scheduler;
    const struct discovery *d = t->discovery;
    bool rebuilding = false;
    t->lookup->hosts_missing = false;
    t->lookup->cold = !table_is_warm(s) || (t->has_leads && d->cold);
    t->lookup->unsure = !table_is_whole(s) || (t->has_leads && d->unsure);
    VEC_EACH (e, &s->table.entries) {
        t->lookup->hosts_missing |= entry_lacks_hosts(s, *e);
        rebuilding |= entry_is_reachable(*e) && entry_is_rebuilding(s, *e);
    }
    for (size_t i = 0; t->has_leads && i < d->gateways.n; i++)
        note_gaps_of(t, d->gateways.items[i], &rebuilding);
    for (size_t i = 0; t->has_leads && i < d->parents.n; i++)
        note_gaps_of(t, d->parents.items[i], &rebuilding);
    t->lookup->unsure |= t->lookup->hosts_missing || rebuilding;
    return rebuilding;
}

static void ask_targets(struct task *t, step_fn *then)
{
    t->lookup->found.n = 0;
    task_target_discovered(t, "");
    task_round(t, hear, then);
    struct query q = {
        .op = OP_LEASES, .ticket = t->ticket.id[0] ? &t->ticket : NULL, .leases.with_inactive = true};
    for (size_t i = 0; i < t->targets.n; i++)
        task_ask(t, &t->targets.items[i].gateway, q, q.ticket ? task_patience(t) / 2 : LISTING_MS, i);
    task_wait(t);
}

static void look(struct task *t)
{
    /* Up to half of the budget may be spent on waiting for them. */
    if (note_gaps(t) && task_time_left(t) > t->scheduler->node->now_ms - t->started_ms) {
        task_pause(t, REBUILD_POLL_MS, look_again);
        return;
    }
    ask_targets(t, t->lookup->then);
}

void lookup_id(struct task *t, step_fn *then)
{
    lookup_attach(t);
    t->lookup->then = then;
    task_discover(t, "", false, look);
}

static void judge_near(struct task *t)
{
    struct grant_view g = lookup_winner(t);
    t->unreachable.n = 0;
    if (g.complete && !g.ended && !g.silent)
        t->lookup->then(t);
    else
        look_again(t);
}

void lookup_near_first(struct task *t, step_fn *then)
{
    lookup_attach(t);
    t->lookup->then = then;
    t->has_leads = false;
    if (discovery_is_needed(t))
        ask_targets(t, judge_near);
    else
        look_again(t);
}

struct grant_view lookup_grant(const struct task *t, uint64_t attempt)
{
    struct grant_view g = {0};
    VEC_EACH (lease, &t->lookup->found) {
        if (lease->ticket.attempt != attempt)
            continue;
        bool speaks = lease->state == LEASE_ACTIVE && !lease->silent;
        if (!g.first || speaks || (lease->state == LEASE_ACTIVE && g.first->state != LEASE_ACTIVE))
            g.first = lease;
        g.held += lease->state == LEASE_HELD;
        g.active += lease->state == LEASE_ACTIVE;
        g.ended += lease_has_ended(lease->state);
        g.silent += lease->silent;
    }
    g.complete = g.first && g.active + g.ended >= g.first->ticket.count;
    return g;
}

/* Higher is better: a whole lease, then a part of one, then one that is over. */
static int standing(struct grant_view g)
{
    if (!g.active)
        return g.ended > 0;
    return g.complete && !g.ended ? 3 : 2;
}

struct grant_view lookup_winner(const struct task *t)
{
    struct grant_view best = {0};
    VEC_EACH (lease, &t->lookup->found) {
        if (best.first && best.first->ticket.attempt == lease->ticket.attempt)
            continue;
        struct grant_view g = lookup_grant(t, lease->ticket.attempt);
        int order = COMPARE(standing(g), standing(best));
        if (order > 0 || (order == 0 && best.first && lease->ticket.attempt < best.first->ticket.attempt))
            best = g;
    }
    return best;
}

/* The fixed rule: a grant loses to a whole one with a lower attempt. Every scheduler comes to the same, and
 * the lowest never loses. A winner that has ended still beats what is left of a half-evicted loser. */
static bool loses(const struct task *t, uint64_t attempt)
{
    struct grant_view g = lookup_grant(t, attempt);
    VEC_EACH (lease, &t->lookup->found) {
        if (lease->ticket.attempt >= attempt)
            continue;
        struct grant_view rival = lookup_grant(t, lease->ticket.attempt);
        if (rival.complete && !rival.silent &&
            (!rival.ended || (!g.complete && !g.held && !t->lookup->unsure)))
            return true;
    }
    return false;
}

bool lookup_evict_losers(struct task *t)
{
    bool any = false;
    VEC_EACH (lease, &t->lookup->found) {
        if (lease->state != LEASE_ACTIVE || !loses(t, lease->ticket.attempt))
            continue;
        node_log(t->scheduler->node, LOG_LEVEL_WARNING,
                 "lease %s of %s was granted twice; taking back the one on %s/%s", lease->ticket.id,
                 lease->ticket.owner, lease->place.site, lease->place.host);
        task_ask_host(t, &lease->place,
                      (struct query){.op = OP_ABORT, .ticket = &lease->ticket, .abort.lease_too = true}, 0);
        any = true;
    }
    return any;
}

static void hear_members(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    if (!a || a->outcome != OUTCOME_DONE || a->placement.n_places != t->ticket.count)
        return;
    t->places.n = 0;
    for (size_t i = 0; i < a->placement.n_places; i++)
        VEC_PUSH(&t->places, a->placement.places[i]);
}

static int by_place(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    int order = text_compare_natural(a->site, b->site);
    return order ? order : text_compare_natural(a->host, b->host);
}

void lookup_adopt(struct task *t, struct grant_view grant, step_fn *then)
{
    t->ticket = grant.first->ticket;
    t->request.demand = grant.first->demand;
    t->places.n = 0;
    VEC_EACH (lease, &t->lookup->found) {
        if (lease->ticket.attempt != t->ticket.attempt)
            continue;
        t->ticket.term = GREATER(t->ticket.term, lease->ticket.term);
        /* A host whose answer came too late may have a hold, but is no member. */
        if (grant.complete && lease->state != LEASE_HELD)
            VEC_PUSH(&t->places, lease->place);
    }
    VEC_SORT(&t->places, by_place);
    task_round(t, hear_members, then);
    /* A host knows the order in which the members were first listed, which a retry should keep. */
    bool any_may_keep_it = !grant.complete && t->ticket.count > KEEPERS_MAX;
    VEC_EACH (lease, &t->lookup->found)
        if (t->ticket.count > 1 && lease->ticket.attempt == t->ticket.attempt &&
            (lease == grant.first || any_may_keep_it))
            task_ask_host(t, &lease->place, (struct query){.op = OP_RECALL, .ticket = &t->ticket}, 0);
    task_wait(t);
}
