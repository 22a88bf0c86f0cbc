/* state.h: private to the scheduler's core. */
#pragma once

#include "common/daemon/node/relay.h"
#include "common/daemon/summary/own_notice.h"
#include "common/method/deadline/learned.h"
#include "snschedd/core/scheduler.h"

/* The latest notice from one gateway or scheduler. It is kept after it expires, so that an older one cannot
 * be played again, and so that a silent site can be named. */
struct entry {
    struct packet *flood, *content;
    const struct notice *notice;
    int64_t born_ms;
    bool expired, moved;
    bool spread; /* This notice came from beside, and has been passed on. One from a child is not. */
    bool through_child, is_region_member;
    bool below;             /* It is in the region: reached through a child, now or when it last could be. */
    char region[NAME_SIZE]; /* The last that a scheduler announced. */
    enum { STANDING_NEW, STANDING_ROUTED, STANDING_WITHDRAWN } standing; /* As last logged. */
    link_id first_link; /* 0 while there is no route to it. */
    const struct entry *previous;
    uint32_t hops;
    struct hardware_type *types; /* Those of the notice once a lease has moved them; else NULL. */
    /* restarts.c */
    uint32_t site_hosts;     /* At all its site's gateways. A host that is moving between two counts twice. */
    uint32_t awaited_hosts;  /* That count before the restart, to wait for briefly. */
    uint32_t expected_hosts; /* Its own count before the restart, which the site must come back to. */
    int64_t restarted_ms;
};

struct table {
    struct map by_origin;
    VEC(struct entry *) entries;
    struct order order;
    struct own_notice own;
    bool links_changed, routes_stale;
    bool has_doors; /* It knows of a parent, so there is more than the table. */
    int64_t told_ms, sweep_at_ms;
    int64_t passed_ms; /* When a lease first moved some entry's types; 0 if none has. */
};

struct watcher {
    link_id link;
    uint64_t call;
};

/* A configured parent that has been reached at least once. */
struct elder {
    char address[NOTE_SIZE];
    link_id link;
    struct parent parent;
};

struct scheduler {
    struct node *node;
    struct scheduler_settings settings;
    struct table table;
    VEC(struct elder) elders;
    VEC(struct region_member) awaited; /* Below it before it restarted, and not heard of since. */
    struct pacer pacer;                /* Of its region. */
    VEC(struct watcher) watchers;
    VEC(struct task *) tasks;
    VEC(struct task *) storing; /* Those that wait for their `batch`, and for nothing else. */
    int64_t started_wall_ms;
    size_t requests, polls; /* Tasks that a client waits for: for work, and for news of a job. */
    struct jobs *jobs;
    struct services *services;
    struct catalog *catalog;
    struct activity *activity;
    struct {
        struct map hosts; /* Of struct known_host. */
        int64_t sweep_at_ms;
    } site_state;
    struct map rates;
    struct map people; /* Of struct person, by owner. */
    VEC(struct booked *) bookings;
    size_t choosers;         /* Tasks with deadlines that are between their bids and their hold. */
    struct learned *learned; /* NULL until it is needed. */
};

/* Only for showing: it follows the boot clock from the start. */
static inline int64_t scheduler_wall_ms(const struct scheduler *s)
{
    return s->started_wall_ms + s->node->now_ms - s->node->started_ms;
}

/* family.c */
enum kin { KIN_NONE, KIN_GATEWAY, KIN_PEER, KIN_PARENT, KIN_CHILD };
/* KIN_NONE for a person, and for a link that is not up. */
enum kin family_kin(const struct link *link);
const char *family_region(const struct scheduler *s);
size_t family_parents(const struct scheduler *s, struct parent out[PARENTS_MAX]);
unsigned family_offer(void *core, const struct link *link, struct hello *hello);
void family_link_up(struct scheduler *s, const struct link *link);
void family_link_down(struct scheduler *s, const struct link *link);
void family_reload(struct scheduler *s);

/* Notices go sideways and up, never down. */
static inline bool kin_takes_notices(enum kin kin)
{
    return kin == KIN_PEER || kin == KIN_PARENT;
}

