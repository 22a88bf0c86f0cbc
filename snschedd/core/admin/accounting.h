/* accounting.h: keeps the use of CPU at the site's hosts for CPU_USE_DAYS, and sums it for the site's
 * gateways. */
#pragma once

#include "snschedd/core/state.h"

struct accounting *accounting_create(void);
void accounting_destroy(struct accounting *acc);
void accounting_hear(struct scheduler *s, const struct site_state *state);
void accounting_serve(struct scheduler *s, const struct link *gateway, struct packet *packet);
int64_t accounting_run(struct scheduler *s);
