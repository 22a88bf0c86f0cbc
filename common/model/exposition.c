#include "common/model/exposition.h"

#include <math.h>
#include <string.h>

#include "common/base/vec.h"

#define BLANKS " \t\r"

struct sample_line {
    double value;
    double le, quantile; /* Its labels of those names, or NAN. */
};

/* Whether the name at `at` is `name` and then `suffix`. */
static bool is_named(const char *at, const char *name, const char *suffix)
{
    size_t length = strlen(name), more = strlen(suffix);
    return strncmp(at, name, length) == 0 && strncmp(at + length, suffix, more) == 0 &&
           strchr(BLANKS "{\n", at[length + more]);
}

/* Returns what follows the closing quote, or NULL. */
static const char *skip_quoted(const char *at)
{
    for (at++; *at != '"'; at++) {
        at += *at == '\\';
        if (!*at || *at == '\n')
            return NULL;
    }
    return at + 1;
}

/* strtod() would skip a line break too. */
static const char *read_number(const char *at, double *out)
{
    char *end = NULL;
    if (*at && !strchr(BLANKS "\n\v\f", *at))
        *out = strtod(at, &end);
    return end == at ? NULL : end;
}

static const char *read_labels(const char *at, struct sample_line *line)
{
    for (at++;;) {
        at += strspn(at, BLANKS ",");
        if (*at == '}')
            return at + 1;
        const char *key = at;
        size_t length = strcspn(at, BLANKS "=}\n");
        at += length + strspn(at + length, BLANKS);
        if (*at != '=')
            return NULL;
        at += 1 + strspn(at + 1, BLANKS);
        if (*at != '"')
            return NULL;
        if (length == 2 && strncmp(key, "le", length) == 0)
            read_number(at + 1, &line->le);
        if (length == 8 && strncmp(key, "quantile", length) == 0)
            read_number(at + 1, &line->quantile);
        if (!(at = skip_quoted(at)))
            return NULL;
    }
}

/* A time or an exemplar may follow the value. */
static bool read_sample(const char *at, struct sample_line *line)
{
    *line = (struct sample_line){NAN, NAN, NAN};
    at += strcspn(at, BLANKS "{\n");
    at += strspn(at, BLANKS);
    if (*at == '{' && !(at = read_labels(at, line)))
        return false;
    at = read_number(at + strspn(at, BLANKS), &line->value);
    return at && strchr(BLANKS "\n", *at);
}

static int add_bin(struct scrape *out, double up_to_s, double count, struct error *err)
{
    size_t i = 0;
    while (i < out->n_bins && out->bins[i].up_to_s < up_to_s)
        i++;
    if (i == out->n_bins || out->bins[i].up_to_s != up_to_s) {
        if (out->n_bins == LATENCY_BINS_MAX)
            return error_set(err, "the histogram has over %d buckets", LATENCY_BINS_MAX);
        memmove(out->bins + i + 1, out->bins + i, (out->n_bins++ - i) * sizeof *out->bins);
        out->bins[i] = (struct latency_bin){up_to_s, 0};
    }
    out->bins[i].count += count;
    return 0;
}

struct reader {
    const char *requests, *latency;
    struct scrape *out;
    double counted;  /* By the latency's count; NAN, as are the requests, until one is seen. */
    double quantile; /* The lowest of a summary's that is at least the one wanted. */
    bool declared;
};

/* A metric with labels has no samples before the first request. OpenMetrics declares a counter without its
 * suffix. */
static void take_comment(struct reader *r, const char *at)
{
    if (strncmp(at, "# TYPE ", 7) != 0)
        return;
    at += 7;
    size_t length = strcspn(at, BLANKS "\n");
    r->declared |= is_named(at, r->requests, "") || is_named(at, r->latency, "") ||
                   (strncmp(at, r->requests, length) == 0 && text_equal(r->requests + length, "_total"));
}

static void take_quantile(struct reader *r, const struct sample_line *line)
{
    if (line->quantile < LATENCY_QUANTILE || line->quantile > r->quantile || !isfinite(line->value) ||
        isnan(line->quantile))
        return;
    r->out->p95_s = line->quantile < r->quantile ? line->value : fmax(r->out->p95_s, line->value);
    r->quantile = line->quantile;
}

static int take_line(struct reader *r, const char *at, struct error *err)
{
    bool is_requests = is_named(at, r->requests, ""), is_count = is_named(at, r->latency, "_count");
    bool is_bin = is_named(at, r->latency, "_bucket"), is_summary = is_named(at, r->latency, "");
    struct sample_line line;
    if (!is_requests && !is_count && !is_bin && !is_summary)
        return 0;
    if (!read_sample(at, &line))
        return error_set(err, "it is not NAME{LABELS} VALUE");
    if (is_summary && !is_requests) {
        take_quantile(r, &line);
        return 0;
    }
    if (!(line.value >= 0 && line.value <= (double)QUANTITY_MAX) || (is_bin && isnan(line.le)))
        return error_set(err, "it is no count, or a bucket without a bound");
    if (is_bin)
        return add_bin(r->out, line.le, line.value, err);
    double *sum = is_requests ? &r->out->requests : &r->counted;
    *sum = fmax(*sum, 0) + line.value;
    return 0;
}

int exposition_read(const char *text, const char *requests, const char *latency, struct scrape *out,
                    struct error *err)
{
    struct reader r = {requests, latency, out, NAN, INFINITY, false};
    *out = (struct scrape){.requests = NAN, .p95_s = NAN};
    size_t number = 1;
    for (const char *at = text; *at; number++) {
        at += strspn(at, BLANKS);
        if (*at == '#')
            take_comment(&r, at);
        else if (take_line(&r, at, err) < 0)
            return error_wrap(err, "line %zu", number);
        at += strcspn(at, "\n");
        at += *at == '\n';
    }
    if (isnan(out->requests))
        out->requests = r.declared ? fmax(r.counted, 0) : r.counted;
    return isnan(out->requests) ? error_set(err, "there is no %s or %s_count", requests, latency) : 0;
}

static int lowest_first(const void *left, const void *right)
{
    return COMPARE(((const struct latency_bin *)left)->up_to_s, ((const struct latency_bin *)right)->up_to_s);
}

double latency_quantile(struct latency_bin *bins, size_t n, double share)
{
    double total = 0, below = 0, from_s = 0;
    sort(bins, n, sizeof *bins, lowest_first);
    for (size_t i = 0; i < n; i++)
        total += bins[i].count;
    for (size_t i = 0; i < n && total > 0;) {
        double up_to_s = bins[i].up_to_s, within = 0;
        do
            within += bins[i++].count;
        while (i < n && bins[i].up_to_s == up_to_s);
        if (below + within >= share * total)
            return isinf(up_to_s) ? from_s : from_s + (up_to_s - from_s) * (share * total - below) / within;
        below += within;
        from_s = fmax(up_to_s, 0);
    }
    return NAN;
}
