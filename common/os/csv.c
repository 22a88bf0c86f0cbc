#include "common/os/csv.h"

#include <ctype.h>
#include <string.h>

#include "common/os/csv_row.h"
#include "common/os/text_file.h"

size_t csv_line(const struct csv_row *row)
{
    return row->scanner.start.line;
}

bool csv_has(const struct csv_row *row, size_t column)
{
    return row->layout.cell_of[column] != CSV_ABSENT;
}

const char *csv_text(const struct csv_row *row, size_t column)
{
    if (!row->columns)
        return csv_scanner_cell(&row->scanner, column);
    bool exact = row->columns[column].kind == CSV_COMMANDS || row->columns[column].kind == CSV_ARGUMENTS;
    return (exact ? csv_scanner_exact_cell : csv_scanner_cell)(&row->scanner, row->layout.cell_of[column]);
}

/* NULL if nobody reads that cell. */
static const struct csv_column *column_at(const struct csv_row *row, size_t cell)
{
    for (size_t c = 0; row->columns && row->columns[c].name; c++)
        if (row->layout.cell_of[c] == cell)
            return &row->columns[c];
    return NULL;
}

const char *csv_next_unread(const struct csv_row *row, size_t *cursor)
{
    while (*cursor < row->header.filled)
        if (!column_at(row, (*cursor)++))
            return csv_scanner_cell(&row->header, *cursor - 1);
    return NULL;
}

bool csv_names_a_total(const char *cell)
{
    return strncasecmp(cell, "total", 5) == 0 || strcasecmp(cell, "grand total") == 0 ||
           strcasecmp(cell, "sum") == 0;
}

/* As in files joined with `cat`. */
static bool repeats_header(const struct csv_row *row)
{
    for (size_t c = 0; row->columns && row->columns[c].name; c++)
        if (csv_has(row, c) && !csv_is_heading(csv_text(row, c), &row->columns[c]))
            return false;
    return row->columns != NULL;
}

/* Such as #REF! or #N/A. */
static bool is_spreadsheet_error(const char *cell)
{
    return isupper((unsigned char)cell[1]) && strpbrk(cell, "!/?") && !strchr(cell, ' ');
}

/* An argument such as #ff0000 is data. Returns 1 for a comment, 0 for data, or -1. */
static int judge_argument_with_hash(const struct csv_row *row, struct error *err)
{
    const struct csv_scanner *s = &row->scanner;
    const char *first = csv_scanner_cell(s, 0);
    size_t hashes = strspn(first, "#");
    if (first[hashes] && first[hashes] != ' ')
        return s->width < row->width && strchr(first, ' ');
    for (size_t i = 1; i < s->filled; i++)
        if (isdigit((unsigned char)*csv_scanner_cell(s, i)))
            return error_set(err, "this row could be a comment or data; remove it, or quote its first cell");
    return 1;
}

/* Returns 1 for a comment, 0 for data, or -1. */
static int judge_comment(const struct csv_row *row, struct error *err)
{
    const char *line = row->scanner.start.text;
    if (*line != '#') /* A table that was copied from Markdown ends with a fence. */
        return row->scanner.width == 1 && strncmp(line, "```", 3) == 0;
    const struct csv_column *first = column_at(row, 0);
    if (first && first->kind == CSV_ARGUMENTS)
        return judge_argument_with_hash(row, err);
    /* In a first column that nobody reads, "#12" may be data. */
    bool first_is_read = first || !row->columns;
    bool spreadsheet_error =
        row->scanner.filled > 1 && is_spreadsheet_error(csv_scanner_cell(&row->scanner, 0));
    return row->scanner.width < row->width || (first_is_read && !spreadsheet_error);
}

