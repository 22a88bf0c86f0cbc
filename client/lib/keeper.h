/* keeper.h: a process that keeps a command's connection open for a moment, and lends it to the next command,
 * which then needs no TLS of its own. It has one borrower at a time. If that one dies it closes the
 * connection, so a scheduler sees what it would have seen without it. */
#pragma once

#include "client/lib/keeper_socket.h"
#include "common/os/connection.h"

/* What a borrower would have learnt from its certificate and the scheduler's hello. */
struct loan {
    struct identity user;
    int64_t heartbeat_ms;
    uint64_t last_call; /* No earlier borrower has used a higher one. */
};

/* NULL if no keeper is free. Closing the result ends the keeper's connection too. */
struct connection *keeper_borrow(const struct keeper_key *key, struct loan *out);
/* Call it before closing a borrowed connection, to leave it open for the next. */
void keeper_give_back(struct connection *borrowed);
/* Forks a keeper, which ends once nobody has come for `idle_ms`, and lends nothing after `until_ms`. The
 * caller must then close the connection, and not use it. */
void keeper_start(const struct keeper_key *key, struct connection *c, struct loan loan, int64_t idle_ms,
                  int64_t until_ms);
