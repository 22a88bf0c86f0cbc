/* answer.h: what comes back for a query, in one part or in several. proto/ogive.proto explains each field. */
#pragma once

#include "common/model/announcement.h"
#include "common/model/cpu_use.h"
#include "common/model/history.h"
#include "common/model/reasoning.h"
#include "common/model/service.h"
#include "common/model/timed.h"
#include "common/model/upkeep.h"

/* A longer list goes in several parts of an answer. */
enum { ROWS_PER_PART = 100, ROWS_MAX = 4096 };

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

struct later {
    char site[NAME_SIZE];
    int64_t lead_ms;
};

struct calendar_hour {
    uint32_t hosts;
    uint64_t cpu, booked_cpu;
};

void calendar_hour_add(struct calendar_hour *sum, const struct calendar_hour *more);

/* When an hour of a calendar starts. The first is what is left of the present hour. */
static inline int64_t calendar_lead_ms(const struct demand *asked, size_t hour)
{
    return hour ? (asked->lead_ms ? asked->lead_ms : HOUR_MS) + (int64_t)(hour - 1) * HOUR_MS : 0;
}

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

enum obstacle {
    OBSTACLE_UNSTATED,
    OBSTACLE_UNKNOWN_NAME,
    OBSTACLE_ID_TAKEN,
    OBSTACLE_LIMIT,
    OBSTACLE_STORAGE = 200,
    OBSTACLE_MISSING,
    OBSTACLE_COUNT
};

/* MATCH, LEASE and the other operations that find hosts or change a lease. */
struct placement_answer {
    const struct place *places;
    size_t n_places;
    const struct reason *reasons;
    size_t n_reasons;
    const struct offer *offers;
    size_t n_offers;
    const struct proposal *proposals;
    size_t n_proposals;
    uint32_t implementation;
    bool contended;
    const struct later *laters;
    size_t n_laters;
    struct amounts quote;
};

struct leases_answer {
    const struct lease *rows;
    size_t n_rows;
    bool hosts_absent;
};

struct calendar_answer {
    const struct calendar_hour *hours;
    size_t n_hours;
};

struct hosts_answer {
    const struct host_row *rows;
    size_t n_rows;
};

struct audit_answer {
    const struct audit *rows;
    size_t n_rows;
    const struct finish_tallies *finishes;
};

struct export_answer {
    const struct slots *slots;
    size_t n_slots;
};

struct explain_answer {
    const struct explanation *explanation;
    const struct reasoning *reasoning;
    const struct choice *choices;
    size_t n_choices;
};

/* GROUPS, and a part of STATUS. */
struct groups_answer {
    const struct site_row *sites;
    size_t n_sites;
    const struct site_row *regions;
    size_t n_regions;
    const struct lead *leads;
    size_t n_leads;
    bool cold;
};

struct status_answer {
    const struct census *censuses;
    size_t n_censuses;
    const struct identity *schedulers;
    size_t n_schedulers;
    const struct parent *parents;
    size_t n_parents;
    const struct identity *children;
    size_t n_children;
    const struct alert *alerts;
    size_t n_alerts;
    const struct site_edge *edges;
    size_t n_edges;
};

struct watch_answer {
    const struct event_line *events;
    size_t n_events;
};

/* SUBMIT, JOBS, CANCEL and TEND. */
struct jobs_answer {
    const struct job *rows;
    size_t n_rows;
    const struct run *runs;
    size_t n_runs;
    uint64_t version;
    const struct pulse *pulse;
};

/* WHEN, SURVEY, USABLE, ESTIMATE, REQUEUE and CANCEL_ALL, and a part of HOLD. */
struct queue_answer {
    const struct opening *openings;
    size_t n_openings;
    const struct share_terms *share_terms;
    uint32_t count;
    const struct usable *usable;
    const struct eta *eta;
};

/* READ and FEED. */
struct stream_answer {
    const struct flow *flow;
};

struct links_answer {
    const struct site_link *site_links;
    size_t n_site_links;
};

struct services_answer {
    const struct service_row *rows;
    size_t n_rows;
};

struct catalog_answer {
    const struct template_row *templates;
    size_t n_templates;
};

struct usage_answer {
    const struct account_row *accounts;
    size_t n_accounts;
    const struct storage_row *storage;
    size_t n_storage;
    const struct cpu_use *cpu_uses;
    size_t n_cpu_uses;
};

struct activity_answer {
    const struct act *acts;
    size_t n_acts;
};

struct blobs_answer {
    const struct blob_ref *missing;
    size_t n_missing;
    const struct blob_piece *piece;
    const struct identity *gateway;
};

/* The wire does not say which operation it answers, so its members cannot share their memory. */
struct answer {
    uint64_t call;
    bool more;
    enum outcome outcome;
    enum obstacle obstacle;
    char text[512];
    const struct name *unreachable;
    size_t n_unreachable;
    bool unsure;

    struct placement_answer placement;
    struct leases_answer leases;
    struct hosts_answer hosts;
    struct audit_answer audit;
    struct export_answer export;
    struct explain_answer explain;
    struct groups_answer groups;
    struct status_answer status;
    struct watch_answer watch;
    struct jobs_answer jobs;
    struct queue_answer queue;
    struct stream_answer stream;
    struct links_answer links;
    struct services_answer services;
    struct catalog_answer catalog;
    struct usage_answer usage;
    struct activity_answer activity;
    struct blobs_answer blobs;
    struct calendar_answer calendar;
};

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
