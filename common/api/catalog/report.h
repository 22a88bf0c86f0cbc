/* report.h: who used what, from the sites' sums, for the command and for the route. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

struct use_report {
    struct cpu_use_query asked;
    VEC(struct cpu_use) rows;
    struct cpu_use total;
};

/* Each is a length of time before now, or a date. `until` may be NULL. Both count as whole days of UTC. */
int report_period(const char *since, const char *until, int64_t now_wall_ms, struct cpu_use_query *out,
                  struct error *err);

struct use_report report_make(const struct reply *r, struct cpu_use_query asked);
void report_free(struct use_report *report);
struct phrase report_name(const struct use_report *report, const struct cpu_use *row);
/* 2027-01-04 */
struct phrase format_day(uint32_t day);

json_t *json_report(const struct use_report *report, const struct reply *r);
void report_write_csv(const struct use_report *report, struct buf *out);
