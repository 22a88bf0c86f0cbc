/* Min-min: of all tasks that are left, place the one that can end first, where it does. */
#include <math.h>

#include "common/base/alloc.h"
#include "common/method/batch/planner.h"

/* On lane i a task ends at ready[i] + work * cost[i]. */
struct lanes {
    double *ready, *cost;
    size_t n;
};

struct choice {
    double end;
    struct turn turn;
};

static struct lanes lanes_of(const struct bag *bag)
{
    struct lanes l = {alloc_array(bag->n_lanes, sizeof(double)), alloc_array(bag->n_lanes, sizeof(double)),
                      bag->n_lanes};
    for (size_t i = 0; i < l.n; i++)
        l.cost[i] = lane_end(&bag->lanes[i], 0, 1);
    return l;
}

static struct choice earliest(const struct lanes *l, const struct bag *bag, uint32_t task)
{
    struct choice best = {INFINITY, {.task = task}};
    for (uint32_t i = 0; i < l->n; i++) {
        double end = l->ready[i] + bag->work[task] * l->cost[i];
        if (end < best.end)
            best = (struct choice){end, {.task = task, .lane = i}};
    }
    return best;
}

static void take(struct lanes *l, const struct bag *bag, struct turn turn)
{
    l->ready[turn.lane] += bag->work[turn.task] / bag->lanes[turn.lane].speed;
}

/* With the usual saving: a task looks again only when its best lane has been taken. */
static struct thresholds plan_as_published(const struct bag *bag, uint64_t seed, struct turn *plan)
{
    (void)seed;
    struct lanes l = lanes_of(bag);
    SCOPED_FREE struct choice *left = alloc_array(bag->n_tasks, sizeof *left);
    for (uint32_t i = 0; i < bag->n_tasks; i++)
        left[i] = earliest(&l, bag, i);
    for (size_t n = bag->n_tasks; n > 0; plan++) {
        size_t first = 0;
        for (size_t i = 1; i < n; i++)
            first = left[i].end < left[first].end ? i : first;
        *plan = left[first].turn;
        left[first] = left[--n];
        take(&l, bag, *plan);
        for (size_t i = 0; i < n; i++)
            if (left[i].turn.lane == plan->lane)
                left[i] = earliest(&l, bag, left[i].turn.task);
    }
    free(l.ready);
    free(l.cost);
    return (struct thresholds){0};
}

static bool is_too_slow(const struct bag *bag)
{
    return (double)bag->n_tasks * (double)bag->n_tasks * (double)(bag->n_lanes + 4) > 5e10;
}

/* Here a shorter task ends sooner on every lane, so the shortest is always next. That gives the same plan. */
static struct thresholds plan_sorted(const struct bag *bag, uint64_t seed, struct turn *plan)
{
    (void)seed;
    struct lanes l = lanes_of(bag);
    SCOPED_FREE uint32_t *order = bag_longest_first(bag);
    for (size_t i = bag->n_tasks; i-- > 0; plan++) {
        *plan = earliest(&l, bag, order[i]).turn;
        take(&l, bag, *plan);
    }
    free(l.ready);
    free(l.cost);
    return (struct thresholds){0};
}

const struct planner planner_minmin = {"minmin", plan_as_published, is_too_slow};
const struct planner planner_minmin_sorted = {"minmin_sorted", plan_sorted, NULL};
