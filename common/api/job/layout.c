#include "common/api/job/layout.h"

#include <math.h>

struct layout layout_make(const struct planner *planner, const struct batch_hosts *batch_hosts,
                          struct tasks *tasks)
{
    struct layout l = {
        .planner = planner,
        .batch_hosts = batch_hosts,
        .bag = {tasks->work.items, tasks->work.n, batch_hosts->lanes.items, batch_hosts->lanes.n},
        .plan = alloc_array(tasks->work.n, sizeof *l.plan),
        .ends = alloc_array(batch_hosts->lanes.n, sizeof *l.ends)};
    struct thresholds thresholds = planner->plan(&l.bag, 1, l.plan);
    l.figures = plan_measure(&l.bag, l.plan, l.ends);
    for (uint32_t i = 0; i < l.bag.n_tasks; i++) {
        struct step *step = &tasks->steps.items[l.plan[i].task];
        step->lane = l.plan[i].lane;
        step->position = i;
        step->place = batch_hosts->hosts.items[batch_hosts->host_of_lane.items[step->lane]].place;
        step->ms_per_work = fmin(SECOND_MS / l.bag.lanes[step->lane].speed, UINT32_MAX);
        step->transfer_ms_per_work = fmin(SECOND_MS / l.bag.lanes[step->lane].bandwidth, UINT32_MAX);
        step->pooled = l.plan[i].pooled;
        step->accept = step->pooled ? thresholds.accept : 0;
        step->reject = step->pooled ? thresholds.reject : 0;
    }
    return l;
}

void layout_free(struct layout *l)
{
    free(l->plan);
    free(l->ends);
}

struct host_share *layout_shares(const struct layout *l)
{
    struct host_share *shares = alloc_array(l->batch_hosts->hosts.n, sizeof *shares);
    for (const struct turn *turn = l->plan; turn != l->plan + l->bag.n_tasks; turn++) {
        struct host_share *share = &shares[l->batch_hosts->host_of_lane.items[turn->lane]];
        *share = (struct host_share){share->tasks + 1, share->work + l->bag.work[turn->task],
                                     fmax(share->end, l->ends[turn->lane])};
    }
    return shares;
}

double *layout_ends(const struct layout *l)
{
    double *before = alloc_array(l->bag.n_lanes, sizeof *before),
           *ends = alloc_array(l->bag.n_tasks, sizeof *ends);
    for (size_t i = 0; i < l->bag.n_tasks; i++) {
        struct turn turn = l->plan[i];
        ends[i] = lane_end(&l->bag.lanes[turn.lane], before[turn.lane], l->bag.work[turn.task]);
        before[turn.lane] += l->bag.work[turn.task];
    }
    free(before);
    return ends;
}

const struct batch_host *layout_host(const struct layout *l, struct turn turn)
{
    return &l->batch_hosts->hosts.items[l->batch_hosts->host_of_lane.items[turn.lane]];
}

int layout_check(const struct planner *planner, const struct batch_hosts *batch_hosts, size_t n_tasks,
                 struct error *err)
{
    if (planner->is_too_slow &&
        planner->is_too_slow(&(struct bag){.n_tasks = n_tasks, .n_lanes = batch_hosts->lanes.n}))
        return error_set(err, "%s would take too long for so many tasks; minmin_sorted makes the same plan",
                         planner->name);
    return 0;
}
