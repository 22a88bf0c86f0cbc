/* state.h: private to the agent's core. */
#pragma once

#include "cnagent/core/agent.h"
#include "cnagent/core/gpus.h"
#include "cnagent/core/past.h"
#include "cnagent/core/score.h"
#include "common/method/deadline/bidding.h"
#include "common/method/forecast/foresight.h"
#include "common/method/quote/admit.h"

struct idleness {
    bool quiet, idle; /* In the last sample; and for long enough. */
    int64_t since_at;
};

/* What the audit has seen of a lease since its last slot was scored. */
struct open_slot {
    struct gathering margin;
    bool sampled, rebooted, miss_stored;
    bool gpu_taken; /* Others used one of its GPUs. */
};

/* A hold, a lease, or what is remembered of one. A renewal is a hold beside its lease, with a higher term. */
struct entry {
    struct grant grant; /* It owns the members. */
    uint64_t batch;     /* For a hold that is being stored as a lease. */
    struct open_slot slot;
    bool evicted;
    struct idleness idleness;
};

typedef VEC(struct entry *) entry_list;

struct asker {
    link_id link;
    uint64_t call;
    enum op op;
    int64_t since_ms;
};

typedef VEC(struct hosted_run *) run_list;

struct runs {
    struct map by_name, by_lease;
    run_list live, ended; /* Oldest first. */
    uint64_t kept_bytes;
    struct map readers;
    uint64_t last_token;
};

/* An answer that goes out once a batch is stored. */
struct pending_answer {
    uint64_t batch;
    struct asker to;
    struct ticket ticket;
};

struct day_tallies {
    int64_t day;
    struct tallies tallies;
};

/* What the gateway has been told. */
struct told {
    bool anything;
    struct amounts total;
    double idle_watts, peak_watts;
    struct headroom headroom;
    struct vitals vitals;
    struct hist hists[RESOURCE_COUNT];
    struct expected expected;
    bool foresees;
    int64_t headroom_at, hists_at, hists_checked_at, errors_at, foreseen_at;
};

struct roster {
    struct service service;
    bool changed; /* Since it was stored, and runs were given their timetables. */
};

struct agent {
    struct node *node;
    struct agent_settings settings;
    struct past past;
    struct quoter *quoter;
    VEC(struct gpu) gpus; /* By number. */
    struct foresight foresight;
    struct packet *site_errors;
    uint64_t site_editions; /* How many of those have come. */

    int64_t sampled_at; /* -1 before the first sample. */
    struct amounts total;
    struct amounts background; /* What is free now, with holders' use put back as far as their leases go. */
    bool measured, recorded;
    bool drained;
    struct drain drain;
    struct quarantine quarantine;

    entry_list live;  /* Holds and leases, earliest first. */
    entry_list ended; /* Oldest first. */
    uint64_t last_order;
    VEC(struct pending_answer) pending;
    struct runs runs;
    struct roster roster;

    struct audit_id audit_id;
    VEC(struct day_tallies) days;
    VEC(struct shadow) shadows;
    int64_t shadow_at;

    link_id gateway;
    struct hardware fitted;
    struct told told;
    VEC(struct ticket) changed; /* Leases that the gateway has yet to hear of. */
    bool audit_changed;
};

static inline int64_t agent_now(const struct agent *a)
{
    return a->node->now_ms + a->past.offset_ms;
}

/* ledger.c: holds and leases. */
void ledger_restore(struct agent *a, const struct grant *grant);
void ledger_free(struct agent *a);
struct entry *ledger_find(const struct agent *a, const struct ticket *t, enum lease_state state);
struct entry *ledger_find_ended(const struct agent *a, const struct ticket *t);
bool ledger_knows_id(const struct agent *a, const struct ticket *t);
/* What others should take the grant to be. */
struct lease ledger_view(const struct agent *a, const struct ticket *t);
struct entry *ledger_hold(struct agent *a, const struct ticket *t, const struct demand *d, const char *cgroup,
                          enum purpose purpose, bool proven);
/* These three return the batch that stores the change, or 0 if nothing need be stored. */
uint64_t ledger_commit(struct agent *a, struct entry *hold, const struct place *members, size_t n_members);
uint64_t ledger_abort(struct agent *a, const struct ticket *t, bool lease_too);
uint64_t ledger_release(struct agent *a, const struct ticket *t);
void ledger_stored(struct agent *a, uint64_t batch, bool stored);
uint64_t ledger_save(struct agent *a, const struct ticket *t);
/* Ends what is due, and returns when the next is. */
int64_t ledger_expire(struct agent *a);

