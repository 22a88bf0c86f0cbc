#include "gnaggd/core/summary.h"

#include <math.h>

#include "gnaggd/core/merger.h"

/* Fewer levels than this an octave blur more than one more group could tell. */
enum { COARSEST_USEFUL = 4 };

/* Each change of groups is an announcement, so a group is parted only for far more than keeps two apart. */
#define MARGIN_IN_GAINS 5

static size_t bytes_needed(const struct grouping_host *hosts, const struct member *members, size_t n)
{
    SCOPED(summary_free) struct summary s = {0};
    for (size_t i = 0; i < n; i++)
        summary_add(&s, &hosts[i], &members[i]);
    SCOPED(arena_free) struct arena arena = {0};
    struct announcement a = {.hosts = (uint32_t)n, .slot_s = 60, .loss = 1, .why = "ceiling-down"};
    summary_build(&s, COARSEST_USEFUL, &a, &arena);
    return announcement_bytes(&a);
}

/* Groups keep the numbers that they were announced with. */
static void take_groups(const struct merger *m, struct grouping_host *hosts, const uint32_t *before, size_t n)
{
    SCOPED_FREE uint32_t *labels = alloc_array(n, sizeof *labels);
    size_t n_labels = merger_labels(m, labels);
    for (size_t i = 0; i < n; i++)
        hosts[i].group = before[i];
    grouping_number(hosts, n, labels, n_labels);
}

void summary_regroup(const struct regrouping *how, struct grouping_host *hosts, const struct member *members,
                     uint32_t *clusters, size_t n)
{
    if (!n)
        return;
    SCOPED_FREE uint32_t *before = alloc_array(n, sizeof *before);
    for (size_t i = 0; i < n; i++) {
        before[i] = hosts[i].group;
        hosts[i].group = clusters[i];
    }
    grouping_run(hosts, n, how->max_groups, how->seed);
    for (size_t i = 0; i < n; i++)
        clusters[i] = hosts[i].group;

    struct merger *m = merger_create(hosts, members, before, n, MARGIN_IN_GAINS * how->gain);
    for (bool merged = how->gain > 0; merged;)
        merged = merger_step(m, how->gain);
    /* Each GPU type keeps a group, whatever the budget. */
    for (size_t groups = 0; groups != merger_groups(m);) {
        groups = merger_groups(m);
        take_groups(m, hosts, before, n);
        size_t fitting = groups * how->max_bytes / bytes_needed(hosts, members, n);
        for (bool merged = true; merged && merger_groups(m) > fitting;)
            merged = merger_step(m, INFINITY);
    }
    merger_destroy(m);
}
