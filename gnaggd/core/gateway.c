#include "gnaggd/core/gateway.h"

#include "gnaggd/core/health.h"
#include "gnaggd/core/members.h"
#include "gnaggd/core/serve.h"
#include "gnaggd/core/task.h"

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
    if (link->peer.role == ROLE_HOST && packet->m.report)
        members_report(g, link->data, packet->m.report);
    else if (link->peer.role == ROLE_SCHEDULER && packet->m.relay)
        serve_relay(g, link, packet);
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
    return LESSER(LESSER(LESSER(sweep_ms, site_ms), pool_ms), LESSER(regroup_ms, announce_ms));
}

static void destroy(void *core)
{
    struct gateway *g = core;
    while (g->tasks.n)
        task_end(g->tasks.items[0]);
    VEC_FREE(&g->tasks);
    learned_destroy(g->learned);
    announcer_free(&g->announcer);
    site_state_free(&g->site);
    index_free(&g->index);
    map_free(&g->records.urgent);
    map_free(&g->records.later);
    map_free(&g->quotas.usage);
    pool_free(&g->error_pool);
    map_free_all(&g->windows);
    free(g);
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
    return g->node;
}
