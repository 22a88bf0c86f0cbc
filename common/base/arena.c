#include "common/base/arena.h"

#include <assert.h>
#include <stdalign.h>
#include <string.h>

#include "common/base/alloc.h"

struct arena_block {
    struct arena_block *previous;
    size_t size, used;
    bool lent;
    alignas(max_align_t) char bytes[];
};

void arena_lend(struct arena *a, max_align_t *memory, size_t bytes)
{
    assert(!a->last && bytes > sizeof *a->last);
    a->last =
        memcpy(memory, &(struct arena_block){.size = bytes - sizeof *a->last, .lent = true}, sizeof *a->last);
}

void *arena_try_raw(struct arena *a, size_t bytes)
{
    if (a->limit && (bytes > a->limit || a->used + bytes > a->limit))
        return NULL;
    bytes = (bytes + alignof(max_align_t)) & ~(alignof(max_align_t) - 1);
    if (!a->last || a->last->size - a->last->used < bytes) {
        size_t size = bytes + LESSER(a->used + 768, 65536);
        struct arena_block *block = alloc_resize(NULL, 1, sizeof *block + size);
        *block = (struct arena_block){.previous = a->last, .size = size};
        a->last = block;
    }
    char *memory = a->last->bytes + a->last->used;
    a->last->used += bytes;
    a->used += bytes;
    /* Text that is copied in ends in a NUL. */
    memset(memory + bytes - alignof(max_align_t), 0, alignof(max_align_t));
    return memory;
}

void *arena_try(struct arena *a, size_t bytes)
{
    void *memory = arena_try_raw(a, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void *arena_array(struct arena *a, size_t count, size_t size)
{
    assert(!size || count < SIZE_MAX / 2 / size);
    void *memory = arena_try(a, count * size);
    if (!memory)
        abort();
    return memory;
}

void *arena_copy(struct arena *a, const void *from, size_t bytes)
{
    void *copy = arena_try_raw(a, bytes);
    if (!copy)
        abort();
    return bytes ? memcpy(copy, from, bytes) : copy;
}

void arena_free(struct arena *a)
{
    while (a->last) {
        struct arena_block *previous = a->last->previous;
        if (!a->last->lent)
            free(a->last);
        a->last = previous;
    }
    a->used = 0;
}
