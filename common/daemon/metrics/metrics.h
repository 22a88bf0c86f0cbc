/* metrics.h: a page in Prometheus's text format. A family is declared, and then its samples follow. */
#pragma once

#include "common/base/buf.h"
#include "common/model/report.h"

struct metrics {
    struct buf text;
    const char *daemon, *site; /* Labels of every sample. */
    const char *family;
};

/* The name comes without "ogive_". It is a counter if the name ends in _total, and else a gauge. */
void metrics_family(struct metrics *m, const char *name, const char *help);
/* After the value come labels' names and values, in turn. */
#define METRICS_PUT(m, value, ...) metrics_put(m, "", (double)(value), (const char *[]){__VA_ARGS__, NULL})
void metrics_put(struct metrics *m, const char *suffix, double value, const char *const *labels);
/* A family of one sample. */
void metrics_one(struct metrics *m, const char *name, double value, const char *help);

/* These are histograms' families, of times. */
enum { LATENCY_BUCKETS = 12 };
struct latencies {
    uint64_t counts[LATENCY_BUCKETS], sum_ms;
};
void latencies_add(struct latencies *l, int64_t ms);
void metrics_histogram_family(struct metrics *m, const char *name, const char *help);
void metrics_put_latencies(struct metrics *m, const struct latencies *l, const char *label,
                           const char *value);

/* Families that gateways and agents share: one host's, or the sum over a site's. */
struct supply {
    struct amounts total, free, held;
    uint64_t gpus, gpus_free, gpus_used, gpus_unmeasured;
};
void metrics_of_supply(struct metrics *m, const struct supply *s);
void metrics_of_promises(struct metrics *m, const struct tallies *t, double confidence);
