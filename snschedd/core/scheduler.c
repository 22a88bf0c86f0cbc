#include "snschedd/core/scheduler.h"

#include "common/method/deadline/learned.h"
#include "snschedd/core/admin/accounting.h"
#include "snschedd/core/admin/activity.h"
#include "snschedd/core/admin/catalog.h"
#include "snschedd/core/admin/people.h"
#include "snschedd/core/clients.h"
#include "snschedd/core/files/sweep.h"
#include "snschedd/core/files/windows.h"
#include "snschedd/core/health.h"
#include "snschedd/core/host_records.h"
#include "snschedd/core/jobs/jobs.h"
#include "snschedd/core/jobs/promises.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/reservation.h"
#include "snschedd/core/jobs/storage.h"
#include "snschedd/core/jobs/workload.h"
#include "snschedd/core/leases/bookings.h"
#include "snschedd/core/leases/settle.h"
#include "snschedd/core/routing/events.h"
#include "snschedd/core/routing/flood.h"
#include "snschedd/core/routing/hardware_types.h"
#include "snschedd/core/routing/leads.h"
#include "snschedd/core/routing/neighbours.h"
#include "snschedd/core/routing/routes.h"
#include "snschedd/core/services/queries.h"
#include "snschedd/core/services/scaling.h"
#include "snschedd/core/services/services.h"
#include "snschedd/core/site_use.h"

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
    sweep_start(s);
    jobs_restore(s, boot);
    services_restore(s, boot->saved);
    region_members_restore(s, boot->saved);
    host_records_restore(s, boot->saved);
    site_use_restore(s, boot->saved);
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
    enum relation relation = link_relation(link);
    s->table.routes_stale = true;
    s->table.links_changed |= relation != RELATION_CHILD;
    neighbours_link_up(s, link);
    host_records_share(s, link);
    site_use_share(s, link);
    if (relation_takes_notices(relation)) {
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
    neighbours_link_down(s, link);
}

static void on_relay(struct scheduler *s, const struct link *from, const struct relay *relay)
{
    if (!routes_relay(s, from, relay))
        return;
    struct error err = {"that is no query for a parent"};
    SCOPED_PACKET struct packet *packet = wire_decode(relay->query->payload, &err);
    const struct query *q = packet ? packet->m.query : NULL;
    struct relayed_query to = {from->id, *relay, answer_context_of(relay, q)};
    if (q && q->op == OP_GROUPS && query_check(q, &err) == 0 &&
        (!q->request || request_check(q->request, &err) == 0))
        leads_answer(s, &to, q);
    else if (q && op_row(q->op)->subject == SUBJECT_LINK)
        bookings_serve(s, &to, q);
    else
        routes_reply(s, &to, answer_of(OUTCOME_INVALID, "%s", err.text));
}

static void on_receive(void *core, struct link *link, struct packet *packet)
{
    struct scheduler *s = core;
    if (!role_is_person(link->peer.role)) {
        if (packet->m.flood)
            flood_hear(s, link, packet);
        else if (packet->m.delta)
            flood_hear_delta(s, link, packet->m.delta);
        else if (packet->m.relay)
            on_relay(s, link, packet->m.relay);
        else if (packet->m.site_state && packet->m.site_state->n_uses)
            site_use_hear(s, link, packet->m.site_state);
        else if (link->peer.role == ROLE_GATEWAY && packet->m.site_state && packet->m.site_state->n_cpu_uses)
            accounting_hear(s, packet->m.site_state);
        else if (link->peer.role == ROLE_GATEWAY && packet->m.query && packet->m.query->op == OP_CPU_USE)
            accounting_serve(s, link, packet);
        else if (packet->m.site_state)
            host_records_hear(s, link, packet->m.site_state);
        else if (packet->m.query && packet->m.query->op == OP_SYNC)
            node_answer(s->node, link->id, packet->m.query->call, (struct answer){.outcome = OUTCOME_DONE});
    } else if (packet->m.query) {
        clients_serve(s, link, packet);
    }
}

static void on_stored(void *core, uint64_t transaction, const char *failure)
{
    settle_stored(core, transaction, failure);
    bookings_stored(core, transaction, failure);
    jobs_stored(core, transaction, failure);
    tasks_stored(core);
    services_stored(core, transaction, failure);
    catalog_stored(core, transaction, failure);
}

