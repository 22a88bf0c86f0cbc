/* series_times.h: what a column of times means, which only all its rows together tell. For series_file.c
 * only. */
#pragma once

#include "common/method/forecast/readings.h"
#include "common/os/dates.h"

/* Zero is empty. */
struct series_times {
    size_t n, clocks; /* Rows; and those of them with only a time of day. */
    bool dates;       /* They are certainly dates. */
    char first[NAME_SIZE];
    /* Dates are read in every style that has fitted all rows so far. */
    struct date_reading {
        bool failed;
        VEC(double) times_s;
    } styles[DATE_STYLES];
    struct phrase remark; /* On what they were taken for, or "". */
};

/* Returns 1 for a date or a time of day, 0 for what must be a number, or -1. */
int series_times_add(struct series_times *t, const char *text, double *time_s, struct error *err);
/* Turns the rows' times into seconds. The rows are those added, in that order. */
int series_times_settle(struct series_times *t, struct reading *rows, struct error *err);
void series_times_free(struct series_times *t);
