#include "gnaggd/core/summary.h"

/* Fewer levels than this an octave blur more than one more group could tell. */
enum { COARSEST_USEFUL = 4 };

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

void summary_regroup(struct regrouping *how, struct grouping_host *hosts, const struct member *members,
                     size_t n)
{
    how->limit = how->limit ? LESSER(how->limit, how->max_groups) : how->max_groups;
    for (;;) {
        size_t groups = grouping_run(hosts, n, how->limit, how->seed),
               bytes = bytes_needed(hosts, members, n);
        size_t fitting = groups * how->max_bytes / bytes;
        if (bytes <= how->max_bytes) {
            how->limit = fitting > groups + 1 ? GREATER(how->limit, fitting - 1) : how->limit;
            return;
        }
        if (groups > how->limit || how->limit == 1)
            return; /* There is one for each GPU type, and no fewer will do. */
        how->limit = GREATER(fitting, 1);
    }
}