static void on_worked(void *core, struct work *work)
{
    services_worked(core, work);
}

static void on_command(void *core, const void *act)
{
    activity_add_asked(core, *(const struct act *)act);
}

static void on_reload(void *core, const void *settings)
{
    struct scheduler *s = core;
    struct access before = s->settings.access;
    s->settings = *(const struct scheduler_settings *)settings;
    table_drop_former_peers(s, &before);
    s->table.links_changed = true;
    learned_destroy(s->learned);
    s->learned = NULL;
    neighbours_reload(s);
    services_reload(s);
    people_revoke(s);
    struct error err;
    VEC_EACH (link, &s->node->links)
        if ((*link)->up && admit(s, *link, &err) < 0)
            node_close(s->node, (*link)->id, "%s", err.text);
}

static int64_t routing_run(struct scheduler *s)
{
    table_sweep(s);
    int64_t region_members_ms = region_members_run(s);
    routes_update(s);
    int64_t notice_ms = notices_run(s);
    int64_t types_ms = types_run(s);
    return LESSER(LESSER(s->table.sweep_at_ms, types_ms), LESSER(region_members_ms, notice_ms));
}

static int64_t on_tick(void *core)
{
    static int64_t (*const parts[])(struct scheduler *) = {
        routing_run, services_run, jobs_run, activity_run, host_records_run, sweep_run, accounting_run};
    int64_t next_ms = NEVER;
    for (size_t i = 0; i < LENGTH(parts); i++) {
        int64_t due_ms = parts[i](core);
        next_ms = LESSER(next_ms, due_ms);
    }
    windows_run(core);
    file_store_run(core);
    return next_ms;
}

static void destroy(void *core)
{
    SCOPED_FREE struct scheduler *s = core;
    while (s->tasks.n)
        task_destroy(s->tasks.items[s->tasks.n - 1]);
    VEC_FREE(&s->tasks);
    VEC_FREE(&s->storing);
    services_destroy(s->services);
    reservation_destroy(s->queue->reservation);
    promises_destroy(s->queue->promises);
    workload_destroy(s->queue->workload);
    outlooks_free(&s->queue->outlooks);
    queue_destroy(s->queue);
    jobs_destroy(s->jobs);
    file_store_destroy(s->files);
    windows_destroy(s->windows);
    VEC_FREE(&s->transfers);
    VEC_FREE(&s->stored_waits);
    catalog_destroy(s->catalog);
    activity_destroy(s->activity);
    accounting_destroy(s->accounting);
    bookings_free(s);
    learned_destroy(s->learned);
    VEC_FREE(&s->watchers);
    map_free_all(&s->rates);
    map_free_all(&s->people);
    known_hosts_free(&s->site_state.hosts);
    map_free_all(&s->site_uses);
    table_free(&s->table);
    VEC_FREE(&s->known_parents);
    VEC_FREE(&s->table.awaited);
    pacer_free(&s->pacer);
}

struct node *scheduler_create(const struct node_settings *node, const struct scheduler_settings *settings)
{
    static const struct core_ops ops = {
        .start = on_start,
        .admit = admit,
        .offer = neighbours_offer,
        .link_up = on_link_up,
        .link_down = on_link_down,
        .receive = on_receive,
        .stored = on_stored,
        .worked = on_worked,
        .command = on_command,
        .reload = on_reload,
        .tick = on_tick,
        .destroy = destroy,
        .check_health = health_of_scheduler,
        .measure = health_measure_scheduler,
    };
    struct scheduler *s = alloc_array(1, sizeof *s);
    s->settings = *settings;
    s->files = file_store_create();
    s->files->list_holdings = storage_list_holdings;
    s->windows = alloc_array(1, sizeof *s->windows);
    s->jobs = jobs_create();
    s->queue = queue_create();
    s->queue->reservation = reservation_create();
    s->queue->promises = promises_create();
    s->services = services_create();
    s->catalog = catalog_create();
    s->activity = activity_create();
    s->accounting = accounting_create();
    s->table.sweep_at_ms = NEVER;
    s->table.routes_stale = true;
    s->node = node_create(node, &ops, s);
    counts_of_op(&s->node->counts, OP_MATCH);
    counts_of_op(&s->node->counts, OP_LEASE);
    return s->node;
}
