/* One step: what the metrics say, what the method wants, and the rules that hold for every method. */
#include <math.h>

#include "common/method/scaler/state.h"

#define METRIC_MAX 1e12
/* A metric that has been gone this long is one that the service no longer has. */
#define EXPECTED_MS HOUR_MS
enum { FALLBACK_PERIODS = 5, LATE_PERIODS = 3, LATE_DESPITE_RESIZING = 2 };

static double metric(double value)
{
    return value >= 0 && isfinite(value) ? fmin(value, METRIC_MAX) : NAN;
}

static struct scaler_observation cleaned(const struct scaler_goal *goal, struct scaler_observation seen)
{
    seen.period_ms = LESSER(GREATER(seen.period_ms, 1), DAY_MS);
    seen.at_ms = (seen.at_ms % DAY_MS + DAY_MS) % DAY_MS;
    seen.rate = metric(seen.rate);
    seen.latency_s = metric(seen.latency_s);
    seen.cpu_use = metric(seen.cpu_use);
    seen.ready = LESSER(seen.ready, 2 * SCALER_REPLICAS_MAX);
    seen.starting = LESSER(seen.starting, 2 * SCALER_REPLICAS_MAX);
    seen.cpu = seen.cpu ? seen.cpu : goal->usual_cpu;
    return seen;
}

static struct scaler_goal with_defaults(struct scaler_goal goal)
{
    goal.violations = goal.violations > 0 ? goal.violations : 0.01;
    goal.target_use = goal.target_use > 0 ? goal.target_use : 0.6;
    goal.penalty = goal.penalty > 0 ? goal.penalty : 1;
    return goal;
}

/* Returns the periods that a replica takes to start. */
static int time_starts(struct scaler *s, const struct scaler_goal *goal,
                       const struct scaler_observation *seen)
{
    if ((int)seen->ready > s->ready && s->ready) {
        s->startup_ms += (s->startup_ms > 0 ? 0.2 : 1) * (s->starting_for_ms - s->startup_ms);
        s->starting_for_ms = 0;
    }
    s->starting_for_ms = seen->starting ? s->starting_for_ms + (double)seen->period_ms : 0;
    s->ready = (int)seen->ready;
    double periods = goal->startup_ms ? ceil((double)goal->startup_ms / (double)seen->period_ms)
                                      : fmax(round(s->startup_ms / (double)seen->period_ms), 1);
    return (int)fmin(periods, SCALER_STARTUP_MAX);
}

/* The name of a metric that the service has lately had and this period lacks, or NULL. */
static const char *lacking(struct scaler *s, const struct scaler_observation *seen)
{
    static const char *const names[SCALER_METRICS] = {"request rate", "latency", "CPU use"};
    const double values[SCALER_METRICS] = {seen->rate, seen->latency_s, seen->cpu_use};
    const char *name = NULL;
    for (enum scaler_metric m = 0; m < SCALER_METRICS; m++) {
        bool no_requests = m == SCALER_LATENCY && seen->rate * (double)seen->period_ms < SECOND_MS;
        if (!isnan(values[m]))
            s->expected_until_ms[m] = s->clock_ms + EXPECTED_MS;
        else if (!name && !no_requests && s->clock_ms < s->expected_until_ms[m])
            name = names[m];
    }
    return name;
}

/* With no rate to model a queue by, latency can only say more, enough or fewer. */
static double use_by_latency(const struct scaler_view *v)
{
    if (v->late)
        return fmax(1, 1.5 * v->goal->target_use);
    bool roomy = v->seen->latency_s < (v->effort->idle_s + v->goal->latency_s) / 2;
    return (roomy ? 0.6 : 1) * v->goal->target_use;
}

static bool has_rate(const struct scaler_view *v)
{
    return !isnan(v->rate) && effort_work(v->effort) > 0;
}

/* Sets `use`, to NAN if nothing tells, and `gauge`. */
static void gauge(struct scaler_view *v)
{
    const struct scaler_observation *seen = v->seen;
    double other = NAN;
    if (has_rate(v)) {
        double load = v->rate * effort_work(v->effort) / (seen->ready * (double)seen->cpu / 1000);
        if (isnan(seen->cpu_use) || effort_is_not_cpu(v->effort))
            other = load;
    } else if (v->late || (isnan(seen->cpu_use) && !isnan(seen->latency_s) && v->goal->latency_s > 0)) {
        other = use_by_latency(v);
    } else if (seen->rate == 0) {
        other = 0;
    }
    v->use = seen->ready ? fmax(seen->cpu_use, other) : NAN;
    v->gauge = v->use == seen->cpu_use ? "CPU use"
               : isnan(v->rate)        ? "load by latency"
                                       : "load by request rate";
}

