/* What clients ask about jobs. */
#include <signal.h>

#include "snschedd/core/jobs/book.h"

enum {
    BACKLOG_JOBS_MAX = 20000,
    BACKLOG_TASKS_MAX = 2 * ARRAY_MAX,
    BACKLOG_BYTES_MAX = 256 << 20,
    LISTED_ARGUMENTS = 32,
    LISTED_BYTES = 256,
    LISTED_PLACES = 16,
    LISTED_ENDED_MAX = 5000
};

/* Those of one run of the scheduler mean nothing to the next. */
static uint64_t version_of(const struct scheduler *s, const struct job_entry *j)
{
    return (uint64_t)s->started_wall_ms << 32 | j->changes.n;
}

bool desk_may_see(const struct task *t, const char *owner)
{
    const struct scheduler *s = t->scheduler;
    return text_equal(owner, identity_owner(&t->user).text) ||
           (t->user.role == ROLE_ADMIN &&
            access_at_home(&s->settings.access, &t->user, s->node->settings.self.site));
}

static struct job row_for(const struct task *t, const struct job_entry *j, struct arena *arena)
{
    struct job row = progress_row(j, arena);
    if (!desk_may_see(t, row.owner)) {
        row.invocation = (struct invocation){0};
        row.ending.note[0] = '\0';
    }
    return row;
}

static void finish_with_job(struct task *t, const struct job_entry *j)
{
    uint64_t version = version_of(t->scheduler, j);
    size_t from = t->q->op != OP_JOBS                      ? j->changes.n
                  : t->q->jobs.seen >> 32 == version >> 32 ? (uint32_t)t->q->jobs.seen
                                                           : 0;
    VEC(struct run) runs = {0};
    for (size_t i = from; i < j->changes.n; i++) {
        const struct tracked_run *r = j->changes.items[i];
        if (!r || r->change != i)
            continue;
        if (runs.n == ROWS_PER_PART) {
            task_reply(t, (struct answer){.more = true, .jobs.runs = runs.items, .jobs.n_runs = runs.n});
            runs.n = 0;
        }
        VEC_PUSH(&runs, r->run);
        if (!desk_may_see(t, j->record.job.owner))
            runs.items[runs.n - 1].ending.note[0] = '\0';
    }
    struct arena arena = {0};
    struct job row = row_for(t, j, &arena);
    task_finish(t, (struct answer){.outcome = OUTCOME_DONE,
                                   .jobs.rows = &row,
                                   .jobs.n_rows = 1,
                                   .jobs.runs = runs.items,
                                   .jobs.n_runs = runs.n,
                                   .jobs.version = version});
    arena_free(&arena);
    VEC_FREE(&runs);
}

static void park(struct task *t, struct job_entry *j, int64_t for_ms)
{
    j->holders++;
    VEC_PUSH(&t->scheduler->jobs->waiters, (struct waiter){t, j, t->scheduler->node->now_ms + for_ms});
    t->scheduler->jobs->waiters_due_ms = 0;
}

struct answer desk_unstorable(const struct scheduler *s)
{
    return answer_of(OUTCOME_FAILED, "%s cannot store it: %s",
                     identity_describe(&s->node->settings.self).text, s->node->store_failure.text);
}

void desk_turn_down(struct scheduler *s, struct job_entry *j, struct answer why)
{
    why.outcome = why.outcome == OUTCOME_DONE ? OUTCOME_FAILED : why.outcome;
    VEC_EACH (w, &s->jobs->waiters) {
        for (size_t i = 0; w->job == j && i < why.n_unreachable; i++)
            task_note_unreachable(w->task, why.unreachable[i].text);
        if (w->job == j)
            task_reply(w->task, why);
    }
    book_forget(s, j);
    s->jobs->waiters_due_ms = 0;
}

/* Runs are stopped whether or not the cancel can be stored, and their hosts store how they ended. So it is
 * at risk only if a restart would find something left to start. Returns whether the task is over. */
