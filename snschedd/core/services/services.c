#include "snschedd/core/services/services.h"

#include <string.h>

#include "snschedd/core/jobs/table.h"
#include "snschedd/core/services/reconcile.h"
#include "snschedd/core/services/replica.h"
#include "snschedd/core/services/scaling.h"

struct service_entry *services_add(struct scheduler *s, const struct service_record *record)
{
    struct service_entry *e = alloc_array(1, sizeof *e);
    e->record = *record;
    directory_set_specs(e, &record->row.spec, record->fallback);
    for (size_t i = 0; i < record->row.n_events; i++)
        VEC_PUSH(&e->events, record->row.events[i]);
    for (size_t i = 0; i < record->row.n_replicas; i++)
        replica_restore(s, e, &record->row.replicas[i]);
    scaling_prepare(s, e);
    map_put(&s->services->by_name, directory_key("service", e).text, e);
    VEC_PUSH(&s->services->all, e);
    s->services->due_ms = 0;
    return e;
}

static void save(struct scheduler *s, struct service_entry *e)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct service_record record = e->record;
    record.row = directory_row(e, &arena);
    journal_put(&s->node->journal, directory_key("service", e).text, &(struct record){.service = &record});
    e->unsaved = false;
}

/* When no host answers, the fault is more likely on the way to them, so the endpoints stay as they were. */
static void publish(struct scheduler *s, struct service_entry *e)
{
    bool any_serving = false;
    VEC_EACH (r, &e->replicas)
        any_serving |= replica_is_serving(*r) && s->node->now_ms - (*r)->since_ms >= RETURN_MS;
    uint64_t digest = hash_number(0, e->record.deleted);
    VEC_EACH (r, &e->replicas) {
        struct replica_row *row = &(*r)->row;
        bool was = row->published;
        row->published = row->state == REPLICA_READY || (row->state == REPLICA_LOST && was && !any_serving);
        e->unsaved |= row->published != was;
        if (row->published)
            digest = hash_number(hash_text(hash_text(digest, row->job), row->address), row->port);
    }
    if ((digest | 1) == e->published)
        return;
    e->published = digest | 1;
    struct service_row row = directory_row(e, &s->node->effects.arena);
    struct publication order = {.folder = s->settings.endpoints_dir,
                                .replicas = row.replicas,
                                .n_replicas = row.n_replicas,
                                .gone = e->record.deleted};
    TEXT_COPY(order.owner, row.owner);
    TEXT_COPY(order.service, row.spec.name);
    node_order(s->node, &order, sizeof order);
}

static void entry_free(struct services *services, struct service_entry *e)
{
    VEC_EACH (r, &e->replicas)
        replica_free(*r);
    scaling_free(services, e);
    VEC_FREE(&e->replicas);
    VEC_FREE(&e->events);
    arena_free(&e->arena);
    free(e);
}

static void forget(struct scheduler *s, struct service_entry *e)
{
    VEC_DROP(&s->services->all, e);
    map_remove(&s->services->by_name, directory_key("service", e).text);
    journal_erase(&s->node->journal, directory_key("service", e).text);
    scaling_forget(s, e);
    entry_free(s->services, e);
}

static void drop_ended(struct scheduler *s, struct service_entry *e)
{
    size_t kept = 0;
    VEC_EACH (r, &e->replicas) {
        if (replica_is_over(s, *r))
            replica_free(*r);
        else
            e->replicas.items[kept++] = *r;
    }
    e->unsaved |= kept != e->replicas.n;
    e->replicas.n = kept;
}

void services_reconcile(struct scheduler *s, struct service_entry *e)
{
    VEC_EACH (r, &e->replicas)
        replica_observe(s, *r);
    scaling_run(s, e);
    reconcile_replicas(s, e);
    drop_ended(s, e);
    publish(s, e);
    if (e->record.deleted && !e->replicas.n) {
        forget(s, e);
        return;
    }
    if (e->unsaved)
        save(s, e);
    e->due_ms = LESSER(e->decide_ms, e->start_ms > s->node->now_ms ? e->start_ms : NEVER);
    VEC_EACH (r, &e->replicas) {
        int64_t due_ms = replica_due_ms(s, *r);
        e->due_ms = LESSER(e->due_ms, due_ms);
    }
    s->services->due_ms = LESSER(s->services->due_ms, e->due_ms);
}

