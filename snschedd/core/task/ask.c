#include "snschedd/core/task/ask.h"

#include "common/wire/ops.h"
#include "snschedd/core/routing/routes.h"
#include "snschedd/core/task/discovery.h"

/* The routes and incarnations that parents gave are used for this long. */
#define LEADS_LAST_MS (10 * SECOND_MS)

static bool is_targeted(const struct task *t, const char *site)
{
    VEC_EACH (target, &t->targets)
        if (text_equal(target->gateway.site, site))
            return true;
    return false;
}

void task_target(struct task *t, const char *site)
{
    struct scheduler *s = t->scheduler;
    const char *home = s->node->settings.self.site;
    routes_update(s);
    t->targets.n = 0;
    VEC_EACH (each, &s->table.entries) {
        const struct entry *e = *each;
        const struct identity *origin = &e->notice->origin;
        if (entry_is_gateway(e) && entry_is_reachable(e) && (!site[0] || text_equal(site, origin->site)))
            VEC_PUSH(&t->targets, (struct target){.gateway = *origin,
                                                  .hosts = e->notice->announcement->hosts,
                                                  .hops = e->hops,
                                                  .home = text_equal(origin->site, home)});
    }
    VEC_EACH (e, &s->table.entries) {
        const char *other = (*e)->notice->origin.site;
        if (entry_is_gateway(*e) && !entry_is_reachable(*e) && (!site[0] || text_equal(site, other)) &&
            !is_targeted(t, other))
            task_note_unreachable(t, other);
    }
    VEC_EACH (target, &t->targets)
        if (entry_is_rebuilding(s, table_find(&s->table, &target->gateway)))
            task_note_unreachable(t, target->gateway.site);
    if (!t->targets.n && !s->table.has_parents)
        task_note_unreachable(t, site[0] ? site : home);
}

static double for_discovery(const struct task *t, const struct discovered *parent)
{
    const char *site = t->discovery->sought;
    return !site[0] ? 1 : discovery_reaches(t->discovery, site) ? 0 : parent_leads_to(t, parent, site);
}

static void discover_more(struct task *t)
{
    if (!discovery_ask_parents(t, for_discovery, false, task_patience(t) / 2, discover_more))
        t->discovery->surveyed(t);
}

void task_discover(struct task *t, const char *site, bool shows, step_fn *then)
{
    discovery_attach(t);
    t->has_leads = false;
    if (!discovery_is_needed(t)) {
        then(t);
        return;
    }
    t->discovery->sought = site;
    t->discovery->surveyed = then;
    discovery_begin(t, shows);
    discover_more(t);
}

void task_target_discovered(struct task *t, const char *site)
{
    task_target(t, site);
    if (!t->has_leads)
        return;
    discovery_take_targets(t, site, true);
    discovery_name_missing(t, site);
}

static void ask_gateways(struct task *t, const char *site, const struct query *q, size_t index, bool far_only)
{
    for (const struct discovered *item = map_get(&t->discovery->by_site, site); item; item = item->sibling)
        if (item->far || (!far_only && item->lead.site.reachable))
            task_ask(t, &item->lead.site.gateway, *q, task_patience(t), index);
}

static double for_deferred(const struct task *t, const struct discovered *parent)
{
    double merit = 0;
    VEC_EACH (e, &t->discovery->deferred) {
        double for_one = discovery_reaches(t->discovery, e->site) ? 0 : parent_leads_to(t, parent, e->site);
        merit = GREATER(merit, for_one);
    }
    return merit;
}

static void send_deferred(struct task *t)
{
    if (discovery_ask_parents(t, for_deferred, false, task_patience(t) / 2, send_deferred))
        return;
    VEC_EACH (e, &t->discovery->deferred)
        ask_gateways(t, e->site, e->query->m.query, e->index, false);
    discovery_drop_deferred(t->discovery);
    if (--t->waiting == 0)
        t->then(t);
}

static void start_deferred(void *context, size_t index, struct packet *packet)
{
    (void)index, (void)packet;
    discovery_begin(context, false);
    send_deferred(context);
}

/* Asks the gateways of the site that are beyond the table. With `search`, it finds them first if need be. */
static void ask_far_site(struct task *t, const char *site, struct query q, size_t index, bool search)
{
    struct node *node = t->scheduler->node;
    if (t->has_leads) {
        size_t before = t->waiting;
        ask_gateways(t, site, &q, index, true);
        search &= t->waiting == before;
    }
    if (!search || !discovery_is_needed(t))
        return;
    /* What the query points at may be gone by the time that the site is found. */
    SCOPED(buf_free) struct buf encoded = {0};
    struct error err;
    wire_encode(&(struct message){.query = &q}, &encoded);
    struct deferred_query e = {.query = wire_decode(bytes_of(&encoded), &err), .index = index};
    TEXT_COPY(e.site, site);
    if (!e.query)
        return;
    /* One discovery serves all the deferred queries of this round. */
    struct discovery *d = discovery_attach(t);
    if (!d->deferred.n) {
        t->waiting++;
        node_after(node, 0, start_deferred, t);
    }
    VEC_PUSH(&d->deferred, e);
}

void task_ask(struct task *t, const struct identity *gateway, struct query q, int64_t timeout_ms,
              size_t index)
{
    query_require(&q);
    q.user = &t->user;
    timeout_ms +=
        query_wait_ms(&q) * 5 / 4; /* A fifth of a timeout is kept back for the way there and back. */
    t->waiting++;
    const struct discovered *far = discovery_far(t, gateway);
    if (far)
        routes_follow(t->scheduler, &far->lead, q, timeout_ms, task_take_answer, t, index);
    else
        routes_ask(t->scheduler, gateway, q, timeout_ms, task_take_answer, t, index);
}

void task_ask_host(struct task *t, const struct place *place, struct query q, size_t index)
{
    routes_update(t->scheduler);
    TEXT_COPY(q.host, place->host);
    size_t before = t->waiting;
    if (t->has_leads && !t->discovery->waiting &&
        t->scheduler->node->now_ms - t->discovery->begun_ms >= LEADS_LAST_MS)
        t->has_leads = false;
    VEC_EACH (e, &t->scheduler->table.entries) {
        const struct identity *origin = &(*e)->notice->origin;
        if (entry_is_gateway(*e) && entry_is_reachable(*e) && text_equal(origin->site, place->site) &&
            !discovery_far(t, origin))
            task_ask(t, origin, q, task_patience(t), index);
    }
    ask_far_site(t, place->site, q, index, t->waiting == before);
}
