/* standings.h: what the queue's order knows of each user: their recent use, which is stored, and their share,
 * which gateways state. */
#pragma once

#include "snschedd/core/state.h"

void standings_restore(struct scheduler *s, const struct saved *saved);
/* Stores what has changed, at most once a minute. */
void standings_save(struct scheduler *s);
/* The order follows its own site's shares or, while that has none, those of the first site that has. */
void standings_hear(struct scheduler *s, const char *owner, const char *site,
                    const struct share_terms *terms);
