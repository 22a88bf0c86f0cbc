#include "common/os/trace/timing.h"

#include <inttypes.h>

#include "common/base/vec.h"
#include "common/model/history.h"
#include "common/os/trace/columns.h"

/* A trace may be mostly gaps, but this many slots for each row is more likely a mistyped time. */
enum { SPARSE_SLOTS_PER_ROW = 100, SPARSE_FROM_SLOTS = 1000000 };

static int by_time(const void *a, const void *b)
{
    const struct stamp *x = a, *y = b;
    return x->time_s != y->time_s ? COMPARE(x->time_s, y->time_s) : COMPARE(x->line, y->line);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool is_in_order(const struct stamp *stamps, size_t n)
{
    for (size_t i = 1; i < n; i++)
        if (stamps[i].time_s < stamps[i - 1].time_s)
            return false;
    return true;
}

/* Deals the rows to their nodes first: within a node they are nearly always in order already. */
static void sort_stamps(struct stamp *stamps, size_t n, size_t n_nodes)
{
    SCOPED_FREE size_t *next = alloc_array(n_nodes + 1, sizeof *next);
    for (size_t i = 0; i < n; i++)
        next[stamps[i].node + 1]++;
    for (size_t node = 1; node < n_nodes; node++)
        next[node] += next[node - 1];
    SCOPED_FREE struct stamp *copy = alloc_copy(stamps, n * sizeof *stamps);
    for (size_t i = 0; i < n; i++)
        stamps[next[copy[i].node]++] = copy[i];
    for (size_t node = 0, from = 0; node < n_nodes; from = next[node++])
        if (!is_in_order(stamps + from, next[node] - from))
            sort(stamps + from, next[node] - from, sizeof *stamps, by_time);
}

/* The value that occurs most, and of those the greatest. It may sort them. */
static int64_t commonest(int64_t *values, size_t n)
{
    size_t like_first = 0, longest = 0;
    for (size_t i = 0; i < n; i++)
        like_first += values[i] == values[0];
    int64_t best = values[0];
    if (2 * like_first > n)
        return best;
    sort(values, n, sizeof *values, by_value);
    for (size_t i = 0, from = 0; i < n; i++) {
        from = values[i] == values[from] ? from : i;
        if (i + 1 - from >= longest) {
            longest = i + 1 - from;
            best = values[i];
        }
    }
    return best;
}

/* Where many rows are missing, the usual interval spans a gap, and the step is a fraction of it. */
static int64_t finest_step(int64_t *intervals, size_t n, int64_t usual_s)
{
    size_t fractions = 0;
    for (size_t i = 0; i < n; i++) {
        int64_t s = intervals[i];
        if (s < usual_s && usual_s % s == 0 && (s >= TRACE_DEFAULT_SLOT_S || usual_s / s <= 4))
            intervals[fractions++] = s;
    }
    if (4 * fractions < n)
        return usual_s;
    sort(intervals, fractions, sizeof *intervals, by_value);
    return intervals[fractions / 4]; /* Not the very least, which one stray time could set. */
}

/* The usual interval between a node's rows. A common divisor would let one stray time shrink every slot. */
static int64_t usual_interval(const struct stamp *stamps, size_t n, int64_t *scratch)
{
    size_t intervals = 0;
    for (size_t i = 1; i < n; i++)
        if (stamps[i].node == stamps[i - 1].node && stamps[i].time_s > stamps[i - 1].time_s)
            scratch[intervals++] = stamps[i].time_s - stamps[i - 1].time_s;
    return intervals ? finest_step(scratch, intervals, commonest(scratch, intervals)) : TRACE_DEFAULT_SLOT_S;
}

/* Each node may have its own offset from multiples of the step, but keeps to it. NULL if all do. */
static const struct stamp *find_stray(const struct stamp *stamps, size_t n, int64_t step_s, int64_t *scratch)
{
    for (size_t from = 0, count; from < n; from += count) {
        for (count = 0; from + count < n && stamps[from + count].node == stamps[from].node; count++)
            scratch[count] = stamps[from + count].time_s % step_s;
        int64_t offset_s = commonest(scratch, count);
        for (size_t i = from; i < from + count; i++)
            if (stamps[i].time_s % step_s != offset_s)
                return &stamps[i];
    }
    return NULL;
}

static int find_step(const struct stamp *stamps, size_t n, struct trace *t, uint32_t *line, struct error *err)
{
    SCOPED_FREE int64_t *scratch = alloc_array(n, sizeof *scratch);
    int64_t step_s = t->slot_s ? t->slot_s : usual_interval(stamps, n, scratch);
    const struct stamp *stray = find_stray(stamps, n, step_s, scratch);
    if (step_s > SLOT_S_MAX) {
        *line = stamps[n - 1].line;
        return error_set(
            err, "the rows come every %" PRId64 " s, but a step is at most a day; times must be in seconds",
            step_s);
    }
    t->slot_s = (uint32_t)step_s;
    if (!stray)
        return 0;
    *line = stray->line;
    return error_set(err,
                     "the time %" PRId64
                     " is out of step with the other rows of '%s', which come every %" PRId64
                     " s; correct it, or give the true step in a slot_s column of nodes.csv",
                     stray->time_s, t->nodes[stray->node].name, step_s);
}

int timing_infer(struct stamp *stamps, size_t n, struct trace *t, uint32_t *line, struct error *err)
{
    if (n == 0) {
        t->slot_s = t->slot_s ? t->slot_s : TRACE_DEFAULT_SLOT_S;
        t->origin_s = GREATER(t->origin_s, 0);
        t->first_slot = t->origin_s / t->slot_s;
        return 0;
    }
    sort_stamps(stamps, n, t->n_nodes);
    if (find_step(stamps, n, t, line, err) < 0)
        return -1;
    struct stamp first = stamps[0], last = stamps[0];
    double mean_s = 0;
    for (size_t i = 0; i < n; i++) {
        first = stamps[i].time_s < first.time_s ? stamps[i] : first;
        last = stamps[i].time_s > last.time_s ? stamps[i] : last;
        mean_s += (double)stamps[i].time_s / (double)n;
    }
    t->first_slot = first.time_s / t->slot_s;
    t->n_slots = (size_t)(last.time_s / t->slot_s - t->first_slot + 1);
    t->origin_s = t->origin_s >= 0 ? t->origin_s : trace_origin(first.time_s);
    if (t->n_slots < SPARSE_FROM_SLOTS || t->n_slots / SPARSE_SLOTS_PER_ROW < n / t->n_nodes)
        return 0;
    struct stamp far = mean_s - (double)first.time_s > (double)last.time_s - mean_s ? first : last;
    *line = far.line;
    return error_set(err,
                     "the time %" PRId64 " is far from the others: the trace would span %s, nearly all gaps",
                     far.time_s, format_duration((last.time_s - first.time_s) * SECOND_MS).text);
}
