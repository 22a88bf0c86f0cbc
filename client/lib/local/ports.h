/* ports.h: loopback ports for a cluster's gateways and schedulers. */
#pragma once

#include "client/lib/local/cluster.h"

bool port_is_free(uint16_t port);
/* Gives a port that is free now and that no member of `c` has. It lies below the ephemeral range, so
 * that no outgoing connection takes it while the daemon is stopped. */
int port_choose(const struct cluster *c, uint16_t *out, struct error *err);
