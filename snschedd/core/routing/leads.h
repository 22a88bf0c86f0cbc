/* leads.h: what a parent says when asked whom else to ask. A lead is a gateway or another parent, with a
 * route to it. The origin signs its own query for each gateway, so a parent can do no more than any relay. */
#pragma once

#include "snschedd/core/routing/routes.h"

typedef VEC(struct lead) lead_list;

/* The leads borrow from the table. The first is the scheduler's own region, if it has one, with an empty
 * route. */
void leads_list(struct scheduler *s, const struct query *q, lead_list *leads, struct arena *arena);
void leads_answer(struct scheduler *s, struct relayed_query *to, const struct query *q);
