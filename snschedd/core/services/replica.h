/* replica.h: each replica is a job, which it follows through hooks. Its state comes from the job's, and from
 * what its host says of its health. */
#pragma once

#include "snschedd/core/services/directory.h"

void replica_start(struct scheduler *s, struct service_entry *e, struct replica_plan plan);
void replica_restore(struct scheduler *s, struct service_entry *e, const struct replica_row *row);
/* Takes it out of the endpoints, and stops it once load balancers have had time to notice. */
void replica_retire(struct scheduler *s, struct replica *r, const char *why);
/* Brings its state up to date with its job's. */
void replica_observe(struct scheduler *s, struct replica *r);
/* Stops it if that is due. Returns whether nothing is left of it to wait for. */
bool replica_is_over(struct scheduler *s, struct replica *r);
/* When time alone next changes something for it. */
int64_t replica_due_ms(const struct scheduler *s, const struct replica *r);
void replica_free(struct replica *r);
