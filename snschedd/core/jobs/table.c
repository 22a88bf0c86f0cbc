#include "snschedd/core/jobs/table.h"

#include <stdio.h>

#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/stop.h"
#include "snschedd/core/jobs/storage.h"

static struct store_key job_key(const char *owner, const char *id)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "job/%s/%s", owner, id);
    return key;
}

struct store_key job_table_run_key(const struct run *r)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "run/%s/%s/%u/%u/%u", r->ticket.owner, r->job, r->index, r->round,
             r->rank);
    return key;
}

struct job_entry *job_table_find(const struct scheduler *s, const char *owner, const char *id)
{
    return map_get(&s->jobs->by_id, job_key(owner, id).text);
}

struct job_entry *job_table_add(struct scheduler *s, const struct job_record *record)
{
    struct job_entry *j = alloc_array(1, sizeof *j);
    *j = (struct job_entry){.record = *record,
                            .tasks = alloc_array(job_size(&record->job), sizeof *j->tasks),
                            .tally[JOB_QUEUED] = job_size(&record->job),
                            .first_bad = UINT32_MAX,
                            .latest = UINT32_MAX,
                            .active_wall_ms = record->job.submitted_wall_ms,
                            .waits_from_ms = s->node->now_ms,
                            .abandon_ms = s->node->now_ms + ABANDON_MS};
    s->jobs->last_order = GREATER(s->jobs->last_order, record->order);
    j->record.job = job_copy(&record->job, &j->arena);
    map_put(&s->jobs->by_id, job_key(record->job.owner, record->job.id).text, j);
    VEC_PUSH(&s->jobs->all, j);
    job_table_note_change(s, j, NULL);
    return j;
}

struct tracked_run *job_table_add_run(struct job_entry *j, const struct run *run)
{
    struct tracked_run *r = alloc_array(1, sizeof *r);
    *r = (struct tracked_run){.run = *run, .job = j};
    j->latest = progress_index(r);
    VEC_PUSH(&j->tasks[j->latest].runs, r);
    j->n_runs++;
    storage_count(r);
    j->started_wall_ms =
        j->started_wall_ms ? LESSER(j->started_wall_ms, run->started_wall_ms) : run->started_wall_ms;
    j->active_wall_ms = GREATER(j->active_wall_ms, run->ended_wall_ms);
    return r;
}

/* A batch's arguments count from when they arrive until the job has ended. */
static void count_backlog(struct scheduler *s, struct job_entry *j, bool unfinished)
{
    const struct job *job = &j->record.job;
    struct backlog now = {0};
    if (unfinished)
        now = (struct backlog){1, job_size(job), j->arena.used + steps_bytes(j)};
    if (now.jobs == j->counted.jobs && now.bytes == j->counted.bytes)
        return;
    struct backlog *b = map_get(&s->jobs->backlogs, job->owner);
    if (!b)
        map_put(&s->jobs->backlogs, job->owner, b = alloc_array(1, sizeof *b));
    b->jobs += now.jobs - j->counted.jobs;
    b->tasks += now.tasks - j->counted.tasks;
    b->bytes += now.bytes - j->counted.bytes;
    j->counted = now;
}

void job_table_note_change(struct scheduler *s, struct job_entry *j, struct tracked_run *r)
{
    if (r)
        r->change = j->changes.n;
    VEC_PUSH(&j->changes, r);
    bool ended = job_has_ended(progress_state(j));
    /* Steps are kept while they name inputs, or tasks that failed and can be requeued. */
    if (ended && !j->record.job.invocation.files.has_step_inputs &&
        (!j->tally[JOB_FAILED] || steps_are_missing(j)))
        steps_drop(s, j);
    if (ended && j->turn.dependents.n) {
        VEC_PUSH(&s->jobs->ended, j);
        j->holders++;
    }
    queue_note_change(s, j, r);
    count_backlog(s, j, !j->forgotten && !ended);
    if (j->hooks)
        j->hooks->changed(s, j->controller);
    s->jobs->waiters_due_ms = 0;
}

void job_table_save(struct scheduler *s, struct job_entry *j)
{
    const struct job *job = &j->record.job;
    if (!j->forgotten)
        j->transaction = journal_put(&s->node->journal, job_key(job->owner, job->id).text,
                                     &(struct record){.job = &j->record});
}

uint64_t job_table_save_run(struct scheduler *s, struct tracked_run *r)
{
    if (r->job->forgotten)
        return 0;
    return journal_put(&s->node->journal, job_table_run_key(&r->run).text,
                       &(struct record){.run = &(struct run_record){.run = r->run}});
}

void job_table_close(struct scheduler *s, struct job_entry *j, struct ending why, bool stopping)
{
    if (!j->record.closed.cause) {
        j->record.closed = why;
        j->record.closed_wall_ms = scheduler_wall_ms(s);
    }
    j->record.stopping |= stopping;
    job_table_save(s, j);
    queue_remove(s, j);
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        VEC_EACH (r, &j->tasks[i].runs)
            if (stopping)
                run_stop(s, *r, why.cause);
        progress_judge(j, i);
    }
    job_table_note_change(s, j, NULL);
}

void job_table_forget(struct scheduler *s, struct job_entry *j)
{
    const struct job *job = &j->record.job;
    j->forgotten = true;
    if (!job_has_ended(progress_state(j)))
        job_table_close(s, j, ending_of(CAUSE_CANCELLED, "%s", ""), true);
    map_remove(&s->jobs->by_id, job_key(job->owner, job->id).text);
    journal_erase(&s->node->journal, job_key(job->owner, job->id).text);
    storage_drop(s, j);
    steps_drop(s, j);
    for (uint32_t i = 0; i < job_size(job); i++)
        VEC_EACH (r, &j->tasks[i].runs)
            journal_erase(&s->node->journal, job_table_run_key(&(*r)->run).text);
}

void job_table_queue_all(struct scheduler *s, struct job_entry *j)
{
    j->paused = false;
    j->waits_from_ms = s->node->now_ms;
    for (uint32_t i = job_size(&j->record.job); !j->record.job.steps_digest && i-- > 0;)
        queue_add(s, j, i);
    if (j->steps)
        steps_start(s, j);
}

uint64_t job_table_own_source(const struct scheduler *s)
{
    return hash_text(0, identity_uri(&s->node->settings.self).text);
}
