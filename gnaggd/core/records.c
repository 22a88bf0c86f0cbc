/* A gateway stores nothing, so it leaves a record of each host with the site's schedulers, which store it and
 * pass it on. What counts against a quota goes at once. Before it grants under a quota, a gateway also says
 * what it is asking for, and waits for each scheduler's answer. Of two gateways that do so at the same
 * moment, at least one has then heard of the other. */
#include "gnaggd/core/state.h"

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

static bool counts_against_quota(const struct gateway *g, const struct lease *lease)
{
    return usage_of_lease(lease).leases && quota_applies(g, lease->ticket.owner);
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

struct host_record records_of_host(const struct gateway *g, const struct host *h, struct arena *arena)
{
    holding_list holdings = {0};
    int64_t since_ms = host_heard_ms(g, h);
    for (size_t i = 0; g->settings.n_quotas && i < h->leases.n; i++) {
        const struct known_lease *k = h->leases.items[i];
        if (counts_against_quota(g, &k->lease))
            add_holding(&holdings,
                        holding_of(k->lease.ticket.owner, usage_of_lease(&k->lease), k->until_ms - since_ms));
    }
    struct host_record r = record_of(&holdings, arena);
    struct tallies open = audits_open(h);
    TEXT_COPY(r.host, h->name);
    r.age_ms = g->node->now_ms - since_ms;
    r.leased_ms = leases_end_ms(h) ? GREATER(leases_end_ms(h) - since_ms, 0) : 0;
    r.lost = h->state == HOST_LOST;
    r.audit = h->audit;
    r.audit.open = arena_copy(arena, open.items, open.n * sizeof *open.items);
    r.audit.n_open = open.n;
    return r;
}

static struct host_record record_of_asked(const struct gateway *g, struct arena *arena)
{
    holding_list holdings = {0};
    size_t cursor = 0;
    for (const struct account *a; (a = map_next(&g->index.usage, &cursor));) {
        const struct usage *asked = &a->of[CHARGE_ASKED];
        if (owner_site(a->who)[0] && !usage_is_zero(asked) && quota_applies(g, a->who))
            add_holding(&holdings, holding_of(a->who, *asked, HOLD_MS));
    }
    return record_of(&holdings, arena);
}

static void stamp(struct gateway *g, struct host_record *r)
{
    TEXT_COPY(r->gateway, g->node->settings.self.name);
    r->incarnation = g->site.incarnation;
    r->sequence = ++g->site.sequence;
}

static void send_state(struct gateway *g, struct site_state state)
{
    VEC_EACH (id, &g->announcer.schedulers)
        if ((state.n_hosts || state.asked) && keeps_site_state(node_link(g->node, *id)))
            node_send(g->node, *id, &(struct message){.site_state = &state});
}

void records_send(struct gateway *g, struct host_record *r)
{
    stamp(g, r);
    send_state(g, (struct site_state){r, 1, NULL});
}

void records_note(struct gateway *g, struct host *h, bool urgent)
{
    urgent |= h->has_holdings;
    for (size_t i = h->leases.n; g->settings.n_quotas && !urgent && i-- > 0;)
        urgent = counts_against_quota(g, &h->leases.items[i]->lease);
    if (h->state != HOST_UNKNOWN)
        map_put(urgent ? &g->site.urgent : &g->site.later, h->name, h);
}

void records_drop(struct gateway *g, const struct host *h)
{
    map_remove(&g->site.urgent, h->name);
    map_remove(&g->site.later, h->name);
}

void records_resend(struct gateway *g)
{
    VEC_EACH (h, &g->index.hosts)
        records_note(g, *h, false);
    g->site.heartbeat_at_ms = 0;
}

void records_share_others(struct gateway *g, link_id scheduler)
{
    size_t cursor = 0;
    for (const struct known_host *k;
         keeps_site_state(node_link(g->node, scheduler)) && (k = map_next(&g->site.elsewhere, &cursor));) {
        struct host_record r = known_host_record(k, g->node->now_ms);
        if (r.host[0])
            node_send(g->node, scheduler, &(struct message){.site_state = &(struct site_state){&r, 1, NULL}});
    }
}

static void post(struct gateway *g, struct outbox *out, const struct host_record *asked)
{
    send_state(g, (struct site_state){out->records.items, out->records.n, asked});
    VEC_FREE(&out->records);
    arena_free(&out->arena);
    out->holdings = 0;
}

static void add_host(struct gateway *g, struct outbox *out, struct host *h)
{
    struct host_record r = records_of_host(g, h, &out->arena);
    stamp(g, &r);
    h->has_holdings = r.n_holdings > 0;
    VEC_PUSH(&out->records, r);
    out->holdings += r.n_holdings;
    if (out->records.n == ROWS_PER_PART || out->holdings >= HOLDINGS_PER_FRAME)
        post(g, out, NULL);
}

/* Hosts go first, so that a hold is never in neither list. */
void records_flush(struct gateway *g)
{
    bool heartbeat = g->node->now_ms >= g->site.heartbeat_at_ms;
    bool asked_changed = g->index.asked_changed && g->settings.n_quotas;
    g->index.asked_changed = false;
    if (!g->site.urgent.n && !asked_changed && !heartbeat)
        return;
    struct outbox out = {0};
    size_t cursor = 0;
    for (struct host *h; (h = map_next(&g->site.urgent, &cursor));) {
        map_remove(&g->site.later, h->name);
        add_host(g, &out, h);
    }
    map_free(&g->site.urgent);
    struct host_record asked = record_of_asked(g, &out.arena);
    stamp(g, &asked);
    post(g, &out, heartbeat || asked.n_holdings || g->site.asked_any ? &asked : NULL);
    g->site.asked_any = asked.n_holdings > 0;
    if (heartbeat)
        g->site.heartbeat_at_ms = g->node->now_ms + RECORDS_HEARTBEAT_MS;
}

/* In the order of the index, going on where it left off, so that every host has its turn. */
static void send_some_later(struct gateway *g)
{
    struct outbox out = {0};
    for (size_t left = g->index.hosts.n, sent = 0; left > 0 && sent < ROWS_PER_PART && g->site.later.n;
         left--) {
        struct host *h = g->index.hosts.items[g->site.turn++ % g->index.hosts.n];
        if (map_get(&g->site.later, h->name)) {
            map_remove(&g->site.later, h->name);
            add_host(g, &out, h);
            sent++;
        }
    }
    post(g, &out, NULL);
}

int64_t records_run(struct gateway *g)
{
    records_flush(g);
    if (g->site.later.n && g->node->now_ms >= g->site.later_at_ms) {
        send_some_later(g);
        g->site.later_at_ms = g->node->now_ms + LATER_GAP_MS;
    }
    return LESSER(g->site.heartbeat_at_ms, g->site.later.n ? g->site.later_at_ms : NEVER);
}

size_t records_sync(struct gateway *g, const struct query *q, call_fn *done, void *context)
{
    size_t calls = 0;
    records_flush(g);
    VEC_EACH (id, &g->announcer.schedulers) {
        if (keeps_site_state(node_link(g->node, *id))) {
            node_call(g->node, *id, (struct query){.op = OP_SYNC}, LESSER(q->budget_ms / 4, SYNC_MS), done,
                      context, 0);
            calls++;
        }
    }
    return calls;
}
