#include "gnaggd/core/gateway.h"

#include <inttypes.h>
#include <math.h>

#include "common/daemon/node/health.h"
#include "gnaggd/core/accounting.h"
#include "gnaggd/core/members.h"
#include "gnaggd/core/serve.h"
#include "gnaggd/core/turns.h"

/* The site's promises: leases, and shadows. */
struct promises {
    struct tallies sum;
    double allowed[2]; /* The weight that may break, by each host's own confidence. */
    double confidence; /* The lowest that a host aims at. */
};

static void add_promises(void *context, const struct audit *audit)
{
    struct promises *p = context;
    for (const struct tally *t = audit->tallies; t < audit->tallies + audit->n_tallies; t++) {
        tally_merge(&p->sum.items[t->shadow], t);
        p->allowed[t->shadow] += tally_judged(t) * (1 - audit->confidence);
    }
    if (audit->confidence > 0 && (p->confidence == 0 || audit->confidence < p->confidence))
        p->confidence = audit->confidence;
}

static struct promises site_promises(const struct gateway *g)
{
    struct promises p = {.sum = {.items = {{.shadow = false}, {.shadow = true}}, .n = 2}};
    site_state_each_audit(&g->site, add_promises, &p);
    return p;
}

static void check_promises(const struct gateway *g, const struct promises *p, bool shadow, alert_list *out)
{
    const char *site = g->node->settings.self.site;
    const struct tally *t = &p->sum.items[shadow];
    uint64_t all = (uint64_t)llround(tally_judged(t)), kept = (uint64_t)llround(tally_kept(t));
    double allowed = all ? p->allowed[shadow] / tally_judged(t) : 0;
    if (all && promises_are_slipping(all - kept, all, allowed))
        VEC_PUSH(
            out,
            alert_of("promises_slipping", false, site, NULL,
                     "site %s kept %" PRIu64 " of %" PRIu64
                     " %s in 30 days, where it aims at %.3g%%%s; see 'ogive audit'",
                     site, kept, all, shadow ? "shadow quotes" : "leases", 100 * (1 - allowed),
                     t->unknown
                         ? phrase_of(", and could not judge %.3g%% of all", 100 * tally_unknown_share(t)).text
                         : ""));
}

static void health_alerts(const void *core, alert_list *out)
{
    const struct gateway *g = core;
    const char *site = g->node->settings.self.site;
    uint32_t lost = site_state_count(&g->site, HOST_LOST);
    VEC_EACH (h, &g->index.hosts) {
        struct identity who = identity_of(ROLE_HOST, site, (*h)->name);
        alerts_from_vitals(&(*h)->vitals, &who, node_wall_ms(g->node), out);
        lost += (*h)->state == HOST_LOST;
    }
    if (lost) {
        VEC_PUSH(out, alert_of("hosts_lost", false, site, &g->node->settings.self,
                               "site %s has lost %u host%s; see 'ogive hosts'", site, lost, plural(lost)));
        out->items[out->n - 1].count = lost;
    }
    struct promises promises = site_promises(g);
    check_promises(g, &promises, false, out);
    check_promises(g, &promises, true, out);
}

static int health_check(const void *core, struct error *err)
{
    const struct gateway *g = core;
    VEC_EACH (link, &g->node->links)
        if ((*link)->up && (*link)->peer.role == ROLE_SCHEDULER)
            return 0;
    return error_set(err, "it is connected to no scheduler");
}

