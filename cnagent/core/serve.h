/* serve.h: the gateway's queries. Those about runs are in serve_runs.h. */
#pragma once

#include "cnagent/core/state.h"

void serve_query(struct agent *a, link_id link, struct packet *packet);
/* Sends the answers that waited for transactions up to that one. */
void serve_stored(struct agent *a, uint64_t transaction, const char *failure);
