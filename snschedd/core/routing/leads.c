#include "snschedd/core/routing/leads.h"

#include "snschedd/core/routing/hardware_types.h"
#include "snschedd/core/routing/neighbours.h"
#include "snschedd/core/routing/region.h"

/* A lead with its groups is long, so few go in one part. */
enum { WHOLE_LEADS_PER_PART = 10 };

struct listing {
    struct scheduler *scheduler;
    const struct query *q;
    lead_list *leads;
    struct arena *arena;
};

static const struct region *region_named(const struct listing *l, const char *name)
{
    struct region *r = arena_array(l->arena, 1, sizeof *r);
    TEXT_COPY(r->name, name);
    r->partial = true;
    return r;
}

/* `via` and `beyond` may be NULL. */
static void set_route(const struct listing *l, struct lead *lead, const struct entry *via,
                      const struct identity *beyond)
{
    lead->n_route = (via ? via->hops : 0) + (beyond != NULL);
    struct identity *route = arena_array(l->arena, lead->n_route, sizeof *route);
    for (const struct entry *hop = via; hop; hop = hop->previous)
        route[hop->hops - 1] = hop->notice->origin;
    if (beyond)
        route[lead->n_route - 1] = *beyond;
    lead->route = route;
    lead->site.reachable = true;
}

/* The best type for each implementation is all that the origin needs to choose among them. */
static struct announcement in_brief(const struct listing *l, const struct announcement *a)
{
    const struct request *r = l->q->request;
    size_t ways = r && a->n_types && types_policy(r) ? GREATER(r->n_implementations, 1) : 0;
    struct hardware_type *types = ways ? arena_array(l->arena, ways, sizeof *types) : NULL;
    struct announcement brief = {.hosts = a->hosts, .region = a->region, .types = types};
    uint32_t taken = 0;
    for (size_t i = 0; i < ways; i++) {
        struct request each = request_implemented(r, i);
        double merit;
        const struct hardware_type *best =
            types_prospect(a, &each).possible ? types_best(a, &each, &merit) : NULL;
        if (best && !(taken >> (best - a->types) & 1)) {
            taken |= 1U << (best - a->types);
            types[brief.n_types++] = *best;
        }
    }
    return brief;
}

/* `e` is NULL for the scheduler's own region. */
static void add_summary(const struct listing *l, const struct entry *e, struct lead lead)
{
    const struct announcement a =
        e && e->notice->announcement ? types_announcement(e) : lead.site.announcement;
    if (l->q->request)
        lead.prospect = types_prospect(&a, l->q->request);
    lead.prospect.likely = LESSER(lead.prospect.likely, ANNOUNCED_HOSTS_MAX);
    if (!l->q->groups.with_groups)
        lead.site.announcement = in_brief(l, &a);
    VEC_PUSH(l->leads, lead);
}

static void add_entry(const struct listing *l, const struct entry *e)
{
    const struct scheduler *s = l->scheduler;
    struct lead lead = {
        .site = entry_row(s, e),
        .incarnation = e->notice->incarnation,
        .rebuilding = entry_is_reachable(e) && entry_is_rebuilding(s, e),
        .lacks_hosts = entry_lacks_hosts(s, e),
    };
    /* A parent that has just restarted has no region until a child is back. */
    if (!e->notice->announcement && !lead.rebuilding && !lead.lacks_hosts)
        return;
    if (!e->notice->announcement)
        lead.site.announcement.region = region_named(l, e->region);
    if (entry_is_reachable(e))
        set_route(l, &lead, e, NULL);
    add_summary(l, e, lead);
}

/* `child` is NULL for the scheduler's own. Each is listed once, by the shortest route. */
static void add_parent(const struct listing *l, const struct parent *p, const struct entry *child,
                       size_t first)
{
    if (identity_equal(&p->scheduler, &l->scheduler->node->settings.self))
        return;
    size_t i = first;
    while (i < l->leads->n && !identity_equal(&l->leads->items[i].site.gateway, &p->scheduler))
        i++;
    if (i == l->leads->n)
        VEC_PUSH(l->leads,
                 (struct lead){.site = {p->scheduler, .announcement.region = region_named(l, p->region)},
                               .above = true});
    struct lead *lead = &l->leads->items[i];
    if (p->connected && (!child || entry_is_reachable(child)) &&
        (!lead->site.reachable || (child && child->hops + 1 < lead->n_route)))
        set_route(l, lead, child, &p->scheduler);
}

void leads_list(struct scheduler *s, const struct query *q, lead_list *leads, struct arena *arena)
{
    const struct listing l = {s, q, leads, arena};
    routes_update(s);
    if (region_announced(s))
        add_summary(&l, NULL,
                    (struct lead){.site = {s->node->settings.self, true, s->node->now_ms - s->pacer.sent_ms,
                                           .bytes = (uint32_t)s->table.own.envelope.payload.size,
                                           .announcement = *region_announced(s)}});
    VEC_EACH (e, &s->table.entries)
        if (q->groups.climbing || (*e)->below)
            add_entry(&l, *e);
    VEC_EACH (region_member, &s->table.awaited)
        VEC_PUSH(leads,
                 (struct lead){
                     .site = {region_member->origin, .age_ms = s->node->now_ms - s->node->started_ms,
                              .announcement.region =
                                  region_member->region[0] ? region_named(&l, region_member->region) : NULL},
                     .rebuilding = !table_is_warm(s)});
    struct parent own[PARENTS_MAX];
    size_t first = leads->n;
    for (size_t i = 0, n = q->groups.climbing ? neighbours_parents(s, own) : 0; i < n; i++)
        add_parent(&l, &own[i], NULL, first);
    VEC_EACH (e, &s->table.entries)
        for (size_t i = 0; (q->groups.climbing || (*e)->below) && i < (*e)->notice->n_parents; i++)
            add_parent(&l, &(*e)->notice->parents[i], *e, first);
}

void leads_answer(struct scheduler *s, struct relayed_query *to, const struct query *q)
{
    SCOPED(vec_free) lead_list leads = {0};
    SCOPED(arena_free) struct arena arena = {0};
    leads_list(s, q, &leads, &arena);
    size_t sent = 0, per_part = q->groups.with_groups ? WHOLE_LEADS_PER_PART : ROWS_PER_PART;
    for (; leads.n - sent > per_part; sent += per_part)
        routes_reply(
            s, to,
            (struct answer){.more = true, .groups.leads = leads.items + sent, .groups.n_leads = per_part});
    routes_reply(s, to,
                 (struct answer){.outcome = OUTCOME_DONE,
                                 .unsure = !table_is_whole(s),
                                 .groups.cold = !table_is_warm(s),
                                 .groups.leads = sent ? leads.items + sent : leads.items,
                                 .groups.n_leads = leads.n - sent});
}
