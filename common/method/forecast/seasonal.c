/* The change from the last value is regressed on how far several guesses lie from that value. It minimises
 * absolute errors, so a rare burst does not drag every forecast up. Each of a few leads has its own
 * coefficients, and those between are interpolated. */

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/rng.h"
#include "common/method/forecast/diagnostics.h"
#include "common/method/forecast/method.h"
#include "common/method/forecast/regression.h"

enum { PERIODS_MAX = 3, PERIODS_BACK = 8, PER_PERIOD = 3, KNOTS_MAX = 10, MEDIAN_OF = 15 };
enum { ROWS_MAX = 2048, ROWS_LEAST = 12, ROUNDS = 6, CYCLE_MAX = 400 };
static const size_t mean_spans[] = {2, 4, 12, 48}, median_spans[] = {3, 7, 15, 60, 240};
enum { MEANS = LENGTH(mean_spans), MEDIANS = LENGTH(median_spans), LEVELS = MEANS + 2 * MEDIANS };
_Static_assert(LEVELS + 2 * PERIODS_MAX * PER_PERIOD <= REGRESSORS_MAX, "a row must fit");

struct seasonal {
    size_t n_periods, periods[PERIODS_MAX];
    double jitter;
    size_t n_knots;
    struct knot {
        size_t lead;
        double slopes[REGRESSORS_MAX];
    } knots[KNOTS_MAX];
};

/* A few values, kept in order. */
struct small_sample {
    size_t n;
    double values[MEDIAN_OF];
};

static void small_sample_add(struct small_sample *h, double value)
{
    if (isnan(value) || h->n == MEDIAN_OF)
        return;
    size_t i = h->n++;
    for (; i && h->values[i - 1] > value; i--)
        h->values[i] = h->values[i - 1];
    h->values[i] = value;
}

static double small_sample_median(const struct small_sample *h)
{
    return h->n ? (h->values[(h->n - 1) / 2] + h->values[h->n / 2]) / 2 : NAN;
}

/* Of a long span, from a sample. */
static double recent_median(struct curve past, size_t span)
{
    struct small_sample h = {0};
    span = LESSER(span, past.n);
    size_t taken = LESSER(span, MEDIAN_OF);
    for (size_t i = 0; i < taken; i++)
        small_sample_add(&h, past.values[past.n - 1 - (taken < span ? i * (span - 1) / (taken - 1) : i)]);
    return small_sample_median(&h);
}

/* What earlier periods had at the phase of `at`: the latest, their median, and the median of means near it.
 */
static void same_phase(struct curve past, size_t at, size_t period, double out[PER_PERIOD])
{
    struct small_sample exact = {0}, near = {0};
    size_t reach = GREATER(LESSER(period / 48, 15), 1);
    size_t back = at < past.n ? period : ((at - past.n) / period + 1) * period;
    out[0] = NAN;
    for (size_t k = 0; k < PERIODS_BACK && back <= at; k++, back += period) {
        size_t then = at - back;
        double sum = 0, known = 0;
        for (size_t i = less_or_zero(then, reach); i <= then + reach && i < past.n; i++)
            if (!isnan(past.values[i]))
                sum += past.values[i], known++;
        out[0] = isnan(out[0]) ? past.values[then] : out[0];
        small_sample_add(&exact, past.values[then]);
        small_sample_add(&near, known > 0 ? sum / known : NAN);
    }
    out[1] = small_sample_median(&exact);
    out[2] = small_sample_median(&near);
}

/* The guesses that do not depend on the lead. */
struct origin {
    double last, levels[LEVELS], phases[PERIODS_MAX][PER_PERIOD];
};