static bool attend_unstored_cancel(struct scheduler *s, const struct waiter *w)
{
    if (progress_state(w->job) == JOB_RUNNING && s->node->now_ms < w->until_ms)
        return false;
    if (progress_is_final(w->job))
        finish_with_job(w->task, w->job);
    else
        task_finish(w->task, answer_of(OUTCOME_FAILED,
                                       "job %s is being stopped, but may go on if its scheduler restarts: %s",
                                       w->job->record.job.id, desk_unstorable(s).text));
    return true;
}

/* Returns whether the task is over. */
static bool attend(struct scheduler *s, const struct waiter *w)
{
    struct task *t = w->task;
    struct job_entry *j = w->job;
    bool stored = j->batch ? j->batch <= s->node->journal.stored : j->restored;
    bool failing = s->node->store_failure.text[0];
    if (t->client && t->q->op == OP_SUBMIT && !stored && failing && !j->accepted && !j->forgotten)
        desk_turn_down(s, j, desk_unstorable(s));
    if (!node_link(s->node, t->client)) {
        j->accepted = true;
        task_finish(t, (struct answer){0});
    } else if (t->q->op == OP_JOBS ? t->q->jobs.seen != version_of(s, j) || s->node->now_ms >= w->until_ms
                                   : stored) {
        j->accepted |= stored;
        finish_with_job(t, j);
    } else if (t->q->op == OP_CANCEL && failing) {
        return attend_unstored_cancel(s, w);
    } else if (t->q->op != OP_JOBS && (failing || s->node->now_ms >= w->until_ms)) {
        j->accepted = true;
        task_finish(t, failing ? desk_unstorable(s)
                               : answer_of(OUTCOME_FAILED, "job %s is not settled yet; see 'ogive jobs'",
                                           j->record.job.id));
    } else {
        return false;
    }
    return true;
}

int64_t desk_run(struct scheduler *s)
{
    struct jobs *jobs = s->jobs;
    if (s->node->now_ms < jobs->waiters_due_ms)
        return jobs->waiters_due_ms;
    int64_t due_ms = NEVER;
    for (size_t i = jobs->waiters.n; i-- > 0;) {
        struct waiter w = jobs->waiters.items[i];
        if (attend(s, &w)) {
            w.job->holders--;
            jobs->waiters.items[i] = jobs->waiters.items[--jobs->waiters.n];
        } else {
            due_ms = LESSER(due_ms, w.task->client ? w.until_ms : 0);
        }
    }
    return jobs->waiters_due_ms = due_ms;
}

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

static struct job_entry *take_job(struct task *t, const struct job *job)
{
    struct scheduler *s = t->scheduler;

    struct job_record record = {.user = t->user, .job = *job, .order = s->jobs->last_order + 1};
    record.job.submitted_wall_ms = book_wall_ms(s);
    struct job_entry *j = book_add(s, &record);
    j->id_is_unused = t->q->fresh && !job->array;
    if (!job->wait_ms && !job->steps_digest) {
        queue_jump(s, j);
        return j;
    }
    book_save(s, j);
    for (uint32_t i = job_size(job); !job->steps_digest && i-- > 0;)
        queue_add(s, j, i);
    return j;
}

/* Only what a user may say of a job. */
static struct job job_asked(const struct task *t)
{
    const struct job *sent = t->q->submit.job;
    struct job job = {.invocation = sent->invocation,
                      .request = sent->request,
                      .first_index = sent->first_index,
                      .array = sent->array,
                      .retries = sent->retries,
                      .wait_ms = sent->wait_ms,
                      .steps_digest = sent->steps_digest};
    TEXT_COPY(job.id, t->ticket.id);
    TEXT_COPY(job.owner, t->ticket.owner);
    TEXT_COPY(job.site, t->q->site);
    if (job.request.purpose == PURPOSE_OPEN_JOB)
        job.request.demand.duration_ms = t->scheduler->settings.jobs_lease_ms;
    return job;
}

