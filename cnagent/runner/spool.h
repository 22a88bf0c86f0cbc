/* spool.h: a stream of output on disk, as files named by the offset of their first byte: out.0, out.4194304.
 * They are only appended to and removed whole, so a reader needs no lock and a crash leaves no wrong byte. */
#pragma once

#include "cnagent/core/orders.h"
#include "common/base/vec.h"

struct spool {
    int folder;
    enum stream stream;
    uint64_t cap;
    bool attached;     /* Then nothing at or after `consumed` is removed. */
    uint64_t consumed; /* Set it through spool_consume(). */
    uint64_t spare;    /* The disk counts as full once it has no more free than this. */
    bool waits;        /* On a full disk, drop nothing. */
    bool refused;      /* Set each time that the disk is found full. */
    struct buf held;   /* On a full disk: what waits for room. */
    uint64_t size;     /* All that was appended, except what is held. */
    uint64_t lost;     /* The part of `size` that the disk did not take. */
    int lost_to;       /* The errno of the last failed write. */
    VEC(uint64_t) starts;
    bool open; /* Whether `fd` is the last file, and ends at `size`. */
    int fd;
};

/* How much may be added without passing the cap with unread output. */
size_t spool_room(const struct spool *s);
void spool_append(struct spool *s, const char *data, size_t size);
void spool_consume(struct spool *s, uint64_t offset);
/* Stores as much of what is held as now fits. */
void spool_retry(struct spool *s);
/* Counts what is held as lost. */
void spool_give_up(struct spool *s);
void spool_sync(const struct spool *s);

/* Puts up to CHUNK_MAX bytes in `out`, from `*offset` or else from the first kept byte after it, to which it
 * moves `*offset`. Only the last `keep` bytes count, unless that is 0. Returns the end of what is on disk, or
 * UINT64_MAX if that cannot be told. */
uint64_t spool_read(int folder, enum stream stream, uint64_t keep, uint64_t *offset, struct buf *out);
/* Of both streams. */
uint64_t spool_bytes_kept(int folder);
