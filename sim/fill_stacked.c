#include <math.h>

#include "common/base/rng.h"
#include "common/base/vec.h"
#include "common/method/quote/admit.h"
#include "sim/filling.h"

enum { DURATIONS = 3 };

/* A host's live leases, oldest first, as the judge and as the host see them. */
struct stack {
    VEC(struct promise) promises;
    VEC(struct demand) demands;
};

struct stacker {
    const struct survey *survey;
    int64_t durations_ms[DURATIONS];
    struct rng rng;
    struct stack *stacks;
    bool *busiest;
    struct count *by_host[DURATIONS + 1];
    struct tally *tallies;
};

static void expire(struct stack *s, const struct replay *replay)
{
    for (size_t i = s->promises.n; i-- > 0;) {
        int64_t left = s->promises.items[i].to - replay->slot;
        s->demands.items[i].duration_ms = left * replay->trace->slot_s * SECOND_MS;
        if (left <= 0) {
            VEC_REMOVE(&s->promises, i);
            VEC_REMOVE(&s->demands, i);
        }
    }
}

static void judge(struct stacker *k, size_t kind, size_t node, const struct promise *p)
{
    const struct trace *t = &k->survey->trace;
    const struct stack *s = &k->stacks[node];
    bool kept = verdict_kept(t, node, p, k->survey->availability, s->promises.items, s->promises.n);
    const size_t rows[] = {kind, DURATIONS};
    for (size_t i = 0; i < LENGTH(rows); i++) {
        struct tally *tally = &k->tallies[rows[i]];
        tally_add(tally, &k->by_host[rows[i]][node], p->from * t->slot_s, k->busiest[node], kept);
        EACH_RESOURCE (r)
            tally->delivered[r] += kept ? (double)p->amounts.of[r] * (double)(p->to - p->from) : 0;
    }
}

/* Grants a lease of a random duration, for one of `parts` equal parts of the room that is left. */
static void grant(struct stacker *k, const struct replay *replay, size_t node, uint64_t parts)
{
    const struct replay_host *h = &replay->hosts[node];
    struct stack *s = &k->stacks[node];
    size_t kind = rng_below(&k->rng, DURATIONS);
    int64_t slot_ms = replay->trace->slot_s * SECOND_MS;
    struct demand wanted = {.availability = k->survey->availability, .duration_ms = k->durations_ms[kind]};
    /* Slivers would be many, and say nothing about the edge that the last real lease did not. */
    EACH_RESOURCE (r)
        wanted.amounts.of[r] = (h->host.size.of[r] + 99) / 100;
    struct admission admission = {.quoter = h->quoter,
                                  .host = &h->host,
                                  .site = h->errors,
                                  .confidence = k->survey->confidence,
                                  .live = s->demands.items,
                                  .n_live = s->demands.n};
    struct demand all = wanted;
    all.amounts = h->host.size;
    struct room room = admit_room(&admission, &all);
    struct promise p = {.from = replay->slot,
                        .to = replay->slot + (wanted.duration_ms + slot_ms - 1) / slot_ms};
    EACH_RESOURCE (r)
        p.amounts.of[r] = room.left.of[r] / parts;
    if (!amounts_cover(p.amounts, wanted.amounts) || amounts_equal(p.amounts, (struct amounts){0}))
        return;
    if (verdict_possible(replay->trace, node, &p))
        judge(k, kind, node, &p);
    wanted.amounts = p.amounts;
    VEC_PUSH(&s->promises, p);
    VEC_PUSH(&s->demands, wanted);
}

static void fill_hosts(void *context, const struct replay *replay, int64_t time_s)
{
    (void)time_s;
    struct stacker *k = context;
    for (size_t node = 0; node < replay->trace->n_nodes; node++) {
        expire(&k->stacks[node], replay);
        grant(k, replay, node, 2);
        grant(k, replay, node, 1);
    }
}

static double free_slots(const struct survey *s, enum resource r)
{
    double sum = 0;
    for (size_t node = 0; node < s->trace.n_nodes; node++) {
        struct series all = trace_series(&s->trace, &s->trace.nodes[node], r);
        struct series asked = series_slice(all, s->first_s / s->trace.slot_s, all.end);
        for (size_t i = 0; i < asked.n; i++)
            sum += isnan(asked.free[i]) ? 0 : asked.free[i];
    }
    return sum;
}

/* Admission asks about any duration up to the longest, for one resource or for both. */
static void run(struct stacker *k)
{
    SCOPED(vec_free) VEC(struct quote_terms) all = {0};
    struct quote_terms terms = survey_terms(k->survey);
    double a = k->survey->availability;
    for (terms.duration_ms = k->durations_ms[DURATIONS - 1]; terms.duration_ms > 0; terms.duration_ms /= 2) {
        for (int which = 1; which <= 3; which++) {
            terms.availability[RESOURCE_CPU] = which & 1 ? a : 0;
            terms.availability[RESOURCE_MEMORY] = which & 2 ? a : 0;
            VEC_PUSH(&all, terms);
        }
    }
    survey_run(k->survey, all.items, all.n, fill_hosts, k);
}

size_t fill_stacked(const struct survey *s, uint64_t seed, struct tally *tallies)
{
    struct stacker k = {
        .survey = s,
        .durations_ms = {(s->duration_ms + 3) / 4, s->duration_ms, LESSER(6 * s->duration_ms, 7 * DAY_MS)},
        .rng = {seed},
        .stacks = alloc_array(s->trace.n_nodes, sizeof *k.stacks),
        .busiest = verdict_busiest(&s->trace, survey_has(s, RESOURCE_CPU) ? RESOURCE_CPU : RESOURCE_MEMORY),
        .tallies = tallies,
    };
    for (size_t i = 0; i <= DURATIONS; i++) {
        TEXT_COPY(tallies[i].name, i < DURATIONS ? format_duration(k.durations_ms[i]).text : "all");
        EACH_RESOURCE (r)
            tallies[i].possible[r] = free_slots(s, r);
        k.by_host[i] = alloc_array(s->trace.n_nodes, sizeof(struct count));
    }
    run(&k);
    for (size_t i = 0; i <= DURATIONS; i++) {
        tally_hosts(&tallies[i], k.by_host[i], s->trace.n_nodes);
        free(k.by_host[i]);
    }
    for (size_t node = 0; node < s->trace.n_nodes; node++) {
        VEC_FREE(&k.stacks[node].promises);
        VEC_FREE(&k.stacks[node].demands);
    }
    free(k.stacks);
    free(k.busiest);
    return DURATIONS + 1;
}