static struct origin origin_of(const struct seasonal *m, struct curve past)
{
    struct origin o = {.last = past.values[past.n - 1]};
    for (size_t i = 0; i < MEANS; i++)
        o.levels[i] = curve_mean(curve_last(past, mean_spans[i]));
    /* Each median comes twice, once no further away than jitter is: jitter reverts, while a jump may last. */
    for (size_t i = 0; i < MEDIANS; i++) {
        double median = o.levels[MEANS + i] = recent_median(past, median_spans[i]);
        o.levels[MEANS + MEDIANS + i] = fmin(fmax(median, o.last - m->jitter), o.last + m->jitter);
    }
    for (size_t p = 0; p < m->n_periods; p++)
        same_phase(past, past.n - 1, m->periods[p], o.phases[p]);
    return o;
}

static size_t columns_of(const struct seasonal *m)
{
    return LEVELS + m->n_periods * PER_PERIOD * 2;
}

/* A period offers its level at the target, and its change from now until then. What is unknown counts as 0.
 */
static void fill_row(const struct seasonal *m, struct curve past, const struct origin *o, size_t lead,
                     double *row)
{
    for (size_t i = 0; i < LEVELS; i++)
        *row++ = o->levels[i] - o->last;
    for (size_t p = 0; p < m->n_periods; p++) {
        double then[PER_PERIOD];
        same_phase(past, past.n - 1 + lead, m->periods[p], then);
        for (size_t i = 0; i < PER_PERIOD; i++) {
            bool known = !isnan(then[i] + o->phases[p][i]);
            *row++ = known ? then[i] - o->last : 0;
            *row++ = known ? then[i] - o->phases[p][i] : 0;
        }
    }
}

/* The lag whose autocorrelation, without the trend, rises furthest above an earlier one; or 0. */
static size_t find_cycle(struct curve past, size_t longest)
{
    size_t n, cycle = 0;
    double *x = curve_bridge(past, ROWS_MAX, &n), r[CYCLE_MAX + 2];
    longest = LESSER(LESSER(longest, n * 2 / 5), CYCLE_MAX);
    double slope =
        (curve_mean((struct curve){x + n / 2, n - n / 2, 0}) - curve_mean((struct curve){x, n / 2, 0})) * 2 /
        (double)n;
    for (size_t t = 0; t < n; t++)
        x[t] -= slope * (double)t;
    autocorrelate(x, n, longest + 1, r);
    double trough = r[1], best = 2 / sqrt((double)n);
    for (size_t lag = 2; lag <= longest; lag++) {
        if (r[lag] > 0 && r[lag] >= r[lag + 1] && r[lag] - trough > best)
            best = r[lag] - trough, cycle = lag;
        trough = fmin(trough, r[lag]);
    }
    free(x);
    return cycle;
}

static void find_periods(struct seasonal *m, struct curve past)
{
    bool daily = past.day > 1 && past.n >= 2 * past.day;
    size_t cycle = find_cycle(past, daily ? past.day / 2 : CYCLE_MAX);
    if (cycle)
        m->periods[m->n_periods++] = cycle;
    if (daily)
        m->periods[m->n_periods++] = past.day;
    if (past.day && past.n >= 21 * past.day && cycle != 7 * past.day)
        m->periods[m->n_periods++] = 7 * past.day;
}

static double mean_step(struct curve past)
{
    double sum = 0, steps = 0;
    for (size_t i = 1; i < past.n; i++)
        if (!isnan(past.values[i] - past.values[i - 1]))
            sum += fabs(past.values[i] - past.values[i - 1]), steps++;
    return sum / fmax(steps, 1);
}

struct example {
    size_t at;
    struct origin origin;
    double weight, row[REGRESSORS_MAX], change, miss;
};

/* Least absolute deviations, by reweighted least squares from a forecast of no change. The ridge is the same
 * for all columns, since they have one unit: so one that seldom moved cannot get a huge slope. */
