/* choice.h: which hardware type, and which implementation of a request, a policy prefers. */
#pragma once

#include "common/method/policy/policy.h"

/* The policy that a request names, if it chooses among hardware types. Otherwise NULL. */
const struct policy *choice_policy(const struct request *r);

/* The best of the types that suit the request, and its merit. Without one: NULL, and a merit of 0. */
const struct hardware_type *choice_type(const struct policy *policy, const struct hardware_type *types,
                                        size_t n, const struct request *r, double *merit);

/* Of the implementations whose bit in `tried` is clear, the one of the highest merit, and of equals the
 * first. `n` if there is none. */
size_t choice_implementation(const double *merits, size_t n, uint32_t tried);
