#include "sim/backtest/backtest.h"

#include <inttypes.h>
#include <math.h>

#include "common/base/rng.h"
#include "sim/backtest/stretch.h"

enum { FEWEST_TRUE_GROUPS = 5 };

const struct matcher *const backtest_matchers[METHOD_COUNT] = {
    [METHOD_SIRM] = &sirm_matcher,   [METHOD_AHDM] = &ahdm_matcher,       [METHOD_RCDM] = &rcdm_matcher,
    [METHOD_RRCDM] = &rrcdm_matcher, [METHOD_KARMADA] = &karmada_matcher, [METHOD_OGIVE] = &ogive_matcher,
};

/* A host that can be judged in this round. */
struct future {
    size_t node;
    struct stretch slots;
    size_t covered; /* For the request at hand, */
    bool kept;      /* and at the availability at hand. */
};

struct comparison {
    struct backtest *result;
    struct scene *scene;
    void *states[METHOD_COUNT];
    VEC(size_t) sized; /* Nodes that have some resource. */
    VEC(struct future) futures;
    bool *matched;
    struct rng rng;
};

static void find_futures(struct comparison *run)
{
    const struct scene *s = run->scene;
    int64_t slot = s->replay->slot, width = s->plan->width;
    run->futures.n = 0;
    for (size_t site = 0; site < s->n_sites; site++) {
        VEC_EACH (node, &s->sites[site].hosts) {
            struct stretch slots = stretch_of(s->trace, *node, slot, slot + width);
            if (10 * (int64_t)slots.present >= 9 * width)
                VEC_PUSH(&run->futures, (struct future){.node = *node, .slots = slots});
        }
    }
}

static struct trial draw_trial(struct comparison *run)
{
    const struct scene *s = run->scene;
    struct trial t = {.demand.duration_ms = s->plan->duration_ms, .number = ++run->result->requests};
    struct amounts size = s->trace->nodes[run->sized.items[rng_below(&run->rng, run->sized.n)]].size;
    EACH_RESOURCE (r)
        t.demand.amounts.of[r] = (uint64_t)ceil((double)size.of[r] * (0.1 + 0.9 * rng_uniform(&run->rng)));
    t.home = rng_below(&run->rng, s->n_sites);
    return t;
}

static void try_method(struct comparison *run, size_t method, struct trial t)
{
    struct method_result *result = &run->result->methods[method];
    if (t.availability == run->scene->plan->asked && backtest_matchers[method]->search)
        for (enum search_kind kind = 0; kind < SEARCH_KINDS; kind++)
            backtest_matchers[method]->search(run->states[method], run->scene, &t, kind,
                                              &result->queries[kind]);
    for (size_t site = 0; site < run->scene->n_sites; site++)
        backtest_matchers[method]->match(run->states[method], run->scene, site, &t, run->matched);
    struct match_count *count = &result->at[t.availability];
    VEC_EACH (f, &run->futures) {
        if (!run->matched[f->node])
            continue;
        count->matched++;
        count->kept += f->kept;
        count->delivered += (double)f->covered / (double)f->slots.present;
    }
}

static void try_request(struct comparison *run, struct trial t)
{
    const struct plan *p = run->scene->plan;
    run->result->judged += run->futures.n;
    VEC_EACH (f, &run->futures)
        f->covered = stretch_covered(&f->slots, t.demand.amounts);
    for (t.availability = 0; t.availability < p->n_availabilities; t.availability++) {
        t.demand.availability = p->availabilities[t.availability];
        VEC_EACH (f, &run->futures) {
            f->kept = stretch_keeps(&f->slots, f->covered, t.demand.availability);
            run->result->eligible[t.availability] += f->kept;
        }
        for (size_t method = 0; method < METHOD_COUNT; method++)
            try_method(run, method, t);
    }
}

static void measure_losses(struct comparison *run)
{
    const struct scene *s = run->scene;
    SCOPED(vec_free) VEC(struct grouping_host) hosts = {0};
    for (size_t site = 0; site < s->n_sites; site++)
        VEC_EACH (node, &s->sites[site].hosts)
            VEC_PUSH(&hosts, s->weeks[*node]);
    run->result->n_losses = quality_losses(hosts.items, hosts.n, s->plan->seed, run->result->losses);
}

