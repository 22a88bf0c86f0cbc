#include "common/tree/writer.h"

#include "common/base/rng.h"
#include "common/wire/trees.h"

enum {
    SHARED_BYTES = 128 << 10, /* Smaller files share blobs, which are about this large. */
    SAMPLE_BYTES = 64,        /* The end of a small file, which decides whether its blob ends there. */
    PAGE_ITEMS = 512,         /* The least in a page. The mean is twice that. */
    PAGE_BYTES = 384 << 10,
    ENTRY_OVERHEAD = 80, /* No entry takes more than this beside its name and target. */
    REF_BYTES = 40,
    ROOT_PART_BYTES = 16 << 10, /* The most of its own entries, blobs or content that a root holds. */
};

struct tree_writer {
    struct blob_sink sink;
    bool hash_files;
    struct tree_totals totals;
    struct buf content, encoded;
    VEC(struct tree_entry) entries;
    struct arena names;
    size_t entry_bytes;
    ref_list blobs, entry_pages, blob_pages;
};

struct tree_writer *tree_writer_create(struct blob_sink sink, bool hash_files)
{
    struct tree_writer *w = alloc_array(1, sizeof *w);
    w->sink = sink;
    w->hash_files = hash_files;
    return w;
}

void tree_writer_destroy(struct tree_writer *w)
{
    buf_free(&w->content);
    buf_free(&w->encoded);
    VEC_FREE(&w->entries);
    arena_free(&w->names);
    VEC_FREE(&w->blobs);
    VEC_FREE(&w->entry_pages);
    VEC_FREE(&w->blob_pages);
    free(w);
}

static int put(struct tree_writer *w, struct bytes content, struct blob_ref *ref, struct error *err)
{
    *ref = blob_name(content);
    return w->sink.put(w->sink.context, ref, content, err);
}

static int put_page(struct tree_writer *w, const struct tree_page *page, struct blob_ref *ref,
                    struct error *err)
{
    buf_truncate(&w->encoded, 0);
    wire_encode_page(page, &w->encoded);
    if (w->encoded.size > BLOB_MAX)
        return error_set(err, "the list of the files is too long; send them in a few archives");
    return put(w, bytes_of(&w->encoded), ref, err);
}

static bool page_ends(size_t items, size_t bytes, uint64_t last_hash)
{
    return bytes >= PAGE_BYTES || (items >= PAGE_ITEMS && last_hash % PAGE_ITEMS == 0);
}

static int end_blob_page(struct tree_writer *w, struct error *err)
{
    struct blob_ref ref;
    if (put_page(w, &(struct tree_page){.blobs = w->blobs.items, .n_blobs = w->blobs.n}, &ref, err) < 0)
        return -1;
    VEC_PUSH(&w->blob_pages, ref);
    w->blobs.n = 0;
    return 0;
}

static int end_entry_page(struct tree_writer *w, struct error *err)
{
    struct blob_ref ref;
    if (put_page(w, &(struct tree_page){.entries = w->entries.items, .n_entries = w->entries.n}, &ref, err) <
        0)
        return -1;
    VEC_PUSH(&w->entry_pages, ref);
    w->entries.n = w->entry_bytes = 0;
    arena_free(&w->names);
    return 0;
}

static int list_blob(struct tree_writer *w, const struct blob_ref *ref, struct error *err)
{
    VEC_PUSH(&w->blobs, *ref);
    bool ends = page_ends(w->blobs.n, w->blobs.n * REF_BYTES, hash_bytes(0, &ref->hash, HASH_SIZE));
    return ends ? end_blob_page(w, err) : 0;
}

static int end_blob(struct tree_writer *w, ref_list *copy, struct error *err)
{
    struct blob_ref ref;
    if (!w->content.size)
        return 0;
    if (put(w, bytes_of(&w->content), &ref, err) < 0)
        return -1;
    buf_truncate(&w->content, 0);
    if (copy)
        VEC_PUSH(copy, ref);
    return list_blob(w, &ref, err);
}

