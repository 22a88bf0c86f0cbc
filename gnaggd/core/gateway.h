/* gateway.h: a gateway's core. It indexes its hosts, groups and announces them, and shortlists them for
 * requests. It stores nothing: hosts tell it everything when they connect. */
#pragma once

#include "common/daemon/cache/cache.h"
#include "common/daemon/node/node.h"
#include "common/daemon/node/trust.h"
#include "common/daemon/summary/pacer.h"
#include "common/method/policy/policy.h"

/* The most that may be leased at this site at once. */
struct quota {
    /* "USER@SITE": that user. "SITE": all users of that site together. "*@*": each user without a row of
     * their own. "*": each other site without one. */
    char who[OWNER_SIZE];
    struct amounts amounts; /* UINT64_MAX where there is no limit. */
    uint32_t gpus, leases;  /* UINT32_MAX where there is no limit. */
};

/* How much of a contended site a user or a site is to get, against the others. One without a row has 1. */
struct share_row {
    char who[OWNER_SIZE]; /* USER@SITE or SITE. */
    double share;
};

/* Pointers are borrowed until the next EVENT_RELOAD, whose input is one of these, has been taken. */
struct gateway_settings {
    const struct signer *signer;
    struct access access;
    const struct policy *policy; /* For requests that name none. */
    struct cadence announce;
    uint32_t max_groups;
    double group_gain;
    int64_t lost_after_ms;   /* From suspect to lost. */
    int64_t forget_after_ms; /* From lost to unlisted. */
    const struct quota *quotas;
    size_t n_quotas;
    const struct share_row *shares;
    size_t n_shares;
    struct cache_settings cache;
    const char *weights; /* The checked text of a weight file; NULL for those that are built in. */
};

/* The node's addresses are the site's schedulers. */
struct node *gateway_create(const struct node_settings *node, const struct gateway_settings *settings);
