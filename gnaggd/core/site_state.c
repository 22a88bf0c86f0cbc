/* A quota holds for the whole site, also for hosts that are at another gateway, or that have been silent
 * since this one started. So each gateway leaves a record of its hosts with the site's schedulers, which
 * store it and pass it on. Before it grants under a quota, a gateway says what it is asking for and waits for
 * each scheduler's answer. Of two gateways that do so at once, at least one has then heard of the other. */
#include "gnaggd/core/state.h"

#define SWEEP_MS SECOND_MS
#define SYNC_MS SECOND_MS

enum { HOLDINGS_PER_FRAME = 1024 };

typedef VEC(struct holding) holding_list;

static bool keeps_site_state(const struct link *link)
{
    return link && link->features & FEATURE_SITE_STATE;
}

static int64_t heard_ms(const struct gateway *g, const struct host *h)
{
    return g->node->now_ms - host_row(g, h).age_ms;
}

/* What others have granted. */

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

static void mark_changed(struct gateway *g, struct host *h)
{
    map_put(&g->site.changed, h->name, h);
}

/* Returns whether this gateway knows the host better. Its own record then replaces the schedulers'. */
static bool supersede(struct gateway *g, const struct host_record *r, int64_t record_heard_ms)
{
    struct host *h = map_get(&g->index.by_name, r->host);
    bool is_own =
        text_equal(r->gateway, g->node->settings.self.name) && r->incarnation == g->site.incarnation;
    if (!h || h->state == HOST_UNKNOWN || (!is_own && heard_ms(g, h) < record_heard_ms))
        return false;
    h->recorded = true;
    mark_changed(g, h);
    return true;
}

static void take_record(struct gateway *g, const struct host_record *r)
{
    struct phrase key = host_record_key(r);
    struct known_host *old = map_get(&g->site.elsewhere, key.text);
    if ((!r->host[0] && text_equal(r->gateway, g->node->settings.self.name)) ||
        !known_host_is_older(old, r, g->node->now_ms) || supersede(g, r, g->node->now_ms - r->age_ms))
        return;
    forget(g, old);
    struct known_host *k = known_host_create(r, g->node->now_ms);
    map_put(&g->site.elsewhere, key.text, k);
    for (size_t i = 0; i < r->n_holdings; i++)
        charge(g, k, &r->holdings[i], 1);
    expire_holdings(g, k);
}

void site_state_hear(struct gateway *g, const struct site_state *state)
{
    for (size_t i = 0; i < state->n_hosts; i++)
        take_record(g, &state->hosts[i]);
    if (state->asked)
        take_record(g, state->asked);
}

static void sweep(struct gateway *g)
{
    VEC(struct known_host *) gone = {0};
    size_t cursor = 0;
    for (struct known_host *k; (k = map_next(&g->site.elsewhere, &cursor));) {
        expire_holdings(g, k);
        /* An empty record stays a while, so that an earlier one that comes late cannot pass for news. */
        bool spent = !k->record.n_holdings && g->node->now_ms - k->heard_ms > MINUTE_MS;
        if (spent || supersede(g, &k->record, k->heard_ms))
            VEC_PUSH(&gone, k);
    }
    VEC_EACH (k, &gone)
        forget(g, *k);
    VEC_FREE(&gone);
}

/* What this gateway has granted. */

void site_state_host_changed(struct gateway *g, struct host *h)
{
    struct known_host *k = g->site.elsewhere.n ? map_get(&g->site.elsewhere, h->name) : NULL;
    if (k && supersede(g, &k->record, k->heard_ms))
        forget(g, k);
    else if (h->state != HOST_UNKNOWN && (h->recorded || g->settings.n_quotas))
        mark_changed(g, h);
}

void site_state_host_gone(struct gateway *g, const struct host *h)
{
    map_remove(&g->site.changed, h->name);
}