/* Replicas report what they served. When that is all they can serve, and stays so, more was offered. */
static double offered(const struct scaler *s, const struct scaler_observation *seen)
{
    double load = seen->rate * effort_work(&s->effort) / (seen->ready * (double)seen->cpu / 1000);
    return s->late_for > 1 && load > 0.9 && load < 1.03 ? 1.5 * seen->rate : seen->rate;
}

static int ask(struct scaler *s, const struct scaler_view *v, char *reason)
{
    if (!s->method->needs_rate || has_rate(v))
        return s->method->decide(s->state, v, reason);
    struct scaler_goal goal = *v->goal;
    struct scaler_view plain = *v;
    plain.goal = &goal;
    goal.settle_ms = goal.settle_ms ? goal.settle_ms : FALLBACK_PERIODS * v->seen->period_ms;
    return scaler_hpa.decide(&s->fallback, &plain, reason);
}

/* A model can be wrong, so a method that leans on one yields to a latency that stays over the limit. */
static int heed_latency(const struct scaler *s, const struct scaler_view *v, int rung, char *reason)
{
    int least = v->rung + (s->late_for >= LATE_PERIODS);
    if (!s->method->needs_rate || !v->late || rung >= least)
        return rung;
    scaler_say(reason, "p95 latency %.3g s is over the limit of %.3g s", v->seen->latency_s,
               v->goal->latency_s);
    return least;
}

static struct rung held(const struct scaler_goal *g, const struct scaler_observation *seen)
{
    uint32_t replicas = seen->ready + seen->starting;
    return (struct rung){LESSER(GREATER(replicas, g->min_replicas), g->max_replicas),
                         LESSER(GREATER(seen->cpu, g->min_cpu), g->max_cpu)};
}

/* More CPU does nothing for replicas that wait for something else. And where one request outlasts a period,
 * a period has too few of them to plan just the next one by. */
static bool resizes_first(const struct scaler *s, const struct scaler_goal *goal, int64_t period_ms)
{
    double service_ms = effort_work(&s->effort) / ((double)goal->usual_cpu / 1000) * SECOND_MS;
    return goal->resize_first && goal->max_cpu > goal->usual_cpu && goal->max_replicas > goal->min_replicas &&
           !effort_is_not_cpu(&s->effort) && service_ms < (double)period_ms;
}

/* `real` is the observation before any resizer_view(). */
static struct rung choose(struct scaler *s, const struct scaler_view *v,
                          const struct scaler_observation *real, char *reason)
{
    const char *lacks = lacking(s, v->seen);
    struct rung same = held(v->goal, real);
    if (isnan(v->use)) {
        scaler_say(reason, "%s, so it holds",
                   !v->seen->ready                               ? "no replica is ready"
                   : isnan(v->rate) && isnan(v->seen->latency_s) ? "there are no metrics"
                                                                 : "nothing yet shows what a request costs");
        return same;
    }
    struct rung wanted = ladder_rung(&v->ladder, heed_latency(s, v, ask(s, v, reason), reason));
    if (v->resizes)
        wanted = resizer_shape(&s->resizer, v->goal, real, wanted, v->clock_ms,
                               s->late_for >= LATE_DESPITE_RESIZING);
    else
        s->resizer = (struct resizer){0};
    if (lacks && (wanted.replicas < same.replicas || wanted.cpu < same.cpu)) {
        scaler_say(reason, "the %s is missing, so it does not scale down", lacks);
        return (struct rung){GREATER(wanted.replicas, same.replicas), GREATER(wanted.cpu, same.cpu)};
    }
    return wanted;
}

struct scaler_decision scaler_step(struct scaler *s, const struct scaler_goal *goal,
                                   const struct scaler_observation *seen)
{
    struct scaler_goal full = with_defaults(*goal);
    const struct scaler_observation real = cleaned(&full, *seen);
    bool resizes = resizes_first(s, &full, real.period_ms);
    struct scaler_observation now = resizes ? resizer_view(&s->resizer, &full, real) : real;
    struct scaler_view v = {
        .goal = &full, .seen = &now, .ladder = ladder_of(&full), .effort = &s->effort, .resizes = resizes};
    v.clock_ms = s->clock_ms += (double)now.period_ms;
    v.rung = ladder_find(&v.ladder, (now.ready + now.starting) * (double)now.cpu / 1000);
    int startup = time_starts(s, &full, &real);
    v.startup = resizes ? 0 : startup;
    v.late = full.latency_s > 0 && now.latency_s > full.latency_s;
    s->late_for = v.late && !now.starting ? LESSER(s->late_for + 1, LATE_PERIODS) : 0;
    effort_learn(&s->effort, &full, &now);
    v.rate = offered(s, &now);
    gauge(&v);

    struct scaler_decision d = {0};
    struct rung size = choose(s, &v, &real, d.reason);
    d.replicas = size.replicas;
    d.cpu = size.cpu;
    d.changed = d.replicas != real.ready + real.starting || d.cpu != seen->cpu;
    return d;
}
