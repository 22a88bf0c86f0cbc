/* week.h: what is usually free at each time of the week. These are cheap hints for whom to ask about a later
 * start, and never promises. Plain values. */
#pragma once

#include "common/model/demand.h"
#include "common/model/series.h"

enum { WEEK_HOURS = 168, WEEK_BLOCKS = 42, WEEK_RESOURCES = RESOURCE_MEMORY + 1 };

/* One host's CPU and memory in each hour from when it was made, in 255ths of its total. */
struct usual_week {
    uint8_t free[WEEK_RESOURCES][WEEK_HOURS];
};

/* The same as it travels. */
struct usual_week_bytes {
    struct bytes cpu, memory;
};

struct usual_week usual_week_of(const struct series past[RESOURCE_COUNT], struct amounts total);
/* Hours that are missing have all free. */
struct usual_week usual_week_read(const struct usual_week_bytes *bytes);
/* What the host usually has for most of a window that starts `from_ms` after the week was made. It has the
 * total of other resources. */
struct amounts usual_week_during(const struct usual_week *w, struct amounts total, int64_t from_ms,
                                 int64_t duration_ms);

/* A site's or a region's. Zero is that of no hosts. */
struct week_profile {
    struct amounts largest;
    uint32_t gpus;
    uint8_t cpu[WEEK_BLOCKS];
};

void week_profile_add_host(struct week_profile *p, const struct usual_week *w, int64_t made_wall_ms,
                           struct amounts total, uint32_t gpus);
void week_profile_merge(struct week_profile *p, const struct week_profile *other);
/* Whether it rules out nothing that `other` allows. */
bool week_profile_covers(const struct week_profile *p, const struct week_profile *other);
/* The most CPU that any of its hosts usually has throughout that time. */
uint64_t week_profile_cpu(const struct week_profile *p, int64_t from_wall_ms, int64_t duration_ms);
