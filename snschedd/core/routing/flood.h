/* flood.h: spreads notices. One is passed on only when it is newer than the one held, so a cycle carries it
 * once. A child's notice stops here, and is merged into the region. */
#pragma once

#include "snschedd/core/state.h"

void flood_hear(struct scheduler *s, const struct link *from, struct packet *flood);
void flood_hear_delta(struct scheduler *s, const struct link *from, const struct delta *delta);
/* Sends a new neighbour the notices that are held. */
void flood_share(struct scheduler *s, link_id with);
/* Sends the scheduler's own notice, with its links, parents and region, if that is due. Returns when it next
 * is. */
int64_t notices_run(struct scheduler *s);
