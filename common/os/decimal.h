/* decimal.h: numbers as tables spell them, in any locale. */
#pragma once

#include "common/base/base.h"

struct decimal {
    double value;     /* Finite. */
    char mark;        /* The decimal mark that it shows or implies: '.', ',' or 0. */
    char separator;   /* The first byte of what certainly separates its thousands, or 0. */
    bool could_group; /* As in 1,024: the mark might separate thousands instead. */
};

/* Reads a sign, digits with perhaps separators and a mark, and an exponent. Returns what follows, or NULL. */
const char *decimal_scan(const char *text, struct decimal *out);
/* The bytes in a plain, no-break or thin space at the start of the text, or 0. */
size_t space_length(const char *text);
