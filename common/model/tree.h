/* tree.h: a folder of files as a list. proto/tree.proto explains each field. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/model/blob.h"

#define TREE_BYTES_MAX (UINT64_C(1) << 40)

enum {
    TREE_ENTRIES_MAX = 4000000,
    TREE_BLOBS_MAX = 8000000,
    TREE_DEPTH_MAX = 2048,
    ENTRY_NAME_MAX = 255,
    ENTRY_TARGET_MAX = 4095,
    PAGE_ITEMS_MAX = 16384,
};

enum entry_kind { ENTRY_FILE, ENTRY_FOLDER, ENTRY_LINK, ENTRY_KIND_COUNT };

struct tree_entry {
    struct bytes name;
    uint32_t depth;
    enum entry_kind kind;
    uint32_t mode;
    int64_t mtime_ns;
    uint64_t size;
    struct bytes target;
    struct hash sha256; /* Zero if it was not taken. */
};

struct tree_totals {
    uint64_t files, folders, bytes;
};

struct tree_page {
    const struct tree_entry *entries;
    size_t n_entries;
    const struct blob_ref *blobs, *entry_pages, *blob_pages;
    size_t n_blobs, n_entry_pages, n_blob_pages;
    struct bytes content;
    struct tree_totals totals;
};

int tree_entry_check(const struct tree_entry *e, struct error *err);
/* Whether a link could lead out of its tree, whatever the tree's other links are. */
bool tree_entry_leads_out(const struct tree_entry *e);
/* Counts one more entry, and fails past the limits of a tree. */
int tree_totals_add(struct tree_totals *t, enum entry_kind kind, uint64_t size, struct error *err);
