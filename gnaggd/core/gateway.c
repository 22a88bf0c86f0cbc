#include "gnaggd/core/gateway.h"

#include "gnaggd/core/state.h"

static void on_start(void *core, const struct boot *boot)
{
    struct gateway *g = core;
    g->site.incarnation = rng_next(&g->node->rng);
    announcer_start(g, boot);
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
        index_connect(g, link);
        return;
    }
    node_log(g->node, LOG_LEVEL_INFO, "connected to %s", identity_describe(&link->peer).text);
    announcer_connected(g, link->id);
    records_share_others(g, link->id);
    records_resend(g);
}

static void on_link_down(void *core, struct link *link, const char *why)
{
    struct gateway *g = core;
    if (link->peer.role == ROLE_HOST)
        index_disconnect(g, link, why);
    else
        node_log(g->node, LOG_LEVEL_WARNING, "lost %s: %s", identity_describe(&link->peer).text, why);
}

static void on_receive(void *core, struct link *link, struct packet *packet)
{
    struct gateway *g = core;
    if (link->peer.role == ROLE_HOST && packet->m.report)
        index_report(g, link->data, packet->m.report);
    else if (link->peer.role == ROLE_SCHEDULER && packet->m.relay)
        serve_relay(g, link, packet);
    else if (link->peer.role == ROLE_SCHEDULER && packet->m.site_state)
        site_state_hear(g, packet->m.site_state);
    else if (link->peer.role == ROLE_SCHEDULER)
        announcer_hear(g, link, &packet->m);
}

static void on_worked(void *core, struct work *work)
{
    regroup_done(core, work);
}

static void on_reload(void *core, const void *settings)
{
    struct gateway *g = core;
    g->settings = *(const struct gateway_settings *)settings;
    learned_destroy(g->learned);
    g->learned = NULL;
    g->regrouper.wanted = true;
    announcer_urge(g, "reload");
    records_resend(g);
}

static int64_t on_tick(void *core)
{
    int64_t sweep_ms = index_sweep(core), regroup_ms = regroup_run(core), announce_ms = announcer_run(core);
    int64_t pool_ms = pool_run(core), site_ms = site_state_run(core);
    return LESSER(LESSER(LESSER(sweep_ms, site_ms), pool_ms), LESSER(regroup_ms, announce_ms));
}

static void destroy(void *core)
{
    struct gateway *g = core;
    while (g->tasks.n)
        task_end(g->tasks.items[0]);
    VEC_FREE(&g->tasks);
    learned_destroy(g->learned);
    announcer_free(g);
    site_state_free(g);
    index_free(&g->index);
    regroup_free(&g->regrouper);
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
    return g->node;
}
