#include "snschedd/core/scheduler.h"

#include "snschedd/core/deadline/deadline.h"
#include "snschedd/core/jobs/jobs.h"
#include "snschedd/core/services/services.h"
#include "snschedd/core/upkeep/upkeep.h"

enum { POLLS_MAX = 1 << 16 };

static void on_start(void *core, const struct boot *boot)
{
    struct scheduler *s = core;
    s->started_wall_ms = boot->wall_ms;
    s->table.order.incarnation = (uint64_t)boot->wall_ms;
    VEC_EACH (item, &boot->saved->records)
        if (item->record.decision)
            settle_restore(s, item->record.decision);
    VEC_EACH (item, &boot->saved->records)
        if (item->record.booking)
            bookings_restore(s, item->record.booking);
    jobs_restore(s, boot);
    services_restore(s, boot->saved);
    region_members_restore(s, boot->saved);
    host_records_restore(s, boot->saved);
    catalog_restore(s, boot->saved);
    activity_restore(s, boot->saved);
    people_restore(s, boot);
}

static int admit(void *core, const struct link *link, struct error *err)
{
    const struct scheduler *s = core;
    const struct identity *self = &s->node->settings.self, *peer = &link->peer;
    if (identity_equal(peer, self))
        return error_set(err, "%s cannot be its own peer", identity_describe(self).text);
    if (peer->role == ROLE_SCHEDULER)
        return 0;
    if (link->dial != ACCEPTED)
        return error_set(err, "%s is no scheduler", identity_describe(peer).text);
    if (peer->role == ROLE_GATEWAY
            ? text_equal(peer->site, self->site)
            : role_is_person(peer->role) && access_at_home(&s->settings.access, peer, self->site))
        return 0;
    return error_set(err, "%s serves schedulers, and the gateways and people of site %s, but not %s",
                     identity_describe(self).text, self->site, identity_describe(peer).text);
}

static void on_link_up(void *core, struct link *link)
{
    struct scheduler *s = core;
    if (role_is_person(link->peer.role)) {
        people_note_link(s, link);
        return;
    }
    node_log(s->node, LOG_LEVEL_INFO, "connected to %s", identity_describe(&link->peer).text);
    enum kin kin = family_kin(link);
    s->table.routes_stale = true;
    s->table.links_changed |= kin != KIN_CHILD;
    family_link_up(s, link);
    host_records_share(s, link);
    if (kin_takes_notices(kin)) {
        s->table.own.whole = true;
        flood_share(s, link->id);
    }
}

static void on_link_down(void *core, struct link *link, const char *why)
{
    struct scheduler *s = core;
    if (role_is_person(link->peer.role)) {
        events_unwatch(s, link->id);
        return;
    }
    node_log(s->node, LOG_LEVEL_WARNING, "lost %s: %s", identity_describe(&link->peer).text, why);
    s->table.routes_stale = true;
    s->table.links_changed |= !(link->features & FEATURE_CHILD);
    family_link_down(s, link);
}

static int check_load(struct scheduler *s, const struct identity *user, const struct query *q,
                      struct error *err)
{
    struct phrase owner = identity_owner(user);
    struct bucket *rate = map_get(&s->rates, owner.text);
    if (!rate)
        map_put(&s->rates, owner.text, rate = alloc_array(1, sizeof *rate));
    double per_s = s->settings.requests_per_s;
    if (!bucket_take(rate, s->node->now_ms, SECOND_MS / per_s, per_s))
        return error_set(err, "%s is over the limit of %u requests a second; slow down", owner.text,
                         s->settings.requests_per_s);
    if (task_counter(s, q) == &s->polls)
        return s->polls < POLLS_MAX
                   ? 0
                   : error_set(err, "%d clients are waiting for jobs already; try again", POLLS_MAX);
    if (s->requests >= s->settings.max_requests)
        return error_set(err, "the scheduler is at its limit of %u requests in progress; try again",
                         s->settings.max_requests);
    return 0;
}

static void watch_start(struct task *t)
{
    routes_update(t->scheduler);
    events_watch(t->scheduler, t->client, t->q->call);
    t->scheduler->requests--;
    task_destroy(t);
}

static void serve(struct task *t)
{
    static step_fn *const starts[OP_COUNT] = {
        [OP_MATCH] = match_start,        [OP_LEASE] = lease_start,
        [OP_RENEW] = renew_start,        [OP_RELEASE] = release_start,
        [OP_GROUPS] = gather_groups,     [OP_WATCH] = watch_start,
        [OP_HOSTS] = gather_start,       [OP_STATUS] = gather_start,
        [OP_LEASES] = gather_start,      [OP_AUDIT] = gather_start,
        [OP_EXPLAIN] = gather_start,     [OP_EXPORT] = gather_start,
        [OP_DRAIN] = gather_start,       [OP_UNDRAIN] = gather_start,
        [OP_SUBMIT] = submit_start,      [OP_JOBS] = jobs_list_start,
        [OP_CANCEL] = cancel_start,      [OP_READ] = flow_start,
        [OP_FEED] = flow_start,          [OP_FORGET] = gather_start,
        [OP_USAGE] = gather_start,       [OP_CATALOG] = catalog_list,
        [OP_TEMPLATE_ADD] = catalog_add, [OP_TEMPLATE_REMOVE] = catalog_remove,
        [OP_ACTIVITY] = activity_list,   [OP_SERVICES] = services_list_start,
        [OP_APPLY] = apply_start,        [OP_SCALE] = scale_start,
        [OP_DELETE] = delete_start,      [OP_REPORT] = report_start,
    };
    struct scheduler *s = t->scheduler;
    struct query q = *t->q;
    if (q.request)
        t->request = *q.request;
    if (q.ticket) {
        TEXT_COPY(t->ticket.id, q.ticket->id);
        TEXT_COPY(t->ticket.owner, q.ticket->owner[0] ? q.ticket->owner : identity_owner(&t->user).text);
        q.ticket = &t->ticket;
    }
    struct error err;
    if (query_check(&q, &err) < 0)
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
    else if (!starts[q.op] || (q.op == OP_LEASE && t->request.purpose))
        task_finish(t, answer_of(OUTCOME_INVALID, "that is no query for a client"));
    else if (access_check(&s->settings.access, &t->user, s->node->settings.self.site, &q, &err) < 0)
        task_finish(t, answer_of(OUTCOME_DENIED, "%s", err.text));
    else
        atlas_check_site(t, starts[q.op]);
}

