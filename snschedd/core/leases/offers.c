#include "snschedd/core/leases/offers.h"

#include "snschedd/core/leases/search.h"
#include "snschedd/core/task/ask.h"
#include "snschedd/core/task/discovery.h"

enum { SITES_ASKED = 8, REGIONS_TRIED = 2, LATER_TRIES = 4 };

static void hear(struct task *t, size_t index, const struct answer *a)
{
    for (size_t i = 0; a && i < a->placement.n_offers; i++) {
        VEC_PUSH(&t->search->offers, a->placement.offers[i]);
        TEXT_COPY(t->search->offers.items[t->search->offers.n - 1].site,
                  t->targets.items[index].gateway.site);
    }
    for (size_t i = 0; a && i < a->placement.n_laters; i++) {
        struct later later = a->placement.laters[i];
        TEXT_COPY(later.site, t->targets.items[index].gateway.site);
        VEC_PUSH(&t->search->laters, later);
    }
}

static double closeness(const struct demand *asked, const struct offer *o)
{
    return demand_closeness(asked, o->demand.amounts, o->demand.gpus) * (double)o->demand.duration_ms /
           (double)asked->duration_ms;
}

static double availability_held(const struct demand *asked, const struct offer *o)
{
    (void)asked;
    return o->holds;
}

/* Moves at most `count` offers with the highest positive `merit` to the front. Returns how many. */
static size_t select_best(struct task *t, size_t count,
                          double (*merit)(const struct demand *, const struct offer *))
{
    struct offer *offers = t->search->offers.items;
    const struct demand *asked = &t->request.demand;
    size_t chosen = 0;
    for (; chosen < LESSER(count, t->search->offers.n); chosen++) {
        size_t best = chosen;
        for (size_t i = chosen + 1; i < t->search->offers.n; i++)
            if (merit(asked, &offers[i]) > merit(asked, &offers[best]))
                best = i;
        if (merit(asked, &offers[best]) <= 0)
            break;
        struct offer displaced = offers[chosen];
        offers[chosen] = offers[best];
        offers[best] = displaced;
    }
    return chosen;
}

static const char *common_site(const struct task *t, size_t n)
{
    for (size_t i = 1; i < n; i++)
        if (!text_equal(t->search->offers.items[i].site, t->search->offers.items[0].site))
            return "";
    return t->search->offers.items[0].site;
}

/* The count is 0 when there is nothing to offer. */
static struct offer combine(struct task *t)
{
    struct offer offer = {.demand = t->request.demand};
    offer.count = (uint32_t)select_best(t, t->request.count, closeness);
    if (!offer.count)
        return offer;
    TEXT_COPY(offer.site, common_site(t, offer.count));
    for (size_t i = 0; i < offer.count; i++) {
        const struct demand *each = &t->search->offers.items[i].demand;
        offer.demand.amounts = amounts_min(offer.demand.amounts, each->amounts);
        offer.demand.gpus = LESSER(offer.demand.gpus, each->gpus);
        offer.demand.duration_ms = LESSER(offer.demand.duration_ms, each->duration_ms);
    }
    if (select_best(t, t->request.count, availability_held) == t->request.count) {
        offer.holds = t->search->offers.items[t->request.count - 1].holds;
        TEXT_COPY(offer.holds_site, common_site(t, t->request.count));
    }
    return offer;
}

static void refuse(struct task *t)
{
    if (t->reasons.n == 1 && text_equal(t->reasons.items[0].name, "no_time")) {
        task_finish(t, answer_of(OUTCOME_FAILED,
                                 "the time ran out before any host was asked; allow more with --timeout"));
        return;
    }
    struct offer offer = combine(t);
    reasons_add(&t->reasons, "too_few", (uint32_t)t->places.n);
    struct answer a = answer_of(OUTCOME_REFUSED, "%s", t->trouble.text);
    a.placement.reasons = t->reasons.items;
    a.placement.n_reasons = t->reasons.n;
    a.placement.offers = &offer;
    a.placement.n_offers = offer.count > 0;
    a.placement.laters = &t->search->later;
    a.placement.n_laters = t->search->later.lead_ms > 0;
    task_finish(t, a);
}

static int soonest_first(const void *left, const void *right)
{
    const struct later *a = left, *b = right;
    return a->lead_ms != b->lead_ms ? COMPARE(a->lead_ms, b->lead_ms)
                                    : text_compare_natural(a->site, b->site);
}

static void hear_match(struct task *t, size_t index, const struct answer *a)
{
    struct host_search *s = t->search;
    if (!a || !a->placement.n_places)
        return;
    const char *site = t->targets.items[index].gateway.site;
    TEXT_COPY(s->later.site, !s->later_hosts || text_equal(s->later.site, site) ? site : "");
    s->later_hosts = sum_or_most(s->later_hosts, (uint32_t)a->placement.n_places);
}

