/* holders.h: the users of an audited site. They take leases, run on them, and note what they could get. */
#pragma once

#include "sim/audit/site.h"
#include "sim/world/world.h"

/* A slot has five samples, and a promise twenty slots or so. */
#define AUDIT_SLOT_MS (10 * SECOND_MS)
#define AUDIT_TERM_MS (200 * SECOND_MS)

enum { AUDIT_HOSTS = 3, HOLDERS_MAX = 16 };

struct audited_host {
    struct machine *machine;
    bool off;
    struct cgroup_use holders[HOLDERS_MAX];
    size_t processes_seen;
};

struct holders {
    struct rng rng;
    const bool *has; /* Of enum ingredient. */
    struct machine *scheduler;
    struct audited_host hosts[AUDIT_HOSTS];
    VEC(struct holder *) all;
    uint32_t requests;
    struct outcomes truth;
};

void holders_request(struct holders *h);
/* After each second. */
void holders_observe(struct holders *h);
void holders_free(struct holders *h);
