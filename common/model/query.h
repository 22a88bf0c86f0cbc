/* query.h: questions and their answers, the same at every hop. proto/ogive.proto explains each field. */
#pragma once

#include "common/model/announcement.h"
#include "common/model/history.h"
#include "common/model/reasoning.h"
#include "common/model/service.h"
#include "common/model/timed.h"
#include "common/model/upkeep.h"

/* A longer list goes in several parts of an answer. */
enum { ROWS_PER_PART = 100, ROWS_MAX = 4096 };

enum op {
    OP_UNKNOWN,
    OP_MATCH,
    OP_HOSTS,
    OP_GROUPS,
    OP_STATUS,
    OP_WATCH,
    OP_LEASES,
    OP_EXPLAIN,
    OP_AUDIT,
    OP_EXPORT,
    OP_LEASE,
    OP_RENEW,
    OP_RELEASE,
    OP_DRAIN,
    OP_UNDRAIN,
    OP_OFFER,
    OP_HOLD,
    OP_COMMIT,
    OP_ABORT,
    OP_RECALL,
    OP_SUBMIT,
    OP_JOBS,
    OP_CANCEL,
    OP_READ,
    OP_FEED,
    OP_TEND,
    OP_FORGET = 30,
    OP_SYNC,
    OP_BID = 60,
    OP_LINKS,
    OP_LINK_HOLD,
    OP_LINK_COMMIT,
    OP_LINK_ABORT,
    OP_TRANSFER,
    OP_SERVICES = 90,
    OP_APPLY,
    OP_SCALE,
    OP_DELETE,
    OP_REPORT,
    OP_RESIZE,
    OP_CATALOG = 130,
    OP_TEMPLATE_ADD,
    OP_TEMPLATE_REMOVE,
    OP_USAGE,
    OP_ACTIVITY,
    OP_COUNT,
};

struct query {
    uint64_t call;
    enum op op;
    int64_t budget_ms;
    const struct name *requires;
    size_t n_requires;
    const struct identity *user;
    const struct identity *gateway;
    uint64_t incarnation;
    char site[NAME_SIZE];
    char host[NAME_SIZE];
    const struct request *request;
    uint32_t want;
    bool all;
    const struct ticket *ticket;
    bool fresh;
    const struct place *members;
    size_t n_members;
    char cgroup[CGROUP_SIZE];
    char note[NOTE_SIZE];
    const struct job *job;
    const struct run *run;
    const struct flow *flow;
    uint32_t signal;
    enum cause stop;
    int64_t until_age_ms, wait_ms;
    uint64_t seen;
    bool guest, wants_signature;
    bool climbing;
    const struct step_page *steps;
    const struct trunk *trunks;
    size_t n_trunks;
    const struct service_spec *spec;
    const struct rescaling *rescaling;
    const struct service_load *load;
    const struct template_row *template;
    uint32_t most;
};

struct reason {
    char name[NAME_SIZE];
    uint32_t hosts;
};

struct offer {
    char site[NAME_SIZE];
    struct demand demand;
    uint32_t count;
    double holds;
    char holds_site[NAME_SIZE];
};

enum host_state { HOST_UNKNOWN, HOST_UP, HOST_SUSPECT, HOST_LOST, HOST_STATE_COUNT };

struct host_row {
    char site[NAME_SIZE];
    char name[NAME_SIZE];
    enum host_state state;
    struct inventory inventory;
    struct headroom headroom;
    uint32_t group;
    int64_t age_ms;
};

struct explanation {
    char refusal[NAME_SIZE];
    struct amounts background, quote, held, room;
    bool proven;
    int64_t proof_ms;
    int64_t sample_age_ms;
    double confidence;
    const struct gpu_status *gpus;
    size_t n_gpus;
};

struct site_row {
    struct identity gateway;
    bool reachable;
    int64_t age_ms;
    uint32_t hops;
    uint32_t bytes;
    struct announcement announcement;
};

