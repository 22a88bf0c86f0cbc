/* Shadow quotes: promises that a host makes to nobody, and scores by its own history. */
#include <math.h>

#include "cnagent/core/state.h"

enum { SHADOWS_MAX = 2048 };

static const double shadow_availability = 0.95;

/* Returns whether its time had come. */
static bool judge_shadow(struct agent *a, const struct shadow *shadow)
{
    const struct history *h = &a->past.history;
    int64_t slots = GREATER(shadow->demand.duration_ms / SECOND_MS / h->slot_s, 1);
    if (shadow->slot_s != h->slot_s)
        return true;
    if (shadow->first_slot + slots > h->end)
        return false;
    struct quote_host host = capacity_quote_host(a);
    struct score score = {0};
    for (int64_t slot = shadow->first_slot; slot < shadow->first_slot + slots; slot++) {
        double margin[RESOURCE_COUNT];
        EACH_RESOURCE (r)
            margin[r] = series_at(host.past[r], slot) - (double)shadow->demand.amounts.of[r];
        /* A gap in a trace is only missing data. In a host's own history, the host was not there. */
        if (!a->recorded && isnan(margin[RESOURCE_CPU]) && isnan(margin[RESOURCE_MEMORY]))
            score_absence(&score, 1);
        else
            score_slot(&score, &shadow->demand, margin, true);
    }
    audit_count(a,
                judgement_tally(score_judge(&score, &shadow->demand), true, shadow->demand.duration_ms, 1));
    return true;
}

/* As if someone took all the CPU and memory that an empty host would grant. */
static void cast_shadow(struct agent *a, int64_t duration_ms)
{
    struct demand d = {.availability = shadow_availability, .duration_ms = duration_ms};
    d.amounts.of[RESOURCE_CPU] = a->total.of[RESOURCE_CPU];
    d.amounts.of[RESOURCE_MEMORY] = a->total.of[RESOURCE_MEMORY];
    d.amounts = capacity_room(a, &(struct claims){0}, &d).left;
    if (!amounts_equal(d.amounts, (struct amounts){0}) && a->shadows.n < SHADOWS_MAX)
        VEC_PUSH(&a->shadows, (struct shadow){a->past.history.end, a->past.history.slot_s, d});
}

void shadows_run(struct agent *a)
{
    size_t before = a->shadows.n;
    /* Until its first sample, a host does not know what a gap means. */
    if (a->sampled_at < 0)
        return;
    for (size_t i = a->shadows.n; i-- > 0;)
        if (judge_shadow(a, &a->shadows.items[i]))
            VEC_REMOVE(&a->shadows, i);
    int64_t every_ms = a->settings.shadow_every_ms;
    bool due = every_ms && a->measured && !a->drained && agent_now(a) >= a->shadow_at;
    for (size_t i = 0; due && i < a->settings.n_shadow_durations; i++)
        cast_shadow(a, a->settings.shadow_durations_ms[i]);
    a->audit_changed |= due;
    if (due)
        a->shadow_at = (agent_now(a) / every_ms + 1) * every_ms;
    struct shadows shadows = {a->shadows.items, a->shadows.n};
    if (due || before != a->shadows.n)
        journal_put(&a->node->journal, "shadows", &(struct record){.shadows = &shadows});
}

struct tallies shadows_open(const struct agent *a)
{
    struct tallies open = {0};
    VEC_EACH (shadow, &a->shadows) {
        struct tally one = tally_abandoned(&shadow->demand, true);
        tallies_add(&open, &one, 1);
    }
    return open;
}
