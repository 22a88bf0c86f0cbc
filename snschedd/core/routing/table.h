/* table.h: the latest notice of each gateway and scheduler that is beside or below this one. */
#pragma once

#include "common/daemon/node/node.h"
#include "common/daemon/summary/own_notice.h"

struct scheduler;

/* An entry is kept after it expires, so that an older notice cannot be replayed and a silent site can be
 * named. */
struct entry {
    struct packet *flood, *content;
    const struct notice *notice;
    int64_t born_ms;
    bool expired;
    bool moved;  /* It has expired, and its site was found through a parent, or is a peer no more. */
    bool spread; /* The notice did not come from a child, so it has been passed on. */
    bool through_child, is_region_member;
    bool below;             /* It is in this scheduler's region: its last route went through a child. */
    char region[NAME_SIZE]; /* The region that it last announced, if it is a scheduler. */
    enum { STANDING_NEW, STANDING_ROUTED, STANDING_WITHDRAWN } standing; /* What was last logged of it. */
    link_id first_link;           /* 0 while there is no route to it. */
    const struct entry *previous; /* The hop before it on its route. */
    uint32_t hops;
    struct hardware_type *types; /* The notice's types less the leases granted since, or NULL. */

    /* Gateways and parents store nothing of their hosts, so only those above can tell that some are missing
     * after a restart. */
    uint32_t site_hosts;     /* The hosts at all of its site's gateways. One that is moving counts twice. */
    uint32_t awaited_hosts;  /* That count before its restart. Requests wait briefly for it. */
    uint32_t expected_hosts; /* Its own count before its restart, which the site must come back to. */
    bool expected_in_cycle;  /* That count was made knowing of a cycle of parents. */
    int64_t restarted_ms;
};

struct table {
    struct map by_origin;
    VEC(struct entry *) entries;
    VEC(struct region_member)
    awaited; /* They were below it before it restarted, and have been silent since. */
    struct order order;
    struct own_notice own;
    bool links_changed, routes_stale;
    bool has_parents; /* It knows of a parent, so there may be sites that are not in the table. */
    int64_t sent_ms, sweep_at_ms;
    int64_t passed_ms; /* When a lease was first counted against some entry's types, or 0. */
};

struct entry *table_find(const struct table *t, const struct identity *origin);
/* Whether the scheduler has run long enough to have heard of every site that it can reach. */
bool table_is_warm(const struct scheduler *s);
/* Whether it also reaches all that it has heard of, and all that it dials. */
bool table_is_whole(const struct scheduler *s);
/* Forgets the expired entries of a site that was beside it, and is now reached through a parent. */
void table_found_elsewhere(struct scheduler *s, const char *site);
/* Forgets the sites that were another organisation's under `before`, and are not now. They are not missing.
 */
void table_drop_former_peers(struct scheduler *s, const struct access *before);
/* Expires and forgets the entries that are due. */
void table_sweep(struct scheduler *s);
void table_free(struct table *t);

bool entry_is_gateway(const struct entry *e);
bool entry_is_reachable(const struct entry *e);
/* When it expires or, if it has, when it is forgotten. */
int64_t entry_changes_at(const struct scheduler *s, const struct entry *e);
struct site_row entry_row(const struct scheduler *s, const struct entry *e);
void entry_count_hosts(struct scheduler *s, struct entry *e, const struct notice *before);
/* Whether its site or region has fewer hosts than before it restarted, so that leases may be out of sight. */
bool entry_lacks_hosts(const struct scheduler *s, const struct entry *e);
/* Whether hosts that are running may still be reconnecting to it. */
bool entry_is_rebuilding(const struct scheduler *s, const struct entry *e);

/* A parent stores the names of the gateways and regions below it. Nobody else has them all, so after a
 * restart nobody else could tell that one is missing, with its hosts and their leases. */
void region_members_restore(struct scheduler *s, const struct saved *saved);
/* Call it after the routes have changed. */
void region_members_update(struct scheduler *s);
int64_t region_members_run(struct scheduler *s);
