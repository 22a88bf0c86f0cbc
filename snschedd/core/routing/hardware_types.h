/* hardware_types.h: the hardware types of sites and regions, and what they are worth to a request. */
#pragma once

#include "snschedd/core/state.h"

struct policy;

/* The entry's announcement, which it must have, with its types less the leases granted since. */
struct announcement types_announcement(const struct entry *e);
/* The policy that ranks sites for the request, or NULL. Types say nothing of a later start. */
const struct policy *types_policy(const struct request *r);
/* The type that the request's policy would choose, or NULL. */
const struct hardware_type *types_best(const struct announcement *a, const struct request *r, double *merit);
struct prospect types_prospect(const struct announcement *a, const struct request *r);
/* Counts holds on so many hosts against the gateway's types, if its notice is still that of `sequence`. */
void types_pass(struct scheduler *s, const struct identity *gateway, uint64_t sequence,
                const struct request *r, size_t hosts);
/* Returns when it should next run. */
int64_t types_run(struct scheduler *s);
