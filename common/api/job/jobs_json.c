#include "common/api/job/jobs_json.h"

#include "common/api/lease/request_json.h"
#include "common/model/job_words.h"

json_t *json_word(struct bytes word)
{
    json_t *exact = json_stringn(word.size ? (const char *)word.data : "", word.size);
    if (exact)
        return exact;
    SCOPED_FREE char *text = plain_word(word);
    return json_string(text);
}

static void set_ending(json_t *o, const struct ending *e, bool ended, const char *why)
{
    json_object_set_new(o, "status", ended ? json_integer(e->status) : json_null());
    json_object_set_new(o, "cause", ended ? json_string(cause_name(e->cause)) : json_null());
    json_object_set_new(o, "signal", ended && e->signal ? json_integer(e->signal) : json_null());
    json_object_set_new(o, "reason", why[0] ? json_string(why) : json_null());
}

static json_t *json_index(const uint32_t *index)
{
    return json_integer(*index);
}

static json_t *json_dependency(const struct dependency *d)
{
    return json_pack("{s:s, s:b}", "id", d->id, "any_ending", d->any_ending);
}

static json_t *json_waiting(const struct job *job)
{
    static const char *const reasons[WAIT_REASON_COUNT] = {"room",  "turn",  "dependency",
                                                           "limit", "retry", "start"};
    const struct queue_status *q = &job->queue_status;
    if (!job->tasks[JOB_QUEUED])
        return json_null();
    json_t *first = q->first[0] ? json_pack("{s:s, s:s}", "id", q->first, "owner", q->first_owner) : NULL;
    return json_pack("{s:s, s:I, s:o?, s:I}", "for", reasons[q->reason], "ahead", (json_int_t)q->ahead,
                     "first", first, "reserved_hosts", (json_int_t)q->reserved_hosts);
}

json_t *json_eta(const struct eta *eta)
{
    return json_pack("{s:o, s:o, s:o}", "start", eta->has_start ? json_seconds(eta->start_ms) : json_null(),
                     "likely", eta->likely_ms ? json_seconds(eta->likely_ms) : json_null(), "promised",
                     eta->promised_ms ? json_seconds(eta->promised_ms) : json_null());
}

json_t *json_estimate(const struct reply *r)
{
    bool ok = r->last.outcome == OUTCOME_DONE;
    return json_pack("{s:b, s:o, s:I, s:s*}", "ok", ok, "eta", json_eta(r->last.queue.eta), "tasks",
                     (json_int_t)r->last.queue.count, "error", ok ? NULL : r->last.text);
}

static json_t *json_promise(const struct finish_promise *p)
{
    return p->promised_wall_ms
               ? json_pack("{s:o, s:o, s:s}", "by", json_time(p->by_wall_ms), "time",
                           json_time(p->promised_wall_ms), "verdict", verdict_name(p->verdict))
               : json_null();
}

static void set_queueing(json_t *o, const struct job *job)
{
    const struct queue_options *asked = &job->queue;
    json_object_set_new(o, "name", json_text_or_null(asked->name));
    json_object_set_new(o, "priority", json_integer(asked->priority));
    json_object_set_new(o, "idempotent", json_boolean(asked->idempotent));
    json_object_set_new(o, "after", JSON_ARRAY(asked->after, asked->n_after, json_dependency));
    json_object_set_new(o, "most_running",
                        asked->most_running ? json_integer(asked->most_running) : json_null());
    json_object_set_new(o, "work", asked->work_ms ? json_seconds(asked->work_ms) : json_null());
    json_object_set_new(o, "eta", job_has_ended(job->state) ? json_null() : json_eta(&job->queue_status.eta));
    json_object_set_new(o, "promise", json_promise(&job->queue_status.promise));
    json_object_set_new(o, "waiting", json_waiting(job));
    json_object_set_new(o, "failed_tasks",
                        JSON_ARRAY(job->queue_status.failed, job->queue_status.n_failed, json_index));
}

static json_t *json_stored(const struct job_storage *s)
{
    return json_pack("{s:I, s:I, s:I, s:b}", "files", (json_int_t)s->files, "bytes", (json_int_t)s->bytes,
                     "output_lost", (json_int_t)s->output_lost, "purged", s->purged);
}

json_t *json_job(const struct job *job)
{
    json_t *command = json_array(), *hosts = json_array(), *tasks = json_object();
    for (size_t i = 0; i < job->invocation.n_arguments; i++)
        json_array_append_new(command, json_word(job->invocation.arguments[i]));
    for (size_t i = 0; i < job->n_places; i++)
        json_array_append_new(
            hosts, json_pack("{s:s, s:s}", "site", job->places[i].site, "host", job->places[i].host));
    for (enum job_state state = 0; state < JOB_STATE_COUNT; state++)
        json_object_set_new(tasks, job_state_name(state), json_integer(job->tasks[state]));
    struct query asked = {.request = &job->request};
    TEXT_COPY(asked.site, job->site);
    json_t *o = json_pack("{s:s, s:s, s:s, s:o, s:o, s:b, s:o, s:o, s:o, s:o, s:o}", "id", job->id, "owner",
                          job->owner, "state", job_state_name(job->state), "command", command, "request",
                          json_request(&asked), "renews", job->request.purpose == PURPOSE_OPEN_JOB, "hosts",
                          hosts, "tasks", tasks, "submitted", json_time(job->submitted_wall_ms), "started",
                          json_time(job->started_wall_ms), "ended", json_time(job->ended_wall_ms));
    const char *implementation = implementation_name(&job->request, job->request.demand.implementation);
    if (implementation)
        json_object_set_new(o, "implementation", json_string(implementation));
    if (job->invocation.image.size)
        json_object_set_new(o, "image", json_word(job->invocation.image));
    json_object_set_new(o, "host_silent", json_boolean(job->silent));
    json_object_set_new(o, "frozen", json_pack("s?", yield_name(job->frozen)));
    set_queueing(o, job);
    json_object_set_new(o, "stored", json_stored(&job->stored));
    set_ending(o, &job->ending, job_has_ended(job->state), tell_job(job).text);
    return o;
}

