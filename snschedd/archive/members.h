/* members.h: files that come in any order, on their way into a tree, which has them in the order of their
 * names. A large file goes to the sink as it comes. Small ones share blobs, so they wait in a spill file. */
#pragma once

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/tree/writer.h"
#include "snschedd/archive/spill.h"

/* Fills `into`, or as much of it as there is left. Returns how much that was, or -1. */
typedef ssize_t source_fn(void *context, void *into, size_t size, struct error *err);

/* The user sets the sink and the spill's folder, and the rest starts as zeroes. */
struct members {
    struct blob_sink sink;
    struct spill spill;
    struct map by_path;
    struct arena arena;
    uint64_t memory, bytes;
};

/* Of the entry, only the kind, the mode, the time and the target count. `read` gives a file's content.
 * Folders on the way are made, and a path that comes again replaces what it had. */
int members_add(struct members *m, const char *path, const struct tree_entry *e, source_fn *read,
                void *context, struct error *err);
/* Adds an earlier file under a second name. */
int members_add_copy(struct members *m, const char *path, const char *earlier, struct error *err);
int members_write(struct members *m, struct blob_ref *root, struct tree_totals *totals, struct error *err);
void members_free(struct members *m);
