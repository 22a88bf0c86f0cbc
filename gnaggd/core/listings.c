/* Answers that come from the index alone. */
#include "common/daemon/node/health.h"
#include "common/method/quote/quote.h"
#include "gnaggd/core/state.h"

enum { ALERTS_OF_A_KIND = 5 };

/* Rows of one kind, sent a part at a time. */
struct pages {
    struct gateway *gateway;
    struct requester *to;
    VEC(struct host_row) hosts;
    VEC(struct lease) leases;
    VEC(struct audit) audits;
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
    serve_reply(p->gateway, p->to, a);
    VEC_FREE(&p->hosts);
    VEC_FREE(&p->leases);
    VEC_FREE(&p->audits);
    arena_free(&p->arena);
}

static void turn_full_page(struct pages *p)
{
    if (p->hosts.n + p->leases.n + p->audits.n == ROWS_PER_PART)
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

void list_hosts(struct gateway *g, struct requester *to)
{
    struct pages p = {.gateway = g, .to = to};
    VEC_EACH (h, &g->index.hosts) {
        if (is_asked_for(*h, to))
            VEC_PUSH(&p.hosts, host_row(g, *h));
        turn_full_page(&p);
    }
    absent_list absent = site_state_absent(g);
    VEC_EACH (a, &absent) {
        struct host_row row = {.state = a->state,
                               .age_ms = known_host_record(a->known, g->node->now_ms).age_ms};
        TEXT_COPY(row.site, g->node->settings.self.site);
        TEXT_COPY(row.name, a->known->record.host);
        if (a->expected && names(to, row.name))
            VEC_PUSH(&p.hosts, row);
        turn_full_page(&p);
    }
    VEC_FREE(&absent);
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
    turn_full_page(p);
}

void list_audits(struct gateway *g, struct requester *to)
{
    struct pages p = {.gateway = g, .to = to};
    audits_each(g, add_audit, &p);
    send_page(&p, (struct answer){.outcome = OUTCOME_DONE});
}

static void add_leases(struct pages *p, const lease_list *list)
{
    for (size_t i = 0; list && i < list->n; i++) {
        const struct known_lease *k = list->items[i];
        if (is_asked_for(k->host, p->to) &&
            (p->to->query->m.query->leases.with_inactive || k->lease.state == LEASE_ACTIVE))
            VEC_PUSH(&p->leases, lease_row(p->gateway, k));
        turn_full_page(p);
    }
}

void list_leases(struct gateway *g, struct requester *to)
{
    const struct ticket *ticket = to->query->m.query->ticket;
    struct pages p = {.gateway = g, .to = to};
    if (ticket)
        add_leases(&p, leases_with_id(&g->index, ticket));
    for (size_t i = 0; !ticket && i < g->index.hosts.n; i++)
        add_leases(&p, &g->index.hosts.items[i]->leases);
    bool absent = site_state_has_leases(g);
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
    census.suspect += site_state_count(g, HOST_SUSPECT);
    census.lost += site_state_count(g, HOST_LOST);
    alert_list alerts = {0};
    node_alerts(g->node, &alerts);
    alerts_fold(&alerts, ALERTS_OF_A_KIND);
    serve_reply(g, to,
                (struct answer){.outcome = OUTCOME_DONE,
                                .status.censuses = &census,
                                .status.n_censuses = 1,
                                .status.alerts = alerts.items,
                                .status.n_alerts = alerts.n});
    VEC_FREE(&alerts);
}
