#include "cnagent/core/audit.h"

#include <inttypes.h>
#include <math.h>

static struct phrase day_key(int64_t day)
{
    return phrase_of("audit/%" PRId64, day);
}

static struct tallies *tallies_on(struct auditor *audit, int64_t day)
{
    VEC_EACH (d, &audit->days)
        if (d->day == day)
            return &d->tallies;
    VEC_PUSH(&audit->days, (struct day_tallies){.day = day});
    return &audit->days.items[audit->days.n - 1].tallies;
}

void audit_start(struct auditor *audit, const struct saved *saved)
{
    const struct audit_id *stored = NULL;
    bool has_promises = false;
    VEC_EACH (item, &saved->records) {
        const struct record *record = &item->record;
        if (record->day)
            tallies_add(tallies_on(audit, record->day->day), record->day->tallies, record->day->n_tallies);
        stored = record->audit_id ? record->audit_id : stored;
        has_promises |= record->day || record->grant;
    }
    /* Promises from before there were ids have been reported under 0, and must not count a second time. */
    audit->id.id = stored ? stored->id : has_promises ? 0 : rng_next(&audit->host->node->rng) | 1;
    if (!stored)
        journal_put(&audit->host->node->journal, "audit-id", &(struct record){.audit_id = &audit->id});
}

static bool is_recent(const struct auditor *audit, int64_t day)
{
    return day > host_now(audit->host) / DAY_MS - AUDIT_DAYS;
}

void audit_count(struct auditor *audit, struct tally tally)
{
    for (size_t i = audit->days.n; i-- > 0;) {
        if (!is_recent(audit, audit->days.items[i].day)) {
            journal_erase(&audit->host->node->journal, day_key(audit->days.items[i].day).text);
            VEC_REMOVE(&audit->days, i);
        }
    }
    int64_t today = host_now(audit->host) / DAY_MS;
    struct tallies *tallies = tallies_on(audit, today);
    tallies_add(tallies, &tally, 1);
    struct audit_day day = {today, tallies->items, tallies->n};
    journal_put(&audit->host->node->journal, day_key(today).text, &(struct record){.day = &day});
    audit->changed = true;
}

struct tallies audit_total(const struct auditor *audit)
{
    struct tallies total = {0};
    VEC_EACH (d, &audit->days)
        if (is_recent(audit, d->day))
            tallies_add(&total, d->tallies.items, d->tallies.n);
    return total;
}

/* A cgroup accounts for CPU and memory only. */
bool audit_can_judge(const struct auditor *audit, const struct grant *grant)
{
    const struct amounts *amounts = &grant->lease.demand.amounts;
    return audit->host->recorded || ((grant->cgroup[0] || grant->purpose) && !amounts->of[RESOURCE_DISK] &&
                                     !amounts->of[RESOURCE_NETWORK]);
}

/* What one lease keeps from the others in a sample. */
struct claim {
    struct amounts promised; /* It keeps this from later leases, whether or not it uses it. */
    struct amounts used;     /* It keeps this from earlier leases. */
    struct amounts excess;   /* What a job uses beyond its lease. */
};

static struct amounts promised_to(const struct auditor *audit, const struct entry *e)
{
    const struct demand *d = &e->grant.lease.demand;
    return d->cpu_asked ? demand_judged(d).amounts : schedule_amounts(audit->schedule, e);
}

/* The use of a holder that cannot be told apart is in the host's own load already, and so claims nothing. */
static struct claim claim_of(const struct auditor *audit, const struct entry *e, const struct sample *s)
{
    const struct grant *g = &e->grant;
    const struct hosted_run *run = g->purpose ? runs_find(audit->runs, &g->lease.ticket) : NULL;
    const struct cgroup_use *cgroup = sample_cgroup(s, g->cgroup);
    const struct amounts *use = run ? &run->used : cgroup ? &cgroup->used : NULL;
    struct claim c = {0};
    if (!ledger_is_in_force(audit->ledger, e) || !(use || g->purpose || s->recorded))
        return c;
    c.promised = promised_to(audit, e);
    if (use)
        c.used = amounts_min(*use, c.promised);
    if (run)
        c.excess = amounts_less(*use, demand_judged(&g->lease.demand).amounts);
    return c;
}

/* For each live entry, what must be free for it to have its amounts, given the others. The caller frees it.
 */
