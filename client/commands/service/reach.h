/* reach.h: a service belongs to the scheduler that took it, so these keep the session to that one. They
 * return a status, and have reported any but STATUS_DONE. */
#pragma once

#include "client/commands/shared/ask.h"

/* The operand NAME, and --owner. */
struct service_name {
    struct ticket ticket;
    struct option options[3];
};

#define WAIT_OPTION(out)                                                       \
    {                                                                          \
        "--wait", "TIME", parse_period, out,                                   \
            .help = "Wait this long for it to be ready, and fail if it is not" \
    }

void service_name_prepare(struct service_name *n);

/* Asks each scheduler until one has the service. `r` then holds it. */
int service_find(struct client *c, const struct ticket *ticket, struct reply *r);
/* Finds the scheduler that has the service, or else one to take it. `anyway` goes on though one that may have
 * it is silent. */
int service_choose_scheduler(struct client *c, const struct ticket *ticket, bool anyway);
/* Sends the query to that scheduler, waits up to `wait_ms` for the service to be ready, and prints how it is.
 */
int service_change(struct client *c, struct query q, int64_t wait_ms);
/* The same for a service that must exist. It closes the client. */
int service_find_and_change(struct client *c, struct query q, int64_t wait_ms);
