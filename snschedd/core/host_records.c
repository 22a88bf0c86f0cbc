#include "snschedd/core/host_records.h"

static struct phrase store_key_of(const struct host_record *r)
{
    return phrase_of("host/%s", host_record_key(r).text);
}

static bool takes_site_state(const struct link *link)
{
    return link->up && link->peer.role == ROLE_GATEWAY && link->features & FEATURE_SITE_STATE;
}

static void forget(struct scheduler *s, struct known_host *k)
{
    if (k->record.host[0])
        journal_erase(&s->node->journal, store_key_of(&k->record).text);
    map_remove(&s->site_state.hosts, host_record_key(&k->record).text);
    known_host_destroy(k);
}

/* Returns whether the record was newer than the one held. */
static bool keep(struct scheduler *s, const struct host_record *r)
{
    struct phrase key = host_record_key(r);
    struct known_host *old = map_get(&s->site_state.hosts, key.text);
    if (!known_host_is_older(old, r, s->node->now_ms))
        return false;
    map_put(&s->site_state.hosts, key.text, known_host_create(r, s->node->now_ms));
    known_host_destroy(old);
    return true;
}

void host_records_restore(struct scheduler *s, const struct saved *saved)
{
    VEC_EACH (item, &saved->records) {
        if (!item->record.host)
            continue;
        struct host_record r = *item->record.host;
        r.age_ms += GREATER(scheduler_wall_ms(s) - r.stored_wall_ms, 0);
        r.stored_wall_ms = 0;
        keep(s, &r);
    }
}

void host_records_hear(struct scheduler *s, const struct link *from, const struct site_state *state)
{
    if (!takes_site_state(from))
        return;
    for (size_t i = 0; i < state->n_hosts; i++) {
        struct host_record r = state->hosts[i];
        r.stored_wall_ms = scheduler_wall_ms(s);
        if (r.host[0] && keep(s, &state->hosts[i]))
            journal_put(&s->node->journal, store_key_of(&r).text, &(struct record){.host = &r});
    }
    if (state->asked && !state->asked->host[0])
        keep(s, state->asked);
    VEC_EACH (link, &s->node->links)
        if (takes_site_state(*link) && !identity_equal(&(*link)->peer, &from->peer))
            node_send(s->node, (*link)->id, &(struct message){.site_state = state});
}

void host_records_share(struct scheduler *s, const struct link *with)
{
    size_t cursor = 0;
    for (const struct known_host *k;
         takes_site_state(with) && (k = map_next(&s->site_state.hosts, &cursor));) {
        struct host_record r = known_host_record(k, s->node->now_ms);
        struct site_state one =
            r.host[0] ? (struct site_state){.hosts = &r, .n_hosts = 1} : (struct site_state){.asked = &r};
        node_send(s->node, with->id, &(struct message){.site_state = &one});
    }
}

int64_t host_records_run(struct scheduler *s)
{
    if (!s->site_state.hosts.n)
        return NEVER;
    if (s->node->now_ms < s->site_state.sweep_at_ms)
        return s->site_state.sweep_at_ms;
    SCOPED(vec_free) VEC(struct known_host *) spent = {0};
    size_t cursor = 0;
    for (struct known_host *k; (k = map_next(&s->site_state.hosts, &cursor));)
        if (known_host_is_spent(k, s->node->now_ms))
            VEC_PUSH(&spent, k);
    VEC_EACH (k, &spent)
        forget(s, *k);
    return s->site_state.sweep_at_ms = s->node->now_ms + HOUR_MS;
}
