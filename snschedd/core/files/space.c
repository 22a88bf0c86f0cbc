#include "snschedd/core/files/space.h"

#include "common/daemon/metrics/metrics.h"

#define QUOTA_WITHOUT_DISK (UINT64_C(1) << 40)
#define CLEARING_MS (20 * SECOND_MS)
#define PATIENT_MS HOUR_MS /* Long enough for an operator to answer the alert. */
#define ROOM_STALE_MS SECOND_MS

enum { RUNNING_MAX = 6, JOINED_MAX = 8 };

struct file_store *file_store_create(void)
{
    return alloc_array(1, sizeof(struct file_store));
}

static void op_free(struct space_op *op)
{
    for (struct space_op *next; op; op = next) {
        next = op->next;
        VEC_FREE(&op->refs);
        buf_free(&op->data);
        free(op->sweep);
        free(op);
    }
}

void file_store_destroy(struct file_store *store)
{
    VEC_EACH (op, &store->running)
        op_free(*op);
    VEC_EACH (each, &store->spaces) {
        struct space *space = *each;
        VEC_EACH (op, &space->waiting)
            op_free(*op);
        VEC_FREE(&space->waiting);
        VEC_FREE(&space->holds);
        VEC_FREE(&space->dropped);
    }
    VEC_FREE(&store->running);
    VEC_FREE(&store->spaces);
    map_free_all(&store->by_owner);
    free(store);
}

struct space *space_of(struct scheduler *s, const char *owner)
{
    struct space *space = map_get(&s->files->by_owner, owner);
    if (space)
        return space;
    space = alloc_copy(&(struct space){.scheduler = s, .sweep_at_ms = NEVER}, sizeof *space);
    TEXT_COPY(space->owner, owner);
    map_put(&s->files->by_owner, owner, space);
    VEC_PUSH(&s->files->spaces, space);
    return space;
}

struct space_op *space_add(struct space *space, struct space_op op)
{
    struct space_op *added = alloc_copy(&op, sizeof op);
    added->space = space;
    space->reserved += op.reserved;
    space->scheduler->files->waiting++;
    VEC_PUSH(&space->waiting, added);
    return added;
}

int space_op_fail(struct space_op *op, enum obstacle obstacle)
{
    op->failed = true;
    op->obstacle = obstacle;
    return -1;
}

struct answer space_op_answer(const struct space_op *op)
{
    return op->obstacle ? answer_blocked(op->obstacle, "%s", op->why.text)
                        : answer_of(OUTCOME_FAILED, "%s", op->why.text);
}

static void run_op(struct work *work)
{
    struct space_op *op = (struct space_op *)work;
    if (op->run)
        op->run(op);
    op->blobs_room = op->blobs->room(op->blobs);
    op->streams_room = op->streams == op->blobs ? op->blobs_room : op->streams->room(op->streams);
}

static void end_op(struct work *work)
{
    struct space_op *first = (struct space_op *)work;
    struct space *space = first->space;
    struct file_store *store = space->scheduler->files;
    VEC_DROP(&store->running, first);
    space->running--;
    space->exclusive = false;
    store->blobs_room = first->blobs_room;
    store->streams_room = first->streams_room;
    store->room_seen_ms = space->scheduler->node->now_ms;
    for (struct space_op *op = first; op; op = op->next) {
        space->reserved -= op->reserved;
        space->used += op->grown;
        if (op->done)
            op->done(op);
    }
    op_free(first);
}

static bool can_start(const struct space *space)
{
    const struct node *node = space->scheduler->node;
    const struct space_op *op = space->waiting.n ? space->waiting.items[0] : NULL;
    return op && !space->exclusive && !(op->prepare && space->running) &&
           (op->transaction <= node->journal.stored || node->store_failure.text[0]);
}

static struct space_op *take(struct space *space)
{
    struct space_op *op = space->waiting.items[0];
    VEC_REMOVE(&space->waiting, 0);
    space->scheduler->files->waiting--;
    op->blobs = space->scheduler->settings.files.blobs;
    op->streams = space->scheduler->settings.files.streams;
    return op;
}

static void start(struct space *space)
{
    struct space_op *op = take(space), *last = op;
    for (size_t n = 1; op->joins && n < JOINED_MAX && space->waiting.n && space->waiting.items[0]->joins; n++)
        last = last->next = take(space);
    space->running++;
    space->exclusive = op->prepare;
    if (op->prepare)
        op->prepare(op);
    op->work = (struct work){run_op, end_op};
    VEC_PUSH(&space->scheduler->files->running, op);
    node_work(space->scheduler->node, &op->work);
}

