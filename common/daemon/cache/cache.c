#include "common/daemon/cache/cache.h"

#include <inttypes.h>

#include "common/daemon/metrics/metrics.h"

#define KEEP_MS (7 * DAY_MS)
#define TRIM_GAP_MS (5 * SECOND_MS)
#define TIDY_GAP_MS (6 * HOUR_MS)
/* A file's age comes from a coarser clock. */
#define AGE_SLACK_MS SECOND_MS

static void fail(struct cache_op *op, enum obstacle obstacle)
{
    op->failed = true;
    op->obstacle = obstacle;
}

/* Trimming. */

struct aged {
    int64_t age_ms;
    uint64_t bytes;
};

struct trim {
    struct cache_op *op;
    VEC(struct aged) files;
    int64_t from_age_ms; /* Files of this age or more go. While it is NEVER, they are only counted. */
    struct volume_path folder;
};

static void visit_blob(void *context, const struct volume_entry *entry)
{
    struct trim *t = context;
    const struct volume *v = t->op->settings.volume;
    struct error ignored;
    if (t->from_age_ms == NEVER)
        VEC_PUSH(&t->files, (struct aged){entry->age_ms, volume_footprint(entry->size)});
    if (entry->age_ms < t->from_age_ms ||
        v->remove(v, volume_path_of("%s/%s", t->folder.text, entry->name).text, &ignored) < 0)
        t->op->used += volume_footprint(entry->size);
}

static void visit_owner(void *context, const struct volume_entry *entry)
{
    struct trim *t = context;
    const struct volume *v = t->op->settings.volume;
    struct error ignored;
    t->folder = blob_folder(entry->name);
    if (owner_check(entry->name, &ignored) == 0)
        v->list(v, t->folder.text, visit_blob, t, &ignored);
}

static void visit_all(struct trim *t)
{
    const struct volume *v = t->op->settings.volume;
    t->op->used = 0;
    v->list(v, "", visit_owner, t, &(struct error){""});
}

static int oldest_first(const void *left, const void *right)
{
    return COMPARE(((const struct aged *)right)->age_ms, ((const struct aged *)left)->age_ms);
}

/* It frees a tenth more than it must, so that the next trim is not due at once. */
static void trim(struct cache_op *op, uint64_t shortage)
{
    struct trim t = {.op = op, .from_age_ms = NEVER};
    visit_all(&t);
    uint64_t left = op->used, most = LESSER(op->limit, less_or_zero(op->used, shortage));
    most -= left > most ? most / 10 : 0;
    VEC_SORT(&t.files, oldest_first);
    VEC_EACH (file, &t.files) {
        if ((left <= most && file->age_ms < KEEP_MS) || file->age_ms < op->spared_ms)
            break;
        left -= file->bytes;
        t.from_age_ms = file->age_ms;
    }
    VEC_FREE(&t.files);
    if (t.from_age_ms != NEVER)
        visit_all(&t);
    op->trimmed = true;
}

static uint64_t shortage_of(struct cache_op *op, uint64_t more)
{
    struct volume_room room = op->settings.volume->room(op->settings.volume);
    op->limit = op->settings.size ? op->settings.size : room.total / op->cache->disk_parts;
    return room.total ? less_or_zero(volume_reserve(room) + more, room.free) : 0;
}

static void run_trim(struct cache_op *op)
{
    trim(op, shortage_of(op, 0));
}

/* The queue. */

static void run(struct work *work)
{
    struct cache_op *op = (struct cache_op *)work;
    op->run(op);
}

static void op_free(struct cache_op *op)
{
    if (op->owns_context)
        free(op->context);
    VEC_FREE(&op->refs);
    buf_free(&op->data);
    free(op);
}

static void start_first(struct cache *c);

static void end(struct work *work)
{
    struct cache_op *op = (struct cache_op *)work;
    struct cache *c = op->cache;
    c->used = op->used;
    c->limit = op->limit;
    if (op->trimmed)
        c->trimmed_ms = c->node->now_ms;
    VEC_REMOVE(&c->ops, 0);
    if (c->ops.n)
        start_first(c);
    if (op->done)
        op->done(op);
    op_free(op);
}

static void start_first(struct cache *c)
{
    struct cache_op *op = c->ops.items[0];
    int64_t now_ms = c->node->now_ms;
    op->settings = *c->settings;
    op->used = c->used;
    op->limit = c->limit;
    op->spared_ms = c->needed_since_ms ? now_ms - c->needed_since_ms + AGE_SLACK_MS : 0;
    /* One that is over its size after a trim has only blobs that are needed. */
    op->may_trim = c->used <= c->limit || now_ms - c->trimmed_ms >= TRIM_GAP_MS;
    op->work = (struct work){run, end};
    node_work(c->node, &op->work);
}

static void add(struct cache *c, struct cache_op op)
{
    op.cache = c;
    VEC_PUSH(&c->ops, alloc_copy(&op, sizeof op));
    if (c->ops.n == 1)
        start_first(c);
}

void cache_tidy(struct cache *c)
{
    int64_t gap_ms = c->used > c->limit ? TRIM_GAP_MS : c->used ? TIDY_GAP_MS : NEVER;
    if (c->settings->volume && !c->ops.n && (!c->trimmed_ms || c->node->now_ms - c->trimmed_ms >= gap_ms))
        add(c, (struct cache_op){.run = run_trim});
}

/* What can be asked. */

