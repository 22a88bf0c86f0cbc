/* state.h: private to the gateway's core. */
#pragma once

#include "common/daemon/node/relay.h"
#include "common/daemon/summary/own_notice.h"
#include "common/method/deadline/learned.h"
#include "gnaggd/core/gateway.h"
#include "gnaggd/core/ranking.h"
#include "gnaggd/core/summary.h"

struct known_lease {
    struct lease lease;
    int64_t until_ms;
    struct host *host;
    int64_t heard_ms;
};

typedef VEC(struct known_lease *) lease_list;

/* What a histogram reaches at one availability. Zero is none. */
struct sustained {
    double availability;
    uint64_t amount;
};

enum { SUSTAINED_KEPT = 7 }; /* By whole percent, so that 90, 95, 99 and 100 each have their own. */

/* What a host last reported. */
struct host {
    char name[NAME_SIZE];
    enum host_state state; /* HOST_UNKNOWN until its first report. */
    link_id link;
    int64_t silent_since_ms, heard_ms;
    struct inventory inventory; /* It owns the labels. */
    struct headroom headroom;
    struct expected expected;
    bool foresees; /* An older agent sends no forecast. */
    struct rating rating;
    struct hardware_type *type; /* NULL unless it serves and is rated, */
    struct totals totals;       /* and what it then adds to the type. */
    struct amounts asked;       /* Holds on their way to it, so that a burst spreads out. */
    uint32_t gpus_asked;
    uint64_t mark;
    size_t rank_place;
    struct sustained sustained[RESOURCE_COUNT][SUSTAINED_KEPT];
    /* Its history is kept as it travels, which takes a quarter of the room. */
    struct shape shapes[RESOURCE_COUNT];
    struct arena shape_arena;
    char errors_method[NAME_SIZE];
    struct bytes errors; /* An encoded message that it owns. Empty when there are none. */
    struct audit audit;  /* It owns the lists. While the host is silent, `open` has its leases too. */
    struct vitals vitals;
    lease_list leases;
    uint32_t holds;
    bool has_holdings; /* In its last record. */
    uint32_t group;
    struct summary_entry *summary_entry; /* NULL until its first report. */
};

/* What leases take, in total. */
struct usage {
    struct amounts amounts;
    uint64_t gpus, leases;
};

enum charge { CHARGE_HELD, CHARGE_ASKED, CHARGE_ASKED_ELSEWHERE, CHARGE_COUNT };

struct account {
    char who[OWNER_SIZE];
    struct usage of[CHARGE_COUNT];
};

struct index {
    struct map by_name;
    VEC(struct host *) hosts;
    struct ranking_tree ranking;
    VEC(struct hardware_type *) types;
    uint64_t last_mark;
    struct map leases_by_id; /* Of lease_list. */
    struct map usage;        /* Of struct account, by owner and by site. */
    bool asked_changed;
};

/* What it shares with the site's other gateways, and with its own next run. */
struct site_view {
    struct map
        elsewhere; /* Of struct known_host: hosts that it has not heard since, and what others ask for. */
    struct map urgent, later; /* Hosts whose records are to be sent. */
    size_t turn;
    bool absent_leases;
    bool asked_any; /* As last sent. */
    uint64_t incarnation, sequence;
    int64_t sweep_at_ms, later_at_ms, heartbeat_at_ms, sibling_restarted_ms;
};

/* A host's part in the summary, so that a change costs the same at any size of site. */
struct summary_entry {
    struct host *host; /* NULL once it is forgotten. */
    struct contribution counted;
    bool changed;
};

struct announcer {
    struct summary summary;
    VEC(struct summary_entry *) changed;
    uint32_t hosts, slot_s;
    double loss;
    struct pacer pacer;
    struct order order;
    struct own_notice own_notice;
    VEC(link_id) schedulers;
};

struct regrouper {
    struct regroup_work *running;
    bool wanted, newcomers;
    int64_t finished_ms, first_newcomer_ms, last_newcomer_ms;
    size_t limit, grouped;
};

struct error_pool {
    struct error_table pool, next;
    enum { POOL_IDLE, POOL_ADDING, POOL_SENDING } phase;
    char method[NAME_SIZE];
    size_t hosts, left; /* In the pool; yet to be added or told. */
    int64_t pooled_ms, step_at_ms;
};

/* Where an answer goes. */
struct requester {
    link_id link;
    struct packet *relay, *query;
    int64_t since_ms;
    bool trusted; /* The query is known to be from its user. */
    struct answer_context context;
};

/* A query that waits for hosts. Each kind embeds one first. */
struct task {
    struct gateway *gateway;
    struct requester requester;
    void (*destroy)(struct task *task);
    size_t place; /* Among the gateway's. */
};

