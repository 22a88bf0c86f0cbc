/* transfer.h: moves blobs to or from the scheduler that a session is pinned to, many at a time. It sends only
 * those that the store lacks, and goes on where it was after a cut or a restart of the scheduler. */
#pragma once

#include "client/lib/session.h"
#include "common/tree/blob.h"

/* The user sets the fields down to `context`, and the rest starts as zeroes. One transfer goes one way. */
struct transfer {
    struct session *session;
    struct ticket ticket; /* The job's. */
    /* Runs several times a second. `trouble` says why it waits, or is NULL. This may be NULL. */
    void (*progress)(void *context, const struct transfer *t, const char *trouble);
    void *context;

    uint64_t stored_bytes; /* Of the contents that were put, and that the store now has. */
    uint64_t sent_bytes;   /* What that took, compressed. */
    bool cut;              /* It gave up on reaching the scheduler. */

    VEC(struct moving_blob *) blobs;
    VEC(struct blob_ref) sent;
    bool connected;
    int64_t lost_ms;
    struct error trouble;
};

struct blob_sink transfer_sink(struct transfer *t);
/* Waits until the store has all that was put. */
int transfer_finish(struct transfer *t, struct error *err);
/* After a failure that trying again would not mend: has the store drop what this sent. */
void transfer_take_back(struct transfer *t);

struct blob_source transfer_source(struct transfer *t);
void transfer_free(struct transfer *t);
