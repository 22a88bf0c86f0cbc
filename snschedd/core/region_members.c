/* A parent stores the names of the gateways and regions below it. Nobody else has them all, so after a
 * restart nobody else could tell that one is missing, with its hosts and their leases. */
#include "snschedd/core/state.h"

static struct phrase key_of(const struct identity *who)
{
    return phrase_of("ward/%s/%s/%s", who->site, role_name(who->role), who->name);
}

void region_members_restore(struct scheduler *s, const struct saved *saved)
{
    VEC_EACH (item, &saved->records)
        if (item->record.region_member)
            VEC_PUSH(&s->awaited, *item->record.region_member);
    if (s->awaited.n)
        pacer_send_soon(&s->pacer, "start");
}

void region_members_forget(struct scheduler *s, struct entry *e)
{
    if (e->is_region_member)
        journal_erase(&s->node->journal, key_of(&e->notice->origin).text);
    e->is_region_member = false;
}

void region_members_update(struct scheduler *s)
{
    for (size_t i = s->awaited.n; i-- > 0;) {
        struct entry *e = table_find(&s->table, &s->awaited.items[i].origin);
        if (e) {
            e->is_region_member = true;
            VEC_REMOVE(&s->awaited, i);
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
    if (s->awaited.n && s->node->now_ms >= until_ms) {
        VEC_EACH (region_member, &s->awaited)
            journal_erase(&s->node->journal, key_of(&region_member->origin).text);
        s->awaited.n = 0;
        s->table.routes_stale = true;
    }
    return s->awaited.n ? until_ms : NEVER;
}
