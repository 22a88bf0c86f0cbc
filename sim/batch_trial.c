#include "sim/batch_trial.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/rng.h"

/* A host moves a job that gets next to no CPU, so none stands still. */
#define LEAST_PACE 0.1

struct setting {
    const struct batch_trial *trial;
    const struct bag *bag;
};

/* Each lane has the owner of a random node, from a random time on. It slows down as that node has less CPU
 * free than it had at the start. */
static double time_under_load(const struct batch_trial *trial, uint32_t lane, double start, double needed)
{
    const struct trace *t = trial->trace;
    struct rng rng = {hash_number(hash_text(trial->seed, "lane"), lane)};
    const float *free = t->nodes[rng_below(&rng, t->n_nodes)].free[RESOURCE_CPU];
    size_t first = rng_below(&rng, t->n_slots);
    if (!free || !(free[first] > 0))
        return needed;
    double slot_minutes = t->slot_s / 60.0, now = start;
    size_t slot = (size_t)fmin(start / slot_minutes, (double)t->n_slots);
    for (; slot < t->n_slots; slot++) {
        double pace = fmax(fmin(free[(first + slot) % t->n_slots] / free[first], 1), LEAST_PACE);
        double span = (double)(slot + 1) * slot_minutes - now;
        if (pace * span >= needed)
            return now + needed / pace - start;
        needed -= pace * span;
        now += span;
    }
    return now + needed - start;
}

static double run_time(const void *context, struct turn turn, double start)
{
    const struct setting *s = context;
    struct rng rng = {hash_number(hash_text(s->trial->seed, "task"), turn.task)};
    double error = s->trial->error,
           work = s->bag->work[turn.task] * exp(error * (rng_normal(&rng) - error / 2));
    double needed = work / s->bag->lanes[turn.lane].speed;
    return s->trial->trace ? time_under_load(s->trial, turn.lane, start, needed) : needed;
}

struct batch_outcome batch_trial_run(const struct batch_trial *trial, const struct bag *bag,
                                     const struct turn *plan, struct thresholds thresholds)
{
    const struct setting s = {trial, bag};
    SCOPED_FREE struct turn *fixed = alloc_array(bag->n_tasks, sizeof *fixed);
    for (size_t i = 0; i < bag->n_tasks; i++)
        fixed[i] = (struct turn){.task = plan[i].task, .lane = plan[i].lane};
    return (struct batch_outcome){
        dispatcher_replay(bag, fixed, (struct dispatch_rule){0}, run_time, &s, NULL),
        dispatcher_replay(bag, plan, (struct dispatch_rule){.thresholds = thresholds}, run_time, &s, NULL),
        dispatcher_replay(bag, plan, (struct dispatch_rule){thresholds, true}, run_time, &s, NULL)};
}
