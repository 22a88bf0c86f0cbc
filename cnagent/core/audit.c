/* Promised against delivered. A lease is judged by what its holder could get, and a host that was not there
 * delivered nothing. Whether a lease can be judged never depends on how it went. */
#include <inttypes.h>
#include <math.h>

#include "cnagent/core/runs.h"
enum { UNSAMPLED_GRACE = 3 };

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

void audit_start(struct agent *a, const struct saved *saved)
{
    const struct audit_id *stored = NULL;
    bool has_promises = false;
    VEC_EACH (item, &saved->records) {
        const struct record *record = &item->record;
        if (record->day)
            tallies_add(tallies_on(a, record->day->day), record->day->tallies, record->day->n_tallies);
        for (size_t i = 0; record->shadows && i < record->shadows->n_pending; i++)
            VEC_PUSH(&a->shadows, record->shadows->pending[i]);
        stored = record->audit_id ? record->audit_id : stored;
        has_promises |= record->day || record->grant;
    }
    /* Promises from before there were ids have been reported under 0, and must not count a second time. */
    a->audit_id.id = stored ? stored->id : has_promises ? 0 : rng_next(&a->node->rng) | 1;
    if (!stored)
        journal_put(&a->node->journal, "audit-id", &(struct record){.audit_id = &a->audit_id});
}

static bool is_recent(const struct agent *a, int64_t day)
{
    return day > agent_now(a) / DAY_MS - AUDIT_DAYS;
}

void audit_count(struct agent *a, struct tally tally)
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

/* What one lease keeps from the others in a sample. */
struct claim {
    struct amounts
        as_earlier;          /* An earlier lease keeps all that it was promised, whether or not it uses it. */
    struct amounts as_later; /* A later one keeps what it uses. */
    struct amounts excess;   /* What a job uses beyond its lease. */
};

/* The use of a holder that cannot be told apart is in the host's own load already, and so claims nothing. */
static struct claim claim_of(const struct agent *a, const struct entry *e, const struct sample *s)
{
    const struct grant *g = &e->grant;
    const struct hosted_run *run = g->purpose ? runs_find(a, &g->lease.ticket) : NULL;
    const struct amounts *use = run ? &run->used : sample_use(s, g->cgroup);
    struct claim c = {0};
    if (g->lease.state != LEASE_ACTIVE || !(use || g->purpose || s->recorded))
        return c;
    c.as_earlier = roster_amounts(a, e);
    if (use)
        c.as_later = amounts_min(*use, c.as_earlier);
    if (run)
        c.excess = amounts_less(*use, g->lease.demand.amounts);
    return c;
}

/* One sample that is short of memory, disk or a GPU decides its slot, whatever follows. */
static bool is_missed_already(const struct entry *e)
{
    bool missed = e->slot.gpu_taken;
    EACH_RESOURCE (r)
        missed |= !resources[r].averaged && e->grant.lease.demand.amounts.of[r] &&
                  gathering_value(&e->slot.margin, r) < 0;
    return missed && e->slot.sampled;
}

void audit_sample(struct agent *a, const struct sample *s, struct amounts background, int64_t weight_ms)
{
    struct claim *claims = a->live.n ? alloc_array(a->live.n, sizeof *claims) : NULL;
    struct amounts earlier = {0}, later[2] = {0}, excess = {0}; /* The later are plain leases, and jobs. */
    for (size_t i = 0; i < a->live.n; i++) {
        bool is_job = a->live.items[i]->grant.purpose;
        claims[i] = claim_of(a, a->live.items[i], s);
        later[is_job] = amounts_add(later[is_job], claims[i].as_later);
        excess = amounts_add(excess, claims[i].excess);
    }
    for (size_t i = 0; i < a->live.n; i++) {
        struct entry *e = a->live.items[i];
        bool is_job = e->grant.purpose;
        later[is_job] = amounts_less(later[is_job], claims[i].as_later);
        struct amounts by_jobs = amounts_add(later[true], amounts_less(excess, claims[i].excess));
        if (!is_job)
            by_jobs.of[RESOURCE_CPU] = 0; /* Jobs give way to every other process. */
        struct amounts taken =
            amounts_add(amounts_add(earlier, roster_amounts(a, e)), amounts_add(later[false], by_jobs));
        earlier = amounts_add(earlier, claims[i].as_earlier);
        e->grant.term.cgroup_seen |= sample_use(s, e->grant.cgroup) != NULL;
        /* The first sample is partly from before the lease, and its cgroup's meter is only starting. */
        if (e->grant.lease.state != LEASE_ACTIVE || agent_now(a) < e->grant.judged_at ||
            (!s->recorded && agent_now(a) - e->grant.term.began_at < weight_ms && !e->grant.term.earlier))
            continue;
        e->slot.sampled = true;
        EACH_RESOURCE (r)
            if (s->known[r])
                gathering_add(&e->slot.margin, r, (double)background.of[r] - (double)taken.of[r], weight_ms);
        if (!e->slot.miss_stored && is_missed_already(e)) {
            e->slot.miss_stored = true;
            ledger_save(a, &e->grant.lease.ticket);
        }
    }
    free(claims);
}

