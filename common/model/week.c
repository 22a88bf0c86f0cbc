#include "common/model/week.h"

#include <math.h>
#include <string.h>

#include "common/model/hist.h"

enum { WHOLE = UINT8_MAX, LEVELS_PER_STEP = LEVELS_PER_OCTAVE / 4, PAST_MAX = 5, LOOKS_PER_HOUR = 4 };

#define WEEK_MS (WEEK_HOURS * HOUR_MS)
#define BLOCK_MS (WEEK_MS / WEEK_BLOCKS)

/* The mean of a few of its slots, or NAN. */
static double hour_level(struct series past, int64_t hours_ago)
{
    double sum = 0;
    int seen = 0;
    for (int64_t look = 0; look < LOOKS_PER_HOUR; look++) {
        int64_t ago_ms = hours_ago * HOUR_MS - look * HOUR_MS / LOOKS_PER_HOUR;
        float value = series_at(past, past.end - 1 - (ago_ms - 1) / (past.slot_s * SECOND_MS));
        sum += isnan(value) ? 0 : value;
        seen += !isnan(value);
    }
    return seen ? sum / seen : NAN;
}

/* The second lowest of the same hour in earlier periods, so that one odd day hides nothing; or NAN. */
static double usual_level(struct series past, int64_t hour, int64_t period)
{
    double lowest = NAN, second = NAN;
    for (int64_t back = 1; back <= PAST_MAX; back++) {
        double level = hour_level(past, back * period - hour % period);
        if (isnan(level))
            continue;
        second = isnan(lowest) ? second : fmin(second, fmax(lowest, level));
        lowest = fmin(lowest, level);
    }
    return isnan(second) ? lowest : second;
}

struct usual_week usual_week_of(const struct series past[RESOURCE_COUNT], struct amounts total)
{
    struct usual_week w;
    memset(&w, WHOLE, sizeof w);
    for (size_t r = 0; r < WEEK_RESOURCES; r++) {
        for (int64_t hour = 0; past[r].n && total.of[r] && hour < WEEK_HOURS; hour++) {
            double level = usual_level(past[r], hour, WEEK_HOURS);
            level = isnan(level) ? usual_level(past[r], hour, DAY_MS / HOUR_MS) : level;
            w.free[r][hour] = (uint8_t)fmin(ceil(WHOLE * level / (double)total.of[r]), WHOLE);
        }
    }
    return w;
}

struct usual_week usual_week_read(const struct usual_week_bytes *bytes)
{
    const struct bytes tracks[WEEK_RESOURCES] = {bytes->cpu, bytes->memory};
    struct usual_week w;
    for (size_t r = 0; r < WEEK_RESOURCES; r++)
        for (size_t hour = 0; hour < WEEK_HOURS; hour++)
            w.free[r][hour] = hour < tracks[r].size ? tracks[r].data[hour] : WHOLE;
    return w;
}

static uint64_t amount_of(uint8_t part, uint64_t total)
{
    return (uint64_t)((double)total * part / WHOLE);
}

/* It goes by the hours that lie mostly within the window. */
struct amounts usual_week_during(const struct usual_week *w, struct amounts total, int64_t from_ms,
                                 int64_t duration_ms)
{
    int64_t first = (from_ms + LESSER(duration_ms, HOUR_MS) / 2) / HOUR_MS;
    int64_t hours = LESSER(GREATER(duration_ms / HOUR_MS, 1), WEEK_HOURS);
    for (size_t r = 0; r < WEEK_RESOURCES; r++) {
        uint8_t least = WHOLE;
        for (int64_t hour = first; hour < first + hours; hour++)
            least = LESSER(least, w->free[r][hour % WEEK_HOURS]);
        total.of[r] = amount_of(least, total.of[r]);
    }
    return total;
}

void week_profile_add_host(struct week_profile *p, const struct usual_week *w, int64_t made_wall_ms,
                           struct amounts total, uint32_t gpus)
{
    uint8_t most[WEEK_BLOCKS] = {0};
    struct week_profile own = {.largest = total, .gpus = gpus};
    for (int64_t hour = 0; hour < WEEK_HOURS; hour++) {
        uint8_t *block =
            &most[(GREATER(made_wall_ms, 0) + hour * HOUR_MS + HOUR_MS / 2) % WEEK_MS / BLOCK_MS];
        *block = GREATER(*block, w->free[RESOURCE_CPU][hour]);
    }
    for (size_t block = 0; block < WEEK_BLOCKS; block++) {
        size_t level = level_of(RESOURCE_CPU, amount_of(most[block], total.of[RESOURCE_CPU]));
        own.cpu[block] = (uint8_t)((level + LEVELS_PER_STEP - 1) / LEVELS_PER_STEP);
    }
    week_profile_merge(p, &own);
}

void week_profile_merge(struct week_profile *p, const struct week_profile *other)
{
    p->largest = amounts_max(p->largest, other->largest);
    p->gpus = GREATER(p->gpus, other->gpus);
    for (size_t block = 0; block < WEEK_BLOCKS; block++)
        p->cpu[block] = GREATER(p->cpu[block], other->cpu[block]);
}

bool week_profile_covers(const struct week_profile *p, const struct week_profile *other)
{
    return p->gpus >= other->gpus && amounts_cover(p->largest, other->largest);
}

/* A step stands for its upper edge. */
uint64_t week_profile_cpu(const struct week_profile *p, int64_t from_wall_ms, int64_t duration_ms)
{
    size_t least = WHOLE;
    int64_t last = (from_wall_ms + LESSER(duration_ms, WEEK_MS) - 1) / BLOCK_MS;
    for (int64_t block = from_wall_ms / BLOCK_MS; block <= last; block++)
        least = LESSER(least, p->cpu[block % WEEK_BLOCKS]);
    return LESSER(level_edge(RESOURCE_CPU, LESSER(least * LEVELS_PER_STEP + 1, LEVEL_COUNT - 1)),
                  p->largest.of[RESOURCE_CPU]);
}
