#include "snschedd/core/services/replica.h"

#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/leases/lease.h"
#include "snschedd/core/services/load.h"
#include "snschedd/core/services/rollout.h"

#define FOR_EVER_MS (36500 * DAY_MS)

static void on_change(struct scheduler *s, void *controller)
{
    replica_wake(s, controller);
}

static void prepare_poll(void *controller, struct query *q)
{
    const struct replica *r = controller;
    q->tend.seen = r->version;
    q->tend.wait_ms = LESSER(q->tend.wait_ms, r->service->record.row.spec.period_ms / 2);
}

static void hear_host(struct scheduler *s, void *controller, const struct answer *a)
{
    struct replica *r = controller;
    const struct pulse *v = a->jobs.pulse;
    const struct tracked_run *run = replica_run(r);
    if (a->jobs.version != r->version || (run && run->failures))
        replica_wake(s, r);
    r->version = a->jobs.version;
    /* A replica without CPU has lost its lease, and is about to end. */
    if (!v || !v->port || !v->address[0] || !v->cpu || r->row.state == REPLICA_STOPPING)
        return;
    struct service_entry *e = r->service;
    e->unsaved |= r->row.cpu != v->cpu || !text_equal(r->row.address, v->address);
    TEXT_COPY(r->row.address, v->address);
    r->row.port = v->port;
    r->row.cpu = v->cpu;
    enum yield frozen = a->jobs.runs->frozen;
    const char *leaving = !v->drained ? NULL
                          : frozen    ? yield_meaning(frozen)
                                      : "its host is drained, or closes soon";
    if (!r->cannot_grow)
        TEXT_COPY(r->row.note, leaving ? leaving : v->note);
    if (leaving && !r->leaving)
        directory_note(s, e, "replace", "%s must leave %s/%s: %s", r->row.job, r->row.site, r->row.host,
                       leaving);
    r->leaving = leaving;
    r->fitness = v->fitness ? v->fitness : r->fitness;
    if (v->fitness == FITNESS_PASSING)
        meter_take_pulse(&r->meter, v);
}

struct host_count {
    struct place place;
    uint32_t replicas;
};

static void count_on(struct map *counts, const struct place *place)
{
    struct phrase key = phrase_of("%s/%s", place->site, place->host);
    struct host_count *c = map_get(counts, key.text);
    if (!c)
        map_put(counts, key.text, c = alloc_copy(&(struct host_count){*place, 0}, sizeof *c));
    c->replicas++;
}

/* A replica goes to a host with as few replicas of its service as will do: each search that fails admits the
 * next fullest hosts. A service places one replica at a time, so the counts are true. */
static void avoid_busy_hosts(void *controller, struct lease_order *order)
{
    struct replica *r = controller;
    const struct service_entry *e = r->service;
    struct map counts = {0};
    VEC_EACH (other, &e->replicas) {
        const struct tracked_run *run = replica_run(*other);
        if (run && (replica_is_wanted(r) ? replica_is_wanted(*other) : (*other)->row.state <= REPLICA_READY))
            count_on(&counts, &run->run.place);
    }
    /* The fault may have been the host's. */
    if (e->failures > 1 && e->last_failed.host[0])
        count_on(&counts, &e->last_failed);
    struct request *request = &order->request;
    struct place *avoid = arena_array(&order->arena, counts.n, sizeof *avoid);
    size_t cursor = 0;
    r->next_host_limit = UINT32_MAX;
    for (const struct host_count *c; (c = map_next(&counts, &cursor));) {
        if (c->replicas > r->host_limit) {
            avoid[request->n_avoid++] = c->place;
            r->next_host_limit = LESSER(r->next_host_limit, c->replicas);
        }
    }
    map_free_all(&counts);
    request->avoid = avoid;
    order->requires |= REQUIRES_SERVICES;
}

static bool avoid_fewer_hosts(void *controller)
{
    struct replica *r = controller;
    r->host_limit = r->next_host_limit == UINT32_MAX ? 0 : r->next_host_limit;
    return r->host_limit;
}

static void note_refusal(struct scheduler *s, void *controller, const char *why)
{
    struct replica *r = controller;
    if (r->row.state != REPLICA_QUEUED)
        return;
    if (!r->row.note[0])
        directory_note(s, r->service, "wait", "no host has room for %s: %s", r->row.job, why);
    TEXT_COPY(r->row.note, why);
    replica_wake(s, r);
}

static const struct job_hooks hooks = {
    .changed = on_change,
    .prepare_poll = prepare_poll,
    .heard = hear_host,
    .narrow_search = avoid_busy_hosts,
    .widen_search = avoid_fewer_hosts,
    .refused = note_refusal,
};

