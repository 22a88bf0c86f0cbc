/* pack.h: reads the files of a scan into a tree. Each is read once, and one that changes meanwhile is an
 * error. */
#pragma once

#include "common/base/map.h"
#include "common/os/tree/scan.h"
#include "common/tree/blob.h"

/* A job's own files get their SHA-256. The root is put last. `totals` may be NULL. */
int tree_pack(const struct scan *s, struct blob_sink sink, struct blob_ref *root, struct tree_totals *totals,
              struct error *err);

/* The large files that have gone to one sink. Zero is empty. */
struct pack_memo {
    struct map blobs;
    uint64_t spared_bytes; /* Of those that came again, and were not read. */
};

/* For inputs, of which a batch may have many trees with the same files. */
int tree_pack_again(const struct scan *s, struct pack_memo *memo, struct blob_sink sink,
                    struct blob_ref *root, struct error *err);
void pack_memo_free(struct pack_memo *memo);
