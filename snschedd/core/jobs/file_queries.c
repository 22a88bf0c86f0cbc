#include "snschedd/core/jobs/file_queries.h"

#include "snschedd/core/files/blobs.h"
#include "snschedd/core/files/sweep.h"
#include "snschedd/core/jobs/retention.h"
#include "snschedd/core/jobs/storage.h"
#include "snschedd/core/jobs/table.h"

static void go_on_if_whole(struct space_op *op)
{
    struct task *t = op->context;
    if (op->failed)
        task_finish(t, space_op_answer(op));
    else if (op->refs.n)
        task_finish(t, answer_blocked(OBSTACLE_MISSING,
                                      "the inputs are not whole in the store: %s; send them again",
                                      op->why.text));
    else
        t->then(t);
}

static void check_files(struct task *t, bool is_measured);

static void check_again(struct space_op *op)
{
    check_files(op->context, true);
}

/* The disk may have been freed since it was measured, so a refusal waits for a new look. */
static void check_files(struct task *t, bool is_measured)
{
    struct scheduler *s = t->scheduler;
    const struct job *job = t->q->submit.job;
    const struct step_page *page = t->q->submit.steps;
    const struct job_entry *j = job_table_find(s, t->ticket.owner, t->ticket.id);
    struct space *space = space_of(s, t->ticket.owner);
    struct error err;
    if (!j && (space_check_room(space, 0, true, NEED_NEW_WORK, &err) < 0 ||
               retention_check_room(s, t->ticket.owner, &err) < 0)) {
        if (is_measured)
            task_finish(t, answer_blocked(OBSTACLE_STORAGE, "%s", err.text));
        else
            space_add(space, (struct space_op){.done = check_again, .context = t});
        return;
    }
    SCOPED(vec_free) blob_list roots = {0};
    if (!j && job->invocation.files.inputs.size)
        VEC_PUSH(&roots, job->invocation.files.inputs);
    for (size_t i = 0; page && i < page->n_steps; i++)
        if (page->steps[i].inputs.size)
            VEC_PUSH(&roots, page->steps[i].inputs);
    /* The upload is over, and its client may stay for as long as the job runs. */
    if (!page || page->first + page->n_steps >= job->array)
        space_release(space, t->client, NULL);
    if (roots.n)
        blobs_find(space, roots.items, roots.n, true,
                   (struct space_op){.done = go_on_if_whole, .context = t});
    else
        t->then(t);
}

void submit_check_files(struct task *t, step_fn *then)
{
    task_round(t, NULL, then);
    check_files(t, false);
}

static void conclude_purge(struct space_op *op)
{
    task_finish(op->context, op->failed ? space_op_answer(op)
                                        : answer_of(OUTCOME_DONE, "freed %s", format_bytes(op->size).text));
}

void purge_start(struct task *t)
{
    struct scheduler *s = t->scheduler;
    const struct purge_query *q = &t->q->purge;
    struct job_entry *j = q->uploads ? NULL : job_table_find(s, t->ticket.owner, t->ticket.id);
    if (!q->uploads && !j) {
        task_finish(t, answer_blocked(OBSTACLE_UNKNOWN_NAME, "%s has no job %s; 'ogive jobs' lists them",
                                      t->ticket.owner, t->ticket.id));
        return;
    }
    if (j && !job_has_ended(progress_state(j))) {
        task_finish(t, answer_of(OUTCOME_INVALID, "job %s has not ended; wait for it, or cancel it first",
                                 t->ticket.id));
        return;
    }
    if (j) {
        j->record.job.stored.purged = true;
        job_table_save(s, j);
        storage_drop(s, j);
        job_table_note_change(s, j, NULL);
    }
    struct space *space = space_of(s, t->ticket.owner);
    space_release(space, t->client, NULL);
    sweep_now(space, (struct sweep_request){q->uploads, q->refs, q->uploads ? q->n_refs : 0},
              (struct space_op){.done = conclude_purge, .context = t});
}
