#include "common/tree/reader.h"

#include <inttypes.h>

#include "common/base/vec.h"
#include "common/tree/path.h"
#include "common/wire/trees.h"

#define DAMAGED "the list of files is damaged"

/* A place in one of the two lists, each of which is its pages and then the root's own items. */
struct cursor {
    struct arena arena;
    struct tree_page page;
    size_t pages_begun, at;
};

struct tree_reader {
    struct blob_source source;
    struct arena arena;
    struct tree_page root;
    struct cursor entries, blobs;
    struct tree_totals seen;

    struct buf path, target;
    VEC(size_t) name_starts; /* In `path`, for the last entry and each folder that it is in. */
    bool in_folder;          /* The last entry was a folder. */

    uint64_t position;   /* Of the next byte to read, in all contents. The present file ends at seen.bytes. */
    uint64_t blob_start; /* Of the blob at the cursor. */
    struct buf content;
    bool loaded; /* `content` is that blob's. */
};

static int load_page(struct blob_source source, const struct blob_ref *ref, struct arena *arena,
                     struct tree_page *page, struct error *err)
{
    struct buf body = {0};
    arena_free(arena);
    int result = source.get(source.context, ref, 1, &body, err);
    if (result == 0 && wire_decode_page(bytes_of(&body), arena, page, err) < 0)
        result = error_wrap(err, DAMAGED);
    if (result < 0)
        *page = (struct tree_page){0};
    buf_free(&body);
    return result;
}

/* Returns 1, 0 after the root, or -1. */
static int turn_page(struct tree_reader *r, struct cursor *c, const struct blob_ref *pages, size_t n,
                     struct error *err)
{
    if (c->pages_begun > n)
        return 0;
    c->at = 0;
    if (c->pages_begun == n)
        c->page = r->root;
    else if (load_page(r->source, &pages[c->pages_begun], &c->arena, &c->page, err) < 0)
        return -1;
    c->pages_begun++;
    return 1;
}

struct tree_reader *tree_reader_open(const struct blob_ref *root, struct blob_source source,
                                     struct error *err)
{
    struct tree_reader *r = alloc_array(1, sizeof *r);
    r->source = source;
    if (!root->size || load_page(source, root, &r->arena, &r->root, err) == 0)
        return r;
    tree_reader_close(r);
    return NULL;
}

void tree_reader_close(struct tree_reader *r)
{
    if (!r)
        return;
    arena_free(&r->arena);
    arena_free(&r->entries.arena);
    arena_free(&r->blobs.arena);
    buf_free(&r->path);
    buf_free(&r->target);
    VEC_FREE(&r->name_starts);
    buf_free(&r->content);
    free(r);
}

struct tree_totals tree_reader_totals(const struct tree_reader *r)
{
    return r->root.totals;
}

static bool follows_its_sibling(const struct tree_reader *r, const struct tree_entry *e)
{
    const char *sibling = r->path.data + r->name_starts.items[e->depth];
    size_t length = strcspn(sibling, "/");
    int order = memcmp(sibling, e->name.data, LESSER(length, e->name.size));
    return order < 0 || (order == 0 && length < e->name.size);
}

static int move_path(struct tree_reader *r, const struct tree_entry *e, struct error *err)
{
    size_t depth = r->name_starts.n;
    if (e->depth < depth) {
        if (!follows_its_sibling(r, e))
            return error_set(err, "a name after %s is repeated or out of order",
                             path_show(r->path.data).text);
        buf_truncate(&r->path, r->name_starts.items[e->depth]);
        r->name_starts.n = e->depth;
    } else if (e->depth > depth || (depth && !r->in_folder)) {
        return error_set(err, "an entry is not in a folder");
    } else {
        buf_separate(&r->path, "/");
    }
    VEC_PUSH(&r->name_starts, r->path.size);
    buf_append(&r->path, e->name.data, e->name.size);
    r->in_folder = e->kind == ENTRY_FOLDER;
    return 0;
}

static int count(struct tree_reader *r, const struct tree_entry *e, struct error *err)
{
    const struct tree_totals *stated = &r->root.totals;
    if (tree_totals_add(&r->seen, e->kind, e->size, err) < 0)
        return -1;
    if (r->seen.bytes > stated->bytes)
        return error_set(err, "it unpacks past its stated size of %" PRIu64 " bytes", stated->bytes);
    if (r->seen.files > stated->files || r->seen.folders > stated->folders)
        return error_set(err, "it has more entries than it states");
    return 0;
}

int tree_reader_next(struct tree_reader *r, struct tree_item *item, struct error *err)
{
    struct cursor *c = &r->entries;
    r->position = r->seen.bytes;
    while (c->at >= c->page.n_entries) {
        int turned = turn_page(r, c, r->root.entry_pages, r->root.n_entry_pages, err);
        if (turned == 0 && memcmp(&r->seen, &r->root.totals, sizeof r->seen) != 0)
            return error_set(err, DAMAGED ": it has less than it states");
        if (turned <= 0)
            return turned;
    }
    const struct tree_entry *e = &c->page.entries[c->at++];
    if (count(r, e, err) < 0 || move_path(r, e, err) < 0)
        return error_wrap(err, DAMAGED);
    buf_truncate(&r->target, 0);
    buf_append(&r->target, e->target.data, e->target.size);
    *item = (struct tree_item){*e, r->path.data, r->path.data + r->name_starts.items[e->depth],
                               buf_text(&r->target)};
    return 1;
}

