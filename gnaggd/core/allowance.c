#include "gnaggd/core/allowance.h"

/* A change in what someone holds. */
struct change {
    int64_t at_ms;
    bool begins;
    struct usage usage;
};

struct changes {
    const char *who;
    const struct demand *window;
    VEC(struct change) list;
};

static void add(struct changes *c, const char *owner, struct usage usage, int64_t lead_ms, int64_t left_ms)
{
    struct demand span = {.lead_ms = lead_ms, .duration_ms = GREATER(left_ms - lead_ms, 1)};
    if ((!text_equal(owner, c->who) && !text_equal(owner_site(owner), c->who)) ||
        !demands_overlap(&span, c->window))
        return;
    VEC_PUSH(&c->list, (struct change){demand_begin_ms(&span), true, usage});
    VEC_PUSH(&c->list, (struct change){demand_end_ms(&span), false, usage});
}

static void add_lease(struct changes *c, const struct known_lease *k, int64_t now_ms)
{
    const struct lease *l = &k->lease;
    struct usage usage = usage_of_lease(l);
    int64_t lead_ms = known_lease_lead_ms(k, now_ms);
    /* A hold's own time is only until it lapses. */
    int64_t left_ms = l->state == LEASE_HELD ? lead_ms + l->demand.duration_ms : k->until_ms - now_ms;
    if (usage.leases)
        add(c, l->ticket.owner, usage, lead_ms, left_ms);
}

static int in_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->at_ms != b->at_ms ? COMPARE(a->at_ms, b->at_ms) : COMPARE(a->begins, b->begins);
}

static struct usage peak_of(const struct site_view *v, const char *who, const struct demand *window)
{
    int64_t now_ms = v->node->now_ms;
    struct changes c = {.who = who, .window = window};
    VEC_EACH (h, &v->index->hosts)
        VEC_EACH (k, &(*h)->leases)
            add_lease(&c, *k, now_ms);
    size_t cursor = 0;
    for (const struct known_host *k; (k = map_next(&v->elsewhere, &cursor));)
        for (size_t i = 0; k->record.host[0] && i < k->record.n_holdings; i++) {
            const struct holding *h = &k->record.holdings[i];
            add(&c, h->owner, (struct usage){h->amounts, h->gpus, h->leases},
                GREATER(k->heard_ms + h->lead_ms - now_ms, 0),
                k->heard_ms + GREATER(h->left_ms, h->lease_ms) - now_ms);
        }
    VEC_SORT(&c.list, in_time);
    struct usage held = {0}, peak = {0};
    VEC_EACH (change, &c.list) {
        const struct usage *u = &change->usage;
        if (change->begins)
            held = usage_add(held, *u);
        else
            held = (struct usage){amounts_less(held.amounts, u->amounts), held.gpus - u->gpus,
                                  held.leases - u->leases};
        peak = (struct usage){amounts_max(peak.amounts, held.amounts), GREATER(peak.gpus, held.gpus),
                              GREATER(peak.leases, held.leases)};
    }
    VEC_FREE(&c.list);
    return peak;
}

uint32_t allowance_hosts(const struct site_view *v, const char *owner, struct usage each,
                         const struct demand *window, bool with_asked)
{
    const struct quotas *q = v->index->quotas;
    /* While everything has started, the running sums are the peak. */
    if (!window->lead_ms && !q->bookings)
        return quota_allows(q, owner, each, with_asked);
    const char *accounts[] = {owner, owner_site(owner)};
    uint32_t hosts = COUNT_MAX;
    for (size_t i = 0; i < LENGTH(accounts); i++) {
        if (usage_is_zero(&each) || !quota_of(q, accounts[i]))
            continue;
        struct usage peak = peak_of(v, accounts[i], window);
        uint32_t allowed = quota_hosts(q, accounts[i], &peak, each, with_asked);
        hosts = LESSER(hosts, allowed);
    }
    return hosts;
}
