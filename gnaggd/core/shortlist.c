#include "gnaggd/core/shortlist.h"

#include "common/method/quote/quote.h"

/* A request that needs more hosts than EXTENSION_MAX at once is better served by one look at them all. */
enum { SPARE_OFFERS = 24, SPARE_LATERS = 8, EXTENSION_MAX = 128, LEADERS = 3 };
/* A refusal must stay cheap, so at a larger site only some hosts are looked at for a later start. */
enum { LOOKED_AT_MAX = 1024 };

/* Why no smaller request would do either, or NULL. */
static const char *barred(const struct host *h, const struct request *r)
{
    if (!request_selects(r, h->name, h->inventory.labels, h->inventory.n_labels))
        return "label";
    if (r->purpose && !h->inventory.jobs)
        return "no_jobs";
    if (h->state == HOST_UP && runtime_refusal(h->inventory.runtime, r->image))
        return runtime_refusal(h->inventory.runtime, r->image);
    if (h->state != HOST_UP)
        return host_state_name(h->state);
    /* Only the host knows whether it will be open by then. */
    if (r->demand.lead_ms)
        return h->week_ms ? NULL : "unsupported";
    return h->headroom.closed[0] ? h->headroom.closed : NULL;
}

/* What is free now says nothing of a later time, so only the host's size and its leases do. */
static const char *lacking_later(const struct host *h, const struct demand *d,
                                 const struct search_query *terms, int64_t now_ms)
{
    struct demand parts[PHASES_MAX];
    for (size_t i = demand_remainder(d, demand_end_ms(d), parts); i-- > 0;) {
        struct amounts least = parts[i].amounts;
        if (terms->trims)
            least.of[RESOURCE_CPU] = demand_least_cpu(&parts[i]);
        enum resource r =
            amounts_short(amounts_less(h->inventory.total, host_booked(h, &parts[i], now_ms)), least);
        if (r < RESOURCE_COUNT)
            return resources[r].name;
    }
    return h->inventory.gpus < d->gpus ? "gpu" : NULL;
}

static bool is_for_later(const struct demand *d)
{
    return d->lead_ms || d->n_phases;
}

static const char *lacking(const struct host *h, const struct demand *d, const struct search_query *terms)
{
    struct amounts least = d->amounts;
    if (terms->trims)
        least.of[RESOURCE_CPU] = demand_least_cpu(d);
    if (h->headroom.gpus_free < d->gpus)
        return "gpu";
    enum resource r = amounts_short(h->headroom.ceiling, least);
    if (r < RESOURCE_COUNT)
        return resources[r].name;
    bool full = h->turn.counted_cpu + IDLE_CPU_LEAST > h->inventory.total.of[RESOURCE_CPU];
    return terms->queued && !least.of[RESOURCE_CPU] && full ? "not_idle" : NULL;
}

bool shortlist_may_fit(const struct host *h, const struct request *r, const struct search_query *terms)
{
    return !barred(h, r) && !lacking(h, &r->demand, terms);
}

static const char *objection(const struct shortlist *list, const struct host *h)
{
    return list->objection ? list->objection(list->context, h) : NULL;
}

static bool unproven(const struct host *h, const struct demand *d)
{
    return h->headroom.observed_ms < quote_proof_ms(d->duration_ms);
}

static void add(const struct index *x, const struct picks *picks, struct shortlist *out)
{
    VEC_EACH (pick, &picks->best)
        VEC_PUSH(&out->candidates,
                 (struct candidate){.link = pick->host->link, .place = host_place(x->node, pick->host)});
}

/* Returns the mark that the hosts on the list now bear, and no other. */
static uint64_t mark_listed(struct index *x, const struct shortlist *list)
{
    uint64_t mark = ++x->last_mark;
    VEC_EACH (c, &list->candidates) {
        struct host *h = map_get(&x->by_name, c->place.host);
        if (h)
            h->mark = mark;
    }
    return mark;
}

/* As if it were likely to fit, which takes longer to tell. */
static struct pick pick_if_likely(struct host *h, const struct demand *d, const struct policy *policy)
{
    struct policy_host view = host_view(h);
    return (struct pick){unproven(h, d) ? TIER_UNPROVEN : 0, policy->cost(&view, d), h};
}

