#include "common/method/batch/dispatcher.h"

#include <math.h>

#include "common/base/vec.h"
#include "common/method/batch/tournament.h"

struct dispatched {
    uint32_t task;
    double work;
};

struct lane_state {
    VEC(struct dispatched) queue; /* Those from `first` on have not started. */
    size_t first;
    double time_per_work, transfer_per_work, queued;
    uint32_t busy;
    bool open;
};

struct dispatcher {
    struct dispatch_rule rule;
    struct lane_state *lanes;
    VEC(struct dispatched) pool; /* Once it is sorted, the longest is last. */
    bool sorted;
    struct tournament lags; /* The time that each lane needs for the tasks that it has not started. */
};

struct dispatcher *dispatcher_create(size_t n_lanes, struct dispatch_rule rule)
{
    struct dispatcher *d = alloc_array(1, sizeof *d);
    d->rule = rule;
    d->lanes = alloc_array(n_lanes, sizeof *d->lanes);
    d->lags = tournament_create(n_lanes);
    return d;
}

void dispatcher_destroy(struct dispatcher *d)
{
    if (!d)
        return;
    for (size_t i = 0; i < d->lags.n; i++)
        VEC_FREE(&d->lanes[i].queue);
    free(d->lanes);
    VEC_FREE(&d->pool);
    tournament_free(&d->lags);
    free(d);
}

void dispatcher_open(struct dispatcher *d, uint32_t lane, double time_per_work, double transfer_per_work)
{
    d->lanes[lane].open = true;
    d->lanes[lane].time_per_work = time_per_work;
    d->lanes[lane].transfer_per_work = transfer_per_work;
}

bool dispatcher_has_own(const struct dispatcher *d, uint32_t lane)
{
    return d->lanes[lane].first < d->lanes[lane].queue.n;
}

/* Call it after the lane's queue has gained `work`, which may be negative. */
static void count_queued(struct dispatcher *d, uint32_t lane, double work)
{
    struct lane_state *l = &d->lanes[lane];
    bool any = dispatcher_has_own(d, lane);
    l->queued = any ? fmax(l->queued + work, 0) : 0;
    if (d->rule.helps)
        tournament_set(&d->lags, lane, any ? l->queued * l->time_per_work : -INFINITY);
}

static void enqueue(struct dispatcher *d, uint32_t lane, struct dispatched task)
{
    VEC_PUSH(&d->lanes[lane].queue, task);
    count_queued(d, lane, task.work);
}

void dispatcher_add(struct dispatcher *d, struct turn turn, double work)
{
    if (turn.pooled)
        VEC_PUSH(&d->pool, (struct dispatched){turn.task, work});
    else
        enqueue(d, turn.lane, (struct dispatched){turn.task, work});
}

void dispatcher_resume(struct dispatcher *d, uint32_t lane)
{
    d->lanes[lane].busy++;
}

static int longest_last(const void *left, const void *right)
{
    const struct dispatched *a = left, *b = right;
    return a->work != b->work ? COMPARE(a->work, b->work) : COMPARE(b->task, a->task);
}

/* While tasks are pooled, every other lane is invalid, so MORC's search could find only this one. */
static void fill_from_pool(struct dispatcher *d, uint32_t lane)
{
    const struct lane_state *l = &d->lanes[lane];
    if (l->queued > d->rule.thresholds.accept)
        return;
    if (!d->sorted)
        VEC_SORT(&d->pool, longest_last);
    d->sorted = true;
    while (d->pool.n && l->queued <= d->rule.thresholds.reject)
        enqueue(d, lane, d->pool.items[--d->pool.n]);
}

/* Estimates are rough, so a lane that has run dry takes the last task of the one that is furthest behind, if
 * it would be done with that sooner. */
static void help(struct dispatcher *d, uint32_t lane)
{
    uint32_t other = tournament_winner(&d->lags);
    struct lane_state *behind = &d->lanes[other];
    if (!dispatcher_has_own(d, other))
        return;
    struct dispatched last = behind->queue.items[behind->queue.n - 1];
    const struct lane_state *own = &d->lanes[lane];
    if (last.work * (own->time_per_work + own->transfer_per_work - behind->transfer_per_work) >
        d->lags.keys[other])
        return;
    behind->queue.n--;
    count_queued(d, other, -last.work);
    enqueue(d, lane, last);
}

uint32_t dispatcher_next(struct dispatcher *d, uint32_t lane)
{
    struct lane_state *l = &d->lanes[lane];
    if (l->busy || !l->open)
        return DISPATCHER_NONE;
    fill_from_pool(d, lane);
    if (d->rule.helps && !dispatcher_has_own(d, lane))
        help(d, lane);
    if (!dispatcher_has_own(d, lane))
        return DISPATCHER_NONE;
    struct dispatched next = l->queue.items[l->first++];
    count_queued(d, lane, -next.work);
    l->busy++;
    return next.task;
}

void dispatcher_end(struct dispatcher *d, uint32_t lane)
{
    d->lanes[lane].busy--;
}

double dispatcher_replay(const struct bag *bag, const struct turn *plan, struct dispatch_rule rule,
                         run_time_fn *run_time, const void *context, struct turn *ran)
{
    struct dispatcher *d = dispatcher_create(bag->n_lanes, rule);
    SCOPED_FREE bool *pooled = alloc_array(bag->n_tasks, sizeof *pooled);
    for (size_t i = 0; i < bag->n_tasks; i++) {
        dispatcher_open(d, plan[i].lane, 1 / bag->lanes[plan[i].lane].speed,
                        1 / bag->lanes[plan[i].lane].bandwidth);
        dispatcher_add(d, plan[i], bag->work[plan[i].task]);
        pooled[plan[i].task] = plan[i].pooled;
    }
    /* Keys are the negatives of the times at which lanes are free. */
    SCOPED(tournament_free) struct tournament free_at = tournament_create(bag->n_lanes);
    double makespan = 0;
    for (size_t i = 0; i < bag->n_lanes || free_at.keys[tournament_winner(&free_at)] > -INFINITY; i++) {
        bool starting = i < bag->n_lanes;
        uint32_t lane = starting ? (uint32_t)i : tournament_winner(&free_at);
        double now = starting ? 0 : -free_at.keys[lane], end = INFINITY;
        if (!starting)
            dispatcher_end(d, lane);
        struct turn turn = {.task = dispatcher_next(d, lane), .lane = lane};
        if (turn.task != DISPATCHER_NONE) {
            double work = bag->work[turn.task];
            turn.pooled = pooled[turn.task];
            end = now + (run_time ? run_time(context, turn, now) : work / bag->lanes[lane].speed);
            makespan = fmax(makespan, end + work / bag->lanes[lane].bandwidth);
            if (ran)
                *ran++ = turn;
        }
        tournament_set(&free_at, lane, -end);
    }
    dispatcher_destroy(d);
    return makespan;
}
