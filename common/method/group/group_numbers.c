#include "common/method/group/group_numbers.h"

#include "common/base/vec.h"

/* The hosts that had an old number and have a new label. */
struct overlap {
    uint32_t old, label;
    size_t hosts;
};

static int by_pair(const void *a, const void *b)
{
    const struct overlap *x = a, *y = b;
    return x->old != y->old ? COMPARE(x->old, y->old) : COMPARE(x->label, y->label);
}

static int largest_first(const void *a, const void *b)
{
    const struct overlap *x = a, *y = b;
    return x->hosts != y->hosts ? COMPARE(y->hosts, x->hosts) : by_pair(a, b);
}

/* Returns how many there are, which is at most `n`. */
static size_t find_overlaps(const struct grouping_host *hosts, size_t n, const uint32_t *labels,
                            struct overlap *overlaps)
{
    for (size_t i = 0; i < n; i++)
        overlaps[i] = (struct overlap){hosts[i].group, labels[i], 1};
    sort(overlaps, n, sizeof *overlaps, by_pair);
    size_t found = 0;
    for (size_t i = 0; i < n; i++) {
        if (found && by_pair(&overlaps[found - 1], &overlaps[i]) == 0)
            overlaps[found - 1].hosts++;
        else
            overlaps[found++] = overlaps[i];
    }
    sort(overlaps, found, sizeof *overlaps, largest_first);
    return found;
}

static bool is_taken(const uint32_t *numbers, size_t n_labels, uint32_t number)
{
    for (size_t label = 0; label < n_labels; label++)
        if (numbers[label] == number)
            return true;
    return false;
}

size_t group_numbers_assign(struct grouping_host *hosts, size_t n, const uint32_t *labels, size_t n_labels)
{
    SCOPED_FREE uint32_t *numbers = alloc_array(n_labels, sizeof *numbers);
    SCOPED_FREE struct overlap *overlaps = alloc_array(n, sizeof *overlaps);
    size_t n_overlaps = find_overlaps(hosts, n, labels, overlaps), groups = 0;
    for (const struct overlap *o = overlaps; o < overlaps + n_overlaps; o++) {
        if (o->old && !numbers[o->label] && !is_taken(numbers, n_labels, o->old)) {
            numbers[o->label] = o->old;
            groups++;
        }
    }
    uint32_t lowest = 1;
    for (size_t i = 0; i < n; i++) {
        if (!numbers[labels[i]]) {
            while (is_taken(numbers, n_labels, lowest))
                lowest++;
            numbers[labels[i]] = lowest++;
            groups++;
        }
        hosts[i].group = numbers[labels[i]];
    }
    return groups;
}
