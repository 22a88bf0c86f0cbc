#include "snschedd/http/blobs.h"

#include "snschedd/http/thread.h"

enum { BUSY_MS = 20 };

static api_step hear;

static void ask_again(struct api_call *c)
{
    api_try(c, ((struct blob_query *)c->subject)->query, hear, c->subject);
}

static void hear(struct api_call *c)
{
    struct api_blobs *b = c->own;
    struct blob_query *q = c->subject;
    const struct answer *a = &c->reply.last;
    if (a->obstacle == OBSTACLE_LIMIT) {
        api_pause(c, BUSY_MS, ask_again, q);
        return;
    }
    if (a->outcome != OUTCOME_DONE && !b->status) {
        b->status = api_status_of(a);
        error_format(&b->failure, "%s", a->text);
    }
    if (q->query.op == OP_BLOB_GET && a->blobs.piece)
        buf_append(&q->data, a->blobs.piece->data.data, a->blobs.piece->data.size);
    q->missing = a->blobs.n_missing;
    if (!--b->unanswered)
        api_thread_resume(c);
}

static void ask_all(struct api_call *c)
{
    struct api_blobs *b = c->own;
    for (struct blob_query *q = b->batch; q != b->batch + b->n; q++) {
        q->query.ticket = &c->ticket;
        b->unanswered += q->query.op != 0;
        if (q->query.op)
            api_try(c, q->query, hear, q);
    }
    if (!b->unanswered)
        api_thread_resume(c);
}

/* Asks each query of the batch that has an op, and waits for all answers. */
static int exchange(struct api_call *c, struct error *err)
{
    const struct api_blobs *b = c->own;
    if (api_thread_await(c, ask_all, err) < 0)
        return -1;
    return b->status ? error_set(err, "%s", b->failure.text) : 0;
}

static struct blob_query *find(struct api_blobs *b, const struct blob_ref *ref)
{
    for (size_t i = 0; i < b->n; i++)
        if (b->batch[i].piece.ref.size == ref->size && hash_equal(&b->batch[i].piece.ref.hash, &ref->hash))
            return &b->batch[i];
    return NULL;
}

static struct blob_query *add(struct api_blobs *b, const struct blob_ref *ref)
{
    struct blob_query *q = &b->batch[b->n++];
    q->piece = (struct blob_piece){.ref = *ref};
    buf_truncate(&q->data, 0);
    return q;
}

static int get(void *call, const struct blob_ref *refs, size_t n, struct buf *content, struct error *err)
{
    struct api_blobs *b = ((struct api_call *)call)->own;
    if (!find(b, refs)) {
        b->n = 0;
        for (size_t i = 0; i < LESSER(n, (size_t)BLOBS_AT_ONCE); i++) {
            struct blob_query *q = add(b, &refs[i]);
            q->query = (struct query){.op = OP_BLOB_GET, .blobs.piece = &q->piece};
        }
        if (exchange(call, err) < 0)
            return -1;
    }
    return blob_open(refs, bytes_of(&find(b, refs)->data), content, err);
}

struct blob_source api_blobs_source(struct api_call *c)
{
    return (struct blob_source){get, c};
}

int api_blobs_flush(struct api_call *c, struct error *err)
{
    struct api_blobs *b = c->own;
    if (exchange(c, err) < 0)
        return -1;
    for (struct blob_query *q = b->batch; q != b->batch + b->n; q++) {
        q->query = (struct query){.op = q->missing ? OP_BLOB_PUT : 0, .blobs.piece = &q->piece};
        if (!q->missing)
            continue;
        struct buf packed = {0};
        blob_compress(bytes_of(&q->data), &packed);
        buf_free(&q->data);
        q->data = packed;
        q->piece.data = bytes_of(&q->data);
        VEC_PUSH(&b->added, q->piece.ref);
    }
    int result = exchange(c, err);
    b->n = 0;
    return result;
}

static int put(void *call, const struct blob_ref *ref, struct bytes content, struct error *err)
{
    struct api_blobs *b = ((struct api_call *)call)->own;
    struct blob_query *q = add(b, ref);
    q->query = (struct query){.op = OP_BLOB_FIND, .blobs = {.refs = &q->piece.ref, .n_refs = 1}};
    buf_append(&q->data, content.data, content.size);
    return b->n == BLOBS_AT_ONCE ? api_blobs_flush(call, err) : 0;
}

struct blob_sink api_blobs_sink(struct api_call *c)
{
    return (struct blob_sink){put, c};
}

void api_blobs_take_back(struct api_call *c)
{
    struct api_blobs *b = c->own;
    struct error ignored;
    b->n = 1;
    for (size_t done = 0; done < b->added.n; done += BLOB_REFS_MAX) {
        b->batch->query = (struct query){
            .op = OP_PURGE, .purge = {true, b->added.items + done, LESSER(b->added.n - done, BLOB_REFS_MAX)}};
        exchange(c, &ignored);
    }
}

void api_blobs_free(struct api_call *c)
{
    struct api_blobs *b = c->own;
    for (size_t i = 0; i < BLOBS_AT_ONCE; i++)
        buf_free(&b->batch[i].data);
    VEC_FREE(&b->added);
}
