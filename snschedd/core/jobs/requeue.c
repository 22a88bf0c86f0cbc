#include "snschedd/core/jobs/requeue.h"

#include "snschedd/core/jobs/dependencies.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/recovery.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/stop.h"
#include "snschedd/core/jobs/table.h"

int requeue_check(const struct scheduler *s, const struct job_entry *j, struct error *err)
{
    const struct job *job = &j->record.job;
    bool ended = job_has_ended(progress_state(j));
    const char *why = NULL, *forgotten = ended ? dependencies_forgotten(s, j) : NULL;
    if (forgotten)
        return error_set(
            err, "job %s cannot be requeued: it waits for %s, which is no longer known; submit it again",
            job->id, forgotten);
    if (job->checks)
        why = "it is a replica, which its service replaces";
    else if (progress_is_damaged(j) || j->paused)
        why = "its scheduler has lost some of its state";
    else if (recovery_misses_run(s, j))
        why = "its scheduler has lost the record of one of its runs, and is still asking the hosts";
    else if (j->record.closed.cause && !ended)
        why = "it is being stopped; try again once it has ended";
    else if (job->invocation.attached && ended)
        why = "its client has gone; run it again";
    else if (steps_are_missing(j))
        why = "the commands of a batch that has ended are kept only if some task failed";
    else if (job->stored.purged)
        why = "its files have been purged";
    return why ? error_set(err, "job %s cannot be requeued: %s", job->id, why) : 0;
}

static void give_up_round(struct scheduler *s, struct job_entry *j, uint32_t index)
{
    struct round last = progress_round(&j->tasks[index]);
    for (size_t rank = 0; rank < last.n; rank++)
        last.runs[rank]->run.rerun = RERUN_ASKED;
    progress_judge(j, index);
    for (size_t rank = 0; rank < last.n; rank++) {
        job_table_save_run(s, last.runs[rank]);
        run_stop(s, last.runs[rank], CAUSE_REQUEUED);
        job_table_note_change(s, j, last.runs[rank]);
    }
}

uint32_t requeue_tasks(struct scheduler *s, struct job_entry *j, bool failed)
{
    bool ended = job_has_ended(progress_state(j));
    SCOPED(vec_free) VEC(uint32_t) chosen = {0};
    for (uint32_t i = job_size(&j->record.job); i-- > 0;) {
        enum job_state state = j->tasks[i].state;
        if (failed ? job_has_ended(state) && state != JOB_DONE : ended || state == JOB_RUNNING)
            VEC_PUSH(&chosen, i);
    }
    if (!chosen.n)
        return 0;
    j->record.closed = (struct ending){0};
    j->record.closed_wall_ms = 0;
    j->record.stopping = false;
    j->waits_from_ms = s->node->now_ms;
    VEC_EACH (index, &chosen) {
        give_up_round(s, j, *index);
        if (!(ended && j->steps))
            queue_add(s, j, *index);
    }
    if (ended && j->steps)
        steps_start(s, j);
    job_table_save(s, j);
    job_table_note_change(s, j, NULL);
    dependencies_watch(s, j);
    return (uint32_t)chosen.n;
}
