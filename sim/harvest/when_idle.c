#include "sim/harvest/when_idle.h"

#include <math.h>

#define IDLE_MS (15 * MINUTE_MS)

/* Work is in core-hours. */
struct desktop_task {
    double done, saved;
    int64_t unsaved_ms;
};

struct desktop {
    int64_t idle_ms;
    VEC(struct desktop_task) tasks;
};

struct trial {
    double busy_above, work;
    int64_t slot_ms, checkpoint_ms;
    VEC(double) resumable; /* What each waiting task has saved. */
    struct harvest sum;
};

static void evict(struct trial *t, struct desktop *d, bool warned)
{
    VEC_EACH (task, &d->tasks) {
        double kept = !t->checkpoint_ms ? 0 : warned ? task->done : task->saved;
        t->sum.wasted += task->done - kept;
        if (kept > 0)
            VEC_PUSH(&t->resumable, kept);
    }
    d->tasks.n = 0;
    d->idle_ms = 0;
}

static struct desktop_task next_task(struct trial *t)
{
    double saved = t->resumable.n ? t->resumable.items[--t->resumable.n] : 0;
    return (struct desktop_task){saved, saved, 0};
}

static void work_on(struct trial *t, struct desktop_task *task, double hours)
{
    task->done += hours;
    task->unsaved_ms += t->slot_ms;
    while (task->done >= t->work) {
        double over = task->done - t->work;
        t->sum.finished += t->work;
        *task = next_task(t);
        task->done += over;
    }
    if (task->unsaved_ms >= t->checkpoint_ms)
        *task = (struct desktop_task){task->done, task->done, 0};
}

static void follow(struct trial *t, struct desktop *d, double cores, double free)
{
    if (isnan(free) || 1 - free / cores > t->busy_above) {
        evict(t, d, !isnan(free));
        return;
    }
    while (d->idle_ms >= IDLE_MS && (double)d->tasks.n < cores)
        VEC_PUSH(&d->tasks, next_task(t));
    d->idle_ms += t->slot_ms;
    VEC_EACH (task, &d->tasks)
        work_on(t, task, fmin(free / (double)d->tasks.n, 1) * (double)t->slot_ms / HOUR_MS);
}

struct harvest when_idle_harvest(const struct pool *p, int64_t work_ms, int64_t checkpoint_ms)
{
    static const double levels[] = {0.1, 0.2, 0.3, 0.5};
    struct harvest best = {-1, 0};
    for (size_t i = 0; i < LENGTH(levels); i++) {
        struct trial t = {.busy_above = levels[i],
                          .work = (double)work_ms / HOUR_MS,
                          .slot_ms = p->trace.slot_s * SECOND_MS,
                          .checkpoint_ms = checkpoint_ms};
        SCOPED_FREE struct desktop *desktops = alloc_array(p->hosts.n, sizeof *desktops);
        for (int64_t slot = p->first_slot; slot < p->end_slot; slot++)
            for (size_t h = 0; h < p->hosts.n; h++)
                follow(&t, &desktops[h], (double)p->hosts.items[h].node->size.of[RESOURCE_CPU] / 1000,
                       pool_free_cores(&p->hosts.items[h], slot));
        for (size_t h = 0; h < p->hosts.n; h++)
            VEC_FREE(&desktops[h].tasks);
        VEC_FREE(&t.resumable);
        best = t.sum.finished > best.finished ? t.sum : best;
    }
    return best;
}
