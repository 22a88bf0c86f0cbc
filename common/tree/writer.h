/* writer.h: makes a tree of entries and contents. It holds a few blobs at a time, whatever the tree's size.
 * A large file has blobs of its own, and small files share. Where a shared blob or a page ends depends on
 * what is in it, so a tree with one changed file has few new blobs. Every blob is put before any that names
 * it. */
#pragma once

#include "common/base/vec.h"
#include "common/model/tree.h"
#include "common/tree/blob.h"

/* With `hash_files`, entries get the SHA-256 of their whole file. */
struct tree_writer *tree_writer_create(struct blob_sink sink, bool hash_files);
void tree_writer_destroy(struct tree_writer *w);

/* Fills `into` with exactly the next `size` bytes of a file. */
typedef int content_fn(void *context, void *into, size_t size, struct error *err);

/* Entries come in the order of proto/tree.proto. `read` is used for files only. */
int tree_writer_add(struct tree_writer *w, const struct tree_entry *e, content_fn *read, void *context,
                    struct error *err);
typedef VEC(struct blob_ref) ref_list;
/* The same for a file of at least BLOB_MAX bytes, without `hash_files`. If `blobs` is empty it gets the
 * file's. Otherwise they are the file's and have been put, so nothing is read. */
int tree_writer_add_large(struct tree_writer *w, const struct tree_entry *e, content_fn *read, void *context,
                          ref_list *blobs, struct error *err);
/* Without entries, the root has the size 0 and nothing is put. `totals` may be NULL. */
int tree_writer_finish(struct tree_writer *w, struct blob_ref *root, struct tree_totals *totals,
                       struct error *err);
