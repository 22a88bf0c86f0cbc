/* A cell as a number: which of its marks is the decimal one, and its unit. */
#include <inttypes.h>
#include <math.h>

#include "common/os/csv_row.h"
#include "common/os/decimal.h"

static struct phrase column_name(const struct csv_row *row, size_t column)
{
    return row->columns ? phrase_of("%s", row->columns[column].name) : phrase_of("column %zu", column + 1);
}

static int bad_cell(const struct csv_row *row, size_t column, const char *fault, struct error *err)
{
    char shown[NAME_SIZE];
    TEXT_COPY(shown, csv_text(row, column));
    text_make_plain(shown);
    if (!*shown)
        return error_set(err, "%s is empty", column_name(row, column).text);
    return error_set(err, "%s: '%s' %s", column_name(row, column).text, shown, fault);
}

static void note_mark(struct csv_marks *m, const struct decimal *d, const char *text, size_t line)
{
    if (!m->decimal) {
        m->decimal = d->mark;
        m->line = line;
        m->example = phrase_of("%.30s", text);
    }
    m->grouped |= d->mark == m->decimal && (d->separator == '.' || d->separator == ',');
}

static void survey_cell(struct csv_marks *m, const struct csv_scanner *s, size_t cell, size_t column)
{
    struct decimal d;
    struct unit_of_measure unit;
    const char *text = csv_scanner_cell(s, cell), *rest = decimal_scan(text, &d);
    if (!rest || !unit_scan(rest, &unit))
        return;
    double *largest = d.could_group ? &m->largest_doubtful[column] : &m->largest_whole[column];
    if (d.mark && !d.could_group)
        note_mark(m, &d, text, s->start.line);
    else
        *largest = fmax(*largest, fabs(d.value));
}

static bool settles(const struct csv_marks *m, char mark)
{
    return m->decimal == mark || m->grouped;
}

/* Looks through the whole table for a number that shows what `mark` means. A matrix counts as one column. */
static void survey_marks(struct csv_row *row, char mark)
{
    SCOPED(csv_scanner_free) struct csv_scanner s = {0};
    struct error ignored;
    csv_scanner_start(&s, row->layout.start, row->layout.separator, false);
    while (!settles(&row->marks, mark) && csv_scanner_next(&s, &ignored) > 0) {
        if (*s.start.text == '#')
            continue;
        for (size_t i = 0; !row->columns && i < s.filled; i++)
            survey_cell(&row->marks, &s, i, 0);
        for (size_t c = 0; row->columns && row->columns[c].name; c++)
            if (row->columns[c].kind == CSV_NUMBERS)
                survey_cell(&row->marks, &s, row->layout.cell_of[c], c);
    }
    row->marks.surveyed = !settles(&row->marks, mark);
}

/* For a file in which no number shows what its marks mean. */
static bool is_plainly_decimal(const struct csv_row *row, size_t column, char mark)
{
    size_t c = row->columns ? column : 0;
    double most = row->columns ? row->columns[c].usual_most : 0, whole = row->marks.largest_whole[c];
    if (most > 0 && whole <= most && 1000 * row->marks.largest_doubtful[c] > most)
        return true;
    if (whole > 0) /* A program that gives three places gives them to every number. */
        return false;
    /* Spreadsheets use semicolons where the comma is the decimal mark. Grafana uses them everywhere, and
     * unlike a spreadsheet it quotes its first cell. */
    if (row->layout.separator == ';')
        return mark == ',' && *row->scanner.start.text != '"';
    return mark == '.';
}

static int settle_doubt(struct csv_row *row, size_t column, struct decimal *d, struct error *err)
{
    const struct csv_marks *m = &row->marks;
    if (!settles(m, d->mark) && !m->surveyed)
        survey_marks(row, d->mark);
    if (m->decimal == d->mark || (!m->decimal && is_plainly_decimal(row, column, d->mark)))
        return 0;
    if (m->grouped) {
        d->value = round(d->value * 1000);
        return 0;
    }
    return bad_cell(
        row, column,
        phrase_of("has a %s that could mark decimals or thousands; remove thousands separators, or "
                  "write a decimal with a fourth place, as in 1%c0240",
                  d->mark == '.' ? "point" : "comma", m->decimal ? m->decimal : d->mark)
            .text,
        err);
}

int csv_measure(struct csv_row *row, size_t column, double *out, struct unit_of_measure *unit,
                struct error *err)
{
    struct decimal d;
    const char *text = csv_text(row, column), *rest = decimal_scan(text, &d);
    /* Alone in its row, "60 120" is more likely two cells. */
    if (!rest || !unit_scan(rest, unit) || (d.separator == ' ' && row->width == 1))
        return bad_cell(row, column, "is not a number", err);
    if (d.could_group && settle_doubt(row, column, &d, err) < 0)
        return -1;
    *out = d.value;
    if (!d.mark || d.could_group)
        return 0;
    note_mark(&row->marks, &d, text, csv_line(row));
    if (d.mark == row->marks.decimal)
        return 0;
    return bad_cell(row, column,
                    phrase_of("and '%s' on line %zu have different decimal marks; use one throughout",
                              row->marks.example.text, row->marks.line)
                        .text,
                    err);
}

int csv_number(struct csv_row *row, size_t column, double *out, struct error *err)
{
    struct unit_of_measure found, wanted;
    if (csv_measure(row, column, out, &found, err) < 0)
        return -1;
    if (!*found.base && found.scale == 1)
        return 0;
    const char *unit = row->columns ? row->columns[column].unit : NULL;
    if (!unit || !unit_scan(unit, &wanted))
        return bad_cell(row, column, "is not a number", err);
    /* A link is often said to have 10 Gbit. */
    if (!text_equal(found.base, wanted.base) &&
        !(text_equal(found.base, "bits") && text_equal(wanted.base, "bit/s")))
        return bad_cell(row, column, phrase_of("is not a number of %s", unit).text, err);
    *out *= found.scale / wanted.scale;
    return isfinite(*out) ? 0 : bad_cell(row, column, "is too large", err);
}

int csv_integer(struct csv_row *row, size_t column, int64_t low, int64_t high, int64_t *out,
                struct error *err)
{
    double value = 0;
    if (csv_number(row, column, &value, err) < 0)
        return -1;
    if (value < (double)low || value > (double)high || value != floor(value))
        return bad_cell(row, column,
                        phrase_of("is not a whole number from %" PRId64 " to %" PRId64, low, high).text, err);
    *out = (int64_t)value;
    return 0;
}