static void play_round(struct comparison *run, size_t round)
{
    struct backtest *b = run->result;
    scene_seek(run->scene, round);
    find_futures(run);
    if (!run->futures.n)
        return;
    if (!b->n_losses)
        measure_losses(run);
    b->announcements += b->sites;
    for (size_t method = 0; method < METHOD_COUNT; method++)
        for (size_t site = 0; site < b->sites; site++)
            b->methods[method].announced_bytes +=
                backtest_matchers[method]->announce(run->states[method], run->scene, site);
    for (uint32_t i = 0; i < b->plan.requests; i++)
        try_request(run, draw_trial(run));
}

int backtest_run(const struct trace *t, const struct plan *p, backtest_progress_fn *progress, void *context,
                 struct backtest *out, struct error *err)
{
    struct comparison run = {out, scene_create(t, p), .matched = alloc_array(t->n_nodes, sizeof(bool)),
                             .rng = {p->seed}};
    *out = (struct backtest){.plan = *p, .hosts = t->n_nodes, .sites = run.scene->n_sites};
    for (size_t node = 0; node < t->n_nodes; node++)
        if (!amounts_equal(t->nodes[node].size, (struct amounts){0}))
            VEC_PUSH(&run.sized, node);
    for (size_t method = 0; method < METHOD_COUNT; method++)
        run.states[method] = backtest_matchers[method]->create(run.scene);

    for (size_t round = 0; run.sized.n && round < p->rounds; round++) {
        play_round(&run, round);
        if (progress)
            progress(context, round + 1, p->rounds);
    }

    for (size_t method = 0; method < METHOD_COUNT; method++)
        backtest_matchers[method]->destroy(run.states[method]);
    scene_destroy(run.scene);
    VEC_FREE(&run.sized);
    VEC_FREE(&run.futures);
    free(run.matched);
    if (!out->judged)
        return error_set(err,
                         "nothing can be judged from %s on: no host has the slot before a request and nine "
                         "tenths of the %s after it; change --from or lower --for",
                         format_duration(p->from_ms).text, format_duration(p->duration_ms).text);
    for (size_t i = 0; i < PURITY_MIXTURES; i++)
        out->purities[i] = quality_of_mixture(FEWEST_TRUE_GROUPS + i, p->max_groups, p->seed);
    return 0;
}

static double ratio(double part, uint64_t whole)
{
    return whole ? part / (double)whole : NAN;
}

struct method_figures backtest_figures(const struct backtest *b, size_t method, size_t availability)
{
    const struct match_count *c = &b->methods[method].at[availability];
    return (struct method_figures){
        .accuracy = ratio((double)c->kept, c->matched),
        .coverage = ratio((double)c->kept, b->eligible[availability]),
        .delivered = ratio(c->delivered, c->matched),
    };
}

uint64_t backtest_signature_bytes(const struct backtest *b)
{
    return b->announcements * traffic_signature();
}

double backtest_saving(const struct backtest *b, size_t method, bool with_signatures)
{
    uint64_t extra = with_signatures ? backtest_signature_bytes(b) : 0;
    return 1 - ratio((double)(b->methods[method].announced_bytes + extra),
                     b->methods[METHOD_AHDM].announced_bytes + extra);
}

double backtest_saving_with_queries(const struct backtest *b, size_t method, enum search_kind kind)
{
    const struct query_traffic *q = &b->methods[method].queries[kind];
    uint64_t signatures = backtest_signature_bytes(b);
    uint64_t announced = kind == SEARCH_ONE_BLIND ? 0 : b->methods[method].announced_bytes + signatures;
    return 1 - ratio((double)(announced + q->bytes + q->signature_bytes),
                     b->methods[METHOD_AHDM].announced_bytes + signatures);
}

void backtest_describe(const struct backtest *b, struct buf *out)
{
    buf_printf(out, "%zu host%s in %zu site%s. ", b->hosts, plural(b->hosts), b->sites, plural(b->sites));
    buf_printf(out,
               "%" PRIu64 " request%s for %s of the next %s, %u every %s from %s on, with seed %" PRIu64 ".",
               b->requests, plural(b->requests), format_share(b->plan.availability).text,
               format_duration(b->plan.duration_ms).text, b->plan.requests,
               format_duration(b->plan.every_ms).text, format_duration(b->plan.from_ms).text, b->plan.seed);
}
