#include "cnagent/core/idle.h"

#include <math.h>

#include "cnagent/core/grants.h"

enum { LEAST_MILLICORES = 10 };

/* Returns whether the holder's use is known. An unknown use reads as 0, and must not count as idle. */
static bool cpu_used(const struct agent *a, const struct entry *e, const struct sample *s, uint64_t *used)
{
    const struct hosted_run *r = e->grant.purpose ? runs_find(&a->runs, &e->grant.lease.ticket) : NULL;
    if (r) {
        *used = r->used.of[RESOURCE_CPU];
        return r->record.run.state == STAGE_RUNNING;
    }
    const struct cgroup_use *cgroup = sample_cgroup(s, e->grant.cgroup);
    *used = cgroup ? cgroup->used.of[RESOURCE_CPU] : 0;
    return cgroup && cgroup->counts_cpu;
}

/* A holder may well be busy with what no cgroup meters, or be paused by the schedule. */
static bool can_be_idle(const struct grant *grant)
{
    const struct demand *d = &grant->lease.demand;
    return d->amounts.of[RESOURCE_CPU] && !d->gpus && !d->amounts.of[RESOURCE_DISK] &&
           !d->amounts.of[RESOURCE_NETWORK] && !grant->schedule_entry.due_at && !d->n_phases;
}

/* A job would die with its lease, and one host cannot tell whether the others of a grant are idle too. */
static bool can_be_cut(const struct agent *a, const struct entry *e)
{
    const struct lease *lease = &e->grant.lease;
    return !e->grant.purpose && lease->ticket.count <= 1 &&
           !ledger_find(&a->ledger, &lease->ticket, LEASE_HELD);
}

static void shrink(struct agent *a, struct entry *e)
{
    struct lease *lease = &e->grant.lease;
    uint64_t *cpu = &lease->demand.amounts.of[RESOURCE_CPU];
    uint64_t left = GREATER((uint64_t)ceil(2 * a->host.settings.idle.below * (double)*cpu), LEAST_MILLICORES);
    if (lease->cut || left >= *cpu)
        return;
    node_log(a->host.node, LOG_LEVEL_INFO, "lease %s of %s is idle; shrinking it from %s to %s cores",
             lease->ticket.id, lease->ticket.owner, format_cpu(*cpu).text, format_cpu(left).text);
    *cpu = left;
    lease->cut = CUT_SHRUNK;
    VEC_PUSH(&a->ledger.changed, lease->ticket);
    ledger_save(&a->ledger, &lease->ticket);
}

static void reclaim(struct agent *a, struct entry *e)
{
    struct ticket ticket = e->grant.lease.ticket;
    node_log(a->host.node, LOG_LEVEL_INFO, "lease %s of %s is idle; reclaiming it", ticket.id, ticket.owner);
    e->grant.lease.cut = CUT_RECLAIMED;
    grants_release(a, &ticket);
}

static void watch(struct agent *a, struct entry *e, const struct sample *s)
{
    const struct idle_settings *limits = &a->host.settings.idle;
    struct idleness *idle = &e->idleness;
    uint64_t used = 0;
    bool quiet = can_be_idle(&e->grant) && cpu_used(a, e, s, &used) &&
                 (double)used < limits->below * (double)e->grant.lease.demand.amounts.of[RESOURCE_CPU];
    if (!quiet || !idle->quiet)
        idle->since_at = agent_now(a);
    idle->quiet = quiet;
    bool is_idle = quiet && limits->after_ms && agent_now(a) - idle->since_at >= limits->after_ms;
    if (is_idle != idle->idle)
        VEC_PUSH(&a->ledger.changed, e->grant.lease.ticket);
    idle->idle = is_idle;
    if (is_idle && limits->action == IDLE_SHRINK && can_be_cut(a, e))
        shrink(a, e);
    else if (is_idle && limits->action == IDLE_RECLAIM && can_be_cut(a, e))
        reclaim(a, e);
}

void idle_release_unused(struct agent *a)
{
    for (size_t i = a->ledger.live.n; i-- > 0;) {
        const struct grant *grant = &a->ledger.live.items[i]->grant;
        struct ticket ticket = grant->lease.ticket;
        int64_t granted_at = grant->ends_at - grant->lease.demand.duration_ms;
        if (!grant->purpose || grant->lease.state != LEASE_ACTIVE ||
            agent_now(a) - granted_at < START_WITHIN_MS)
            continue;
        const struct hosted_run *r = runs_find(&a->runs, &ticket);
        if (!r || r->record.run.state == STAGE_ENDED) {
            grants_release(a, &ticket);
            i = LESSER(i, a->ledger.live.n);
        }
    }
}

void idle_sample(struct agent *a, const struct sample *s)
{
    for (size_t i = a->ledger.live.n; i-- > 0;)
        if (ledger_is_in_force(&a->ledger, a->ledger.live.items[i]))
            watch(a, a->ledger.live.items[i], s);
}

int parse_idle_action(const char *text, void *out, struct error *err)
{
    static const char *const names[] = {"report", "shrink", "reclaim"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (text_equal(text, names[i])) {
            *(enum idle_action *)out = (enum idle_action)i;
            return 0;
        }
    }
    return error_set(err, "'%s' is none of report, shrink and reclaim", text);
}
