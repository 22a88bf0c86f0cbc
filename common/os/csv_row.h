/* csv_row.h: the state of reading one file. For csv.c and csv_number.c only. */
#pragma once

#include "common/base/text.h"
#include "common/os/csv_layout.h"

/* What a file's numbers show about the meaning of its points and commas. */
struct csv_marks {
    char decimal; /* Once a number has left no doubt. */
    size_t line;
    struct phrase example;
    bool grouped;  /* Some number certainly has the other mark between its thousands. */
    bool surveyed; /* All rows have been looked at, and the figures below are set. */
    /* For each column, the largest number without a mark, and the largest such as 1,024. */
    double largest_whole[CSV_COLUMNS_MAX], largest_doubtful[CSV_COLUMNS_MAX];
};

struct csv_row {
    struct csv_scanner scanner, header;
    struct csv_layout layout;
    const struct csv_column *columns; /* NULL for a matrix. */
    size_t width;                     /* Of the header, or of the first row of a matrix. */
    size_t fault_line;
    /* Spreadsheets drop empty cells at the end of a row. That is clear only if no row fills them. */
    size_t shortest, shortest_line, needed;
    struct csv_marks marks;
};
