/* standin.h: hosts that are no more than their reports, for a million of them. Each has a link to a real
 * gateway, and speaks the protocol. It grants by its histogram alone, and never fails.
 */
#pragma once

#include "sim/world/world.h"

struct standin {
    struct machine *gateway;
    link_id link;
    struct amounts size, free;
    struct amounts quote; /* At 95%. */
    struct hardware hardware;
    VEC(struct lease) leases;
};

/* Makes room at a gateway that is running. */
void standins_create(struct machine *gateway, size_t n);
void standin_join(struct machine *gateway, size_t index, struct amounts size, struct amounts free,
                  const struct hist hists[RESOURCE_COUNT], const struct hardware *hardware);
const struct standin *standin_named(const struct machine *gateway, const char *host);
bool standin_fits(const struct standin *s, const struct demand *d);

/* For machine.c. Returns whether the effect was for one of them. */
bool standins_take(struct machine *gateway, const struct effect *e, const char *bytes);
void standins_free(struct machine *gateway);
