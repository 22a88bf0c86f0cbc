#include "sim/energy/day.h"

#include <math.h>

#include "common/base/agenda.h"
#include "common/method/policy/choice.h"
#include "sim/energy/farm.h"

#define JOULES_A_KWH 3.6e6
#define HEAVY_ACCEPTS 0.8

/* The rate for heavy load is found on at most so many servers and tasks, and then scaled. */
enum { TRIAL_SERVERS = 4000, TRIAL_TASKS = 4000000, TRIAL_HALVINGS = 6 };

const struct energy_method energy_methods[ENERGY_METHODS] = {
    {"first_fit", .policy = NULL},
    {"first_fit_accelerated", .accelerates = true},
    {"suitability", .policy = &policy_suitability},
    {"ogive", .policy = &policy_energy},
};

struct stay {
    struct appointment end;
    struct request request;
    uint32_t servers[TASK_HOSTS_MAX];
};

/* A task with several implementations has the plain one first. */
static bool place_first(const struct farm *f, const struct energy_method *m, const struct request *asked,
                        struct rng *rng, struct stay *out)
{
    size_t n = asked->n_implementations, accelerated = m->accelerates ? n - 1 : 0;
    size_t drawn = rng_below(rng, accelerated ? accelerated : n);
    for (size_t i = 0; i < accelerated; i++) {
        out->request = request_implemented(asked, 1 + (drawn + i) % accelerated);
        if (farm_first_fit(f, &out->request, out->servers))
            return true;
    }
    out->request = request_implemented(asked, accelerated ? 0 : drawn);
    return farm_first_fit(f, &out->request, out->servers);
}

/* As a scheduler and a gateway do it. */
static bool place_best(struct farm *f, const struct policy *policy, const struct request *asked,
                       struct stay *out)
{
    size_t n = asked->n_implementations;
    double merits[TASK_WAYS_MAX] = {0};
    for (size_t i = 0; n > 1 && i < n; i++) {
        struct request each = request_implemented(asked, i);
        choice_type(policy, f->types, f->n_kinds, &each, &merits[i]);
    }
    uint32_t tried = 0;
    for (size_t i; (i = choice_implementation(merits, n, tried)) < n; tried |= 1U << i) {
        out->request = request_implemented(asked, i);
        if (farm_best_fit(f, policy, &out->request, out->servers))
            return true;
    }
    return false;
}

/* Returns its seconds, and adds the joules that it takes in the `left_s` of the day. */
static double begin(struct farm *f, const struct stay *stay, double work, double left_s, double *joules)
{
    const struct demand *d = &stay->request.demand;
    double speed = 0, watts = 0;
    for (size_t i = 0; i < stay->request.count; i++) {
        const struct policy_host *host = &f->kinds[f->servers[stay->servers[i]].kind].empty;
        double cpu_share = (double)d->amounts.of[RESOURCE_CPU] / (double)host->total.of[RESOURCE_CPU];
        speed += rating_speed(&host->rating, d);
        watts += host->rating.busy_watts * cpu_share + host->rating.gpu_busy_watts * demand_rho(d) * d->gpus;
        farm_take(f, stay->servers[i], d);
    }
    *joules += watts * fmin(work / speed, left_s);
    return work / speed;
}

static void end_stays(struct farm *f, struct agenda *ends, int64_t now_ms)
{
    for (struct stay *stay; (stay = (struct stay *)agenda_take(ends, now_ms)); free(stay))
        for (size_t i = 0; i < stay->request.count; i++)
            farm_give(f, stay->servers[i], &stay->request.demand);
}

struct day_result day_run(const struct data_center *e, const struct energy_method *m, struct day day)
{
    SCOPED(farm_free) struct farm f = farm_create(e, !m->policy);
    struct rng arrivals = {hash_number(day.seed, 1)}, choices = {hash_number(day.seed, 2)};
    SCOPED(agenda_free) struct agenda ends = {0};
    struct day_result result = {0};
    double joules = 0, assessed_s = 0;
    for (double now_s = 0; (now_s -= log1p(-rng_uniform(&arrivals)) / day.tasks_per_s) < day.seconds;) {
        end_stays(&f, &ends, (int64_t)(now_s * SECOND_MS));
        if (m->policy && now_s - assessed_s >= 1) {
            farm_assess(&f);
            assessed_s = now_s;
        }
        struct energy_task task;
        if (e->pods.n)
            pods_draw(e, &arrivals, &task);
        else
            paper_draw(e, &arrivals, &task);
        result.tasks++;
        struct request asked = {
            .count = task.hosts, .implementations = task.ways, .n_implementations = task.n_ways};
        struct stay stay = {0};
        if (m->policy ? !place_best(&f, m->policy, &asked, &stay)
                      : !place_first(&f, m, &asked, &choices, &stay))
            continue;
        result.accepted++;
        result.accelerated += stay.request.demand.gpus > 0;
        double end_s = now_s + begin(&f, &stay, task.work, day.seconds - now_s, &joules);
        agenda_set(&ends, alloc_copy(&stay, sizeof stay), (int64_t)ceil(end_s * SECOND_MS));
    }
    end_stays(&f, &ends, NEVER - 1);
    result.busy_kwh = joules / JOULES_A_KWH;
    for (size_t i = 0; i < f.n_kinds; i++)
        result.idle_kwh +=
            (f.types[i].totals.idle_watts + f.types[i].totals.gpu_idle_watts) * day.seconds / JOULES_A_KWH;
    return result;
}

static bool copes(const struct data_center *e, struct day day, double tasks)
{
    day.tasks_per_s = tasks / day.seconds;
    struct day_result r = day_run(e, energy_methods, day);
    return (double)r.accepted >= HEAVY_ACCEPTS * (double)r.tasks;
}

static int find_heavy_tasks(const struct data_center *e, struct day day, double *tasks, struct error *err)
{
    double low = (double)data_center_servers(e) / 4, step = 2;
    if (!copes(e, day, low))
        return error_set(err,
                         "first fit accepts under 80%% even of a few tasks; give more servers, or larger");
    while (copes(e, day, low * step))
        if ((low *= step) > TRIAL_TASKS)
            return error_set(err, "the tasks are too small or short to fill the servers; give --rate");
    for (int i = 0; i < TRIAL_HALVINGS; i++) {
        step = sqrt(step);
        low *= copes(e, day, low * step) ? step : 1;
    }
    *tasks = low * sqrt(step);
    return 0;
}

int day_find_heavy(const struct data_center *e, struct day *day, struct error *err)
{
    struct data_center trial = data_center_scaled(e, LESSER(data_center_servers(e), TRIAL_SERVERS));
    double tasks = 0;
    int result = find_heavy_tasks(&trial, *day, &tasks, err);
    day->tasks_per_s =
        tasks / day->seconds * (double)data_center_servers(e) / (double)data_center_servers(&trial);
    VEC_FREE(&trial.kinds);
    return result;
}
