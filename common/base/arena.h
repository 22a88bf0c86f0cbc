/* arena.h: many allocations that end together. Zero is empty and has no limit. */
#pragma once

#include "common/base/base.h"

struct arena {
    struct arena_block *last;
    size_t used;
    size_t limit; /* Bytes; 0 for none. */
};

/* Gives an empty arena some memory to use first, which stays the caller's and must outlive it. */
void arena_lend(struct arena *a, max_align_t *memory, size_t bytes);
/* Zeroed. NULL only when it would pass the limit. */
void *arena_try(struct arena *a, size_t bytes);
/* The same for memory that the caller fills. */
void *arena_try_raw(struct arena *a, size_t bytes);
/* For an arena without a limit. */
void *arena_array(struct arena *a, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *a, const void *from, size_t bytes) __attribute__((returns_nonnull));
void arena_free(struct arena *a);
