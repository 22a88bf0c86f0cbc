/* recipe.c: a baseline with fixed weights. The forecast is the mean of three guesses, and the margin a low
 * quantile of past errors in units of volatility, blended with the site's. */
#include <math.h>

#include "common/method/quote/marks.h"
#include "common/method/quote/method.h"

enum { WEEK = 7 * MARKS_PER_DAY, SITE_WINDOWS = 20 };

/* The slots between a mark and the one before it. */
struct hour {
    struct series slots;
    double sum, present;
    float least, most;
};

static struct hour hour_of(struct series slots)
{
    struct hour h = {slots, .least = INFINITY, .most = -INFINITY};
    for (size_t i = 0; i < slots.n; i++) {
        if (isnan(slots.free[i]))
            continue;
        h.sum += slots.free[i];
        h.present++;
        h.least = LESSER(h.least, slots.free[i]);
        h.most = GREATER(h.most, slots.free[i]);
    }
    return h;
}

/* The sum of what lies above `mean`. Only an hour that straddles it is read slot by slot. */
static double excess(const struct hour *h, float mean)
{
    if (h->most <= mean)
        return 0;
    if (h->least >= mean)
        return h->sum - h->present * mean;
    float twice = 0;
    for (size_t i = 0; i < h->slots.n; i++) {
        float above = h->slots.free[i] - mean;
        twice += isnan(above) ? 0 : above + fabsf(above);
    }
    return twice / 2;
}

/* The mean absolute deviation over the `count` hours up to `mark`. */
static double deviation(const struct hour *hours, int mark, int count)
{
    int first = GREATER(mark - count + 1, 0);
    double sum = 0, present = 0, above = 0;
    for (int i = first; i <= mark; i++) {
        sum += hours[i].sum;
        present += hours[i].present;
    }
    if (present == 0)
        return NAN;
    for (int i = first; i <= mark; i++)
        above += excess(&hours[i], (float)(sum / present));
    return 2 * above / present;
}

static double mean_of_known(double a, double b, double c)
{
    int known = !isnan(a) + !isnan(b) + !isnan(c);
    return known ? ((isnan(a) ? 0 : a) + (isnan(b) ? 0 : b) + (isnan(c) ? 0 : c)) / known : NAN;
}

static double forecast(const struct marks *m, int mark, const struct ranking *week, const struct hour *last)
{
    struct ranking daily;
    marks_same_time(m, m->level, mark, m->span, &daily);
    double level = mean_of_known(m->level[mark - m->span], ranking_median(&daily), ranking_median(week));
    double lately = last->present > 0 ? last->sum / last->present : level;
    return lately < level ? (level + lately) / 2 : level;
}

static void look(const struct question *q, struct outlook *out)
{
    struct marks m;
    struct window *w = window_create(question_recent(q));
    marks_measure(&m, w, q);
    window_destroy(w);
    struct hour hours[MARKS_MAX] = {0};
    for (int i = 1; i < m.n; i++)
        hours[i] = hour_of(series_slice(q->past, m.slot[i - 1], m.slot[i]));
    struct ranking week = {0};
    out->level = NAN;
    for (int i = m.span; i < m.n; i++) {
        ranking_add(&week, m.level[i - m.span]);
        if (i - m.span >= WEEK)
            ranking_remove(&week, m.level[i - m.span - WEEK]);
        out->level = forecast(&m, i, &week, &hours[i]);
        out->scale =
            0.003 * q->size + mean_of_known(deviation(hours, i, 2), deviation(hours, i, MARKS_PER_DAY),
                                            deviation(hours, i, WEEK));
        double error = (m.level[i] - out->level) / out->scale;
        if (i >= MARKS_PER_DAY && !isnan(error)) /* The first day has no time of day to go by. */
            spread_add(&out->errors, error, 1);
    }
    out->windows = spread_total(&out->errors) / m.span;
}

static double amount(const struct outlook *o, const struct prospect *p)
{
    double own = spread_quantile(&o->errors, 0.9 * p->risk), site = spread_quantile(&p->site, 0.9 * p->risk);
    double trust = o->windows / (o->windows + SITE_WINDOWS);
    double error = isnan(site) ? own : isnan(own) ? site : trust * own + (1 - trust) * site;
    return o->level + error * o->scale - 0.002 * p->size;
}

const struct quote_method recipe_method = {
    .name = "recipe", .errors_name = "recipe-1", .joint = true, .look = look, .amount = amount};
