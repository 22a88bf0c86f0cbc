/* table.h: aligned columns for people, in colour only on a terminal. */
#pragma once

#include "common/base/vec.h"

enum colour { COLOUR_NONE, COLOUR_GOOD, COLOUR_WARN, COLOUR_BAD, COLOUR_FAINT };

struct table_cell {
    char *text;
    enum colour colour;
};

struct table {
    VEC(struct table_cell) cells;
    size_t columns;
    uint32_t right; /* A bit for each column that is aligned to the right. */
};

/* `headings` are separated by spaces; one that starts with '>' aligns its column to the right. */
struct table table_start(const char *headings);
/* Cells fill each row from the left. */
void table_add(struct table *t, const char *format, ...) PRINTF_LIKE(2);
/* Adds a cell for each text. */
#define TABLE_ADD_TEXTS(t, ...) table_add_texts(t, (const char *[]){__VA_ARGS__, NULL})
void table_add_texts(struct table *t, const char *const *texts);
/* Colours the cell added last. */
void table_colour(struct table *t, enum colour colour);
/* Writes it to stdout, and frees it. */
void table_print(struct table *t);

/* Writes text to stdout. */
void print_coloured(enum colour colour, const char *text);