static void measure_hosts(const struct gateway *g, struct metrics *m)
{
    size_t by_state[HOST_STATE_COUNT] = {0}, closed = 0, leases = 0;
    int64_t soonest_ms = NEVER;
    struct supply supply = {0};
    VEC_EACH (each, &g->index.hosts) {
        const struct host *h = *each;
        by_state[h->state]++;
        VEC_EACH (k, &h->leases)
            leases += (*k)->lease.state == LEASE_ACTIVE;
        if (h->vitals.certificate_wall_ms)
            soonest_ms = LESSER(soonest_ms, h->vitals.certificate_wall_ms);
        if (h->state != HOST_UP)
            continue;
        closed += !host_serves(h);
        supply.total = amounts_add(supply.total, h->inventory.total);
        supply.held = amounts_add(supply.held, h->headroom.held);
        supply.gpus += h->inventory.gpus;
        supply.gpus_used += h->headroom.gpus_used;
        supply.gpus_unmeasured += h->headroom.gpus_unmeasured;
        if (host_serves(h)) {
            supply.free = amounts_add(supply.free, h->headroom.free);
            supply.gpus_free += h->headroom.gpus_free;
        }
    }
    metrics_family(m, "hosts", "Hosts that it knows.");
    for (enum host_state state = HOST_UP; state < HOST_STATE_COUNT; state++)
        METRICS_PUT(m, by_state[state] + site_state_count(&g->site, state), "state", host_state_name(state));
    metrics_one(m, "hosts_closed", (double)closed, "Hosts that are up, but grant nothing.");
    metrics_one(m, "leases", (double)leases, "Active leases, counted once on each of their hosts.");
    metrics_of_supply(m, &supply);
    if (soonest_ms != NEVER)
        metrics_one(m, "hosts_certificate_expiry_timestamp_seconds", (double)soonest_ms / SECOND_MS,
                    "When the first of its hosts' certificates expires.");
}

/* No series is for one host. */
static void health_measure(const void *core, struct metrics *m)
{
    const struct gateway *g = core;
    const struct announcer *an = &g->announcer;
    measure_hosts(g, m);
    struct promises promises = site_promises(g);
    metrics_of_promises(m, &promises.sum, promises.confidence);
    metrics_one(m, "requests_in_progress", (double)g->tasks.n, "Requests that are being worked on.");
    cache_measure(&g->cache, m);
    metrics_one(m, "groups", (double)an->pacer.last.n_groups, "Groups in its last announcement.");
    metrics_one(m, "announcement_size_bytes", (double)an->own_notice.envelope.payload.size,
                "The size of that.");
    metrics_one(m, "announcement_loss_ratio", an->pacer.last.loss,
                "The K-S distance that grouping loses in it.");
}

static void on_start(void *core, const struct boot *boot)
{
    struct gateway *g = core;
    g->records.incarnation = rng_next(&g->node->rng);
    g->announcer.order.incarnation = (uint64_t)boot->wall_ms;
    pacer_send_soon(&g->announcer.pacer, "start");
}

static int admit(void *core, const struct link *link, struct error *err)
{
    const struct identity *self = &((struct gateway *)core)->node->settings.self;
    enum role expected = link->dial == ACCEPTED ? ROLE_HOST : ROLE_SCHEDULER;
    if (link->peer.role != expected || !text_equal(link->peer.site, self->site))
        return error_set(err, "%s expects a %s of its own site here, not %s", identity_describe(self).text,
                         role_name(expected), identity_describe(&link->peer).text);
    return 0;
}

static unsigned offer(void *core, const struct link *link, struct hello *hello)
{
    (void)core, (void)hello;
    return link->dial == ACCEPTED ? 0 : FEATURE_SITE_STATE;
}

static void on_link_up(void *core, struct link *link)
{
    struct gateway *g = core;
    if (link->peer.role == ROLE_HOST) {
        members_connect(g, link);
        return;
    }
    node_log(g->node, LOG_LEVEL_INFO, "connected to %s", identity_describe(&link->peer).text);
    announcer_connected(&g->announcer, link->id);
    site_state_share(&g->site, link->id);
    records_resend(&g->records);
}

static void on_link_down(void *core, struct link *link, const char *why)
{
    struct gateway *g = core;
    if (link->peer.role == ROLE_HOST)
        members_disconnect(g, link, why);
    else
        node_log(g->node, LOG_LEVEL_WARNING, "lost %s: %s", identity_describe(&link->peer).text, why);
}

