/* What a gateway knows of hosts that it does not hear: those at the site's other gateways, and those that
 * have been silent since before it started. The site's schedulers keep a record of each. */
#include <string.h>

#include "gnaggd/core/state.h"

#define SWEEP_MS SECOND_MS

static void charge(struct gateway *g, const struct known_host *k, const struct holding *h, int64_t sign)
{
    quota_charge(&g->index, k->record.host[0] ? CHARGE_HELD : CHARGE_ASKED_ELSEWHERE, h->owner,
                 (struct usage){h->amounts, h->gpus, h->leases}, sign);
}

static void forget(struct gateway *g, struct known_host *k)
{
    if (!k)
        return;
    for (size_t i = 0; i < k->record.n_holdings; i++)
        charge(g, k, &k->record.holdings[i], -1);
    map_remove(&g->site.elsewhere, host_record_key(&k->record).text);
    known_host_destroy(k);
}

static void expire_holdings(struct gateway *g, struct known_host *k)
{
    struct holding *all = (struct holding *)k->record.holdings;
    for (size_t i = k->record.n_holdings; i-- > 0;) {
        if (k->heard_ms + all[i].left_ms <= g->node->now_ms) {
            charge(g, k, &all[i], -1);
            all[i] = all[--k->record.n_holdings];
        }
    }
}

/* The host in the index that a record is of, or NULL. */
static struct host *indexed(const struct gateway *g, const struct host_record *r)
{
    struct host *h = map_get(&g->index.by_name, r->host);
    return h && h->state != HOST_UNKNOWN && h->audit.id == r->audit.id ? h : NULL;
}

/* Returns whether this gateway knows the host better. Its own record then replaces the schedulers'. */
static bool supersede(struct gateway *g, const struct host_record *r, int64_t record_heard_ms)
{
    struct host *h = indexed(g, r);
    bool is_own =
        text_equal(r->gateway, g->node->settings.self.name) && r->incarnation == g->site.incarnation;
    if (!h || (!is_own && host_heard_ms(g, h) < record_heard_ms))
        return false;
    if (!is_own)
        records_note(g, h, true);
    return true;
}

/* Its stale leases would mislead, and it would be counted twice. */
static void forget_if_moved(struct gateway *g, const struct known_host *k)
{
    struct host *h = map_get(&g->index.by_name, k->record.host);
    if (!h || h->link || k->record.forgotten || host_heard_ms(g, h) >= k->heard_ms)
        return;
    node_log(g->node, LOG_LEVEL_INFO, "host %s has moved to another gateway", h->name);
    index_forget(g, h, "host-moved");
}

/* Returns what it keeps of it. */
static struct known_host *keep(struct gateway *g, const struct host_record *r)
{
    struct phrase key = host_record_key(r);
    struct known_host *k = known_host_create(r, g->node->now_ms);
    forget(g, map_get(&g->site.elsewhere, key.text));
    map_put(&g->site.elsewhere, key.text, k);
    for (size_t i = 0; i < k->record.n_holdings; i++)
        charge(g, k, &k->record.holdings[i], 1);
    expire_holdings(g, k);
    return k;
}

static void take_record(struct gateway *g, const struct host_record *r)
{
    const struct known_host *old = map_get(&g->site.elsewhere, host_record_key(r).text);
    if (old && !r->host[0] && old->record.incarnation != r->incarnation)
        g->site.sibling_restarted_ms = g->node->now_ms;
    if ((r->host[0] || !text_equal(r->gateway, g->node->settings.self.name)) &&
        known_host_is_older(old, r, g->node->now_ms) && !supersede(g, r, g->node->now_ms - r->age_ms))
        forget_if_moved(g, keep(g, r));
}

void site_state_hear(struct gateway *g, const struct site_state *state)
{
    for (size_t i = 0; i < state->n_hosts; i++)
        take_record(g, &state->hosts[i]);
    if (state->asked)
        take_record(g, state->asked);
}

void site_state_host_joined(struct gateway *g, struct host *h)
{
    struct known_host *k = map_get(&g->site.elsewhere, host_key(h->name, h->audit.id).text);
    records_note(g, h, k != NULL);
    forget(g, k);
}

void site_state_retire(struct gateway *g, struct host_record r)
{
    r.n_holdings = 0;
    r.forgotten = true;
    records_send(g, &r);
    keep(g, &r);
}

void site_state_host_gone(struct gateway *g, const struct host *h)
{
    struct arena arena = {0};
    if (h->state != HOST_UNKNOWN && !map_get(&g->site.elsewhere, host_key(h->name, h->audit.id).text))
        site_state_retire(g, records_of_host(g, h, &arena));
    arena_free(&arena);
}

static bool is_running(const struct gateway *g, const struct known_host *gateway)
{
    return gateway && g->node->now_ms - gateway->heard_ms < 3 * RECORDS_HEARTBEAT_MS;
}

