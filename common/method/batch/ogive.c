/* Longest first, into the lane with the most room before a target; then a local search. Both take near linear
 * time. */
#include <math.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/base/rng.h"
#include "common/base/vec.h"
#include "common/method/batch/bag.h"
#include "common/method/batch/planner.h"
#include "common/method/batch/tournament.h"

/* It deals the tasks of two lanes anew, so that the later of the two ends sooner. One is the lane that ends
 * last, or, when that finds no partner, any other: levelling those opens new ways for it. */

enum { DEALT_MAX = 8, EFFORT_PER_TASK = 600, LEAST_EFFORT = 200000 };

struct held {
    double work; /* A copy, as looking it up would miss the cache. */
    uint32_t place;
};

/* In the plan's order. */
typedef VEC(struct held) place_list;

struct search {
    const struct bag *bag;
    struct turn *plan;
    place_list *lanes;
    struct tournament ends;
    struct rng rng;
    int64_t effort;
};

/* The two lanes' tasks, longest first. Only some may change sides. */
struct card {
    double work;
    uint32_t place;
    bool loose;
    uint8_t side, trial, best;
};

struct deal {
    VEC(struct card) cards;
    double per_work[2], per_transfer[2];
    double best_end;
    bool improved;
    int64_t effort;
};

struct lane_pair {
    double busy[2], end;
};

static bool lay(const struct deal *d, struct lane_pair *h, double work, int side)
{
    h->busy[side] += work * d->per_work[side];
    h->end = GREATER(h->end, h->busy[side] + work * d->per_transfer[side]);
    return h->end < d->best_end;
}

/* NOLINTNEXTLINE(misc-no-recursion): it goes DEALT_MAX deep. */
static void try_deals(struct deal *d, size_t at, struct lane_pair h)
{
    for (; at < d->cards.n; at++) {
        struct card *card = &d->cards.items[at];
        struct lane_pair other = h;
        d->effort++;
        card->trial = !card->side;
        if (card->loose && lay(d, &other, card->work, card->trial))
            try_deals(d, at + 1, other);
        card->trial = card->side;
        if (!lay(d, &h, card->work, card->side))
            return;
    }
    d->best_end = h.end * (1 - 1e-9);
    d->improved = true;
    VEC_EACH (card, &d->cards)
        card->best = card->trial;
}

static void gather(struct search *s, const uint32_t pair[2], struct deal *d)
{
    const place_list *from[2] = {&s->lanes[pair[0]], &s->lanes[pair[1]]};
    size_t at[2] = {0, 0}, left = from[0]->n + from[1]->n, loose = DEALT_MAX;
    for (d->cards.n = 0; left > 0; left--) {
        int side = at[0] == from[0]->n ||
                   (at[1] < from[1]->n && from[1]->items[at[1]].place < from[0]->items[at[0]].place);
        struct held task = from[side]->items[at[side]++];
        bool chosen = left <= loose || rng_below(&s->rng, left) < loose;
        loose -= chosen;
        VEC_PUSH(&d->cards, (struct card){task.work, task.place, chosen, (uint8_t)side, 0, 0});
    }
    for (int side = 0; side < 2; side++) {
        d->per_work[side] = 1 / s->bag->lanes[pair[side]].speed;
        d->per_transfer[side] = 1 / s->bag->lanes[pair[side]].bandwidth;
    }
    d->best_end = fmax(s->ends.keys[pair[0]], s->ends.keys[pair[1]]) * (1 - 1e-9);
    d->improved = false;
    d->effort = 1 + (int64_t)d->cards.n;
}

static void measure_lane(struct search *s, uint32_t lane)
{
    double before = 0, end = 0;
    VEC_EACH (task, &s->lanes[lane]) {
        end = fmax(end, lane_end(&s->bag->lanes[lane], before, task->work));
        before += task->work;
    }
    tournament_set(&s->ends, lane, end);
}

static bool redeal(struct search *s, const uint32_t pair[2], struct deal *d)
{
    gather(s, pair, d);
    try_deals(d, 0, (struct lane_pair){{0, 0}, 0});
    s->effort -= d->effort;
    if (!d->improved)
        return false;
    s->lanes[pair[0]].n = s->lanes[pair[1]].n = 0;
    VEC_EACH (card, &d->cards) {
        s->plan[card->place].lane = pair[card->best];
        VEC_PUSH(&s->lanes[pair[card->best]], (struct held){card->work, card->place});
    }
    measure_lane(s, pair[0]);
    measure_lane(s, pair[1]);
    return true;
}

/* The earlier of two at random. */
static uint32_t partner_for(struct search *s, uint32_t lane)
{
    uint32_t drawn[2];
    for (size_t i = 0; i < LENGTH(drawn); i++)
        drawn[i] = (uint32_t)((lane + 1 + rng_below(&s->rng, s->bag->n_lanes - 1)) % s->bag->n_lanes);
    return drawn[s->ends.keys[drawn[1]] < s->ends.keys[drawn[0]]];
}

/* The plan has its tasks longest first, which is the best order on any lane, and keeps them so. The search
 * stops at `bound`, or after an effort in proportion to the tasks. */
static void refine_plan(const struct bag *bag, double bound, uint64_t seed, struct turn *plan)
{
    struct search s = {bag,
                       plan,
                       alloc_array(bag->n_lanes, sizeof *s.lanes),
                       tournament_create(bag->n_lanes),
                       {seed},
                       LEAST_EFFORT + EFFORT_PER_TASK * (int64_t)bag->n_tasks};
    for (uint32_t place = 0; place < bag->n_tasks; place++)
        VEC_PUSH(&s.lanes[plan[place].lane], (struct held){bag->work[plan[place].task], place});
    for (uint32_t lane = 0; lane < bag->n_lanes; lane++)
        measure_lane(&s, lane);
    struct deal d = {0};
    for (unsigned failures = 0;
         s.effort > 0 && bag->n_lanes > 1 && s.ends.keys[tournament_winner(&s.ends)] > bound * 1.0001;) {
        bool aside = failures % 4 == 3;
        uint32_t lane = aside ? (uint32_t)rng_below(&s.rng, bag->n_lanes) : tournament_winner(&s.ends);
        failures =
            redeal(&s, (const uint32_t[]){lane, partner_for(&s, lane)}, &d) && !aside ? 0 : failures + 1;
    }
    VEC_FREE(&d.cards);
    for (size_t lane = 0; lane < bag->n_lanes; lane++)
        VEC_FREE(&s.lanes[lane]);
    free(s.lanes);
    tournament_free(&s.ends);
}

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
        plan[i] = (struct turn){.task = order[i], .lane = lane};
        makespan = fmax(makespan, lane_end(&bag->lanes[lane], before[lane], bag->work[order[i]]));
        before[lane] += bag->work[order[i]];
        tournament_set(&rooms, lane, room(&bag->lanes[lane], before[lane], target));
    }
    free(before);
    return makespan;
}

static struct thresholds plan_bag(const struct bag *bag, uint64_t seed, struct turn *plan)
{
    SCOPED_FREE uint32_t *order = bag_longest_first(bag);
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
    return (struct thresholds){0};
}

const struct planner planner_ogive = {"ogive", plan_bag, NULL};
