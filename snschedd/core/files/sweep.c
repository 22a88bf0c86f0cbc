#include "snschedd/core/files/sweep.h"

#include "common/tree/reader.h"
#include "snschedd/core/files/streams.h"

#define PERIOD_MS (6 * HOUR_MS)
#define FIRST_MS (10 * MINUTE_MS)
#define LEAST_REST_MS (10 * SECOND_MS)
/* A file's age comes from a coarser clock. */
#define AGE_SLACK_MS SECOND_MS

enum { KEY_DIGITS = 16, REST_PER_WORK = 20 };

/* Its memory is one block. The trees that are kept come first in the op's `refs`, then those that were
 * dropped, then single blobs to drop. The names of the streams that are kept are in its `data`. */
struct sweep {
    size_t kept, dropped;
    bool measures_only, uploads, asked;
    int64_t began_ms, held_for_ms;
    uint64_t used;
    space_op_fn *done;
};

/* Blobs, by the first eight bytes of their hashes. */
struct key_set {
    VEC(uint64_t) keys;
    size_t sorted;
};

struct pass {
    struct space_op *op;
    struct key_set kept, dropped, streams;
    struct volume_path folder;
};

static int by_key(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void keys_settle(struct key_set *set)
{
    VEC_SORT(&set->keys, by_key);
    set->sorted = 0;
    VEC_EACH (key, &set->keys)
        if (!set->sorted || *key != set->keys.items[set->sorted - 1])
            set->keys.items[set->sorted++] = *key;
    set->keys.n = set->sorted;
}

static uint64_t key_of(const struct blob_ref *ref)
{
    uint64_t key = 0;
    for (size_t i = 0; i < sizeof key; i++)
        key = key << 8 | ref->hash.bytes[i];
    return key;
}

static int keys_add(void *context, const struct blob_ref *ref, struct error *err)
{
    (void)err;
    struct key_set *set = context;
    VEC_PUSH(&set->keys, key_of(ref));
    if (set->keys.n > 2 * set->sorted + 4096)
        keys_settle(set);
    return 0;
}

static bool keys_have(const struct key_set *set, const char *name)
{
    uint64_t key = strtoull(phrase_of("%.*s", KEY_DIGITS, name).text, NULL, 16);
    return VEC_FIND(&set->keys, &key, by_key);
}

static int by_hash(const void *left, const void *right)
{
    return memcmp(left, right, HASH_SIZE);
}

/* What a damaged tree no longer names is lost anyway, but a disk that fails to read may recover. */
static int add_trees(struct space_op *op, struct blob_ref *roots, size_t n, struct key_set *set)
{
    sort(roots, n, sizeof *roots, by_hash);
    for (size_t i = 0; i < n; i++) {
        struct volume_blobs from = {.volume = op->blobs, .owner = op->space->owner};
        if (!i || by_hash(&roots[i - 1], &roots[i]))
            tree_each_blob(&roots[i], volume_source(&from), keys_add, set, NULL, &op->why);
        if (from.failed)
            return space_op_fail(op, OBSTACLE_UNSTATED);
    }
    return 0;
}

static void settle_file(struct pass *p, const struct volume *v, const struct volume_entry *entry, bool goes)
{
    struct error ignored;
    if (goes && !p->op->sweep->measures_only &&
        v->remove(v, volume_path_of("%s/%s", p->folder.text, entry->name).text, &ignored) == 0)
        p->op->size += volume_footprint(entry->size);
    else
        p->op->sweep->used += volume_footprint(entry->size);
}

static void visit_blob(void *context, const struct volume_entry *entry)
{
    struct pass *p = context;
    const struct sweep *sweep = p->op->sweep;
    bool unwanted = sweep->uploads || entry->age_ms >= UPLOAD_KEEP_MS || keys_have(&p->dropped, entry->name);
    /* Nothing writes while a sweep runs, so a draft is what a crash left. */
    bool is_draft = strchr(entry->name, '.');
    settle_file(p, p->op->blobs, entry,
                is_draft ||
                    (unwanted && entry->age_ms >= sweep->held_for_ms && !keys_have(&p->kept, entry->name)));
}

static void visit_stream(void *context, const struct volume_entry *entry)
{
    struct pass *p = context;
    settle_file(p, p->op->streams, entry, !keys_have(&p->streams, entry->name));
}

static int mark(struct pass *p)
{
    struct space_op *op = p->op;
    size_t kept = op->sweep->kept, dropped = op->sweep->dropped;
    if (op->refs.n && (add_trees(op, op->refs.items, kept, &p->kept) < 0 ||
                       add_trees(op, op->refs.items + kept, dropped, &p->dropped) < 0))
        return -1;
    for (size_t i = kept + dropped; i < op->refs.n; i++)
        keys_add(&p->dropped, &op->refs.items[i], &op->why);
    for (size_t at = 0; at < op->data.size; at += sizeof(uint64_t)) {
        uint64_t name;
        memcpy(&name, op->data.data + at, sizeof name);
        VEC_PUSH(&p->streams.keys, name);
    }
    keys_settle(&p->kept);
    keys_settle(&p->dropped);
    keys_settle(&p->streams);
    return 0;
}

static int visit_folder(struct pass *p, const struct volume *v, struct volume_path folder,
                        volume_visit_fn *visit)
{
    p->folder = folder;
    return v->list(v, folder.text, visit, p, &p->op->why) < 0 ? space_op_fail(p->op, OBSTACLE_UNSTATED) : 0;
}

static void run_sweep(struct space_op *op)
{
    struct pass p = {.op = op};
    const char *owner = op->space->owner;
    if (mark(&p) == 0 && visit_folder(&p, op->blobs, blob_folder(owner), visit_blob) == 0)
        visit_folder(&p, op->streams, stream_folder(owner), visit_stream);
    VEC_FREE(&p.kept.keys);
    VEC_FREE(&p.dropped.keys);
    VEC_FREE(&p.streams.keys);
}

static void prepare(struct space_op *op)
{
    struct space *space = op->space;
    struct scheduler *s = space->scheduler;
    struct sweep *sweep = op->sweep;
    struct holdings held = {0};
    sweep->began_ms = s->node->now_ms;
    /* A restart must not bring back a job whose files are gone. But a user may purge to free a full disk. */
    sweep->measures_only = sweep->measures_only || (s->node->store_failure.text[0] && !sweep->asked) ||
                           !s->files->list_holdings(s, space->owner, &held);
    space_release(space, 0, NULL);
    VEC_EACH (h, &space->holds)
        sweep->held_for_ms = GREATER(sweep->held_for_ms, s->node->now_ms - h->since_ms + AGE_SLACK_MS);
    sweep->kept = held.trees.n;
    sweep->dropped = sweep->measures_only ? 0 : space->dropped.n;
    for (size_t i = 0; i < sweep->dropped; i++)
        VEC_PUSH(&held.trees, space->dropped.items[i]);
    VEC_EACH (ref, &op->refs)
        VEC_PUSH(&held.trees, *ref);
    VEC_FREE(&op->refs);
    op->refs = held.trees;
    buf_append(&op->data, held.streams.items, held.streams.n * sizeof *held.streams.items);
    VEC_FREE(&held.streams);
}

static void plan(struct space *space, int64_t at_ms)
{
    struct file_store *store = space->scheduler->files;
    space->sweep_at_ms = LESSER(space->sweep_at_ms, at_ms);
    store->sweep_at_ms = LESSER(store->sweep_at_ms, at_ms);
}

static void conclude(struct space_op *op)
{
    struct space *space = op->space;
    struct node *node = space->scheduler->node;
    const struct sweep *sweep = op->sweep;
    if (op->failed)
        node_log(node, LOG_LEVEL_ERROR, "cannot sweep the files of %s: %s", space->owner, op->why.text);
    else
        space->used = sweep->used;
    for (size_t i = 0; !op->failed && i < sweep->dropped; i++)
        space->dropped.items[sweep->dropped - 1 - i] = space->dropped.items[--space->dropped.n];
    if (!sweep->measures_only)
        space->rests_until_ms =
            node->now_ms + GREATER((node->now_ms - sweep->began_ms) * REST_PER_WORK, LEAST_REST_MS);
    if (space->used || op->failed)
        plan(space, node->now_ms + (sweep->measures_only || op->failed ? FIRST_MS : PERIOD_MS));
    if (sweep->done)
        sweep->done(op);
}

static void add_sweep(struct space *space, struct sweep sweep, struct space_op op)
{
    const struct journal *j = &space->scheduler->node->journal;
    sweep.done = op.done;
    op.sweep = alloc_copy(&sweep, sizeof sweep);
    op.prepare = prepare;
    op.run = run_sweep;
    op.done = conclude;
    op.transaction = sweep.measures_only ? 0 : j->waiting.n ? j->taken + 1 : j->taken;
    space_add(space, op);
}

void sweep_now(struct space *space, struct sweep_request request, struct space_op then)
{
    for (size_t i = 0; i < request.n_refs; i++)
        VEC_PUSH(&then.refs, request.refs[i]);
    add_sweep(space, (struct sweep){.asked = true, .uploads = request.uploads && !request.n_refs}, then);
}

void sweep_soon(struct space *space)
{
    plan(space, GREATER(space->rests_until_ms, space->scheduler->node->now_ms + SECOND_MS));
}

void sweep_later(struct space *space)
{
    plan(space, space->scheduler->node->now_ms + PERIOD_MS);
}

void sweep_drop_tree(struct space *space, const struct blob_ref *root)
{
    if (!root->size)
        return;
    VEC_PUSH(&space->dropped, *root);
    sweep_soon(space);
}

int64_t sweep_run(struct scheduler *s)
{
    struct file_store *store = s->files;
    if (s->node->now_ms < store->sweep_at_ms)
        return store->sweep_at_ms;
    store->sweep_at_ms = NEVER;
    VEC_EACH (each, &store->spaces) {
        struct space *space = *each;
        if (s->node->now_ms >= space->sweep_at_ms) {
            space->sweep_at_ms = NEVER;
            add_sweep(space, (struct sweep){0}, (struct space_op){0});
        }
        store->sweep_at_ms = LESSER(store->sweep_at_ms, space->sweep_at_ms);
    }
    return store->sweep_at_ms;
}

static void add_owner(void *context, const struct volume_entry *entry)
{
    struct error ignored;
    if (owner_check(entry->name, &ignored) == 0)
        buf_append(context, entry->name, strlen(entry->name) + 1);
}

static void list_owners(struct space_op *op)
{
    if (op->blobs->list(op->blobs, "", add_owner, &op->data, &op->why) < 0 ||
        (op->streams != op->blobs && op->streams->list(op->streams, "", add_owner, &op->data, &op->why) < 0))
        space_op_fail(op, OBSTACLE_UNSTATED);
}

static void list_owners_again(void *context, size_t index, struct packet *packet)
{
    (void)index, (void)packet;
    sweep_start(context);
}

static void measure_owners(struct space_op *op)
{
    struct scheduler *s = op->space->scheduler;
    for (size_t at = 0; at < op->data.size; at += strlen(op->data.data + at) + 1)
        add_sweep(space_of(s, op->data.data + at), (struct sweep){.measures_only = true},
                  (struct space_op){0});
    if (op->failed) {
        node_log(s->node, LOG_LEVEL_ERROR, "cannot measure the file store: %s", op->why.text);
        node_after(s->node, FIRST_MS, list_owners_again, s);
    }
}

void sweep_start(struct scheduler *s)
{
    space_add(space_of(s, ""), (struct space_op){.run = list_owners, .done = measure_owners});
}
