#include "snschedd/core/routing/table.h"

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
    return !s->table.awaited.n && table_is_warm(s) && node_fully_dialled(s->node);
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

void table_drop_former_peers(struct scheduler *s, const struct access *before)
{
    const struct access *now = &s->settings.access;
    struct error ignored;
    VEC_EACH (each, &s->table.entries) {
        struct entry *e = *each;
        const struct identity *origin = &e->notice->origin;
        if (names_have(before->foreign, before->n_foreign, origin->site) &&
            !names_have(now->foreign, now->n_foreign, origin->site) &&
            sealed_verify(e->flood->m.flood, s->settings.signer, origin, &ignored) < 0) {
            e->born_ms = s->node->now_ms - e->notice->lifetime_ms;
            e->moved = true;
            s->table.sweep_at_ms = s->node->now_ms;
        }
    }
}

static uint32_t hosts_in(const struct notice *notice)
{
    return notice->announcement ? notice->announcement->hosts : 0;
}

/* A site's hosts are divided among its gateways, while each of a region's parents counts them all. */
static uint32_t hosts_at(const struct scheduler *s, const struct entry *at)
{
    uint32_t hosts = 0;
    VEC_EACH (each, &s->table.entries) {
        const struct entry *e = *each;
        if (entry_is_gateway(e) != entry_is_gateway(at) || (e != at && !entry_is_reachable(e)))
            continue;
        if (entry_is_gateway(e) && text_equal(e->notice->origin.site, at->notice->origin.site))
            hosts = sum_or_most(hosts, hosts_in(e->notice));
        else if (!entry_is_gateway(e) && text_equal(e->region, at->region))
            hosts = GREATER(hosts, hosts_in(e->notice));
    }
    return hosts;
}

bool entry_lacks_hosts(const struct scheduler *s, const struct entry *e)
{
    return e->expected_hosts && s->node->now_ms - e->restarted_ms < s->settings.forget_after_ms &&
           hosts_at(s, e) < e->expected_hosts;
}

bool entry_is_rebuilding(const struct scheduler *s, const struct entry *e)
{
    return e->awaited_hosts && s->node->now_ms - e->restarted_ms < REBUILD_MS &&
           hosts_at(s, e) < e->awaited_hosts;
}

void entry_count_hosts(struct scheduler *s, struct entry *e, const struct notice *before)
{
    if (before && before->incarnation != e->notice->incarnation) {
        e->awaited_hosts = GREATER(e->awaited_hosts, e->site_hosts);
        if (before->announcement && announcement_distinct(before->announcement) > e->expected_hosts) {
            e->expected_hosts = announcement_distinct(before->announcement);
            e->expected_in_cycle = announcement_is_too_high(before->announcement);
        }
        e->restarted_ms = s->node->now_ms;
    }
    /* Until a cycle is noticed, hosts are counted again each time round it. */
    if (announcement_is_too_high(e->notice->announcement) && !e->expected_in_cycle)
        e->expected_hosts = 0;
    e->site_hosts = hosts_at(s, e);
    if (!entry_lacks_hosts(s, e))
        e->expected_hosts = 0;
    if (!entry_is_rebuilding(s, e))
        e->awaited_hosts = 0;
}

static struct phrase key_of(const struct identity *who)
{
    return phrase_of("ward/%s/%s/%s", who->site, role_name(who->role), who->name);
}

void region_members_restore(struct scheduler *s, const struct saved *saved)
{
    VEC_EACH (item, &saved->records)
        if (item->record.region_member)
            VEC_PUSH(&s->table.awaited, *item->record.region_member);
    if (s->table.awaited.n)
        pacer_send_soon(&s->pacer, "start");
}

static void region_members_forget(struct scheduler *s, struct entry *e)
{
    if (e->is_region_member)
        journal_erase(&s->node->journal, key_of(&e->notice->origin).text);
    e->is_region_member = false;
}

void region_members_update(struct scheduler *s)
{
    for (size_t i = s->table.awaited.n; i-- > 0;) {
        struct entry *e = table_find(&s->table, &s->table.awaited.items[i].origin);
        if (e) {
            e->is_region_member = true;
            VEC_REMOVE(&s->table.awaited, i);
        }
    }
    VEC_EACH (each, &s->table.entries) {
        struct entry *e = *each;
        if (!e->below || !e->notice->announcement) {
            region_members_forget(s, e);
        } else if (!e->is_region_member) {
            struct region_member region_member = {.origin = e->notice->origin};
            TEXT_COPY(region_member.region, e->region);
            journal_put(&s->node->journal, key_of(&region_member.origin).text,
                        &(struct record){.region_member = &region_member});
            e->is_region_member = true;
        }
    }
}

int64_t region_members_run(struct scheduler *s)
{
    int64_t until_ms = s->node->started_ms + s->settings.forget_after_ms;
    if (s->table.awaited.n && s->node->now_ms >= until_ms) {
        VEC_EACH (region_member, &s->table.awaited)
            journal_erase(&s->node->journal, key_of(&region_member->origin).text);
        s->table.awaited.n = 0;
        s->table.routes_stale = true;
    }
    return s->table.awaited.n ? until_ms : NEVER;
}

void table_sweep(struct scheduler *s)
{
    struct table *t = &s->table;
    if (s->node->now_ms < t->sweep_at_ms)
        return;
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
