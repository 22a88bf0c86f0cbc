/* calibrated.c: the default. The ensemble's forecast, less a margin that would have kept enough promises on
 * this host and its site. docs/methods/quotes.md gives the reasons. */
#include <math.h>

#include "common/method/quote/ensemble.h"
#include "common/method/quote/method.h"

/* Shares of the host's size. */
#define TRIFLE 0.0005
#define LEAST_SCALE 0.002
#define COMMON_ERROR 0.03

/* In independent windows: the most that the site's errors count for, and what the prior does. */
enum { SITE_WINDOWS = 200, PRIOR_WINDOWS = 4 };

/* A calm past says less about the future than it seems to, and a wild one more: so the deviation goes a
 * quarter of the way, geometrically, to a common one. */
static double scale_of(double deviation, double size)
{
    return sqrt(deviation * sqrt(deviation * COMMON_ERROR * size)) + LEAST_SCALE * size;
}

/* A host that flips between two levels has large errors, yet seldom goes below the lower one. So a drop past
 * the lowest window on record counts for more, if windows crowd there and it lies far below the forecast. */
static void find_bottom(const struct ensemble_forecast *said, struct outlook *o)
{
    o->slack = fmax(said->level - said->lowest, 0);
    o->stretch = 1 + 3 * fmax(o->slack - 3 * (said->low - said->lowest), 0) / o->scale;
}

static double error_of_drop(const struct outlook *o, double drop)
{
    return -(drop > o->slack ? o->slack + (drop - o->slack) * o->stretch : drop) / o->scale;
}

static double drop_of_error(const struct outlook *o, double error)
{
    double drop = -error * o->scale;
    return drop > o->slack ? o->slack + (drop - o->slack) / o->stretch : drop;
}

/* A level that the host has nearly always reached, whatever the hour. */
static double low_level(const struct marks *m, struct window *w, double availability)
{
    struct ranking levels = {0};
    for (int i = 0; i < m->n; i++)
        ranking_add(&levels, m->level[i]);
    window_move(w, m->slot[0], m->slot[m->n - 1]);
    return fmin(ranking_quantile(&levels, 0.1F), window_sustained(w, availability));
}

static void look(const struct question *q, struct outlook *out)
{
    struct marks m;
    struct window *w = window_create(q->past);
    marks_measure(&m, w, q->width, q->availability);
    out->ceiling = low_level(&m, w, q->availability);
    window_destroy(w);
    struct ensemble_forecast said[MARKS_MAX];
    ensemble_run(&m, q->past, TRIFLE * q->size, said);
    for (int i = 0; i < m.n; i++) {
        double deviation = said[i].deviation;
        out->level = said[i].level;
        out->scale = scale_of(deviation, q->size);
        find_bottom(&said[i], out);
        if (!said[i].seasoned || isnan(m.level[i]))
            continue;
        /* A host that never moves is never wrong, which must not make its lively neighbours bold. */
        double weight = deviation / (deviation + TRIFLE * q->size);
        spread_add(&out->errors, error_of_drop(out, out->level - m.level[i]), weight / m.span);
    }
    out->windows = spread_total(&out->errors);
}

/* Stands in where errors are few, and beyond the worst one seen: 1 / (2 (1 + x)^2) of them lie below -x. */
static void add_prior(struct spread *s, double weight)
{
    double below = 0;
    for (size_t bin = 0; below < 1; bin++) {
        double edge = spread_edge(bin + 1), share = edge > 0 ? 1 : 0.5 / ((1 - edge) * (1 - edge));
        s->weight[bin] += (float)(weight * (share - below));
        below = share;
    }
}

static double margin(const struct outlook *o, const struct prospect *p)
{
    /* Aim a fifth below the risk, since the future brings what the past lacked. Aim lower still on few
     * windows: a site's hosts share their bad days, so pooling them cannot make up for that. */
    double windows = (double)p->seen_ms / (double)GREATER(p->duration_ms, HOUR_MS);
    double risk = 0.8 * p->risk * windows / (windows + 1);
    struct spread errors = o->errors;
    add_prior(&errors, PRIOR_WINDOWS);
    /* A host unlike its site may break more than its share, but only so much more. */
    double own = spread_quantile(&errors, fmin(5 * risk, 1));
    double pooled = spread_total(&p->site);
    if (pooled > o->windows)
        spread_merge(&errors, &p->site, fmin(pooled - o->windows, SITE_WINDOWS) / pooled);
    double error = fmin(fmin(spread_quantile(&errors, risk), own), 0);
    /* The scale is itself an estimate, and a poor one on a host that has seen only some days of the week. */
    double youth = 2.0 * DAY_MS / (double)GREATER(p->seen_ms, DAY_MS) - 2.0 * DAY_MS / HISTORY_MS;
    return drop_of_error(o, error * (1 + youth));
}

static double amount(const struct outlook *o, const struct prospect *p)
{
    double seen = (double)p->seen_ms;
    /* 1 for a new host; it falls fast over the first day, and reaches 0 when the host is proven. */
    double doubt = fmax(1 - seen / (double)p->proof_ms, 0) / (1 + seen / (6 * HOUR_MS));
    if (isnan(o->level))
        return fmin(o->ceiling, p->now) * (1 - fmax(doubt, 0.2) / 2);
    double level = o->level - p->margin;
    if (doubt <= 0)
        return level;
    return fmin(fmin(level, o->ceiling), p->now) * (1 - doubt / 2);
}

const struct quote_method calibrated_method = {.name = "calibrated",
                                               .errors_name = "calibrated-2",
                                               .joint = true,
                                               .ladder = true,
                                               .look = look,
                                               .margin = margin,
                                               .amount = amount};
