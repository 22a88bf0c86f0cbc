/* serve_runs.h: the gateway's queries about runs. Any of them may be repeated, or come late. */
#pragma once

#include "cnagent/core/state.h"

void serve_tend(struct agent *a, struct reply_to to, struct packet *packet);
/* OP_READ and OP_FEED. */
void serve_flow(struct agent *a, struct reply_to to, const struct query *q);
void serve_resize(struct agent *a, struct reply_to to, const struct query *q);
/* Once a run has started, cuts a lease that was extended for its inputs to the time that its job asked for.
 */
void serve_begin_term(struct agent *a, struct hosted_run *r);
