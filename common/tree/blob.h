/* blob.h: naming, compressing and verifying blobs. Any thread may call these. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/model/blob.h"

/* The content has 1 to BLOB_MAX bytes. */
struct blob_ref blob_name(struct bytes content);
/* Replaces what `packed` holds with the form that travels and is stored. */
void blob_compress(struct bytes content, struct buf *packed);
/* Replaces what `content` holds. Fails unless `packed` expands to exactly the size and hash of `ref`, and
 * never expands more than that size. */
int blob_open(const struct blob_ref *ref, struct bytes packed, struct buf *content, struct error *err);

/* Where a tree's blobs go. The same blob may come more than once. `content` is lent for the call. */
struct blob_sink {
    int (*put)(void *context, const struct blob_ref *ref, struct bytes content, struct error *err);
    void *context;
};

/* Where they come from. `get` replaces what `content` holds with the content of refs[0], as blob_open() does.
 * The other n - 1 are likely to be wanted next, in that order, though a call for another blob may come
 * between. */
struct blob_source {
    int (*get)(void *context, const struct blob_ref *refs, size_t n, struct buf *content, struct error *err);
    void *context;
};

/* The SHA-256 of a whole file, in steps. Zero is empty. */
struct hasher {
    void *state;
};
void hasher_add(struct hasher *h, struct bytes more);
/* Leaves it empty. It must be called once anything was added. */
struct hash hasher_finish(struct hasher *h);
