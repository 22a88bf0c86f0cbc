/* network.h: the bandwidth left on the physical links under one interface, in the busier direction. */
#pragma once

#include "cnagent/probe/network_links.h"
#include "cnagent/probe/probe.h"

/* Routes and link speeds seldom change, and asking a driver can be slow. */
enum { NETWORK_REFRESH_S = 30 };

struct network_gauge {
    char name[IF_NAMESIZE]; /* "" while there is no default route. */
    bool follows_route;
    uint64_t stated_speed;
    double refresh_at_s;
    struct network_links links;
    /* For each link. */
    struct network_counters {
        bool sampled;
        uint64_t received, sent;
    } counters[NETWORK_LINKS_MAX];
};

/* Fails if the settings name an interface that is not there. */
int network_gauge_start(struct network_gauge *g, struct tree *t, const struct probe_settings *settings,
                        struct error *err);
/* Interfaces come and go, so trouble is no error: it leaves the network unknown. */
void network_gauge_read(struct network_gauge *g, struct tree *t, double now_s, double elapsed_s,
                        struct probe_reading *out);
