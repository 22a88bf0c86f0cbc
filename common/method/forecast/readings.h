/* readings.h: a named quantity at even steps of time, as a user wants it forecast. */
#pragma once

#include "common/base/vec.h"
#include "common/method/forecast/curve.h"
#include "common/model/history.h"

enum { READINGS_MAX = 5000000, REMARKS_MAX = 6 };

/* What a user should know about an answer. */
struct remarks {
    size_t n;
    struct phrase items[REMARKS_MAX];
};

void remarks_add(struct remarks *r, struct phrase remark);

struct readings {
    char name[NAME_SIZE];
    const char *unit; /* "" when it is not known. */
    double *values;   /* NAN is a gap, and neither end is one. */
    size_t n;
    double last_s, step_s; /* The time of the last value. */
    bool dated;            /* Times are Unix seconds. Otherwise they are whatever the file counts in. */
    bool replayed;         /* Times are seconds from the start of a trace. */
    int months;            /* In a step, where steps follow the calendar; else 0. */
    bool month_ends;       /* Those are on the last day of their months. */
    double most;           /* What no value can exceed, or INFINITY. */
    struct remarks remarks;
};

struct reading {
    double time_s, value;
    size_t line;
};

/* Sorts the rows, finds their step, and fills in all of `out` but its name. Rows that share a step are
 * averaged. A value may be NAN. */
int readings_from_rows(struct reading *rows, size_t n, struct readings *out, struct error *err);
/* What a host used beside Ogive's leases, in the units of JSON, from the parts of its export. */
int readings_from_host(const struct slots *parts, size_t n, struct amounts size, enum resource r,
                       struct readings *out, struct error *err);
/* Takes the means of longer steps, which end with the last value. */
int readings_coarsen(struct readings *r, int64_t step_ms, struct error *err);
void readings_free(struct readings *r);

struct curve readings_curve(const struct readings *r);
/* Of a value, or beyond the last of a forecast. */
double readings_time(const struct readings *r, size_t index);
/* "2026-01-02 03:04", with the seconds or without the time of day as the step suggests; or a plain number. */
struct phrase readings_time_shown(const struct readings *r, size_t index);
/* "5m", or a plain number. */
struct phrase readings_step_shown(const struct readings *r);
