/* merger.h: merges groups that route no better apart. EM tells hosts apart wherever their histograms differ,
 * but a scheduler only wants to know whether a request will fit, and about how many hosts there are for it.
 *
 * So trial requests are put to the groups as a scheduler would put them, and the answers are compared with
 * the hosts' own histograms. The routing error is the mean difference, from 0 to 1. */
#pragma once

#include "common/daemon/summary/sums.h"

/* Starts from the hosts' groups, of which there must be one at least. `before` has each host's group in the
 * last announcement, or 0. Groups that were one there have `margin` taken off their rise. It keeps no
 * argument. */
struct merger *merger_create(const struct grouping_host *hosts, const struct member *members,
                             const uint32_t *before, size_t n, double margin);
void merger_destroy(struct merger *m);

size_t merger_groups(const struct merger *m);
/* Merges the two groups of one kind for which the routing error rises least, if it rises by less than `most`.
 * Returns whether it did. */
bool merger_step(struct merger *m, double most);
/* Gives hosts that go together the same label. Returns a number above all labels. */
size_t merger_labels(const struct merger *m, uint32_t *labels);
