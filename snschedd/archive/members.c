#include "snschedd/archive/members.h"

#include "common/base/quantity.h"
#include "common/model/files.h"
#include "common/tree/path.h"

#define MEMORY_MAX (512 * MIB)

enum { FOLDER_MODE = 0755, MAP_ENTRY_BYTES = 64 };

struct member {
    const char *path;
    struct tree_entry entry;
    uint64_t offset; /* Of a small file, in the spill. */
    ref_list blobs;  /* Of a large one, in the arena. */
};

static int take_memory(struct members *m, uint64_t bytes, struct error *err)
{
    m->memory += bytes;
    if (m->memory > MEMORY_MAX)
        return error_set(
            err, "its list of files takes over %s, which is the limit; 'ogive submit --in' takes more",
            format_bytes(MEMORY_MAX).text);
    return 0;
}

static struct member *find_or_add(struct members *m, const char *path, const struct tree_entry *e,
                                  struct error *err)
{
    struct member *found = map_get(&m->by_path, path);
    if (found && (found->entry.kind == ENTRY_FOLDER) != (e->kind == ENTRY_FOLDER)) {
        error_format(err, "%s is both a folder and a file or a link", path_show(path).text);
        return NULL;
    }
    if (found)
        return found;
    const char *slash = strrchr(path, '/');
    size_t length = strlen(path), start = slash ? (size_t)(slash - path) + 1 : 0;
    if (length - start > ENTRY_NAME_MAX) {
        error_format(err, "the name of %s is longer than %d bytes", path_show(path).text, ENTRY_NAME_MAX);
        return NULL;
    }
    if (take_memory(m, sizeof *found + MAP_ENTRY_BYTES + 2 * length, err) < 0)
        return NULL;
    found = arena_array(&m->arena, 1, sizeof *found);
    found->path = arena_copy(&m->arena, path, length + 1);
    found->entry = (struct tree_entry){.name = {(const uint8_t *)found->path + start, length - start},
                                       .kind = e->kind,
                                       .mode = e->mode,
                                       .mtime_ns = e->mtime_ns};
    for (const char *at = path; (at = strchr(at, '/')); at++)
        found->entry.depth++;
    map_put(&m->by_path, path, found);
    return found;
}

static int normalize(const char *path, struct buf *plain, struct error *err)
{
    if (!path_normalize(path, plain))
        return error_set(err, "%s would be outside the job's folder", path_show(path).text);
    if (plain->size > FILES_PATH_MAX)
        return error_set(err, "the path %s is longer than %d bytes", path_show(path).text, FILES_PATH_MAX);
    return 0;
}

/* Gives the member at a normalized path all of `e` but its name and depth. */
static struct member *place(struct members *m, struct buf *path, const struct tree_entry *e,
                            struct error *err)
{
    const struct tree_entry folder = {.kind = ENTRY_FOLDER, .mode = FOLDER_MODE, .mtime_ns = e->mtime_ns};
    if (!path->size) {
        error_format(err, "a file needs a name");
        return NULL;
    }
    for (char *slash = path->data; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        if (!find_or_add(m, path->data, &folder, err))
            return NULL;
    }
    struct member *at = find_or_add(m, path->data, e, err);
    if (!at || take_memory(m, e->target.size, err) < 0)
        return NULL;
    struct tree_entry named = at->entry;
    *at = (struct member){.path = at->path, .entry = *e};
    at->entry.name = named.name;
    at->entry.depth = named.depth;
    at->entry.target.data = e->target.size ? arena_copy(&m->arena, e->target.data, e->target.size) : NULL;
    if (tree_entry_check(&at->entry, err) == 0 && e->target.size <= ENTRY_TARGET_MAX)
        return at;
    error_format(err, "the link %s has no target, or too long a one", path_show(at->path).text);
    return NULL;
}

