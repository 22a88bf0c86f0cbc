/* Promised against delivered: leases as they run, and shadow quotes that nobody took. */
#include <inttypes.h>
#include <math.h>

#include "cnagent/core/state.h"

enum { AUDIT_DAYS = 30, SHADOWS_MAX = 2048, UNSAMPLED_GRACE = 3 };

static const double shadow_availability = 0.95;

static struct phrase day_key(int64_t day)
{
    return phrase_of("audit/%" PRId64, day);
}

static struct tallies *tallies_on(struct agent *a, int64_t day)
{
    VEC_EACH (d, &a->days)
        if (d->day == day)
            return &d->tallies;
    VEC_PUSH(&a->days, (struct day_tallies){.day = day});
    return &a->days.items[a->days.n - 1].tallies;
}

void audit_restore(struct agent *a, const struct record *record)
{
    if (record->day)
        tallies_add(tallies_on(a, record->day->day), record->day->tallies, record->day->n_tallies);
    for (size_t i = 0; record->shadows && i < record->shadows->n_pending; i++)
        VEC_PUSH(&a->shadows, record->shadows->pending[i]);
}

static bool is_recent(const struct agent *a, int64_t day)
{
    return day > agent_now(a) / DAY_MS - AUDIT_DAYS;
}

static void count(struct agent *a, struct tally tally)
{
    for (size_t i = a->days.n; i-- > 0;) {
        if (!is_recent(a, a->days.items[i].day)) {
            journal_erase(&a->node->journal, day_key(a->days.items[i].day).text);
            VEC_REMOVE(&a->days, i);
        }
    }
    int64_t today = agent_now(a) / DAY_MS;
    struct tallies *tallies = tallies_on(a, today);
    tallies_add(tallies, &tally, 1);
    struct audit_day day = {today, tallies->items, tallies->n};
    journal_put(&a->node->journal, day_key(today).text, &(struct record){.day = &day});
    a->audit_changed = true;
}

struct tallies audit_total(const struct agent *a)
{
    struct tallies total = {0};
    VEC_EACH (d, &a->days)
        if (is_recent(a, d->day))
            tallies_add(&total, d->tallies.items, d->tallies.n);
    return total;
}

const struct amounts *sample_use(const struct sample *s, const char *cgroup)
{
    for (size_t i = 0; cgroup[0] && i < s->n_uses; i++)
        if (text_equal(s->uses[i].cgroup, cgroup))
            return &s->uses[i].used;
    return NULL;
}

/* A cgroup accounts for CPU and memory only. */
bool audit_can_judge(const struct agent *a, const struct grant *grant)
{
    const struct amounts *amounts = &grant->lease.demand.amounts;
    return a->recorded || ((grant->cgroup[0] || grant->purpose) && !amounts->of[RESOURCE_DISK] &&
                           !amounts->of[RESOURCE_NETWORK]);
}

static bool told_apart(const struct agent *a, const struct entry *e, const struct sample *s)
{
    return audit_can_judge(a, &e->grant) &&
           (s->recorded || e->grant.purpose || sample_use(s, e->grant.cgroup));
}

void audit_sample(struct agent *a, const struct sample *s, struct amounts background, int64_t weight_ms)
{
    bool doubtful = false;
    VEC_EACH (e, &a->live)
        doubtful |= (*e)->grant.lease.state == LEASE_ACTIVE && !told_apart(a, *e, s);
    struct amounts stacked = {0};
    VEC_EACH (each, &a->live) {
        struct entry *e = *each;
        if (e->grant.lease.state != LEASE_ACTIVE)
            continue;
        stacked = amounts_add(stacked, roster_amounts(a, e));
        /* The first sample is partly from before the lease, and its cgroup's meter is only starting. */
        if (!s->recorded && agent_now(a) - e->grant.judged_at < weight_ms && !e->grant.score.slots)
            continue;
        e->doubtful |= doubtful;
        e->blind |= !told_apart(a, e, s);
        EACH_RESOURCE (r)
            if (s->known[r])
                gathering_add(&e->margin, r, (double)background.of[r] - (double)stacked.of[r], weight_ms);
    }
}

