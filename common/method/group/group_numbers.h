/* group_numbers.h: numbers for new groups that change as little as they can. */
#pragma once

#include "common/method/group/grouping.h"

/* `labels`, each below `n_labels`, say which hosts go together now. Sets each host's `group`: a group takes
 * the old number that it shares most hosts with, the largest overlap first, and otherwise the lowest that is
 * left. Returns the number of groups. */
size_t group_numbers_assign(struct grouping_host *hosts, size_t n, const uint32_t *labels, size_t n_labels);
