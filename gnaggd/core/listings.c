#include "gnaggd/core/listings.h"

#include <string.h>

#include "common/daemon/node/health.h"
#include "common/method/quote/quote.h"

enum { ALERTS_OF_A_KIND = 5 };

/* Rows of one kind, sent a part at a time. */
struct pages {
    struct gateway *gateway;
    struct requester *to;
    VEC(struct host_row) hosts;
    VEC(struct lease) leases;
    VEC(struct audit) audits;
    VEC(struct account_row) accounts;
    struct arena arena;
};

static void send_page(struct pages *p, struct answer a)
{
    a.hosts.rows = p->hosts.items;
    a.hosts.n_rows = p->hosts.n;
    a.leases.rows = p->leases.items;
    a.leases.n_rows = p->leases.n;
    a.audit.rows = p->audits.items;
    a.audit.n_rows = p->audits.n;
    a.usage.accounts = p->accounts.items;
    a.usage.n_accounts = p->accounts.n;
    requester_reply(p->gateway, p->to, a);
    VEC_FREE(&p->hosts);
    VEC_FREE(&p->leases);
    VEC_FREE(&p->audits);
    VEC_FREE(&p->accounts);
    arena_free(&p->arena);
}

static void send_if_full(struct pages *p)
{
    if (p->hosts.n + p->leases.n + p->audits.n + p->accounts.n == ROWS_PER_PART)
        send_page(p, (struct answer){.more = true});
}

static bool names(const struct requester *to, const char *host)
{
    const char *name = to->query->m.query->host;
    return !name[0] || text_equal(name, host);
}

static bool is_asked_for(const struct host *h, const struct requester *to)
{
    return h->state != HOST_UNKNOWN && names(to, h->name);
}

/* `who` is a user or a site. Another organisation sees only its own site's rows. */
static bool may_see(const struct pages *p, const char *who)
{
    const struct gateway *g = p->gateway;
    const struct identity *user = p->to->query->m.query->user;
    return !access_is_outsider(&g->settings.access, user, g->node->settings.self.site) ||
           text_equal(strchr(who, '@') ? owner_site(who) : who, user->site);
}

static struct host_row host_row(const struct gateway *g, const struct host *h)
{
    struct host_row row = {
        .state = h->state,
        .inventory = h->inventory,
        .headroom = h->headroom,
        .group = host_serves(h) ? h->group : 0,
        .age_ms = g->node->now_ms - host_heard_ms(g->node, h),
    };
    TEXT_COPY(row.site, g->node->settings.self.site);
    TEXT_COPY(row.name, h->name);
    return row;
}

void list_hosts(struct gateway *g, struct requester *to)
{
    struct pages p = {.gateway = g, .to = to};
    VEC_EACH (h, &g->index.hosts) {
        if (is_asked_for(*h, to))
            VEC_PUSH(&p.hosts, host_row(g, *h));
        send_if_full(&p);
    }
    SCOPED(vec_free) absent_list absent = site_state_absent(&g->site);
    VEC_EACH (a, &absent) {
        struct host_row row = {.state = a->state,
                               .age_ms = known_host_record(a->known, g->node->now_ms).age_ms};
        TEXT_COPY(row.site, g->node->settings.self.site);
        TEXT_COPY(row.name, a->known->record.host);
        if (a->expected && names(to, row.name))
            VEC_PUSH(&p.hosts, row);
        send_if_full(&p);
    }
    send_page(&p, (struct answer){.outcome = OUTCOME_DONE});
}

static void add_audit(void *context, const struct audit *audit)
{
    struct pages *p = context;
    struct audit row = *audit;
    if (!names(p->to, row.host))
        return;
    row.tallies = arena_copy(&p->arena, row.tallies, row.n_tallies * sizeof *row.tallies);
    VEC_PUSH(&p->audits, row);
    send_if_full(p);
}

void list_audits(struct gateway *g, struct requester *to)
{
    struct pages p = {.gateway = g, .to = to};
    site_state_each_audit(&g->site, add_audit, &p);
    send_page(&p, (struct answer){.outcome = OUTCOME_DONE});
}

static struct lease lease_row(const struct gateway *g, const struct known_lease *k)
{
    struct lease row = k->lease;
    row.left_ms = GREATER(k->until_ms - g->node->now_ms, 0);
    if (row.idle_ms)
        row.idle_ms = row.state == LEASE_ACTIVE
                          ? LESSER(row.idle_ms + g->node->now_ms - k->heard_ms, 3650 * DAY_MS)
                          : 0;
    row.silent = k->host->state != HOST_UP;
    row.demand.lead_ms = known_lease_lead_ms(k, g->node->now_ms);
    if (!row.demand.lead_ms || row.state != LEASE_ACTIVE)
        row.doubt[0] = '\0';
    if (k->host->state == HOST_LOST && row.demand.lead_ms)
        TEXT_COPY(row.doubt, host_state_name(HOST_LOST));
    else if (k->host->state == HOST_LOST && row.verdict == VERDICT_PENDING && row.state != LEASE_HELD) {
        row.verdict = VERDICT_BROKEN;
        row.delivered = 0;
    }
    return row;
}