struct gateway {
    struct node *node;
    struct gateway_settings settings;
    struct index index;
    struct announcer announcer;
    struct regrouper regrouper;
    struct error_pool error_pool;
    struct site_view site;
    struct map windows; /* Of the calls seen from each run of each scheduler. */
    VEC(struct task *) tasks;
    int64_t sweep_at_ms;
    struct learned *learned; /* NULL until it is needed. */
};

/* index.c: hosts. */
void index_connect(struct gateway *g, struct link *link);
void index_disconnect(struct gateway *g, struct link *link, const char *why);
void index_report(struct gateway *g, struct host *h, const struct report *r);
/* Returns when it should next run. */
int64_t index_sweep(struct gateway *g);
void index_forget(struct gateway *g, struct host *h, const char *why);
void index_free(struct index *x);
bool host_serves(const struct host *h);
struct hist host_hist(const struct host *h, enum resource r);
void host_add_errors(const struct host *h, struct error_table *sum);
/* As a policy sees it: net of the holds that are on their way. */
struct policy_host host_view(const struct host *h);
/* Its histograms and ceiling, net of leases. */
void host_summarise(const struct host *h, struct grouping_host *hists, struct member *member);
struct host_row host_row(const struct gateway *g, const struct host *h);

int64_t host_heard_ms(const struct gateway *g, const struct host *h);
struct place host_place(const struct gateway *g, const struct host *h);

/* types.c: hardware types. */
/* Call it after any change to what host_view() or host_serves() reads. */
void types_update(struct index *x, struct host *h);
/* Sets the types of `a`, within a part of `max_bytes`. Returns about how many bytes they take. */
size_t types_announce(const struct index *x, size_t max_bytes, struct announcement *a, struct arena *arena);
void types_free(struct index *x);

/* explain.c. NULL for a policy or host that is not known. */
const struct reasoning *explain_policy(struct gateway *g, const struct query *q, struct arena *arena);

/* leases.c: what hosts hold. */
void leases_update(struct gateway *g, struct host *h, const struct lease *lease);
void leases_clear(struct index *x, struct host *h);
/* Ends those of a silent host whose time is up. Returns whether any may still hold. */
bool leases_age(struct gateway *g, struct host *h);
/* When the last of those that it has reported must have ended; 0 without any. */
int64_t leases_end_ms(const struct host *h);
/* NULL when there are none. */
const lease_list *leases_with_id(const struct index *x, const struct ticket *t);
struct lease lease_row(const struct gateway *g, const struct known_lease *k);

/* quota.c: how much each user and peer may hold. */
struct usage usage_of(const struct demand *d);
struct usage usage_add(struct usage a, struct usage b);
bool usage_is_zero(const struct usage *u);
/* With what a renewal that is being held would add. Without one, a lease that has ended takes nothing. */
struct usage usage_of_lease(const struct lease *lease);
/* That of a user, or of a site for all its users; NULL for none. */
const struct quota *quota_of(const struct gateway *g, const char *who);
/* Whether a quota limits the owner, alone or with the others of their site. */
bool quota_applies(const struct gateway *g, const char *owner);
/* Whether the user is of another organisation, and no quota lets them in. */
bool quota_is_guest(const struct gateway *g, const struct identity *user);
void quota_charge(struct index *x, enum charge kind, const char *owner, struct usage each, int64_t hosts);
/* On how many more hosts `owner` may have this, up to COUNT_MAX. */
uint32_t quota_allows(const struct gateway *g, const char *owner, struct usage each, bool with_asked);

/* site_state.c: hosts that it does not hear. */
/* One that no gateway has. */
struct absent_host {
    const struct known_host *known;
    enum host_state state;
    bool expected; /* It is still to be listed. */
};
typedef VEC(struct absent_host) absent_list;

void site_state_hear(struct gateway *g, const struct site_state *state);
void site_state_host_joined(struct gateway *g, struct host *h);
/* Before it leaves the index, or comes back without its state. */
void site_state_host_gone(struct gateway *g, const struct host *h);
/* The host is no longer expected, and only its verdicts count. */
void site_state_retire(struct gateway *g, struct host_record r);
/* Those that this gateway answers for. The caller frees the list. */
absent_list site_state_absent(const struct gateway *g);
/* Of those, how many are expected and in this state. */
uint32_t site_state_count(const struct gateway *g, enum host_state state);
/* Whether one of those may hold leases, as of the last second. */
bool site_state_has_leases(const struct gateway *g);
int64_t site_state_run(struct gateway *g);
/* Before the index is freed. */
void site_state_free(struct gateway *g);

