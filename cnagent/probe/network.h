/* network.h: the bandwidth left on the physical links under one interface, in the busier direction. A
 * bridge, a VLAN or a tunnel has a speed and counters of its own, but they say nothing about the wire. */
#pragma once

#include <net/if.h>

#include "cnagent/probe/probe.h"
#include "cnagent/probe/tree.h"

enum { NETWORK_LINKS_MAX = 64 };

struct network_link {
    char name[IF_NAMESIZE];
    uint64_t speed; /* Bits a second; 0 if it is unknown. */
    bool half_duplex;
    /* Links of one path share its traffic, as in a bond, and are neighbours in the list. Where there are
     * several paths, the traffic may take any one. */
    size_t path;
};

struct network_links {
    size_t n;
    struct network_link items[NETWORK_LINKS_MAX];
};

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