static struct pick with_likelihood(struct pick pick, const struct demand *d)
{
    struct host *h = pick.host;
    if (!amounts_cover(host_likely_room(h, d), d->amounts) ||
        less_or_zero(h->headroom.gpus_free, h->gpus_asked) < d->gpus)
        pick.tier += TIER_UNLIKELY;
    return pick;
}

static struct pick pick_of(struct host *h, const struct demand *d, const struct policy *policy)
{
    return with_likelihood(pick_if_likely(h, d, policy), d);
}

/* The policy sees the host as it usually is at that time. */
static struct pick pick_for_later(struct host *h, const struct demand *d, const struct policy *policy,
                                  int64_t now_ms)
{
    struct policy_host view = host_view(h);
    view.held = amounts_add(host_booked(h, d, now_ms), h->asked);
    view.free = amounts_less(host_usual(h, d, now_ms), view.held);
    view.gpus_free = view.gpus;
    policy_expect(&view, NULL);
    struct pick pick = {unproven(h, d) ? TIER_UNPROVEN : 0, policy->cost(&view, d), h};
    if (!amounts_cover(view.free, d->amounts))
        pick.tier += TIER_UNLIKELY;
    return pick;
}

void shortlist_complete(struct index *x, const struct request *r, const struct policy *policy,
                        struct shortlist *out)
{
    if (out->complete)
        return;
    struct picks all = {0};
    bool later = is_for_later(&r->demand);
    int64_t now_ms = x->node->now_ms;
    uint64_t listed = mark_listed(x, out);
    VEC_EACH (each, &x->hosts) {
        struct host *h = *each;
        if (h->state == HOST_UNKNOWN || h->mark == listed)
            continue;
        const char *why = barred(h, r);
        if (!why && (why = later ? lacking_later(h, &r->demand, &out->terms, now_ms)
                                 : lacking(h, &r->demand, &out->terms)))
            out->contended |= h->holds > 0;
        why = why ? why : objection(out, h);
        if (why)
            reasons_add(&out->reasons, why, 1);
        else
            VEC_PUSH(&all.best,
                     later ? pick_for_later(h, &r->demand, policy, now_ms) : pick_of(h, &r->demand, policy));
    }
    VEC_SORT(&all.best, pick_compare);
    add(x, &all, out);
    VEC_FREE(&all.best);
    out->complete = true;
}

struct fitting {
    struct ranking_search search;
    const struct request *request;
    uint64_t listed;
    const struct shortlist *list;
};

static void consider(struct ranking_search *s, struct host *h)
{
    const struct fitting *f = (struct fitting *)s;
    if (h->mark == f->listed || lacking(h, s->demand, &f->list->terms))
        return;
    struct pick pick = pick_if_likely(h, s->demand, s->policy);
    if (picks_want(&s->picks, pick) && !barred(h, f->request) && !objection(f->list, h))
        picks_offer(&s->picks, with_likelihood(pick, s->demand));
}

void shortlist_extend(struct index *x, const struct request *r, const struct policy *policy, size_t more,
                      struct shortlist *out)
{
    if (out->complete)
        return;
    struct fitting f = {{&r->demand, policy, consider, {.most = more}}, r, mark_listed(x, out), out};
    if (more <= EXTENSION_MAX && !is_for_later(&r->demand))
        ranking_search(&x->ranking, &f.search);
    if (f.search.picks.best.n == more)
        add(x, &f.search.picks, out);
    else
        shortlist_complete(x, r, policy, out);
    VEC_FREE(&f.search.picks.best);
}

/* In how many hours after the start that was asked for the host usually has room; -1 for never. */
static int hours_to_room(const struct host *h, struct demand d, int64_t now_ms)
{
    if (!amounts_cover(h->inventory.total, d.amounts) || h->inventory.gpus < d.gpus)
        return -1;
    /* Whole days are told apart well enough by their first half. */
    d.duration_ms = LESSER(d.duration_ms, DAY_MS / 2);
    int64_t busy_ms = host_leases_end_ms(h) - now_ms;
    for (int hours = 0; d.lead_ms <= LEAD_MAX_MS; hours++, d.lead_ms += HOUR_MS) {
        struct amounts usual = host_usual(h, &d, now_ms);
        if (amounts_cover(usual, d.amounts) &&
            (d.lead_ms >= busy_ms ||
             amounts_cover(amounts_less(usual, host_booked(h, &d, now_ms)), d.amounts)))
            return hours;
    }
    return WEEK_HOURS;
}

