#include "snschedd/core/files/queries.h"

#include "snschedd/core/files/blobs.h"
#include "snschedd/core/files/sweep.h"

/* What one owner, and all together, may have waiting for the disk. */
enum { OWN_WAITING_MAX = 64, ALL_WAITING_MAX = 512 };

/* Finishes the task if the store is too busy. */
static struct space *space_for(struct task *t)
{
    struct space *space = space_of(t->scheduler, t->ticket.owner);
    if (space->waiting.n < OWN_WAITING_MAX &&
        (t->scheduler->files->waiting < ALL_WAITING_MAX || !space->waiting.n))
        return space;
    task_finish(t, answer_blocked(OBSTACLE_LIMIT, "the file store is busy; try again"));
    return NULL;
}

static void found(struct space_op *op)
{
    task_finish(op->context, op->failed ? space_op_answer(op)
                                        : (struct answer){.outcome = OUTCOME_DONE,
                                                          .blobs.missing = op->refs.items,
                                                          .blobs.n_missing = op->refs.n});
}

void blob_find_start(struct task *t)
{
    struct space *space = space_for(t);
    if (!space)
        return;
    const struct blobs_query *q = &t->q->blobs;
    space_hold(space, t->client, NULL);
    blobs_find(space, q->refs, q->n_refs, q->are_trees, (struct space_op){.done = found, .context = t});
}

static void put(struct space_op *op)
{
    sweep_later(op->space);
    task_finish(op->context, op->failed ? space_op_answer(op) : (struct answer){.outcome = OUTCOME_DONE});
}

void blob_put_start(struct task *t)
{
    struct space *space = space_for(t);
    if (!space)
        return;
    const struct blob_piece *piece = t->q->blobs.piece;
    struct error err;
    space_hold(space, t->client, NULL);
    if (piece->offset || (piece->packed_size && piece->packed_size != piece->data.size))
        task_finish(t, answer_of(OUTCOME_INVALID, "a client sends each blob whole"));
    else if (blobs_put(space, &piece->ref, piece->data, NEED_NEW_WORK,
                       (struct space_op){.done = put, .context = t}, &err) < 0)
        task_finish(t, answer_blocked(OBSTACLE_STORAGE, "%s", err.text));
}

static void got(struct space_op *op)
{
    struct blob_piece piece = {
        .ref = op->refs.items[0], .packed_size = (uint32_t)op->data.size, .data = bytes_of(&op->data)};
    task_finish(op->context, op->failed ? space_op_answer(op)
                                        : (struct answer){.outcome = OUTCOME_DONE, .blobs.piece = &piece});
}

void blob_get_start(struct task *t)
{
    struct space *space = space_for(t);
    if (space)
        blobs_get(space, &t->q->blobs.piece->ref, false, (struct space_op){.done = got, .context = t});
}
