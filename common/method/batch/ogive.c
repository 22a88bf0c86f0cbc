/* Longest first, into the lane with the most room before a target; then a local search. Both take near linear
 * time. */
#include <math.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/method/batch/planner.h"
#include "common/method/batch/refine.h"
#include "common/method/batch/tournament.h"

enum { TARGETS_TRIED = 6 };

/* The longest task that would still end by then. */
static double room(const struct lane *lane, double before, double target)
{
    return (target - before / lane->speed) / lane_end(lane, 0, 1);
}

/* Returns the makespan. */
static double fill(const struct bag *bag, const uint32_t *order, double target, struct turn *plan)
{
    SCOPED(tournament_free) struct tournament rooms = tournament_create(bag->n_lanes);
    double *before = alloc_array(bag->n_lanes, sizeof *before), makespan = 0;
    for (uint32_t i = 0; i < bag->n_lanes; i++)
        tournament_set(&rooms, i, room(&bag->lanes[i], 0, target));
    for (size_t i = 0; i < bag->n_tasks; i++) {
        uint32_t lane = tournament_winner(&rooms);
        plan[i] = (struct turn){order[i], lane};
        makespan = fmax(makespan, lane_end(&bag->lanes[lane], before[lane], bag->work[order[i]]));
        before[lane] += bag->work[order[i]];
        tournament_set(&rooms, lane, room(&bag->lanes[lane], before[lane], target));
    }
    free(before);
    return makespan;
}

static void plan_bag(const struct bag *bag, uint64_t seed, struct turn *plan)
{
    uint32_t *order = bag_longest_first(bag);
    SCOPED_FREE struct turn *trial = alloc_array(bag->n_tasks, sizeof *trial);
    double bound = bag_lower_bound(bag), low = bound, best = fill(bag, order, low, plan), high = best;
    /* The bounds may be far apart where lanes differ by orders of magnitude. */
    for (int tries = 0; (tries < TARGETS_TRIED || high > 1.1 * low) && high > 1.0001 * low; tries++) {
        double target = sqrt(low * high), makespan = fill(bag, order, target, trial);
        low = makespan > target ? target : low;
        high = fmin(makespan > target ? high : target, makespan);
        if (makespan < best)
            memcpy(plan, trial, bag->n_tasks * sizeof *plan);
        best = fmin(best, makespan);
    }
    refine_plan(bag, bound, seed, plan);
    free(order);
}

const struct planner planner_ogive = {"ogive", plan_bag, NULL};
