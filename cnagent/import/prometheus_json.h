/* prometheus_json.h: the JSON of a range query, a series at a time. A tree of the whole answer would take
 * over ten times the file's size. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/vec.h"

struct prometheus_sample {
    double time_s, value; /* The time is NAN if the sample is not a time and a number. */
};

/* A label that is absent is "". */
struct prometheus_json_series {
    char name[128], instance[256], cpu[64], mode[64];
    bool has_values;
    VEC(struct prometheus_sample) samples;
};

/* What surrounds the series. */
struct prometheus_json_status {
    char status[16], error_type[40], error[300], result_type[16];
    char warning[300]; /* The first one that says that data may be missing. */
    bool has_result;
};

/* The series is valid during the call. */
typedef void prometheus_json_fn(const struct prometheus_json_series *series, void *context);

/* Fails only for what is not JSON, with an error that starts with the line. */
int prometheus_json_read(const struct buf *text, prometheus_json_fn *take, void *context,
                         struct prometheus_json_status *out, struct error *err);
