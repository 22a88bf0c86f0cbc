#include "common/model/cpu_use.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/alloc.h"

#define EACH_FIGURE(DO) \
    DO(jobs), DO(cpu_ms), DO(leased_ms), DO(wasted_ms), DO(idle_ms), DO(total_ms), DO(promisable_ms)

void cpu_use_add(struct cpu_use *sum, const struct cpu_use *more)
{
#define ADD(figure) sum->figure = LESSER(sum->figure + more->figure, (uint64_t)INT64_MAX)
    EACH_FIGURE(ADD);
}

bool cpu_use_update(struct cpu_use *known, const struct cpu_use *heard)
{
    bool higher = false;
#define RAISE(figure) \
    higher |= heard->figure > known->figure, known->figure = GREATER(known->figure, heard->figure)
    EACH_FIGURE(RAISE);
    return higher;
}

struct cpu_use *cpu_use_find(struct map *rows, const struct cpu_use *like)
{
    char key[2 * sizeof *like];
    snprintf(key, sizeof key, "%s/%s/%" PRIx64 "/%u/%s", like->site, like->host, like->source, like->day,
             like->owner);
    struct cpu_use *row = map_get(rows, key);
    if (!row) {
        map_put(rows, key, row = alloc_copy(like, sizeof *like));
#define CLEAR(figure) row->figure = 0
        EACH_FIGURE(CLEAR);
    }
    return row;
}

struct cpu_use cpu_use_grouped(struct cpu_use row, enum use_by by)
{
    row.source = 0;
    if (by != USE_BY_USER)
        row.owner[0] = '\0';
    if (by != USE_BY_SITE && by != USE_BY_HOST)
        row.site[0] = '\0';
    if (by != USE_BY_HOST)
        row.host[0] = '\0';
    if (by != USE_BY_DAY)
        row.day = 0;
    return row;
}

const char *use_by_name(enum use_by by)
{
    return (const char *[USE_BY_COUNT]){"user", "site", "host", "day"}[by];
}

int parse_use_by(const char *text, void *out, struct error *err)
{
    for (enum use_by by = 0; by < USE_BY_COUNT; by++) {
        if (text_equal(text, use_by_name(by))) {
            *(enum use_by *)out = by;
            return 0;
        }
    }
    return error_set(err, "'%s' is not user, site, host or day", text);
}
