#include "snschedd/core/jobs/jobs.h"

#include "common/model/indexes.h"
#include "snschedd/core/jobs/booker.h"
#include "snschedd/core/jobs/collector.h"
#include "snschedd/core/jobs/dependencies.h"
#include "snschedd/core/jobs/placer.h"
#include "snschedd/core/jobs/promises.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/recovery.h"
#include "snschedd/core/jobs/retention.h"
#include "snschedd/core/jobs/run_files.h"
#include "snschedd/core/jobs/standings.h"
#include "snschedd/core/jobs/stdin.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/stop.h"
#include "snschedd/core/jobs/storage.h"
#include "snschedd/core/jobs/tracker.h"
#include "snschedd/core/jobs/waiters.h"

#define SWEEP_MS (5 * SECOND_MS)
/* How long the client of an attached job has to find a restarted scheduler. */
#define REATTACH_MS MINUTE_MS

static void job_free(struct job_entry *j)
{
    storage_free(j);
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        VEC_EACH (r, &j->tasks[i].runs)
            free(*r);
        VEC_FREE(&j->tasks[i].runs);
    }
    free(j->tasks);
    steps_free(j->steps);
    VEC_FREE(&j->changes);
    VEC_FREE(&j->waiting);
    VEC_FREE(&j->turn.dependents);
    free(j->turn.unbooked);
    arena_free(&j->arena);
    free(j);
}

static void check_client(struct scheduler *s, struct job_entry *j)
{
    if (node_link(s->node, j->client))
        j->abandon_ms = s->node->now_ms + SWEEP_MS + ABANDON_MS;
    else if (s->node->now_ms >= j->abandon_ms && !j->record.stopping)
        job_table_close(s, j, ending_of(CAUSE_ABANDONED, "%s", ""), true);
}

static void sweep(struct scheduler *s)
{
    struct jobs *jobs = s->jobs;
    VEC_EACH (j, &jobs->all)
        if (!job_has_ended(progress_state(*j)) &&
            ((*j)->record.job.invocation.attached ||
             ((steps_are_missing(*j) || stdin_is_missing(*j)) && !progress_is_damaged(*j))))
            check_client(s, *j);
    retention_run(s);
    standings_save(s);
    size_t kept = 0;
    VEC_EACH (j, &jobs->all) {
        if ((*j)->forgotten && !(*j)->holders)
            job_free(*j);
        else
            jobs->all.items[kept++] = *j;
    }
    jobs->all.n = kept;
    jobs->sweep_ms = s->node->now_ms + SWEEP_MS;
}

int64_t jobs_run(struct scheduler *s)
{
    if (!s->jobs->all.n)
        return NEVER;
    if (s->node->now_ms >= s->jobs->sweep_ms)
        sweep(s);
    dependencies_run(s);
    int64_t promises_ms = promises_run(s), queue_ms = placer_run(s), waiters_ms = job_waiters_run(s);
    if (s->jobs->ended.n)
        return s->node->now_ms;
    return LESSER(LESSER(s->jobs->sweep_ms, promises_ms), LESSER(queue_ms, waiters_ms));
}

/* Nothing is started before the store has it, so that no restart can have it started elsewhere too. */
void jobs_stored(struct scheduler *s, uint64_t transaction, const char *failure)
{
    struct jobs *jobs = s->jobs;
    size_t kept = 0;
    VEC_EACH (u, &jobs->unstarted) {
        if (!failure && u->transaction <= transaction) {
            tracker_start(s, u->run);
            u->run->job->holders--;
        } else {
            jobs->unstarted.items[kept++] = *u;
        }
    }
    jobs->unstarted.n = kept;
    jobs->waiters_due_ms = 0;
}

