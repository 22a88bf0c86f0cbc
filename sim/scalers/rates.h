/* rates.h: a file of request counts, as requests in each minute. */
#pragma once

#include "common/method/forecast/readings.h"

enum { RATES_MINUTES_LEAST = 20, RATES_DAYS_MOST = 732 };

struct rates {
    int64_t start_s;
    size_t n;
    double *requests; /* NAN in an outage. Release with free(). */
    size_t outage;    /* How many are. */
    size_t half;      /* The first minute that is judged. */
    double peak;      /* Positive. */
    struct remarks remarks;
};

struct rates_file {
    const char *path, *time_column, *value_column; /* As for series_file_read(). */
    int64_t outage_ms; /* A missing row had no requests, unless it is part of a gap this long. */
};

/* A row counts the requests from its time until the next step. */
int rates_read(const struct rates_file *file, struct rates *out, struct error *err);
