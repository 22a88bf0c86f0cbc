#include "snschedd/core/jobs/queries.h"

#include <signal.h>

#include "common/model/indexes.h"
#include "snschedd/core/jobs/booker.h"
#include "snschedd/core/jobs/dependencies.h"
#include "snschedd/core/jobs/file_queries.h"
#include "snschedd/core/jobs/placer.h"
#include "snschedd/core/jobs/promises.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/requeue.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/stop.h"
#include "snschedd/core/jobs/survey.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/jobs/waiters.h"

#define SHORTEST_TERM_MS (15 * MINUTE_MS)

enum {
    BACKLOG_JOBS_MAX = 20000,
    BACKLOG_TASKS_MAX = 2 * ARRAY_MAX,
    BACKLOG_BYTES_MAX = 256 << 20,
    LISTED_ARGUMENTS = 32,
    LISTED_BYTES = 256,
    LISTED_PLACES = 16,
    LISTED_DEPENDENCIES = 16,
    LISTED_ENDED_MAX = 5000
};

static int check_backlog(const struct scheduler *s, const struct job *job, struct error *err)
{
    const struct backlog *b = map_get(&s->jobs->backlogs, job->owner);
    if (b && (b->jobs >= BACKLOG_JOBS_MAX || b->tasks + job_size(job) > BACKLOG_TASKS_MAX))
        return error_set(err, "%s has %u unfinished jobs with %u tasks, and the limits are %d and %d",
                         job->owner, b->jobs, b->tasks, BACKLOG_JOBS_MAX, BACKLOG_TASKS_MAX);
    return 0;
}

static int check_backlog_bytes(const struct scheduler *s, const char *owner, struct error *err)
{
    const struct backlog *b = map_get(&s->jobs->backlogs, owner);
    if (b && b->bytes >= BACKLOG_BYTES_MAX)
        return error_set(err, "the commands of the unfinished jobs of %s take %s, and the limit is %s", owner,
                         format_bytes(b->bytes).text, format_bytes(BACKLOG_BYTES_MAX).text);
    return 0;
}

static struct job_entry *take_job(struct task *t, const struct job *job, struct finish_promise promise)
{
    struct scheduler *s = t->scheduler;

    struct job_record record = {
        .user = t->user, .job = *job, .order = s->jobs->last_order + 1, .promise = promise};
    record.job.submitted_wall_ms = scheduler_wall_ms(s);
    struct job_entry *j = job_table_add(s, &record);
    j->id_is_unused = t->q->fresh && !job->array;
    booker_start(s, j);
    if (!job->wait_ms && !job->steps_digest && !job->queue.n_after && queue_lead_ms(s, j) <= LEAD_MAX_MS) {
        placer_place_now(s, j);
        return j;
    }
    job_table_save(s, j);
    for (uint32_t i = job_size(job); !job->steps_digest && i-- > 0;)
        queue_add(s, j, i);
    dependencies_watch(s, j);
    promises_watch(s, j);
    return j;
}

/* Copies only the fields that a user may set. */
static struct job job_asked(const struct task *t)
{
    const struct job *sent = t->q->submit.job;
    struct job job = {.invocation = sent->invocation,
                      .request = sent->request,
                      .first_index = sent->first_index,
                      .array = sent->array,
                      .retries = sent->retries,
                      .wait_ms = sent->wait_ms,
                      .steps_digest = sent->steps_digest,
                      .queue = sent->queue};
    TEXT_COPY(job.id, t->ticket.id);
    TEXT_COPY(job.owner, t->ticket.owner);
    TEXT_COPY(job.site, t->q->site);
    /* The job keeps its start by this scheduler's clock, and each search works out the lead anew. */
    job.request.start_wall_ms = job.request.demand.lead_ms
                                    ? scheduler_wall_ms(t->scheduler) + job.request.demand.lead_ms -
                                          (t->scheduler->node->now_ms - t->started_ms)
                                    : 0;
    job.request.demand.lead_ms = 0;
    if (job.request.purpose == PURPOSE_OPEN_JOB)
        job.request.demand.duration_ms = t->scheduler->settings.jobs_lease_ms;
    /* Short tasks fit where a whole term would not. */
    if (job.request.purpose == PURPOSE_OPEN_JOB && job.queue.work_ms)
        job.request.demand.duration_ms = LESSER(
            job.request.demand.duration_ms, GREATER(job_run_ms(&job, job.queue.work_ms), SHORTEST_TERM_MS));
    job.wait_ms = job.wait_ms ? GREATER(job.wait_ms, job.queue.by_ms) : 0;
    return job;
}

