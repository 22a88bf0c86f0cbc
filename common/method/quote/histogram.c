/* histogram.c: the aggregation paper's equation 8 on the last seven days. A baseline: it takes the next
 * window for a fair sample of the week, and so knows neither duration nor confidence. */
#include <math.h>

#include "common/method/quote/method.h"
#include "common/model/hist.h"

static void look(const struct question *q, struct outlook *out)
{
    int64_t week = 7 * DAY_MS / SECOND_MS / q->past.slot_s;
    struct hist h = hist_of(q->resource, series_slice(q->past, q->past.end - week, q->past.end));
    out->level = hist_total(&h) ? (double)hist_sustained(&h, q->resource, q->availability) : NAN;
}

static double amount(const struct outlook *o, const struct prospect *p)
{
    (void)p;
    return o->level;
}

const struct quote_method histogram_method = {.name = "histogram", .look = look, .amount = amount};
