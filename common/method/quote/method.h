/* method.h: what a way of quoting provides. quote.c holds the table, and every method is one file. */
#pragma once

#include "common/method/quote/spread.h"
#include "common/model/series.h"

/* One resource of one host, for one duration and availability. */
struct question {
    enum resource resource;
    struct series past; /* At most HISTORY_MS. */
    double size;
    int64_t width; /* The duration in slots, rounded up. */
    double availability;
};

/* All that a method takes from the past. It depends on the question alone, so it can be kept. */
struct outlook {
    double level;         /* What the next window should sustain; NAN when the past cannot tell. */
    double scale;         /* The unit of its errors. */
    double slack;         /* How far `level` is above the lowest window on record. */
    double stretch;       /* What a drop beyond that is multiplied by, as an error. */
    double ceiling;       /* The most that an unproven host may count on. */
    double windows;       /* How many independent windows `errors` is worth. */
    struct spread errors; /* Of the same forecast, made in the past. */
};

/* What else goes into an amount. */
struct prospect {
    struct spread site; /* Where there is a margin, only for that. */
    double risk;        /* The share of promises that may break. */
    double size, now;
    double margin; /* What the method said of these, if it has a margin. */
    int64_t duration_ms, seen_ms, proof_ms;
};

struct quote_method {
    const char *name;
    const char *errors_name; /* Changes whenever its errors change meaning. NULL if it pools none. */
    bool joint;              /* Resources that are asked for together divide the shortfall and the risk. */
    bool ladder;             /* Availabilities round up to rungs, along which quotes are made monotone. */
    void (*look)(const struct question *q, struct outlook *out);
    /* The slow part of an amount, which must not depend on `now`, so that it can be kept. May be NULL. */
    double (*margin)(const struct outlook *o, const struct prospect *p);
    /* NAN when it has nothing to go on. The caller keeps it between zero and what is free now. */
    double (*amount)(const struct outlook *o, const struct prospect *p);
};

extern const struct quote_method calibrated_method, histogram_method, recipe_method;
