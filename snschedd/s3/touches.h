/* touches.h: when objects were last written or touched. S3 can change an object's time only by copying it, so
 * this is kept in memory, for at least a day or a million objects. Any thread may use it. */
#pragma once

#include <pthread.h>

#include "common/base/arena.h"
#include "common/base/idmap.h"

struct touch {
    uint64_t size; /* 0 for an object that is not known. */
    int64_t at_ms;
};

struct touch_generation {
    struct idmap by_path;
    struct arena arena;
    int64_t since_ms;
};

/* The user initialises the lock, and the rest starts as zeroes. */
struct touches {
    pthread_mutex_t lock;
    struct touch_generation newer, older;
};

/* A size of 0 forgets the object. */
void touches_note(struct touches *t, const char *path, uint64_t size);
struct touch touches_find(struct touches *t, const char *path);
void touches_free(struct touches *t);
