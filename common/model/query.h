/* query.h: what can be asked, the same at every hop. Each operation has a row in common/wire/ops.c, which
 * says who may ask it and which of these fields it has. proto/ogive.proto explains them. */
#pragma once

#include "common/model/answer.h"
#include "common/model/drain.h"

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
    OP_BLOB_FIND = 200,
    OP_BLOB_PUT,
    OP_BLOB_GET,
    OP_PURGE,
    OP_REQUEUE = 260,
    OP_CANCEL_ALL,
    OP_SURVEY,
    OP_WHEN,
    OP_RESERVE,
    OP_AWAIT,
    OP_CPU_USE = 290,
    OP_USABLE,
    OP_ESTIMATE,
    OP_CALENDAR = 350,
    OP_PING,
    OP_COUNT,
};

/* What a receiver must be able to do, or else turn the query down. */
enum requirement {
    REQUIRES_DEADLINE = 1,
    REQUIRES_SERVICES = 2,
    REQUIRES_FILES = 4,
    REQUIRES_QUEUE = 8,
    REQUIRES_DRAIN_TIMES = 16,
    REQUIRES_IMAGES = 32,
    REQUIRES_TERMINAL = 64,
    REQUIRES_LATER = 128,
    REQUIRES_PROMISE = 256,
};

struct requirements {
    unsigned known;          /* Of enum requirement. */
    char unknown[NAME_SIZE]; /* The first that this version lacks. */
};

/* MATCH, OFFER, HOLD and BID. */
struct search_query {
    uint32_t want;
    bool every_host;
    bool queued, trims;
    uint64_t reserved;
};

struct leases_query {
    bool with_inactive; /* Holds, and leases that have ended. */
};

struct explain_query {
    const struct ticket *without; /* The host answers as if these leases had ended. */
    size_t n_without;
};

struct commit_query {
    const struct place *members;
    size_t n_members;
};

struct abort_query {
    bool lease_too;
};

struct groups_query {
    bool with_groups; /* From a parent, which otherwise gives only the number of hosts. */
    bool climbing;
};

/* SUBMIT and ESTIMATE. */
struct submit_query {
    const struct job *job;
    const struct step_page *steps;
};

struct jobs_query {
    bool everyones;
    const struct flow *flow;
    int64_t wait_ms;
    uint64_t seen;
};

struct cancel_query {
    uint32_t signal;
};

struct requeue_query {
    bool failed;
};

/* WHEN and RESERVE. */
struct reserve_query {
    const struct reservation_terms *reservation;
};

struct await_query {
    int64_t wait_ms;
};

/* READ and FEED. */
struct stream_query {
    const struct run *run;
    const struct flow *flow;
    int64_t wait_ms;
};

struct tend_query {
    const struct job *job;
    const struct run *run;
    const struct place *members;
    size_t n_members;
    uint32_t signal;
    enum cause stop;
    int64_t until_age_ms, wait_ms;
    uint64_t seen;
    struct tend_files files;
};

/* BLOB_FIND, BLOB_PUT and BLOB_GET. */
struct blobs_query {
    const struct blob_ref *refs;
    size_t n_refs;
    bool are_trees;
    const struct blob_piece *piece;
};

struct purge_query {
    bool uploads;
    const struct blob_ref *refs; /* With `uploads`: only these. */
    size_t n_refs;
};

struct link_hold_query {
    const struct place *members;
    size_t n_members;
    const struct site_link *site_links;
    size_t n_site_links;
};

struct services_query {
    bool everyones;
};

struct apply_query {
    const struct service_spec *spec;
};

struct scale_query {
    const struct rescaling *rescaling;
};

struct report_query {
    const struct service_load *load;
};

/* CATALOG, TEMPLATE_ADD and TEMPLATE_REMOVE. */
struct catalog_query {
    const struct template_row *template;
};

struct activity_query {
    char user[NOTE_SIZE]; /* "" for everyone. */
    uint64_t below;       /* Only entries with a lower number; 0 for no bound. */
    uint32_t most;
};

struct cpu_use_query {
    uint32_t first_day, last_day;
    enum use_by by;
    bool everyones;
};

struct usable_query {
    uint64_t scheduler;
    int64_t run_ms;
};

struct query {
    uint64_t call;
    enum op op;
    int64_t budget_ms;
    struct requirements requires;

    /* Who asks, and through whom. Daemons set these. */
    const struct identity *user;
    const struct identity *gateway;
    uint64_t incarnation;
    bool guest, wants_signature;

    /* What it is about. */
    char site[NAME_SIZE];
    char host[NAME_SIZE];
    const struct ticket *ticket;
    bool fresh; /* The ticket's id is random and new, so nobody need look for it. */
    const struct request *request;
    char cgroup[CGROUP_SIZE]; /* Where the request's holder runs. */

    /* Only the member of `op` may be read. */
    union {
        struct search_query search;
        struct leases_query leases;
        struct explain_query explain;
        struct commit_query commit;
        struct abort_query abort;
        struct groups_query groups;
        struct drain_query drain;
        struct submit_query submit;
        struct jobs_query jobs;
        struct cancel_query cancel;
        struct requeue_query requeue;
        struct reserve_query reserve;
        struct await_query await;
        struct stream_query stream;
        struct tend_query tend;
        struct link_hold_query link_hold;
        struct services_query services;
        struct apply_query apply;
        struct scale_query scale;
        struct report_query report;
        struct catalog_query catalog;
        struct activity_query activity;
        struct blobs_query blobs;
        struct purge_query purge;
        struct cpu_use_query cpu_use;
        struct usable_query usable;
    };
};
