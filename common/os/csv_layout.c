#include "common/os/csv_layout.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "common/base/text.h"
#include "common/os/decimal.h"

enum { TITLE_ROWS_MAX = 50 };

static int folded(char c)
{
    return c == ' ' || c == '-' ? '_' : tolower((unsigned char)c);
}

/* What follows the name in a heading that starts with it, or NULL. */
static const char *after_name(const char *cell, const char *name)
{
    cell += strspn(cell, "# "); /* NumPy and gnuplot write the header as a comment. */
    while (*name && folded(*cell) == *name)
        cell++, name++;
    return *name ? NULL : cell + strspn(cell, " ");
}

bool csv_is_heading(const char *cell, const struct csv_column *column)
{
    const char *rest = after_name(cell, column->name);
    return rest && (!*rest || (column->unit && (text_equal(rest, phrase_of("(%s)", column->unit).text) ||
                                                text_equal(rest, phrase_of("[%s]", column->unit).text))));
}

bool csv_heading_is_one_of(const char *heading, const char *const *names)
{
    while (*names && !csv_is_heading(heading, &(struct csv_column){.name = *names}))
        names++;
    return *names != NULL;
}

bool csv_is_sadf_event(const struct csv_scanner *s)
{
    const char *what = csv_scanner_cell(s, 3);
    return (*what == 'L' || *what == 'C') &&
           (strncmp(what, "LINUX-RESTART", 13) == 0 || strncmp(what, "COM ", 4) == 0) &&
           text_equal(csv_scanner_cell(s, 1), "-1");
}

static size_t find_heading(const struct csv_scanner *s, const struct csv_column *column, size_t from)
{
    for (size_t i = from; i < s->filled; i++)
        if (csv_is_heading(csv_scanner_cell(s, i), column))
            return i;
    return CSV_ABSENT;
}

static size_t count_numbers(const struct csv_scanner *s)
{
    size_t numbers = 0;
    for (size_t i = 0; i < s->filled; i++) {
        struct decimal d;
        const char *rest = decimal_scan(csv_scanner_cell(s, i), &d);
        numbers += rest && !*rest;
    }
    return numbers;
}

/* How much the row looks like the start of the table: 0 for not at all. */
static size_t likeness(const struct csv_scanner *s, const struct csv_column *columns)
{
    if (!columns) {
        size_t numbers = count_numbers(s);
        return numbers == s->filled ? 2 * numbers : numbers;
    }
    size_t score = 0;
    for (const struct csv_column *c = columns; c->name; c++)
        if (find_heading(s, c, 0) != CSV_ABSENT)
            score += c->required ? CSV_COLUMNS_MAX : 1;
    return score;
}

/* Returns the best likeness of any row near the top, under any of the separators. */
static size_t locate(struct csv_place top, const char *separators, const struct csv_column *columns,
                     struct csv_layout *out)
{
    size_t best = 0;
    *out = (struct csv_layout){.separator = separators[0], .start = top};
    for (const char *separator = separators; *separator; separator++) {
        SCOPED(csv_scanner_free) struct csv_scanner s = {0};
        struct error ignored; /* A wrong separator may well fail. The real pass reports real faults. */
        csv_scanner_start(&s, top, *separator, false);
        for (size_t row = 0; row <= TITLE_ROWS_MAX && csv_scanner_next(&s, &ignored) > 0; row++) {
            size_t score = likeness(&s, columns);
            if (score > best) {
                best = score;
                *out = (struct csv_layout){.separator = *separator, .start = s.start};
            }
            if (!columns && score && count_numbers(&s) * 2 >= s.filled)
                break; /* The numbers start here, even if a later row is wider. */
        }
    }
    return best;
}

/* The name in the plural, with some unit in brackets, or with one letter wrong. Short words are alike by
 * chance. */
static bool resembles(const char *heading, const char *name)
{
    const char *rest = after_name(heading, name);
    if (rest && (strcasecmp(rest, "s") == 0 || (*rest && strchr("([%", *rest))))
        return true;
    char typed[NAME_SIZE];
    TEXT_COPY(typed, heading);
    for (char *c = typed; *c; c++)
        *c = (char)folded(*c);
    struct suggestion near = {.typed = typed};
    suggestion_offer(&near, name);
    return text_equal(phrase_of("%ss", typed).text, name) ||
           (*near.best && near.distance <= 1 && strlen(typed) >= 5 && strlen(name) >= 5);
}

