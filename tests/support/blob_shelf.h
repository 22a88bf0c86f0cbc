/* blob_shelf.h: blobs in memory, compressed and verified as a store has them. Zero is empty. */
#pragma once

#include "common/base/map.h"
#include "common/tree/blob.h"

struct blob_shelf {
    struct map packed;             /* Of struct buf, by hash. */
    uint64_t new_bytes, got_bytes; /* Of content that was put and not there yet, and that was fetched. */
    unsigned gets, fail_at_get;    /* That get and all later ones fail, unless it is 0. */
};

struct blob_sink shelf_sink(struct blob_shelf *s);
struct blob_source shelf_source(struct blob_shelf *s);
struct blob_ref shelf_put(struct blob_shelf *s, struct bytes content);
void shelf_free(struct blob_shelf *s);