/* Owners take turns. */
void file_store_run(struct scheduler *s)
{
    struct file_store *store = s->files;
    for (size_t idle = 0; store->waiting && store->running.n < RUNNING_MAX && idle < store->spaces.n;
         idle++) {
        struct space *space = store->spaces.items[store->turn++ % store->spaces.n];
        if (can_start(space)) {
            start(space);
            idle = SIZE_MAX;
        }
    }
}

static uint64_t quota_of(const struct scheduler *s, const char *owner)
{
    const struct file_settings *files = &s->settings.files;
    for (size_t i = 0; i < files->n_quotas; i++)
        if (text_equal(files->quotas[i].owner, owner))
            return files->quotas[i].bytes;
    uint64_t disk = s->files->blobs_room.total;
    return files->quota ? files->quota : disk ? disk / 2 : QUOTA_WITHOUT_DISK;
}

struct storage_use space_use(const struct scheduler *s, const char *owner)
{
    const struct space *space = map_get(&s->files->by_owner, owner);
    return (struct storage_use){space ? space->used : 0, quota_of(s, owner)};
}

int space_check_room(struct space *space, uint64_t bytes, bool is_stream, enum storage_need need,
                     struct error *err)
{
    struct scheduler *s = space->scheduler;
    struct file_store *store = s->files;
    /* Others may fill or free the disk too. Any op measures it. */
    if (s->node->now_ms - store->room_seen_ms >= ROOM_STALE_MS && !store->waiting && !store->running.n)
        space_add(space, (struct space_op){.run = NULL});
    struct volume_room room = is_stream ? store->streams_room : store->blobs_room;
    uint64_t quota = quota_of(s, space->owner), more = space->reserved + GREATER(bytes, 1);
    bool over = space->used + more > quota + (need == NEED_RESULTS ? quota / 10 + MIB : 0);
    bool full = room.total && room.free < more + volume_reserve(room) / (need == NEED_RESULTS ? 2 : 1);
    store->refusals += over || full;
    if (over)
        return error_set(err, "%s has used %s of a storage quota of %s; 'ogive purge' frees some",
                         space->owner, format_bytes(space->used + space->reserved).text,
                         format_bytes(quota).text);
    if (full)
        return error_set(err, "%s cannot store it: its disk is full, with %s free; 'ogive purge' frees some",
                         identity_describe(&s->node->settings.self).text, format_bytes(room.free).text);
    return 0;
}

/* A sweep may be about to free a quota, and whatever has filled the disk may go away. */
bool space_may_clear(const struct space *space, bool patient, int64_t *since_ms, int64_t now_ms)
{
    *since_ms = *since_ms ? *since_ms : now_ms;
    uint64_t left = less_or_zero(quota_of(space->scheduler, space->owner), space->used + space->reserved);
    int64_t wait_ms = patient && left >= BLOB_MAX ? PATIENT_MS : CLEARING_MS;
    return now_ms - *since_ms < wait_ms && (space->dropped.n || left);
}

/* Those of clients that have left go too. */
void space_release(struct space *space, link_id link, const void *transfer)
{
    for (size_t i = space->holds.n; i-- > 0;) {
        const struct space_hold *h = &space->holds.items[i];
        if ((h->link == link && h->transfer == transfer) ||
            (h->link && !node_link(space->scheduler->node, h->link)))
            VEC_REMOVE(&space->holds, i);
    }
}

void space_hold(struct space *space, link_id link, const void *transfer)
{
    VEC_EACH (h, &space->holds)
        if (h->link == link && h->transfer == transfer)
            return;
    space_release(space, link, transfer);
    VEC_PUSH(&space->holds, (struct space_hold){link, transfer, space->scheduler->node->now_ms});
}

void file_store_measure(const struct scheduler *s, struct metrics *m)
{
    const struct file_store *store = s->files;
    uint64_t used = 0, over = 0;
    VEC_EACH (space, &store->spaces) {
        used += (*space)->used;
        over += (*space)->used >= quota_of(s, (*space)->owner);
    }
    metrics_one(m, "files_stored_bytes", (double)used,
                "Inputs, results, checkpoints and output in its store.");
    if (store->streams_room.total)
        metrics_one(m, "files_free_bytes",
                    (double)less_or_zero(store->streams_room.free, volume_reserve(store->streams_room)),
                    "What the store's disk can still take.");
    metrics_one(m, "files_users_over_quota", (double)over, "Users whose storage quota is used up.");
    metrics_one(m, "files_refusals_total", (double)store->refusals,
                "Jobs and writes that were refused for a quota or a full disk.");
}
