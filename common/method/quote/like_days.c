#include "common/method/quote/like_days.h"

#include <math.h>

enum {
    WEEKDAYS = 7,
    WEEKS = HISTORY_MS / DAY_MS / WEEKDAYS,
    DAYS = WEEKS * WEEKDAYS,
    AROUND_HOURS = 2,
    LEAST_DAYS = 2
};
enum { SCORED_MARKS = 14 * MARKS_PER_DAY };

/* Shares of the host's size. */
#define ERROR_UNIT 0.005
#define ALIKE 0.01
#define CHANGED 0.1
#define UNLIKE_TODAY 0.25
/* How unlikely the latest days must be, by chance alone, to count as a new habit. */
#define CHANCE 0.02

/* What one weekday's windows sustained, lowest first. */
struct weekday {
    int n;
    float level[WEEKS], oldest;
};

static void weekday_add(struct weekday *d, float value)
{
    int at = d->n++;
    d->oldest = value;
    for (; at > 0 && d->level[at - 1] > value; at--)
        d->level[at] = d->level[at - 1];
    d->level[at] = value;
}

static float usual(const struct weekday *d)
{
    return d->level[(d->n - 1) / 2];
}

/* The least of the windows that start within a little of this one. Days are compared by that, so that a
 * working day whose owner is about to arrive is not taken for a day off. */
static float least_around(const struct marks *m, int then, int last_ended)
{
    float least = m->level[then];
    for (int i = GREATER(then - AROUND_HOURS, 0); i <= LESSER(then + AROUND_HOURS, last_ended); i++)
        least = m->level[i] < least ? m->level[i] : least;
    return least;
}

struct sample {
    float level, before;
    int weekday; /* Days before the window's own, less whole weeks. */
};

/* `same` has the levels of like days, the latest first. If the last few all lie well above an earlier one,
 * and that is no chance, returns the least of those few. Otherwise NAN. */
static float new_habit(const float *same, int n, float least, double size, double tolerance)
{
    float level = n ? same[0] : NAN;
    for (int run = 2; run < n; run++) {
        level = LESSER(level, same[run - 1]);
        if (level < least + CHANGED * size)
            break;
        if (same[run] >= level - tolerance)
            continue;
        int as_high = 0;
        for (int i = 0; i < n; i++)
            as_high += same[i] >= level - tolerance;
        double chance = 1;
        for (int i = 0; i < run; i++)
            chance *= (double)(as_high - i) / (n - i);
        if (chance < CHANCE)
            return level;
    }
    return NAN;
}

/* The past windows at one time of day. */
struct samples {
    struct sample items[DAYS];
    int n;
    struct weekday exact[WEEKDAYS], around[WEEKDAYS];
    double tolerance;
};

static void gather(const struct marks *m, double size, int mark, struct samples *all)
{
    *all = (struct samples){0};
    for (int ago = 1, then; ago <= DAYS && (then = marks_days_before(m, mark, ago)) >= 0; ago++) {
        if (then + m->span > mark || isnan(m->level[then]))
            continue;
        all->items[all->n++] = (struct sample){m->level[then], m->before[then], ago % WEEKDAYS};
        weekday_add(&all->exact[ago % WEEKDAYS], m->level[then]);
        weekday_add(&all->around[ago % WEEKDAYS], least_around(m, then, mark - m->span));
    }
    /* Weekdays differ only if they are further apart than one weekday is from week to week. */
    double scatter = 0;
    for (const struct weekday *d = all->exact; d < all->exact + WEEKDAYS; d++)
        for (int i = 0; i < d->n; i++)
            scatter += fabsf(d->level[i] - usual(d));
    all->tolerance = ALIKE * size + scatter / GREATER(all->n, 1);
}

/* Whether that weekday usually has less free than the window's own has ever had. Of two weeks the older
 * counts, since the newer may show a habit that the window's weekday has had no time to show. */
static bool has_less(const struct weekday *days, int weekday, double tolerance)
{
    const struct weekday *d = &days[weekday];
    return days[0].n && (d->n == 2 ? d->oldest : usual(d)) < days[0].level[0] - tolerance;
}

struct least {
    float level;
    int n;
};

static void least_add(struct least *l, float level)
{
    l->level = l->n++ ? LESSER(l->level, level) : level;
}

/* A day that has more free can do no harm to the least, so only those that have less are left out. */
static float forecast(const struct marks *m, double size, int mark)
{
    struct samples all;
    gather(m, size, mark, &all);
    struct least alike = {0}, as_today = {0};
    float same[DAYS];
    int n_same = 0;
    /* One quiet day does not make a day off. The past is tried without that caution, which would pass for
     * error. */
    bool knows_weekday = mark < m->n - 1 || all.exact[0].n >= LEAST_DAYS;
    for (const struct sample *s = all.items; s < all.items + all.n; s++) {
        if (knows_weekday && (has_less(all.exact, s->weekday, all.tolerance) ||
                              has_less(all.around, s->weekday, all.tolerance)))
            continue;
        least_add(&alike, s->level);
        if (s->before >= m->before[mark] - CHANGED * size)
            least_add(&as_today, s->level);
        if (all.exact[0].n &&
            usual(&all.exact[s->weekday]) <= usual(&all.exact[0]) + CHANGED * size + all.tolerance)
            same[n_same++] = s->level;
    }
    if (alike.n < LEAST_DAYS)
        return NAN;
    /* The owner has not come, or has left: all the days that had much less were busy at this moment already.
     */
    if (as_today.n >= LEAST_DAYS && m->starts_now && as_today.level > alike.level + UNLIKE_TODAY * size)
        return as_today.level;
    return fmaxf(alike.level, new_habit(same, n_same, alike.level, size, all.tolerance));
}

void like_days_look(const struct question *q, struct marks *m, float *said, struct like_outlook *out)
{
    struct window *w = window_create(q->past);
    marks_measure(m, w, q);
    window_destroy(w);
    for (int i = GREATER(m->n - m->span - SCORED_MARKS, 0); i < m->n; i++) {
        out->level = said[i] = forecast(m, q->size, i);
        out->windows += isnan(said[i] + m->level[i]) ? 0 : 1.0 / m->hours;
        if (said[i] > 0 && !isnan(m->level[i]))
            spread_add(&out->errors, (m->level[i] - said[i]) / (ERROR_UNIT * q->size), 1.0 / m->hours);
    }
}

/* Most errors are small, and a few are an owner who came early, which no margin would have covered. So the
 * margin stops at half of what the prior alone would ask, unless those few are far too many. */
double like_days_drop(const struct like_outlook *o, double risk, double size)
{
    double bound = (sqrt(0.5 / risk) - 1) / 2;
    return ERROR_UNIT * size *
           fmax(fmin(spread_margin(o->errors, risk), bound), spread_margin(o->errors, 5 * risk));
}
