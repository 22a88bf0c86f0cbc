/* Which hosts to ask, and in what order. A host is left out only on what it has promised to report at once.
 */
#include "common/method/quote/quote.h"
#include "gnaggd/core/state.h"

/* A request that needs more hosts than EXTENSION_MAX at once is better served by one look at them all. */
enum { SPARE_OFFERS = 24, EXTENSION_MAX = 128 };

/* Why no smaller request would do either, or NULL. */
static const char *barred(const struct host *h, const struct request *r)
{
    if (!request_selects(r, h->name, h->inventory.labels, h->inventory.n_labels))
        return "label";
    if (r->purpose && !h->inventory.jobs)
        return "no_jobs";
    if (h->state != HOST_UP)
        return host_state_name(h->state);
    return h->headroom.closed[0] ? h->headroom.closed : NULL;
}

static const char *lacking(const struct host *h, const struct demand *d)
{
    if (h->headroom.gpus_free < d->gpus)
        return "gpu";
    enum resource r = amounts_short(h->headroom.ceiling, d->amounts);
    return r < RESOURCE_COUNT ? resources[r].name : NULL;
}

static uint64_t sustained(struct host *h, enum resource r, double availability)
{
    struct sustained *kept = &h->sustained[r][(size_t)(100 * availability + 0.5) % SUSTAINED_KEPT];
    if (kept->availability != availability) {
        struct hist hist = host_hist(h, r);
        *kept = (struct sustained){availability, hist_sustained(&hist, r, availability)};
    }
    return kept->amount;
}

/* What the host would quote by its histogram: the aggregation paper's equation 8, within what is free. */
static struct amounts estimate(struct host *h, const struct demand *d)
{
    struct amounts usual = {0};
    EACH_RESOURCE (r)
        if (d->amounts.of[r])
            usual.of[r] = sustained(h, r, demand_availability(d, r));
    return amounts_less(amounts_min(amounts_less(usual, h->headroom.held), h->headroom.free), h->asked);
}

static bool unproven(const struct host *h, const struct demand *d)
{
    return h->headroom.observed_ms < quote_proof_ms(d->duration_ms);
}

static void add(const struct gateway *g, const struct picks *picks, struct shortlist *out)
{
    VEC_EACH (pick, &picks->best)
        VEC_PUSH(&out->candidates,
                 (struct candidate){.link = pick->host->link, .place = host_place(g, pick->host)});
}

/* Returns the mark that the hosts on the list now bear, and no other. */
static uint64_t mark_listed(struct gateway *g, const struct shortlist *list)
{
    uint64_t mark = ++g->index.last_mark;
    VEC_EACH (c, &list->candidates) {
        struct host *h = map_get(&g->index.by_name, c->place.host);
        if (h)
            h->mark = mark;
    }
    return mark;
}

/* As if it were likely to fit, which takes longer to tell. */
static struct pick at_best(struct host *h, const struct demand *d, const struct policy *policy)
{
    struct policy_host view = host_view(h);
    return (struct pick){unproven(h, d) ? TIER_UNPROVEN : 0, policy->cost(&view, d), h};
}

static struct pick as_it_is(struct pick pick, const struct demand *d)
{
    struct host *h = pick.host;
    if (!amounts_cover(estimate(h, d), d->amounts) ||
        less_or_zero(h->headroom.gpus_free, h->gpus_asked) < d->gpus)
        pick.tier += TIER_UNLIKELY;
    return pick;
}

struct pick shortlist_pick(struct host *h, const struct demand *d, const struct policy *policy)
{
    return as_it_is(at_best(h, d, policy), d);
}

void shortlist_complete(struct gateway *g, const struct request *r, const struct policy *policy,
                        struct shortlist *out)
{
    if (out->complete)
        return;
    struct picks all = {0};
    uint64_t listed = mark_listed(g, out);
    VEC_EACH (each, &g->index.hosts) {
        struct host *h = *each;
        if (h->state == HOST_UNKNOWN || h->mark == listed)
            continue;
        const char *why = barred(h, r);
        if (!why && (why = lacking(h, &r->demand)))
            out->contended |= h->holds > 0;
        if (why)
            reasons_add(&out->reasons, why, 1);
        else
            VEC_PUSH(&all.best, shortlist_pick(h, &r->demand, policy));
    }
    VEC_SORT(&all.best, pick_compare);
    add(g, &all, out);
    VEC_FREE(&all.best);
    out->complete = true;
}

struct fitting {
    struct ranking_search search;
    const struct request *request;
    uint64_t listed;
};

static void consider(struct ranking_search *s, struct host *h)
{
    const struct fitting *f = (struct fitting *)s;
    if (h->mark == f->listed || lacking(h, s->demand))
        return;
    struct pick pick = at_best(h, s->demand, s->policy);
    if (picks_want(&s->picks, pick) && !barred(h, f->request))
        picks_offer(&s->picks, as_it_is(pick, s->demand));
}

void shortlist_extend(struct gateway *g, const struct request *r, const struct policy *policy, size_t more,
                      struct shortlist *out)
{
    if (out->complete)
        return;
    struct fitting f = {{&r->demand, policy, consider, {.most = more}}, r, mark_listed(g, out)};
    if (more <= EXTENSION_MAX)
        ranking_search(&g->index.ranking, &f.search);
    if (f.search.picks.best.n == more)
        add(g, &f.search.picks, out);
    else
        shortlist_complete(g, r, policy, out);
    VEC_FREE(&f.search.picks.best);
}

void shortlist_nearest(struct gateway *g, const struct request *r, struct shortlist *out)
{
    struct picks nearest = {.most = r->count + SPARE_OFFERS};
    VEC_EACH (each, &g->index.hosts) {
        struct host *h = *each;
        const struct demand *d = &r->demand;
        if (barred(h, r))
            continue;
        double now = demand_closeness(d, h->headroom.ceiling, h->headroom.gpus_free);
        double usually = demand_closeness(d, estimate(h, d), h->headroom.gpus_free);
        if (now > 0)
            picks_offer(&nearest,
                        (struct pick){r->proven && unproven(h, d) ? TIER_UNPROVEN : 0, -(now + usually), h});
    }
    add(g, &nearest, out);
    VEC_FREE(&nearest.best);
    out->complete = true;
}
