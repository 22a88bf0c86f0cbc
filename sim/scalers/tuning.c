/* The scaler would take hours over so many settings. So they are screened by a bare copy of its rule, and a
 * sweep then plays the best with the scaler itself. */
#include "sim/scalers/tuning.h"

#include <math.h>

#include "common/method/scaler/stabilizer.h"

#define DEAD_BAND (0.1 + 1e-9)
/* On a smooth load the dead band remembers where the rule began for days. */
enum { WARM_UP_MINUTES = 7 * 1440 };
enum { TARGETS = 100, FINER_STEPS = 10 };

/* Kubernetes allows an hour at most. */
static const int64_t windows_minutes[] = {1, 3, 5, 10, 15, 20, 30, 45, 60};

struct minute {
    double load;
    int needed;
};

struct screening {
    struct minute *minutes; /* Without outages. */
    size_t n, first_judged;
    bool resizes;            /* Then every change counts as made at once. */
    struct tuning *cheapest; /* For each count of violations. Its target is 0 where no setting has that. */
};

static int recommend(const struct tuning *t, double load, int ready, int replicas)
{
    double cores = (t->on_rate ? load : LESSER(load, ready)) / t->target_use;
    if (cores >= (1 - DEAD_BAND) * ready && cores <= (1 + DEAD_BAND) * replicas)
        return replicas;
    return (int)LESSER(cores * (1 - 1e-9), SCALING_MOST_REPLICAS - 1) + 1;
}

/* Returns the count of violations. */
static size_t screen(struct screening *s, struct tuning t)
{
    struct stabilizer stabilizer = {0};
    int replicas[SCALING_START_MINUTES + 1], least = (int)t.min_replicas;
    for (size_t i = 0; i < LENGTH(replicas); i++)
        replicas[i] = GREATER(s->minutes[0].needed, least);
    size_t violations = 0, billed = 0, judged = s->n - s->first_judged;
    for (size_t at = 0; at < s->n; at++) {
        const struct minute *m = &s->minutes[at];
        int now = replicas[0], ready = now;
        for (size_t i = SCALING_START_MINUTES; i > 0; i--) {
            ready = s->resizes ? now : LESSER(ready, replicas[i]);
            replicas[i] = replicas[i - 1];
        }
        if (at >= s->first_judged) {
            violations += ready < m->needed;
            billed += (size_t)now;
        }
        int wanted = recommend(&t, m->load, ready, now);
        replicas[0] = stabilizer_pass(&stabilizer, now, GREATER(wanted, least), (double)at * MINUTE_MS,
                                      (double)t.settle_ms);
    }
    t.result = (struct scaling_result){(double)violations / (double)judged, (double)billed / 60, 0, 0};
    struct tuning *best = &s->cheapest[violations];
    if (!(best->target_use > 0) || t.result.core_hours < best->result.core_hours)
        *best = t;
    return violations;
}

static void screen_all(struct screening *s, struct tuning t)
{
    for (t.min_replicas = 1; t.min_replicas <= SCALING_PEAK_REPLICAS; t.min_replicas++) {
        /* Once a target misses nothing, a lower one only costs more. */
        for (int percent = TARGETS; percent > 0; percent--) {
            t.target_use = (double)percent / TARGETS;
            if (!screen(s, t))
                break;
        }
    }
}

static bool is_below_line(const struct tuning *left, const struct tuning *middle, const struct tuning *right)
{
    struct scaling_result a = left->result, b = middle->result, c = right->result;
    return (b.core_hours - a.core_hours) * (c.violations - a.violations) <
           (c.core_hours - a.core_hours) * (b.violations - a.violations);
}

static tunings lower_hull(const struct tuning *points, size_t n)
{
    tunings hull = {0};
    for (const struct tuning *p = points; p < points + n; p++) {
        if (!(p->target_use > 0) ||
            (hull.n && p->result.core_hours >= hull.items[hull.n - 1].result.core_hours))
            continue;
        while (hull.n > 1 && !is_below_line(&hull.items[hull.n - 2], &hull.items[hull.n - 1], p))
            hull.n--;
        VEC_PUSH(&hull, *p);
    }
    return hull;
}

static void screen_finer(struct screening *s)
{
    SCOPED(vec_free) tunings hull = lower_hull(s->cheapest, s->n + 1);
    VEC_EACH (near, &hull) {
        struct tuning t = *near;
        for (int step = 1 - FINER_STEPS; step < FINER_STEPS; step++) {
            t.target_use = near->target_use + (double)step / FINER_STEPS / TARGETS;
            if (t.target_use <= 1)
                screen(s, t);
        }
    }
}

tunings tuning_search(const struct rates *rates, bool resizes, const struct tuning *given, size_t n)
{
    struct screening s = {.minutes = alloc_array(rates->n, sizeof *s.minutes), .resizes = resizes};
    double service_s = scaling_service_seconds(rates);
    for (size_t at = less_or_zero(rates->half, WARM_UP_MINUTES); at < rates->n; at++) {
        if (isnan(rates->requests[at]))
            continue;
        double load = rates->requests[at] / 60 * service_s;
        s.minutes[s.n++] = (struct minute){load, (int)scaling_replicas_for(load)};
        s.first_judged += at < rates->half;
    }
    s.cheapest = alloc_array(s.n + 1, sizeof *s.cheapest);
    for (int on_rate = 0; on_rate < 2; on_rate++)
        for (size_t i = 0; i < LENGTH(windows_minutes); i++)
            screen_all(&s, (struct tuning){.settle_ms = windows_minutes[i] * MINUTE_MS, .on_rate = on_rate});
    screen_finer(&s);
    for (size_t i = 0; i < n; i++)
        screen(&s, given[i]);
    tunings hull = lower_hull(s.cheapest, s.n + 1);
    free(s.cheapest);
    free(s.minutes);
    return hull;
}
