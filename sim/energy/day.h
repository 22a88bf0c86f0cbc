/* day.h: one method's run over a stream of tasks, from empty servers. A task is placed as it comes, or lost.
 */
#pragma once

#include "common/method/policy/policy.h"
#include "sim/energy/data_center.h"

struct energy_method {
    const char *name;
    const struct policy *policy; /* NULL for first fit, with one implementation at random. */
    bool accelerates; /* First fit tries every accelerated implementation, and then the plain one. */
};

enum { ENERGY_METHODS = 4 };
/* Plain first fit is the first. */
extern const struct energy_method energy_methods[ENERGY_METHODS];

struct day {
    double tasks_per_s, seconds;
    uint64_t seed; /* The same one gives every method the same tasks. */
};

struct day_result {
    uint64_t tasks, accepted, accelerated;
    double idle_kwh, busy_kwh; /* Until the day ends. */
};

struct day_result day_run(const struct data_center *e, const struct energy_method *m, struct day day);
/* Sets the rate to that at which first fit accepts 80%. */
int day_find_heavy(const struct data_center *e, struct day *day, struct error *err);
