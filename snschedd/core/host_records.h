/* host_records.h: what the site's gateways know of their hosts. A scheduler stores it, so that it outlives a
 * gateway, and passes it on, so that each gateway knows what the others have granted. */
#pragma once

#include "snschedd/core/state.h"

void host_records_restore(struct scheduler *s, const struct saved *saved);
void host_records_hear(struct scheduler *s, const struct link *from, const struct site_state *state);
/* Call it before any query goes over a new link, so that a gateway grants nothing without the records. */
void host_records_share(struct scheduler *s, const struct link *with);
int64_t host_records_run(struct scheduler *s);
