/* csv.h: the one place that reads CSV, however it was saved: any form that text_file.h takes; commas,
 * semicolons, tabs or bars, or what a `sep=` line names; blank rows, # comments, and titles above the table;
 * padded cells; decimal commas, thousands separators and units. What is ambiguous is an error, and errors
 * start with "PATH:LINE: ". */
#pragma once

#include "common/base/quantity.h"
#include "common/os/units.h"

enum { CSV_COLUMNS_MAX = 32 };

#define CSV_FILE_MAX_BYTES (64 * MIB)

enum csv_kind {
    CSV_NUMBERS,
    CSV_WORDS,
    CSV_COMMANDS,  /* Words that keep the spaces at their ends if they are quoted. */
    CSV_ARGUMENTS, /* The same, and they may start with '#'. */
};

/* A table of these ends with a zero row. The file may have them in any order and case, among others. */
struct csv_column {
    const char *name; /* Lower case. A space or '-' in the file matches '_'. */
    bool required;    /* The header must name it. Its cells may still be empty. */
    enum csv_kind kind;
    const char *unit;  /* Such as "GiB". Cells may then have it, or another of its kind. */
    double usual_most; /* If it is not 0, it may settle that 12.345 is no number in the thousands. */
};

/* Valid during the call that receives it. A `column` is an index into the table of columns. */
struct csv_row;
typedef int csv_row_fn(struct csv_row *row, void *context, struct error *err);

/* Calls `take` for each row below the header, and adds the place to its error. No rows is no error. */
int csv_read(const char *path, const struct csv_column *columns, csv_row_fn *take, void *context,
             struct error *err);

/* The same for a file that may be larger than CSV_FILE_MAX_BYTES. */
int csv_read_up_to(const char *path, size_t max_bytes, const struct csv_column *columns, csv_row_fn *take,
                   void *context, struct error *err);

/* The headings that name none of the columns, from a cursor of 0, then NULL. */
const char *csv_next_unread(const struct csv_row *row, size_t *cursor);
bool csv_heading_is_one_of(const char *heading, const char *const *names);
/* Whether a cell reads like the label of a spreadsheet's row of sums. */
bool csv_names_a_total(const char *cell);

size_t csv_line(const struct csv_row *row);
/* Whether the header names the column. */
bool csv_has(const struct csv_row *row, size_t column);
/* "" for an empty cell or an absent column. */
const char *csv_text(const struct csv_row *row, size_t column);
/* A finite number, in the column's unit. An empty cell is an error. */
int csv_number(struct csv_row *row, size_t column, double *out, struct error *err);
/* The number as it is written, and whatever unit follows it. */
int csv_measure(struct csv_row *row, size_t column, double *out, struct unit_of_measure *unit,
                struct error *err);
/* A whole number from `low` to `high`, which a double must hold exactly. */
int csv_integer(struct csv_row *row, size_t column, int64_t low, int64_t high, int64_t *out,
                struct error *err);

/* A file that is all numbers, in rows of one length. It needs no header, and one of words is skipped. */
struct csv_matrix {
    size_t n_rows, n_columns; /* At least 1. */
    double *values;           /* Row after row. */
    size_t *lines;            /* Where each row is, for the caller's own errors. */
};

int csv_read_matrix(const char *path, struct csv_matrix *out, struct error *err);
void csv_matrix_free(struct csv_matrix *m);