/* The larger the file, the likelier. */
static bool ends_shared_blob(const struct tree_entry *e, struct bytes content)
{
    size_t sample = LESSER(content.size, (size_t)SAMPLE_BYTES);
    uint64_t hash = hash_bytes(content.size, e->name.data, e->name.size);
    return hash_bytes(hash, content.data + content.size - sample, sample) % SHARED_BYTES < content.size;
}

static int add_content(struct tree_writer *w, const struct tree_entry *e, content_fn *read, void *context,
                       struct hasher *whole, ref_list *blobs, struct error *err)
{
    bool large = e->size >= SHARED_BYTES;
    if ((large || w->content.size + e->size > BLOB_MAX) && end_blob(w, NULL, err) < 0)
        return -1;
    size_t known = blobs ? blobs->n : 0;
    for (size_t i = 0; i < known; i++)
        if (list_blob(w, &blobs->items[i], err) < 0)
            return -1;
    for (uint64_t left = known ? 0 : e->size; left;) {
        size_t size = (size_t)LESSER(left, (uint64_t)BLOB_MAX);
        uint8_t *into = buf_extend(&w->content, size);
        struct bytes piece = {into, size};
        if (read(context, into, size, err) < 0)
            return -1;
        if (w->hash_files)
            hasher_add(whole, piece);
        if ((large || ends_shared_blob(e, piece)) && end_blob(w, blobs, err) < 0)
            return -1;
        left -= size;
    }
    return 0;
}

static struct bytes keep(struct tree_writer *w, struct bytes b)
{
    return (struct bytes){b.size ? arena_copy(&w->names, b.data, b.size) : NULL, b.size};
}

int tree_writer_add(struct tree_writer *w, const struct tree_entry *e, content_fn *read, void *context,
                    struct error *err)
{
    return tree_writer_add_large(w, e, read, context, NULL, err);
}

int tree_writer_add_large(struct tree_writer *w, const struct tree_entry *e, content_fn *read, void *context,
                          ref_list *blobs, struct error *err)
{
    struct tree_entry kept = *e;
    struct hasher whole = {0};
    if (tree_totals_add(&w->totals, e->kind, e->size, err) < 0)
        return -1;
    int result = add_content(w, e, read, context, &whole, blobs, err);
    if (w->hash_files && e->kind == ENTRY_FILE)
        kept.sha256 = hasher_finish(&whole);
    if (result < 0)
        return -1;
    kept.name = keep(w, e->name);
    kept.target = keep(w, e->target);
    VEC_PUSH(&w->entries, kept);
    w->entry_bytes += ENTRY_OVERHEAD + e->name.size + e->target.size;
    bool ends = page_ends(w->entries.n, w->entry_bytes, hash_bytes(e->size, e->name.data, e->name.size));
    return ends ? end_entry_page(w, err) : 0;
}

int tree_writer_finish(struct tree_writer *w, struct blob_ref *root, struct tree_totals *totals,
                       struct error *err)
{
    *root = (struct blob_ref){0};
    if (totals)
        *totals = w->totals;
    if (!w->totals.files && !w->totals.folders)
        return 0;
    if ((w->content.size > ROOT_PART_BYTES && end_blob(w, NULL, err) < 0) ||
        (w->blobs.n * REF_BYTES > ROOT_PART_BYTES && end_blob_page(w, err) < 0) ||
        (w->entry_bytes > ROOT_PART_BYTES && end_entry_page(w, err) < 0))
        return -1;
    struct tree_page page = {
        .entries = w->entries.items,
        .n_entries = w->entries.n,
        .blobs = w->blobs.items,
        .n_blobs = w->blobs.n,
        .entry_pages = w->entry_pages.items,
        .n_entry_pages = w->entry_pages.n,
        .blob_pages = w->blob_pages.items,
        .n_blob_pages = w->blob_pages.n,
        .content = bytes_of(&w->content),
        .totals = w->totals,
    };
    return put_page(w, &page, root, err);
}
