/* network_links.h: the physical links that carry an interface's traffic. A bridge, a VLAN or a tunnel has a
 * speed and counters of its own, but they say nothing about the wire. */
#pragma once

#include <net/if.h>

#include "cnagent/probe/tree.h"
#include "common/base/text.h"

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

/* Links that are down are left out. If none is in sight, as in a container, it gives the interface itself,
 * with a speed only if that is physical. */
void network_links_find(struct tree *t, const char *interface, struct network_links *out);

/* The interface's folder in sysfs. */
struct phrase network_folder(const char *interface);
bool network_is_down(struct tree *t, const char *interface);
