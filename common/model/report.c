#include "common/model/report.h"

#include <math.h>

#include "common/base/vec.h"

const int64_t expected_span_ms[EXPECTED_SPANS] = {HOUR_MS, 4 * HOUR_MS, DAY_MS};

int64_t tally_class(int64_t duration_ms)
{
    static const int64_t classes[] = {HOUR_MS, 4 * HOUR_MS, DAY_MS};
    for (size_t i = 0; i < LENGTH(classes); i++)
        if (duration_ms <= classes[i])
            return classes[i];
    return 7 * DAY_MS;
}

struct tally tally_abandoned(const struct demand *d, bool shadow)
{
    return (struct tally){shadow, shadow ? d->duration_ms : tally_class(d->duration_ms), .broken = 1,
                          .promised = d->availability};
}

double tally_kept(const struct tally *t)
{
    return fmax(t->kept - t->kept_excess, 0);
}

double tally_judged(const struct tally *t)
{
    return tally_kept(t) + fmax(t->broken - t->broken_excess, 0);
}

double tally_per_judged(const struct tally *t, double sum)
{
    return tally_judged(t) > 0 ? fmin(sum / tally_judged(t), 1) : NAN;
}

double tally_unknown_share(const struct tally *t)
{
    double unknown = fmax(t->unknown - t->unknown_excess, 0), all = unknown + tally_judged(t);
    return all > 0 ? unknown / all : NAN;
}

void tally_merge(struct tally *sum, const struct tally *part)
{
    sum->kept = sum_or_most(sum->kept, part->kept);
    sum->broken = sum_or_most(sum->broken, part->broken);
    sum->unknown = sum_or_most(sum->unknown, part->unknown);
    sum->evicted = sum_or_most(sum->evicted, part->evicted);
    sum->kept_excess = fmin(sum->kept_excess + part->kept_excess, UINT32_MAX);
    sum->broken_excess = fmin(sum->broken_excess + part->broken_excess, UINT32_MAX);
    sum->unknown_excess = fmin(sum->unknown_excess + part->unknown_excess, UINT32_MAX);
    sum->promised = fmin(sum->promised + part->promised, UINT32_MAX);
    sum->delivered = fmin(sum->delivered + part->delivered, UINT32_MAX);
}

static int by_class(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    return a->shadow != b->shadow ? COMPARE(a->shadow, b->shadow) : COMPARE(a->duration_ms, b->duration_ms);
}

void tallies_add(struct tallies *sum, const struct tally *parts, size_t n)
{
    for (const struct tally *part = parts; n > 0; n--, part++) {
        size_t i = 0;
        while (i < sum->n && by_class(&sum->items[i], part) != 0)
            i++;
        if (i < sum->n)
            tally_merge(&sum->items[i], part);
        else if (i < TALLIES_MAX)
            sum->items[sum->n++] = *part;
    }
    sort(sum->items, sum->n, sizeof *sum->items, by_class);
}