struct lead {
    struct site_row site;
    const struct identity *route;
    size_t n_route;
    uint64_t incarnation;
    bool above, rebuilding, lacks_hosts;
    struct prospect prospect;
};

struct proof {
    int64_t duration_ms;
    uint32_t hosts;
    int64_t wait_ms;
};

struct census {
    struct identity gateway;
    uint32_t up, suspect, lost, closed, leases;
    const struct proof *proofs;
    size_t n_proofs;
};

struct site_edge {
    char a[NAME_SIZE], b[NAME_SIZE];
};

struct event_line {
    char text[512];
};

enum outcome {
    OUTCOME_FAILED,
    OUTCOME_DONE,
    OUTCOME_REFUSED,
    OUTCOME_INVALID,
    OUTCOME_DENIED,
    OUTCOME_COUNT
};

enum obstacle { OBSTACLE_UNSTATED, OBSTACLE_UNKNOWN_NAME, OBSTACLE_ID_TAKEN, OBSTACLE_LIMIT, OBSTACLE_COUNT };

struct answer {
    uint64_t call;
    bool more;
    enum outcome outcome;
    enum obstacle obstacle;
    char text[512];
    const struct place *places;
    size_t n_places;
    const struct reason *reasons;
    size_t n_reasons;
    const struct name *unreachable;
    size_t n_unreachable;
    bool contended;
    bool unsure, absent_leases;
    const struct offer *offers;
    size_t n_offers;
    const struct host_row *hosts;
    size_t n_hosts;
    const struct lease *leases;
    size_t n_leases;
    const struct audit *audits;
    size_t n_audits;
    const struct explanation *explanation;
    const struct slots *slots;
    size_t n_slots;
    const struct site_row *sites;
    size_t n_sites;
    const struct census *censuses;
    size_t n_censuses;
    const struct identity *schedulers;
    size_t n_schedulers;
    const struct event_line *events;
    size_t n_events;
    const struct job *jobs;
    size_t n_jobs;
    const struct run *runs;
    size_t n_runs;
    const struct flow *flow;
    uint64_t version;
    const struct lead *leads;
    size_t n_leads;
    bool cold;
    const struct site_row *regions;
    size_t n_regions;
    const struct parent *parents;
    size_t n_parents;
    const struct identity *children;
    size_t n_children;
    uint32_t implementation;
    const struct reasoning *reasoning;
    const struct choice *choices;
    size_t n_choices;
    const struct proposal *proposals;
    size_t n_proposals;
    const struct trunk *trunks;
    size_t n_trunks;
    const struct service_row *services;
    size_t n_services;
    const struct pulse *pulse;
    const struct template_row *templates;
    size_t n_templates;
    const struct account_row *accounts;
    size_t n_accounts;
    const struct act *acts;
    size_t n_acts;
    const struct alert *alerts;
    size_t n_alerts;
    const struct site_edge *edges;
    size_t n_edges;
};

/* Whether the query has what its op needs, and needs nothing that this version lacks. */
int query_check(const struct query *q, struct error *err);
/* Sets `requires` to what its request needs, so that an older daemon refuses it. */
void query_require(struct query *q);
/* Whether it goes to a scheduler, as an owner of links. */
bool op_is_for_links(enum op op);
bool op_edits_catalog(enum op op);
/* Whether a viewer must be kept from it. */
bool op_changes_state(enum op op);
/* Returns whether the answer ends something that belongs in the log of who did what. */
bool act_of(const struct query *q, const struct identity *user, const struct answer *a, struct act *out);
const char *host_state_name(enum host_state state);

struct answer answer_of(enum outcome outcome, const char *format, ...) PRINTF_LIKE(2);
/* With the outcome that goes with the obstacle. */
struct answer answer_blocked(enum obstacle obstacle, const char *format, ...) PRINTF_LIKE(2);

/* Why hosts did not take a request. Names come from hosts, so that newer ones pass through. */
struct reasons {
    struct reason items[48];
    size_t n;
};

void reasons_add(struct reasons *sum, const char *name, uint32_t hosts);
void reasons_add_from(struct reasons *sum, const struct answer *a);
