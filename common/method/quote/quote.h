/* quote.h: the most that a host will promise, from its own past. It knows nothing of leases. */
#pragma once

#include "common/model/errors.h"
#include "common/model/series.h"

/* What a host knows of itself. All series have the same `end` and `slot_s`; a quote's lead counts from `end`.
 */
struct quote_host {
    struct series past[RESOURCE_COUNT];
    struct amounts size;
    struct amounts now; /* Free at this moment. No quote that starts now is above it. */
    struct clock_change change;
    /* A number that changes whenever the site's errors do, which saves reading them again; or 0. */
    uint64_t site_edition;
};

struct quote_terms {
    double availability[RESOURCE_COUNT]; /* 0 for a resource that is not asked for. */
    bool alone[RESOURCE_COUNT];          /* Judged by itself. The others must hold in the same slots. */
    int64_t lead_ms, duration_ms;
    double confidence; /* The share of hosts, filled to all these amounts at once, that must keep them. */
};

struct quote {
    struct amounts amounts; /* Several resources share the risk, so that all can be filled at once. */
    /* What each would get if it were asked for alone. A lease seldom sits at the edge of two, so any one
     * resource may go this far while the others stay within `amounts`. */
    struct amounts stretched;
    bool proven;
};

/* The edge of the quote that counts for `wanted` on top of `held`: the first resource that needs it is
 * stretched, and what is held needs it first. */
struct amounts quote_limit(const struct quote *q, struct amounts held, struct amounts wanted);

/* A row of the table of methods. */
struct quote_method;
extern const struct quote_method *const quote_default_method;
parse_fn parse_quote_method; /* const struct quote_method * */
const char *quote_method_name(const struct quote_method *method);

/* One host's quoting. It keeps only what saves work, and so never changes an answer. The caller may add
 * slots and drop old ones between calls, but never rewrites one. */
struct quoter;
struct quoter *quoter_create(const struct quote_method *method);
void quoter_destroy(struct quoter *q);

/* `site` is the sum of the site's error tables, and may be empty. */
struct quote quoter_quote(struct quoter *q, const struct quote_host *host, const struct error_table *site,
                          const struct quote_terms *terms);
/* What a pool of hosts will have free of one resource, as a mean over the terms' window. Their availabilities
 * do not matter. `pool` stands for all of the hosts, as total.h adds them up. */
uint64_t quoter_mean(struct quoter *q, const struct quote_host *pool, enum resource r,
                     const struct quote_terms *terms);
/* The forecast that that rests on, with no margin. The past must not be empty. */
double quoter_expected_mean(struct quoter *q, const struct quote_host *pool, enum resource r,
                            const struct quote_terms *terms);
/* This host's part of the site's errors. The caller frees it. */
struct error_table quoter_errors(struct quoter *q, const struct quote_host *host);
/* Only the cells that quotes on these terms read, for a simulator that knows its questions beforehand.
 * Those quotes come out the same. NULL stands for all terms. */
struct error_table quoter_errors_for(struct quoter *q, const struct quote_host *host,
                                     const struct quote_terms *terms, size_t n_terms);

/* How much observed history, gaps left out, makes a host proven for a duration. */
int64_t quote_proof_ms(int64_t duration_ms);
int64_t quote_later_proof_ms(int64_t lead_ms, int64_t duration_ms);
