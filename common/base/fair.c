#include "common/base/fair.h"

#include "common/base/vec.h"

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

uint64_t fair_limit(uint64_t *sizes, size_t n, uint64_t total)
{
    sort(sizes, n, sizeof *sizes, ascending);
    for (size_t i = 0; i < n; i++) {
        uint64_t share = total / (n - i);
        if (sizes[i] > share)
            return share;
        total -= sizes[i];
    }
    return UINT64_MAX;
}
