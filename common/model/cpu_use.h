/* cpu_use.h: who used how much of which host's CPU, by the day. proto/ogive.proto explains each field. */
#pragma once

#include "common/base/map.h"
#include "common/base/quantity.h"
#include "common/model/identity.h"

enum { CPU_USE_DAYS = 400, CPU_USES_MAX = 1 << 22 };

/* The name under which a sum has the users whom its reader may not see. */
#define OTHER_USERS "others@elsewhere"

enum use_by { USE_BY_USER, USE_BY_SITE, USE_BY_HOST, USE_BY_DAY, USE_BY_COUNT };

struct cpu_use {
    char site[NAME_SIZE], host[NAME_SIZE];
    uint64_t source;
    uint32_t day;
    char owner[OWNER_SIZE];
    uint64_t jobs, cpu_ms, leased_ms, wasted_ms, idle_ms, total_ms, promisable_ms;
};

struct cpu_uses {
    const struct cpu_use *rows;
    size_t n_rows;
};

/* Adds the figures. */
void cpu_use_add(struct cpu_use *sum, const struct cpu_use *more);
/* Takes each figure that is higher. Returns whether any was. */
bool cpu_use_update(struct cpu_use *known, const struct cpu_use *heard);
/* The row in `rows` with the same names, source and day, which is made if need be. Free with map_free_all().
 */
struct cpu_use *cpu_use_find(struct map *rows, const struct cpu_use *like);
/* The same figures, with only the names that set its sum apart. */
struct cpu_use cpu_use_grouped(struct cpu_use row, enum use_by by);

const char *use_by_name(enum use_by by);
parse_fn parse_use_by;
