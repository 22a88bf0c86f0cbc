/* site_use.h: what users have had of each gateway's hosts. A gateway stores nothing, so it leaves that here,
 * and gets it back when it connects. */
#pragma once

#include "snschedd/core/state.h"

void site_use_restore(struct scheduler *s, const struct saved *saved);
void site_use_hear(struct scheduler *s, const struct link *from, const struct site_state *state);
void site_use_share(struct scheduler *s, const struct link *with);
