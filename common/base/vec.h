/* vec.h: a growing array of any type. Zero is empty. Pushing may move the items. */
#pragma once

#include "common/base/alloc.h"

#define VEC(type)                \
    struct {                     \
        __typeof__(type) *items; \
        size_t n, capacity;      \
    }

/* Appends the value, which may be a compound literal. */
#define VEC_PUSH(v, ...)                                                               \
    do {                                                                               \
        (v)->items = vec_grow((v)->items, (v)->n, &(v)->capacity, sizeof *(v)->items); \
        (v)->items[(v)->n] = (__VA_ARGS__);                                            \
        (v)->n++;                                                                      \
    } while (0)

/* Keeps the order of the rest. */
#define VEC_REMOVE(v, index) vec_remove((v)->items, &(v)->n, index, sizeof *(v)->items)
/* Removes the last item that equals `pointer` from a list of pointers. There must be one. */
#define VEC_DROP(v, pointer) vec_drop((v)->items, &(v)->n, 1 ? (pointer) : (v)->items[0])
#define VEC_SORT(v, compare) sort((v)->items, (v)->n, sizeof *(v)->items, compare)
/* The item of a sorted array that matches the key, or NULL. bsearch may not be given an empty one. */
#define VEC_FIND(v, key, compare) \
    ((v)->n ? bsearch(key, (v)->items, (v)->n, sizeof *(v)->items, compare) : NULL)
#define VEC_FREE(v) (free((v)->items), (v)->items = NULL, (v)->n = (v)->capacity = 0)

/* `it` points at each item in turn. The body must not push or remove. */
#define VEC_EACH(it, v) \
    for (__typeof__(*(v)->items) *(it) = (v)->items; (it) && (it) != (v)->items + (v)->n; (it)++)

void *vec_grow(void *items, size_t n, size_t *capacity, size_t size) ALLOCATES;
void vec_remove(void *items, size_t *n, size_t index, size_t size);
void vec_drop(void *items, size_t *n, const void *pointer);
/* qsort that takes an empty array. */
void sort(void *items, size_t n, size_t size, int (*compare)(const void *, const void *));
int compare_doubles(const void *a, const void *b);
/* For SCOPED(): a vector starts with the pointer to its items. */
#define vec_free alloc_free_at

/* Adds a multiple of one array to another. It goes in fours, which the compiler turns into vector
 * instructions at -O2. */
static inline void add_scaled(double *restrict to, const double *restrict from, double factor, size_t n)
{
    size_t i = 0;
    for (; i + 4 <= n; i += 4) {
        to[i] += factor * from[i];
        to[i + 1] += factor * from[i + 1];
        to[i + 2] += factor * from[i + 2];
        to[i + 3] += factor * from[i + 3];
    }
    for (; i < n; i++)
        to[i] += factor * from[i];
}
