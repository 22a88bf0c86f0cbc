/* blobs.h: the store as a call's thread sees it. Its queries enter the core like any of the call's, a few at
 * a time, so they meet the same roles and quotas. The blobs are those of the owner in the call's ticket. */
#pragma once

#include "common/tree/blob.h"
#include "snschedd/http/call.h"

enum { BLOBS_AT_ONCE = 8 };

struct blob_query {
    struct query query;
    struct blob_piece piece;
    struct buf data; /* The content of one that is to be put, and then its packed form. */
    bool missing;
};

/* The start of a route's `own`. One call's blobs go one way. */
struct api_blobs {
    struct blob_query batch[BLOBS_AT_ONCE];
    size_t n, unanswered;
    VEC(struct blob_ref) added; /* Those that the store lacked. */
    unsigned status;            /* For the store's first failure, or 0. */
    struct error failure;
};

/* These run on the call's thread. */
struct blob_source api_blobs_source(struct api_call *c);
struct blob_sink api_blobs_sink(struct api_call *c);
/* Waits until the store has all that was put. */
int api_blobs_flush(struct api_call *c, struct error *err);
/* Has the store drop what this call added to it. */
void api_blobs_take_back(struct api_call *c);

api_step api_blobs_free;
