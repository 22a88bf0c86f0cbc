#include "cnagent/core/pressure.h"

#include "common/base/fair.h"

static uint64_t memory_of(const struct hosted_run *r)
{
    return r->used.of[RESOURCE_MEMORY];
}

/* Newest first. Small jobs free next to nothing, unless there are very many of them. */
static run_list evictable(const struct agent *a)
{
    uint64_t small = 0;
    VEC_EACH (r, &a->runs.live)
        small += memory_of(*r) < SMALL_JOB_BYTES ? memory_of(*r) : 0;
    uint64_t least =
        small >= GREATER(host_memory_floor(&a->host) / 4, 4 * SMALL_JOB_BYTES) ? 1 : SMALL_JOB_BYTES;
    run_list runs = {0};
    for (size_t i = a->runs.live.n; i-- > 0;) {
        struct hosted_run *r = a->runs.live.items[i];
        if (r->stop != CAUSE_EVICTED && r->record.run.state == STAGE_RUNNING && memory_of(r) >= least)
            VEC_PUSH(&runs, r);
    }
    return runs;
}

/* Jobs that are being killed count as gone. */
void pressure_evict(struct agent *a, const struct sample *s)
{
    uint64_t room = s->free.of[RESOURCE_MEMORY];
    uint64_t needed = host_memory_floor(&a->host) + a->host.settings.reserve.of[RESOURCE_MEMORY];
    VEC_EACH (r, &a->runs.live) {
        needed += s->recorded ? memory_of(*r) : 0; /* A trace leaves out jobs' use. */
        room += (*r)->stop == CAUSE_EVICTED ? memory_of(*r) : 0;
    }
    if (room >= needed)
        return;
    SCOPED(vec_free) run_list runs = evictable(a);
    size_t n = 0;
    while (n < runs.n && room < needed)
        room += memory_of(runs.items[n++]);
    /* An older job that has to go may free enough for newer ones to stay. */
    while (n-- > 0) {
        struct hosted_run *r = runs.items[n];
        if (room - memory_of(r) >= needed) {
            room -= memory_of(r);
            continue;
        }
        node_log(a->host.node, LOG_LEVEL_WARNING,
                 "only %s of memory is free; evicting job %s of %s, which has %s",
                 format_bytes(s->free.of[RESOURCE_MEMORY]).text, r->record.run.job,
                 r->record.run.ticket.owner, format_bytes(memory_of(r)).text);
        runs_stop(&a->runs, r, CAUSE_EVICTED);
    }
}

/* In millicores: what all of them keep however full the host is, and the least that a cgroup can be given. */
enum { LEAST_TOGETHER = 50, LEAST_EACH = 10 };

static bool leased_no_cpu(const struct agent *a, const struct hosted_run *r)
{
    const struct entry *lease = ledger_find(&a->ledger, &r->record.run.ticket, LEASE_ACTIVE);
    return lease && !lease->grant.lease.demand.amounts.of[RESOURCE_CPU];
}

/* What the leases leave, less a tenth for the limits that lag behind. Jobs give way to all other processes,
 * so there is no limit unless a job has leased some. */
static uint64_t spare_of(const struct agent *a, uint64_t room)
{
    bool jobs_need_it = false;
    VEC_EACH (e, &a->ledger.live) {
        uint64_t cpu =
            (*e)->grant.lease.state == LEASE_ACTIVE ? schedule_amounts(&a->schedule, *e).of[RESOURCE_CPU] : 0;
        jobs_need_it |= cpu && (*e)->grant.purpose;
        room = less_or_zero(room, cpu);
    }
    return jobs_need_it ? GREATER(room - room / 10, LEAST_TOGETHER) : UINT64_MAX;
}

/* One that is near its limit would use more. */
static uint64_t wanted_by(const struct hosted_run *r)
{
    uint64_t used = r->used.of[RESOURCE_CPU];
    return r->spare_cpu && used > r->spare_cpu / 2 ? UINT64_MAX : used;
}

/* Small changes are left out, as each costs a call to systemd. */
static bool needs_limit(const struct hosted_run *r, uint64_t limit)
{
    uint64_t now = r->spare_cpu;
    if (limit == UINT64_MAX)
        return false;
    return now ? limit < now - now / 10 || limit > now + now / 5 : wanted_by(r) > limit;
}

void pressure_share_cpu(struct agent *a, uint64_t room)
{
    uint64_t spare = spare_of(a, room);
    SCOPED(vec_free) run_list runs = {0};
    SCOPED(vec_free) VEC(uint64_t) wants = {0};
    VEC_EACH (r, &a->runs.live) {
        if (leased_no_cpu(a, *r)) {
            VEC_PUSH(&runs, *r);
            VEC_PUSH(&wants, wanted_by(*r));
        }
    }
    uint64_t limit = fair_limit(wants.items, wants.n, spare);
    limit = GREATER(limit, LEAST_EACH);
    VEC_EACH (r, &runs) {
        if (spare == UINT64_MAX ? (*r)->spare_cpu : needs_limit(*r, limit)) {
            (*r)->spare_cpu = spare == UINT64_MAX ? 0 : limit;
            runs_follow_lease(&a->runs, &(*r)->record.run.ticket);
        }
    }
}
