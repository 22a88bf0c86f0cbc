#include "common/method/quote/ensemble.h"

#include <math.h>

enum guess {
    GUESS_LATELY, /* The last hour's mean, less the usual dip below it. */
    GUESS_LAST_WINDOW,
    GUESS_DAILY,       /* The median at this time of day. */
    GUESS_DAILY_LOW,   /* Its lower quartile, for a load that comes on most days but not all. */
    GUESS_DAILY_MOVED, /* The median, moved by half of how unusual the last hour was. */
    GUESS_WEEKLY,      /* The median of all windows. */
    GUESS_COUNT
};

/* What is left of a weight after an hour, for half-lives of an hour, half a day and four days. */
enum { HOUR, HALF_DAY, DAYS, PACES };
static const double fade[PACES] = {0.5, 0.943874, 0.992806};

/* A mean that forgets. Zero is empty. */
struct fading {
    double sum, weight;
};

/* An hour passes. NAN adds nothing. */
static void fading_add(struct fading *f, int pace, double value)
{
    f->sum = f->sum * fade[pace] + (isnan(value) ? 0 : value);
    f->weight = f->weight * fade[pace] + (isnan(value) ? 0 : 1);
}

static double fading_mean(const struct fading *f, double otherwise)
{
    return f->weight > 0 ? f->sum / f->weight : otherwise;
}

