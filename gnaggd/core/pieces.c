#include "gnaggd/core/pieces.h"

enum { WAITING_MAX = 256 };

struct passing_piece {
    struct task task;
    void (*forward)(struct gateway *g, struct requester *requester);
};

static void destroy(struct task *task)
{
    free(task);
}

/* A cache that cannot be written costs only traffic. */
static void written(struct cache_op *op)
{
    struct passing_piece *p = op->context;
    struct gateway *g = p->task.gateway;
    if (op->obstacle == OBSTACLE_STORAGE && bucket_take(&g->cache_complaints, g->node->now_ms, HOUR_MS, 1))
        node_log(g->node, LOG_LEVEL_WARNING, "cannot cache inputs, so they cross once for each host: %s",
                 op->why.text);
    p->forward(g, &p->task.requester);
    task_end(&p->task);
}

static void found(struct cache_op *op)
{
    struct passing_piece *p = op->context;
    struct gateway *g = p->task.gateway;
    struct query *q = (struct query *)p->task.requester.query->m.query;
    g->cache.hits += !op->piece.offset && !op->failed;
    g->cache.misses += op->failed;
    /* The query is sent on before this returns, and its piece is not looked at again. */
    q->blobs.piece = &op->piece;
    if (op->failed)
        requester_reply(g, &p->task.requester, cache_op_answer(op));
    else
        p->forward(g, &p->task.requester);
    q->blobs.piece = NULL;
    task_end(&p->task);
}

void pieces_pass(struct gateway *g, struct requester *requester,
                 void (*forward)(struct gateway *g, struct requester *requester))
{
    const struct query *q = requester->query->m.query;
    const struct blob_piece *piece = q->blobs.piece;
    bool is_own = text_equal(requester->relay->m.relay->route[0].site, g->node->settings.self.site);
    bool caches = g->settings.cache.volume && !is_own && g->cache.ops.n < WAITING_MAX;
    if (!caches && !piece->data.size) {
        requester_reply(g, requester, answer_blocked(OBSTACLE_MISSING, "the gateway does not have the blob"));
        return;
    }
    if (!caches) {
        forward(g, requester);
        return;
    }
    struct passing_piece *p = alloc_array(1, sizeof *p);
    task_begin(g, &p->task, requester, destroy);
    p->forward = forward;
    if (piece->data.size)
        cache_write(&g->cache, q->ticket, piece, (struct cache_op){.done = written, .context = p});
    else
        cache_read(&g->cache, blob_path(q->ticket->owner, &piece->ref), piece,
                   (struct cache_op){.done = found, .context = p});
}
