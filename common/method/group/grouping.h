/* grouping.h: puts hosts with like histograms together. Slow: run it off the event loop. */
#pragma once

#include "common/model/hist.h"

struct grouping_host {
    struct hist hists[RESOURCE_COUNT]; /* Empty for a resource that the host lacks or has not yet measured. */
    uint64_t kind;                     /* Hosts of different kinds, such as GPU types, never share a group. */
    uint32_t group; /* In: its group last time, or 0, for a warm start. Out: its group now, from 1. */
};

/* Sets every host's `group`. There are at most `max_groups`, or one for each kind if that is more. A group
 * that mostly holds an old group's hosts keeps that group's number. Returns the number of groups. */
size_t grouping_run(struct grouping_host *hosts, size_t n, size_t max_groups, uint64_t seed);

/* `labels`, each below `n_labels`, say which hosts go together now. Sets each host's `group`: a group takes
 * the old number that it shares most hosts with, the largest overlap first, and otherwise the lowest that is
 * left. Returns the number of groups. */
size_t grouping_number(struct grouping_host *hosts, size_t n, const uint32_t *labels, size_t n_labels);

/* What summarising loses: the K-S distance from a host to its group's mean distribution, averaged over the
 * hosts and the resources that any of them has. */
double grouping_loss(const struct grouping_host *hosts, size_t n);