/* Moves to the blob that holds the next byte. Returns 1, 0 if that lies past all blobs, or -1. */
static int seek_blob(struct tree_reader *r, struct error *err)
{
    for (struct cursor *c = &r->blobs;;) {
        if (c->at >= c->page.n_blobs) {
            int turned = turn_page(r, c, r->root.blob_pages, r->root.n_blob_pages, err);
            if (turned <= 0)
                return turned;
        } else if (r->position < r->blob_start + c->page.blobs[c->at].size) {
            return 1;
        } else {
            r->blob_start += c->page.blobs[c->at++].size;
            r->loaded = false;
        }
    }
}

int tree_reader_read(struct tree_reader *r, struct bytes *piece, struct error *err)
{
    struct cursor *c = &r->blobs;
    if (r->position == r->seen.bytes)
        return 0;
    int found = seek_blob(r, err);
    if (found < 0)
        return -1;
    if (found && !r->loaded &&
        r->source.get(r->source.context, &c->page.blobs[c->at], c->page.n_blobs - c->at, &r->content, err) <
            0)
        return -1;
    r->loaded = found;
    struct bytes all = found ? bytes_of(&r->content) : r->root.content;
    uint64_t offset = r->position - r->blob_start;
    if (offset >= all.size)
        return error_set(err, DAMAGED ": its blobs hold less than it states");
    *piece =
        (struct bytes){all.data + offset, (size_t)LESSER(all.size - offset, r->seen.bytes - r->position)};
    r->position += piece->size;
    return 1;
}

int tree_reader_peek(struct tree_reader *r, struct blob_ref *ref, struct error *err)
{
    int found = r->position < r->seen.bytes ? seek_blob(r, err) : 0;
    if (found <= 0)
        return found;
    *ref = r->blobs.page.blobs[r->blobs.at];
    return r->position == r->blob_start && ref->size <= r->seen.bytes - r->position;
}

void tree_reader_skip(struct tree_reader *r, uint64_t bytes)
{
    r->position += LESSER(bytes, r->seen.bytes - r->position);
}

struct visitor {
    int (*visit)(void *context, const struct blob_ref *ref, struct error *err);
    void *context;
    uint64_t blobs, bytes, stated_bytes;
};

static int visit_contents(struct visitor *v, const struct tree_page *page, struct error *err)
{
    for (size_t i = 0; i < page->n_blobs; i++) {
        v->bytes += page->blobs[i].size;
        if (v->bytes > v->stated_bytes)
            return error_set(err, DAMAGED ": it unpacks past its stated size of %" PRIu64 " bytes",
                             v->stated_bytes);
        if (++v->blobs > TREE_BLOBS_MAX)
            return error_set(err, DAMAGED ": it has more than %d blobs", TREE_BLOBS_MAX);
        if (v->visit(v->context, &page->blobs[i], err) < 0)
            return -1;
    }
    return 0;
}

static int visit_below_root(struct tree_reader *r, struct visitor *v, struct error *err)
{
    const struct tree_page *root = &r->root;
    for (size_t i = 0; i < root->n_entry_pages; i++)
        if (v->visit(v->context, &root->entry_pages[i], err) < 0)
            return -1;
    for (size_t i = 0; i < root->n_blob_pages; i++)
        if (v->visit(v->context, &root->blob_pages[i], err) < 0 ||
            load_page(r->source, &root->blob_pages[i], &r->blobs.arena, &r->blobs.page, err) < 0 ||
            visit_contents(v, &r->blobs.page, err) < 0)
            return -1;
    if (visit_contents(v, root, err) < 0)
        return -1;
    if (v->bytes + root->content.size != v->stated_bytes)
        return error_set(err, DAMAGED ": its blobs do not hold its stated size of %" PRIu64 " bytes",
                         v->stated_bytes);
    return 0;
}

int tree_each_blob(const struct blob_ref *root, struct blob_source source,
                   int (*visit)(void *context, const struct blob_ref *ref, struct error *err), void *context,
                   struct tree_totals *totals, struct error *err)
{
    if (root->size && visit(context, root, err) < 0)
        return -1;
    struct tree_reader *r = tree_reader_open(root, source, err);
    if (!r)
        return -1;
    if (totals)
        *totals = r->root.totals;
    struct visitor v = {.visit = visit, .context = context, .stated_bytes = r->root.totals.bytes};
    int result = visit_below_root(r, &v, err);
    tree_reader_close(r);
    return result;
}

static int visit_nothing(void *context, const struct blob_ref *ref, struct error *err)
{
    (void)context;
    (void)ref;
    (void)err;
    return 0;
}

int tree_reader_check(struct tree_reader *r, struct error *err)
{
    struct tree_reader *ahead = alloc_array(1, sizeof *ahead);
    *ahead = (struct tree_reader){.source = r->source, .root = r->root};
    struct visitor v = {.visit = visit_nothing, .stated_bytes = r->root.totals.bytes};
    int next = visit_below_root(ahead, &v, err) < 0 ? -1 : 1;
    for (struct tree_item item; next > 0;)
        next = tree_reader_next(ahead, &item, err);
    tree_reader_close(ahead);
    return next;
}
