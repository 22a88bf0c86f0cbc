/* The messages of proto/tree.proto. */
#include "common/wire/trees.h"

#include "common/wire/schema.h"
#include "tree.pb-c.h"

static int check_entry(const void *ours, struct error *err)
{
    return tree_entry_check(ours, err);
}

static bool has_empty(const struct blob_ref *refs, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (!refs[i].size)
            return true;
    return false;
}

static int check_page(const void *ours, struct error *err)
{
    const struct tree_page *p = ours;
    if (has_empty(p->blobs, p->n_blobs) || has_empty(p->entry_pages, p->n_entry_pages) ||
        has_empty(p->blob_pages, p->n_blob_pages))
        return error_set(err, "a blob is empty");
    return 0;
}

// clang-format off
#define T struct blob_ref
SCHEMA(blob_ref, blob_ref, NULL,
       PLAIN(hash, hash),
       NUMBER(size, u32, BLOB_MAX));
#undef T

#define T struct tree_entry
SCHEMA(tree_entry, tree_entry, check_entry,
       NUMBER(name, bytes, ENTRY_NAME_MAX),
       NUMBER(depth, u32, TREE_DEPTH_MAX - 1),
       NUMBER(kind, enum, ENTRY_KIND_COUNT),
       NUMBER(mode, u32, 0777),
       NUMBER(mtime_ns, u64, UINT64_MAX),
       NUMBER(size, u64, TREE_BYTES_MAX),
       NUMBER(target, bytes, ENTRY_TARGET_MAX),
       PLAIN(sha256, hash));
#undef T

#define T struct tree_page
SCHEMA(tree_page, tree_page, check_page,
       ROWS(entries, tree_entry, PAGE_ITEMS_MAX),
       ROWS(blobs, blob_ref, PAGE_ITEMS_MAX),
       ROWS(entry_pages, blob_ref, PAGE_ITEMS_MAX),
       ROWS(blob_pages, blob_ref, PAGE_ITEMS_MAX),
       NUMBER(content, bytes, BLOB_MAX),
       AS(files, totals.files, u64, .limit = TREE_ENTRIES_MAX),
       AS(folders, totals.folders, u64, .limit = TREE_ENTRIES_MAX),
       AS(bytes, totals.bytes, u64, .limit = TREE_BYTES_MAX));
#undef T
// clang-format on

void wire_encode_page(const struct tree_page *page, struct buf *out)
{
    schema_pack(&schema_tree_page, page, out);
}

int wire_decode_page(struct bytes body, struct arena *arena, struct tree_page *page, struct error *err)
{
    *page = (struct tree_page){0};
    return schema_unpack(&schema_tree_page, body, page, arena, err);
}
