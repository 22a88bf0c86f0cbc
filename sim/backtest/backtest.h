/* backtest.h: puts the same requests to every method, and judges their matches by the slots that follow. */
#pragma once

#include "sim/backtest/matcher.h"
#include "sim/backtest/quality.h"

enum method_row {
    METHOD_SIRM,
    METHOD_AHDM,
    METHOD_RCDM,
    METHOD_RRCDM,
    METHOD_KARMADA,
    METHOD_OGIVE,
    METHOD_COUNT
};

extern const struct matcher *const backtest_matchers[METHOD_COUNT];

/* Pairs of a request and a host, at one availability. */
struct match_count {
    uint64_t matched, kept;
    double delivered; /* Over those matched, the sum of the shares of their slots that were covered. */
};

struct method_result {
    struct match_count at[PLAN_AVAILABILITIES_MAX];
    uint64_t announced_bytes;
    struct query_traffic queries[SEARCH_KINDS]; /* At the availability asked. */
};

struct backtest {
    struct plan plan;
    size_t hosts, sites;
    uint64_t announcements, requests;           /* For each method. */
    uint64_t judged;                            /* Pairs. */
    uint64_t eligible[PLAN_AVAILABILITIES_MAX]; /* Pairs that would have been kept. */
    struct method_result methods[METHOD_COUNT];
    struct loss_point losses[LOSS_GROUPS_MAX]; /* Of all hosts together, in the first round that has any. */
    size_t n_losses;
    struct purity_point purities[PURITY_MIXTURES];
};

typedef void backtest_progress_fn(void *context, size_t rounds_done, size_t rounds);

/* For a settled plan. Fails when the trace leaves nothing to judge. `progress` may be NULL. */
int backtest_run(const struct trace *t, const struct plan *p, backtest_progress_fn *progress, void *context,
                 struct backtest *out, struct error *err);

/* NAN where there is nothing to divide by. */
struct method_figures {
    double accuracy;  /* The aggregation paper's equation 17, */
    double coverage;  /* and 18. */
    double delivered; /* The mean share of a match's slots that were covered. */
};

/* `availability` is an index into the plan's. */
struct method_figures backtest_figures(const struct backtest *b, size_t method, size_t availability);
/* What signing adds to any method's announcements. */
uint64_t backtest_signature_bytes(const struct backtest *b);
/* Equation 19: the share of AHDM's announced bytes that a method saves. */
double backtest_saving(const struct backtest *b, size_t method, bool with_signatures);
/* The same share of all that passes between sites, signatures included, when the requests are of that kind.
 */
double backtest_saving_with_queries(const struct backtest *b, size_t method, enum search_kind kind);
/* Appends a sentence on what was asked. */
void backtest_describe(const struct backtest *b, struct buf *out);
