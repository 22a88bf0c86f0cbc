#include "common/method/queue/finish.h"

#include <math.h>

/* A forecast is a mean, so a part of a task's cores is room for the task at some times. */
#define LEAST_PART 0.25
/* Giving all slack away would take the 5% risk anew at each review. So this share of the time and the work
 * that are left is kept back, and one more task's time. */
#define KEPT_BACK 0.1

void run_lengths_add(struct run_lengths *l, double expected_ms, double took_ms)
{
    l->n++;
    l->expected_ms += expected_ms;
    l->took_ms += took_ms;
    l->squares += took_ms * took_ms / expected_ms;
}

static double ratio_of(const struct run_lengths *l, bool stated)
{
    double prior_ms = stated && l->n ? l->expected_ms / l->n : 0;
    return l->n ? (l->took_ms + prior_ms) / (l->expected_ms + prior_ms) : 1;
}

static double deviation_of(const struct run_lengths *l)
{
    double own = l->n ? l->took_ms / l->expected_ms : 0;
    return l->n ? sqrt(fmax(l->squares / l->expected_ms - own * own, 0)) : 0;
}

double run_lengths_mean(const struct run_lengths *l, bool stated, enum certainty c)
{
    double ratio = ratio_of(l, stated);
    return c == SURE && l->n ? fmax(ratio, ratio_of(l, false)) + 2 * deviation_of(l) / sqrt(l->n) : ratio;
}

double run_lengths_slow(const struct run_lengths *l, bool stated, enum certainty c)
{
    return run_lengths_mean(l, stated, c) + (c == SURE ? 2 : 1) * deviation_of(l);
}

double bag_work(const struct task_bag *b, enum certainty c)
{
    return b->waiting * b->cores * b->mean_ms[c];
}

double bag_start_ms(const struct task_bag *b, const struct ramp *free, double ahead)
{
    double whole_ms = ramp_reach(free, ahead, 0.9 * b->cores);
    return isinf(whole_ms) ? ramp_reach(free, ahead, LEAST_PART * b->cores) : whole_ms;
}

/* No core is idle while a task waits, so the last starts before the work of all the others has been done
 * (Graham, 1966). Most likely, those that run then are half done. */
static double last_start_ms(const struct task_bag *b, const struct ramp *free, double ahead, enum certainty c)
{
    double each = b->cores * b->mean_ms[c], least = LEAST_PART * b->cores;
    double first_ms = ramp_reach(free, ahead, least);
    double last_ms = ramp_reach(free, ahead + (b->waiting - 1) * each, least);
    if (c == LIKELY && isfinite(last_ms)) {
        double beside = fmin(fmax(ramp_rate(free, last_ms) / b->cores, 1), b->waiting) - 1;
        last_ms = ramp_reach(free, ahead + (b->waiting - 1 - beside / 2) * each, least);
    }
    last_ms = fmin(last_ms, ramp_reach(free, ahead, (b->waiting - 0.1) * b->cores));
    double rounds = b->most_at_once ? ceil(b->waiting / b->most_at_once) : 1;
    return fmax(last_ms,
                fmax(first_ms, b->most_at_once ? b->running_ms[c] : 0) + (rounds - 1) * b->mean_ms[c]);
}

/* The longest tasks start first. */
double bag_finish_ms(const struct task_bag *b, const struct ramp *free, double ahead, enum certainty c)
{
    if (!b->waiting)
        return b->running_ms[c];
    double first_ms = ramp_reach(free, ahead, LEAST_PART * b->cores);
    double tail_ms = fmin(b->longest_ms[c], 1.5 * b->mean_ms[c]);
    return fmax(b->running_ms[c],
                fmax(first_ms + b->longest_ms[c], last_start_ms(b, free, ahead, c) + tail_ms));
}

double bag_slack(const struct task_bag *b, const struct ramp *free, double ahead, double due_ms)
{
    if (bag_finish_ms(b, free, ahead, SURE) > due_ms)
        return -1;
    double tail_ms =
        b->most_at_once ? ceil(b->waiting / b->most_at_once) * b->longest_ms[SURE] : b->longest_ms[SURE];
    return ramp_sum(free, (1 - KEPT_BACK) * due_ms - 2 * tail_ms) - ahead -
           (1 + KEPT_BACK) * bag_work(b, SURE);
}

double bag_tasks_in_time(struct task_bag b, const struct ramp *free, double ahead, double due_ms)
{
    uint32_t fit = 0, too_many = (uint32_t)b.waiting + 1;
    while (too_many - fit > 1) {
        uint32_t middle = (fit + too_many) / 2;
        b.waiting = middle;
        if (bag_finish_ms(&b, free, ahead, SURE) <= due_ms)
            fit = middle;
        else
            too_many = middle;
    }
    return fit;
}
