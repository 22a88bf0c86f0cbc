#include "snschedd/core/jobs/dependencies.h"

#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/table.h"

int dependencies_check(const struct scheduler *s, const struct job *job, struct error *err)
{
    for (size_t i = 0; i < job->queue.n_after; i++)
        if (!job_table_find(s, job->owner, job->queue.after[i].id))
            return error_set(err, "%s has no job %s at this scheduler to wait for; 'ogive jobs' lists them",
                             job->owner, job->queue.after[i].id);
    return 0;
}

/* NULL once it is forgotten, even if a later job has its id. */
static struct job_entry *find(const struct scheduler *s, const struct job_entry *j,
                              const struct dependency *d)
{
    struct job_entry *earlier = job_table_find(s, j->record.job.owner, d->id);
    return earlier && earlier->record.order < j->record.order ? earlier : NULL;
}

const char *dependencies_forgotten(const struct scheduler *s, const struct job_entry *j)
{
    const struct queue_options *o = &j->record.job.queue;
    for (size_t i = 0; i < o->n_after && queue_awaits_dependency(j); i++)
        if (!o->after[i].any_ending && !find(s, j, &o->after[i]))
            return o->after[i].id;
    return NULL;
}

/* Returns whether that ended the job. */
static bool fail_after(struct scheduler *s, struct job_entry *j, const struct dependency *d,
                       enum job_state state)
{
    if (d->any_ending || !job_has_ended(state) || state == JOB_DONE)
        return false;
    job_table_close(
        s, j,
        ending_of(CAUSE_DEPENDENCY, "job %s %s", d->id, state == JOB_FAILED ? "failed" : "was cancelled"),
        false);
    return true;
}

/* A dependency that is forgotten had succeeded, or the job would have ended then. After damage that is not
 * certain. */
void dependencies_watch(struct scheduler *s, struct job_entry *j)
{
    const struct queue_options *o = &j->record.job.queue;
    bool registers = !j->turn.awaited, waits = false;
    if (!queue_awaits_dependency(j) || j->record.closed.cause)
        return;
    for (const struct dependency *d = o->after; d < o->after + o->n_after; d++) {
        struct job_entry *earlier = find(s, j, d);
        enum job_state state = earlier ? progress_state(earlier) : j->paused ? JOB_FAILED : JOB_DONE;
        if (fail_after(s, j, d, state))
            return;
        waits |= !job_has_ended(state);
        if (earlier && !job_has_ended(state) && registers) {
            VEC_PUSH(&earlier->turn.dependents, j);
            j->turn.awaited++;
            j->holders++;
        }
    }
    if (waits)
        return;
    j->record.released = true;
    j->waits_from_ms = s->node->now_ms;
    job_table_save(s, j);
    job_table_note_change(s, j, NULL);
}

static void tell(struct scheduler *s, struct job_entry *j, const struct job_entry *ended)
{
    const struct queue_options *o = &j->record.job.queue;
    j->holders--;
    j->turn.awaited--;
    for (size_t i = 0; i < o->n_after && queue_awaits_dependency(j) && !j->record.closed.cause; i++)
        if (text_equal(o->after[i].id, ended->record.job.id))
            fail_after(s, j, &o->after[i], progress_state(ended));
    if (!j->turn.awaited)
        dependencies_watch(s, j);
}

/* One failure may end a chain of any length, so this is a loop and no recursion. */
void dependencies_run(struct scheduler *s)
{
    while (s->jobs->ended.n) {
        struct job_entry *ended = s->jobs->ended.items[--s->jobs->ended.n];
        while (ended->turn.dependents.n && job_has_ended(progress_state(ended)))
            tell(s, ended->turn.dependents.items[--ended->turn.dependents.n], ended);
        ended->holders--;
    }
}

const struct job_entry *dependencies_awaited(const struct scheduler *s, const struct job_entry *j)
{
    const struct queue_options *o = &j->record.job.queue;
    for (size_t i = 0; i < o->n_after && queue_awaits_dependency(j); i++) {
        const struct job_entry *earlier = find(s, j, &o->after[i]);
        if (earlier && !job_has_ended(progress_state(earlier)))
            return earlier;
    }
    return NULL;
}
