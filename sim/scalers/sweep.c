#include "sim/scalers/sweep.h"

#include <math.h>

#include "sim/scalers/tuning.h"

#define COMPARED_AT 0.01

struct tunable {
    const char *method, *name;
    size_t offset; /* In a goal. */
    double usual;
    double settings[24];
    size_t refinements; /* More runs, each between the two that lie either side of COMPARED_AT. */
    size_t practice;
    bool tuned; /* It is a search over all settings of the method in the row before. */
};

#define TUNABLE(field) #field, offsetof(struct scaler_goal, field)

static const struct tunable tunables[SWEEP_METHODS] = {
    {"threshold", TUNABLE(target_use), 0.6, .refinements = 4,
     .settings = {0.74, 0.7, 0.65, 0.6, 0.55, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.07, 0.04,
                  0.02, 0.01}},
    {"hpa", TUNABLE(target_use), 0.6, .refinements = 4,
     .settings = {0.9,  0.85, 0.8,  0.75, 0.7,  0.65, 0.6,  0.55, 0.5,  0.45, 0.4,
                  0.35, 0.3,  0.25, 0.2,  0.15, 0.1,  0.07, 0.04, 0.02, 0.01}},
    {"hpa_tuned", TUNABLE(target_use), .tuned = true},
    {"predictive", TUNABLE(violations), 0.01, {0.5, 0.3, 0.1, 0.03, 0.01, 0.002}, .refinements = 1},
    {"dqn", TUNABLE(penalty), 1, {0.2, 0.5, 1, 3, 10}, .practice = 36000},
    {"ogive",
     TUNABLE(violations),
     0.01,
     {0.5, 0.3, 0.2, 0.12, 0.07, 0.04, 0.02, 0.01, 0.005, 0.002, 0.0005},
     .refinements = 2},
};

const char *sweep_method_name(size_t method)
{
    return tunables[method].method;
}

static double *setting_in(struct scaling_trial *trial, const struct tunable *k)
{
    return (double *)((char *)&trial->margins + k->offset);
}

static void add(struct sweep *s, struct scaling_trial trial, const struct tunable *k, double setting)
{
    for (size_t i = 0; i < s->n; i++)
        if (s->points[i].setting == setting)
            return;
    *setting_in(&trial, k) = setting;
    s->points[s->n++] = (struct sweep_point){setting, .result = scaling_play(&trial)};
}

bool sweep_is_efficient(const struct sweep *s, const struct sweep_point *point)
{
    for (const struct sweep_point *p = s->points; p < s->points + s->n; p++)
        if (p->result.violations <= point->result.violations &&
            p->result.core_hours < point->result.core_hours)
            return false;
    return true;
}

/* The efficient points nearest to the share: `within` it, and `beyond` it. Either may be NULL. */
struct bracket {
    const struct sweep_point *within, *beyond;
};

static struct bracket bracket_of(const struct sweep *s, double violations)
{
    struct bracket b = {0};
    for (const struct sweep_point *p = s->points; p < s->points + s->n; p++) {
        if (!sweep_is_efficient(s, p))
            continue;
        if (p->result.violations <= violations) {
            if (!b.within || p->result.violations > b.within->result.violations)
                b.within = p;
        } else if (!b.beyond || p->result.violations < b.beyond->result.violations) {
            b.beyond = p;
        }
    }
    return b;
}

double sweep_core_hours_at(const struct sweep *s, double violations)
{
    struct bracket b = bracket_of(s, violations);
    if (!b.within || !b.beyond)
        return b.within ? b.within->result.core_hours : NAN;
    struct scaling_result safe = b.within->result, cheap = b.beyond->result;
    double part = (violations - safe.violations) / (cheap.violations - safe.violations);
    return safe.core_hours + part * (cheap.core_hours - safe.core_hours);
}

