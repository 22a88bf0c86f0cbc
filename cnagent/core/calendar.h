/* calendar.h: what the host could promise in each hour of the coming week. That takes a quote for each, so it
 * is worked out a few hours at a time, between other events, and kept for a while. */
#pragma once

#include "cnagent/core/state.h"

void calendar_serve(struct agent *a, struct reply_to to, struct packet *packet);
/* Returns when it should next run. */
int64_t calendar_run(struct agent *a);
void calendar_free(struct agent *a);