static int check_width(struct csv_row *row, struct error *err)
{
    const struct csv_scanner *s = &row->scanner;
    const char *model = row->columns ? "the header" : "the first row";
    if (s->filled > row->width || (!row->columns && s->filled < row->width))
        return error_set(err, "the row has %zu cell%s but %s has %zu%s", s->filled, plural(s->filled), model,
                         row->width, s->filled > row->width ? "; quote a cell that holds the separator" : "");
    if (s->width < row->shortest) {
        row->shortest = s->width;
        row->shortest_line = csv_line(row);
    }
    for (size_t c = 0; row->needed < s->filled && row->columns && row->columns[c].name; c++)
        if (row->columns[c].required && *csv_text(row, c))
            row->needed = GREATER(row->needed, row->layout.cell_of[c] + 1);
    if (row->shortest >= row->needed)
        return 0;
    row->fault_line = row->shortest_line;
    return error_set(err, "the row has %zu cell%s but %s has %zu", row->shortest, plural(row->shortest),
                     model, row->width);
}

static int read_rows(struct csv_row *row, csv_row_fn *take, void *context, struct error *err)
{
    for (int more; (more = csv_scanner_next(&row->scanner, err)) != 0;) {
        row->fault_line = csv_line(row);
        if (more < 0)
            return -1;
        if (!row->width)
            row->width = row->scanner.filled;
        int skip = repeats_header(row) || csv_is_sadf_event(&row->scanner) ? 1 : judge_comment(row, err);
        if (skip > 0)
            continue;
        if (skip == 0 && row->scanner.fault)
            return error_set(err, "%s", row->scanner.fault);
        if (skip < 0 || check_width(row, err) < 0 || take(row, context, err) < 0)
            return -1;
    }
    return 0;
}

int csv_read_found(const char *path, size_t max_bytes, const struct csv_column *columns, csv_layout_fn *find,
                   csv_row_fn *take, void *context, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    if (text_file_read(path, max_bytes, &text, err) < 0)
        return -1;
    struct csv_row row = {.columns = columns, .shortest = SIZE_MAX};
    int result = find ? find(buf_text(&text), context, &row.layout, err)
                      : csv_layout_find(buf_text(&text), columns, &row.layout, err);
    row.width = row.layout.width;
    row.fault_line = row.layout.start.line;
    if (result == 0) {
        csv_scanner_start(&row.header, row.layout.start, row.layout.separator, false);
        csv_scanner_start(&row.scanner, row.layout.start, row.layout.separator, true);
        result = csv_scanner_next(&row.header, err) < 0 ? -1 : read_rows(&row, take, context, err);
        csv_scanner_free(&row.header);
        csv_scanner_free(&row.scanner);
    }
    return result < 0 ? error_wrap(err, "%s:%zu", path, row.fault_line) : 0;
}

int csv_read_up_to(const char *path, size_t max_bytes, const struct csv_column *columns, csv_row_fn *take,
                   void *context, struct error *err)
{
    return csv_read_found(path, max_bytes, columns, NULL, take, context, err);
}

int csv_read(const char *path, const struct csv_column *columns, csv_row_fn *take, void *context,
             struct error *err)
{
    return csv_read_up_to(path, CSV_FILE_MAX_BYTES, columns, take, context, err);
}

enum { MATRIX_VALUES_MAX = 4000000 };

struct matrix_draft {
    VEC(double) values;
    VEC(size_t) lines;
};

static int take_numbers(struct csv_row *row, void *context, struct error *err)
{
    struct matrix_draft *draft = context;
    if (draft->values.n + row->width > MATRIX_VALUES_MAX)
        return error_set(err, "there are more than %d numbers", MATRIX_VALUES_MAX);
    for (size_t c = 0; c < row->width; c++) {
        double value = 0;
        if (csv_number(row, c, &value, err) < 0)
            return -1;
        VEC_PUSH(&draft->values, value);
    }
    VEC_PUSH(&draft->lines, csv_line(row));
    return 0;
}

int csv_read_matrix(const char *path, struct csv_matrix *out, struct error *err)
{
    struct matrix_draft draft = {0};
    int result = csv_read(path, NULL, take_numbers, &draft, err);
    if (result == 0 && draft.lines.n == 0)
        result = error_set(err, "%s: there is no row of numbers", path);
    *out = (struct csv_matrix){draft.lines.n, draft.values.n / GREATER(draft.lines.n, 1), draft.values.items,
                               draft.lines.items};
    if (result < 0)
        csv_matrix_free(out);
    return result;
}

void csv_matrix_free(struct csv_matrix *m)
{
    free(m->values);
    free(m->lines);
    *m = (struct csv_matrix){0};
}
