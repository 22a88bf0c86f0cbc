/* verdict.h: leases on a trace's hosts, judged by what the hosts then had free, and counted. */
#pragma once

#include "common/os/trace/trace.h"

/* A lease on the slots [from, to). */
struct promise {
    struct amounts amounts;
    int64_t from, to;
};

/* Whether the trace has the slots to judge by: all are within it, and at most a tenth are gaps. */
bool verdict_possible(const struct trace *t, size_t node, const struct promise *p);
/* Whether, in `availability` of its slots, the node had all its amounts free on top of the `earlier` leases
 * that were still live. A gap counts neither way. */
bool verdict_kept(const struct trace *t, size_t node, const struct promise *p, double availability,
                  const struct promise *earlier, size_t n_earlier);
/* The largest lease on one resource that would have been kept. */
double verdict_best(const struct trace *t, size_t node, enum resource r, const struct promise *p,
                    double availability);

enum { DAY_PARTS = 6 };

struct count {
    uint64_t leases, kept;
};

/* One line of a report. */
struct tally {
    char name[NAME_SIZE];
    struct count all, busiest, by_start[DAY_PARTS];
    double delivered[RESOURCE_COUNT], possible[RESOURCE_COUNT];
    double kept_worst_hosts, kept_worst_host; /* From tally_hosts(). */
};

/* `host` counts the same tally's leases on the one host. */
void tally_add(struct tally *t, struct count *host, int64_t start_s, bool busy_host, bool kept);
/* Sets the kept share on the tenth of the hosts where it is lowest, and on the very worst. Hosts without a
 * lease are left out. It reorders `hosts`. */
void tally_hosts(struct tally *t, struct count *hosts, size_t n);
/* These are NAN when there is nothing to divide by. */
double count_kept(struct count c);
/* The kept share in the worst part of the day. */
double tally_worst_hours(const struct tally *t);
/* Delivered over possible, for the resource where that is least. */
double tally_yield(const struct tally *t);

/* For each node, whether it is in the fifth that use most of `r` on average. The caller frees it. */
bool *verdict_busiest(const struct trace *t, enum resource r);
