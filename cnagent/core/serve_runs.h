/* serve_runs.h: the gateway's queries about runs. Any of them may be repeated, or come late. */
#pragma once

#include "cnagent/core/state.h"

void serve_tend(struct agent *a, struct reply_to to, struct packet *packet);
/* OP_READ and OP_FEED. */
void serve_flow(struct agent *a, struct reply_to to, const struct query *q);
void serve_resize(struct agent *a, struct reply_to to, const struct query *q);
