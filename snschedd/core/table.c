/* The latest notice of each gateway and scheduler that is beside or below this one. */
#include "snschedd/core/state.h"

#define WARM_MS (10 * SECOND_MS)

struct entry *table_find(const struct table *t, const struct identity *origin)
{
    return map_get(&t->by_origin, identity_uri(origin).text);
}

bool entry_is_gateway(const struct entry *e)
{
    return e->notice->origin.role == ROLE_GATEWAY;
}

bool entry_is_reachable(const struct entry *e)
{
    return e->first_link && !e->expired;
}

struct site_row entry_row(const struct scheduler *s, const struct entry *e)
{
    return (struct site_row){
        .gateway = e->notice->origin,
        .reachable = entry_is_reachable(e),
        .age_ms = s->node->now_ms - e->born_ms,
        .hops = entry_is_reachable(e) ? e->hops - 1 : 0,
        .bytes = (uint32_t)e->flood->m.flood->payload.size,
        .announcement = e->notice->announcement ? *e->notice->announcement : (struct announcement){0},
    };
}

bool table_is_warm(const struct scheduler *s)
{
    return s->node->now_ms - s->node->started_ms >= WARM_MS;
}

bool table_is_whole(const struct scheduler *s)
{
    VEC_EACH (e, &s->table.entries)
        if (!entry_is_reachable(*e))
            return false;
    return !s->awaited.n && table_is_warm(s) && node_fully_dialled(s->node);
}

static void entry_free(struct entry *e)
{
    packet_drop(e->flood);
    packet_drop(e->content);
    free(e->types);
    free(e);
}

void table_free(struct table *t)
{
    VEC_EACH (e, &t->entries)
        entry_free(*e);
    VEC_FREE(&t->entries);
    map_free(&t->by_origin);
    own_notice_free(&t->own);
}

int64_t entry_changes_at(const struct scheduler *s, const struct entry *e)
{
    return e->born_ms + e->notice->lifetime_ms + (e->expired && !e->moved ? s->settings.forget_after_ms : 0);
}

void table_found_elsewhere(struct scheduler *s, const char *site)
{
    VEC_EACH (e, &s->table.entries) {
        if ((*e)->expired && !(*e)->below && text_equal((*e)->notice->origin.site, site)) {
            (*e)->moved = true;
            s->table.sweep_at_ms = s->node->now_ms;
        }
    }
}

static void sweep(struct scheduler *s)
{
    struct table *t = &s->table;
    t->sweep_at_ms = NEVER;
    for (size_t i = t->entries.n; i-- > 0;) {
        struct entry *e = t->entries.items[i];
        if (s->node->now_ms >= entry_changes_at(s, e)) {
            t->routes_stale = true;
            if (e->expired) {
                region_members_forget(s, e);
                map_remove(&t->by_origin, identity_uri(&e->notice->origin).text);
                VEC_REMOVE(&t->entries, i);
                entry_free(e);
                continue;
            }
            e->expired = true;
        }
        t->sweep_at_ms = LESSER(t->sweep_at_ms, entry_changes_at(s, e));
    }
}

int64_t table_run(struct scheduler *s)
{
    if (s->node->now_ms >= s->table.sweep_at_ms)
        sweep(s);
    int64_t region_members_ms = region_members_run(s);
    routes_update(s);
    int64_t notice_ms = notices_run(s);
    int64_t types_ms = types_run(s);
    return LESSER(LESSER(s->table.sweep_at_ms, types_ms), LESSER(region_members_ms, notice_ms));
}