static struct amounts *needs_of(const struct auditor *audit, const struct sample *s)
{
    size_t n = audit->ledger->live.n;
    SCOPED_FREE struct claim *claims = alloc_array(n, sizeof *claims);
    struct amounts *needs = alloc_array(n, sizeof *needs);
    struct amounts earlier = {0}, later_leases = {0}, later_jobs = {0}, excess = {0};
    for (size_t i = 0; i < n; i++) {
        const struct entry *e = audit->ledger->live.items[i];
        claims[i] = claim_of(audit, e, s);
        needs[i] = amounts_add(earlier, promised_to(audit, e));
        earlier = amounts_add(earlier, claims[i].promised);
        excess = amounts_add(excess, claims[i].excess);
    }
    for (size_t i = n; i-- > 0;) {
        bool is_job = audit->ledger->live.items[i]->grant.purpose;
        struct amounts by_jobs = amounts_add(later_jobs, amounts_less(excess, claims[i].excess));
        if (!is_job)
            by_jobs.of[RESOURCE_CPU] = 0; /* Jobs give way to every other process. */
        needs[i] = amounts_add(needs[i], amounts_add(later_leases, by_jobs));
        if (is_job)
            later_jobs = amounts_add(later_jobs, claims[i].used);
        else
            later_leases = amounts_add(later_leases, claims[i].used);
    }
    return needs;
}

static bool sample_counts(const struct auditor *audit, const struct grant *g, const struct sample *s,
                          int64_t weight_ms)
{
    /* The first sample is partly from before the lease, and its cgroup's meter is only starting. */
    bool is_first = !s->recorded && !g->term.earlier && host_now(audit->host) - g->term.began_at < weight_ms;
    return g->lease.state == LEASE_ACTIVE && host_now(audit->host) >= g->judged_at && !is_first;
}

/* A slot that is sure to be a miss is stored at once, so that a restart cannot forget it. */
static void store_if_missed(struct auditor *audit, struct entry *e)
{
    struct demand judged = demand_judged(&e->grant.lease.demand);
    if (e->slot.miss_stored || !open_slot_is_missed(&e->slot, &judged))
        return;
    e->slot.miss_stored = true;
    ledger_save(audit->ledger, &e->grant.lease.ticket);
}

void audit_note_frozen(struct auditor *audit, struct entry *e)
{
    if (host_now(audit->host) < e->grant.judged_at)
        return;
    e->slot.frozen = true;
    store_if_missed(audit, e);
}

void audit_sample(struct auditor *audit, const struct sample *s, struct amounts background, int64_t weight_ms)
{
    if (!audit->ledger->live.n)
        return;
    SCOPED_FREE struct amounts *needs = needs_of(audit, s);
    for (size_t i = 0; i < audit->ledger->live.n; i++) {
        struct entry *e = audit->ledger->live.items[i];
        e->grant.term.cgroup_seen |= sample_cgroup(s, e->grant.cgroup) != NULL;
        if (!sample_counts(audit, &e->grant, s, weight_ms))
            continue;
        e->slot.sampled = true;
        EACH_RESOURCE (r)
            if (s->known[r])
                accumulator_add(&e->slot.margin, r, (double)background.of[r] - (double)needs[i].of[r],
                                weight_ms);
        store_if_missed(audit, e);
    }
}

static void score_until(const struct auditor *audit, struct entry *e, int64_t until_at)
{
    if (until_at <= e->grant.judged_at)
        return;
    open_slot_score(&e->slot, &e->grant, until_at, timeline_slot_ms(&audit->host->timeline),
                    audit->host->settings.sample_ms);
    e->slot = (struct open_slot){0};
}

static struct judgement judge(const struct auditor *audit, const struct grant *g)
{
    /* A cgroup that was never there is not where its holder ran. */
    bool can_judge = g->lease.verdict != VERDICT_UNKNOWN &&
                     (!g->cgroup[0] || g->term.cgroup_seen || audit->host->recorded);
    struct demand judged = demand_judged(&g->lease.demand);
    return score_judge(can_judge ? &g->score : &(struct score){0}, &judged);
}

/* Broken is worse than unknown, and that than kept. */
static enum verdict worse(enum verdict a, enum verdict b)
{
    static const int badness[VERDICT_COUNT] = {
        [VERDICT_KEPT] = 1, [VERDICT_UNKNOWN] = 2, [VERDICT_BROKEN] = 3};
    return badness[a] > badness[b] ? a : b;
}

static void end_term(struct auditor *audit, struct entry *e, struct judgement j, double weight)
{
    struct grant *g = &e->grant;
    struct tally tally = judgement_tally(
        j, false, tally_class(g->term.length_ms ? g->term.length_ms : g->lease.demand.duration_ms), weight);
    tally.evicted = e->evicted;
    audit_count(audit, tally);
    if (j.verdict == VERDICT_BROKEN)
        node_log(audit->host->node, LOG_LEVEL_WARNING, "lease %s of %s was promised %s but got %.1f%%",
                 g->lease.ticket.id, g->lease.ticket.owner, format_share(j.promised).text, 100 * j.delivered);
    g->lease.delivered = g->term.earlier ? fmin(g->lease.delivered, j.delivered) : j.delivered;
    g->term.earlier = worse(g->term.earlier, j.verdict);
    g->term.began_at = g->judged_at;
    g->score = (struct score){0};
}