/* flood.c */
void flood_hear(struct scheduler *s, const struct link *from, struct packet *flood);
void flood_hear_delta(struct scheduler *s, const struct link *from, const struct delta *delta);
void flood_share(struct scheduler *s, link_id with);

/* table.c */
int64_t table_run(struct scheduler *s);
struct entry *table_find(const struct table *t, const struct identity *origin);
/* Whether the scheduler has run long enough to have heard of every site that it can reach. */
bool table_is_warm(const struct scheduler *s);
/* Whether it also reaches all that it has heard of, and all that it dials. */
bool table_is_whole(const struct scheduler *s);
/* Forgets what has expired of a site that was beside it, and is now reached through a parent. */
void table_found_elsewhere(struct scheduler *s, const char *site);
void table_free(struct table *t);
bool entry_is_gateway(const struct entry *e);
bool entry_is_reachable(const struct entry *e);
/* When it expires, or is then forgotten. */
int64_t entry_changes_at(const struct scheduler *s, const struct entry *e);
struct site_row entry_row(const struct scheduler *s, const struct entry *e);

/* restarts.c */
void entry_count_hosts(struct scheduler *s, struct entry *e, const struct notice *before);
/* Whether its site or region has fewer hosts than before it restarted, so that leases may be out of sight. */
bool entry_lacks_hosts(const struct scheduler *s, const struct entry *e);
/* Whether hosts that are running may still be on their way back to it. */
bool entry_is_rebuilding(const struct scheduler *s, const struct entry *e);

/* types.c */
/* Returns when it should next run. */
int64_t types_run(struct scheduler *s);
/* For an entry with an announcement. */
struct prospect types_prospect(const struct entry *e, const struct request *r);

/* region_members.c */
void region_members_restore(struct scheduler *s, const struct saved *saved);
/* After the routes. */
void region_members_update(struct scheduler *s);
void region_members_forget(struct scheduler *s, struct entry *e);
int64_t region_members_run(struct scheduler *s);

/* host_records.c */
void host_records_restore(struct scheduler *s, const struct saved *saved);
void host_records_hear(struct scheduler *s, const struct link *from, const struct site_state *state);
/* Before any query goes over a new link, so that a gateway grants nothing without it. */
void host_records_share(struct scheduler *s, const struct link *with);
int64_t host_records_run(struct scheduler *s);

/* health.c */
int health_of_scheduler(const void *core, struct error *err);
void health_measure_scheduler(const void *core, struct metrics *m);

/* notices.c */
int64_t notices_run(struct scheduler *s);

/* region.c */
/* After a change to an entry, or to its route. */
void region_note(struct scheduler *s, const struct entry *e);
int64_t region_due_at(const struct scheduler *s);
/* Returns whether there is something new to announce. */
bool region_merge(struct scheduler *s);
/* NULL unless it has children. */
const struct announcement *region_announced(const struct scheduler *s);

/* leads.c */
typedef VEC(struct lead) lead_list;
/* They borrow from the table. The first is the scheduler's own region, if it has one, with an empty route. */
void leads_list(struct scheduler *s, const struct query *q, lead_list *leads, struct arena *arena);
void leads_answer(struct scheduler *s, const struct link *from, const struct relay *relay);

/* routes.c */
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
/* Sends an answer back along the route that a query has come. */
void routes_reply(struct scheduler *s, struct relayed_query *to, struct answer a);
void routes_relay(struct scheduler *s, const struct link *from, const struct relay *relay);

/* events.c: the announcement log and those who watch it. */
void events_received(struct scheduler *s, const struct entry *e, const struct announcement *before,
                     const struct link *from);
void events_merged(struct scheduler *s);
void events_parent(struct scheduler *s, const struct parent *p, const char *event, const char *why);
void events_reachability(struct scheduler *s, struct entry *e);
void events_watch(struct scheduler *s, link_id link, uint64_t call);
void events_unwatch(struct scheduler *s, link_id link);
