#include "gnaggd/core/records.h"

#define SYNC_MS SECOND_MS
/* Other changes go a frame at a time, so that a busy site does not keep its schedulers' disks busy. */
#define LATER_GAP_MS 500

enum { HOLDINGS_PER_FRAME = 1024 };

typedef VEC(struct holding) holding_list;

/* Records on their way into one frame. */
struct outbox {
    VEC(struct host_record) records;
    size_t holdings;
    struct arena arena;
};

static bool keeps_site_state(const struct link *link)
{
    return link && link->features & FEATURE_SITE_STATE;
}

/* Past half the limit, an owner's leases share a row, and count for as long as the longest. */
static void add_holding(holding_list *all, struct holding more)
{
    for (size_t i = 0; all->n >= HOLDINGS_MAX / 2 && i < all->n; i++) {
        struct holding *h = &all->items[i];
        if (text_equal(h->owner, more.owner)) {
            h->amounts = amounts_add(h->amounts, more.amounts);
            h->gpus += more.gpus;
            h->leases += more.leases;
            h->left_ms = GREATER(h->left_ms, more.left_ms);
            h->lease_ms = GREATER(h->lease_ms, more.lease_ms);
            h->lead_ms = LESSER(h->lead_ms, more.lead_ms);
            return;
        }
    }
    if (all->n < HOLDINGS_MAX)
        VEC_PUSH(all, more);
}

static struct holding holding_of(const char *owner, struct usage u, int64_t left_ms)
{
    struct holding h = {.gpus = u.gpus, .leases = u.leases, .left_ms = GREATER(left_ms, 0)};
    TEXT_COPY(h.owner, owner);
    EACH_RESOURCE (r)
        h.amounts.of[r] = LESSER(u.amounts.of[r], QUANTITY_MAX);
    return h;
}

static bool counts_against_quota(const struct records *rec, const struct lease *lease)
{
    return usage_of_lease(lease).leases && quota_applies(rec->index->quotas, lease->ticket.owner);
}

/* It frees the list. */
static struct host_record record_of(holding_list *holdings, struct arena *arena)
{
    struct host_record r = {.holdings =
                                arena_copy(arena, holdings->items, holdings->n * sizeof *holdings->items),
                            .n_holdings = holdings->n};
    VEC_FREE(holdings);
    return r;
}

struct host_record records_of_host(const struct records *rec, const struct host *h, struct arena *arena)
{
    holding_list holdings = {0};
    int64_t since_ms = host_heard_ms(rec->node, h);
    for (size_t i = 0; rec->index->settings->n_quotas && i < h->leases.n; i++) {
        const struct known_lease *k = h->leases.items[i];
        if (!counts_against_quota(rec, &k->lease))
            continue;
        struct holding holding =
            holding_of(k->lease.ticket.owner, usage_of_lease(&k->lease), k->until_ms - since_ms);
        holding.lead_ms = known_lease_lead_ms(k, since_ms);
        holding.lease_ms = k->lease.state == LEASE_HELD
                               ? LESSER(holding.lead_ms + k->lease.demand.duration_ms, 3650 * DAY_MS)
                               : 0;
        add_holding(&holdings, holding);
    }
    struct host_record r = record_of(&holdings, arena);
    struct tallies open = host_open_promises(h);
    TEXT_COPY(r.host, h->name);
    r.age_ms = rec->node->now_ms - since_ms;
    r.leased_ms = host_leases_end_ms(h) ? GREATER(host_leases_end_ms(h) - since_ms, 0) : 0;
    r.lost = h->state == HOST_LOST;
    r.audit = h->audit;
    r.audit.open = arena_copy(arena, open.items, open.n * sizeof *open.items);
    r.audit.n_open = open.n;
    return r;
}

static struct host_record record_of_asked(const struct records *rec, struct arena *arena)
{
    holding_list holdings = {0};
    size_t cursor = 0;
    for (const struct account *a; (a = map_next(&rec->index->quotas->usage, &cursor));) {
        const struct usage *asked = &a->of[CHARGE_ASKED];
        if (owner_site(a->who)[0] && !usage_is_zero(asked) && quota_applies(rec->index->quotas, a->who))
            add_holding(&holdings, holding_of(a->who, *asked, HOLD_MS));
    }
    return record_of(&holdings, arena);
}

static void stamp(struct records *rec, struct host_record *r)
{
    TEXT_COPY(r->gateway, rec->node->settings.self.name);
    r->incarnation = rec->incarnation;
    r->sequence = ++rec->sequence;
}