void audit_close_slot(struct auditor *audit)
{
    int64_t slot_ms = timeline_slot_ms(&audit->host->timeline),
            boundary_at = host_now(audit->host) / slot_ms * slot_ms;
    VEC_EACH (e, &audit->ledger->live) {
        const struct grant *g = &(*e)->grant;
        if (!ledger_is_in_force(audit->ledger, *e))
            continue;
        score_until(audit, *e, LESSER(boundary_at, g->ends_at));
        if (g->term.length_ms && g->judged_at - g->term.began_at >= g->term.length_ms &&
            g->judged_at < g->ends_at)
            end_term(audit, *e, judge(audit, g), 1);
        ledger_save(audit->ledger, &g->lease.ticket);
    }
}

void audit_lease_end(struct auditor *audit, struct entry *e, int64_t at)
{
    struct grant *g = &e->grant;
    const struct hosted_run *run = g->purpose ? runs_find(audit->runs, &g->lease.ticket) : NULL;
    /* What its holder gave back before it began was never put to the test. */
    if (at < g->starts_at && !e->evicted) {
        g->lease.verdict = VERDICT_UNKNOWN;
        return;
    }
    score_until(audit, e, at);
    struct judgement j = judge(audit, g);
    double length_ms = (double)(g->term.length_ms ? g->term.length_ms : g->lease.demand.duration_ms);
    double served = fmin(fmax((double)(at - g->term.began_at) / length_ms, 0), 1),
           weight = g->term.length_ms ? served : 1;
    /* A job that its host has ended gets nothing of the rest of its term. */
    if ((e->evicted || (run && run->record.run.ending.cause == CAUSE_LOST)) &&
        g->lease.verdict != VERDICT_UNKNOWN) {
        j = (struct judgement){VERDICT_BROKEN, j.promised,
                               served * (j.verdict == VERDICT_UNKNOWN ? 1 : j.delivered)};
        weight = 1;
    }
    if (g->score.slots || j.verdict == VERDICT_BROKEN || !g->term.earlier)
        end_term(audit, e, j, weight);
    g->lease.verdict = g->term.earlier;
}

/* Whether a renewal only carries the same promise on. */
static bool carries_on(const struct grant *before, const struct grant *after)
{
    const struct demand *a = &before->lease.demand, *b = &after->lease.demand;
    bool same = a->duration_ms == b->duration_ms && a->availability == b->availability &&
                before->lease.verdict == after->lease.verdict && text_equal(before->cgroup, after->cgroup);
    EACH_RESOURCE (r)
        same &= a->own_availability[r] == b->own_availability[r];
    return same || after->purpose == PURPOSE_OPEN_JOB;
}

static void carry_on(const struct entry *renewed, struct entry *hold)
{
    const struct grant *from = &renewed->grant;
    hold->grant.score = from->score;
    hold->grant.judged_at = from->judged_at;
    hold->grant.lease.delivered = from->lease.delivered;
    hold->grant.term = from->term;
    if (!from->term.length_ms)
        hold->grant.term.length_ms = from->lease.demand.duration_ms;
    hold->slot = renewed->slot;
}

void audit_lease_begin(struct auditor *audit, struct entry *hold)
{
    struct grant *g = &hold->grant;
    const struct entry *renewed = ledger_find(audit->ledger, &g->lease.ticket, LEASE_ACTIVE);
    g->judged_at = g->term.began_at = GREATER(host_now(audit->host), g->starts_at);
    g->term.length_ms = g->purpose == PURPOSE_OPEN_JOB ? g->lease.demand.duration_ms : 0;
    if (renewed && carries_on(&renewed->grant, g))
        carry_on(renewed, hold);
}

void audit_lease_renew(struct auditor *audit, struct entry *renewed, struct entry *hold)
{
    struct grant *old = &renewed->grant;
    if (old->lease.state == LEASE_ACTIVE && carries_on(old, &hold->grant)) {
        carry_on(renewed, hold);
        return;
    }
    if (old->lease.state == LEASE_ACTIVE) {
        old->term.length_ms = old->term.length_ms ? old->term.length_ms : old->lease.demand.duration_ms;
        audit_lease_end(audit, renewed, host_now(audit->host));
    }
    /* What was carried on at the commit has been counted since. */
    hold->grant.score = (struct score){0};
    hold->grant.judged_at = hold->grant.term.began_at = host_now(audit->host);
    hold->slot = (struct open_slot){0};
}