static struct replica *add_replica(struct scheduler *s, struct service_entry *e,
                                   const struct replica_row *row, struct job_entry *j)
{
    struct replica *r = alloc_array(1, sizeof *r);
    *r = (struct replica){
        .row = *row, .service = e, .job = j, .born_ms = s->node->now_ms, .since_ms = s->node->now_ms};
    j->hooks = &hooks;
    j->controller = r;
    j->holders++;
    VEC_PUSH(&e->replicas, r);
    return r;
}

void replica_start(struct scheduler *s, struct service_entry *e, struct replica_plan plan)
{
    const struct service_row *service = &e->record.row;
    struct replica_row row = {.revision = plan.revision, .cpu = plan.cpu};
    struct job_record record = {
        .user = e->record.user, .job = service_spec_job(plan.spec), .order = s->jobs->last_order + 1};
    /* An earlier service of this name may have left jobs behind. */
    do
        TEXT_COPY(row.job, phrase_of("%s.%u", service->spec.name, ++e->record.last_replica).text);
    while (job_table_find(s, service->owner, row.job));
    struct job *job = &record.job;
    TEXT_COPY(job->id, row.job);
    TEXT_COPY(job->owner, service->owner);
    job->request.demand.amounts.of[RESOURCE_CPU] = row.cpu;
    job->request.demand.duration_ms = s->settings.jobs_lease_ms;
    job->wait_ms = FOR_EVER_MS;
    job->submitted_wall_ms = scheduler_wall_ms(s);
    struct job_entry *j = job_table_add(s, &record);
    j->accepted = true;
    add_replica(s, e, &row, j);
    job_table_save(s, j);
    queue_add(s, j, 0);
    e->unsaved = true;
    node_log(s->node, LOG_LEVEL_INFO, "service %s of %s: starting %s of revision %u", service->spec.name,
             service->owner, row.job, row.revision);
}

void replica_restore(struct scheduler *s, struct service_entry *e, const struct replica_row *row)
{
    struct job_entry *j = job_table_find(s, e->record.row.owner, row->job);
    if (!j || j->hooks)
        return;
    struct replica *r = add_replica(s, e, row, j);
    r->served = row->published || row->state == REPLICA_UNHEALTHY;
    r->stop_ms = s->node->now_ms + e->record.row.spec.stop_delay_ms;
    e->served_cpu = e->served_cpu ? LESSER(e->served_cpu, row->cpu) : row->cpu;
}

void replica_free(struct replica *r)
{
    r->job->hooks = NULL;
    r->job->controller = NULL;
    r->job->holders--;
    meter_clear(&r->meter);
    free(r);
}

static void enter(struct scheduler *s, struct replica *r, enum replica_state state)
{
    if (state == r->row.state)
        return;
    load_note_change(s, r);
    r->row.state = state;
    r->since_ms = s->node->now_ms;
    r->served |= state == REPLICA_READY;
    r->service->unsaved = true;
}

void replica_retire(struct scheduler *s, struct replica *r, const char *why)
{
    const struct service_record *service = &r->service->record;
    r->stop_ms =
        s->node->now_ms + (r->row.published && !service->deleted ? service->row.spec.stop_delay_ms : 0);
    TEXT_COPY(r->row.note, why);
    enter(s, r, REPLICA_STOPPING);
    node_log(s->node, LOG_LEVEL_INFO, "service %s of %s: stopping %s: %s", service->row.spec.name,
             service->row.owner, r->row.job, r->row.note);
}

/* A job whose host is silent is left to its tracker, which stops it if the host comes back. */
bool replica_is_over(struct scheduler *s, struct replica *r)
{
    struct job_entry *j = r->job;
    if (r->row.state != REPLICA_STOPPING)
        return false;
    if (!job_has_ended(progress_state(j)) && !j->record.stopping && s->node->now_ms >= r->stop_ms)
        job_table_close(s, j, ending_of(CAUSE_CANCELLED, "by its service: %s", r->row.note), true);
    const struct tracked_run *run = replica_run(r);
    return job_has_ended(progress_state(j)) || (j->record.stopping && run && run->run.silent);
}

static void fail(struct scheduler *s, struct replica *r, enum blame blame, const char *why)
{
    rollout_note_failure(s, r, blame, why);
    r->row.published = false;
    replica_retire(s, r, why);
}

