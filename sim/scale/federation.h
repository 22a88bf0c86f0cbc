/* federation.h: a tree of real schedulers and gateways over stand-in hosts, and what it costs. */
#pragma once

#include "common/method/policy/policy.h"
#include "sim/scale/population.h"

struct federation_plan {
    uint32_t sites, hosts, fanout, requests; /* `hosts` is of each site. */
    uint64_t seed;
    const struct policy *policy; /* NULL for the default, on hosts whose watts are unknown. */
    bool gateways_only;          /* The policy is the gateways' own, and requests name none. */
};

struct federation_result {
    uint32_t parents, levels;
    int64_t converged_ms; /* From the start until the root has every host, grouped; or NEVER. */
    uint64_t start_bytes;
    double steady_bytes_per_s;       /* Of notices, on all links. */
    size_t site_table, parent_table; /* The largest, in notices. */
    size_t site_bytes, region_bytes; /* The largest announcements, signed. */

    uint32_t at_home, in_region, beyond, refused, failed;
    uint32_t missed;     /* Refused, though a host fitted. */
    uint32_t miscounted; /* Refused, with reasons that do not add up to all hosts. */
    /* Of those granted away from home: */
    uint32_t first_choices; /* the first other gateway that was asked granted it. */
    uint64_t hops, gateways_asked, parents_asked;
    double gateways_asked_blindly; /* Had the other sites been asked in turn, in a random order. */
    size_t most_hops;
    /* Over all that were granted, with a policy: */
    double cores, watts;
    double least_watts; /* Had each gone to the thriftiest host that would have granted it. */

    uint64_t request_bytes; /* Of all requests. */
    uint64_t ask_all_bytes; /* Of one short query to every gateway. */
};

struct federation_result federation_run(const struct federation_plan *plan, struct population *people);
