#include "client/lib/transfer.h"

#include <poll.h>

#include "common/base/quantity.h"
#include "common/os/clock.h"

#define GIVE_UP_MS MINUTE_MS
#define ANSWER_MS (10 * MINUTE_MS) /* A window of blobs may be ahead of a query on a slow line. */
#define UPLOAD_BYTES (12 * MIB)
#define DOWNLOAD_BYTES (8 * MIB) /* Half of each download window is read ahead. */

enum {
    UPLOAD_BLOBS = 256,
    DOWNLOAD_BLOBS = 64,
    PUTS_MAX = 16,
    ASK_BYTES = 2 << 20, /* One query asks about this much, unless nothing more is coming. */
    TICK_MS = 200,
    BUSY_MS = 20,
    FAILURES_MAX = 5,
};

enum blob_stage {
    BLOB_UNKNOWN, /* Whether the store has it. */
    BLOB_MISSING,
    BLOB_WANTED,
    BLOB_DONE,
};

struct moving_blob {
    struct blob_ref ref;
    enum blob_stage stage;
    uint64_t call;  /* Of the query that is out for it, or 0. */
    int64_t due_ms; /* When to ask, or when the answer is overdue. */
    unsigned failures;
    struct buf data; /* On its way up, its content. On its way down, its packed form. */
    size_t packed_size;
    struct error *refusal; /* Why it cannot be moved. One that was read ahead may never be needed. */
};

static void drop(struct transfer *t, size_t at)
{
    buf_free(&t->blobs.items[at]->data);
    free(t->blobs.items[at]->refusal);
    free(t->blobs.items[at]);
    VEC_REMOVE(&t->blobs, at);
}

void transfer_free(struct transfer *t)
{
    while (t->blobs.n)
        drop(t, t->blobs.n - 1);
    VEC_FREE(&t->blobs);
    VEC_FREE(&t->sent);
}

static bool is_same(const struct blob_ref *a, const struct blob_ref *b)
{
    return a->size == b->size && hash_equal(&a->hash, &b->hash);
}

static bool is_among(const struct blob_ref *ref, const struct blob_ref *refs, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (is_same(ref, &refs[i]))
            return true;
    return false;
}

static struct moving_blob *find(const struct transfer *t, const struct blob_ref *ref)
{
    VEC_EACH (b, &t->blobs)
        if (is_same(&(*b)->ref, ref))
            return *b;
    return NULL;
}

static struct moving_blob *add(struct transfer *t, const struct blob_ref *ref, enum blob_stage stage)
{
    VEC_PUSH(&t->blobs,
             alloc_copy(&(struct moving_blob){.ref = *ref, .stage = stage}, sizeof **t->blobs.items));
    return t->blobs.items[t->blobs.n - 1];
}

static uint64_t bytes_held(const struct transfer *t)
{
    uint64_t bytes = 0;
    VEC_EACH (b, &t->blobs)
        bytes += (*b)->ref.size;
    return bytes;
}

/* What was on its way may have arrived. */
static void lose_scheduler(struct transfer *t)
{
    session_hang_up(t->session);
    t->connected = false;
    t->lost_ms = t->lost_ms ? t->lost_ms : clock_boot_ms();
    VEC_EACH (each, &t->blobs) {
        struct moving_blob *b = *each;
        b->stage = b->stage == BLOB_MISSING ? BLOB_UNKNOWN : b->stage;
        b->call = 0;
        b->due_ms = 0;
    }
}

static uint64_t post(struct transfer *t, struct query q)
{
    q.ticket = &t->ticket;
    uint64_t call = t->connected ? session_post(t->session, q, &t->trouble) : 0;
    if (!call)
        lose_scheduler(t);
    return call;
}

static bool is_due(const struct moving_blob *b, enum blob_stage stage, int64_t now_ms)
{
    return b->stage == stage && !b->call && !b->refusal && now_ms >= b->due_ms;
}

static void await_answer(struct moving_blob *b, uint64_t call)
{
    b->call = call;
    b->due_ms = call ? clock_boot_ms() + ANSWER_MS : 0;
}