/* One gateway of a site answers for the hosts that none has, so that each is counted once. */
static bool answers_for_absent_hosts(const struct gateway *g)
{
    size_t cursor = 0;
    for (const struct known_host *k; (k = map_next(&g->site.elsewhere, &cursor));)
        if (!k->record.host[0] && is_running(g, k) &&
            strcmp(k->record.gateway, g->node->settings.self.name) < 0)
            return false;
    return true;
}

absent_list site_state_absent(const struct gateway *g)
{
    absent_list all = {0};
    size_t cursor = 0;
    if (!answers_for_absent_hosts(g))
        return all;
    for (const struct known_host *k; (k = map_next(&g->site.elsewhere, &cursor));) {
        const struct host_record *r = &k->record;
        const struct known_host *writer = map_get(&g->site.elsewhere, phrase_of("@%s", r->gateway).text);
        writer = writer && writer->record.incarnation == r->incarnation ? writer : NULL;
        if (!r->host[0] || indexed(g, r) || (is_running(g, writer) && !r->forgotten))
            continue;
        /* A host has as long to come back after its gateway has gone as it has after a silence of its own. */
        int64_t last_ms = GREATER(k->heard_ms, writer ? writer->heard_ms : k->heard_ms);
        int64_t since_ms = GREATER(last_ms, GREATER(g->node->started_ms, g->site.sibling_restarted_ms));
        bool lost = r->lost || r->forgotten || g->node->now_ms - since_ms >= g->settings.lost_after_ms;
        int64_t silent_ms = g->node->now_ms - (r->lost ? k->heard_ms : since_ms);
        bool expected = !r->forgotten && silent_ms < g->settings.lost_after_ms + g->settings.forget_after_ms;
        VEC_PUSH(&all, (struct absent_host){k, lost ? HOST_LOST : HOST_SUSPECT, expected});
    }
    return all;
}

uint32_t site_state_count(const struct gateway *g, enum host_state state)
{
    absent_list absent = site_state_absent(g);
    uint32_t count = 0;
    VEC_EACH (a, &absent)
        count += a->expected && a->state == state;
    VEC_FREE(&absent);
    return count;
}

bool site_state_has_leases(const struct gateway *g)
{
    return g->site.absent_leases;
}

static void note_absent_leases(struct gateway *g)
{
    absent_list absent = site_state_absent(g);
    g->site.absent_leases = false;
    VEC_EACH (a, &absent)
        g->site.absent_leases |=
            a->expected && a->known->heard_ms + a->known->record.leased_ms > g->node->now_ms;
    VEC_FREE(&absent);
}

/* The host is back without its state. That is news of now, so it replaces every copy of the old record. */
static void retire_earlier_life(struct gateway *g, const struct known_host *k)
{
    struct host_record r = known_host_record(k, g->node->now_ms);
    r.age_ms = 0;
    site_state_retire(g, r);
}

static void sweep(struct gateway *g)
{
    VEC(struct known_host *) all = {0};
    size_t cursor = 0;
    for (struct known_host *k; (k = map_next(&g->site.elsewhere, &cursor));)
        VEC_PUSH(&all, k);
    VEC_EACH (each, &all) {
        struct known_host *k = *each;
        const struct host *namesake = map_get(&g->index.by_name, k->record.host);
        expire_holdings(g, k);
        if (known_host_is_spent(k, g->node->now_ms) || supersede(g, &k->record, k->heard_ms))
            forget(g, k);
        else if (namesake && namesake->state == HOST_UP && !indexed(g, &k->record) && !k->record.forgotten &&
                 host_heard_ms(g, namesake) > k->heard_ms)
            retire_earlier_life(g, k);
        else
            forget_if_moved(g, k);
    }
    VEC_FREE(&all);
}

int64_t site_state_run(struct gateway *g)
{
    g->site.absent_leases &= g->site.elsewhere.n > 0;
    if (g->site.elsewhere.n && g->node->now_ms >= g->site.sweep_at_ms) {
        sweep(g);
        note_absent_leases(g);
        g->site.sweep_at_ms = g->node->now_ms + SWEEP_MS;
    }
    int64_t records_ms = records_run(g);
    return LESSER(records_ms, g->site.elsewhere.n ? g->site.sweep_at_ms : NEVER);
}

void site_state_free(struct gateway *g)
{
    size_t cursor = 0;
    for (const struct known_host *k; (k = map_next(&g->site.elsewhere, &cursor));)
        for (size_t i = 0; i < k->record.n_holdings; i++)
            charge(g, k, &k->record.holdings[i], -1);
    known_hosts_free(&g->site.elsewhere);
    map_free(&g->site.urgent);
    map_free(&g->site.later);
}