static int in_order(const void *left, const void *right)
{
    const struct record *a = *(const struct record *const *)left, *b = *(const struct record *const *)right;
    if (a->job && b->job)
        return COMPARE(a->job->order, b->job->order);
    if (a->job || b->job)
        return a->job ? -1 : 1;
    if (a->steps || b->steps)
        return a->steps && b->steps ? COMPARE(a->steps->first, b->steps->first) : a->steps ? -1 : 1;
    const struct run *x = &a->run->run, *y = &b->run->run;
    return x->round != y->round ? COMPARE(x->round, y->round) : COMPARE(x->rank, y->rank);
}

/* No clock says how long the scheduler was down, so a lease is taken to have all its time still to run. */
static void restore_run(struct scheduler *s, const struct run *run)
{
    struct job_entry *j = job_table_find(s, run->ticket.owner, run->job);
    if (!j || job_position(&j->record.job, run->index) == NO_POSITION) {
        journal_erase(&s->node->journal, job_table_run_key(run).text);
        return;
    }
    struct tracked_run *r = job_table_add_run(j, run);
    r->heard_ms = s->node->now_ms;
    r->ends_ms =
        s->node->now_ms + request_implemented(&j->record.job.request, run->implementation).demand.duration_ms;
    r->stop = j->record.stopping          ? j->record.closed.cause
              : run->rerun == RERUN_ASKED ? CAUSE_REQUEUED
                                          : CAUSE_NONE;
    /* Its host says whether it is only booked, as the job may have been sent by another clock. */
    int64_t first_lead_ms = GREATER(j->record.job.request.start_wall_ms - j->record.job.submitted_wall_ms, 0);
    if (run->state == STAGE_STARTING)
        r->ends_ms += LESSER(LESSER(queue_lead_ms(s, j), first_lead_ms), LEAD_MAX_MS);
    r->ends_ms += run_files_are_staging(r) ? STAGING_SLACK_MS : 0;
    job_table_note_change(s, j, r);
}

static void resume(struct scheduler *s, struct job_entry *j, bool recovering)
{
    j->accepted = j->restored = true;
    j->abandon_ms = s->node->now_ms + REATTACH_MS;
    for (uint32_t i = job_size(&j->record.job); i-- > 0;) {
        struct job_task *e = &j->tasks[i];
        progress_judge(j, i);
        run_stop_siblings(s, e);
    }
    if (!job_has_ended(progress_state(j)))
        recovery_check_steps(s, j);
    stdin_restore(s, j);
    for (uint32_t i = job_size(&j->record.job); i-- > 0;)
        VEC_EACH (r, &j->tasks[i].runs)
            if ((*r)->run.state != STAGE_ENDED || (*r)->run.silent)
                tracker_start(s, *r);
            else if (storage_is_open(j))
                collector_settle(s, *r, &(*r)->run.files); /* A stream's record may have been lost. */
    j->paused = recovering && !job_has_ended(progress_state(j));
    if (!j->paused)
        job_table_queue_all(s, j);
    job_table_note_change(s, j, NULL);
    dependencies_watch(s, j);
    booker_start(s, j);
    promises_watch(s, j);
}

/* A run of the first release does not say how large its job is. Only a plain job's lease has the job's own
 * id. Any other is given a task beyond those that are known, so that it cannot pass for done. */
static struct run with_source(const struct saved *saved, struct run run)
{
    if (run.source.scheduler || text_equal(run.ticket.id, run.job))
        return run;
    VEC_EACH (item, &saved->records) {
        const struct run *other = item->record.run ? &item->record.run->run : NULL;
        if (other && text_equal(other->job, run.job) && text_equal(other->ticket.owner, run.ticket.owner))
            run.source.array = GREATER(run.source.array, LESSER(other->index, ARRAY_MAX - 2) + 2);
    }
    return run;
}

