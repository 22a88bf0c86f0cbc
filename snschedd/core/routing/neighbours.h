/* neighbours.h: which neighbours are peers, parents and children. A child says what it is in its hello. */
#pragma once

#include "snschedd/core/state.h"

enum relation { RELATION_NONE, RELATION_GATEWAY, RELATION_PEER, RELATION_PARENT, RELATION_CHILD };

/* RELATION_NONE for a person, and for a link that is not up. */
enum relation link_relation(const struct link *link);
size_t neighbours_parents(const struct scheduler *s, struct parent out[PARENTS_MAX]);
unsigned neighbours_offer(void *core, const struct link *link, struct hello *hello);
void neighbours_link_up(struct scheduler *s, const struct link *link);
void neighbours_link_down(struct scheduler *s, const struct link *link);
void neighbours_reload(struct scheduler *s);

/* Notices go sideways and up, never down. */
static inline bool relation_takes_notices(enum relation relation)
{
    return relation == RELATION_PEER || relation == RELATION_PARENT;
}
