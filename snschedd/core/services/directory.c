#include "snschedd/core/services/directory.h"

#include <stdio.h>

static struct store_key key_of(const char *kind, const char *owner, const char *name)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "%s/%s/%s", kind, owner, name);
    return key;
}

struct store_key directory_key(const char *kind, const struct service_entry *e)
{
    return key_of(kind, e->record.row.owner, e->record.row.spec.name);
}

struct service_entry *directory_find(const struct scheduler *s, const char *owner, const char *name)
{
    return map_get(&s->services->by_name, key_of("service", owner, name).text);
}

void directory_set_specs(struct service_entry *e, const struct service_spec *spec,
                         const struct service_spec *fallback)
{
    struct arena arena = {0};
    if (fallback) {
        struct service_spec copy = service_spec_copy(fallback, &arena);
        fallback = arena_copy(&arena, &copy, sizeof copy);
    }
    e->record.row.spec = service_spec_copy(spec, &arena);
    e->record.fallback = fallback;
    arena_free(&e->arena);
    e->arena = arena;
}

struct service_row directory_row(const struct service_entry *e, struct arena *arena)
{
    struct service_row row = e->record.row;
    struct replica_row *replicas = arena_array(arena, e->replicas.n, sizeof *replicas);
    row.ready = 0;
    for (size_t i = 0; i < e->replicas.n; i++) {
        replicas[i] = e->replicas.items[i]->row;
        row.ready += replicas[i].state == REPLICA_READY;
    }
    row.replicas = replicas;
    row.n_replicas = e->replicas.n;
    row.events = e->events.items;
    row.n_events = e->events.n;
    return row;
}

void directory_log(struct scheduler *s, const struct service_entry *e, const struct service_event *event)
{
    node_log(s->node, LOG_LEVEL_INFO, "service %s of %s: %s replicas=%u cpu=%s: %s", e->record.row.spec.name,
             e->record.row.owner, event->kind, event->replicas, format_cpu(event->cpu).text, event->reason);
}

void directory_note(struct scheduler *s, struct service_entry *e, const char *kind, const char *format, ...)
{
    const struct service_row *row = &e->record.row;
    struct service_event event = {.wall_ms = scheduler_wall_ms(s), .replicas = row->wanted, .cpu = row->cpu};
    char reason[2 * REMARK_SIZE];
    FORMAT_ARGUMENTS(reason, format);
    TEXT_COPY(event.kind, kind);
    TEXT_COPY(event.reason, reason);
    if (e->events.n == SERVICE_EVENTS_MAX)
        VEC_REMOVE(&e->events, 0);
    VEC_PUSH(&e->events, event);
    e->unsaved = true;
    directory_log(s, e, &event);
}

static struct replica_plan plan_of(const struct service_record *record, bool falls_back)
{
    return falls_back && record->fallback
               ? (struct replica_plan){record->fallback, record->fallback_revision, record->row.cpu}
               : (struct replica_plan){&record->row.spec, record->row.revision, record->row.cpu};
}

struct replica_plan directory_wanted(const struct service_entry *e)
{
    return plan_of(&e->record, e->record.stall[0]);
}

struct replica_plan directory_reserve(const struct service_entry *e)
{
    struct replica_plan m = plan_of(&e->record, true);
    m.cpu = LESSER(m.cpu, m.spec->request.demand.amounts.of[RESOURCE_CPU]);
    m.cpu = e->served_cpu ? LESSER(m.cpu, e->served_cpu) : m.cpu;
    return m;
}

void replica_wake(struct scheduler *s, const struct replica *r)
{
    s->services->due_ms = r->service->due_ms = 0;
}

struct tracked_run *replica_run(const struct replica *r)
{
    struct round last = progress_round(r->job->tasks);
    return last.n && r->job->tasks->state != JOB_QUEUED ? last.runs[0] : NULL;
}

bool replica_is_serving(const struct replica *r)
{
    const struct tracked_run *run = replica_run(r);
    return r->row.state == REPLICA_READY && r->fitness == FITNESS_PASSING && run && !run->failures;
}

bool replica_is_wanted(const struct replica *r)
{
    const struct service_record *record = &r->service->record;
    if (r->row.state > REPLICA_READY || r->leaving || r->cannot_grow)
        return false;
    if (r->row.state == REPLICA_QUEUED && r->row.cpu != record->row.cpu)
        return false;
    /* When a rollout has stalled, its replicas that work are kept. */
    return r->row.revision == directory_wanted(r->service).revision ||
           (r->row.revision == record->row.revision && r->row.state == REPLICA_READY);
}