void jobs_restore(struct scheduler *s, const struct boot *boot)
{
    bool recovering = recovery_is_due(boot);
    standings_restore(s, boot->saved);
    promises_restore(s, boot->saved);
    SCOPED(vec_free) VEC(const struct record *) records = {0};
    VEC_EACH (item, &boot->saved->records)
        if (item->record.job || item->record.run || item->record.steps)
            VEC_PUSH(&records, &item->record);
    VEC_SORT(&records, in_order);
    VEC_EACH (each, &records) {
        const struct job_record *job = (*each)->job;
        const struct run *run = (*each)->run ? &(*each)->run->run : NULL;
        if (run && recovering && !job_table_find(s, run->ticket.owner, run->job)) {
            struct run sourced = with_source(boot->saved, *run);
            recovery_stand_in(s, &sourced);
        }
        if (run)
            restore_run(s, run);
        else if (!job)
            steps_restore(s, job_table_find(s, (*each)->steps->job.owner, (*each)->steps->job.id),
                          (*each)->steps);
        else if (!job_table_find(s, job->job.owner, job->job.id))
            job_table_add(s, job);
    }
    VEC_EACH (item, &boot->saved->records) {
        const struct stream_record *stream = item->record.stream;
        if (stream)
            storage_restore(s, job_table_find(s, stream->owner, stream->job), stream);
    }
    VEC_EACH (j, &s->jobs->all)
        resume(s, *j, recovering);
    if (recovering)
        recovery_start(s, boot);
}

size_t jobs_cancel_all(struct scheduler *s, const char *owner, int64_t until_wall_ms, const char *why)
{
    size_t count = 0;
    VEC_EACH (j, &s->jobs->all) {
        const struct job *job = &(*j)->record.job;
        if (!job_has_ended(progress_state(*j)) && text_equal(job->owner, owner) &&
            job->submitted_wall_ms < until_wall_ms) {
            job_table_close(s, *j, ending_of(CAUSE_CANCELLED, "%s", why), true);
            count++;
        }
    }
    return count;
}

struct jobs *jobs_create(void)
{
    return alloc_array(1, sizeof(struct jobs));
}

void jobs_destroy(struct jobs *jobs)
{
    VEC_EACH (j, &jobs->all)
        job_free(*j);
    map_free_all(&jobs->backlogs);
    map_free(&jobs->by_id);
    map_free(&jobs->crowded);
    recovery_destroy(jobs->recovery);
    VEC_FREE(&jobs->all);
    VEC_FREE(&jobs->ended);
    map_free(&jobs->possible);
    VEC_FREE(&jobs->unstarted);
    VEC_FREE(&jobs->waiters);
    free(jobs);
}

void jobs_measure(const struct scheduler *s, struct metrics *m)
{
    uint64_t jobs[JOB_STATE_COUNT] = {0}, tasks[JOB_STATE_COUNT] = {0};
    int64_t longest_ms = 0;
    VEC_EACH (each, &s->jobs->all) {
        const struct job_entry *j = *each;
        if (j->forgotten)
            continue;
        enum job_state state = progress_state(j), of_runs = queue_lead_ms(s, j) ? JOB_QUEUED : JOB_RUNNING;
        jobs[state == JOB_RUNNING ? of_runs : state]++;
        for (enum job_state i = 0; i < JOB_STATE_COUNT; i++)
            tasks[i == JOB_RUNNING ? of_runs : i] += j->tally[i];
        int64_t since_wall_ms = GREATER(j->record.job.submitted_wall_ms, j->record.job.request.start_wall_ms);
        if (state == JOB_QUEUED)
            longest_ms = GREATER(longest_ms, scheduler_wall_ms(s) - since_wall_ms);
    }
    metrics_family(m, "jobs", "Jobs that it remembers.");
    for (enum job_state state = 0; state < JOB_STATE_COUNT; state++)
        METRICS_PUT(m, jobs[state], "state", job_state_name(state));
    metrics_family(m, "job_tasks", "The tasks of those jobs.");
    for (enum job_state state = 0; state < JOB_STATE_COUNT; state++)
        METRICS_PUT(m, tasks[state], "state", job_state_name(state));
    metrics_one(m, "job_longest_wait_seconds", (double)longest_ms / SECOND_MS,
                "The age of the oldest queued job.");
}
