/* timing.h: finds a trace's slots from the times of its rows. */
#pragma once

#include "common/os/trace/trace.h"

/* When one row's slot starts. */
struct stamp {
    int64_t time_s;
    uint32_t node, line;
};

/* Sets `first_slot` and `n_slots`, and `slot_s` and `origin_s` unless they are stated (not 0 and -1). A row
 * then belongs to the slot time_s / slot_s. Sorts the stamps by node and time. On failure `*line` is the
 * line at fault. */
int timing_infer(struct stamp *stamps, size_t n, struct trace *t, uint32_t *line, struct error *err);
