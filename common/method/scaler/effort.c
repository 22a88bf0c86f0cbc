#include "common/method/scaler/effort.h"

#include <math.h>

#include "common/method/scaler/mmc.h"

#define CPU_FADE 0.98
/* Latency is noisy: the model stands while it is off by less than this share of the room for queueing. */
#define TOLERANCE 0.25
/* The limit may be out of reach, and then the queue is kept as short as this share of it. */
#define LEAST_ROOM 0.1
/* Capacities are remembered for rooms this far apart, in log space. */
#define SLACK_STEP 0.05

static double by_cpu(const struct effort *e)
{
    return e->requests > 1e-9 ? e->cores / e->requests : 0;
}

double effort_work(const struct effort *e)
{
    double work = fmax(by_cpu(e), e->by_latency);
    return work > 1e-12 ? work : 0;
}

bool effort_is_not_cpu(const struct effort *e)
{
    return e->by_latency > 1.25 * by_cpu(e);
}

/* The delay that the limit leaves for queueing. */
static double room_s(const struct effort *e, double limit_s, double service_s)
{
    return fmax(limit_s - (e->idle_s > 0 ? e->idle_s : MMC_IDLE_P95 * service_s), LEAST_ROOM * limit_s);
}

static void learn_from_cpu(struct effort *e, const struct scaler_observation *seen)
{
    double cores = seen->cpu_use * seen->ready * (double)seen->cpu / 1000;
    /* Full replicas may have been offered more than they served, which makes a request look cheap. */
    if (seen->cpu_use > 0.98 && cores < by_cpu(e) * seen->rate)
        return;
    e->cores = CPU_FADE * e->cores + cores;
    e->requests = CPU_FADE * e->requests + seen->rate;
}

/* It falls quickly and rises slowly, so that it follows the low end without resting on one lucky period. */
static void learn_idle(struct effort *e, double latency_s)
{
    if (e->idle_s <= 0)
        e->idle_s = latency_s;
    else if (latency_s < e->idle_s)
        e->idle_s = fmin(e->idle_s + 0.25 * (latency_s - e->idle_s), 1.5 * latency_s);
    else
        e->idle_s = fmin(e->idle_s * 1.002, latency_s);
}

static bool queues_longer(const struct scaler_observation *seen, double service_s, double delay_s)
{
    return mmc_late(seen->ready, seen->rate * service_s, MMC_IDLE_P95 + delay_s / service_s) > 0.05;
}

/* The service time, at most `most_s`, at which this period's queue would add `delay_s`. */
static double service_for(const struct scaler_observation *seen, double delay_s, double most_s)
{
    double low = 0, high = fmin(most_s, seen->ready / seen->rate);
    for (int i = 0; i < 16; i++) {
        double middle = (low + high) / 2;
        *(queues_longer(seen, middle, delay_s) ? &high : &low) = middle;
    }
    return high;
}

static void learn_from_latency(struct effort *e, double limit_s, const struct scaler_observation *seen)
{
    double cores = (double)seen->cpu / 1000, service_s = effort_work(e) / cores;
    double room = room_s(e, limit_s, service_s), delay_s = fmax(seen->latency_s - (limit_s - room), 0);
    double least_s = delay_s - TOLERANCE * room, most_s = delay_s + TOLERANCE * room;
    if (service_s <= 0) {
        e->by_latency = cores * service_for(seen, most_s, e->idle_s / (least_s > 0 ? 1 : MMC_IDLE_P95));
    } else if (least_s > 0 && !queues_longer(seen, service_s, least_s)) {
        /* No request is served more slowly than an idle service answers, whatever else delays it. */
        double implied_s = service_for(seen, least_s, e->idle_s);
        e->by_latency =
            cores * (service_s + (seen->latency_s > limit_s ? 0.7 : 0.2) * (implied_s - service_s));
    } else if (e->by_latency > 0 && queues_longer(seen, e->by_latency / cores, most_s)) {
        e->by_latency += 0.2 * (cores * service_for(seen, most_s, e->by_latency / cores) - e->by_latency);
    } else {
        /* Too high a guess buys the very replicas that hide it, so it must wear off. */
        e->by_latency = fmin(e->by_latency * 0.999, cores * e->idle_s);
    }
}

void effort_learn(struct effort *e, const struct scaler_goal *goal, const struct scaler_observation *seen)
{
    if (!seen->ready)
        return;
    if (seen->latency_s > 0)
        learn_idle(e, seen->latency_s);
    if (!(seen->rate > 0))
        return;
    if (!isnan(seen->cpu_use))
        learn_from_cpu(e, seen);
    if (seen->latency_s > 0 && goal->latency_s > 0)
        learn_from_latency(e, goal->latency_s, seen);
}

double effort_capacity(struct effort *e, const struct scaler_goal *goal, struct rung size)
{
    double service_s = effort_work(e) / ((double)size.cpu / 1000);
    if (goal->latency_s <= 0)
        return goal->target_use * size.replicas / service_s;
    /* A replica below the usual size may serve more slowly than any that was seen. */
    double slower_s = MMC_IDLE_P95 * service_s * fmax(1 - (double)size.cpu / (double)goal->usual_cpu, 0);
    double room = fmax(room_s(e, goal->latency_s, service_s) - slower_s, LEAST_ROOM * goal->latency_s);
    int slack = (int)round(fmin(fmax(log(room / service_s), -10), 10) / SLACK_STEP);
    struct effort_memo *m = &e->memo[(size.replicas + 83 * (uint32_t)slack) % EFFORT_MEMO];
    if (m->servers != size.replicas || m->slack != slack)
        *m = (struct effort_memo){size.replicas, slack,
                                  mmc_capacity(size.replicas, MMC_IDLE_P95 + exp(slack * SLACK_STEP))};
    return m->load / service_s;
}

void effort_keep(struct effort *e, struct serializer *k)
{
    keep_doubles(k, &e->cores, 1);
    keep_doubles(k, &e->requests, 1);
    keep_doubles(k, &e->by_latency, 1);
    keep_doubles(k, &e->idle_s, 1);
}
