/* Which sites' schedulers are connected, as far as the table and a task's survey show. */
#include <string.h>

#include "snschedd/core/task.h"

struct edges {
    VEC(struct site_edge) list;
    struct map seen;
};

static void add(struct edges *all, const struct identity *one, const struct identity *other)
{
    int order = strcmp(one->site, other->site);
    struct site_edge e;
    TEXT_COPY(e.a, order < 0 ? one->site : other->site);
    TEXT_COPY(e.b, order < 0 ? other->site : one->site);
    struct phrase key = phrase_of("%s/%s", e.a, e.b);
    if (!order || all->list.n == ROWS_MAX || map_get(&all->seen, key.text))
        return;
    map_put(&all->seen, key.text, all);
    VEC_PUSH(&all->list, e);
}

static void add_announced(struct edges *all, const struct table *table, const struct notice *n)
{
    for (size_t i = 0; i < n->n_links; i++) {
        const struct entry *far = table_find(table, &n->links[i]);
        if (far && entry_is_reachable(far))
            add(all, &n->origin, &n->links[i]);
    }
    for (size_t i = 0; i < n->n_parents; i++)
        if (n->parents[i].connected)
            add(all, &n->origin, &n->parents[i].scheduler);
}

/* Those on the way to each site go first, so that the limit leaves the sites joined. */
void edges_send(struct task *t)
{
    const struct scheduler *s = t->scheduler;
    struct edges all = {0};
    VEC_EACH (link, &s->node->links)
        if (family_kin(*link) != KIN_NONE)
            add(&all, &s->node->settings.self, &(*link)->peer);
    VEC_EACH (e, &s->table.entries)
        if (entry_is_reachable(*e) && (*e)->previous)
            add(&all, &(*e)->previous->notice->origin, &(*e)->notice->origin);
    VEC_EACH (spot, &t->atlas.gateways)
        for (size_t i = 1; (*spot)->lead.site.reachable && i < (*spot)->lead.n_route; i++)
            add(&all, &(*spot)->lead.route[i - 1], &(*spot)->lead.route[i]);
    VEC_EACH (e, &s->table.entries)
        if (entry_is_reachable(*e))
            add_announced(&all, &s->table, (*e)->notice);
    if (all.list.n)
        task_reply(
            t, (struct answer){.more = true, .status.edges = all.list.items, .status.n_edges = all.list.n});
    VEC_FREE(&all.list);
    map_free(&all.seen);
}