static void add_soonest(struct index *x, const struct request *r, struct shortlist *out)
{
    struct picks soonest = {.most = r->count + SPARE_LATERS};
    struct request later = *r;
    later.demand.lead_ms = GREATER(r->demand.lead_ms, 1);
    uint64_t listed = mark_listed(x, out);
    size_t step = x->hosts.n / LOOKED_AT_MAX + 1;
    for (size_t i = 0; i < x->hosts.n; i += step) {
        struct host *h = x->hosts.items[i];
        int hours =
            h->mark == listed || barred(h, &later) ? -1 : hours_to_room(h, later.demand, x->node->now_ms);
        if (hours >= 0)
            picks_offer(&soonest,
                        (struct pick){r->proven && unproven(h, &r->demand) ? TIER_UNPROVEN : 0, hours, h});
    }
    add(x, &soonest, out);
    VEC_FREE(&soonest.best);
}

void shortlist_nearest(struct index *x, const struct request *r, struct shortlist *out)
{
    struct picks nearest = {.most = r->count + SPARE_OFFERS};
    VEC_EACH (each, &x->hosts) {
        struct host *h = *each;
        const struct demand *d = &r->demand;
        if (barred(h, r))
            continue;
        double now = demand_closeness(d, h->headroom.ceiling, h->headroom.gpus_free);
        double usually = demand_closeness(d, host_likely_room(h, d), h->headroom.gpus_free);
        if (d->lead_ms)
            now = usually = demand_closeness(
                d, amounts_less(host_usual(h, d, x->node->now_ms), host_booked(h, d, x->node->now_ms)),
                h->inventory.gpus);
        if (now > 0)
            picks_offer(&nearest,
                        (struct pick){r->proven && unproven(h, d) ? TIER_UNPROVEN : 0, -(now + usually), h});
    }
    add(x, &nearest, out);
    VEC_FREE(&nearest.best);
    add_soonest(x, r, out);
    out->complete = true;
}

static struct standing standing_of(const struct index *x, struct host *h, size_t rank, const struct demand *d,
                                   const struct policy *policy, struct arena *arena)
{
    struct pick pick =
        is_for_later(d) ? pick_for_later(h, d, policy, x->node->now_ms) : pick_of(h, d, policy);
    struct policy_host view = host_view(h);
    struct factors factors = {0};
    if (policy->explain && !is_for_later(d))
        policy->explain(&view, d, &factors);
    struct standing s = {.rank = (uint32_t)rank,
                         .unlikely = pick.tier & TIER_UNLIKELY,
                         .unproven = pick.tier & TIER_UNPROVEN,
                         .cost = pick.cost,
                         .factors = arena_copy(arena, factors.items, sizeof factors.items),
                         .n_factors = factors.n};
    TEXT_COPY(s.host, h->name);
    return s;
}

const struct reasoning *shortlist_explain(struct index *x, const struct query *q, struct arena *arena)
{
    const struct policy *policy =
        q->request->policy[0] ? policy_named(q->request->policy) : x->settings->policy;
    struct host *asked = map_get(&x->by_name, q->host);
    if (!policy || !asked)
        return NULL;
    struct shortlist list = {0};
    shortlist_complete(x, q->request, policy, &list);
    struct standing *standings = arena_array(arena, LEADERS + 1, sizeof *standings);
    struct reasoning r = {.hosts = (uint32_t)list.candidates.n, .standings = standings};
    TEXT_COPY(r.policy, policy->name);
    TEXT_COPY(r.rule, policy->rule ? policy->rule : "the lowest cost");
    const struct demand *d = &q->request->demand;
    bool listed = false;
    for (size_t i = 0; i < list.candidates.n; i++) {
        struct host *h = map_get(&x->by_name, list.candidates.items[i].place.host);
        listed |= h == asked;
        if (i < LEADERS || h == asked)
            standings[r.n_standings++] = standing_of(x, h, i + 1, d, policy, arena);
    }
    if (!listed)
        standings[r.n_standings++] = standing_of(x, asked, 0, d, policy, arena);
    VEC_FREE(&list.candidates);
    return arena_copy(arena, &r, sizeof r);
}