static void take_submission(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct job job = job_asked(t);
    struct job_entry *j = job_table_find(s, job.owner, job.id);
    struct error err;
    struct eta eta;
    struct finish_promise promise = {0};
    if (j && job.request.purpose == PURPOSE_OPEN_JOB)
        job.request.demand.duration_ms = j->record.job.request.demand.duration_ms;
    /* A batch that has ended has no use for its steps. */
    const struct step_page *steps = j && job_has_ended(progress_state(j)) ? NULL : t->q->submit.steps;
    if (job_check(&job, &err) < 0 || (steps && steps_check(&job, j, steps, &err) < 0)) {
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
    } else if (j && job_digest(&job) != job_digest(&j->record.job)) {
        task_finish(
            t, answer_blocked(OBSTACLE_ID_TAKEN, "the id %s is that of another job; choose another", job.id));
    } else if (!j && dependencies_check(s, &job, &err) < 0) {
        task_finish(t, answer_blocked(OBSTACLE_UNKNOWN_NAME, "%s", err.text));
    } else if ((!j && check_backlog(s, &job, &err) < 0) ||
               ((!j || (steps && steps_are_missing(j))) && check_backlog_bytes(s, job.owner, &err) < 0)) {
        task_finish(t, answer_blocked(OBSTACLE_LIMIT, "%s", err.text));
    } else if (!j && s->node->store_failure.text[0]) {
        task_finish(t, answer_unstorable(s));
    } else if (j || !job.queue.by_ms || promises_weigh(t, &job, &eta, &promise)) {
        j = j ? j : take_job(t, &job, promise);
        if (steps && steps_add(s, j, steps))
            job_table_note_change(s, j, NULL);
        j->client = t->client;
        job_waiters_add(t, j, task_time_left(t) + 2 * SECOND_MS);
    }
}

static void check_files(struct task *t)
{
    submit_check_files(t, take_submission);
}

static void look_ahead(struct task *t)
{
    struct job job = job_asked(t);
    if (job.queue.by_ms && !job_table_find(t->scheduler, job.owner, job.id))
        outlook_await(t, &job, check_files);
    else
        check_files(t);
}

void submit_start(struct task *t)
{
    survey_job(t, look_ahead);
}

static void give_estimate(struct task *t)
{
    struct job job = job_asked(t);
    struct eta eta;
    if (promises_weigh(t, &job, &eta, &(struct finish_promise){0}))
        task_finish(
            t, (struct answer){.outcome = OUTCOME_DONE, .queue = {.count = job_size(&job), .eta = &eta}});
}

/* A job that was taken before keeps the promise that it has. */
static void look_ahead_for_estimate(struct task *t)
{
    struct job job = job_asked(t);
    const struct job_entry *j = job_table_find(t->scheduler, job.owner, job.id);
    struct eta eta = j && !job_has_ended(progress_state(j)) ? promises_eta(t->scheduler, j) : (struct eta){0};
    if (j)
        task_finish(
            t, (struct answer){.outcome = OUTCOME_DONE, .queue = {.count = job_size(&job), .eta = &eta}});
    else if (!job.queue.by_ms)
        task_finish(t, answer_of(OUTCOME_INVALID, "an estimate is for a job with a time to be done by"));
    else
        outlook_await(t, &job, give_estimate);
}

void estimate_start(struct task *t)
{
    survey_job(t, look_ahead_for_estimate);
}

/* Finishes the task if there is none. */
static struct job_entry *job_named(struct task *t)
{
    struct job_entry *j = job_table_find(t->scheduler, t->ticket.owner, t->ticket.id);
    if (!j)
        task_finish(t, answer_blocked(OBSTACLE_UNKNOWN_NAME, "%s has no job %s; 'ogive jobs' lists them",
                                      t->ticket.owner, t->ticket.id));
    return j;
}

/* A listing is for looking through, so long commands and lists of hosts are cut. */
static struct job short_row(const struct task *t, const struct job_entry *j, struct arena *arena)
{
    struct job row = job_row_for(t, j, arena);
    struct invocation *v = &row.invocation;
    v->n_arguments = LESSER(v->n_arguments, LISTED_ARGUMENTS);
    struct bytes *words = arena_copy(arena, v->arguments, v->n_arguments * sizeof *words);
    for (size_t i = 0; i < v->n_arguments; i++)
        words[i].size = LESSER(words[i].size, LISTED_BYTES);
    v->arguments = words;
    v->workdir.size = LESSER(v->workdir.size, LISTED_BYTES);
    row.n_places = LESSER(row.n_places, LISTED_PLACES);
    row.queue.n_after = LESSER(row.queue.n_after, LISTED_DEPENDENCIES);
    return row;
}

