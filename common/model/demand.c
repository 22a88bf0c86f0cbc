#include "common/model/demand.h"

#include <math.h>

size_t demand_remainder(const struct demand *d, int64_t left_ms, struct demand parts[PHASES_MAX])
{
    size_t n = 0;
    int64_t from_ms = d->lead_ms || d->n_phases ? left_ms - d->duration_ms : 0;
    for (size_t i = 0; i < GREATER(d->n_phases, 1); i++) {
        bool last = i + 1 >= d->n_phases;
        int64_t to_ms = last ? GREATER(left_ms, 1) : from_ms + d->phases[i].duration_ms;
        if (to_ms > 0) {
            struct demand *part = &parts[n++];
            *part = *d;
            part->n_phases = 0;
            part->amounts = d->n_phases ? d->phases[i].amounts : d->amounts;
            part->lead_ms = GREATER(from_ms, 0);
            part->duration_ms = to_ms - part->lead_ms;
        }
        from_ms = to_ms;
    }
    return n;
}

static struct amounts taken_at(const struct demand *all, size_t n, int64_t at_ms)
{
    struct amounts sum = {0};
    for (const struct demand *d = all; d != all + n; d++)
        if (demand_begin_ms(d) <= at_ms && at_ms < demand_end_ms(d))
            sum = amounts_add(sum, d->amounts);
    return sum;
}

/* The sum rises only where a demand begins. */
struct amounts demands_peak(const struct demand *all, size_t n, const struct demand *window)
{
    if (!n)
        return (struct amounts){0};
    int64_t from_ms = demand_begin_ms(window);
    struct amounts peak = taken_at(all, n, from_ms);
    for (const struct demand *d = all; d != all + n; d++)
        if (demand_begin_ms(d) > from_ms && demand_begin_ms(d) < demand_end_ms(window))
            peak = amounts_max(peak, taken_at(all, n, demand_begin_ms(d)));
    return peak;
}

static int check_phases(const struct demand *d, struct error *err)
{
    struct demand_phase whole = {0};
    for (size_t i = 0; i < d->n_phases; i++) {
        if (d->phases[i].duration_ms <= 0)
            return error_set(err, "phase %zu has no duration", i + 1);
        whole.duration_ms += d->phases[i].duration_ms;
        whole.amounts = amounts_max(whole.amounts, d->phases[i].amounts);
    }
    if (d->n_phases && (whole.duration_ms != d->duration_ms || !amounts_equal(whole.amounts, d->amounts)))
        return error_set(err, "the phases do not add up to the request");
    return 0;
}

int demand_check(const struct demand *d, struct error *err)
{
    if (d->foreign)
        return error_set(err, "the request names a resource that version %s does not know", OGIVE_VERSION);
    if (amounts_equal(d->amounts, (struct amounts){0}) && !d->gpus)
        return error_set(err,
                         "the request asks for nothing; give --cpu, --memory, --disk, --network or --gpu");
    if (d->availability <= 0)
        return error_set(err, "an availability of 0%% promises nothing");
    if (d->duration_ms <= 0)
        return error_set(err, "the request has no duration");
    if (d->gpus > GPUS_MAX)
        return error_set(err, "no host can have more than %d GPUs", GPUS_MAX);
    return check_phases(d, err);
}

double demand_availability(const struct demand *d, enum resource r)
{
    if (!d->amounts.of[r])
        return 0;
    return d->own_availability[r] > 0 ? d->own_availability[r] : d->availability;
}

bool demand_within(const struct demand *inner, const struct demand *outer)
{
    EACH_RESOURCE (r) {
        bool joins =
            inner->amounts.of[r] && inner->own_availability[r] == 0 && outer->own_availability[r] > 0;
        if (joins || demand_availability(inner, r) > demand_availability(outer, r))
            return false;
    }
    return amounts_cover(outer->amounts, inner->amounts) && inner->gpus <= outer->gpus &&
           inner->duration_ms <= outer->duration_ms;
}

double demand_closeness(const struct demand *d, struct amounts supply, uint32_t gpus)
{
    double least = d->gpus ? fmin(1, (double)gpus / d->gpus) : 1;
    EACH_RESOURCE (r)
        if (d->amounts.of[r])
            least = fmin(least, (double)supply.of[r] / (double)d->amounts.of[r]);
    return least;
}

void demand_describe_amounts(const struct demand *d, struct buf *out)
{
    const char *and = d->n_phases ? "up to " : "";
    EACH_RESOURCE (r) {
        uint64_t amount = d->amounts.of[r];
        if (!amount)
            continue;
        const char *noun = r != RESOURCE_CPU ? resources[r].name : amount == 1000 ? "core" : "cores";
        buf_printf(out, "%s%s %s", and, resources[r].format(amount).text, noun);
        if (d->own_availability[r] > 0)
            buf_printf(out, " at %s", format_share(d->own_availability[r]).text);
        and = " and ";
    }
    if (d->gpus)
        buf_printf(out, "%s%u GPU%s", and, d->gpus, plural(d->gpus));
}

void demand_describe(const struct demand *d, struct buf *out)
{
    demand_describe_amounts(d, out);
    buf_printf(out, ", %s of %s%s", format_share(d->availability).text, d->lead_ms ? "" : "the next ",
               format_duration(d->duration_ms).text);
    if (d->n_phases)
        buf_printf(out, " in %zu phase%s", d->n_phases, plural(d->n_phases));
    if (d->lead_ms)
        buf_printf(out, " starting in %s", format_duration((d->lead_ms + 999) / SECOND_MS * SECOND_MS).text);
}
