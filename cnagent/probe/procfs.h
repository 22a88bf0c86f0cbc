/* procfs.h: what the kernel's files say. Pure functions of text, which may be anything. */
#pragma once

#include <net/if.h>

#include "common/base/error.h"
#include "common/base/vec.h"

/* user, nice, system, irq, softirq and steal. Guest time is already inside user and nice. */
enum { BUSY_COLUMNS = 6 };

struct cpu_ticks {
    uint32_t id;
    uint64_t idle; /* With iowait, because time moves between the two. */
    uint64_t busy[BUSY_COLUMNS];
};

typedef VEC(struct cpu_ticks) cpu_table;

/* /proc/stat. Replaces the rows of `out` with at least one, in order of id. */
int procfs_stat(const char *text, cpu_table *out, struct error *err);
/* /proc/meminfo, in bytes. */
int procfs_meminfo(const char *text, uint64_t *total, uint64_t *available, struct error *err);
int procfs_uptime(const char *text, double *seconds, struct error *err);

/* Takes an unsigned number after any blanks, and moves past it. False if there is none, or it overflows. */
bool procfs_number(const char **at, uint64_t *out);
/* The number on the line that starts with the word `key`, as in memory.stat. */
bool procfs_keyed(const char *text, const char *key, uint64_t *out);

/* The interface of the best default route in /proc/net/route, or with `ipv6` in ipv6_route. */
bool procfs_default_route(const char *text, bool ipv6, char name[IF_NAMESIZE]);

/* The start of the next line, or the end of the text. */
const char *procfs_next_line(const char *at);
/* From a file of pressure stall information: the share of the last ten seconds in which some process waited.
 * 0 for any other text. */
double procfs_pressure(const char *text);