static void list_jobs(struct task *t)
{
    struct phrase owner = identity_owner(&t->user);
    struct job rows[ROWS_PER_PART / 4];
    SCOPED(arena_free) struct arena arena = {0};
    size_t n = 0, listed = 0;
    const struct jobs *jobs = t->scheduler->jobs;
    for (size_t i = jobs->all.n; i-- > 0;) {
        const struct job_entry *j = jobs->all.items[i];
        if (j->forgotten || !(j->transaction || j->restored) ||
            (!t->q->jobs.everyones && !text_equal(owner.text, j->record.job.owner)))
            continue;
        if (job_has_ended(progress_state(j)) && listed++ >= LISTED_ENDED_MAX)
            continue;
        rows[n++] = short_row(t, j, &arena);
        if (n == LENGTH(rows)) {
            task_reply(t, (struct answer){.more = true, .jobs.rows = rows, .jobs.n_rows = n});
            n = 0;
        }
    }
    struct answer last = {.outcome = OUTCOME_DONE, .jobs.rows = rows, .jobs.n_rows = n};
    if (listed > LISTED_ENDED_MAX)
        TEXT_COPY(last.text,
                  phrase_of("%zu older jobs that have ended are left out", listed - LISTED_ENDED_MAX).text);
    task_finish(t, last);
}

void jobs_list_start(struct task *t)
{
    if (!t->q->ticket) {
        list_jobs(t);
        return;
    }
    struct job_entry *j = job_named(t);
    if (j && t->q->jobs.flow && t->q->jobs.flow->consumes &&
        text_equal(t->ticket.owner, identity_owner(&t->user).text))
        j->client = t->client;
    if (j)
        job_waiters_add(t, j, t->q->jobs.wait_ms);
}

/* What has not started yet cannot take a signal, so an interrupt stops it. */
static void pass_signal(struct scheduler *s, struct job_entry *j, uint32_t signal)
{
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        VEC_EACH (r, &j->tasks[i].runs) {
            if ((*r)->run.state == STAGE_STARTING && signal == SIGINT)
                run_stop(s, *r, CAUSE_CANCELLED);
            else if ((*r)->run.state != STAGE_ENDED)
                run_signal(s, *r, signal);
        }
    }
}

void cancel_start(struct task *t)
{
    struct job_entry *j = job_named(t);
    if (!j)
        return;
    /* Other signals, such as a request for a checkpoint, leave the job as it is. */
    bool closes = !t->q->cancel.signal || t->q->cancel.signal == SIGINT;
    if (closes && !job_has_ended(progress_state(j)))
        job_table_close(t->scheduler, j, ending_of(CAUSE_CANCELLED, "by %s", identity_owner(&t->user).text),
                        !t->q->cancel.signal);
    if (t->q->cancel.signal)
        pass_signal(t->scheduler, j, t->q->cancel.signal);
    if (closes)
        job_waiters_add(t, j, task_time_left(t));
    else
        finish_with_job(t, j);
}

/* The answer waits until the change to the job, which may be NULL, is stored. */
static void finish_with_count(struct task *t, struct job_entry *j, uint32_t count)
{
    if (!count) {
        task_finish(t, (struct answer){.outcome = OUTCOME_DONE});
        return;
    }
    task_reply(t, (struct answer){.more = true, .queue.count = count});
    job_waiters_add(t, j, task_time_left(t));
}

void cancel_all_start(struct task *t)
{
    struct job_entry *last = NULL;
    uint32_t count = 0;
    VEC_EACH (j, &t->scheduler->jobs->all) {
        if (job_has_ended(progress_state(*j)) || (*j)->hooks ||
            !text_equal((*j)->record.job.owner, t->ticket.owner))
            continue;
        last = *j;
        job_table_close(t->scheduler, last,
                        ending_of(CAUSE_CANCELLED, "by %s", identity_owner(&t->user).text), true);
        count++;
    }
    finish_with_count(t, last, count);
}

static void requeue_job(struct task *t, struct job_entry *j)
{
    bool was_closed = j->record.closed.cause;
    uint32_t count = requeue_tasks(t->scheduler, j, t->q->requeue.failed);
    if (was_closed)
        booker_start(t->scheduler, j);
    finish_with_count(t, j, count);
}

void requeue_start(struct task *t)
{
    struct job_entry *j = job_named(t);
    struct error err;
    if (!j)
        return;
    if (t->q->requeue.failed && !j->tally[JOB_FAILED] && !j->tally[JOB_CANCELLED])
        finish_with_count(t, j, 0);
    else if (requeue_check(t->scheduler, j, &err) < 0)
        task_finish(t, answer_of(OUTCOME_REFUSED, "%s", err.text));
    else if (t->scheduler->node->store_failure.text[0])
        task_finish(t, answer_unstorable(t->scheduler));
    else
        requeue_job(t, j);
}
