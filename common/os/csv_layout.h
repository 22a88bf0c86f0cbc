/* csv_layout.h: finds where a file's table starts, and what separates its cells. For common/os only. */
#pragma once

#include "common/os/csv.h"
#include "common/os/csv_scanner.h"

#define CSV_ABSENT SIZE_MAX

struct csv_layout {
    char separator;
    struct csv_place start; /* The header, or the first row of numbers; after a failure, the fault. */
    size_t cell_of[CSV_COLUMNS_MAX]; /* For each column, or CSV_ABSENT. */
    size_t width;                    /* Of the table, when `start` is not its header; else 0. */
};

/* Returns where the table may start, and which separators it may have: those of a `sep=` line, or all. */
enum { CSV_SEPARATORS_SIZE = 5 };
struct csv_place csv_layout_top(const char *text, char separators[CSV_SEPARATORS_SIZE]);

/* csv_read() for a table whose columns have no fixed names. `find` gets the same context as `take`. */
typedef int csv_layout_fn(const char *text, void *context, struct csv_layout *out, struct error *err);
int csv_read_found(const char *path, size_t max_bytes, const struct csv_column *columns, csv_layout_fn *find,
                   csv_row_fn *take, void *context, struct error *err);

/* With `columns` NULL, looks for a row of numbers. */
int csv_layout_find(const char *text, const struct csv_column *columns, struct csv_layout *out,
                    struct error *err);
bool csv_is_heading(const char *cell, const struct csv_column *column);
/* sysstat's sadf puts reboots and comments among its rows. */
bool csv_is_sadf_event(const struct csv_scanner *s);
