/* scheduler.h: a scheduler's core. It keeps and passes on what sites announce, and sees its users'
 * requests through. It stores its decisions to commit, and the names of those below it. */
#pragma once

#include "common/daemon/node/node.h"
#include "common/daemon/node/trust.h"
#include "common/daemon/summary/pacer.h"

struct storage_quota {
    char owner[OWNER_SIZE];
    uint64_t bytes;
};

struct file_settings {
    const struct volume *blobs, *streams; /* They may be the same, and last as long as the node. */
    uint64_t quota;                       /* For each user without one of their own; 0 for half the disk. */
    const struct storage_quota *quotas;
    size_t n_quotas;
};

/* Pointers are borrowed until the next EVENT_RELOAD, whose input is one of these, has been taken. */
struct scheduler_settings {
    const struct signer *signer;
    struct access access;
    const char *const *parents; /* Those of the node's addresses that are no peers. */
    size_t n_parents;
    char region[NAME_SIZE];  /* What its children are called together; "" for the name of its site. */
    struct cadence announce; /* Of its region. The refresh is that of its links too. */
    int64_t forget_after_ms; /* How long a withdrawn site is still named as unreachable. */
    uint32_t requests_per_s; /* For each user, with a burst of as many. */
    uint32_t max_requests;   /* In progress at once. */
    int64_t jobs_lease_ms;   /* The term of a job that runs until it exits. */
    uint32_t pace; /* Above 1 in a simulation of weeks: it polls and retries so many times more rarely. */
    int64_t jobs_lost_after_ms; /* The least silence after which a run whose lease has ended is given up. */
    int64_t jobs_keep_ms;
    struct file_settings files;
    const struct site_link *site_links; /* The links to other sites that it owns. */
    size_t n_site_links;
    const char *weights;       /* The checked text of a weight file; NULL for those that are built in. */
    const char *endpoints_dir; /* Where its shell writes services' endpoints; may be NULL. */
    const struct revocation *revocations;
    size_t n_revocations;
};

/* What EFFECT_ORDER carries: the endpoints of a service, which are those of its published replicas. */
struct publication {
    const char *folder;
    char owner[OWNER_SIZE], service[NAME_SIZE];
    const struct replica_row *replicas;
    size_t n_replicas;
    bool gone;
};

/* The node's addresses are the peers and parents that it dials. The input of EVENT_COMMAND is a struct act,
 * for what was asked of the issuer. */
struct node *scheduler_create(const struct node_settings *node, const struct scheduler_settings *settings);
/* When the person's certificates were last revoked, in seconds since 1970; or 0. */
uint64_t scheduler_revoked_s(const struct node *n, const struct identity *who);
