#include <math.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "sim/filling.h"

enum { MIRRORED = 3, PARTIAL }; /* The kinds that follow each resource, and both together. */

struct filler {
    const struct survey *survey;
    size_t n;
    struct quote_terms terms[TALLIES_MAX];
    bool *busiest[TALLIES_MAX];
    struct count *by_host[TALLIES_MAX];
    struct tally *tallies;
};

static void fill_host(struct filler *f, size_t kind, const struct replay *replay, size_t node, int64_t time_s)
{
    const struct trace *t = replay->trace;
    const struct quote_terms *terms = &f->terms[kind];
    int64_t slot_ms = t->slot_s * SECOND_MS;
    struct promise p = {.from = replay->slot,
                        .to = replay->slot + (terms->duration_ms + slot_ms - 1) / slot_ms};
    EACH_RESOURCE (r) {
        p.amounts.of[r] = terms->availability[r] > 0;
        if (p.amounts.of[r] && isnan(series_at(replay->hosts[node].host.past[r], p.from - 1)))
            return;
    }
    if (!verdict_possible(t, node, &p))
        return;
    struct amounts least = p.amounts;
    struct quote quote = replay_quote(replay, node, terms);
    enum resource stretched = kind == MIRRORED ? RESOURCE_MEMORY : RESOURCE_CPU;
    p.amounts = quote.amounts;
    p.amounts.of[stretched] = quote.stretched.of[stretched];
    bool granted =
        kind == PARTIAL ? !amounts_equal(p.amounts, (struct amounts){0}) : amounts_cover(p.amounts, least);
    bool kept = granted && verdict_kept(t, node, &p, f->survey->availability, NULL, 0);
    struct tally *tally = &f->tallies[kind];
    if (granted)
        tally_add(tally, &f->by_host[kind][node], time_s, f->busiest[kind][node], kept);
    EACH_RESOURCE (r) {
        tally->delivered[r] += kept ? (double)p.amounts.of[r] : 0;
        tally->possible[r] += least.of[r] ? verdict_best(t, node, r, &p, f->survey->availability) : 0;
    }
}

static void fill_hosts(void *context, const struct replay *replay, int64_t time_s)
{
    struct filler *f = context;
    for (size_t node = 0; node < replay->trace->n_nodes; node++)
        for (size_t kind = 0; kind < f->n; kind++)
            fill_host(f, kind, replay, node, time_s);
}

/* It asks for the resources from `first` to `last`, and the first says which hosts are busy. */
static void add_kind(struct filler *f, const char *name, enum resource first, enum resource last)
{
    TEXT_COPY(f->tallies[f->n].name, name);
    f->terms[f->n] = survey_terms(f->survey);
    for (enum resource r = first; r <= last; r++)
        f->terms[f->n].availability[r] = f->survey->availability;
    f->by_host[f->n] = alloc_array(f->survey->trace.n_nodes, sizeof(struct count));
    f->busiest[f->n++] = verdict_busiest(&f->survey->trace, first);
}

size_t fill_singly(const struct survey *s, struct tally *tallies)
{
    struct filler f = {.survey = s, .tallies = tallies};
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++)
        if (survey_has(s, r))
            add_kind(&f, resources[r].name, r, r);
    if (f.n == 2) {
        add_kind(&f, "together", RESOURCE_CPU, RESOURCE_MEMORY);
        add_kind(&f, "mirrored", RESOURCE_CPU, RESOURCE_MEMORY);
        add_kind(&f, "partial", RESOURCE_CPU, RESOURCE_MEMORY);
    }
    survey_run(s, f.terms, f.n, fill_hosts, &f);
    for (size_t kind = 0; kind < f.n; kind++) {
        tally_hosts(&tallies[kind], f.by_host[kind], s->trace.n_nodes);
        free(f.by_host[kind]);
        free(f.busiest[kind]);
    }
    return f.n;
}
