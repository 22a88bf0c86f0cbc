/* host_counts.h: hosts' histograms as the rows of counts that EM groups. */
#pragma once

#include "common/method/group/counts.h"
#include "common/method/group/grouping.h"

/* A row for each host, with its resources side by side. An empty histogram counts as nothing free. */
struct counts host_counts(const struct grouping_host *const *hosts, size_t n);
