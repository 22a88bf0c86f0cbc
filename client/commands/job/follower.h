/* follower.h: private to follow.c and streams.c. */
#pragma once

#include "client/commands/job/follow.h"
#include "client/commands/job/outlet.h"
#include "common/base/map.h"

#define POLL_MS (10 * SECOND_MS)

/* A query that is repeated. */
struct errand {
    uint64_t call; /* 0 while none is out. */
    int64_t due_ms;
};

struct part {
    struct run run;
    struct errand read;
    uint64_t offsets[STREAM_COUNT];
    struct mixer_input inputs[STREAM_COUNT];
    int64_t failing_ms;
};

struct feeder {
    struct part *to;
    struct errand errand;
    struct buf data;
    uint64_t offset; /* Of `data`. */
    bool at_end, closed;
};

struct follower {
    struct client *client;
    struct following how;
    bool connected;
    int64_t connect_ms, lost_ms;
    bool complained, told_queued, failed;
    struct error trouble;

    struct errand look;
    uint64_t seen;
    VEC(struct packet *) pages; /* Of its answer, whose last part has the job. */
    struct packet *latest;      /* It holds `job`. */
    const struct job *job;

    struct map parts;
    VEC(struct part *) unread, untold;
    uint32_t last_round;
    size_t reading;
    struct outlets outlets;
    bool incomplete;
    struct feeder feeder;

    struct errand signal;
    VEC(uint32_t) signals; /* Those that are yet to be passed on, oldest first. */
    struct errand cancel;
    enum { CANCEL_NONE, CANCEL_INTERRUPT, CANCEL_STOP } wanted, sent, confirmed;
};

/* follow.c */
/* Sends it if the errand is due. Returns whether it did. */
bool follower_post(struct follower *f, struct errand *e, struct query q);
/* On stderr, after the output so far. */
void follower_say(struct follower *f, const char *format, ...) PRINTF_LIKE(2);

/* streams.c */
void streams_note_run(struct follower *f, const struct run *run);
/* Returns when it next has something to send. */
int64_t streams_post(struct follower *f);
void streams_hear(struct follower *f, const struct answer *a);
void streams_reset(struct follower *f);
bool streams_want_input(const struct follower *f);
void streams_read_input(struct follower *f);
void streams_free(struct follower *f);
