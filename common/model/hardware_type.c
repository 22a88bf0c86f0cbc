#include "common/model/hardware_type.h"

#include <math.h>
#include <string.h>

struct rating rating_of(const struct inventory *inventory)
{
    const struct hardware *h = &inventory->hardware;
    struct rating r = {0};
    if (h->peak_watts == 0 || !inventory->total.of[RESOURCE_CPU])
        return r;
    r.speed = inventory_speed(inventory);
    r.idle_watts = h->idle_watts;
    r.busy_watts = h->peak_watts - h->idle_watts;
    if (inventory->gpus && h->gpu_speed > 0 && h->gpu_peak_watts > 0) {
        r.gpu_speed = h->gpu_speed;
        r.gpu_idle_watts = h->gpu_idle_watts;
        r.gpu_busy_watts = h->gpu_peak_watts - h->gpu_idle_watts;
    }
    return r;
}

bool rating_covers(const struct rating *r, const struct demand *d)
{
    return r->speed > 0 && (!d->gpus || r->gpu_speed > 0);
}

double rating_cores(const struct demand *d)
{
    return d->amounts.of[RESOURCE_CPU] || d->gpus ? (double)d->amounts.of[RESOURCE_CPU] / 1000 : 1;
}

double rating_speed(const struct rating *r, const struct demand *d)
{
    return r->speed * rating_cores(d) + demand_rho(d) * r->gpu_speed * d->gpus;
}

double rating_psi(const struct rating *r, const struct demand *d)
{
    return rating_speed(r, d) / (r->speed * rating_cores(d) + r->gpu_speed * d->gpus);
}

struct totals totals_of(const struct rating *r, uint64_t cpu, uint64_t cpu_free, uint32_t gpus,
                        uint32_t gpus_free)
{
    double cores = r->speed > 0 ? (double)cpu / 1000 : 0, rated = r->gpu_speed > 0 ? gpus : 0;
    return (struct totals){cores,
                           LESSER((double)cpu_free / 1000, cores),
                           r->speed * cores,
                           r->idle_watts,
                           r->busy_watts,
                           rated,
                           LESSER((double)gpus_free, rated),
                           r->gpu_speed * rated,
                           r->gpu_idle_watts * rated,
                           r->gpu_busy_watts * rated};
}

void totals_add(struct totals *sum, const struct totals *part, double times)
{
/* Rounding must not leave a sum below zero. */
#define ADD(figure) (sum->figure = fmax(sum->figure + times * part->figure, 0))
    ADD(cores), ADD(cores_free), ADD(speed), ADD(idle_watts), ADD(busy_watts);
    ADD(gpus), ADD(gpus_free), ADD(gpu_speed), ADD(gpu_idle_watts), ADD(gpu_busy_watts);
}

static double each(double total, double count)
{
    return count > 0 ? total / count : 0;
}

double totals_watts(const struct totals *p)
{
    return p->idle_watts + each(p->busy_watts, p->cores) * (p->cores - p->cores_free) + p->gpu_idle_watts +
           each(p->gpu_busy_watts, p->gpus) * (p->gpus - p->gpus_free);
}

double totals_index(const struct totals *p)
{
    return each(p->speed + p->gpu_speed, totals_watts(p));
}

struct rating hardware_type_rating(const struct hardware_type *t)
{
    const struct totals *p = &t->totals;
    return (struct rating){each(p->speed, p->cores),         each(p->idle_watts, t->hosts),
                           each(p->busy_watts, t->hosts),    each(p->gpu_speed, p->gpus),
                           each(p->gpu_idle_watts, p->gpus), each(p->gpu_busy_watts, p->gpus)};
}

static bool contradicts(const char *label, const char *key, const char *value)
{
    size_t length = strlen(key);
    return strncmp(label, key, length) == 0 && !text_equal(label + length, value);
}

static bool is_within(double amount, double most)
{
    return most == 0 || amount <= most;
}

/* A type without a name may stand for several. */
bool hardware_type_suits(const struct hardware_type *t, const struct request *r)
{
    for (size_t i = 0; i < r->n_labels; i++)
        if (contradicts(r->labels[i].text, "gpu_type=", t->gpu_type) ||
            (t->name[0] && contradicts(r->labels[i].text, "hardware_type=", t->name)))
            return false;
    struct rating rating = hardware_type_rating(t);
    return t->hosts && rating_covers(&rating, &r->demand) && t->totals.gpus_free >= r->demand.gpus &&
           t->totals.cores_free * 1000 >= (double)r->demand.amounts.of[RESOURCE_CPU] &&
           is_within((double)r->demand.amounts.of[RESOURCE_CPU] / 1000, t->most_cores) &&
           is_within((double)r->demand.amounts.of[RESOURCE_MEMORY], t->most_memory);
}

void hardware_type_pass(struct hardware_type *t, double cores, double gpus)
{
    struct totals *p = &t->totals;
    cores = fmin(cores, p->cores_free);
    gpus = fmin(gpus, p->gpus_free);
    double watts = totals_watts(p), slope = each(p->speed + p->gpu_speed, watts * watts);
    double more_watts = cores * each(p->busy_watts, p->cores) + gpus * each(p->gpu_busy_watts, p->gpus);
    p->cores_free -= cores;
    p->gpus_free -= gpus;
    /* The tangent is no use for a step that is large beside the totals, and may even pass zero. */
    t->index = 2 * more_watts < watts && slope * more_watts < t->index ? t->index - slope * more_watts
                                                                       : totals_index(p);
}
