#include "common/api/host/series_layout.h"

#include <ctype.h>
#include <string.h>

#include "common/os/dates.h"
#include "common/os/decimal.h"

enum { ROWS_SEEN = 200, COLUMNS_SEEN = 64 };
enum cell_kind { CELL_WORDS, CELL_NUMBER, CELL_DATE, CELL_CLOCK, CELL_MISSING, CELL_KINDS };

bool is_missing_value(const char *cell)
{
    static const char *const words[] = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"};
    for (size_t i = 0; i < LENGTH(words); i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

static enum cell_kind kind_of(const char *cell)
{
    struct decimal d;
    struct unit_of_measure unit;
    const char *rest = decimal_scan(cell, &d);
    if (rest && unit_scan(rest, &unit))
        return CELL_NUMBER;
    if (is_missing_value(cell))
        return CELL_MISSING;
    return is_date(cell) ? CELL_DATE : clock_scan(cell, &d.value) ? CELL_CLOCK : CELL_WORDS;
}

/* What the first rows look like under one separator. */
struct survey {
    char separator;
    size_t width;
    long score;
    size_t counts[COLUMNS_SEEN][CELL_KINDS];
};

/* A row scores for each cell of data. A wrong separator leaves words, or another separator, in some cell. */
static void survey_rows(struct csv_place top, struct survey *v)
{
    SCOPED(csv_scanner_free) struct csv_scanner s = {0};
    struct error ignored;
    csv_scanner_start(&s, top, v->separator, false);
    for (size_t row = 0; row < ROWS_SEEN && csv_scanner_next(&s, &ignored) > 0; row++) {
        if (csv_is_sadf_event(&s))
            continue;
        long data = 0, torn = 0;
        for (size_t i = 0; *s.start.text != '#' && i < LESSER(s.filled, COLUMNS_SEEN); i++) {
            enum cell_kind kind = kind_of(csv_scanner_cell(&s, i));
            v->counts[i][kind]++;
            data += kind != CELL_WORDS && kind != CELL_MISSING;
            torn += strpbrk(csv_scanner_cell(&s, i), ";\t|") != NULL;
        }
        v->score += torn ? 0 : data;
        v->width = data ? GREATER(v->width, LESSER(s.filled, COLUMNS_SEEN)) : v->width;
    }
}

static enum cell_kind column_kind(const struct survey *v, size_t column)
{
    const size_t *counts = v->counts[column];
    enum cell_kind best = CELL_NUMBER;
    for (enum cell_kind kind = CELL_DATE; kind <= CELL_CLOCK; kind++)
        best = counts[kind] > counts[best] ? kind : best;
    /* Titles and a header are words too. */
    return counts[best] && 4 * counts[best] >= counts[CELL_WORDS] ? best : CELL_WORDS;
}

/* It has data in the first column that holds any, and no word in the others, or else a date. */
static bool is_data_row(const struct csv_scanner *s, const struct survey *v)
{
    size_t matches = 0, columns = 0;
    for (size_t i = 0; i < v->width; i++) {
        enum cell_kind wanted = column_kind(v, i), kind = kind_of(csv_scanner_cell(s, i));
        if (wanted == CELL_WORDS)
            continue;
        if (!columns++ && kind != wanted)
            return false;
        matches += kind == wanted;
    }
    return *s->start.text != '#' && !csv_is_sadf_event(s) && matches &&
           (s->width >= v->width || matches == columns || s->width > 1);
}

struct header {
    char cells[COLUMNS_SEEN][NAME_SIZE];
    size_t width; /* 0 without a header. */
};

/* The header is the last row above the data that spans the table, but for comments and a row of units. */
static int find_start(struct csv_place top, const struct survey *v, struct header *h, struct csv_layout *out,
                      struct error *err)
{
    SCOPED(csv_scanner_free) struct csv_scanner s = {0};
    csv_scanner_start(&s, top, v->separator, false);
    int more;
    size_t stray_line = 0;
    while ((more = csv_scanner_next(&s, err)) > 0 && !is_data_row(&s, v)) {
        const char *first = csv_scanner_cell(&s, 0);
        if (s.filled < v->width || csv_is_sadf_event(&s) || (h->width && strchr("#([", *first)))
            continue;
        bool has_value = kind_of(csv_scanner_cell(&s, v->width - 1)) == CELL_NUMBER;
        if (!stray_line && has_value && (h->width || isdigit((unsigned char)*first)))
            stray_line = s.start.line;
        h->width = s.filled;
        for (size_t i = 0; i < COLUMNS_SEEN; i++) {
            const char *cell = csv_scanner_cell(&s, i);
            TEXT_COPY(h->cells[i], cell + strspn(cell, "# "));
            text_make_plain(h->cells[i]);
        }
    }
    out->start = s.start;
    if (more > 0 && stray_line) {
        out->start.line = stray_line;
        return error_set(err, "this row looks like data, but its time cannot be read");
    }
    return more > 0 ? 0 : more < 0 ? -1 : error_set(err, "there is no row with a time and a value");
}

static int fail_listing(const char *what, const struct survey *v, const struct header *h, struct error *err)
{
    SCOPED(buf_free) struct buf list = {0};
    for (size_t i = 0; i < v->width; i++) {
        buf_separate(&list, ", ");
        buf_printf(&list, "%s", *h->cells[i] ? h->cells[i] : phrase_of("%zu", i + 1).text);
    }
    return error_set(err, "%s; the columns are %.300s", what, buf_text(&list));
}

static size_t column_named(const char *name, const struct survey *v, const struct header *h)
{
    for (size_t i = 0; i < GREATER(v->width, LESSER(h->width, COLUMNS_SEEN)); i++)
        if (strcasecmp(h->cells[i], name) == 0)
            return i;
    for (size_t i = 0; i < v->width; i++)
        if (text_equal(name, phrase_of("%zu", i + 1).text))
            return i;
    return CSV_ABSENT;
}

/* As pandas and R write one. */
static bool is_row_number(const struct header *h, size_t column)
{
    return h->width && csv_heading_is_one_of(h->cells[column], (const char *[]){"", "unnamed:_0", "index",
                                                                                "id", "row", "no", NULL});
}

/* Dates, else a heading that says so, else the first of several columns of figures. */
static size_t guess_time(const struct survey *v, const struct header *h, size_t value)
{
    static const char *const names[] = {"time",     "timestamp", "ts",      "t", "date",
                                        "datetime", "epoch",     "seconds", NULL};
    size_t best = CSV_ABSENT, best_rank = 0, columns = value != CSV_ABSENT;
    for (size_t i = 0; i < v->width; i++) {
        enum cell_kind kind = column_kind(v, i);
        if (i == value || kind == CELL_WORDS)
            continue;
        bool named = csv_heading_is_one_of(h->cells[i], names),
             counts_rows = v->width > 2 && is_row_number(h, i);
        size_t rank = kind == CELL_DATE ? 5 : kind == CELL_CLOCK ? 4 : named ? 3 : counts_rows ? 1 : 2;
        columns += rank > 2 ? 2 : 1;
        if (rank > best_rank)
            best = i, best_rank = rank;
    }
    return columns > 1 ? best : CSV_ABSENT;
}

/* The only other column of numbers, or the one that is called the value. Sets how many there are. */
static size_t guess_value(const struct survey *v, const struct header *h, size_t time, size_t *choices)
{
    size_t found = CSV_ABSENT;
    *choices = 0;
    for (size_t i = 0; i < v->width; i++) {
        if (i == time || column_kind(v, i) != CELL_NUMBER || (i + 1 < v->width && is_row_number(h, i)))
            continue;
        if (csv_heading_is_one_of(h->cells[i], (const char *[]){"value", "y", NULL})) {
            *choices = 1;
            return i;
        }
        found = i;
        ++*choices;
    }
    if (!*choices && v->width == 2 && time < 2) { /* Reading it will say what is wrong with it. */
        *choices = 1;
        return 1 - time;
    }
    return found;
}

static int choose_columns(const struct survey *v, const struct header *h, struct series_layout *l,
                          size_t *cell_of, struct error *err)
{
    for (size_t c = 0; c < SERIES_COLUMNS; c++) {
        cell_of[c] = l->wanted[c] ? column_named(l->wanted[c], v, h) : CSV_ABSENT;
        if (l->wanted[c] && cell_of[c] == CSV_ABSENT)
            return fail_listing(phrase_of("there is no column '%.60s'", l->wanted[c]).text, v, h, err);
    }
    if (cell_of[SERIES_TIME] == CSV_ABSENT)
        cell_of[SERIES_TIME] = guess_time(v, h, cell_of[SERIES_VALUE]);
    size_t time = cell_of[SERIES_TIME], choices = 1;
    if (cell_of[SERIES_VALUE] == CSV_ABSENT)
        cell_of[SERIES_VALUE] = guess_value(v, h, time, &choices);
    if (time == CSV_ABSENT && v->width > 1 && !l->wanted[SERIES_VALUE])
        return fail_listing("a time and a value are needed, and only one column could be read; write times "
                            "as 2026-01-31 13:05 or in seconds",
                            v, h, err);
    if (choices != 1)
        return fail_listing(choices ? "several columns hold numbers, so name one with --column"
                                    : "no column beside the time holds numbers",
                            v, h, err);
    for (size_t i = 0; time < v->width && column_kind(v, time) == CELL_DATE && i < v->width; i++)
        if (column_kind(v, i) == CELL_CLOCK && cell_of[SERIES_CLOCK] == CSV_ABSENT)
            cell_of[SERIES_CLOCK] = i;
    for (size_t c = 0; c < SERIES_COLUMNS; c++)
        TEXT_COPY(l->headings[c], cell_of[c] == CSV_ABSENT ? "" : h->cells[cell_of[c]]);
    return 0;
}

int series_layout_find(const char *text, void *context, struct csv_layout *out, struct error *err)
{
    char separators[CSV_SEPARATORS_SIZE];
    struct csv_place top = csv_layout_top(text, separators);
    struct survey best = {0};
    for (const char *separator = separators; *separator; separator++) {
        struct survey v = {.separator = *separator};
        survey_rows(top, &v);
        if (v.score > best.score)
            best = v;
    }
    *out = (struct csv_layout){.separator = best.separator, .start = top};
    if (!best.score)
        return error_set(err, text[strspn(text, " \t\n")] ? "there is no row with a time and a value"
                                                          : "the file is empty");
    struct header h = {0};
    if (find_start(top, &best, &h, out, err) < 0)
        return -1;
    best.width = h.width ? LESSER(h.width, COLUMNS_SEEN) : best.width;
    out->width = GREATER(h.width, best.width);
    ((struct series_layout *)context)->could_be_one_column =
        !h.width && best.width == 2 && best.separator == ',';
    return choose_columns(&best, &h, context, out->cell_of, err);
}
