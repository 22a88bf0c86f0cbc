/* traffic_meter.h: counts what passes between schedulers and gateways, on every link that it crosses.
 * Signatures and certificates count at their real size. */
#pragma once

#include "sim/world/world.h"

struct traffic_meter {
    uint64_t notice_bytes, query_bytes;

    /* Of one request, which the caller clears. */
    struct trail {
        unsigned parents, climbs; /* Asked for leads; and of those, climbed to. */
        unsigned gateways;        /* Asked to hold, beside the origin's own. */
        size_t hops;              /* Schedulers passed on the way to the last that was asked to hold. */
    } trail;
};

/* For a world's `tap`, with a traffic meter as its context. */
bool traffic_meter_tap(void *context, struct machine *from, struct machine *to, struct bytes frame);
/* A notice as it would cross a link whole. */
size_t traffic_meter_whole_bytes(const struct sealed *notice);
