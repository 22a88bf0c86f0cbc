/* services.h: the services that users have given this scheduler, as the rest of its core sees them. Each
 * replica is a job, so the jobs' book stores it, the queue places it, and its minder renews its lease. */
#pragma once

#include "snschedd/core/task.h"

struct replica;

struct services *services_create(void);
void services_destroy(struct services *services);
/* After the jobs. */
void services_restore(struct scheduler *s, const struct saved *saved);
void services_stored(struct scheduler *s, uint64_t batch, const char *failure);
/* Returns whether the work was theirs. */
bool services_worked(struct scheduler *s, struct work *work);
void services_reload(struct scheduler *s);
/* Returns how many there were. */
size_t services_delete_all(struct scheduler *s, const char *owner, const char *why);
/* Before the jobs. Returns when it should next run. */
int64_t services_run(struct scheduler *s);

step_fn services_list_start, apply_start, scale_start, delete_start, report_start;

/* The rest is for a replica's job. */

const char *replica_service_name(const struct replica *r);
void replica_wake(struct scheduler *s, const struct replica *r);
/* Has its host's answer come sooner, and at once when its health changes. */
void replica_prepare_poll(const struct replica *r, struct query *q);
void replica_hear(struct scheduler *s, struct replica *r, const struct answer *a);

/* Has the search pass over the hosts that have the most of its service's replicas. */
void replica_spread(struct replica *r, struct query *q, struct arena *arena);
/* After a refusal. Returns whether a search that passes over fewer hosts is left to try. */
bool replica_spread_less(struct replica *r);
/* No host has room. */
void replica_refused(struct scheduler *s, struct replica *r, const char *why);
