/* bookings.h: the bandwidth that is booked on the links that this scheduler owns. */
#pragma once

#include "snschedd/core/routing/routes.h"
#include "snschedd/core/task/task.h"

void bookings_restore(struct scheduler *s, const struct booking *b);
void bookings_stored(struct scheduler *s, uint64_t transaction, const char *failure);
void bookings_free(struct scheduler *s);
void bookings_serve(struct scheduler *s, const struct relayed_query *from, const struct query *q);
/* As task_ask(), for an owner of links, which may be this scheduler. */
void bookings_ask(struct task *t, const struct identity *owner, struct query q, size_t index);