static void on_receive(void *core, struct link *link, struct packet *packet)
{
    struct scheduler *s = core;
    struct error err;
    if (!role_is_person(link->peer.role)) {
        if (packet->m.flood)
            flood_hear(s, link, packet);
        else if (packet->m.delta)
            flood_hear_delta(s, link, packet->m.delta);
        else if (packet->m.relay)
            routes_relay(s, link, packet->m.relay);
        else if (packet->m.site_state)
            host_records_hear(s, link, packet->m.site_state);
        else if (packet->m.query && packet->m.query->op == OP_SYNC)
            node_answer(s->node, link->id, packet->m.query->call, (struct answer){.outcome = OUTCOME_DONE});
    } else if (packet->m.query && check_load(s, &link->peer, packet->m.query, &err) < 0) {
        struct answer busy = answer_blocked(OBSTACLE_LIMIT, "%s", err.text);
        counts_answer(&s->node->counts, packet->m.query->op, &busy, 0);
        node_answer(s->node, link->id, packet->m.query->call, busy);
    } else if (packet->m.query) {
        serve(task_create(s, &link->peer, link->id, packet));
    }
}

static void on_stored(void *core, uint64_t batch, const char *failure)
{
    settle_stored(core, batch, failure);
    bookings_stored(core, batch, failure);
    jobs_stored(core, batch, failure);
    services_stored(core, batch, failure);
    catalog_stored(core, batch, failure);
}

static void on_worked(void *core, struct work *work)
{
    services_worked(core, work);
}

static void on_reload(void *core, const void *settings)
{
    struct scheduler *s = core;
    s->settings = *(const struct scheduler_settings *)settings;
    s->table.links_changed = true;
    learned_destroy(s->learned);
    s->learned = NULL;
    family_reload(s);
    services_reload(s);
    people_revoke(s);
    struct error err;
    VEC_EACH (link, &s->node->links)
        if ((*link)->up && admit(s, *link, &err) < 0)
            node_close(s->node, (*link)->id, "%s", err.text);
}

static int64_t on_tick(void *core)
{
    static int64_t (*const parts[])(struct scheduler *) = {table_run, services_run, jobs_run, activity_run,
                                                           host_records_run};
    int64_t next_ms = NEVER;
    for (size_t i = 0; i < LENGTH(parts); i++) {
        int64_t due_ms = parts[i](core);
        next_ms = LESSER(next_ms, due_ms);
    }
    return next_ms;
}

static void destroy(void *core)
{
    struct scheduler *s = core;
    while (s->tasks.n)
        task_destroy(s->tasks.items[s->tasks.n - 1]);
    VEC_FREE(&s->tasks);
    VEC_FREE(&s->storing);
    services_destroy(s->services);
    jobs_destroy(s->jobs);
    catalog_destroy(s->catalog);
    activity_destroy(s->activity);
    bookings_free(s);
    learned_destroy(s->learned);
    VEC_FREE(&s->watchers);
    map_free_all(&s->rates);
    map_free_all(&s->people);
    known_hosts_free(&s->site_state.hosts);
    table_free(&s->table);
    VEC_FREE(&s->elders);
    VEC_FREE(&s->awaited);
    pacer_free(&s->pacer);
    free(s);
}

struct node *scheduler_create(const struct node_settings *node, const struct scheduler_settings *settings)
{
    static const struct core_ops ops = {
        .start = on_start,
        .admit = admit,
        .offer = family_offer,
        .link_up = on_link_up,
        .link_down = on_link_down,
        .receive = on_receive,
        .stored = on_stored,
        .worked = on_worked,
        .reload = on_reload,
        .tick = on_tick,
        .destroy = destroy,
        .check_health = health_of_scheduler,
        .measure = health_measure_scheduler,
    };
    struct scheduler *s = alloc_array(1, sizeof *s);
    s->settings = *settings;
    s->jobs = jobs_create();
    s->services = services_create();
    s->catalog = catalog_create();
    s->activity = activity_create();
    s->table.sweep_at_ms = NEVER;
    s->table.routes_stale = true;
    s->node = node_create(node, &ops, s);
    counts_of_op(&s->node->counts, OP_MATCH);
    counts_of_op(&s->node->counts, OP_LEASE);
    return s->node;
}
