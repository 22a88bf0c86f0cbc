/* space.h: each owner's part of the scheduler's file store: how full it is, and the work that waits for it.
 * It keeps no list of blobs, so its memory does not grow with them. */
#pragma once

#include "common/tree/volume.h"
#include "snschedd/core/state.h"

typedef VEC(struct blob_ref) blob_list;

struct space_op;
typedef void space_op_fn(struct space_op *op);

/* Something to do on the store's volumes, off the event loop. */
struct space_op {
    struct work work;
    space_op_fn *run;     /* On another thread. */
    space_op_fn *prepare; /* Unless NULL, it has the space to itself, and this runs just before it. */
    space_op_fn *done;    /* The op is freed after it. It may be NULL. */
    void *context;
    size_t index;
    uint64_t transaction; /* It waits until the journal has stored this, or fails. */
    bool joins;           /* Several of these in a row run as one, chained by `next`. */
    uint64_t reserved;    /* What it may add to the space. */

    /* What it is about. blobs.h, streams.h and sweep.h say what each of theirs leaves here. */
    blob_list refs;
    struct buf data;
    uint64_t name, offset, size;
    bool careful;
    struct sweep *sweep;

    bool failed;
    enum obstacle obstacle;
    struct error why;

    /* The rest belongs to the store. */
    struct space *space;
    const struct volume *blobs, *streams;
    uint64_t grown;
    struct volume_room blobs_room, streams_room;
    struct space_op *next;
};

/* An upload or a transfer in progress, whose blobs no job refers to yet. */
struct space_hold {
    link_id link; /* 0 for a transfer. */
    const void *transfer;
    int64_t since_ms;
};

struct space {
    struct scheduler *scheduler;
    char owner[OWNER_SIZE];
    uint64_t used, reserved;
    VEC(struct space_op *) waiting;
    unsigned running;
    bool exclusive; /* What runs has the space to itself. */
    VEC(struct space_hold) holds;
    blob_list dropped; /* Trees that jobs no longer refer to. */
    int64_t sweep_at_ms, rests_until_ms;
};

/* What an owner's jobs refer to. */
struct holdings {
    blob_list trees;
    VEC(uint64_t) streams;
};

struct file_store {
    struct map by_owner;
    VEC(struct space *) spaces;
    size_t turn, waiting;
    VEC(struct space_op *) running;
    struct volume_room blobs_room, streams_room;
    int64_t room_seen_ms, sweep_at_ms;
    /* Returns false if it cannot tell for now. */
    bool (*list_holdings)(const struct scheduler *s, const char *owner, struct holdings *out);
    uint64_t refusals, sent_bytes, received_bytes;
};

struct file_store *file_store_create(void);
void file_store_destroy(struct file_store *store);
/* Starts the work whose turn has come. */
void file_store_run(struct scheduler *s);
void file_store_measure(const struct scheduler *s, struct metrics *m);

struct space *space_of(struct scheduler *s, const char *owner);
/* Takes over the op's lists. Ops of one space start in the order in which they come. */
struct space_op *space_add(struct space *space, struct space_op op);
/* Returns -1. */
int space_op_fail(struct space_op *op, enum obstacle obstacle);
/* What to tell a client of one that failed. */
struct answer space_op_answer(const struct space_op *op);

struct storage_use {
    uint64_t bytes, quota;
};
struct storage_use space_use(const struct scheduler *s, const char *owner);

/* Work that is done already may go a little past the limits that stop new work. */
enum storage_need { NEED_NEW_WORK, NEED_RESULTS };
/* Fails, with what the user can do about it, unless there is room for `bytes` more. */
int space_check_room(struct space *space, uint64_t bytes, bool is_stream, enum storage_need need,
                     struct error *err);

/* After a refusal: whether room may soon come by itself, so that it is worth trying again. `since_ms` is when
 * the refusals began, or 0. Who is `patient` waits far longer for a disk, but not for a quota. */
bool space_may_clear(const struct space *space, bool patient, int64_t *since_ms, int64_t now_ms);

/* While one lasts, no purge takes a blob that has been put or found since it began. */
void space_hold(struct space *space, link_id link, const void *transfer);
void space_release(struct space *space, link_id link, const void *transfer);
