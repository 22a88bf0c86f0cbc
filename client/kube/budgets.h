/* budgets.h: which pods PodDisruptionBudgets allow to be evicted together. Pure. */
#pragma once

#include <jansson.h>

#include "common/base/base.h"

/* Whether the pod with this metadata may go too, and if so counts it. `spent` has a count for each of the
 * array of budgets, from zero. */
bool budgets_spend(const json_t *budgets, json_int_t *spent, const json_t *metadata);