/* capacity.c: what can be granted. */
struct assessment {
    const char *refusal; /* NULL when it fits. */
    struct room room;
    uint32_t gpus;
    struct bid bid; /* For a request with a deadline, whose room for CPU is that of the whole schedule. */
};

struct claims {
    VEC(struct demand) demands;
    struct amounts held;
    uint64_t gpu_mask;
    uint64_t tokens; /* Millicores that only stand in for leases with deadlines. */
};

/* What live entries take, leaving out the grant `except`, which may be NULL. Free `demands`. */
struct claims capacity_claims(const struct agent *a, const struct ticket *except, bool with_holds);
/* Why the host grants nothing at all, or NULL. */
const char *capacity_closed(const struct agent *a);
struct quote_host capacity_quote_host(const struct agent *a);
struct room capacity_room(const struct agent *a, const struct claims *claims, const struct demand *d);
struct assessment capacity_assess(const struct agent *a, const struct request *r, const struct ticket *except,
                                  bool with_holds);
/* Returns whether there is anything to offer. */
bool capacity_offer(const struct agent *a, const struct request *r, struct offer *out);

/* roster.c: leases with deadlines. */
/* What the entry takes from others: for one with a deadline, its part of the schedule's cores. */
struct amounts roster_amounts(const struct agent *a, const struct entry *e);
/* What the whole schedule would ask for with one more task. */
struct demand roster_demand(const struct agent *a, struct demand d);
struct bid roster_bid(const struct agent *a, const struct request *r, uint64_t capacity, bool with_holds);
void roster_hold(struct agent *a, struct entry *hold, const struct request *r, const struct assessment *now);
/* Just before the ledger commits it. False if the time since the hold has cost some task its deadline. */
bool roster_commit(struct agent *a, const struct entry *hold);
/* Just before the ledger unlists it. */
void roster_leave(struct agent *a, const struct entry *e);
void roster_restore(struct agent *a, const struct grant *grant);
void roster_launch(struct agent *a, const struct entry *lease, struct run_order *order);
/* After each event. */
void roster_run(struct agent *a);
void roster_serve_bid(struct agent *a, struct asker to, const struct query *q);
void roster_serve_transfer(struct agent *a, struct asker to, const struct query *q);

/* audit.c: promised against delivered. */
void audit_start(struct agent *a, const struct saved *saved);
void audit_count(struct agent *a, struct tally tally);
bool audit_can_judge(const struct agent *a, const struct grant *grant);
void audit_sample(struct agent *a, const struct sample *s, struct amounts background, int64_t weight_ms);
/* As a hold is committed, and then as it takes the place of the lease that it renews. */
void audit_lease_begin(struct agent *a, struct entry *hold);
void audit_lease_renew(struct agent *a, struct entry *renewed, struct entry *hold);
/* Scores the lease's slots up to `until_at`. */
void audit_lease_until(struct agent *a, struct entry *e, int64_t until_at);
void audit_lease_end(struct agent *a, struct entry *e, int64_t at);
/* With its open slot scored if that is sure to be a miss, so that a restart cannot forget the miss. */
struct grant audit_grant_to_store(const struct agent *a, const struct entry *e);
struct tallies audit_total(const struct agent *a);
/* NULL when the sample does not have it. */
const struct amounts *sample_use(const struct sample *s, const char *cgroup);

/* shadows.c */
/* As each slot closes. */
void shadows_run(struct agent *a);
/* Those that have yet to come due, as they count if the host is gone. */
struct tallies shadows_open(const struct agent *a);

/* idle.c */
void idle_sample(struct agent *a, const struct sample *s);

/* health.c */
int health_of_host(const void *core, struct error *err);
void health_measure_host(const void *core, struct metrics *m);

/* reporter.c: tells the gateway what has changed. */
void reporter_run(struct agent *a);

/* serve.c: the gateway's queries. */
void serve_query(struct agent *a, link_id link, struct packet *packet);
void serve_answer(struct agent *a, struct asker to, struct answer answer);
void serve_refuse(struct agent *a, struct asker to, const char *why, bool contended);
void serve_stored(struct agent *a, uint64_t batch, const char *failure);
