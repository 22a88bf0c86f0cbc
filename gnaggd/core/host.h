/* host.h: what one host last reported. */
#pragma once

#include "gnaggd/core/gateway.h"
#include "gnaggd/core/summary.h"

struct known_lease {
    struct lease lease;
    int64_t until_ms;
    struct host *host;
    int64_t heard_ms;
    double weight; /* The cores that it counts as against its owner's share. */
};

typedef VEC(struct known_lease *) lease_list;

static inline int64_t known_lease_lead_ms(const struct known_lease *k, int64_t now_ms)
{
    return k->lease.demand.lead_ms ? GREATER(k->heard_ms + k->lease.demand.lead_ms - now_ms, 0) : 0;
}

/* What a histogram reaches at one availability. Zero is none. */
struct sustained {
    double availability;
    uint64_t amount;
};

enum { SUSTAINED_KEPT = 7 }; /* By whole percent, so that 90, 95, 99 and 100 each have their own. */

/* A quote that fell short of a request. It also bounds those for longer, or at a higher availability. */
struct shortfall {
    int64_t duration_ms; /* 0 if the entry is unused. */
    double availability;
    struct amounts quote;
};

enum { SHORTFALLS_KEPT = 4 };

/* What a host is likely to quote. It is worked out when needed, and only orders the hosts. */
struct likely_quotes {
    struct sustained sustained[RESOURCE_COUNT][SUSTAINED_KEPT];
    struct shortfall shortfalls[SHORTFALLS_KEPT]; /* The latest first. */
};

/* What queues have asked of a host. Schedulers are known by a digest of their identity. */
struct host_turn {
    uint64_t counted_cpu; /* What its leases take, with a core for each queued job that has none. */
    uint64_t called;      /* The scheduler that has been called to take room that came free. */
    char called_for[OWNER_SIZE];
    int64_t freed_ms, called_until_ms;
    uint64_t reservation; /* The last that was passed on. */
    int64_t reserved_since_wall_ms;
};

struct counted_type {
    struct hardware_type type;
    uint32_t hosts_at[RESOURCE_MEMORY + 1][LEVEL_COUNT]; /* By the level of their room. */
};

struct host {
    char name[NAME_SIZE];
    enum host_state state; /* HOST_UNKNOWN until its first report. */
    link_id link;
    int64_t silent_since_ms, heard_ms;
    struct inventory inventory; /* It owns the labels. */
    struct headroom headroom;
    struct expected expected;
    bool foresees; /* An older agent sends no forecast. */
    struct usual_week week;
    int64_t week_ms; /* When it was made; 0 for an agent that takes no leases that start later. */
    struct rating rating;
    struct counted_type *type;                 /* NULL unless it serves and is rated. */
    struct totals totals;                      /* What it adds to that type. */
    uint16_t room_levels[RESOURCE_MEMORY + 1]; /* Likewise. */
    struct amounts asked;                      /* Holds on their way to it, so that a burst spreads out. */
    uint32_t gpus_asked;
    uint64_t mark; /* Equal to the index's last mark if it is on the shortlist that is being made. */
    size_t rank_place;
    struct likely_quotes likely;
    /* Its history is kept as it travels, which takes a quarter of the room. */
    struct shape shapes[RESOURCE_COUNT];
    struct arena shape_arena;
    char errors_method[NAME_SIZE];
    struct bytes errors; /* An encoded message that it owns. Empty when there are none. */
    struct audit audit;  /* It owns the lists. While the host is silent, `open` has its leases too. */
    struct vitals vitals;
    lease_list leases;
    uint32_t holds;
    struct host_turn turn;
    bool has_holdings; /* In its last record. */
    uint32_t group;
    struct summary_entry *summary_entry; /* NULL until its first report. */
};

/* Takes all of a report but its audit and its leases. */
void host_take_report(struct host *h, const struct report *r, int64_t now_ms);
/* Returns whether more promises are broken than before. */
bool host_take_audit(struct host *h, const struct audit *audit);
void host_destroy(struct host *h);

bool host_serves(const struct host *h);
/* Why the host could not hold the request even if it were empty and open, or NULL. */
const char *host_unfit(const struct host *h, const struct request *r);
/* Remembers the quote with which it refused `d`, until its history or its load has changed. */
void host_take_shortfall(struct host *h, const struct demand *d, struct amounts quote);
/* The room that it is likely to have for `d`: the aggregation paper's equation 8, within what is free and
 * what it last refused. */
struct amounts host_likely_room(struct host *h, const struct demand *d);
struct hist host_hist(const struct host *h, enum resource r);
/* As a policy sees it: net of the holds that are on their way. */
struct policy_host host_view(const struct host *h);
/* The most that its leases take at once during `d`. */
struct amounts host_booked(const struct host *h, const struct demand *d, int64_t now_ms);
/* What it usually has free during `d`, before leases. */
struct amounts host_usual(const struct host *h, const struct demand *d, int64_t now_ms);
/* Its histograms and ceiling, net of leases. */
void host_summarise(const struct host *h, struct grouping_host *hists, struct member *member);
int64_t host_heard_ms(const struct node *node, const struct host *h);
struct place host_place(const struct node *node, const struct host *h);
/* When the last lease that it has reported must have ended; 0 without any. */
int64_t host_leases_end_ms(const struct host *h);
/* Its promises that have yet to come due. If it is lost they count as broken, until it reports how they went.
 */
struct tallies host_open_promises(const struct host *h);
