/* counts.h: what a node has done since it started, for its metrics. Zero is empty. */
#pragma once

#include "common/base/vec.h"
#include "common/daemon/metrics/metrics.h"
#include "common/model/query.h"

enum { ANNOUNCEMENT_EVENTS = 5 };

struct op_counts {
    enum op op;
    uint64_t outcomes[OUTCOME_COUNT];
    struct latencies latencies;
};

struct node_counts {
    VEC(struct op_counts) ops; /* Only those that it has seen. */
    uint64_t announcements[ANNOUNCEMENT_EVENTS];
    uint64_t bytes_in, bytes_out;
    uint64_t links_lost, store_failures;
};

/* Its metrics start at zero, so that Prometheus sees the first request as a rise. */
struct op_counts *counts_of_op(struct node_counts *c, enum op op);
/* Does nothing for a part that is not the last. */
void counts_answer(struct node_counts *c, enum op op, const struct answer *a, int64_t took_ms);
/* By the first word of a line of the announcement log. */
void counts_announcement(struct node_counts *c, const char *line);
void counts_measure(const struct node_counts *c, struct metrics *m);