void site_state_resend(struct gateway *g)
{
    VEC_EACH (h, &g->index.hosts)
        site_state_host_changed(g, *h);
    g->index.asked_changed = true;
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

/* It frees the list. */
static struct host_record record_of(struct gateway *g, holding_list *holdings, struct arena *arena)
{
    struct host_record r = {.incarnation = g->site.incarnation,
                            .sequence = ++g->site.sequence,
                            .holdings =
                                arena_copy(arena, holdings->items, holdings->n * sizeof *holdings->items),
                            .n_holdings = holdings->n};
    TEXT_COPY(r.gateway, g->node->settings.self.name);
    VEC_FREE(holdings);
    return r;
}

static struct host_record record_of_host(struct gateway *g, const struct host *h, struct arena *arena)
{
    holding_list holdings = {0};
    int64_t since_ms = heard_ms(g, h);
    VEC_EACH (each, &h->leases) {
        const struct lease *lease = &(*each)->lease;
        if (!lease_has_ended(lease->state) && quota_applies(g, lease->ticket.owner))
            add_holding(&holdings,
                        holding_of(lease->ticket.owner, usage_of_lease(lease), (*each)->until_ms - since_ms));
    }
    struct host_record r = record_of(g, &holdings, arena);
    TEXT_COPY(r.host, h->name);
    r.age_ms = g->node->now_ms - since_ms;
    return r;
}

static struct host_record record_of_asked(struct gateway *g, struct arena *arena)
{
    holding_list holdings = {0};
    size_t cursor = 0;
    for (const struct account *a; (a = map_next(&g->index.usage, &cursor));) {
        const struct usage *asked = &a->of[CHARGE_ASKED];
        if (owner_site(a->who)[0] && !usage_is_zero(asked) && quota_applies(g, a->who))
            add_holding(&holdings, holding_of(a->who, *asked, HOLD_MS));
    }
    return record_of(g, &holdings, arena);
}

static void send_state(struct gateway *g, struct site_state state)
{
    VEC_EACH (id, &g->announcer.schedulers)
        if ((state.n_hosts || state.asked) && keeps_site_state(node_link(g->node, *id)))
            node_send(g->node, *id, &(struct message){.site_state = &state});
}

/* Hosts go first, so that a hold is never in neither list. */
void site_state_flush(struct gateway *g)
{
    bool with_asked = g->index.asked_changed && (g->settings.n_quotas || g->site.asked_any);
    g->index.asked_changed = false;
    if (!g->site.changed.n && !with_asked)
        return;
    struct arena arena = {0};
    VEC(struct host_record) records = {0};
    size_t cursor = 0, holdings = 0;
    for (struct host *h; (h = map_next(&g->site.changed, &cursor));) {
        struct host_record r = record_of_host(g, h, &arena);
        if (!r.n_holdings && !h->recorded)
            continue;
        h->recorded = r.n_holdings > 0;
        VEC_PUSH(&records, r);
        holdings += r.n_holdings;
        if (records.n == ROWS_PER_PART || holdings >= HOLDINGS_PER_FRAME) {
            send_state(g, (struct site_state){records.items, records.n, NULL});
            records.n = holdings = 0;
        }
    }
    map_free(&g->site.changed);
    struct host_record asked = with_asked ? record_of_asked(g, &arena) : (struct host_record){0};
    with_asked &= asked.n_holdings || g->site.asked_any;
    send_state(g, (struct site_state){records.items, records.n, with_asked ? &asked : NULL});
    if (with_asked)
        g->site.asked_any = asked.n_holdings > 0;
    VEC_FREE(&records);
    arena_free(&arena);
}

size_t site_state_sync(struct gateway *g, const struct query *q, call_fn *done, void *context)
{
    size_t calls = 0;
    site_state_flush(g);
    VEC_EACH (id, &g->announcer.schedulers) {
        if (keeps_site_state(node_link(g->node, *id))) {
            node_call(g->node, *id, (struct query){.op = OP_SYNC}, LESSER(q->budget_ms / 4, SYNC_MS), done,
                      context, 0);
            calls++;
        }
    }
    return calls;
}

int64_t site_state_run(struct gateway *g)
{
    if (g->site.elsewhere.n && g->node->now_ms >= g->site.sweep_at_ms) {
        sweep(g);
        g->site.sweep_at_ms = g->node->now_ms + SWEEP_MS;
    }
    site_state_flush(g);
    return g->site.elsewhere.n ? g->site.sweep_at_ms : NEVER;
}

void site_state_free(struct gateway *g)
{
    size_t cursor = 0;
    for (const struct known_host *k; (k = map_next(&g->site.elsewhere, &cursor));)
        for (size_t i = 0; i < k->record.n_holdings; i++)
            charge(g, k, &k->record.holdings[i], -1);
    known_hosts_free(&g->site.elsewhere);
    map_free(&g->site.changed);
}
