#include "cnagent/core/staging.h"

#include "cnagent/core/respond.h"

enum { WAITING_MAX = 512 };

/* A query or a run that waits for the cache. Its run may be gone by then. */
struct cache_call {
    struct agent *agent;
    struct reply_to to;
    struct ticket ticket;
    bool about_trees;
    size_t n_asked;
    struct blob_ref asked[RUN_TREES_MAX];
};

static struct cache_op call_then(struct agent *a, struct cache_call call, void (*done)(struct cache_op *op))
{
    call.agent = a;
    return (struct cache_op){.done = done, .context = alloc_copy(&call, sizeof call), .owns_context = true};
}

static bool is_among(const struct blob_ref *ref, const struct blob_ref *refs, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (hash_equal(&ref->hash, &refs[i].hash))
            return true;
    return false;
}

static void note_whole_trees(struct cache_op *op)
{
    const struct cache_call *call = op->context;
    struct hosted_run *r = runs_find(&call->agent->runs, &call->ticket);
    if (!r)
        return;
    struct run_inputs *in = &r->inputs;
    size_t kept = 0;
    for (size_t i = 0; i < in->n_missing; i++)
        if (!is_among(&in->missing[i], call->asked, call->n_asked) ||
            is_among(&in->missing[i], op->refs.items, op->refs.n))
            in->missing[kept++] = in->missing[i];
    in->n_missing = kept;
    in->checked = true;
}

static void checked(struct cache_op *op)
{
    op->cache->hits += !op->refs.n;
    op->cache->misses += op->refs.n > 0;
    note_whole_trees(op);
}

void staging_begin(struct agent *a, struct hosted_run *r)
{
    const struct tend_query *tend = &r->launch->m.query->tend;
    const struct blob_ref trees[RUN_TREES_MAX] = {tend->job->invocation.files.inputs, tend->files.step_inputs,
                                                  tend->files.checkpoint};
    struct cache_call call = {.ticket = r->record.run.ticket};
    for (size_t i = 0; i < RUN_TREES_MAX; i++)
        if (trees[i].size)
            r->inputs.missing[r->inputs.n_missing++] = call.asked[call.n_asked++] = trees[i];
    if (!call.n_asked)
        return;
    r->inputs.since_ms = a->host.node->now_ms;
    cache_find(&a->cache, call.ticket.owner, call.asked, call.n_asked, true, call_then(a, call, checked));
}

bool staging_is_done(const struct hosted_run *r)
{
    return !r->inputs.n_missing;
}

/* After a loss of power many blobs may be damaged, and each try would find only one. */
void staging_distrust(struct agent *a, const struct hosted_run *r)
{
    node_log(a->host.node, LOG_LEVEL_WARNING, "a cached input of job %s is damaged; dropping all those of %s",
             r->record.run.job, r->record.run.ticket.owner);
    cache_remove(&a->cache, blob_folder(r->record.run.ticket.owner));
}

void staging_hear(struct agent *a, struct hosted_run *r, const struct tend_query *tend)
{
    const struct run *run = &r->record.run;
    if (!tend->files.stored)
        return;
    r->stored_checkpoint = tend->run->files.checkpoint.hash;
    if (run->state == STAGE_ENDED && tend->run->state == STAGE_ENDED && !r->record.stored) {
        r->record.stored = true;
        runs_remove_outbox(&a->runs, r->record.name);
        runs_save(&a->runs, r);
    }
}

/* A new one takes the place of the last, so that one must have been stored. */
static int64_t save_if_due(struct agent *a, struct hosted_run *r)
{
    const struct run *run = &r->record.run;
    if (!r->record.checkpoint_ms || run->state != STAGE_RUNNING || r->stop || run->frozen)
        return NEVER;
    if (r->save_at && agent_now(a) >= r->save_at) {
        if (!hash_equal(&run->files.checkpoint.hash, &r->stored_checkpoint))
            return NEVER;
        struct run_order order = runs_order(r, ORDER_SAVE);
        order.stored_checkpoint = r->stored_checkpoint;
        runs_give(&a->runs, order);
        r->save_at = 0;
    }
    if (!r->save_at)
        r->save_at = agent_now(a) + r->record.checkpoint_ms;
    return r->save_at;
}

int64_t staging_run(struct agent *a)
{
    int64_t next_at = NEVER, since_ms = 0;
    VEC_EACH (each, &a->runs.live) {
        struct hosted_run *r = *each;
        int64_t due_at = save_if_due(a, r);
        next_at = LESSER(next_at, due_at);
        if (r->inputs.since_ms && r->record.run.state == STAGE_STARTING)
            since_ms = since_ms ? LESSER(since_ms, r->inputs.since_ms) : r->inputs.since_ms;
    }
    a->cache.needed_since_ms = since_ms;
    if (a->host.settings.inventory.jobs)
        cache_tidy(&a->cache);
    return next_at;
}

static void found(struct cache_op *op)
{
    const struct cache_call *call = op->context;
    if (call->about_trees)
        note_whole_trees(op);
    respond(call->agent, call->to,
            (struct answer){.outcome = OUTCOME_DONE,
                            .blobs = {.missing = op->refs.items, .n_missing = op->refs.n}});
}

static void moved(struct cache_op *op)
{
    const struct cache_call *call = op->context;
    respond(call->agent, call->to,
            op->failed ? cache_op_answer(op)
                       : (struct answer){.outcome = OUTCOME_DONE, .blobs.piece = &op->piece});
}

static void serve_find(struct agent *a, struct cache_call call, const struct blobs_query *q)
{
    call.about_trees = q->are_trees;
    while (call.n_asked < LESSER(q->n_refs, RUN_TREES_MAX)) {
        call.asked[call.n_asked] = q->refs[call.n_asked];
        call.n_asked++;
    }
    cache_find(&a->cache, call.ticket.owner, q->refs, q->n_refs, q->are_trees, call_then(a, call, found));
}

void staging_serve(struct agent *a, struct reply_to to, const struct query *q)
{
    const struct hosted_run *r = runs_find(&a->runs, q->ticket);
    const char *host = a->host.node->settings.self.name;
    const struct blob_piece *piece = q->op == OP_BLOB_FIND ? NULL : q->blobs.piece;
    struct cache_call call = {.to = to, .ticket = *q->ticket};
    if (!r || !r->record.run.files.collected || (q->op == OP_BLOB_PUT && !r->launch))
        respond(a, to, answer_of(OUTCOME_FAILED, "host %s has no run that this is for", host));
    else if (a->cache.ops.n >= WAITING_MAX)
        respond(a, to, answer_blocked(OBSTACLE_LIMIT, "the disk of host %s is busy", host));
    else if (!piece)
        serve_find(a, call, &q->blobs);
    else if (q->op == OP_BLOB_GET)
        cache_read(&a->cache, outbox_path(r->record.name, &piece->ref), piece, call_then(a, call, moved));
    else if (!piece->data.size || piece->offset + piece->data.size > piece->packed_size)
        respond(a, to, answer_of(OUTCOME_INVALID, "the piece lies outside its blob"));
    else
        cache_write(&a->cache, q->ticket, piece, call_then(a, call, moved));
}
