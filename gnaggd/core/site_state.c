#include "gnaggd/core/site_state.h"

#include <string.h>

#define SWEEP_MS SECOND_MS

static void charge(struct site_view *v, const struct known_host *k, const struct holding *h, int64_t sign)
{
    quota_charge(v->index->quotas, k->record.host[0] ? CHARGE_HELD : CHARGE_ASKED_ELSEWHERE, h->owner,
                 (struct usage){h->amounts, h->gpus, h->leases}, sign);
    v->index->quotas->bookings += h->lead_ms ? (size_t)sign : 0;
}

static void forget(struct site_view *v, struct known_host *k)
{
    if (!k)
        return;
    for (size_t i = 0; i < k->record.n_holdings; i++)
        charge(v, k, &k->record.holdings[i], -1);
    map_remove(&v->elsewhere, host_record_key(&k->record).text);
    known_host_destroy(k);
}

static void expire_holdings(struct site_view *v, struct known_host *k)
{
    struct holding *all = (struct holding *)k->record.holdings;
    for (size_t i = k->record.n_holdings; i-- > 0;) {
        if (k->heard_ms + all[i].left_ms <= v->node->now_ms) {
            charge(v, k, &all[i], -1);
            all[i] = all[--k->record.n_holdings];
        }
    }
}

/* The host in the index that a record is of, or NULL. */
static struct host *indexed(const struct site_view *v, const struct host_record *r)
{
    struct host *h = map_get(&v->index->by_name, r->host);
    return h && h->state != HOST_UNKNOWN && h->audit.id == r->audit.id ? h : NULL;
}

/* Returns whether this gateway knows the host better. Its own record then replaces the schedulers'. */
static bool supersede(struct site_view *v, const struct host_record *r, int64_t record_heard_ms)
{
    struct host *h = indexed(v, r);
    bool is_own =
        text_equal(r->gateway, v->node->settings.self.name) && r->incarnation == v->records->incarnation;
    /* Others would ignore an answer that came any sooner, and it is sent only once. */
    int64_t lead_ms = r->forgotten && h && h->link ? 2 * FORGOTTEN_LEAD_MS : 0;
    if (!h || (!is_own && host_heard_ms(v->node, h) < record_heard_ms + lead_ms))
        return false;
    if (!is_own)
        records_note(v->records, h, true);
    return true;
}

/* Returns what it keeps of it. */
static struct known_host *keep(struct site_view *v, const struct host_record *r)
{
    struct phrase key = host_record_key(r);
    struct known_host *k = known_host_create(r, v->node->now_ms);
    forget(v, map_get(&v->elsewhere, key.text));
    map_put(&v->elsewhere, key.text, k);
    for (size_t i = 0; i < k->record.n_holdings; i++)
        charge(v, k, &k->record.holdings[i], 1);
    expire_holdings(v, k);
    return k;
}

void site_state_retire(struct site_view *v, struct host_record r)
{
    r.n_holdings = 0;
    r.forgotten = true;
    records_send(v->records, &r);
    keep(v, &r);
}

void site_state_host_gone(struct site_view *v, const struct host *h)
{
    SCOPED(arena_free) struct arena arena = {0};
    if (h->state != HOST_UNKNOWN && !map_get(&v->elsewhere, host_key(h->name, h->audit.id).text))
        site_state_retire(v, records_of_host(v->records, h, &arena));
}

void site_state_forget_host(struct site_view *v, struct host *h, const char *why)
{
    announcer_host_gone(v->announcer, h, why);
    site_state_host_gone(v, h);
    records_drop(v->records, h);
    index_remove(v->index, h);
}

/* Its stale leases would mislead, and it would be counted twice. */
static void forget_if_moved(struct site_view *v, const struct known_host *k)
{
    struct host *h = map_get(&v->index->by_name, k->record.host);
    if (!h || h->link || k->record.forgotten || host_heard_ms(v->node, h) >= k->heard_ms)
        return;
    node_log(v->node, LOG_LEVEL_INFO, "host %s has moved to another gateway", h->name);
    site_state_forget_host(v, h, "host-moved");
}

