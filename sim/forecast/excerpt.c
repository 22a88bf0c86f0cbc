#include "sim/forecast/excerpt.h"

#include <math.h>
#include <string.h>

#include "common/base/vec.h"
#include "common/method/forecast/curve.h"

const struct option *excerpt_options(struct excerpt *x, const char *hosts_by_default)
{
    const struct option options[LENGTH(x->options)] = {
        {"TRACE", NULL, parse_text, &x->folder, "A trace's folder", .required = true},
        {"--from", "DURATION", parse_period, &x->from_ms, "How far into it to start", .fallback = "7d"},
        {"--hosts", "N", parse_count, &x->most, "How many hosts to take", .fallback = hosts_by_default},
    };
    return memcpy(x->options, options, sizeof options);
}

double *excerpt_use(const struct excerpt *x, const struct trace_node *host, enum resource r)
{
    double *use = alloc_array(x->trace.n_slots, sizeof *use);
    for (size_t i = 0; i < x->trace.n_slots; i++)
        use[i] = isnan(host->free[r][i]) ? NAN : fmax(1 - host->free[r][i] / (double)host->size.of[r], 0);
    return use;
}

struct candidate {
    double deviation;
    const struct trace_node *host;
};

static int by_deviation(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->deviation != b->deviation ? COMPARE(a->deviation, b->deviation) : COMPARE(a->host, b->host);
}

int excerpt_open(struct excerpt *x, enum resource r, struct error *err)
{
    const struct trace *t = &x->trace;
    if (trace_read(x->folder, &x->trace, err) < 0)
        return -1;
    int64_t first = (t->origin_s + x->from_ms / SECOND_MS) / t->slot_s - t->first_slot;
    if (first < 1 || first >= (int64_t)t->n_slots)
        return error_set(err, "--from %s is outside the trace, which lasts %s",
                         format_duration(x->from_ms).text,
                         format_duration((int64_t)t->n_slots * t->slot_s * SECOND_MS).text);
    x->first = (size_t)first;
    SCOPED(vec_free) VEC(struct candidate) all = {0};
    for (const struct trace_node *host = t->nodes; host < t->nodes + t->n_nodes; host++) {
        SCOPED_FREE double *use = host->size.of[r] ? excerpt_use(x, host, r) : NULL;
        struct curve before = {use, use ? x->first : 0, 0};
        if (2 * curve_known(before) >= x->first)
            VEC_PUSH(&all, (struct candidate){curve_deviation(before), host});
    }
    VEC_SORT(&all, by_deviation);
    x->n_hosts = LESSER(all.n, x->most);
    x->hosts = alloc_array(x->n_hosts, sizeof *x->hosts);
    for (size_t i = 0; all.items && i < x->n_hosts; i++)
        x->hosts[i] = all.items[(2 * i + 1) * all.n / (2 * x->n_hosts)].host;
    return x->n_hosts ? 0
                      : error_set(err, "no host of %s has %s in half of the slots before --from", x->folder,
                                  resources[r].name);
}

void excerpt_close(struct excerpt *x)
{
    free(x->hosts);
    trace_free(&x->trace);
}