static int loosest_first(const void *a, const void *b)
{
    const struct sweep_point *x = a, *y = b;
    return x->result.violations != y->result.violations ? COMPARE(y->result.violations, x->result.violations)
                                                        : COMPARE(y->setting, x->setting);
}

static void sweep_tunable(struct scaling_trial trial, const struct tunable *k, struct sweep *out)
{
    add(out, trial, k, *setting_in(&trial, k) > 0 ? *setting_in(&trial, k) : k->usual);
    out->unswept = out->points[0];
    trial.log = NULL;
    for (const double *setting = k->settings; *setting > 0; setting++)
        add(out, trial, k, *setting);
    for (size_t i = 0; i < k->refinements; i++) {
        struct bracket b = bracket_of(out, COMPARED_AT);
        if (b.within && b.beyond)
            add(out, trial, k, sqrt(b.within->setting * b.beyond->setting));
    }
}

static struct sweep_point play_tuned(struct scaling_trial trial, const struct tuning *t)
{
    trial.margins = (struct scaler_goal){
        .min_replicas = t->min_replicas, .target_use = t->target_use, .settle_ms = t->settle_ms};
    trial.on_rate = t->on_rate;
    return (struct sweep_point){t->target_use, scaling_play(&trial), t->settle_ms, t->min_replicas,
                                t->on_rate};
}

/* Whether it is the nearest on either side of the share. */
static bool is_beside(const tunings *hull, size_t i, double violations)
{
    if (hull->items[i].result.violations <= violations)
        return i + 1 == hull->n || hull->items[i + 1].result.violations > violations;
    return i == 0 || hull->items[i - 1].result.violations <= violations;
}

/* The search takes in the targets of the plain sweep too, so that tuning cannot make the rule look worse. */
static tunings search_from_plain(struct scaling_trial trial, const struct tunable *plain)
{
    struct sweep s = {0};
    struct tuning given[SWEEP_POINTS_MAX] = {0};
    trial.log = NULL;
    sweep_tunable(trial, plain, &s);
    for (size_t i = 0; i < s.n; i++)
        given[i] = (struct tuning){s.points[i].setting, 5 * MINUTE_MS, .min_replicas = 1};
    return tuning_search(trial.rates, trial.max_cpu > 1000, given, s.n);
}

static void sweep_tuned(struct scaling_trial trial, const struct tunable *plain, struct sweep *out)
{
    const double asked = trial.margins.violations;
    const double shares[] = {asked, 0, 0.001, 0.002, 0.005, COMPARED_AT, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5};
    struct buf *log = trial.log;
    SCOPED(vec_free) tunings hull = search_from_plain(trial, plain);
    for (size_t i = 0; i < hull.n; i++) {
        bool wanted = false;
        for (size_t k = 0; k < LENGTH(shares); k++)
            wanted |= is_beside(&hull, i, shares[k]);
        if (!wanted)
            continue;
        bool chosen = is_beside(&hull, i, asked) && (i == 0 || hull.items[i].result.violations <= asked);
        trial.log = chosen ? log : NULL;
        out->points[out->n++] = play_tuned(trial, &hull.items[i]);
        if (chosen)
            out->unswept = out->points[out->n - 1];
    }
}

void sweep_margins(size_t method, const struct scaling_trial *given, struct sweep *out)
{
    const struct tunable *k = &tunables[method];
    struct scaling_trial trial = *given;
    trial.method = scaler_named(k->tuned ? k[-1].method : k->method);
    trial.practice = k->practice;
    /* It stays the paper's baseline, which only adds and removes replicas. */
    if (trial.method == scaler_named("threshold"))
        trial.max_cpu = 0;
    *out = (struct sweep){.method = method, .tunable = k->name, .tuned = k->tuned};
    if (k->tuned)
        sweep_tuned(trial, k - 1, out);
    else
        sweep_tunable(trial, k, out);
    sort(out->points, out->n, sizeof *out->points, loosest_first);
}
