/* report.h: what a host tells its gateway. proto/ogive.proto explains each field. */
#pragma once

#include "common/model/alert.h"
#include "common/model/cpu_use.h"
#include "common/model/errors.h"
#include "common/model/gpu.h"
#include "common/model/hardware.h"
#include "common/model/lease.h"
#include "common/model/request.h"
#include "common/model/shape.h"
#include "common/model/week.h"

enum { NOTE_SIZE = 200, TALLIES_MAX = 32, AUDIT_DAYS = 30 };

struct inventory {
    struct amounts total;
    uint32_t gpus;
    char gpu_type[NAME_SIZE];
    const struct label *labels;
    size_t n_labels;
    uint32_t slot_s;
    uint32_t packages, cores, numa_nodes;
    bool jobs;
    double speed; /* 0 when it is not stated: read it with inventory_speed(). */
    struct hardware hardware;
    int64_t max_lease_ms; /* 0 when it is not stated. */
    enum runtime runtime;
};

/* Work units a second of one core. */
static inline double inventory_speed(const struct inventory *inventory)
{
    return inventory->speed > 0 ? inventory->speed : 1;
}

struct headroom {
    struct amounts free, ceiling, held;
    uint32_t gpus_free;
    char closed[NAME_SIZE];
    char note[NOTE_SIZE];
    int64_t observed_ms;
    uint32_t gpus_used, gpus_unmeasured;
    int64_t closes_wall_ms, opens_wall_ms, empty_wall_ms;
};

/* CPU and memory, which are the first two resources. */
enum { EXPECTED_SPANS = 3, EXPECTED_RESOURCES = RESOURCE_MEMORY + 1 };
extern const int64_t expected_span_ms[EXPECTED_SPANS];

struct expected {
    struct amounts free[EXPECTED_SPANS];
};

struct tally {
    bool shadow;
    int64_t duration_ms;
    uint32_t kept, broken, unknown;
    double promised, delivered;
    uint32_t evicted;
    double kept_excess, broken_excess, unknown_excess;
};

struct audit {
    char site[NAME_SIZE];
    char host[NAME_SIZE];
    double confidence;
    const struct tally *tallies;
    size_t n_tallies;
    const struct tally *open;
    size_t n_open;
    uint64_t id;
};

struct report {
    const struct inventory *inventory;
    const struct headroom *headroom;
    const struct shape *shapes;
    size_t n_shapes;
    bool leases_reset;
    const struct lease *leases;
    size_t n_leases;
    const struct error_table *errors;
    const struct audit *audit;
    const struct vitals *vitals;
    const struct expected *expected;
    const struct cpu_use *cpu_uses;
    size_t n_cpu_uses;
    const struct usual_week_bytes *week;
};

/* Tallies of different classes, shadows last and each kind by duration. */
struct tallies {
    struct tally items[TALLIES_MAX];
    size_t n;
};

/* The duration under which a lease is tallied. */
int64_t tally_class(int64_t duration_ms);
/* One promise that its host did not stay to keep. */
struct tally tally_abandoned(const struct demand *d, bool shadow);
/* Weights, and not counts. */
double tally_kept(const struct tally *t);
double tally_judged(const struct tally *t);
/* `sum` over the weight of what was judged, or NAN if nothing was. */
double tally_per_judged(const struct tally *t, double sum);
/* NAN when it is empty. */
double tally_unknown_share(const struct tally *t);
void tally_merge(struct tally *sum, const struct tally *part);
void tallies_add(struct tallies *sum, const struct tally *parts, size_t n);
