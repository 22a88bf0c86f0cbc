/* owner.h: whether the host gives way to its owner, by the pause and the rules of the config. yielding.h
 * applies that to jobs. */
#pragma once

#include "cnagent/core/host.h"

void owner_sample(struct local_host *h, const struct owner_signs *signs);
/* Returns when time alone will next change anything. */
int64_t owner_catch_up(struct local_host *h);
void owner_pause(struct local_host *h, const char *by, int64_t for_ms);
void owner_resume(struct local_host *h, const char *by);
/* Sets the headroom's times, and its note if the host is paused. */
void owner_describe(const struct local_host *h, struct headroom *out);
