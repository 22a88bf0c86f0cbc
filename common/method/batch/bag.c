#include "common/method/batch/bag.h"

#include <math.h>

#include "common/base/vec.h"

struct plan_figures plan_measure(const struct bag *bag, const struct turn *plan, double *ends)
{
    double *before = alloc_array(bag->n_lanes, sizeof *before), total = 0, busy = 0, longest_busy = 0,
           fastest = 0;
    struct plan_figures f = {0};
    for (size_t i = 0; ends && i < bag->n_lanes; i++)
        ends[i] = 0;
    for (size_t i = 0; i < bag->n_tasks; i++) {
        uint32_t lane = plan[i].lane;
        double work = bag->work[plan[i].task], end = lane_end(&bag->lanes[lane], before[lane], work);
        before[lane] += work;
        total += work;
        f.makespan = fmax(f.makespan, end);
        if (ends)
            ends[lane] = fmax(ends[lane], end);
    }
    for (size_t i = 0; i < bag->n_lanes; i++) {
        busy += before[i] / bag->lanes[i].speed;
        longest_busy = fmax(longest_busy, before[i] / bag->lanes[i].speed);
        fastest = fmax(fastest, bag->lanes[i].speed);
    }
    free(before);
    f.speedup = f.makespan > 0 ? total / fastest / f.makespan : 0;
    f.utilisation = longest_busy > 0 ? busy / longest_busy / (double)bag->n_lanes : 0;
    return f;
}

/* The longest task must go somewhere; and if work could be split, each lane would still end with a transfer.
 */
double bag_lower_bound(const struct bag *bag)
{
    double total = 0, longest = 0, shortest = INFINITY, alone = INFINITY;
    for (size_t i = 0; i < bag->n_tasks; i++) {
        total += bag->work[i];
        longest = fmax(longest, bag->work[i]);
        shortest = fmin(shortest, bag->work[i]);
    }
    if (total <= 0)
        return 0;
    for (size_t i = 0; i < bag->n_lanes; i++)
        alone = fmin(alone, lane_end(&bag->lanes[i], 0, longest));
    double low = 0, high = lane_end(bag->lanes, 0, total);
    while (high - low > 1e-9 * high) {
        double middle = (low + high) / 2, room = 0;
        for (const struct lane *lane = bag->lanes; lane != bag->lanes + bag->n_lanes; lane++)
            room += lane->speed * fmax(middle - shortest / lane->bandwidth, 0);
        *(room < total ? &low : &high) = middle;
    }
    return fmax(low, alone);
}

struct ranked {
    double work;
    uint32_t task;
};

static int longest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->work != b->work ? COMPARE(b->work, a->work) : COMPARE(a->task, b->task);
}

uint32_t *bag_longest_first(const struct bag *bag)
{
    SCOPED_FREE struct ranked *ranked = alloc_array(bag->n_tasks, sizeof *ranked);
    uint32_t *order = alloc_array(bag->n_tasks, sizeof *order);
    for (uint32_t i = 0; i < bag->n_tasks; i++)
        ranked[i] = (struct ranked){bag->work[i], i};
    sort(ranked, bag->n_tasks, sizeof *ranked, longest_first);
    for (size_t i = 0; i < bag->n_tasks; i++)
        order[i] = ranked[i].task;
    return order;
}
