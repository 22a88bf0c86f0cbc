#include "common/api/host/series_times.h"

#include <math.h>
#include <string.h>

#define DAY_S 86400.0

/* So many numbers such as 202603 in a row are no chance, and a later one that is no date is a mistake. */
enum { PACKED_ROWS = 3 };

int series_times_add(struct series_times *t, const char *text, double *time_s, struct error *err)
{
    if (!t->n++) {
        t->dates = is_date(text) && text[strspn(text, "0123456789.")];
        TEXT_COPY(t->first, text);
    }
    bool read = false;
    for (size_t i = 0; i < DATE_STYLES; i++) {
        struct date_reading *s = &t->styles[i];
        double date_s;
        s->failed = s->failed || !date_scan(text, i, &date_s);
        if (s->failed)
            continue;
        VEC_PUSH(&s->times_s, date_s);
        read = true;
        t->dates |= strchr(text, '.') != strrchr(text, '.') ||
                    (t->n == PACKED_ROWS && strlen(text) <= 8 && strncmp(date_format(i), "%Y%m", 4) == 0);
    }
    if (t->dates && !read) {
        char shown[NAME_SIZE];
        TEXT_COPY(shown, text);
        text_make_plain(shown);
        return error_set(err, "time: '%s' is not a date in the style of those above, such as '%s'", shown,
                         t->first);
    }
    bool clock = !t->dates && clock_scan(text, time_s);
    t->clocks += clock;
    return t->dates || clock;
}

struct extent {
    double span_s;
    bool ordered; /* Forwards or backwards. */
};

static struct extent extent_of(const struct date_reading *s)
{
    double least = INFINITY, most = -INFINITY;
    bool rises = false, falls = false;
    VEC_EACH (time_s, &s->times_s) {
        least = fmin(least, *time_s);
        most = fmax(most, *time_s);
        rises |= time_s > s->times_s.items && *time_s > time_s[-1];
        falls |= time_s > s->times_s.items && *time_s < time_s[-1];
    }
    return (struct extent){most - least, !rises || !falls};
}

static bool is_year_first(size_t style)
{
    return strncmp(date_format(style), "%y", 2) == 0;
}

/* Nearly any 26/03/10 is a date with the year at either end. The wrong reading turns days into years. */
static void place_short_years(struct series_times *t, size_t first, size_t last)
{
    struct extent a = extent_of(&t->styles[first]), b = extent_of(&t->styles[last]);
    bool dotted = strchr(date_format(first), '.'); /* These hardly ever start with the year. */
    if ((10 * b.span_s < a.span_s && (b.ordered || !a.ordered)) || (dotted && b.span_s == a.span_s))
        t->styles[first].failed = true;
    else if (10 * a.span_s < b.span_s && a.ordered && !b.ordered)
        t->styles[last].failed = true;
    else
        return;
    t->remark = phrase_of("Dates such as %s were taken to %s with the year.", t->first,
                          t->styles[first].failed ? "end" : "start");
}

/* Numbers such as 20260131 are dates if all of them can be. Sets whether there are dates. */
static int settle_dates(struct series_times *t, struct reading *rows, struct error *err)
{
    for (size_t a = 0; a < DATE_STYLES; a++)
        for (size_t b = 0; b < DATE_STYLES; b++)
            if (!t->styles[a].failed && !t->styles[b].failed && is_year_first(a) && !is_year_first(b) &&
                strchr(date_format(b), 'y'))
                place_short_years(t, a, b);
    const struct date_reading *chosen = NULL;
    bool differ = false, year_first = false;
    for (size_t i = 0; i < DATE_STYLES; i++) {
        const struct date_reading *s = &t->styles[i];
        if (s->failed)
            continue;
        differ |= chosen && memcmp(s->times_s.items, chosen->times_s.items, t->n * sizeof(double)) != 0;
        year_first |= is_year_first(i);
        chosen = s;
    }
    if (differ)
        return error_set(err, "in dates such as '%s', %s; write them as 2026-01-31", t->first,
                         year_first ? "the year could come first or last"
                                    : "either the day or the month could come first");
    t->dates = chosen != NULL;
    for (size_t i = 0; chosen && i < t->n; i++)
        rows[i].time_s = chosen->times_s.items[i];
    return 0;
}

/* Times of day that run in one direction but for a jump of over half a day have passed midnight there. */
static void settle_clocks(const struct series_times *t, struct reading *rows)
{
    bool rises = false, falls = false;
    for (size_t i = 1; i < t->n; i++) {
        double step_s = remainder(rows[i].time_s - rows[i - 1].time_s, DAY_S);
        rises |= step_s > 0;
        falls |= step_s < 0;
    }
    for (size_t i = 1; i < t->n && rises != falls; i++)
        rows[i].time_s += DAY_S * round((rows[i - 1].time_s - rows[i].time_s) / DAY_S);
}

static void settle_numbers(struct series_times *t, struct reading *rows)
{
    double least = INFINITY, most = -INFINITY, unit = 1;
    for (size_t i = 0; i < t->n; i++) {
        least = fmin(least, rows[i].time_s);
        most = fmax(most, rows[i].time_s);
    }
    /* A spreadsheet counts days from 1899. Its times are a day or less apart, in our era. */
    bool days = least >= 32874 && most <= 55153 && most - least <= 1.5 * (double)t->n;
    if (days)
        t->remark = phrase_of("Times such as %s were taken for a spreadsheet's days.", t->first);
    /* Unix time past the year 5000 is in thousandths of the unit. */
    while (least / unit > 1e11 && unit < 1e9)
        unit *= 1000;
    for (size_t i = 0; i < t->n; i++)
        rows[i].time_s = days ? round((rows[i].time_s - 25569) * DAY_S) : rows[i].time_s / unit;
}

int series_times_settle(struct series_times *t, struct reading *rows, struct error *err)
{
    if (!t->n)
        return 0;
    if (settle_dates(t, rows, err) < 0)
        return -1;
    if (t->clocks == t->n)
        settle_clocks(t, rows);
    else if (!t->dates)
        settle_numbers(t, rows);
    return 0;
}

void series_times_free(struct series_times *t)
{
    for (size_t i = 0; i < DATE_STYLES; i++)
        VEC_FREE(&t->styles[i].times_s);
}
