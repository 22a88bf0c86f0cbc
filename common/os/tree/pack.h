/* pack.h: reads the files of a scan into a tree. Each is read once, and one that changes meanwhile is an
 * error. */
#pragma once

#include "common/os/tree/scan.h"
#include "common/tree/blob.h"

/* A job's own files get their SHA-256. The root is put last. `totals` may be NULL. */
int tree_pack(const struct scan *s, struct blob_sink sink, struct blob_ref *root, struct tree_totals *totals,
              struct error *err);
