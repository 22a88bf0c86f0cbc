#include "snschedd/core/files/blobs.h"

#include "common/wire/trees.h"

static void keep_missing(struct space_op *op, bool are_trees)
{
    size_t kept = 0;
    VEC_EACH (ref, &op->refs) {
        const char *owner = op->space->owner;
        int64_t found = are_trees ? volume_touch_tree(op->blobs, owner, ref, &op->why)
                                  : op->blobs->touch(op->blobs, blob_path(owner, ref).text, &op->why);
        if (found < 0) {
            space_op_fail(op, OBSTACLE_UNSTATED);
            return;
        }
        if (!found)
            op->refs.items[kept++] = *ref;
    }
    op->refs.n = kept;
}

static void find_blobs(struct space_op *op)
{
    keep_missing(op, false);
}

static void find_trees(struct space_op *op)
{
    keep_missing(op, true);
}

void blobs_find(struct space *space, const struct blob_ref *refs, size_t n, bool are_trees,
                struct space_op then)
{
    then.run = are_trees ? find_trees : find_blobs;
    for (size_t i = 0; i < n; i++)
        VEC_PUSH(&then.refs, refs[i]);
    space_add(space, then);
}

/* They share one wait for the disk. */
static void put_blobs(struct space_op *first)
{
    const struct volume *v = first->blobs;
    SCOPED(vec_free) VEC(struct volume_file) files = {0};
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(buf_free) struct buf content = {0};
    for (struct space_op *op = first; op; op = op->next) {
        struct volume_path path = blob_path(op->space->owner, op->refs.items);
        if (blob_open(op->refs.items, bytes_of(&op->data), &content, &op->why) < 0) {
            space_op_fail(op, OBSTACLE_MISSING);
        } else if (v->touch(v, path.text, &op->why) <= 0) {
            VEC_PUSH(&files,
                     (struct volume_file){arena_copy(&arena, &path, sizeof path), bytes_of(&op->data)});
            op->grown = op->reserved;
        }
    }
    struct error err;
    if (!files.n || v->put(v, files.items, files.n, true, &err) == 0)
        return;
    struct volume_room room = v->room(v);
    for (struct space_op *op = first; op; op = op->next) {
        if (op->grown) {
            op->grown = 0;
            op->why = err;
            space_op_fail(op, room.total && room.free < volume_reserve(room) ? OBSTACLE_STORAGE : 0);
        }
    }
}

int blobs_put(struct space *space, const struct blob_ref *ref, struct bytes packed, enum storage_need need,
              struct space_op then, struct error *err)
{
    then.reserved = volume_footprint(packed.size);
    if (space_check_room(space, then.reserved, false, need, err) < 0)
        return -1;
    then.run = put_blobs;
    then.joins = true;
    VEC_PUSH(&then.refs, *ref);
    buf_append(&then.data, packed.data, packed.size);
    space_add(space, then);
    return 0;
}

static void get_blob(struct space_op *op)
{
    const struct blob_ref *ref = op->refs.items;
    const char *owner = op->space->owner;
    SCOPED(buf_free) struct buf content = {0};
    int64_t size = op->careful ? blob_load(op->blobs, owner, ref, &content, &op->why) : 1;
    if (size > 0 && !(size = op->blobs->read(op->blobs, blob_path(owner, ref).text, 0, BLOB_PACKED_MAX,
                                             &op->data, &op->why)))
        error_format(&op->why,
                     "blob %.12s is not in the store; it has expired or was purged, or files.dir was changed "
                     "without moving it",
                     hash_format(&ref->hash).text);
    if (size <= 0)
        space_op_fail(op, size ? OBSTACLE_UNSTATED : OBSTACLE_MISSING);
}

void blobs_get(struct space *space, const struct blob_ref *ref, bool careful, struct space_op then)
{
    then.run = get_blob;
    then.careful = careful;
    VEC_PUSH(&then.refs, *ref);
    space_add(space, then);
}

static int load_page(struct space_op *op, struct blob_ref ref, struct arena *arena, struct tree_page *page)
{
    SCOPED(buf_free) struct buf content = {0};
    int found = blob_load(op->blobs, op->space->owner, &ref, &content, &op->why);
    if (found <= 0 || wire_decode_page(bytes_of(&content), arena, page, &op->why) < 0)
        return space_op_fail(op, found < 0 ? OBSTACLE_UNSTATED : OBSTACLE_MISSING);
    return 0;
}

static void add_refs(blob_list *to, const struct blob_ref *refs, size_t n)
{
    for (size_t i = 0; i < n; i++)
        VEC_PUSH(to, refs[i]);
}

static void list_part(struct space_op *op)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tree_page root = {0}, page = {0};
    if (load_page(op, op->refs.items[0], &arena, &root) < 0)
        return;
    op->refs.n = 0;
    op->size = root.n_blob_pages + 1;
    if (!op->offset) {
        add_refs(&op->refs, root.blob_pages, root.n_blob_pages);
        add_refs(&op->refs, root.entry_pages, root.n_entry_pages);
        add_refs(&op->refs, root.blobs, root.n_blobs);
    } else if (op->offset < op->size && load_page(op, root.blob_pages[op->offset - 1], &arena, &page) == 0) {
        add_refs(&op->refs, page.blobs, page.n_blobs);
    }
}

void blobs_list(struct space *space, const struct blob_ref *root, size_t part, struct space_op then)
{
    then.run = list_part;
    then.offset = part;
    VEC_PUSH(&then.refs, *root);
    space_add(space, then);
}
