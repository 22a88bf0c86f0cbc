/* uses.h: what runs use. It is read at the moment of the host's sample, since the two are compared. */
#pragma once

#include "cnagent/runner/follow.h"
#include "cnagent/runner/proc.h"

struct run_uses {
    int64_t sampled_ms; /* 0 before the first sample. */
    VEC(struct run_use) last;
    unrelated_list unrelated;
};

void uses_sample(struct run_uses *u, struct follower *all);
