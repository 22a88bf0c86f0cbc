/* events.h: the announcement log's lines, which also go to clients that watch. */
#pragma once

#include "snschedd/core/state.h"

void events_received(struct scheduler *s, const struct entry *e, const struct announcement *before,
                     const struct link *from);
void events_merged(struct scheduler *s);
void events_parent(struct scheduler *s, const struct parent *p, const char *event, const char *why);
void events_reachability(struct scheduler *s, struct entry *e);
void events_watch(struct scheduler *s, link_id link, uint64_t call);
void events_unwatch(struct scheduler *s, link_id link);
