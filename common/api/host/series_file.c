#include "common/api/host/series_file.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "common/api/host/series_layout.h"
#include "common/api/host/series_times.h"

#define FIGURE_MAX 1e30
#define FILE_MAX_BYTES (256 * MIB)

/* The first member is the context of series_layout_find(). */
struct draft {
    struct series_layout layout;
    VEC(struct reading) rows;
    struct series_times times;
    const char *unit; /* Of the values, once one has shown it. */
    size_t unit_line;
};

static int take_time(struct draft *d, struct csv_row *row, double *time_s, struct error *err)
{
    const char *text = csv_text(row, SERIES_TIME);
    if (!csv_has(row, SERIES_TIME)) {
        *time_s = (double)d->rows.n;
        return 0;
    }
    struct phrase whole = csv_has(row, SERIES_CLOCK) ? phrase_of("%s %s", text, csv_text(row, SERIES_CLOCK))
                                                     : phrase_of("%s", text);
    int read = series_times_add(&d->times, whole.text, time_s, err);
    return read ? LESSER(read, 0) : csv_number(row, SERIES_TIME, time_s, err);
}

static int take_value(struct draft *d, struct csv_row *row, double *value, struct error *err)
{
    struct unit_of_measure unit;
    if (csv_measure(row, SERIES_VALUE, value, &unit, err) < 0)
        return -1;
    *value *= unit.scale;
    const char *base = text_equal(unit.base, "%") ? "" : unit.base;
    if (*value == 0) /* It is the same in any unit. */
        return 0;
    if (!d->unit) {
        d->unit = base;
        d->unit_line = csv_line(row);
    }
    if (text_equal(base, d->unit))
        return 0;
    return error_set(err, "value: '%.40s' is %s%s, but the one on line %zu is %s%s",
                     csv_text(row, SERIES_VALUE), *base ? "in " : "a plain number", base, d->unit_line,
                     *d->unit ? "in " : "a plain number", d->unit);
}

static bool is_digits(const char *text)
{
    return !text[strspn(text, "-0123456789")];
}

static int take_row(struct csv_row *row, void *context, struct error *err)
{
    struct draft *d = context;
    const char *heading = d->layout.headings[SERIES_VALUE], *value = csv_text(row, SERIES_VALUE);
    if (*heading && text_equal(value, heading) && !isdigit((unsigned char)*heading))
        return 0; /* As in files joined with `cat`. */
    struct reading r = {.value = NAN, .line = csv_line(row)};
    if (take_time(d, row, &r.time_s, err) < 0 ||
        (!is_missing_value(value) && take_value(d, row, &r.value, err) < 0))
        return -1;
    if (fabs(r.value) > FIGURE_MAX || fabs(r.time_s) > FIGURE_MAX)
        return error_set(err, "a number is beyond %g", FIGURE_MAX);
    if (d->rows.n == READINGS_MAX)
        return error_set(err, "there are more than %d rows", READINGS_MAX);
    d->layout.could_be_one_column &=
        is_digits(value) && is_digits(csv_text(row, SERIES_TIME)) && r.time_s < 1e8;
    VEC_PUSH(&d->rows, r);
    return 0;
}

/* Rows such as 12,5 are a time and a value only if those times mostly go one way. */
static int check_two_columns(const struct draft *d, struct error *err)
{
    size_t rises = 0, falls = 0;
    for (size_t i = 1; i < d->rows.n; i++) {
        rises += d->rows.items[i].time_s > d->rows.items[i - 1].time_s;
        falls += d->rows.items[i].time_s < d->rows.items[i - 1].time_s;
    }
    if (!d->layout.could_be_one_column || d->times.dates || 4 * (GREATER(rises, falls) + 1) >= 3 * d->rows.n)
        return 0;
    return error_set(err,
                     "its rows could be times and values out of order, or single numbers with a comma; add "
                     "the header time,value, or for single numbers a first line sep=;");
}

int series_file_read(const char *path, const char *time_column, const char *value_column,
                     struct readings *out, struct error *err)
{
    static const struct csv_column columns[] = {[SERIES_TIME] = {"time", true, .unit = "s"},
                                                [SERIES_VALUE] = {"value", true},
                                                [SERIES_CLOCK] = {"clock", .kind = CSV_WORDS},
                                                {0}};
    *out = (struct readings){0};
    struct draft d = {.layout.wanted = {[SERIES_TIME] = time_column, [SERIES_VALUE] = value_column}};
    int result = csv_read_found(path, FILE_MAX_BYTES, columns, series_layout_find, take_row, &d, err);
    if (result == 0 &&
        (series_times_settle(&d.times, d.rows.items, err) < 0 || check_two_columns(&d, err) < 0 ||
         readings_from_rows(d.rows.items, d.rows.n, out, err) < 0))
        result = error_wrap(err, "%s", path);
    if (*d.times.remark.text)
        remarks_add(&out->remarks, d.times.remark);
    out->dated |= d.times.dates;
    out->unit = d.unit ? d.unit : "";
    TEXT_COPY(out->name, *d.layout.headings[SERIES_VALUE] ? d.layout.headings[SERIES_VALUE] : "value");
    VEC_FREE(&d.rows);
    series_times_free(&d.times);
    return result;
}
