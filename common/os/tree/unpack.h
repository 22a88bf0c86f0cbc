/* unpack.h: writes a tree into a folder, with its modes and times. It writes nothing outside that folder or
 * through a link. The whole list is validated before anything is written, and a failure leaves no part of a
 * file. Folders that are there already keep their modes, so trees can be unpacked over each other. */
#pragma once

#include "common/os/tree/remarks.h"
#include "common/tree/blob.h"
#include "common/tree/path.h"

/* Zero suits a job's folder: files are replaced, all links are made, and there is no limit. */
struct unpack_rules {
    uint64_t most_bytes;
    /* For a user's folder. What differs there is kept unless `replace` matches it or `force` is set, links
     * that lead out are not made, and a file gets its name only once it is whole. */
    bool careful, force;
    struct patterns replace;
    /* If this is true when the source fails, a large file leaves a hidden draft for the next try to resume.
     */
    const bool *cut;
    const char *shown_as;   /* What messages put before a path, such as "results/". */
    struct remarks remarks; /* Hears of each thing that is not written. */
    void (*advance)(void *context,
                    uint64_t bytes); /* Of contents dealt with. It gets the remarks' context. */
};

struct unpack_counts {
    uint64_t written, bytes; /* Files and links. */
    uint64_t same;           /* Those that were there already. */
    uint64_t kept;           /* Something different was in the way. */
    uint64_t links_out;
};

/* Adds to `counts`, which may be NULL. */
int tree_unpack(const struct blob_ref *root, struct blob_source source, int folder,
                const struct unpack_rules *rules, struct unpack_counts *counts, struct error *err);