void records_pass_on(struct records *rec, link_id scheduler, struct site_state state)
{
    if ((state.n_hosts || state.asked || state.n_uses) && keeps_site_state(node_link(rec->node, scheduler)))
        node_send(rec->node, scheduler, &(struct message){.site_state = &state});
}

static void send_state(struct records *rec, struct site_state state)
{
    VEC_EACH (id, &rec->announcer->schedulers)
        records_pass_on(rec, *id, state);
}

void records_send(struct records *rec, struct host_record *r)
{
    stamp(rec, r);
    send_state(rec, (struct site_state){.hosts = r, .n_hosts = 1});
}

void records_note(struct records *rec, struct host *h, bool urgent)
{
    urgent |= h->has_holdings;
    for (size_t i = h->leases.n; rec->index->settings->n_quotas && !urgent && i-- > 0;)
        urgent = counts_against_quota(rec, &h->leases.items[i]->lease);
    if (h->state != HOST_UNKNOWN)
        map_put(urgent ? &rec->urgent : &rec->later, h->name, h);
}

void records_drop(struct records *rec, const struct host *h)
{
    map_remove(&rec->urgent, h->name);
    map_remove(&rec->later, h->name);
}

void records_resend(struct records *rec)
{
    VEC_EACH (h, &rec->index->hosts)
        records_note(rec, *h, false);
    rec->heartbeat_at_ms = 0;
}

static void post(struct records *rec, struct outbox *out, const struct host_record *asked)
{
    send_state(rec, (struct site_state){out->records.items, out->records.n, .asked = asked});
    VEC_FREE(&out->records);
    arena_free(&out->arena);
    out->holdings = 0;
}

static void add_host(struct records *rec, struct outbox *out, struct host *h)
{
    struct host_record r = records_of_host(rec, h, &out->arena);
    stamp(rec, &r);
    h->has_holdings = r.n_holdings > 0;
    VEC_PUSH(&out->records, r);
    out->holdings += r.n_holdings;
    if (out->records.n == ROWS_PER_PART || out->holdings >= HOLDINGS_PER_FRAME)
        post(rec, out, NULL);
}

/* Hosts go first, so that a hold is never in neither list. */
void records_flush(struct records *rec)
{
    bool heartbeat = rec->node->now_ms >= rec->heartbeat_at_ms;
    bool asked_changed = rec->index->quotas->asked_changed && rec->index->settings->n_quotas;
    rec->index->quotas->asked_changed = false;
    if (!rec->urgent.n && !asked_changed && !heartbeat)
        return;
    struct outbox out = {0};
    size_t cursor = 0;
    for (struct host *h; (h = map_next(&rec->urgent, &cursor));) {
        map_remove(&rec->later, h->name);
        add_host(rec, &out, h);
    }
    map_free(&rec->urgent);
    struct host_record asked = record_of_asked(rec, &out.arena);
    stamp(rec, &asked);
    post(rec, &out, heartbeat || asked.n_holdings || rec->asked_any ? &asked : NULL);
    rec->asked_any = asked.n_holdings > 0;
    if (heartbeat)
        rec->heartbeat_at_ms = rec->node->now_ms + RECORDS_HEARTBEAT_MS;
}

/* In the order of the index, going on where it left off, so that every host has its turn. */
static void send_some_later(struct records *rec)
{
    struct outbox out = {0};
    for (size_t left = rec->index->hosts.n, sent = 0; left > 0 && sent < ROWS_PER_PART && rec->later.n;
         left--) {
        struct host *h = rec->index->hosts.items[rec->turn++ % rec->index->hosts.n];
        if (map_get(&rec->later, h->name)) {
            map_remove(&rec->later, h->name);
            add_host(rec, &out, h);
            sent++;
        }
    }
    post(rec, &out, NULL);
}

int64_t records_run(struct records *rec)
{
    records_flush(rec);
    if (rec->later.n && rec->node->now_ms >= rec->later_at_ms) {
        send_some_later(rec);
        rec->later_at_ms = rec->node->now_ms + LATER_GAP_MS;
    }
    return LESSER(rec->heartbeat_at_ms, rec->later.n ? rec->later_at_ms : NEVER);
}

size_t records_sync(struct records *rec, const struct query *q, call_fn *done, void *context)
{
    size_t calls = 0;
    records_flush(rec);
    VEC_EACH (id, &rec->announcer->schedulers) {
        if (keeps_site_state(node_link(rec->node, *id))) {
            node_call(rec->node, *id, (struct query){.op = OP_SYNC}, LESSER(q->budget_ms / 4, SYNC_MS), done,
                      context, 0);
            calls++;
        }
    }
    return calls;
}
