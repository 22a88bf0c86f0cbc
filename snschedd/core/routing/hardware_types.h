/* hardware_types.h: each site's hardware types as it announced them, less the leases granted since. An entry
 * must have an announcement. */
#pragma once

#include "snschedd/core/state.h"

struct policy;

/* The type that the policy would choose, or NULL. */
const struct hardware_type *types_best(const struct entry *e, const struct policy *policy,
                                       const struct request *r, double *merit);
struct prospect types_prospect(const struct entry *e, const struct request *r);
/* Counts holds on so many hosts against the gateway's types, if its notice is still that of `sequence`. */
void types_pass(struct scheduler *s, const struct identity *gateway, uint64_t sequence,
                const struct request *r, size_t hosts);
/* Returns when it should next run. */
int64_t types_run(struct scheduler *s);
