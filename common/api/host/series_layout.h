/* series_layout.h: finds the time and the value among a table's columns, with or without a header. For
 * series_file.c only. */
#pragma once

#include "common/base/text.h"
#include "common/os/csv_layout.h"

/* The clock is a time of day in a column of its own, beside a date. */
enum { SERIES_TIME, SERIES_VALUE, SERIES_CLOCK, SERIES_COLUMNS };

struct series_layout {
    const char *wanted[SERIES_COLUMNS];       /* A heading or a number from 1; NULL to work it out. */
    char headings[SERIES_COLUMNS][NAME_SIZE]; /* As found; "" without a header. */
    bool could_be_one_column; /* With decimal commas: it has two, a comma between them, and no header. */
};

/* Its context is a struct series_layout. The table starts at the first row of data. */
csv_layout_fn series_layout_find;
/* Whether a cell says that there is no value. */
bool is_missing_value(const char *cell);
