/* task.h: private to the scheduler's core. A task sees one request through, in rounds: it asks some
 * gateways, hears each, and takes its next step when all have answered or timed out. */
#pragma once

#include "snschedd/core/atlas.h"

/* For this long, nobody else is taken to know an id that a client has just made up. */
#define FRESH_MS HOLD_MS

/* `a` is a part of an answer, or NULL when none came. */
typedef void hear_fn(struct task *t, size_t index, const struct answer *a);

struct target {
    struct identity gateway;
    uint32_t hosts, hops;
    struct prospect prospect;
    bool home;
    uint64_t sequence; /* Of the notice that it was ranked by; 0 beyond the table. */
};

/* At most this many hosts of a grant keep the list of them all, which would otherwise grow with its square.
 */
enum { KEEPERS_MAX = 32 };

/* One host of a grant, and what it said in this round. */
struct member {
    enum { SAID_NOTHING, SAID_NO, SAID_YES } said;
    struct lease lease;
};

/* As a task's client: the scheduler's own queue of jobs. */
#define OWN_CLIENT UINT64_MAX

/* What a task is about when it works for a job. */
struct own_errand {
    void (*take_reply)(struct task *t, const struct answer *a);
    struct job_entry *job;
    struct tracked_run *run;
    enum stage known; /* Of the run, when its host was asked. */
    struct line *line;
    uint32_t index;
    uint64_t endings;
};

struct task {
    struct scheduler *scheduler;
    size_t place; /* Among the scheduler's. */
    struct identity user;
    link_id client; /* 0 once it has its answer, or when nobody asked. */
    struct packet *packet;
    const struct query *q; /* NULL when nobody asked. */
    struct own_errand own;
    bool terse; /* It will be asked again, so a refusal needs neither patience nor a counter-offer. */
    int64_t started_ms, deadline_ms;

    size_t waiting;
    hear_fn *hear;
    step_fn *then;
    step_fn *resume; /* Where a stretch of several rounds goes on. */

    VEC(struct target) targets;
    struct atlas atlas;
    VEC(struct name) unreachable;
    struct answer trouble; /* The most telling failure heard. */
    bool succeeded;

    /* A search for hosts. */
    uint32_t tried; /* A bit for each implementation. */
    size_t next_target;
    int64_t search_until_ms;
    bool widened; /* It has gone beyond the table. */
    VEC(struct place) places;
    struct reasons reasons;
    bool contended;
    VEC(struct offer) offers;

    /* For a request with a deadline. */
    struct hunt *hunt;
    int64_t aged_ms; /* How long its job had been queued when the task began. */

    /* A look for an id. */
    VEC(struct lease) found;
    bool unsure, hosts_missing;
    bool cold; /* A scheduler on the way has just started. */
    step_fn *looked;

    /* A grant. */
    struct ticket ticket;
    struct request request;
    VEC(struct member) members; /* One for each of `places`. */
    enum fate fate;
    bool unique, decided;
    uint64_t batch; /* The decision that it waits to be stored. */
    int64_t give_up_ms, watch_until_ms, rival_since_ms;
    unsigned tries, contentions;
};

/* task.c */
/* `packet` holds the client's query, or is NULL. */
struct task *task_create(struct scheduler *s, const struct identity *user, link_id client,
                         struct packet *packet);
void task_destroy(struct task *t);
/* The count of tasks that this query belongs to. */
size_t *task_counter(struct scheduler *s, const struct query *q);
/* The last part of an answer names the unreachable sites. After it the task may go on unwatched. */
void task_reply(struct task *t, struct answer a);
/* Replies and ends the task. */
void task_finish(struct task *t, struct answer a);
int64_t task_time_left(const struct task *t);

/* A round is task_round(), any number of asks, then task_wait(). `hear` may be NULL. */
void task_round(struct task *t, hear_fn *hear, step_fn *then);
void task_ask(struct task *t, const struct identity *gateway, struct query q, int64_t timeout_ms,
              size_t index);