static void keep_missing(struct cache_op *op, bool are_trees)
{
    const struct volume *v = op->settings.volume;
    size_t kept = 0;
    VEC_EACH (ref, &op->refs)
        if ((are_trees ? volume_touch_tree(v, op->owner, ref, &op->why)
                       : v->touch(v, blob_path(op->owner, ref).text, &op->why)) <= 0)
            op->refs.items[kept++] = *ref;
    op->refs.n = kept;
}

static void find_blobs(struct cache_op *op)
{
    keep_missing(op, false);
}

static void find_trees(struct cache_op *op)
{
    keep_missing(op, true);
}

void cache_find(struct cache *c, const char *owner, const struct blob_ref *refs, size_t n, bool are_trees,
                struct cache_op then)
{
    then.run = are_trees ? find_trees : find_blobs;
    TEXT_COPY(then.owner, owner);
    for (size_t i = 0; i < n; i++)
        VEC_PUSH(&then.refs, refs[i]);
    add(c, then);
}

static void write_piece(struct cache_op *op)
{
    const struct volume *v = op->settings.volume;
    struct blob_piece *piece = &op->piece;
    uint64_t end = piece->offset + op->data.size,
             more = volume_footprint(end) - volume_footprint(piece->offset);
    uint64_t shortage = shortage_of(op, more);
    if (shortage || (op->may_trim && op->used + more > op->limit)) {
        trim(op, shortage + more);
        shortage = shortage_of(op, more);
    }
    if (shortage) {
        error_format(&op->why, "its disk is full");
        fail(op, OBSTACLE_STORAGE);
    } else if (piece->offset ? v->touch(v, op->draft.text, &op->why) < piece->offset
                             : v->remove(v, op->draft.text, &op->why) < 0) {
        error_format(&op->why, "the piece before it is not there");
        fail(op, OBSTACLE_UNSTATED);
    } else if (v->write(v, op->draft.text, piece->offset, bytes_of(&op->data), &op->why) < 0 ||
               (end == piece->packed_size && v->rename(v, op->draft.text, op->path.text, &op->why) < 0)) {
        fail(op, OBSTACLE_STORAGE);
    } else {
        op->used += more;
        piece->offset = (uint32_t)end;
    }
}

void cache_write(struct cache *c, const struct ticket *lease, const struct blob_piece *piece,
                 struct cache_op then)
{
    then.run = write_piece;
    then.piece = (struct blob_piece){piece->ref, piece->packed_size, piece->offset, 0, {0}};
    then.path = blob_path(lease->owner, &piece->ref);
    then.draft = volume_path_of("%s.%" PRIx64, then.path.text, hash_text(0, ticket_key("", lease).text));
    buf_append(&then.data, piece->data.data, piece->data.size);
    cache_tidy(c);
    add(c, then);
}

static void read_piece(struct cache_op *op)
{
    const struct volume *v = op->settings.volume;
    struct blob_piece *piece = &op->piece;
    if (!piece->offset)
        v->touch(v, op->path.text, &op->why);
    int64_t size = v->read(v, op->path.text, piece->offset, piece->most ? piece->most : BLOB_PACKED_MAX,
                           &op->data, &op->why);
    if (size >= 0 && (!op->data.size || size > BLOB_PACKED_MAX))
        error_format(&op->why, "blob %.12s is missing", hash_format(&piece->ref.hash).text);
    if (!op->data.size || size > BLOB_PACKED_MAX)
        fail(op, OBSTACLE_MISSING);
    piece->packed_size = (uint32_t)size;
    piece->data = bytes_of(&op->data);
}

void cache_read(struct cache *c, struct volume_path path, const struct blob_piece *piece,
                struct cache_op then)
{
    then.run = read_piece;
    then.path = path;
    then.piece = (struct blob_piece){piece->ref, 0, piece->offset, piece->most, {0}};
    add(c, then);
}

static void remove_file(void *context, const struct volume_entry *entry)
{
    struct cache_op *op = context;
    const struct volume *v = op->settings.volume;
    v->remove(v, volume_path_of("%s/%s", op->path.text, entry->name).text, &op->why);
}

static void remove_folder(struct cache_op *op)
{
    const struct volume *v = op->settings.volume;
    v->list(v, op->path.text, remove_file, op, &op->why);
    v->remove(v, op->path.text, &op->why);
}

void cache_remove(struct cache *c, struct volume_path folder)
{
    if (c->settings->volume)
        add(c, (struct cache_op){.run = remove_folder, .path = folder});
}

struct answer cache_op_answer(const struct cache_op *op)
{
    struct phrase self = identity_describe(&op->cache->node->settings.self);
    return op->obstacle ? answer_blocked(op->obstacle, "%s: %s", self.text, op->why.text)
                        : answer_of(OUTCOME_FAILED, "%s: %s", self.text, op->why.text);
}

void cache_measure(const struct cache *c, struct metrics *m)
{
    metrics_one(m, "cache_bytes", (double)c->used, "Jobs' inputs in its cache.");
    metrics_family(m, "cache_lookups_total",
                   "Blobs that a gateway was asked for, or runs' inputs on a host.");
    METRICS_PUT(m, c->hits, "result", "hit");
    METRICS_PUT(m, c->misses, "result", "miss");
}

void cache_free(struct cache *c)
{
    VEC_EACH (op, &c->ops)
        op_free(*op);
    VEC_FREE(&c->ops);
}
