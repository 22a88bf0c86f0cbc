#include "common/base/vec.h"

#include <assert.h>
#include <string.h>

void *vec_grow(void *items, size_t n, size_t *capacity, size_t size)
{
    if (items && n < *capacity)
        return items;
    *capacity = n < 2 ? 4 : 2 * n;
    return alloc_resize(items, *capacity, size);
}

void vec_remove(void *items, size_t *n, size_t index, size_t size)
{
    assert(index < *n);
    char *at = (char *)items + index * size;
    memmove(at, at + size, (--*n - index) * size);
}

void vec_drop(void *items, size_t *n, const void *pointer)
{
    size_t i = *n - 1;
    while (memcmp((char *)items + i * sizeof pointer, &pointer, sizeof pointer) != 0)
        i--;
    vec_remove(items, n, i, sizeof pointer);
}

void sort(void *items, size_t n, size_t size, int (*compare)(const void *, const void *))
{
    if (n > 1)
        qsort(items, n, size, compare);
}

int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}
