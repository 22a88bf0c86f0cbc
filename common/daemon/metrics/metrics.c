#include "common/daemon/metrics/metrics.h"

#include <math.h>
#include <string.h>

/* The last bucket has no end. */
static const int64_t bucket_ends_ms[LATENCY_BUCKETS - 1] = {1,   5,   10,   25,   50,   100,
                                                            250, 500, 1000, 3000, 10000};

static void declare(struct metrics *m, const char *name, const char *type, const char *help)
{
    m->family = name;
    buf_printf(&m->text, "# HELP ogive_%s %s\n# TYPE ogive_%s %s\n", name, help, name, type);
}

void metrics_family(struct metrics *m, const char *name, const char *help)
{
    const char *last_word = strrchr(name, '_');
    declare(m, name, last_word && text_equal(last_word, "_total") ? "counter" : "gauge", help);
}

void metrics_histogram_family(struct metrics *m, const char *name, const char *help)
{
    declare(m, name, "histogram", help);
}

/* Every label's value is a name or a constant, so none needs escaping. */
void metrics_put(struct metrics *m, const char *suffix, double value, const char *const *labels)
{
    buf_printf(&m->text, "ogive_%s%s{daemon=\"%s\",site=\"%s\"", m->family, suffix, m->daemon, m->site);
    for (; labels && *labels; labels += 2)
        buf_printf(&m->text, ",%s=\"%s\"", labels[0], labels[1]);
    if (isnan(value))
        buf_printf(&m->text, "} NaN\n");
    else
        buf_printf(&m->text, "} %.15g\n", value);
}

void metrics_one(struct metrics *m, const char *name, double value, const char *help)
{
    metrics_family(m, name, help);
    metrics_put(m, "", value, NULL);
}

void latencies_add(struct latencies *l, int64_t ms)
{
    size_t i = 0;
    while (i < LENGTH(bucket_ends_ms) && ms > bucket_ends_ms[i])
        i++;
    l->counts[i]++;
    l->sum_ms += (uint64_t)ms;
}

void metrics_put_latencies(struct metrics *m, const struct latencies *l, const char *label, const char *value)
{
    uint64_t count = 0;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        struct phrase end = i < LENGTH(bucket_ends_ms)
                                ? phrase_of("%g", (double)bucket_ends_ms[i] / SECOND_MS)
                                : phrase_of("+Inf");
        count += l->counts[i];
        metrics_put(m, "_bucket", (double)count, (const char *[]){label, value, "le", end.text, NULL});
    }
    metrics_put(m, "_sum", (double)l->sum_ms / SECOND_MS, (const char *[]){label, value, NULL});
    metrics_put(m, "_count", (double)count, (const char *[]){label, value, NULL});
}
