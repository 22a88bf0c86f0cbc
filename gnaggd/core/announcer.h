/* announcer.h: keeps the site's summary up to date with its hosts, and sends and logs it when the pacer says
 * so. It groups the hosts by EM, off the event loop, starting from the groups that they have. */
#pragma once

#include "common/daemon/summary/own_notice.h"
#include "gnaggd/core/index.h"

/* A host's part in the summary, so that a change costs the same at any size of site. */
struct summary_entry {
    struct host *host; /* NULL once it is forgotten. */
    struct contribution counted;
    uint32_t cluster; /* Where EM last put it, and starts from next time. A group is one or more of these. */
    bool changed;
};

struct regrouper {
    struct regroup_work *running;
    bool wanted, newcomers;
    int64_t finished_ms, first_newcomer_ms, last_newcomer_ms;
    size_t grouped;
};

struct announcer {
    struct node *node;
    const struct index *index;
    struct regrouper regrouper;
    struct summary summary;
    VEC(struct summary_entry *) changed;
    uint32_t hosts, slot_s;
    double loss;
    struct week_profile week; /* Hosts add to it, and it starts afresh with each grouping. */
    struct pacer pacer;
    struct order order;
    struct own_notice own_notice;
    VEC(link_id) schedulers;
    struct buf named; /* For the log: the first of the hosts that came or went since its last line. */
    size_t n_came_or_went;
};

/* After any change to its state, headroom, histograms or group. `why` names one of membership, or is NULL. */
void announcer_host_changed(struct announcer *an, struct host *h, const char *why);
void announcer_add_week(struct announcer *an, const struct host *h);
void announcer_host_gone(struct announcer *an, struct host *h, const char *why);
/* Brings every host's summary entry up to date. */
void announcer_count(struct announcer *an);
void announcer_connected(struct announcer *an, link_id scheduler);
void announcer_hear(struct announcer *an, const struct link *from, const struct message *m);
int64_t announcer_run(struct announcer *an);
int64_t announcer_regroup(struct announcer *an);
void announcer_regrouped(struct announcer *an, struct work *work);
/* Before the index is freed. */
void announcer_free(struct announcer *an);
