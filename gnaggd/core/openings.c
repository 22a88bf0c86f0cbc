#include "gnaggd/core/openings.h"

#include "common/method/queue/backfill.h"
#include "gnaggd/core/allowance.h"
#include "gnaggd/core/turns.h"

/* Only a host knows its quote, so more are asked than are needed. */
enum { SPARE_HOSTS = 16 };

struct opening_search {
    struct task task;
    size_t waiting;
    VEC(struct opening) openings;
    VEC(struct place) asked;
    struct share_terms terms;
};

struct estimate {
    const struct host *host;
    int64_t starts_in_ms;
};

void openings_survey(struct gateway *g, struct requester *requester)
{
    const struct request *r = requester->query->m.query->request;
    struct reasons reasons = {0};
    struct answer a = {.outcome = OUTCOME_DONE, .placement.reasons = reasons.items};
    for (size_t i = 0; i < g->index.hosts.n && a.queue.count < r->count; i++) {
        const struct host *h = g->index.hosts.items[i];
        const char *why = host_unfit(h, r);
        if (h->state == HOST_UNKNOWN)
            a.unsure = true;
        else if (why)
            reasons_add(&reasons, why, 1);
        else
            a.queue.count++;
    }
    /* Of a host that has been away since before this gateway started, it does not know the size. */
    a.unsure |= a.queue.count < r->count &&
                site_state_count(&g->site, HOST_SUSPECT) + site_state_count(&g->site, HOST_LOST);
    a.placement.n_reasons = reasons.n;
    requester_reply(g, requester, a);
}

static int64_t estimate_start(const struct gateway *g, const struct host *h, const struct demand *d)
{
    SCOPED(vec_free) VEC(struct occupant) occupants = {0};
    VEC_EACH (k, &h->leases) {
        struct usage u = usage_of_lease(&(*k)->lease);
        if (u.leases && !(*k)->lease.demand.lead_ms)
            VEC_PUSH(&occupants,
                     (struct occupant){{u.amounts, u.gpus}, (*k)->until_ms - g->node->now_ms, false});
    }
    struct capacity_part capacity = {amounts_add(h->headroom.ceiling, h->headroom.held), h->inventory.gpus};
    struct capacity_part wanted = {d->amounts, d->gpus};
    /* What jobs without CPU use is missing from the ceiling. */
    capacity.amounts.of[RESOURCE_CPU] = LESSER(h->headroom.ceiling.of[RESOURCE_CPU] + h->turn.counted_cpu,
                                               h->inventory.total.of[RESOURCE_CPU]);
    wanted.amounts.of[RESOURCE_CPU] = d->amounts.of[RESOURCE_CPU] ? demand_least_cpu(d) : IDLE_CPU_LEAST;
    return backfill_plan(capacity, wanted, 0, occupants.items, occupants.n).starts_in_ms;
}

static int soonest_first(const void *left, const void *right)
{
    const struct estimate *a = left, *b = right;
    return a->starts_in_ms != b->starts_in_ms ? COMPARE(a->starts_in_ms, b->starts_in_ms)
                                              : text_compare_natural(a->host->name, b->host->name);
}

static void destroy(struct task *task)
{
    SCOPED_FREE struct opening_search *s = (struct opening_search *)task;
    VEC_FREE(&s->openings);
    VEC_FREE(&s->asked);
}

static void finish(struct opening_search *s)
{
    requester_reply(
        s->task.gateway, &s->task.requester,
        (struct answer){.outcome = OUTCOME_DONE, .queue = {s->openings.items, s->openings.n, &s->terms, 0}});
    task_end(&s->task);
}

static void hear(void *context, size_t index, struct packet *packet)
{
    struct opening_search *s = context;
    const struct answer *a = packet ? packet->m.answer : NULL;
    if (a && a->more)
        return;
    if (a && a->queue.n_openings) {
        VEC_PUSH(&s->openings, a->queue.openings[0]);
        s->openings.items[s->openings.n - 1].place = s->asked.items[index];
    }
    if (--s->waiting == 0)
        finish(s);
}

void openings_find(struct gateway *g, struct requester *requester)
{
    struct query q = *requester->query->m.query;
    const struct request *r = q.request;
    SCOPED(vec_free) VEC(struct estimate) estimates = {0};
    bool allowed =
        allowance_hosts(&g->site, identity_owner(q.user).text, usage_of(&r->demand, true), &r->demand, false);
    VEC_EACH (h, &g->index.hosts) {
        int64_t starts_in_ms =
            allowed && host_serves(*h) && !host_unfit(*h, r) ? estimate_start(g, *h, &r->demand) : NEVER;
        /* The scheduler favours the hosts that it has reserved already. */
        if (starts_in_ms != NEVER)
            VEC_PUSH(&estimates, (struct estimate){*h, (*h)->turn.reservation == q.reserve.reservation->id
                                                           ? starts_in_ms / 2
                                                           : starts_in_ms});
    }
    VEC_SORT(&estimates, soonest_first);
    struct opening_search *s = alloc_array(1, sizeof *s);
    task_begin(g, &s->task, requester, destroy);
    s->terms = turns_terms(g, &q, estimates.n ? estimates.items->host : NULL);
    s->waiting = LESSER(estimates.n, 2 * (size_t)r->count + SPARE_HOSTS);
    q.gateway = NULL;
    q.budget_ms /= 2;
    for (size_t i = 0; i < s->waiting; i++) {
        VEC_PUSH(&s->asked, host_place(g->node, estimates.items[i].host));
        node_call(g->node, estimates.items[i].host->link, q, q.budget_ms, hear, s, i);
    }
    if (!s->waiting)
        finish(s);
}
