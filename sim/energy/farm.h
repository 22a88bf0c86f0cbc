/* farm.h: what an data center's servers have free, indexed so that a search costs the same at any size. */
#pragma once

#include "common/method/policy/policy.h"
#include "sim/energy/data_center.h"

#define NO_SERVER UINT32_MAX

struct farm_server {
    struct amounts free;
    uint32_t gpus_free, kind;
    uint32_t previous, next; /* On its bucket. */
};

struct farm_kind {
    struct policy_host empty;
    uint32_t first, end; /* Its servers. */
    /* The first server of each list of those with as many accelerators and whole cores free. */
    uint32_t *buckets;
    size_t buckets_per_gpu;
};

/* The most that any server below a node of the tree has free. */
struct farm_most {
    uint64_t cpu, cpu_beside_gpu, memory;
    uint32_t gpus;
};

/* A farm is searched either by first fit or by policies, and keeps only the index for that. */
struct farm {
    size_t n_kinds, leaves;
    struct farm_kind *kinds;
    struct hardware_type *types; /* One for each kind. */
    struct farm_server *servers;
    struct farm_most *tree;
    VEC(struct farm_lead {
        double cost;
        uint32_t server;
    })
    leads;
};

/* farm.c */
struct farm farm_create(const struct data_center *e, bool first_fit);
void farm_free(struct farm *f);
bool farm_fits(const struct farm *f, uint32_t server, const struct demand *d);
/* Taking moves the index of its type by equation 5. Giving back leaves that for farm_assess(). */
void farm_take(struct farm *f, uint32_t server, const struct demand *d);
void farm_give(struct farm *f, uint32_t server, const struct demand *d);
void farm_assess(struct farm *f);

/* search.c. Each finds `r->count` distinct servers that fit, or returns false. */
bool farm_first_fit(const struct farm *f, const struct request *r, uint32_t *servers);
/* In the policy's order; servers of a kind that differ only in memory, or by under a core, count as equals.
 */
bool farm_best_fit(struct farm *f, const struct policy *policy, const struct request *r, uint32_t *servers);
