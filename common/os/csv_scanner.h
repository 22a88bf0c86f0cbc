/* csv_scanner.h: splits text into rows of cells, with libcsv. For common/os only. */
#pragma once

#include <csv.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/vec.h"

/* A place in the text, at the start of a line. */
struct csv_place {
    const char *text;
    size_t line;
};

/* Offsets into the row's bytes. */
struct csv_cell {
    size_t trimmed, exact;
};

struct csv_scanner {
    struct csv_parser parser;
    struct csv_place next;
    /* The row read last. */
    struct csv_place start;
    size_t width;  /* Its cells. */
    size_t filled; /* The same, without the empty ones at the end. */
    struct buf bytes;
    VEC(struct csv_cell) cells;
    const char *fault; /* What is wrong with its quotation marks, which a comment may ignore; or NULL. */
    bool strict, complete;
    bool has_quotes;         /* In the line that is being read. */
    bool quoted, odd_quotes; /* Of the cell that is being read, and of the one before. */
};

/* Lines end in LF. A quotation mark within a cell that does not start with one is an ordinary character, and
 * unless `strict`, so is any stray one. A row that starts with "# " ends with its line. */
void csv_scanner_start(struct csv_scanner *s, struct csv_place from, char separator, bool strict);
void csv_scanner_free(struct csv_scanner *s);
/* Moves to the next row that is not blank. Returns 1, or 0 at the end, or -1. */
int csv_scanner_next(struct csv_scanner *s, struct error *err);
/* Without padding; "" past the end of the row. */
const char *csv_scanner_cell(const struct csv_scanner *s, size_t i);
/* With the padding that is inside its quotation marks. */
const char *csv_scanner_exact_cell(const struct csv_scanner *s, size_t i);