void audit_lease_until(struct agent *a, struct entry *e, int64_t until_at)
{
    int64_t slot_ms = a->past.history.slot_s * SECOND_MS, since_at = e->grant.judged_at;
    double margin[RESOURCE_COUNT];
    bool sampled = false;
    EACH_RESOURCE (r) {
        margin[r] = e->blind ? NAN : gathering_value(&e->margin, r);
        sampled |= e->margin.weight_ms[r] > 0;
    }
    if (until_at <= since_at)
        return;
    /* A sliver of a slot at either end of the lease may have had no sample, and is no gap for that. */
    if (sampled || until_at - since_at > UNSAMPLED_GRACE * a->settings.sample_ms) {
        if (e->gpu_taken)
            score_slot_without_gpu(&e->grant.score, &e->grant.lease.demand, margin, e->doubtful);
        else
            score_slot(&e->grant.score, &e->grant.lease.demand, margin, e->doubtful);
        e->grant.score.slots += (uint32_t)((until_at - 1) / slot_ms - since_at / slot_ms);
    }
    e->grant.judged_at = until_at;
    e->margin = (struct gathering){0};
    e->doubtful = e->blind = e->gpu_taken = false;
}

static int64_t class_of(int64_t duration_ms)
{
    static const int64_t classes[] = {HOUR_MS, 4 * HOUR_MS, DAY_MS};
    for (size_t i = 0; i < LENGTH(classes); i++)
        if (duration_ms <= classes[i])
            return classes[i];
    return 7 * DAY_MS;
}

void audit_lease_end(struct agent *a, struct entry *e, int64_t at)
{
    struct lease *lease = &e->grant.lease;
    audit_lease_until(a, e, at);
    struct judgement j = score_judge(&e->grant.score, &lease->demand);
    if (e->grant.promised_until_at && at > e->grant.promised_until_at)
        j.verdict = VERDICT_UNKNOWN;
    if (e->evicted) {
        double lost = (double)(e->grant.ends_at - at) / (double)lease->demand.duration_ms;
        j.delivered = fmin(fmax(1 - lost, 0), j.verdict == VERDICT_UNKNOWN ? 1 : j.delivered);
        j.verdict = VERDICT_BROKEN;
    }
    lease->verdict = j.verdict;
    lease->delivered = j.delivered;
    struct tally tally = judgement_tally(j, false, class_of(lease->demand.duration_ms));
    tally.evicted = e->evicted;
    count(a, tally);
    if (j.verdict == VERDICT_BROKEN)
        node_log(a->node, LOG_LEVEL_WARNING, "lease %s of %s was promised %s but got %.1f%%",
                 lease->ticket.id, lease->ticket.owner, format_share(j.promised).text, 100 * j.delivered);
}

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
        score_slot(&score, &shadow->demand, margin, false);
    }
    count(a, judgement_tally(score_judge(&score, &shadow->demand), true, shadow->demand.duration_ms));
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

void audit_shadows(struct agent *a)
{
    size_t before = a->shadows.n;
    for (size_t i = a->shadows.n; i-- > 0;)
        if (judge_shadow(a, &a->shadows.items[i]))
            VEC_REMOVE(&a->shadows, i);
    int64_t every_ms = a->settings.shadow_every_ms;
    bool due = every_ms && a->measured && agent_now(a) >= a->shadow_at;
    for (size_t i = 0; due && i < a->settings.n_shadow_durations; i++)
        cast_shadow(a, a->settings.shadow_durations_ms[i]);
    if (due)
        a->shadow_at = (agent_now(a) / every_ms + 1) * every_ms;
    struct shadows shadows = {a->shadows.items, a->shadows.n};
    if (due || before != a->shadows.n)
        journal_put(&a->node->journal, "shadows", &(struct record){.shadows = &shadows});
}
