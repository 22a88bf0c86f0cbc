/* site_model.h: one site under one way of announcing. It uses the gateway's own grouping, sums, pacer and
 * deltas, without its links. A host grants what its histogram sustains, within what it has free. */
#pragma once

#include "common/daemon/summary/own_notice.h"
#include "common/daemon/summary/pacer.h"
#include "gnaggd/core/summary.h"
#include "sim/scale/population.h"

struct announce_mode {
    const char *name;
    int64_t period_ms; /* Of whole announcements; 0 for on change. */
    bool apart;        /* It groups one resource at a time, and each has half the bytes. */
    size_t max_groups;
    double group_gain;
    int64_t regroup_ms;
};

struct site_host {
    struct population_host population_host;
    struct amounts size, free, sustained, held;
    uint32_t groups[POPULATION_RESOURCES];
};

/* The whole announcement, or one resource's. */
struct facet {
    struct regrouping how;
    uint32_t *clusters;
    struct announcement told;
    struct arena arena;
};

struct site_model {
    const struct announce_mode *announce_mode;
    struct population *people;
    struct site_host *hosts;
    size_t n_hosts;
    int64_t loaded_ms, grouped_ms, changed_ms;
    struct facet facets[POPULATION_RESOURCES];

    int64_t next_ms; /* With a period. */
    bool changed;
    size_t whole_bytes;

    struct pacer pacer;
    struct own_notice own_notice;
    size_t refresh_bytes;

    uint64_t announcements, bytes; /* On one link. */
};

/* With a period, its first announcement is of a random age below that. */
void site_model_open(struct site_model *o, const struct announce_mode *announce_mode,
                     struct population *people, size_t site, size_t hosts);
void site_model_close(struct site_model *o);
/* Sends what is due by then. It comes before any change at that time. */
void site_model_advance(struct site_model *o, int64_t now_ms);
/* Its hosts' loads move on. */
void site_model_load(struct site_model *o, int64_t now_ms);
/* The fitting host with the most CPU to spare, or NULL. */
struct site_host *site_model_fitting(const struct site_model *o, const struct demand *d);
void site_model_hold(struct site_model *o, struct site_host *host, struct amounts held, int64_t now_ms);
struct prospect site_model_prospect(const struct site_model *o, const struct demand *d);