static void add_leases(struct pages *p, const lease_list *list)
{
    for (size_t i = 0; list && i < list->n; i++) {
        const struct known_lease *k = list->items[i];
        if (is_asked_for(k->host, p->to) && may_see(p, k->lease.ticket.owner) &&
            (p->to->query->m.query->leases.with_inactive || k->lease.state == LEASE_ACTIVE))
            VEC_PUSH(&p->leases, lease_row(p->gateway, k));
        send_if_full(p);
    }
}

void list_leases(struct gateway *g, struct requester *to)
{
    const struct ticket *ticket = to->query->m.query->ticket;
    struct pages p = {.gateway = g, .to = to};
    if (ticket)
        add_leases(&p, index_leases_with_id(&g->index, ticket));
    for (size_t i = 0; !ticket && i < g->index.hosts.n; i++)
        add_leases(&p, &g->index.hosts.items[i]->leases);
    bool absent = g->site.absent_leases;
    bool unsure = absent || g->node->now_ms - g->node->started_ms < REBUILD_MS;
    send_page(&p, (struct answer){.outcome = OUTCOME_DONE, .unsure = unsure, .leases.hosts_absent = absent});
}

static void count_host(const struct host *h, struct census *census, struct proof *proofs)
{
    census->up += h->state == HOST_UP;
    census->suspect += h->state == HOST_SUSPECT;
    census->lost += h->state == HOST_LOST;
    census->closed += h->state == HOST_UP && !host_serves(h);
    VEC_EACH (k, &h->leases)
        census->leases += (*k)->lease.state == LEASE_ACTIVE;
    for (size_t i = 0; h->state == HOST_UP && i < census->n_proofs; i++) {
        int64_t wait_ms = quote_proof_ms(proofs[i].duration_ms) - h->headroom.observed_ms;
        proofs[i].hosts += wait_ms <= 0;
        proofs[i].wait_ms = GREATER(proofs[i].wait_ms, wait_ms);
    }
}

void list_census(struct gateway *g, struct requester *to)
{
    struct proof proofs[] = {{.duration_ms = HOUR_MS}, {.duration_ms = 4 * HOUR_MS}, {.duration_ms = DAY_MS}};
    struct census census = {.gateway = g->node->settings.self, .proofs = proofs, .n_proofs = LENGTH(proofs)};
    VEC_EACH (h, &g->index.hosts)
        count_host(*h, &census, proofs);
    census.suspect += site_state_count(&g->site, HOST_SUSPECT);
    census.lost += site_state_count(&g->site, HOST_LOST);
    SCOPED(vec_free) alert_list alerts = {0};
    node_alerts(g->node, &alerts);
    alerts_fold(&alerts, ALERTS_OF_A_KIND);
    requester_reply(g, to,
                    (struct answer){.outcome = OUTCOME_DONE,
                                    .status.censuses = &census,
                                    .status.n_censuses = 1,
                                    .status.alerts = alerts.items,
                                    .status.n_alerts = alerts.n});
}

static struct allowance allowance(const char *resource, uint64_t held, uint64_t idle, uint64_t limit,
                                  bool limited)
{
    struct allowance a = {.held = LESSER(held, INT64_MAX),
                          .idle = LESSER(idle, INT64_MAX),
                          .limit = limited ? limit : 0,
                          .limited = limited};
    TEXT_COPY(a.resource, resource);
    return a;
}

static struct account_row row_of(const struct gateway *g, const struct account *h, struct arena *arena)
{
    const struct usage *held = &h->of[CHARGE_HELD], *idle = &h->of[CHARGE_IDLE];
    const struct quota *q = quota_of(&g->quotas, h->who);
    struct allowance *all = arena_array(arena, RESOURCE_COUNT + 2, sizeof *all);
    EACH_RESOURCE (r)
        all[r] = allowance(resources[r].name, held->amounts.of[r], idle->amounts.of[r],
                           q ? q->amounts.of[r] : 0, q && q->amounts.of[r] != UINT64_MAX);
    all[RESOURCE_COUNT] =
        allowance("gpus", held->gpus, idle->gpus, q ? q->gpus : 0, q && q->gpus != UINT32_MAX);
    all[RESOURCE_COUNT + 1] =
        allowance("leases", held->leases, idle->leases, q ? q->leases : 0, q && q->leases != UINT32_MAX);
    struct account_row row = {g->node->settings.self, .allowances = all, .n_allowances = RESOURCE_COUNT + 2};
    TEXT_COPY(row.who, h->who);
    return row;
}

void list_accounts(struct gateway *g, struct requester *to)
{
    struct pages p = {.gateway = g, .to = to};
    size_t cursor = 0;
    for (const struct account *a; (a = map_next(&g->quotas.usage, &cursor));) {
        if (!usage_is_zero(&a->of[CHARGE_HELD]) && may_see(&p, a->who))
            VEC_PUSH(&p.accounts, row_of(g, a, &p.arena));
        send_if_full(&p);
    }
    for (size_t i = 0; i < g->settings.n_quotas; i++) {
        struct account unused = {.who = ""};
        TEXT_COPY(unused.who, g->settings.quotas[i].who);
        const struct account *a = map_get(&g->quotas.usage, unused.who);
        if (!strchr(unused.who, '*') && may_see(&p, unused.who) && (!a || usage_is_zero(&a->of[CHARGE_HELD])))
            VEC_PUSH(&p.accounts, row_of(g, &unused, &p.arena));
        send_if_full(&p);
    }
    send_page(&p, (struct answer){.outcome = OUTCOME_DONE});
}