static void try_later(struct task *t);

static void matched_later(struct task *t)
{
    if (t->search->later_hosts >= t->request.count)
        refuse(t);
    else
        try_later(t);
}

/* Each host has named only its own earliest start, so several must be asked whether they have room at once.
 * Those that have room at the start that was asked for count too. */
static void try_later(struct task *t)
{
    struct host_search *s = t->search;
    size_t next = less_or_zero(t->request.count, t->places.n + 1);
    while (next < s->laters.n && s->laters.items[next].lead_ms <= s->later.lead_ms)
        next++;
    s->later = (struct later){0};
    s->later_hosts = 0;
    if (next >= s->laters.n || s->later_tries++ == LATER_TRIES || task_time_left(t) < task_patience(t)) {
        refuse(t);
        return;
    }
    struct request r = t->request;
    r.demand.lead_ms = s->later.lead_ms = s->laters.items[next].lead_ms;
    struct query q = {.op = OP_MATCH, .request = &r, .search.want = r.count};
    task_round(t, hear_match, matched_later);
    for (size_t i = 0; i < t->targets.n && t->waiting < SITES_ASKED; i++)
        if (!names_have(t->unreachable.items, t->unreachable.n, t->targets.items[i].gateway.site))
            task_ask(t, &t->targets.items[i].gateway, q, task_patience(t), i);
    task_wait(t);
}

static void choose_later(struct task *t)
{
    struct host_search *s = t->search;
    VEC_SORT(&s->laters, soonest_first);
    if (t->request.count > 1) {
        try_later(t);
        return;
    }
    if (s->laters.n)
        s->later = s->laters.items[0];
    refuse(t);
}

/* Whether the site has a host that is large enough, as far as the table tells. */
static bool may_have_room_later(const struct task *t, const struct target *target)
{
    const struct entry *e = table_find(&t->scheduler->table, &target->gateway);
    return e && entry_is_gateway(e) &&
           announcement_prospect_later(e->notice->announcement, &t->request.demand, 0).possible;
}

static int nearest_first(const void *left, const void *right)
{
    const struct target *a = left, *b = right;
    if (a->prospect.closeness != b->prospect.closeness)
        return COMPARE(b->prospect.closeness, a->prospect.closeness);
    return a->home != b->home ? COMPARE(b->home, a->home) : COMPARE(b->prospect.likely, a->prospect.likely);
}

static void ask_nearest(struct task *t)
{
    VEC_SORT(&t->targets, nearest_first);
    struct request request = search_request(t);
    struct query q = {.op = OP_OFFER, .request = &request};
    TEXT_COPY(q.cgroup, t->q->cgroup);
    task_round(t, hear, choose_later);
    for (size_t i = 0; i < t->targets.n && t->waiting < SITES_ASKED; i++) {
        const struct target *target = &t->targets.items[i];
        if ((target->prospect.closeness > 0 || may_have_room_later(t, target)) &&
            !names_have(t->unreachable.items, t->unreachable.n, target->gateway.site))
            task_ask(t, &target->gateway, q, task_patience(t), i);
    }
    task_wait(t);
}

/* Parents above are asked first, and then regions whose ceilings come nearer to the request than any site's
 * so far. A ceiling is not a quote, so a few regions that only come as near are tried too. */
static double for_offer(const struct task *t, const struct discovered *parent)
{
    const struct lead *lead = &parent->lead;
    if (t->q->site[0])
        return t->targets.n ? 0 : parent_leads_to(t, parent, t->q->site);
    if (lead->above)
        return parent_is_standby(t->discovery, parent) ? 0 : 3;
    double nearest = 0;
    VEC_EACH (target, &t->targets)
        nearest = GREATER(nearest, target->prospect.closeness);
    bool worth_it = lead->prospect.closeness > nearest ||
                    (lead->prospect.closeness == nearest && t->discovery->descents < REGIONS_TRIED);
    return worth_it ? lead->prospect.closeness : 0;
}

static void look_further(struct task *t)
{
    discovery_take_targets(t, t->q->site, false);
    if (task_time_left(t) < task_patience(t) ||
        !discovery_ask_parents(t, for_offer, true, task_patience(t) / 2, look_further))
        ask_nearest(t);
}

void refuse_with_offer(struct task *t)
{
    if (t->search->terse || t->request.timing.deadline_ms) {
        refuse(t);
        return;
    }
    size_t missing = t->unreachable.n;
    t->has_leads = false;
    search_rank(t);
    if (!discovery_is_needed(t)) {
        ask_nearest(t);
        return;
    }
    t->unreachable.n = missing; /* The search's list is more recent than the table's. */
    discovery_begin(t, false);
    look_further(t);
}