static void post_find(struct transfer *t, bool at_once)
{
    struct blob_ref refs[UPLOAD_BLOBS];
    size_t n = 0, bytes = 0;
    int64_t now_ms = clock_boot_ms();
    VEC_EACH (b, &t->blobs)
        if (is_due(*b, BLOB_UNKNOWN, now_ms) && n < LENGTH(refs)) {
            refs[n++] = (*b)->ref;
            bytes += (*b)->ref.size;
        }
    if (!n || (!at_once && bytes < ASK_BYTES))
        return;
    uint64_t call = post(t, (struct query){.op = OP_BLOB_FIND, .blobs = {.refs = refs, .n_refs = n}});
    VEC_EACH (b, &t->blobs)
        if (call && is_among(&(*b)->ref, refs, n))
            await_answer(*b, call);
}

static void post_blobs(struct transfer *t)
{
    SCOPED(buf_free) struct buf packed = {0};
    size_t puts = 0;
    int64_t now_ms = clock_boot_ms();
    VEC_EACH (b, &t->blobs)
        puts += (*b)->stage == BLOB_MISSING && (*b)->call;
    for (size_t i = 0; t->connected && i < t->blobs.n; i++) {
        struct moving_blob *b = t->blobs.items[i];
        struct blob_piece piece = {.ref = b->ref};
        if (is_due(b, BLOB_WANTED, now_ms)) {
            await_answer(b, post(t, (struct query){.op = OP_BLOB_GET, .blobs.piece = &piece}));
        } else if (is_due(b, BLOB_MISSING, now_ms) && puts++ < PUTS_MAX) {
            blob_compress(bytes_of(&b->data), &packed);
            piece.data = bytes_of(&packed);
            if (!b->packed_size)
                VEC_PUSH(&t->sent, b->ref);
            b->packed_size = packed.size;
            t->sent_bytes += packed.size;
            await_answer(b, post(t, (struct query){.op = OP_BLOB_PUT, .blobs.piece = &piece}));
        }
    }
}

static void hear_of(struct moving_blob *b, const struct answer *a)
{
    bool passes = a->outcome == OUTCOME_FAILED && a->obstacle == OBSTACLE_UNSTATED;
    b->call = 0;
    b->due_ms = 0;
    if (a->obstacle == OBSTACLE_LIMIT) {
        b->due_ms = clock_boot_ms() + BUSY_MS;
    } else if (passes && ++b->failures < FAILURES_MAX) {
        b->due_ms = clock_boot_ms() + (TICK_MS << b->failures);
    } else if (a->outcome != OUTCOME_DONE || (b->stage == BLOB_WANTED && !a->blobs.piece)) {
        b->refusal = alloc_array(1, sizeof *b->refusal);
        error_format(b->refusal, "%s", a->text[0] ? a->text : "the scheduler's answer has no blob");
    } else if (b->stage == BLOB_WANTED) {
        buf_append(&b->data, a->blobs.piece->data.data, a->blobs.piece->data.size);
        b->stage = BLOB_DONE;
    } else {
        bool missing = b->stage == BLOB_UNKNOWN && is_among(&b->ref, a->blobs.missing, a->blobs.n_missing);
        b->stage = missing ? BLOB_MISSING : BLOB_DONE;
    }
}

/* Returns whether anything came. */
static bool receive(struct transfer *t)
{
    struct packet *packet;
    bool any = false;
    int got = 0;
    while (t->connected && (got = session_take(t->session, &packet, &t->trouble)) > 0) {
        const struct answer *a = packet->m.answer;
        VEC_EACH (b, &t->blobs)
            if (a->call && (*b)->call == a->call)
                hear_of(*b, a);
        packet_drop(packet);
        t->lost_ms = 0;
        any = true;
    }
    int64_t now_ms = clock_boot_ms();
    VEC_EACH (b, &t->blobs)
        if (!got && (*b)->call && now_ms > (*b)->due_ms)
            got = error_set(&t->trouble, "the scheduler did not answer in time");
    if (got < 0)
        lose_scheduler(t);
    return any;
}

static int connect_again(struct transfer *t, struct error *err)
{
    if (t->lost_ms && clock_boot_ms() - t->lost_ms >= GIVE_UP_MS) {
        t->cut = true;
        return error_set(err, "%s; the same command will go on where this one stopped", t->trouble.text);
    }
    clock_pause(t->lost_ms ? TICK_MS : 0);
    t->connected = session_reach(t->session, &t->trouble) == 0;
    if (!t->connected)
        lose_scheduler(t);
    return 0;
}

