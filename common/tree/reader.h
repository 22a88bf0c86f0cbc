/* reader.h: a tree's entries and contents, in order. It holds a few blobs at a time, whatever the tree's
 * size. Whatever comes out has been validated: names are in order and unique, each entry is in a folder of
 * the tree, and nothing exceeds what the root states. */
#pragma once

#include "common/model/tree.h"
#include "common/tree/blob.h"

struct tree_item {
    struct tree_entry entry;
    const char *path, *name, *target; /* The path is from the tree's top. */
};

struct tree_reader *tree_reader_open(const struct blob_ref *root, struct blob_source source,
                                     struct error *err);
/* Takes NULL. */
void tree_reader_close(struct tree_reader *r);
struct tree_totals tree_reader_totals(const struct tree_reader *r);

/* Validates both lists to their ends, without fetching any contents. Call it before anything is read. */
int tree_reader_check(struct tree_reader *r, struct error *err);

/* Returns 1, 0 at the end, or -1. `item` lasts until the next. Contents that were not read are not fetched.
 */
int tree_reader_next(struct tree_reader *r, struct tree_item *item, struct error *err);
/* The next piece of the present file, which lasts until the next call. Returns 1, 0 at its end, or -1. */
int tree_reader_read(struct tree_reader *r, struct bytes *piece, struct error *err);
/* If the next piece is a whole blob, returns 1 and names it without fetching it. Otherwise 0, or -1. */
int tree_reader_peek(struct tree_reader *r, struct blob_ref *ref, struct error *err);
/* Passes over bytes of the present file. */
void tree_reader_skip(struct tree_reader *r, uint64_t bytes);

/* Visits every blob of a tree, the root first, and a repeated one each time. It fetches only the root and the
 * lists of blobs, each after visiting it: about one blob for each GiB. `totals` may be NULL. */
int tree_each_blob(const struct blob_ref *root, struct blob_source source,
                   int (*visit)(void *context, const struct blob_ref *ref, struct error *err), void *context,
                   struct tree_totals *totals, struct error *err);