static void solve(struct example *examples, size_t n, size_t columns, double *slopes)
{
    for (int round = 0; round < ROUNDS; round++) {
        double mean_miss = 0, rows = 0, energy = 0;
        for (struct example *e = examples; e < examples + n; e++) {
            e->miss = e->change;
            for (size_t i = 0; i < columns; i++)
                e->miss -= slopes[i] * e->row[i];
            if (!isnan(e->miss))
                mean_miss += fabs(e->miss), rows++;
        }
        if (rows < ROWS_LEAST || mean_miss <= 0)
            return;
        mean_miss /= rows;
        struct regression r = {.columns = columns};
        for (const struct example *e = examples; e < examples + n; e++)
            if (!isnan(e->miss))
                regression_add(&r, e->row, e->change,
                               e->weight / (fabs(e->miss) + mean_miss * (round ? 0.01 : 1)));
        for (size_t i = 0; i < columns; i++)
            energy += r.xx[i][i] / (double)columns;
        for (size_t i = 0; i < columns; i++)
            r.xx[i][i] += 1e-3 * energy + 0.2 * rows * mean_miss;
        regression_solve(&r, slopes);
    }
}

/* Origins come from where the longest period has been seen once. Of many, they are spread over the last
 * weeks. Later ones weigh more. */
static struct example *choose_examples(const struct seasonal *m, struct curve past, size_t *n)
{
    size_t longest = m->n_periods ? m->periods[m->n_periods - 1] : 0;
    size_t span = LESSER(past.n - 1 - LESSER(longest, past.n / 2), GREATER(ROWS_MAX, 14 * past.day));
    size_t wanted = LESSER(span, ROWS_MAX);
    struct example *examples = alloc_array(wanted, sizeof *examples);
    *n = 0;
    for (size_t i = 0; i < wanted; i++) {
        size_t at = past.n - span + i * span / wanted;
        if (!isnan(past.values[at - 1]))
            examples[(*n)++] = (struct example){.at = at,
                                                .origin = origin_of(m, curve_first(past, at)),
                                                .weight = 2 * (double)(i + 1) / (double)wanted};
    }
    return examples;
}

static void *fit(struct curve past, size_t horizon)
{
    if (past.n <= ROWS_LEAST)
        return NULL;
    struct seasonal *m = alloc_array(1, sizeof *m);
    find_periods(m, past);
    m->jitter = 3 * mean_step(curve_last(past, ROWS_MAX));
    size_t n, furthest = LESSER(horizon, past.n / 3);
    SCOPED_FREE struct example *examples = choose_examples(m, past, &n);
    for (size_t lead = 1; m->n_knots < KNOTS_MAX; lead = LESSER(3 * lead, furthest)) {
        for (struct example *e = examples; e < examples + n; e++) {
            /* Leads around the knot's, so that nothing is learnt that holds at that very lead alone. */
            size_t ahead = lead - lead / 2 + hash_number(0, e->at) % (lead | 1), target = e->at - 1 + ahead;
            e->change = target < past.n ? past.values[target] - e->origin.last : NAN;
            fill_row(m, curve_first(past, e->at), &e->origin, ahead, e->row);
        }
        struct knot *knot = &m->knots[m->n_knots++];
        knot->lead = lead;
        solve(examples, n, columns_of(m), knot->slopes);
        if (lead >= furthest)
            break;
    }
    return m;
}

static void predict(const void *learnt, struct curve past, size_t horizon, double *out)
{
    const struct seasonal *m = learnt;
    struct origin o = origin_of(m, past);
    const struct knot *near = m->knots, *final = &m->knots[m->n_knots - 1];
    for (size_t lead = 1; lead <= horizon; lead++) {
        near += near < final && lead >= near[1].lead;
        const struct knot *far = near + (near < final);
        double share = far > near ? (double)(lead - near->lead) / (double)(far->lead - near->lead) : 0;
        double row[REGRESSORS_MAX] = {0};
        fill_row(m, past, &o, lead, row);
        out[lead - 1] = o.last;
        for (size_t i = 0; i < columns_of(m); i++)
            out[lead - 1] += (near->slopes[i] + share * (far->slopes[i] - near->slopes[i])) * row[i];
    }
}

const struct forecaster forecaster_seasonal = {
    .name = "seasonal", .fit = fit, .predict = predict, .release = free};
