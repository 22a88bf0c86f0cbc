/* columns.h: how a trace's files spell each resource. */
#pragma once

#include "common/model/resource.h"

struct trace_columns {
    const char *size;  /* In nodes.csv. */
    const char *util;  /* In usage.csv. */
    double per_unit;   /* Amounts in one unit of the size. */
    const char *unit;  /* Of the size. */
    double usual_most; /* Sizes above it are unheard of. */
    bool required;     /* The header has it even when the trace lacks the resource. */
};

extern const struct trace_columns trace_columns[RESOURCE_COUNT];

/* The columns of nodes.csv that hold a speed or watts. */
struct trace_figure {
    const char *name;
    size_t offset;    /* Of a double in struct trace_node. */
    const char *unit; /* NULL for a speed. */
};

enum { TRACE_FIGURES = 6 };
extern const struct trace_figure trace_figures[TRACE_FIGURES];

/* The year 5138. A later time is in milliseconds. */
#define TRACE_TIME_MAX_S INT64_C(100000000000)
/* When the times do not tell. */
enum { TRACE_DEFAULT_SLOT_S = 60 };

/* A size in cores, GiB or Gbit as a whole amount, rounded down. */
double trace_size_amount(enum resource r, double units);
/* What a slot holds when `percent` of `size` is used. */
float trace_free_amount(uint64_t size, double percent);

/* The values of one column of usage.csv, as far as they tell percentages from shares. Zero has none. */
struct util_range {
    bool has_zero, has_one, has_fraction, has_percentage;
};

void util_range_add(struct util_range *u, double value);
bool util_range_could_be_shares(const struct util_range *u);

/* A spreadsheet runs a cell that starts with =, +, - or @ as a formula, and where cells are separated by
 * semicolons, one starts after each. So such labels are written with an apostrophe before them. The caller
 * frees the result. */
char *labels_escape(const char *labels);
char *labels_unescape(const char *cell);
