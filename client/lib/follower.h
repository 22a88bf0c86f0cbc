/* follower.h: stays with a job until it has ended, through restarts of the daemons. It waits only to connect.
 * Its user polls follower_descriptor(), and calls follower_post() and follower_receive() in turn. */
#pragma once

#include "client/lib/session.h"
#include "common/api/job/reader.h"

/* A selection of no run, for following a job without its output. */
#define NO_RUNS ((struct selection){EVERY, INT64_MAX})

enum cancel_level { CANCEL_NONE, CANCEL_INTERRUPT, CANCEL_STOP };

/* The user sets the fields down to `signals` and the reader's options, and the rest starts as zeroes. Remarks
 * go to the reader's `note`, some with no run. */
struct follower {
    struct session *session; /* It is pinned to the job's scheduler. */
    bool for_person;         /* Adds remarks that a script would not expect among the job's stderr. */
    void (*progress)(void *context, const struct job *job); /* Runs after each change. It may be NULL. */
    void *context;
    int64_t until_ms; /* On the boot clock. No connection is tried after it. */
    enum cancel_level cancel_wanted;
    VEC(uint32_t) signals; /* Those that are yet to be passed on, oldest first. */

    struct reader reader;
    const struct job *job; /* NULL until it has been heard of. */
    bool failed;
    struct error trouble;

    bool connected, told_lost, told_queued;
    int64_t connect_ms, lost_ms;
    struct repeated_query job_query, signal_query, cancel_query;
    enum cancel_level cancel_sent, cancel_confirmed;
    struct reply arriving, latest; /* `latest` holds `job`. */
    uint32_t last_round;
    VEC(const struct run *) untold; /* Runs that have been read, and whose end is yet to be remarked on. */
};

/* Sends what is due, but no read unless the output has room. Returns when to call it again at the latest. */
int64_t follower_post(struct follower *f, bool has_room);
/* -1 while there is no connection. */
int follower_descriptor(const struct follower *f);
void follower_receive(struct follower *f);
void follower_free(struct follower *f);
