/* method.h: what a scaler's method is given, and what it must provide. */
#pragma once

#include "common/method/scaler/effort.h"

/* A replica that takes longer to start is planned for as if it took this many periods. */
enum { SCALER_STARTUP_MAX = 63 };

struct scaler_view {
    const struct scaler_goal *goal;        /* With its defaults filled in, but for settle_ms. */
    const struct scaler_observation *seen; /* A missing metric is NAN. */
    struct ladder ladder;
    struct effort *effort;
    bool resizes;      /* Whether replicas are resized first. `seen` is then in those of the usual size. */
    int rung;          /* Where the service stands, counting replicas that are starting. */
    int startup;       /* Periods until more CPU serves: 0 when replicas are resized first. */
    double use;        /* How full the ready replicas are. Never missing. */
    const char *gauge; /* What `use` was read from, such as "CPU use". */
    double rate;       /* Offered, which is more than full replicas report. */
    bool late;         /* The period missed the latency limit. */
    double clock_ms;   /* Periods added up, so it never jumps. */
};

struct scaler_method {
    const char *name;
    /* Without a rate and a request's cost, such a method is not asked, and `hpa`'s rule stands in. */
    bool needs_rate;
    size_t size; /* Of its state, which starts as zeros. */
    /* Returns a rung, which may be off the ladder, and writes SCALER_REASON_SIZE bytes at most. */
    int (*decide)(void *state, const struct scaler_view *v, char *reason);

    /* The rest may be NULL. */
    void (*start)(void *state, uint64_t seed);
    void (*finish)(void *state);
    void (*keep)(void *state, struct serializer *k);
    /* Behind scaler_study_*(). `study_take` leaves the freeing to `study_free`. */
    void *(*study_begin)(void *state);
    void (*study_run)(void *study);
    void (*study_take)(void *state, void *study);
    void (*study_free)(void *study);
};

extern const struct scaler_method scaler_threshold, scaler_hpa, scaler_predictive, scaler_dqn, scaler_ogive;

/* The most requests a second that a rung carries. */
static inline double scaler_capacity(const struct scaler_view *v, int rung)
{
    return effort_capacity(v->effort, v->goal, ladder_rung(&v->ladder, rung));
}

/* The lowest rung that carries the rate, or else the highest. */
int scaler_rung_for(const struct scaler_view *v, double rate);
void scaler_say(char *reason, const char *format, ...) PRINTF_LIKE(2);