/* Sends what is due and takes what has come. With `wait`, it then waits a little if nothing had. */
static int step(struct transfer *t, bool wait, struct error *err)
{
    if (!t->connected && connect_again(t, err) < 0)
        return -1;
    bool any = receive(t);
    post_find(t, wait);
    post_blobs(t);
    if (wait && !any && t->connected) {
        poll(&(struct pollfd){session_descriptor(t->session), POLLIN, 0}, 1, BUSY_MS);
        receive(t);
    }
    if (t->progress)
        t->progress(t->context, t, t->lost_ms ? t->trouble.text : NULL);
    return 0;
}

static int drop_stored(struct transfer *t, struct error *err)
{
    for (size_t i = t->blobs.n; i-- > 0;) {
        const struct moving_blob *b = t->blobs.items[i];
        if (b->refusal)
            return error_set(err, "%s", b->refusal->text);
        if (b->stage == BLOB_DONE) {
            t->stored_bytes += b->ref.size;
            drop(t, i);
        }
    }
    return 0;
}

static int put(void *context, const struct blob_ref *ref, struct bytes content, struct error *err)
{
    struct transfer *t = context;
    if (find(t, ref))
        t->stored_bytes += ref->size;
    else
        buf_append(&add(t, ref, BLOB_UNKNOWN)->data, content.data, content.size);
    bool wait = false;
    do {
        if (step(t, wait, err) < 0 || drop_stored(t, err) < 0)
            return -1;
        wait = t->blobs.n >= UPLOAD_BLOBS || bytes_held(t) >= UPLOAD_BYTES;
    } while (wait);
    return 0;
}

struct blob_sink transfer_sink(struct transfer *t)
{
    return (struct blob_sink){put, t};
}

int transfer_finish(struct transfer *t, struct error *err)
{
    while (t->blobs.n)
        if (step(t, true, err) < 0 || drop_stored(t, err) < 0)
            return -1;
    return 0;
}

static bool has_calls_out(const struct transfer *t)
{
    VEC_EACH (b, &t->blobs)
        if ((*b)->call)
            return true;
    return false;
}

void transfer_take_back(struct transfer *t)
{
    struct error ignored;
    while (t->connected && has_calls_out(t))
        if (!receive(t) && t->connected)
            poll(&(struct pollfd){session_descriptor(t->session), POLLIN, 0}, 1, TICK_MS);
    for (size_t done = 0; !t->cut && done < t->sent.n; done += BLOB_REFS_MAX) {
        SCOPED(reply_free) struct reply r = {0};
        struct query q = {.op = OP_PURGE,
                          .ticket = &t->ticket,
                          .purge = {true, t->sent.items + done, LESSER(t->sent.n - done, BLOB_REFS_MAX)}};
        if (session_ask_whole(t->session, q, &r, &ignored) < 0)
            break;
    }
}

/* Blobs stay after they are used, for a file that repeats itself, until those ahead need the room. */
static void read_ahead(struct transfer *t, const struct blob_ref *refs, size_t n)
{
    size_t ahead = 0;
    for (uint64_t bytes = 0; ahead < LESSER(n, DOWNLOAD_BLOBS / 2) && bytes < DOWNLOAD_BYTES / 2; ahead++) {
        bytes += refs[ahead].size;
        if (!find(t, &refs[ahead]))
            add(t, &refs[ahead], BLOB_WANTED);
    }
    for (size_t i = 0; i < t->blobs.n && (t->blobs.n > DOWNLOAD_BLOBS || bytes_held(t) > DOWNLOAD_BYTES);) {
        if (is_among(&t->blobs.items[i]->ref, refs, ahead))
            i++;
        else
            drop(t, i);
    }
}

static int get(void *context, const struct blob_ref *refs, size_t n, struct buf *content, struct error *err)
{
    struct transfer *t = context;
    read_ahead(t, refs, n);
    const struct moving_blob *b = find(t, refs);
    do {
        if (step(t, b->stage != BLOB_DONE, err) < 0)
            return -1;
        if (b->refusal)
            return error_set(err, "%s", b->refusal->text);
    } while (b->stage != BLOB_DONE);
    return blob_open(refs, bytes_of(&b->data), content, err);
}

struct blob_source transfer_source(struct transfer *t)
{
    return (struct blob_source){get, t};
}