/* Its old gateway may have missed that it moved, and would list it as lost until our next record. */
static void answer_if_here(struct site_view *v, const struct host_record *r)
{
    struct host *h = map_get(&v->index->by_name, r->host);
    if (h && h->state == HOST_UP && r->lost && !r->forgotten)
        records_note(v->records, h, true);
}

static void take_record(struct site_view *v, const struct host_record *r)
{
    answer_if_here(v, r);
    const struct known_host *old = map_get(&v->elsewhere, host_record_key(r).text);
    if (old && !r->host[0] && old->record.incarnation != r->incarnation)
        v->sibling_restarted_ms = v->node->now_ms;
    if ((r->host[0] || !text_equal(r->gateway, v->node->settings.self.name)) &&
        known_host_is_older(old, r, v->node->now_ms) && !supersede(v, r, v->node->now_ms - r->age_ms))
        forget_if_moved(v, keep(v, r));
}

void site_state_hear(struct site_view *v, const struct site_state *state)
{
    for (size_t i = 0; i < state->n_hosts; i++)
        take_record(v, &state->hosts[i]);
    if (state->asked)
        take_record(v, state->asked);
}

void site_state_host_joined(struct site_view *v, struct host *h)
{
    struct known_host *k = map_get(&v->elsewhere, host_key(h->name, h->audit.id).text);
    records_note(v->records, h, k != NULL);
    forget(v, k);
}

static bool is_running(const struct site_view *v, const struct known_host *gateway)
{
    return gateway && v->node->now_ms - gateway->heard_ms < 3 * RECORDS_HEARTBEAT_MS;
}

/* One gateway of a site answers for the hosts that none has, so that each is counted once. */
static bool answers_for_absent_hosts(const struct site_view *v)
{
    size_t cursor = 0;
    for (const struct known_host *k; (k = map_next(&v->elsewhere, &cursor));)
        if (!k->record.host[0] && is_running(v, k) &&
            strcmp(k->record.gateway, v->node->settings.self.name) < 0)
            return false;
    return true;
}

absent_list site_state_absent(const struct site_view *v)
{
    absent_list all = {0};
    size_t cursor = 0;
    if (!answers_for_absent_hosts(v))
        return all;
    for (const struct known_host *k; (k = map_next(&v->elsewhere, &cursor));) {
        const struct host_record *r = &k->record;
        const struct known_host *writer = map_get(&v->elsewhere, phrase_of("@%s", r->gateway).text);
        writer = writer && writer->record.incarnation == r->incarnation ? writer : NULL;
        if (!r->host[0] || indexed(v, r) || (is_running(v, writer) && !r->forgotten))
            continue;
        /* A host has as long to come back after its gateway has gone as it has after a silence of its own. */
        int64_t last_ms = GREATER(k->heard_ms, writer ? writer->heard_ms : k->heard_ms);
        int64_t since_ms = GREATER(last_ms, GREATER(v->node->started_ms, v->sibling_restarted_ms));
        bool lost =
            r->lost || r->forgotten || v->node->now_ms - since_ms >= v->index->settings->lost_after_ms;
        int64_t silent_ms = v->node->now_ms - (r->lost ? k->heard_ms : since_ms);
        bool expected = !r->forgotten &&
                        silent_ms < v->index->settings->lost_after_ms + v->index->settings->forget_after_ms;
        VEC_PUSH(&all, (struct absent_host){k, lost ? HOST_LOST : HOST_SUSPECT, expected});
    }
    return all;
}

void site_state_share(struct site_view *v, link_id scheduler)
{
    size_t cursor = 0;
    for (const struct known_host *k; (k = map_next(&v->elsewhere, &cursor));) {
        struct host_record r = known_host_record(k, v->node->now_ms);
        if (r.host[0])
            records_pass_on(v->records, scheduler, (struct site_state){.hosts = &r, .n_hosts = 1});
    }
}