/* Each round of each task counts, by its cause, or as "status N" if it failed by itself. */
static void set_totals(json_t *o, const struct reply *r)
{
    json_t *failures = json_object();
    struct run_totals all = {0};
    VEC_EACH (run, &r->runs) {
        all =
            (struct run_totals){all.cpu_ms + run->use.cpu_ms, GREATER(all.peak_memory, run->use.peak_memory)};
        const struct ending *e = &run->ending;
        struct phrase key =
            e->cause == CAUSE_OWN ? phrase_of("status %u", e->status) : phrase_of("%s", cause_name(e->cause));
        if (run->state == STAGE_ENDED && !ending_is_success(e))
            json_object_set_new(failures, key.text,
                                json_integer(json_integer_value(json_object_get(failures, key.text)) + 1));
    }
    json_object_update_new(o, json_pack("{s:o, s:I, s:o}", "cpu_seconds", json_seconds((int64_t)all.cpu_ms),
                                        "peak_memory", (json_int_t)all.peak_memory, "failures", failures));
}

json_t *json_job_in_full(const struct reply *r)
{
    return json_job_with_runs(r, r->runs.items, r->runs.n);
}

json_t *json_job_with_runs(const struct reply *r, const struct run *listed, size_t n)
{
    json_t *o = json_job(r->jobs.items), *runs = json_array();
    set_totals(o, r);
    for (size_t i = 0; i < n; i++) {
        const struct run *run = &listed[i];
        json_t *row = json_pack(
            "{s:I, s:I, s:I, s:s, s:s, s:s, s:s, s:b, s:o, s:o, s:s?}", "index", (json_int_t)run->index,
            "round", (json_int_t)run->round, "rank", (json_int_t)run->rank, "site", run->place.site, "host",
            run->place.host, "lease", run->ticket.id, "state", stage_name(run->state), "silent", run->silent,
            "started", json_time(run->started_wall_ms), "ended", json_time(run->ended_wall_ms),
            "not_enforced", run->unenforced[0] ? run->unenforced : NULL);
        json_object_set_new(row, "smaller_cpu",
                            run->cpu_asked ? json_amount(RESOURCE_CPU, run->cpu) : json_null());
        json_object_set_new(row, "requeued", json_boolean(run->rerun));
        json_object_set_new(row, "frozen", json_pack("s?", yield_name(run->frozen)));
        json_object_update_new(row,
                               json_pack("{s:o, s:I}", "cpu_seconds", json_seconds((int64_t)run->use.cpu_ms),
                                         "peak_memory", (json_int_t)run->use.peak_memory));
        set_ending(row, &run->ending, run->state == STAGE_ENDED, tell_run(run).text);
        json_array_append_new(runs, row);
    }
    json_object_set_new(o, "runs", runs);
    return o;
}

int jobs_oldest_first(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return a->submitted_wall_ms != b->submitted_wall_ms ? COMPARE(a->submitted_wall_ms, b->submitted_wall_ms)
                                                        : compare_names(a->id, a->owner, b->id, b->owner);
}

json_t *json_jobs(const struct job *jobs, size_t n, bool complete)
{
    return json_pack("{s:o, s:b}", "jobs", JSON_ARRAY(jobs, n, json_job), "complete", complete);
}

json_t *json_one_job(const struct reply *r)
{
    return json_pack("{s:[o], s:b}", "jobs", json_job_in_full(r), "complete", true);
}

json_t *json_submitted(const char *id, const struct query *asked)
{
    return json_pack("{s:b, s:s, s:o}", "ok", true, "id", id, "request", json_request_in_full(asked));
}

json_t *json_cancelled(const struct job *job)
{
    return json_pack("{s:b, s:s, s:s}", "ok", true, "id", job->id, "state", job_state_name(job->state));
}

json_t *json_cancelled_all(uint32_t jobs, bool complete)
{
    return json_pack("{s:b, s:I, s:b}", "ok", true, "cancelled", (json_int_t)jobs, "complete", complete);
}

json_t *json_requeued(const char *id, uint32_t tasks)
{
    return json_pack("{s:b, s:s, s:I}", "ok", true, "id", id, "requeued", (json_int_t)tasks);
}

json_t *json_purged(const char *id)
{
    return json_pack("{s:b, s:s*}", "ok", true, "id", id);
}
