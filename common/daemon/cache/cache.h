/* cache.h: the blobs that a gateway or a host keeps of its users' inputs, so that they need not be sent
 * again. When it is over its size, those that were used longest ago go. Nothing in it is synced or verified:
 * whoever unpacks a blob verifies it. Its work runs off the event loop, one piece at a time and in order. */
#pragma once

#include "common/daemon/node/node.h"
#include "common/tree/volume.h"

struct cache_settings {
    const struct volume
        *volume;   /* It lasts as long as the node. With NULL, nothing may be asked of the cache. */
    uint64_t size; /* 0 for a share of its disk. */
};

struct cache_op {
    struct work work;
    void (*run)(struct cache_op *op);
    /* The op is freed after this. It may be NULL. */
    void (*done)(struct cache_op *op);
    void *context;
    bool owns_context; /* That is then freed with the op. */

    struct volume_path path, draft;
    char owner[OWNER_SIZE];
    VEC(struct blob_ref) refs;
    struct blob_piece piece;
    struct buf data;

    bool failed;
    enum obstacle obstacle;
    struct error why;

    /* The rest belongs to the cache. */
    struct cache *cache;
    struct cache_settings settings;
    int64_t spared_ms;
    bool may_trim, trimmed;
    uint64_t used, limit;
};

/* Its user sets the fields down to `needed_since_ms`, and the rest starts as zeroes. */
struct cache {
    struct node *node;
    const struct cache_settings *settings;
    unsigned disk_parts;     /* Its size by default is its disk's over this. */
    int64_t needed_since_ms; /* Unless 0, blobs that have been used since then stay, whatever its size. */

    VEC(struct cache_op *) ops; /* The first is running. */
    uint64_t used, limit;
    int64_t trimmed_ms; /* 0 until it has been measured. */
    uint64_t hits, misses;
};

/* In each of these, `then` has the op's `done` and `context`. */

/* Leaves the missing blobs in `refs`; or the trees that lack any. Those that are there count as used. */
void cache_find(struct cache *c, const char *owner, const struct blob_ref *refs, size_t n, bool are_trees,
                struct cache_op then);
/* One lease's pieces of a blob come in order. Leaves in `piece` the offset to go on from. */
void cache_write(struct cache *c, const struct ticket *lease, const struct blob_piece *piece,
                 struct cache_op then);
/* Leaves in `piece` what it asks for of a file of the volume. */
void cache_read(struct cache *c, struct volume_path path, const struct blob_piece *piece,
                struct cache_op then);
/* Removes a folder of the volume, and the files in it. */
void cache_remove(struct cache *c, struct volume_path folder);

/* Trims it if that is due. Call it now and then. */
void cache_tidy(struct cache *c);
/* What to answer after an op that failed. */
struct answer cache_op_answer(const struct cache_op *op);
void cache_measure(const struct cache *c, struct metrics *m);
/* No op may be running. */
void cache_free(struct cache *c);
