/* replay.h: a trace's hosts as their daemons would know them at some moment, with their sites' errors. */
#pragma once

#include "common/method/quote/quote.h"
#include "common/os/trace/trace.h"

struct replay_options {
    const struct quote_method *method;
    uint32_t sites; /* Deals the hosts over this many. 0 takes the trace's sites, which may be just one. */
    /* All that will be asked, so that only the errors that matter are pooled. NULL pools every one. */
    const struct quote_terms *terms;
    size_t n_terms;
};

struct replay_host {
    struct quote_host host; /* What is free now is the last slot, and nothing after a gap. */
    struct quoter *quoter;
    size_t site;
    const struct error_table *errors; /* Its site's. */
};

struct replay {
    const struct trace *trace;
    struct replay_options options;
    struct replay_host *hosts; /* One for each node, in the trace's order. */
    size_t n_sites;
    struct error_table *errors;
    int64_t slot;        /* The first that is still to come. */
    int64_t pooled_slot; /* The same, when the errors were pooled. */
};

/* Borrows the trace and the terms. */
struct replay *replay_create(const struct trace *t, const struct replay_options *options);
void replay_destroy(struct replay *r);
/* Shows each host the slots that have ended by `time_s`, and the errors as of the last whole hour. The result
 * depends on no later slot, and on no earlier call. */
void replay_seek(struct replay *r, int64_t time_s);
/* The mean that the hosts which are up will have free together. */
uint64_t replay_quote_pool(const struct replay *r, enum resource resource, const struct quote_terms *terms);
struct quote replay_quote(const struct replay *r, size_t host, const struct quote_terms *terms);