static double known_or(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

struct ensemble {
    const struct marks *marks;
    double trifle;
    /* For each mark: */
    float mean[MARKS_MAX]; /* Of the hour before it. */
    float guess[MARKS_MAX][GUESS_COUNT];
    float miss[MARKS_MAX]; /* How far off the forecast was, once its window has ended. */
    /* As of the latest mark: */
    double lately, usual, last_window, residue;
    struct ranking windows;
    struct fading overall, off_usual, off_overall, dip, unrest[PACES], misses[PACES], loss[GUESS_COUNT];
};

static double mean_of(struct series s)
{
    double sum = 0;
    size_t present = 0;
    for (size_t i = 0; i < s.n; i++) {
        sum += known_or(s.free[i], 0);
        present += isnan(s.free[i]) ? 0 : 1;
    }
    return present ? sum / (double)present : NAN;
}

static double deviation_of(struct series s, double mean)
{
    double sum = 0;
    size_t present = 0;
    for (size_t i = 0; i < s.n; i++) {
        sum += known_or(fabs(s.free[i] - mean), 0);
        present += isnan(s.free[i]) ? 0 : 1;
    }
    return present ? sum / (double)present : NAN;
}

/* Near 1 when the time of day explains well over half of how the hours differ, and near 0 when it does not.
 */
static double daily_strength(const struct ensemble *e)
{
    if (e->off_usual.weight <= 0)
        return 0;
    double odds =
        2 * (fading_mean(&e->off_usual, 0) + e->trifle) / (fading_mean(&e->off_overall, 0) + e->trifle);
    return 1 / (1 + odds * odds * odds * odds);
}

/* Unrest is movement within and between hours. A step that comes every day is no surprise, so is left out. */
static void take_hour(struct ensemble *e, int mark, struct series hour)
{
    struct ranking daily;
    marks_same_time(e->marks, e->mean, mark, 1, &daily);
    double mean = mean_of(hour);
    e->mean[mark] = (float)mean;
    e->lately = known_or(mean, e->lately);
    e->usual = ranking_median(&daily);
    fading_add(&e->overall, DAYS, mean);
    double overall = fading_mean(&e->overall, NAN);
    fading_add(&e->off_usual, DAYS, fabs(mean - e->usual));
    fading_add(&e->off_overall, DAYS, daily.n ? fabs(mean - overall) : NAN);
    double residue = mean - daily_strength(e) * known_or(e->usual - overall, 0);
    double unrest = deviation_of(hour, mean) + known_or(fabs(residue - e->residue), 0) / 2;
    e->residue = residue;
    for (int pace = 0; pace < PACES; pace++)
        fading_add(&e->unrest[pace], pace, unrest);
}

/* The window that started at `mark` has ended: score what was said of it. */
static void take_window(struct ensemble *e, int mark, const struct ensemble_forecast *said)
{
    float level = e->marks->level[mark];
    ranking_add(&e->windows, level);
    e->last_window = known_or(level, e->last_window);
    fading_add(&e->dip, DAYS, e->mean[mark] - level);
    /* Until all guesses have something to go on, the contest would not be fair. */
    double truth = said->seasoned ? level : NAN;
    for (enum guess g = 0; g < GUESS_COUNT; g++)
        fading_add(&e->loss[g], DAYS, fabs(truth - e->guess[mark][g]));
    e->miss[mark] = (float)fabs(truth - said->level);
    for (int pace = HALF_DAY; pace < PACES; pace++)
        fading_add(&e->misses[pace], pace, e->miss[mark]);
}

/* Returns whether this time of day has been seen. */
static bool make_guesses(struct ensemble *e, int mark)
{
    struct ranking daily;
    marks_same_time(e->marks, e->marks->level, mark, e->marks->span, &daily);
    const double guess[GUESS_COUNT] = {
        [GUESS_LATELY] = e->lately - fading_mean(&e->dip, NAN),
        [GUESS_LAST_WINDOW] = e->last_window,
        [GUESS_DAILY] = ranking_median(&daily),
        [GUESS_DAILY_LOW] = ranking_quantile(&daily, 0.25F),
        [GUESS_DAILY_MOVED] = ranking_median(&daily) + known_or(e->lately - e->usual, 0) / 2,
        [GUESS_WEEKLY] = ranking_median(&e->windows),
    };
    for (enum guess g = 0; g < GUESS_COUNT; g++)
        e->guess[mark][g] = (float)known_or(guess[g], e->last_window);
    return daily.n > 0;
}

static double misses_at_this_hour(const struct ensemble *e, int mark, double otherwise)
{
    double sum = 0;
    int n = 0;
    for (int then = mark - MARKS_PER_DAY; then >= 0; then -= MARKS_PER_DAY) {
        if (then + e->marks->span <= mark && !isnan(e->miss[then])) {
            sum += e->miss[then];
            n++;
        }
    }
    return n ? sum / n : otherwise;
}

/* Four signs of how far off the forecast may be. Unrest is about half the size of the others. */
static double typical_error(const struct ensemble *e, int mark, double dissent)
{
    double unrest = 0;
    for (int pace = 0; pace < PACES; pace++)
        unrest += fading_mean(&e->unrest[pace], 0) / PACES;
    double misses = (fading_mean(&e->misses[HALF_DAY], unrest) + fading_mean(&e->misses[DAYS], unrest)) / 2;
    return (2 * unrest + dissent + misses + misses_at_this_hour(e, mark, misses)) / 4;
}

static struct ensemble_forecast forecast(struct ensemble *e, int mark)
{
    bool seasoned = make_guesses(e, mark);
    const float *guess = e->guess[mark];
    double weight[GUESS_COUNT], total = 0, level = 0, dissent = 0;
    for (enum guess g = 0; g < GUESS_COUNT; g++) {
        double loss = fading_mean(&e->loss[g], 0) + e->trifle;
        weight[g] = 1 / (loss * loss);
        total += weight[g];
        level += weight[g] * guess[g];
    }
    level /= total;
    for (enum guess g = 0; g < GUESS_COUNT; g++)
        dissent += weight[g] * fabs(guess[g] - level);
    float few = fminf(2 * (float)e->marks->hours / (float)(e->windows.n + 1), 1);
    return (struct ensemble_forecast){(float)level, (float)typical_error(e, mark, dissent / total),
                                      ranking_quantile(&e->windows, 0),
                                      ranking_quantile(&e->windows, fmaxf(few, 0.1F)), seasoned};
}

void ensemble_run(const struct marks *m, struct series past, double trifle, struct ensemble_forecast *out)
{
    struct ensemble e = {.marks = m, .trifle = trifle, .lately = NAN, .last_window = NAN, .residue = NAN};
    for (int mark = 0; mark < m->n; mark++) {
        take_hour(&e, mark, series_slice(past, m->slot[GREATER(mark - 1, 0)], m->slot[mark]));
        if (mark >= m->span)
            take_window(&e, mark - m->span, &out[mark - m->span]);
        out[mark] = forecast(&e, mark);
    }
}
