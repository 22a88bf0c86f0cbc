/* prometheus_answer.h: the series in saved range queries, as far as their labels tell what they are. */
#pragma once

#include "common/base/map.h"
#include "common/base/text.h"
#include "common/base/vec.h"

#define PROMETHEUS_ADVICE \
    "query {__name__=~\"node_cpu_seconds_total|node_memory_Mem(Available|Total)_bytes\"} with no function"

enum prometheus_kind {
    PROMETHEUS_CPU_SECONDS, /* A counter for one CPU and mode. */
    PROMETHEUS_CPU_RATE,    /* No name, so some function of one: it should be rate(). */
    PROMETHEUS_CPU_SUM,     /* The same without a CPU: it should be a sum of rates. */
    PROMETHEUS_MEM_AVAILABLE,
    PROMETHEUS_MEM_TOTAL,
    PROMETHEUS_KINDS,
};

struct prometheus_point {
    int64_t time_ms;
    double value; /* Finite. */
};

struct prometheus_series {
    char node[NAME_SIZE], cpu[NAME_SIZE], mode[NAME_SIZE];
    enum prometheus_kind kind;
    const char *path; /* The first file that held it. */
    VEC(struct prometheus_point) points;
};

/* Zero is empty. */
struct prometheus_answers {
    VEC(struct prometheus_series *) series;
    struct map by_labels;
    int64_t step_ms; /* 0 until some series has two samples. */
};

/* Borrows `path`. */
int prometheus_answers_add(struct prometheus_answers *a, const char *path, struct error *err);
/* Orders the series by node, kind and CPU, and their points by time, with one for each step. */
int prometheus_answers_finish(struct prometheus_answers *a, struct error *err);
void prometheus_answers_free(struct prometheus_answers *a);