/* Other columns are passed over, so one that was meant to be read must not be taken for another. */
static int check_misspelt(const struct csv_scanner *header, const struct csv_column *columns,
                          const size_t *cell_of, struct error *err)
{
    for (size_t i = 0; i < header->filled; i++) {
        const char *heading = csv_scanner_cell(header, i), *meant = NULL;
        bool read = false;
        for (size_t c = 0; columns[c].name; c++) {
            read |= cell_of[c] == i;
            meant = cell_of[c] == CSV_ABSENT && resembles(heading, columns[c].name) ? columns[c].name : meant;
        }
        if (meant && !read)
            return error_set(err, "the column '%.60s' would not be read; did you mean '%s'?", heading, meant);
    }
    return 0;
}

static int map_columns(const struct csv_scanner *header, const struct csv_column *columns,
                       struct csv_layout *out, struct error *err)
{
    for (size_t c = 0; columns[c].name; c++) {
        assert(c < CSV_COLUMNS_MAX);
        size_t cell = out->cell_of[c] = find_heading(header, &columns[c], 0);
        if (cell != CSV_ABSENT && find_heading(header, &columns[c], cell + 1) != CSV_ABSENT)
            return error_set(err, "the header has the column '%s' twice", columns[c].name);
        if (cell != CSV_ABSENT || !columns[c].required)
            continue;
        SCOPED(buf_free) struct buf found = {0};
        for (size_t i = 0; i < header->filled; i++)
            buf_printf(&found, "%s%s", i ? ", " : "", csv_scanner_cell(header, i));
        return error_set(err, "the header lacks the column '%s'; it has %.200s", columns[c].name,
                         buf_text(&found));
    }
    return check_misspelt(header, columns, out->cell_of, err);
}

/* Titles are skipped, so data that has strayed among them, as `sort` would leave it, must not be. */
static int check_titles(struct csv_place top, size_t width, struct csv_layout *out, struct error *err)
{
    SCOPED(csv_scanner_free) struct csv_scanner s = {0};
    csv_scanner_start(&s, top, out->separator, false);
    int result = 0;
    while (!result && csv_scanner_next(&s, err) > 0 && s.start.line < out->start.line) {
        if (s.width >= width && s.filled * 2 > width && count_numbers(&s) &&
            *csv_scanner_cell(&s, 0) != '#') {
            result =
                error_set(err, "this row looks like data, but the table starts at line %zu", out->start.line);
            out->start = s.start;
        }
    }
    return result;
}

static int report_no_table(const char *text, const struct csv_column *columns, struct error *err)
{
    if (!text[strspn(text, " \t\n")])
        return error_set(err, "the file is empty");
    if (!columns)
        return error_set(err, "there is no row of numbers");
    SCOPED(buf_free) struct buf names = {0};
    for (const struct csv_column *c = columns; c->name; c++)
        if (c->required)
            buf_printf(&names, "%s%s", names.size ? "," : "", c->name);
    return error_set(err, "there is no header; expected %s", names.size ? names.data : columns->name);
}

struct csv_place csv_layout_top(const char *text, char separators[CSV_SEPARATORS_SIZE])
{
    struct csv_place top = {text, 1};
    memcpy(separators, ",;\t|", CSV_SEPARATORS_SIZE);
    const char *hint = text + (*text == '"');
    if (strncasecmp(hint, "sep=", 4) == 0 && hint[4] && hint[4] != '\n') {
        separators[0] = hint[4];
        separators[1] = '\0';
        top.text = strchrnul(hint, '\n');
    }
    return top;
}

int csv_layout_find(const char *text, const struct csv_column *columns, struct csv_layout *out,
                    struct error *err)
{
    char separators[CSV_SEPARATORS_SIZE];
    struct csv_place top = csv_layout_top(text, separators);
    if (!locate(top, separators, columns, out))
        return report_no_table(text, columns, err);
    SCOPED(csv_scanner_free) struct csv_scanner first = {0};
    csv_scanner_start(&first, out->start, out->separator, false);
    bool good =
        csv_scanner_next(&first, err) >= 0 && (!columns || map_columns(&first, columns, out, err) == 0);
    size_t width = first.filled;
    return good ? check_titles(top, width, out, err) : -1;
}