static void visit_one(const struct site_view *v, const char *host, const struct audit *stored, bool lost,
                      audit_fn *visit, void *context)
{
    struct tallies all = {0};
    tallies_add(&all, stored->tallies, stored->n_tallies);
    tallies_add(&all, stored->open, lost ? stored->n_open : 0);
    struct audit audit = {
        .confidence = stored->confidence, .tallies = all.items, .n_tallies = all.n, .id = stored->id};
    TEXT_COPY(audit.site, v->node->settings.self.site);
    TEXT_COPY(audit.host, host);
    visit(context, &audit);
}

void site_state_each_audit(const struct site_view *v, audit_fn *visit, void *context)
{
    VEC_EACH (h, &v->index->hosts)
        if ((*h)->state != HOST_UNKNOWN)
            visit_one(v, (*h)->name, &(*h)->audit, (*h)->state == HOST_LOST, visit, context);
    SCOPED(vec_free) absent_list absent = site_state_absent(v);
    VEC_EACH (a, &absent)
        visit_one(v, a->known->record.host, &a->known->record.audit, a->state == HOST_LOST, visit, context);
}

uint32_t site_state_count(const struct site_view *v, enum host_state state)
{
    SCOPED(vec_free) absent_list absent = site_state_absent(v);
    uint32_t count = 0;
    VEC_EACH (a, &absent)
        count += a->expected && a->state == state;
    return count;
}

static void note_absent_leases(struct site_view *v)
{
    SCOPED(vec_free) absent_list absent = site_state_absent(v);
    v->absent_leases = false;
    VEC_EACH (a, &absent)
        v->absent_leases |= a->expected && a->known->heard_ms + a->known->record.leased_ms > v->node->now_ms;
}

/* The host is back without its state. The record is dated now, so that it replaces every copy of the old one.
 */
static void retire_old_record(struct site_view *v, const struct known_host *k)
{
    struct host_record r = known_host_record(k, v->node->now_ms);
    r.age_ms = 0;
    site_state_retire(v, r);
}

static void sweep(struct site_view *v)
{
    SCOPED(vec_free) VEC(struct known_host *) all = {0};
    size_t cursor = 0;
    for (struct known_host *k; (k = map_next(&v->elsewhere, &cursor));)
        VEC_PUSH(&all, k);
    VEC_EACH (each, &all) {
        struct known_host *k = *each;
        const struct host *same_name = map_get(&v->index->by_name, k->record.host);
        expire_holdings(v, k);
        if (known_host_is_spent(k, v->node->now_ms) || supersede(v, &k->record, k->heard_ms))
            forget(v, k);
        else if (same_name && same_name->state == HOST_UP && !indexed(v, &k->record) &&
                 !k->record.forgotten && host_heard_ms(v->node, same_name) > k->heard_ms)
            retire_old_record(v, k);
        else
            forget_if_moved(v, k);
    }
}

int64_t site_state_run(struct site_view *v)
{
    v->absent_leases &= v->elsewhere.n > 0;
    if (v->elsewhere.n && v->node->now_ms >= v->sweep_at_ms) {
        sweep(v);
        note_absent_leases(v);
        v->sweep_at_ms = v->node->now_ms + SWEEP_MS;
    }
    int64_t records_ms = records_run(v->records);
    return LESSER(records_ms, v->elsewhere.n ? v->sweep_at_ms : NEVER);
}

void site_state_free(struct site_view *v)
{
    size_t cursor = 0;
    for (const struct known_host *k; (k = map_next(&v->elsewhere, &cursor));)
        for (size_t i = 0; i < k->record.n_holdings; i++)
            charge(v, k, &k->record.holdings[i], -1);
    known_hosts_free(&v->elsewhere);
}
