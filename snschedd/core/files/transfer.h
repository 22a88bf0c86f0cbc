/* transfer.h: moves a tree from the store to a host, or from a host into the store. It moves only the blobs
 * that the other end lacks, a few at a time and in pieces, and tries again after any cut until it is
 * cancelled. */
#pragma once

#include "snschedd/core/state.h"

struct transfer_order {
    const struct identity *user;
    const struct run *run;
    struct blob_ref root;
    bool to_host;
    bool careful; /* Some copy on the way may be damaged, so blobs are verified and taken from no cache. */
    bool patient; /* It cannot be made again cheaply, so it waits long for a full disk. */
    /* `failure` is NULL if the tree is whole at the other end. The transfer is gone afterwards. */
    void (*done)(struct scheduler *s, void *context, const char *failure);
    void *context;
};

/* `done` never runs from within this call. */
struct host_transfer *host_transfer_start(struct scheduler *s, const struct transfer_order *order);
const struct transfer_order *host_transfer_order(const struct host_transfer *x);
/* Whether results of the job have been refused for lack of room, and are being tried again. */
bool host_transfers_await_room(const struct scheduler *s, const struct job *job);
/* `done` will not run. Takes NULL. */
void host_transfer_cancel(struct host_transfer *x);

void host_transfers_measure(const struct scheduler *s, struct metrics *m);