/* Through each of the site's gateways, as the host may have moved from one to another. A site beyond the
 * table is found first, within the round. */
void task_ask_host(struct task *t, const struct place *place, struct query q, size_t index);
void task_wait(struct task *t);
void task_pause(struct task *t, int64_t delay_ms, step_fn *then);
/* Sets `targets` to the table's reachable gateways, of `site` unless it is "", and adds those without one to
 * `unreachable`. */
void task_target(struct task *t, const char *site);
void task_note_unreachable(struct task *t, const char *site);
void task_note_trouble(struct task *t, const struct answer *a);
/* The time to allow for a round that needs no search. */
int64_t task_patience(const struct task *t);

/* gather.c: queries that read, or that go to one host. */
step_fn gather_start, gather_groups;

/* edges.c: after a survey, tells the client which sites are linked. */
step_fn edges_send;

/* search.c */
step_fn match_start;
/* Fills `places` with hosts that fit, or with `op` OP_HOLD that hold `ticket`, and says why others do not. */
void search_sites(struct task *t, step_fn *then);
/* Sets `targets` to the sites that the request may go to, the most promising first. */
void search_rank(struct task *t);
/* offers.c: finishes the task with the reasons and a counter-offer. */
step_fn refuse_with_offer;

/* types.c */
/* Sets `request` to the client's, as the best implementation that has not been tried. */
void implementations_choose(struct task *t);
bool implementations_left(const struct task *t);
/* Counts holds on so many of the target's hosts against its hardware types. */
void types_pass(struct task *t, const struct target *target, size_t hosts);
/* Chooses, and tells the client what there was to choose from. */
void types_explain(struct task *t);

/* lookup.c */
/* Fills `found` with all that hosts have under the ticket's id. A ticket without an id stands for all of its
 * owner's, and one without an owner too for everyone's. */
void lookup_id(struct task *t, step_fn *then);
/* The same, but it goes beyond the table only when that has no whole lease under the id. */
void lookup_near_first(struct task *t, step_fn *then);
struct grant_view {
    const struct lease *first; /* An active one if there is any. NULL when there is no such grant. */
    uint32_t held, active, ended, silent;
    bool complete;
};
struct grant_view lookup_grant(const struct task *t, uint64_t attempt);
/* The grant that stands for the id, among those that got past a hold. */
struct grant_view lookup_winner(const struct task *t);
/* Asks hosts to take back grants that lost to the winner, within a round. Returns whether there are any. */
bool lookup_evict_losers(struct task *t);
/* Makes the grant the task's own: sets `ticket` and `places`, asking a host for the rest if some are missing.
 * Then `places` is empty if that failed. */
void lookup_adopt(struct task *t, struct grant_view grant, step_fn *then);

/* settle.c: carries out a decision, and keeps at it after the client has gone. */
/* Sends `q` to all of `places`, and sets what each of `members` said. */
void members_ask(struct task *t, struct query q, step_fn *then);
size_t members_said(const struct task *t, unsigned what);
/* Stores the decision if it takes more than one host's word, and carries it out. Calls `resume` once, when
 * `fate` is settled or the client's time is up; that must end by calling settle_detach(). */
void settle(struct task *t, enum fate fate, step_fn *resume);
bool settle_is_done(const struct task *t);
/* Ends the task, or lets it go on unwatched until every host has been told. */
void settle_detach(struct task *t);
/* Drops a decision that is done with, so that the task can try another grant. */
void settle_forget(struct task *t);
void settle_restore(struct scheduler *s, const struct decision *d);
void settle_stored(struct scheduler *s, uint64_t batch, const char *failure);

/* lease.c */
step_fn lease_start;
/* change.c */
step_fn renew_start, release_start;
/* Replies with the members' places and leases. */
void reply_granted(struct task *t);
