/* survey.h: asking every host of a trace for a quote at regular times, as a command line describes it. */
#pragma once

#include "common/os/args.h"
#include "sim/replay.h"

struct survey {
    const char *folder;
    double availability, confidence;
    int64_t duration_ms, from_ms, every_ms;
    int64_t lead_ms; /* Each visit is shown only what was known so long before its time. */
    struct replay_options replay;
    struct option options[9];

    struct trace trace;
    int64_t first_s, end_s;
};

/* The rows that fill in `s`, for a command's own table. */
const struct option *survey_options(struct survey *s);
/* Checks the options and reads the trace. On success the caller frees `trace`. */
int survey_open(struct survey *s, struct error *err);
bool survey_has(const struct survey *s, enum resource r);
/* Asks for no resource yet. */
struct quote_terms survey_terms(const struct survey *s);

typedef void survey_fn(void *context, const struct replay *r, int64_t time_s);
/* Calls `visit` at each time up to the trace's end, and shows progress if stderr is a terminal. */
void survey_run(const struct survey *s, const struct quote_terms *terms, size_t n_terms, survey_fn *visit,
                void *context);