static void on_receive(void *core, struct link *link, struct packet *packet)
{
    struct gateway *g = core;
    if (link->peer.role == ROLE_HOST && packet->m.report && packet->m.report->n_cpu_uses)
        accounting_pass_on(g, link->data, packet->m.report);
    else if (link->peer.role == ROLE_HOST && packet->m.report)
        members_report(g, link->data, packet->m.report);
    else if (link->peer.role == ROLE_SCHEDULER && packet->m.relay)
        serve_relay(g, link, packet);
    else if (link->peer.role == ROLE_SCHEDULER && packet->m.site_state && packet->m.site_state->n_uses)
        turns_restore(g, packet->m.site_state);
    else if (link->peer.role == ROLE_SCHEDULER && packet->m.site_state)
        site_state_hear(&g->site, packet->m.site_state);
    else if (link->peer.role == ROLE_SCHEDULER)
        announcer_hear(&g->announcer, link, &packet->m);
}

static void on_worked(void *core, struct work *work)
{
    struct gateway *g = core;
    announcer_regrouped(&g->announcer, work);
    pool_renew(&g->error_pool);
}

static void on_reload(void *core, const void *settings)
{
    struct gateway *g = core;
    g->settings = *(const struct gateway_settings *)settings;
    learned_destroy(g->learned);
    g->learned = NULL;
    g->announcer.regrouper.wanted = true;
    pacer_send_soon(&g->announcer.pacer, "reload");
    records_resend(&g->records);
}

static int64_t on_tick(void *core)
{
    struct gateway *g = core;
    int64_t sweep_ms = members_sweep(g), regroup_ms = announcer_regroup(&g->announcer);
    int64_t announce_ms = announcer_run(&g->announcer), pool_ms = pool_run(&g->error_pool),
            site_ms = site_state_run(&g->site);
    cache_tidy(&g->cache);
    int64_t turns_ms = turns_run(g);
    return LESSER(LESSER(LESSER(sweep_ms, site_ms), LESSER(pool_ms, turns_ms)),
                  LESSER(regroup_ms, announce_ms));
}

static void destroy(void *core)
{
    SCOPED_FREE struct gateway *g = core;
    while (g->tasks.n)
        task_end(g->tasks.items[0]);
    VEC_FREE(&g->tasks);
    turns_free(&g->turns);
    cache_free(&g->cache);
    learned_destroy(g->learned);
    announcer_free(&g->announcer);
    site_state_free(&g->site);
    index_free(&g->index);
    map_free(&g->records.urgent);
    map_free(&g->records.later);
    map_free(&g->quotas.usage);
    pool_free(&g->error_pool);
    map_free_all(&g->windows);
}

struct node *gateway_create(const struct node_settings *node, const struct gateway_settings *settings)
{
    static const struct core_ops ops = {
        .start = on_start,
        .admit = admit,
        .offer = offer,
        .link_up = on_link_up,
        .link_down = on_link_down,
        .receive = on_receive,
        .worked = on_worked,
        .reload = on_reload,
        .tick = on_tick,
        .destroy = destroy,
        .alerts = health_alerts,
        .check_health = health_check,
        .measure = health_measure,
    };
    struct gateway *g = alloc_array(1, sizeof *g);
    g->settings = *settings;
    g->sweep_at_ms = NEVER;
    g->node = node_create(node, &ops, g);
    g->quotas = (struct quotas){.settings = &g->settings, .site = g->node->settings.self.site};
    g->index = (struct index){.node = g->node, .settings = &g->settings, .quotas = &g->quotas};
    g->error_pool = (struct error_pool){.node = g->node, .index = &g->index};
    g->announcer = (struct announcer){.node = g->node, .index = &g->index};
    g->records = (struct records){.node = g->node, .index = &g->index, .announcer = &g->announcer};
    g->site = (struct site_view){g->node, &g->index, &g->announcer, .records = &g->records};
    g->cache = (struct cache){.node = g->node, .settings = &g->settings.cache, .disk_parts = 4};
    return g->node;
}