static void score_until(const struct agent *a, struct entry *e, int64_t until_at)
{
    struct grant *g = &e->grant;
    int64_t slot_ms = a->past.history.slot_s * SECOND_MS;
    if (until_at <= g->judged_at)
        return;
    uint32_t slots = (uint32_t)((until_at - 1) / slot_ms - g->judged_at / slot_ms + 1);
    if (e->slot.sampled && !e->slot.rebooted) {
        double margin[RESOURCE_COUNT];
        EACH_RESOURCE (r)
            margin[r] = gathering_value(&e->slot.margin, r);
        score_slot(&g->score, &g->lease.demand, margin, !e->slot.gpu_taken);
        /* A lease that was still being stored when its first slot closed had only a sliver of that. */
        bool sliver = slots > 1 &&
                      slot_ms - g->judged_at % slot_ms <= UNSAMPLED_GRACE * a->settings.sample_ms &&
                      g->judged_at % slot_ms;
        score_absence(&g->score, slots - 1 - sliver);
    } else if (e->slot.rebooted || until_at - g->judged_at > UNSAMPLED_GRACE * a->settings.sample_ms) {
        /* A sliver of a slot at either end of the lease may have had no sample, and is no absence for that.
         */
        score_absence(&g->score, slots);
    }
    g->judged_at = until_at;
    e->slot = (struct open_slot){0};
}

struct grant audit_grant_to_store(const struct agent *a, const struct entry *e)
{
    struct entry copy = *e;
    if (!lease_has_ended(e->grant.lease.state) && is_missed_already(e))
        score_until(a, &copy, past_boundary_at(&a->past));
    return copy.grant;
}

static struct judgement judge(const struct agent *a, const struct grant *g)
{
    /* A cgroup that was never there is not where its holder ran. */
    bool can_judge =
        g->lease.verdict != VERDICT_UNKNOWN && (!g->cgroup[0] || g->term.cgroup_seen || a->recorded);
    return score_judge(can_judge ? &g->score : &(struct score){0}, &g->lease.demand);
}

/* Broken is worse than unknown, and that than kept. */
static enum verdict worse(enum verdict a, enum verdict b)
{
    static const int badness[VERDICT_COUNT] = {
        [VERDICT_KEPT] = 1, [VERDICT_UNKNOWN] = 2, [VERDICT_BROKEN] = 3};
    return badness[a] > badness[b] ? a : b;
}

static void end_term(struct agent *a, struct entry *e, struct judgement j, double weight)
{
    struct grant *g = &e->grant;
    struct tally tally = judgement_tally(
        j, false, tally_class(g->term.length_ms ? g->term.length_ms : g->lease.demand.duration_ms), weight);
    tally.evicted = e->evicted;
    audit_count(a, tally);
    if (j.verdict == VERDICT_BROKEN)
        node_log(a->node, LOG_LEVEL_WARNING, "lease %s of %s was promised %s but got %.1f%%",
                 g->lease.ticket.id, g->lease.ticket.owner, format_share(j.promised).text, 100 * j.delivered);
    g->lease.delivered = g->term.earlier ? fmin(g->lease.delivered, j.delivered) : j.delivered;
    g->term.earlier = worse(g->term.earlier, j.verdict);
    g->term.began_at = g->judged_at;
    g->score = (struct score){0};
}

void audit_lease_until(struct agent *a, struct entry *e, int64_t until_at)
{
    const struct grant *g = &e->grant;
    score_until(a, e, until_at);
    if (g->term.length_ms && g->judged_at - g->term.began_at >= g->term.length_ms &&
        g->judged_at < g->ends_at)
        end_term(a, e, judge(a, g), 1);
}

void audit_lease_end(struct agent *a, struct entry *e, int64_t at)
{
    struct grant *g = &e->grant;
    const struct hosted_run *run = g->purpose ? runs_find(a, &g->lease.ticket) : NULL;
    score_until(a, e, at);
    struct judgement j = judge(a, g);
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
        end_term(a, e, j, weight);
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

void audit_lease_begin(struct agent *a, struct entry *hold)
{
    struct grant *g = &hold->grant;
    const struct entry *renewed = ledger_find(a, &g->lease.ticket, LEASE_ACTIVE);
    g->judged_at = g->term.began_at = agent_now(a);
    g->term.length_ms = g->purpose == PURPOSE_OPEN_JOB ? g->lease.demand.duration_ms : 0;
    if (renewed && carries_on(&renewed->grant, g))
        carry_on(renewed, hold);
}

void audit_lease_renew(struct agent *a, struct entry *renewed, struct entry *hold)
{
    struct grant *old = &renewed->grant;
    if (old->lease.state == LEASE_ACTIVE && carries_on(old, &hold->grant)) {
        carry_on(renewed, hold);
        return;
    }
    if (old->lease.state == LEASE_ACTIVE) {
        old->term.length_ms = old->term.length_ms ? old->term.length_ms : old->lease.demand.duration_ms;
        audit_lease_end(a, renewed, agent_now(a));
    }
    /* What was carried on at the commit has been counted since. */
    hold->grant.score = (struct score){0};
    hold->grant.judged_at = hold->grant.term.began_at = agent_now(a);
    hold->slot = (struct open_slot){0};
}