/* records.c: what it leaves with the schedulers. */
#define RECORDS_HEARTBEAT_MS (5 * SECOND_MS)
struct host_record records_of_host(const struct gateway *g, const struct host *h, struct arena *arena);
/* After a change to its leases or its audit. */
void records_note(struct gateway *g, struct host *h, bool urgent);
void records_drop(struct gateway *g, const struct host *h);
/* At once, and in this gateway's name. */
void records_send(struct gateway *g, struct host_record *r);
/* For a new scheduler, or new quotas. */
void records_resend(struct gateway *g);
/* A scheduler may be new, or have lost its state. */
void records_share_others(struct gateway *g, link_id scheduler);
/* Sends what is urgent. */
void records_flush(struct gateway *g);
/* Tells the schedulers what has been asked for `q`. Returns how many times `done` will run; after the last,
 * what other gateways asked for earlier has been counted. */
size_t records_sync(struct gateway *g, const struct query *q, call_fn *done, void *context);
int64_t records_run(struct gateway *g);

/* audits.c */
/* Returns whether more promises are broken than before. */
bool audits_take(struct host *h, const struct audit *audit);
/* Its promises that have yet to come due, as they count if it is lost. */
struct tallies audits_open(const struct host *h);
/* While it still counts as up. */
void audits_note_silence(struct host *h);
void audits_free(struct host *h);
typedef void audit_fn(void *context, const struct audit *audit);
/* Each host's, with those of the hosts that are gone. */
void audits_each(const struct gateway *g, audit_fn *visit, void *context);

/* accounts.c */
void list_accounts(struct gateway *g, struct requester *to);

/* announcer.c */
void announcer_start(struct gateway *g, const struct boot *boot);
/* After any change to its state, headroom, histograms or group. `why` names one of membership, or is NULL. */
void announcer_host_changed(struct gateway *g, struct host *h, const char *why);
void announcer_host_gone(struct gateway *g, struct host *h, const char *why);
/* Brings every host's summary entry up to date. */
void announcer_count(struct gateway *g);
void announcer_urge(struct gateway *g, const char *why);
void announcer_connected(struct gateway *g, link_id scheduler);
void announcer_hear(struct gateway *g, const struct link *from, const struct message *m);
int64_t announcer_run(struct gateway *g);
/* Before the index is freed. */
void announcer_free(struct gateway *g);

/* regroup.c */
void regroup_welcome(struct gateway *g);
int64_t regroup_run(struct gateway *g);
void regroup_done(struct gateway *g, struct work *work);
void regroup_free(struct regrouper *r);

/* pool.c: the sum of the hosts' forecast errors. */
/* Starts on a new one, if that is due. */
void pool_renew(struct gateway *g);
int64_t pool_run(struct gateway *g);
void pool_free(struct error_pool *p);

/* serve.c: queries from schedulers. */
void serve_relay(struct gateway *g, const struct link *link, struct packet *packet);
void serve_reply(struct gateway *g, struct requester *to, struct answer answer);
void task_begin(struct gateway *g, struct task *task, struct requester *requester,
                void (*destroy)(struct task *));
void task_end(struct task *task);

/* health.c */
void health_alerts(const void *core, alert_list *out);
int health_check(const void *core, struct error *err);
void health_measure(const void *core, struct metrics *m);

/* forget.c */
void forget_host(struct gateway *g, struct requester *requester);

/* listings.c: answers from the index. */
void list_hosts(struct gateway *g, struct requester *to);
void list_leases(struct gateway *g, struct requester *to);
void list_audits(struct gateway *g, struct requester *to);
void list_census(struct gateway *g, struct requester *to);

/* shortlist.c */
struct candidate {
    link_id link;
    struct place place;
    enum { CANDIDATE_NEW, CANDIDATE_FITS, CANDIDATE_ASKED, CANDIDATE_TAKEN, CANDIDATE_REFUSED } state;
};

struct shortlist {
    VEC(struct candidate) candidates; /* Best first. */
    struct reasons reasons;           /* For the hosts that are left out. */
    bool contended;
    bool complete; /* Until then, the hosts that are not listed have no reason yet. */
};

/* What a host is ordered by. */
struct pick shortlist_pick(struct host *h, const struct demand *d, const struct policy *policy);
/* Adds the best `more` hosts that may fit and are not listed yet, or else completes the list. */
void shortlist_extend(struct gateway *g, const struct request *r, const struct policy *policy, size_t more,
                      struct shortlist *out);
/* Adds all of them, and a reason for each other host. */
void shortlist_complete(struct gateway *g, const struct request *r, const struct policy *policy,
                        struct shortlist *out);
/* The hosts that should come nearest. */
void shortlist_nearest(struct gateway *g, const struct request *r, struct shortlist *out);

/* search.c: MATCH, HOLD and OFFER. */
void search_start(struct gateway *g, struct requester *requester);
/* propose.c: BID. */
void propose_start(struct gateway *g, struct requester *requester);
