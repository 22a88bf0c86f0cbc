/* routes.h: shortest routes over the links that schedulers announce, and the queries that travel them. */
#pragma once

#include "common/daemon/node/relay.h"
#include "snschedd/core/state.h"

/* Where the answer to a query from another scheduler goes. */
struct relayed_query {
    link_id link;
    struct relay relay;
    struct answer_context context;
};

void routes_update(struct scheduler *s);
/* A link that is up, or 0. */
link_id routes_link_to(const struct scheduler *s, const struct identity *peer);
/* Sends a query to a gateway. `done` runs as for node_expect(). */
void routes_ask(struct scheduler *s, const struct identity *gateway, struct query q, int64_t timeout_ms,
                call_fn *done, void *context, size_t index);
/* The same, for a gateway or a parent beyond the table. */
void routes_follow(struct scheduler *s, const struct lead *lead, struct query q, int64_t timeout_ms,
                   call_fn *done, void *context, size_t index);
/* Sends an answer back along the route by which its query came. */
void routes_reply(struct scheduler *s, struct relayed_query *to, struct answer a);
/* Passes on a query or an answer. Returns true for a query that ends here, which the caller must answer. */
bool routes_relay(struct scheduler *s, const struct link *from, const struct relay *relay);