static void take_end(struct scheduler *s, struct replica *r, const struct ending *end)
{
    bool own = end->cause == CAUSE_OWN;
    SCOPED(buf_free) struct buf why = {0};
    if (own && end->signal)
        buf_printf(&why, "was killed by signal %u", end->signal);
    else if (own)
        buf_printf(&why, "exited with %u", end->status);
    else
        buf_printf(&why, "ended as %s", cause_name(end->cause));
    if (end->note[0])
        buf_printf(&why, ": %s", end->note);
    fail(s, r,
         own || end->cause == CAUSE_NOT_STARTED || end->cause == CAUSE_OUT_OF_MEMORY ||
                 end->cause == CAUSE_OUT_OF_DISK
             ? BLAME_SOME
             : BLAME_NONE,
         buf_text(&why));
}

static int64_t lost_at_ms(const struct replica *r, const struct tracked_run *run)
{
    return run && run->run.silent && run->failures
               ? run->failing_ms + r->service->record.row.spec.lost_after_ms
               : NEVER;
}

/* Until its host has answered, a replica keeps the state that was stored. */
static enum replica_state state_of(const struct scheduler *s, const struct replica *r,
                                   const struct tracked_run *run)
{
    if (!run)
        return REPLICA_QUEUED;
    if (s->node->now_ms >= lost_at_ms(r, run))
        return REPLICA_LOST;
    if (r->fitness == FITNESS_PASSING)
        return REPLICA_READY;
    if (r->fitness == FITNESS_FAILING)
        return r->served ? REPLICA_UNHEALTHY : REPLICA_STARTING;
    return r->row.state == REPLICA_QUEUED ? REPLICA_STARTING : r->row.state;
}

static int64_t patience_ends_ms(const struct replica *r)
{
    bool unhealthy = r->row.state == REPLICA_STARTING || r->row.state == REPLICA_UNHEALTHY;
    return unhealthy ? r->since_ms + r->service->record.row.spec.start_within_ms : NEVER;
}

static void take_state(struct scheduler *s, struct replica *r, enum replica_state state)
{
    SCOPED(buf_free) struct buf why = {0};
    if (r->row.state == REPLICA_QUEUED || state == REPLICA_LOST)
        TEXT_COPY(r->row.note, state == REPLICA_LOST ? "its host is silent" : "");
    if (state == REPLICA_LOST)
        directory_note(s, r->service, "replace", "%s is on %s/%s, which has been silent for %s", r->row.job,
                       r->row.site, r->row.host,
                       format_duration(r->service->record.row.spec.lost_after_ms).text);
    buf_printf(&why, "fails its health check: %s", r->row.note);
    if (state == REPLICA_UNHEALTHY)
        rollout_note_failure(s, r, BLAME_SOME, buf_text(&why));
    enter(s, r, state);
}

static void give_up(struct scheduler *s, struct replica *r)
{
    SCOPED(buf_free) struct buf why = {0};
    buf_printf(&why, "was not healthy within %s%s%s",
               format_duration(r->service->record.row.spec.start_within_ms).text, r->row.note[0] ? ": " : "",
               r->row.note);
    if (r->served)
        replica_retire(s, r, buf_text(&why));
    else
        fail(s, r, BLAME_ALL, buf_text(&why));
}

void replica_observe(struct scheduler *s, struct replica *r)
{
    const struct tracked_run *run = replica_run(r);
    if (r->row.state == REPLICA_STOPPING)
        return;
    TEXT_COPY(r->row.site, run ? run->run.place.site : "");
    TEXT_COPY(r->row.host, run ? run->run.place.host : "");
    if (r->job->record.closed.cause) {
        take_end(s, r, &r->job->record.closed);
        return;
    }
    if (run && run->run.state == STAGE_ENDED) {
        take_end(s, r, &run->run.ending);
        return;
    }
    enum replica_state state = state_of(s, r, run);
    if (state != r->row.state)
        take_state(s, r, state);
    if (s->node->now_ms >= patience_ends_ms(r))
        give_up(s, r);
}

int64_t replica_due_ms(const struct scheduler *s, const struct replica *r)
{
    const int64_t times_ms[] = {
        r->row.state == REPLICA_STOPPING ? r->stop_ms : NEVER,
        r->row.state == REPLICA_READY ? r->since_ms + r->service->record.row.spec.steady_ms : NEVER,
        r->row.state == REPLICA_READY ? r->since_ms + RETURN_MS : NEVER,
        patience_ends_ms(r),
        lost_at_ms(r, replica_run(r)),
        r->resize_ms,
    };
    int64_t due_ms = NEVER;
    for (size_t i = 0; i < LENGTH(times_ms); i++)
        if (times_ms[i] > s->node->now_ms)
            due_ms = LESSER(due_ms, times_ms[i]);
    return due_ms;
}
