#include "common/method/quote/recent.h"

#include <math.h>

/* Shares of the host's size. */
#define TRIFLE 0.0005
#define LEAST_SCALE 0.002
#define COMMON_ERROR 0.03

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

double recent_drop(const struct outlook *o, double margin)
{
    double drop = margin * o->scale;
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

void recent_describe(const struct ensemble_forecast *said, double size, struct outlook *o)
{
    o->level = said->level;
    o->scale = scale_of(said->deviation, size);
    find_bottom(said, o);
}

void recent_look(const struct question *q, struct marks *m, struct ensemble_forecast *said,
                 struct outlook *out)
{
    struct series past = question_recent(q);
    struct window *w = window_create(past);
    marks_measure(m, w, q);
    out->ceiling = low_level(m, w, q->availability);
    window_destroy(w);
    ensemble_run(m, past, TRIFLE * q->size, said);
    for (int i = 0; i < m->n; i++) {
        double deviation = said[i].deviation;
        recent_describe(&said[i], q->size, out);
        if (!said[i].seasoned || isnan(m->level[i]))
            continue;
        /* A host that never moves is never wrong, which must not make its lively neighbours bold. */
        double weight = deviation / (deviation + TRIFLE * q->size);
        spread_add(&out->errors, error_of_drop(out, out->level - m->level[i]), weight / m->hours);
    }
    out->windows = spread_total(&out->errors);
}