/* It cuts where a writer would, so the store has one copy of a file however it came. */
static int take_content(struct members *m, struct member *file, source_fn *read, void *context,
                        struct error *err)
{
    SCOPED_FREE uint8_t *piece = alloc_resize(NULL, BLOB_MAX, 1);
    SCOPED(vec_free) ref_list blobs = {0};
    for (ssize_t got; (got = read(context, piece, BLOB_MAX, err));) {
        if (got < 0)
            return -1;
        struct bytes content = {piece, (size_t)got};
        file->entry.size += content.size;
        if ((m->bytes += content.size) > TREE_BYTES_MAX)
            return error_set(err, "the files come to more than %s, which is the limit",
                             format_bytes(TREE_BYTES_MAX).text);
        if (file->entry.size < BLOB_MAX) {
            file->offset = m->spill.size;
            return spill_append(&m->spill, content, err);
        }
        VEC_PUSH(&blobs, blob_name(content));
        if (take_memory(m, sizeof *blobs.items, err) < 0 ||
            m->sink.put(m->sink.context, &blobs.items[blobs.n - 1], content, err) < 0)
            return -1;
    }
    if (blobs.n)
        file->blobs =
            (ref_list){arena_copy(&m->arena, blobs.items, blobs.n * sizeof *blobs.items), blobs.n, 0};
    return 0;
}

int members_add(struct members *m, const char *path, const struct tree_entry *e, source_fn *read,
                void *context, struct error *err)
{
    SCOPED(buf_free) struct buf plain = {0};
    if (normalize(path, &plain, err) < 0)
        return -1;
    if (!plain.size && e->kind == ENTRY_FOLDER)
        return 0;
    struct member *added = place(m, &plain, e, err);
    if (!added)
        return -1;
    if (e->kind == ENTRY_FILE && take_content(m, added, read, context, err) < 0)
        return error_wrap(err, "%s", path_show(added->path).text);
    return 0;
}

int members_add_copy(struct members *m, const char *path, const char *earlier, struct error *err)
{
    SCOPED(buf_free) struct buf plain = {0};
    const struct member *found =
        path_normalize(earlier, &plain) ? map_get(&m->by_path, buf_text(&plain)) : NULL;
    if (!found || found->entry.kind == ENTRY_FOLDER)
        return error_set(err, "%s is a hard link to %s, which is no earlier file", path_show(path).text,
                         path_show(earlier).text);
    struct member original = *found;
    struct member *copy = normalize(path, &plain, err) < 0 ? NULL : place(m, &plain, &original.entry, err);
    if (!copy)
        return -1;
    copy->offset = original.offset;
    copy->blobs = original.blobs;
    return 0;
}

/* A slash comes before every other byte, so a folder is followed by what is in it. */
static int in_tree_order(const void *left, const void *right)
{
    const char *a = (*(struct member *const *)left)->path, *b = (*(struct member *const *)right)->path;
    while (*a && *a == *b)
        a++, b++;
    int rank_a = !*a ? -1 : *a == '/' ? 0 : (uint8_t)*a, rank_b = !*b ? -1 : *b == '/' ? 0 : (uint8_t)*b;
    return COMPARE(rank_a, rank_b);
}

struct spilled {
    struct spill *spill;
    uint64_t offset;
};

static int read_spilled(void *context, void *into, size_t size, struct error *err)
{
    const struct spilled *file = context;
    return spill_read(file->spill, file->offset, into, size, err);
}

int members_write(struct members *m, struct blob_ref *root, struct tree_totals *totals, struct error *err)
{
    SCOPED(vec_free) VEC(struct member *) all = {0};
    struct member *next;
    for (size_t cursor = 0; (next = map_next(&m->by_path, &cursor));)
        VEC_PUSH(&all, next);
    VEC_SORT(&all, in_tree_order);
    struct tree_writer *writer = tree_writer_create(m->sink, false);
    int result = 0;
    for (size_t i = 0; result == 0 && i < all.n; i++) {
        struct member *each = all.items[i];
        result = tree_writer_add_large(writer, &each->entry, read_spilled,
                                       &(struct spilled){&m->spill, each->offset},
                                       each->blobs.n ? &each->blobs : NULL, err);
    }
    if (result == 0)
        result = tree_writer_finish(writer, root, totals, err);
    tree_writer_destroy(writer);
    return result;
}

void members_free(struct members *m)
{
    spill_close(&m->spill);
    map_free(&m->by_path);
    arena_free(&m->arena);
}
