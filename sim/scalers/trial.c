#include "sim/scalers/trial.h"

#include <inttypes.h>
#include <math.h>

#include "common/method/scaler/mmc.h"

/* What a queue that never drains reports, in service times. */
#define TIMEOUT 100.0

struct service {
    const struct scaling_trial *trial;
    struct scaler *scaler;
    struct scaler_goal goal;
    double service_s;
    /* The replicas in this minute and the ones before. The newest are the first to go, so those that have
     * been there throughout are ready. */
    uint32_t replicas[SCALING_START_MINUTES + 1];
    uint64_t cpu; /* Of each replica. A new size holds from the next minute on. */
    uint64_t billed_cpu;
    size_t minutes, violations, changes, starts;
};

double scaling_service_seconds(const struct rates *rates)
{
    return 0.999 * mmc_capacity(SCALING_PEAK_REPLICAS, SCALING_LIMIT) / (rates->peak / 60);
}

uint32_t scaling_replicas_for(double load)
{
    uint32_t n = (uint32_t)load + 1;
    while (mmc_late(n, load, SCALING_LIMIT) > 0.05)
        n++;
    return n;
}

static struct scaler_observation observe(const struct service *s, size_t minute)
{
    const struct rates *rates = s->trial->rates;
    uint32_t ready = s->replicas[0];
    for (size_t i = 1; i <= SCALING_START_MINUTES; i++)
        ready = LESSER(ready, s->replicas[i]);
    double rate = rates->requests[minute] / 60, load = rate * s->service_s;
    double cores = ready * (double)s->cpu / 1000;
    return (struct scaler_observation){
        .at_ms = rates->start_s * SECOND_MS + (int64_t)(minute + 1) * MINUTE_MS,
        .period_ms = MINUTE_MS,
        .rate = rate,
        .latency_s = fmin(mmc_p95((uint32_t)cores, load), TIMEOUT) * s->service_s,
        .cpu_use = s->trial->on_rate ? load / cores : fmin(load / cores, 1),
        .ready = ready,
        .starting = s->replicas[0] - ready,
        .cpu = s->cpu,
    };
}

static void play(struct service *s, size_t minute, struct buf *log)
{
    struct scaler_observation seen = observe(s, minute);
    struct scaler_decision d = scaler_step(s->scaler, &s->goal, &seen);
    bool violation = seen.latency_s > s->goal.latency_s;
    s->minutes++;
    s->violations += violation;
    s->billed_cpu += s->replicas[0] * s->cpu;
    s->starts += less_or_zero(d.replicas, s->replicas[0]);
    s->changes += d.changed;
    for (size_t i = SCALING_START_MINUTES; i > 0; i--)
        s->replicas[i] = s->replicas[i - 1];
    s->replicas[0] = d.replicas;
    s->cpu = d.cpu;
    if (log)
        buf_printf(log, "%" PRId64 ",%.10g,%u,%u,%d,%u,\"%s\",%g,%g\n", seen.at_ms / SECOND_MS - 60,
                   s->trial->rates->requests[minute], seen.ready, seen.starting, violation, d.replicas,
                   d.reason, (double)seen.cpu / 1000, (double)d.cpu / 1000);
}

static void learn(struct service *s)
{
    const struct rates *rates = s->trial->rates;
    for (size_t minute = 0; minute < rates->half; minute++) {
        if (isnan(rates->requests[minute]))
            continue;
        play(s, minute, NULL);
        struct scaler_study *study = scaler_study_begin(s->scaler);
        if (study) {
            scaler_study_run(study);
            scaler_study_end(s->scaler, study);
        }
    }
}

struct scaling_result scaling_play(const struct scaling_trial *trial)
{
    const struct rates *rates = trial->rates;
    struct service s = {trial, scaler_create(trial->method, trial->seed), trial->margins,
                        .service_s = scaling_service_seconds(rates)};
    s.goal.min_replicas = GREATER(s.goal.min_replicas, 1);
    s.goal.max_replicas = SCALING_MOST_REPLICAS;
    s.goal.min_cpu = s.goal.usual_cpu = s.cpu = 1000;
    s.goal.max_cpu = GREATER(trial->max_cpu, s.cpu);
    s.goal.resize_first = true;
    s.goal.latency_s = SCALING_LIMIT * s.service_s;
    s.goal.startup_ms = SCALING_START_MINUTES * MINUTE_MS;
    uint32_t first = scaling_replicas_for(rates->requests[0] / 60 * s.service_s);
    for (size_t i = 0; i <= SCALING_START_MINUTES; i++)
        s.replicas[i] = GREATER(first, s.goal.min_replicas);
    do
        learn(&s);
    while (s.minutes < trial->practice);

    s.minutes = s.violations = s.changes = s.starts = 0;
    s.billed_cpu = 0;
    for (size_t minute = rates->half; minute < rates->n; minute++)
        if (!isnan(rates->requests[minute]))
            play(&s, minute, trial->log);
    scaler_destroy(s.scaler);
    return (struct scaling_result){(double)s.violations / (double)s.minutes, (double)s.billed_cpu / 1000 / 60,
                                   s.changes, s.starts};
}

double scaling_foresight(const struct rates *rates, bool resizes)
{
    double service_s = scaling_service_seconds(rates), billed = 0;
    uint32_t needed[SCALING_START_MINUTES + 1] = {0};
    for (size_t minute = rates->n, n = 0; minute-- > rates->half;) {
        if (isnan(rates->requests[minute]))
            continue;
        needed[resizes ? 0 : n++ % LENGTH(needed)] =
            scaling_replicas_for(rates->requests[minute] / 60 * service_s);
        uint32_t most = 0;
        for (size_t i = 0; i < LENGTH(needed); i++)
            most = GREATER(most, needed[i]);
        billed += most;
    }
    return billed / 60;
}
