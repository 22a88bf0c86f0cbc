#include "snschedd/core/jobs/waiters.h"

#include "snschedd/core/jobs/status.h"
#include "snschedd/core/jobs/table.h"

struct waiter {
    struct task *task;
    struct job_entry *job;
    int64_t until_ms;
};

/* A version has the scheduler's start time, so that none from before a restart can match. */
static uint64_t version_of(const struct scheduler *s, const struct job_entry *j)
{
    return (uint64_t)s->started_wall_ms << 32 | j->changes.n;
}

struct job job_row_for(const struct task *t, const struct job_entry *j, struct arena *arena)
{
    struct job row = progress_row(j, arena);
    status_describe(t->scheduler, j, t->q->op == OP_JOBS, &row, arena);
    if (!task_may_see(t, row.owner)) {
        row.queue.name[0] = '\0';
        row.invocation = (struct invocation){0};
        row.ending.note[0] = '\0';
    }
    return row;
}

void finish_with_job(struct task *t, const struct job_entry *j)
{
    uint64_t version = version_of(t->scheduler, j);
    size_t from = t->q->op != OP_JOBS                      ? j->changes.n
                  : t->q->jobs.seen >> 32 == version >> 32 ? (uint32_t)t->q->jobs.seen
                                                           : 0;
    SCOPED(vec_free) VEC(struct run) runs = {0};
    for (size_t i = from; i < j->changes.n; i++) {
        const struct tracked_run *r = j->changes.items[i];
        if (!r || r->change != i)
            continue;
        if (runs.n == ROWS_PER_PART) {
            task_reply(t, (struct answer){.more = true, .jobs.runs = runs.items, .jobs.n_runs = runs.n});
            runs.n = 0;
        }
        VEC_PUSH(&runs, r->run);
        if (!task_may_see(t, j->record.job.owner))
            runs.items[runs.n - 1].ending.note[0] = '\0';
    }
    SCOPED(arena_free) struct arena arena = {0};
    struct job row = job_row_for(t, j, &arena);
    task_finish(t, (struct answer){.outcome = OUTCOME_DONE,
                                   .jobs.rows = &row,
                                   .jobs.n_rows = 1,
                                   .jobs.runs = runs.items,
                                   .jobs.n_runs = runs.n,
                                   .jobs.version = version});
}

void job_waiters_add(struct task *t, struct job_entry *j, int64_t for_ms)
{
    j->holders++;
    VEC_PUSH(&t->scheduler->jobs->waiters, (struct waiter){t, j, t->scheduler->node->now_ms + for_ms});
    t->scheduler->jobs->waiters_due_ms = 0;
}

void job_waiters_refuse(struct scheduler *s, struct job_entry *j, struct answer why)
{
    why.outcome = why.outcome == OUTCOME_DONE ? OUTCOME_FAILED : why.outcome;
    VEC_EACH (w, &s->jobs->waiters) {
        for (size_t i = 0; w->job == j && i < why.n_unreachable; i++)
            task_note_unreachable(w->task, why.unreachable[i].text);
        if (w->job == j)
            task_reply(w->task, why);
    }
    job_table_forget(s, j);
    s->jobs->waiters_due_ms = 0;
}

/* Runs are stopped whether or not the cancel can be stored, and their hosts store how they ended. So it is
 * at risk only if a restart would find something left to start. Returns whether the task is over. */
static bool try_answer_unstored_cancel(struct scheduler *s, const struct waiter *w)
{
    if (progress_state(w->job) == JOB_RUNNING && s->node->now_ms < w->until_ms)
        return false;
    if (progress_is_final(w->job))
        finish_with_job(w->task, w->job);
    else
        task_finish(w->task, answer_of(OUTCOME_FAILED,
                                       "job %s is being stopped, but may go on if its scheduler restarts: %s",
                                       w->job->record.job.id, answer_unstorable(s).text));
    return true;
}

/* Returns whether the task is over. */
static bool try_answer(struct scheduler *s, const struct waiter *w)
{
    struct task *t = w->task;
    struct job_entry *j = w->job;
    bool stored = j->transaction ? j->transaction <= s->node->journal.stored : j->restored;
    bool failing = s->node->store_failure.text[0];
    if (t->client && t->q->op == OP_SUBMIT && !stored && failing && !j->accepted && !j->forgotten)
        job_waiters_refuse(s, j, answer_unstorable(s));
    if (!node_link(s->node, t->client)) {
        j->accepted = true;
        task_finish(t, (struct answer){0});
    } else if (t->q->op == OP_JOBS ? t->q->jobs.seen != version_of(s, j) || s->node->now_ms >= w->until_ms
                                   : stored) {
        j->accepted |= stored;
        finish_with_job(t, j);
    } else if (t->q->op == OP_CANCEL && failing) {
        return try_answer_unstored_cancel(s, w);
    } else if (t->q->op != OP_JOBS && (failing || s->node->now_ms >= w->until_ms)) {
        j->accepted = true;
        task_finish(t, failing ? answer_unstorable(s)
                               : answer_of(OUTCOME_FAILED, "job %s is not settled yet; see 'ogive jobs'",
                                           j->record.job.id));
    } else {
        return false;
    }
    return true;
}

int64_t job_waiters_run(struct scheduler *s)
{
    struct jobs *jobs = s->jobs;
    if (s->node->now_ms < jobs->waiters_due_ms)
        return jobs->waiters_due_ms;
    int64_t due_ms = NEVER;
    for (size_t i = jobs->waiters.n; i-- > 0;) {
        struct waiter w = jobs->waiters.items[i];
        if (try_answer(s, &w)) {
            w.job->holders--;
            jobs->waiters.items[i] = jobs->waiters.items[--jobs->waiters.n];
        } else {
            due_ms = LESSER(due_ms, w.task->client ? w.until_ms : 0);
        }
    }
    return jobs->waiters_due_ms = due_ms;
}
