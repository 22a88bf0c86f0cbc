/* batch_trial.h: carries out a batch's plan where tasks do not take as long as was estimated. */
#pragma once

#include "common/method/batch/dispatcher.h"
#include "common/os/trace/trace.h"

/* Zero is a trial in which all goes as planned. */
struct batch_trial {
    double error;              /* The deviation of the logarithm of real work over estimated work. */
    const struct trace *trace; /* It may be NULL. If not, a unit of time is a minute of it. */
    uint64_t seed;
};

struct batch_outcome {
    double fixed;   /* The makespan if every task keeps to its planned lane. */
    double pooled;  /* With the thresholds on the lanes' live load. The same for a plan that has none. */
    double helping; /* The same, where lanes that run dry help others, as in a scheduler. */
};

struct batch_outcome batch_trial_run(const struct batch_trial *trial, const struct bag *bag,
                                     const struct turn *plan, struct thresholds thresholds);
