/* method.h: what a way of quoting provides. quote.c holds the table, and every method is one file. */
#pragma once

#include "common/method/quote/spread.h"
#include "common/model/series.h"

/* One resource of one host, for one duration and availability. */
struct question {
    enum resource resource;
    struct series past; /* At most HISTORY_MS. */
    double size;
    int64_t width;       /* The duration in slots, rounded up. */
    double availability; /* Or ON_AVERAGE. */
    int64_t lead;        /* How many slots from now the window starts. */
    struct clock_change change;
    double regularity; /* What the method said of this past. */
};

/* How much of the past has enough whole windows to learn from. */
static inline int64_t recent_ms(int64_t lead_ms, int64_t duration_ms)
{
    return GREATER(RECENT_MS, 5 * LESSER(duration_ms, HISTORY_MS) + 2 * lead_ms);
}

static inline struct series question_recent(const struct question *q)
{
    int64_t slot_ms = q->past.slot_s * SECOND_MS;
    return series_slice(q->past, q->past.end - recent_ms(q->lead * slot_ms, q->width * slot_ms) / slot_ms,
                        q->past.end);
}

/* A second forecast, from the same hours of like days. Its errors are the host's alone. */
struct like_outlook {
    double trust; /* From 0, where it has no say, to 1, where it has all. */
    double level;
    double windows; /* How many it has been tried on, also those in which it said that nothing was free. */
    struct spread errors;
};

/* All that a method takes from the past. It depends on the question alone, so it can be kept. */
struct outlook {
    double level;   /* What the next window should sustain; NAN when the past cannot tell. */
    double scale;   /* The unit of its errors. */
    double slack;   /* How far `level` is above the lowest window on record. */
    double stretch; /* What a drop beyond that is multiplied by, as an error. */
    double ceiling; /* The most that an unproven host may count on. */
    double windows; /* How many independent windows `errors` is worth. */
    struct like_outlook like;
    struct spread errors; /* Of the same forecast, made in the past. */
};

/* What else goes into an amount. */
struct prospect {
    struct spread site; /* Where there is a margin, only for that. */
    double risk;        /* The share of promises that may break. */
    double size, now;
    double reserve; /* The least margin, as a share of the forecast. */
    double margin;  /* What the method said of these, if it has a margin. */
    int64_t lead_ms, duration_ms, seen_ms, proof_ms;
};

struct quote_method {
    const char *name;
    const char *errors_name; /* Changes whenever its errors change meaning. NULL if it pools none. */
    bool joint;              /* Resources that are asked for together divide the shortfall and the risk. */
    bool ladder;             /* Availabilities round up to rungs, along which quotes are made monotone. */
    /* How far the past goes by the week, from 0 to 1, whatever the terms. May be NULL. */
    double (*regularity)(const struct question *q);
    void (*look)(const struct question *q, struct outlook *out);
    /* The slow part of an amount, which must not depend on `now`, so that it can be kept. May be NULL. */
    double (*margin)(const struct outlook *o, const struct prospect *p);
    /* NAN when it has nothing to go on. The caller keeps it between zero and what is free now. */
    double (*amount)(const struct outlook *o, const struct prospect *p);
};

extern const struct quote_method calibrated_method, histogram_method, recipe_method;