void submit_start(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct job job = job_asked(t);
    struct job_entry *j = book_find(s, job.owner, job.id);
    struct error err;
    if (j && job.request.purpose == PURPOSE_OPEN_JOB)
        job.request.demand.duration_ms = j->record.job.request.demand.duration_ms;
    /* A batch that has ended has no use for its steps. */
    const struct step_page *steps = j && job_has_ended(progress_state(j)) ? NULL : t->q->submit.steps;
    if (job_check(&job, &err) < 0 || (steps && steps_check(&job, j, steps, &err) < 0)) {
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
    } else if (j && job_digest(&job) != job_digest(&j->record.job)) {
        task_finish(
            t, answer_blocked(OBSTACLE_ID_TAKEN, "the id %s is that of another job; choose another", job.id));
    } else if ((!j && check_backlog(s, &job, &err) < 0) ||
               ((!j || (steps && steps_are_missing(j))) && check_backlog_bytes(s, job.owner, &err) < 0)) {
        task_finish(t, answer_blocked(OBSTACLE_LIMIT, "%s", err.text));
    } else if (!j && s->node->store_failure.text[0]) {
        task_finish(t, desk_unstorable(s));
    } else {
        j = j ? j : take_job(t, &job);
        if (steps)
            steps_add(s, j, steps);
        j->client = t->client;
        park(t, j, task_time_left(t) + 2 * SECOND_MS);
    }
}

/* Finishes the task if there is none. */
static struct job_entry *job_named(struct task *t)
{
    struct job_entry *j = book_find(t->scheduler, t->ticket.owner, t->ticket.id);
    if (!j)
        task_finish(t, answer_blocked(OBSTACLE_UNKNOWN_NAME, "%s has no job %s; 'ogive jobs' lists them",
                                      t->ticket.owner, t->ticket.id));
    return j;
}

/* A listing is for looking through, so long commands and lists of hosts are cut. */
static struct job short_row(const struct task *t, const struct job_entry *j, struct arena *arena)
{
    struct job row = row_for(t, j, arena);
    struct invocation *v = &row.invocation;
    v->n_arguments = LESSER(v->n_arguments, LISTED_ARGUMENTS);
    struct bytes *words = arena_copy(arena, v->arguments, v->n_arguments * sizeof *words);
    for (size_t i = 0; i < v->n_arguments; i++)
        words[i].size = LESSER(words[i].size, LISTED_BYTES);
    v->arguments = words;
    v->workdir.size = LESSER(v->workdir.size, LISTED_BYTES);
    row.n_places = LESSER(row.n_places, LISTED_PLACES);
    return row;
}

static void list_jobs(struct task *t)
{
    struct phrase owner = identity_owner(&t->user);
    struct job rows[ROWS_PER_PART / 4];
    struct arena arena = {0};
    size_t n = 0, listed = 0;
    const struct jobs *jobs = t->scheduler->jobs;
    for (size_t i = jobs->all.n; i-- > 0;) {
        const struct job_entry *j = jobs->all.items[i];
        if (j->forgotten || !(j->batch || j->restored) ||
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
    arena_free(&arena);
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
        park(t, j, t->q->jobs.wait_ms);
}

/* What has not started yet cannot take a signal, so an interrupt stops it. */
static void pass_signal(struct scheduler *s, struct job_entry *j, uint32_t signal)
{
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        VEC_EACH (r, &j->elements[i].runs) {
            if ((*r)->run.state == STAGE_STARTING && signal == SIGINT)
                minder_stop(s, *r, CAUSE_CANCELLED);
            else if ((*r)->run.state != STAGE_ENDED)
                minder_nudge(s, *r, signal);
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
        book_close(t->scheduler, j, ending_of(CAUSE_CANCELLED, "by %s", identity_owner(&t->user).text),
                   !t->q->cancel.signal);
    if (t->q->cancel.signal)
        pass_signal(t->scheduler, j, t->q->cancel.signal);
    if (closes)
        park(t, j, task_time_left(t));
    else
        finish_with_job(t, j);
}
