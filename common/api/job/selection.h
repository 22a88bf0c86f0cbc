/* selection.h: which of a job's runs are wanted. */
#pragma once

#include "common/model/job.h"

enum { EVERY = -1 };

struct selection {
    int64_t index, rank;
};

static inline bool selection_has(struct selection s, const struct run *run)
{
    return (s.index == EVERY || s.index == run->index) && (s.rank == EVERY || s.rank == run->rank);
}

int selection_check(struct selection s, const struct job *job, struct error *err);
/* Whether they may run side by side. */
bool selection_is_several(struct selection s, const struct job *job);

parse_fn parse_selected; /* int64_t */
