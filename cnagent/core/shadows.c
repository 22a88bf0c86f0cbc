#include "cnagent/core/shadows.h"

#include <math.h>

enum { SHADOWS_MAX = 2048 };

static const double shadow_availability = 0.95;

void shadows_restore(struct shadow_quotes *shadows, const struct shadows *stored)
{
    for (size_t i = 0; i < stored->n_pending; i++)
        VEC_PUSH(&shadows->pending, stored->pending[i]);
}

/* Returns whether it has ended. */
static bool judge_shadow(struct shadow_quotes *shadows, const struct shadow *shadow)
{
    const struct history *h = &shadows->host->timeline.history;
    int64_t slots = GREATER(shadow->demand.duration_ms / SECOND_MS / h->slot_s, 1);
    if (shadow->slot_s != h->slot_s)
        return true;
    if (shadow->first_slot + slots > h->end)
        return false;
    struct quote_host host = capacity_quote_host(shadows->capacity);
    struct score score = {0};
    for (int64_t slot = shadow->first_slot; slot < shadow->first_slot + slots; slot++) {
        double margin[RESOURCE_COUNT];
        EACH_RESOURCE (r)
            margin[r] = series_at(host.past[r], slot) - (double)shadow->demand.amounts.of[r];
        /* A gap in a trace is only missing data. In a host's own history, the host was not there. */
        if (!shadows->host->recorded && isnan(margin[RESOURCE_CPU]) && isnan(margin[RESOURCE_MEMORY]))
            score_absence(&score, 1);
        else
            score_slot(&score, &shadow->demand, margin, true);
    }
    /* The history has what was free, whether or not a job could have had it. */
    uint32_t frozen = LESSER(shadow->yielded_slots, score.covered[0]);
    score.covered[0] -= frozen;
    score.missed[0] += frozen;
    audit_count(shadows->audit,
                judgement_tally(score_judge(&score, &shadow->demand), true, shadow->demand.duration_ms, 1));
    return true;
}

/* As if someone took all the CPU and memory that an empty host would grant. */
static void add_shadow(struct shadow_quotes *shadows, int64_t duration_ms)
{
    struct demand d = {.availability = shadow_availability, .duration_ms = duration_ms};
    d.amounts.of[RESOURCE_CPU] = shadows->host->total.of[RESOURCE_CPU];
    d.amounts.of[RESOURCE_MEMORY] = shadows->host->total.of[RESOURCE_MEMORY];
    d.amounts = capacity_if_empty(shadows->capacity, &d);
    bool open = duration_ms <= host_closes_at(shadows->host) - host_now(shadows->host);
    if (open && !amounts_equal(d.amounts, (struct amounts){0}) && shadows->pending.n < SHADOWS_MAX)
        VEC_PUSH(&shadows->pending, (struct shadow){shadows->host->timeline.history.end,
                                                    shadows->host->timeline.history.slot_s, d, 0});
}

void shadows_close_slot(struct shadow_quotes *shadows)
{
    size_t before = shadows->pending.n;
    bool yielded = shadows->yielded && before;
    shadows->yielded = false;
    VEC_EACH (shadow, &shadows->pending)
        shadow->yielded_slots += yielded;
    /* Until its first sample, a host does not know what a gap means. */
    if (shadows->host->sampled_at < 0)
        return;
    for (size_t i = shadows->pending.n; i-- > 0;)
        if (judge_shadow(shadows, &shadows->pending.items[i]))
            VEC_REMOVE(&shadows->pending, i);
    int64_t every_ms = shadows->host->settings.shadow_every_ms;
    bool due = every_ms && shadows->host->measured && !shadows->host->drained &&
               !shadows->host->owner.yields && host_now(shadows->host) >= shadows->next_at;
    for (size_t i = 0; due && i < shadows->host->settings.n_shadow_durations; i++)
        add_shadow(shadows, shadows->host->settings.shadow_durations_ms[i]);
    shadows->audit->changed |= due;
    if (due)
        shadows->next_at = (host_now(shadows->host) / every_ms + 1) * every_ms;
    struct shadows stored = {shadows->pending.items, shadows->pending.n};
    if (due || yielded || before != shadows->pending.n)
        journal_put(&shadows->host->node->journal, "shadows", &(struct record){.shadows = &stored});
}

struct tallies shadows_open(const struct shadow_quotes *shadows)
{
    struct tallies open = {0};
    VEC_EACH (shadow, &shadows->pending) {
        struct tally one = tally_abandoned(&shadow->demand, true);
        tallies_add(&open, &one, 1);
    }
    return open;
}
