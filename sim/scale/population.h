/* population.h: any number of sites, made from the few hosts of a trace. A host has the load of one of the
 * trace's nodes, in its site's time zone, and the size of one of its site's two models. */
#pragma once

#include "common/base/rng.h"
#include "common/model/hist.h"
#include "common/model/request.h"
#include "common/os/trace/trace.h"

/* It has CPU and memory. */
enum { POPULATION_RESOURCES = 2 };

struct population {
    struct trace trace;
    const struct trace_node **nodes; /* Those with both. */
    size_t n_nodes;
    int64_t start_slot, hours;
    struct hist **hists; /* By node and hour, made when first asked for. */
    uint64_t seed;
};

struct population_host {
    uint32_t node, zone_h;
    uint32_t levels_down[POPULATION_RESOURCES]; /* From the largest model. */
    double watts_per_core;                      /* What a busy core adds. */
};

/* Times count from 0, and run from a day before it to `for_ms`. Without a folder the trace is generated. */
int population_open(struct population *p, const char *folder, int64_t for_ms, uint64_t seed,
                    struct error *err);
void population_close(struct population *p);

struct population_host population_host(const struct population *p, size_t site, size_t host);
struct amounts population_host_size(const struct population_host *r);
struct amounts population_host_free(const struct population *p, const struct population_host *r,
                                    int64_t at_ms);
/* Of the week before the hour that `at_ms` is in. The other resources are left alone. */
void population_host_hists(struct population *p, const struct population_host *r, int64_t at_ms,
                           struct hist hists[RESOURCE_COUNT]);

/* For one host, at 95%: 1 to 128 cores with 1 to 8 GiB each, both even on a log scale. */
struct request population_request(struct rng *rng, int64_t duration_ms);