int64_t services_run(struct scheduler *s)
{
    struct services *services = s->services;
    if (s->node->now_ms < services->due_ms)
        return services->due_ms;
    for (size_t i = services->all.n; i-- > 0;)
        if (services->all.items[i]->due_ms <= s->node->now_ms)
            services_reconcile(s, services->all.items[i]);
    services->due_ms = NEVER;
    VEC_EACH (e, &services->all)
        services->due_ms = LESSER(services->due_ms, (*e)->due_ms);
    return services->due_ms;
}

/* The files may have another folder now. */
void services_reload(struct scheduler *s)
{
    VEC_EACH (e, &s->services->all) {
        (*e)->published = 0;
        (*e)->due_ms = 0;
    }
    s->services->due_ms = 0;
}

/* Its service's record was damaged. Nothing would check, publish or stop it. */
static void stop_orphan(struct scheduler *s, struct job_entry *j)
{
    const struct job *job = &j->record.job;
    struct publication order = {.folder = s->settings.endpoints_dir, .gone = true};
    const char *number = strrchr(job->id, '.');
    TEXT_COPY(order.owner, job->owner);
    TEXT_COPY(order.service, phrase_of("%.*s", number ? (int)(number - job->id) : 0, job->id).text);
    if (!directory_find(s, order.owner, order.service))
        node_order(s->node, &order, sizeof order);
    node_log(s->node, LOG_LEVEL_ERROR,
             "stopping %s of %s, as its service's record is lost; apply the service again", job->id,
             job->owner);
    job_table_close(s, j, ending_of(CAUSE_CANCELLED, "its service's record at the scheduler was damaged"),
                    true);
}

void services_delete(struct scheduler *s, struct service_entry *e, const char *why)
{
    e->record.deleted = true;
    e->record.row.wanted = 0;
    VEC_EACH (r, &e->replicas)
        (*r)->stop_ms = 0;
    directory_note(s, e, "delete", "%s", why);
    s->services->due_ms = e->due_ms = 0;
}

size_t services_delete_all(struct scheduler *s, const char *owner, int64_t until_wall_ms, const char *why)
{
    size_t count = 0;
    VEC_EACH (e, &s->services->all) {
        const struct service_row *row = &(*e)->record.row;
        if (!(*e)->record.deleted && text_equal(row->owner, owner) && row->created_wall_ms < until_wall_ms) {
            services_delete(s, *e, why);
            count++;
        }
    }
    return count;
}

void services_restore(struct scheduler *s, const struct saved *saved)
{
    VEC_EACH (item, &saved->records) {
        const struct service_record *record = item->record.service;
        if (record && !directory_find(s, record->row.owner, record->row.spec.name))
            services_add(s, record);
    }
    VEC_EACH (item, &saved->records) {
        const struct learnt_record *learnt = item->record.learnt;
        struct service_entry *e = learnt ? directory_find(s, learnt->owner, learnt->name) : NULL;
        if (e)
            scaling_recall(s, e, learnt->saved);
    }
    VEC_EACH (j, &s->jobs->all)
        if ((*j)->record.job.checks && !(*j)->hooks && !(*j)->record.stopping &&
            !job_has_ended(progress_state(*j)))
            stop_orphan(s, *j);
}

struct services *services_create(void)
{
    return alloc_array(1, sizeof(struct services));
}

void services_destroy(struct services *services)
{
    VEC_EACH (e, &services->all)
        entry_free(services, *e);
    if (services->study.study)
        scaler_study_free(services->study.study);
    map_free(&services->by_name);
    VEC_FREE(&services->all);
    VEC_FREE(&services->pending);
    free(services);
}
