/* site.h: one random site of busy hosts, with leases and faults, and its audit beside the truth. */
#pragma once

#include "sim/audit/truth.h"

/* A seed has each of these or not, so that none is always hidden by the others. */
enum ingredient {
    WITH_PLAIN,
    WITH_CGROUPS,
    WITH_RENEWALS,
    WITH_FIXED_JOBS,
    WITH_OPEN_JOBS,
    WITH_GREEDY,
    WITH_POWER_CUTS,
    WITH_DEAD_HOSTS,
    WITH_KILLED_AGENTS,
    WITH_WIPED_DISKS,
    WITH_RESTARTS,
    INGREDIENT_COUNT
};

extern const char *const ingredient_names[INGREDIENT_COUNT];

struct site_result {
    bool has[INGREDIENT_COUNT];
    /* The truth leaves out plain leases, which no audit can judge. */
    struct outcomes reported, truth;
};

/* The same seed gives the same run. */
struct site_result audited_site_run(uint64_t seed, bool verbose);
