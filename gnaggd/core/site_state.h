/* site_state.h: what a gateway knows of hosts that it does not hear: those at the site's other gateways, and
 * those that have been silent since before it started. The site's schedulers keep a record of each. */
#pragma once

#include "gnaggd/core/records.h"

struct site_view {
    struct node *node;
    struct index *index;
    struct announcer *announcer;
    struct records *records;
    struct map elsewhere; /* Of struct known_host: such hosts, and what other gateways ask for. */
    bool absent_leases;   /* Whether an absent host may hold leases, as of the last second. */
    int64_t sweep_at_ms, sibling_restarted_ms;
};

/* A host that no gateway has. */
struct absent_host {
    const struct known_host *known;
    enum host_state state;
    bool expected; /* It is still to be listed. */
};
typedef VEC(struct absent_host) absent_list;

void site_state_hear(struct site_view *v, const struct site_state *state);
void site_state_host_joined(struct site_view *v, struct host *h);
/* Before it leaves the index, or comes back without its state. */
void site_state_host_gone(struct site_view *v, const struct host *h);
/* Takes it out of the index, and leaves its last record with the schedulers. */
void site_state_forget_host(struct site_view *v, struct host *h, const char *why);
/* For a scheduler that may be new, or have lost its state. */
void site_state_share(struct site_view *v, link_id scheduler);
/* The host is no longer expected, and only its verdicts count. */
void site_state_retire(struct site_view *v, struct host_record r);
/* Those that this gateway answers for. The caller frees the list. */
absent_list site_state_absent(const struct site_view *v);
/* Of those, how many are expected and in this state. */
uint32_t site_state_count(const struct site_view *v, enum host_state state);
typedef void audit_fn(void *context, const struct audit *audit);
/* Visits each host's audit, with those of the absent ones. */
void site_state_each_audit(const struct site_view *v, audit_fn *visit, void *context);
int64_t site_state_run(struct site_view *v);
/* Before the index is freed. */
void site_state_free(struct site_view *v);
