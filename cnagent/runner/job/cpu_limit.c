#include "cnagent/runner/job/cpu_limit.h"

#include "common/base/quantity.h"

/* The burst lets a short command finish at full speed. */
enum { LEAST_BURST_US = 500000, FIRST_MS = 100, SHORTEST_MS = 5, LONGEST_MS = 500 };
/* A paused job goes on once it has earned this much time at its limit. */
enum { SLICE_MS = 100 };

struct cpu_limit cpu_limit_make(int64_t now_ms)
{
    return (struct cpu_limit){.looked_ms = now_ms, .due_ms = now_ms + FIRST_MS, .credit_us = LEAST_BURST_US};
}

/* The sum dips once when a process is reaped in the midst of a reading, and for good when nobody reaps it. */
static uint64_t newly_used(struct cpu_limit *l, uint64_t used_us)
{
    uint64_t more_us = less_or_zero(used_us, l->used_us);
    l->dipped = used_us < l->used_us && !l->dipped;
    if (!l->dipped)
        l->used_us = used_us;
    return more_us;
}

void cpu_limit_update(struct cpu_limit *l, uint64_t millicores, uint64_t used_us, int64_t now_ms)
{
    int64_t rate = (int64_t)millicores; /* That is also microseconds in a millisecond. */
    int64_t elapsed_ms = GREATER(now_ms - l->looked_ms, 1), more_us = (int64_t)newly_used(l, used_us);
    int64_t full_us = GREATER(rate * SECOND_MS, LEAST_BURST_US);
    int64_t credit_us = rate ? l->credit_us + rate * elapsed_ms - more_us : full_us;
    l->credit_us = GREATER(LESSER(credit_us, full_us), -rate * MINUTE_MS);
    l->peak = l->credit_us == full_us ? 0 : GREATER(l->peak, (uint64_t)(more_us / elapsed_ms));
    l->paused = l->credit_us < (l->paused ? rate * SLICE_MS : 0);
    int64_t wait_ms = l->paused              ? (rate * SLICE_MS - l->credit_us) / GREATER(rate, 1) + 1
                      : l->peak > millicores ? l->credit_us / (int64_t)(l->peak - millicores) + SHORTEST_MS
                                             : LONGEST_MS;
    l->looked_ms = now_ms;
    l->due_ms = now_ms + LESSER(wait_ms, LONGEST_MS);
}
