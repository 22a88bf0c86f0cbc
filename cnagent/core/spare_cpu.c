/* Jobs that leased no CPU share what the leases leave. The kernel would give each of them as much as it gives
 * a job that was promised whole cores. */
#include "cnagent/core/runs.h"
#include "common/base/fair.h"

/* In millicores: what all of them keep however full the host is, and the least that a cgroup can be given. */
enum { LEAST_TOGETHER = 50, LEAST_EACH = 10 };

static bool leased_no_cpu(const struct agent *a, const struct hosted_run *r)
{
    const struct entry *lease = ledger_find(a, &r->record.run.ticket, LEASE_ACTIVE);
    return lease && !lease->grant.lease.demand.amounts.of[RESOURCE_CPU];
}

/* What the leases leave, less a tenth for the limits that lag behind. Jobs give way to all other processes,
 * so there is no limit unless a job has leased some. */
static uint64_t spare_of(const struct agent *a, uint64_t room)
{
    bool jobs_need_it = false;
    VEC_EACH (e, &a->live) {
        uint64_t cpu = (*e)->grant.lease.state == LEASE_ACTIVE ? roster_amounts(a, *e).of[RESOURCE_CPU] : 0;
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

void spare_cpu_share(struct agent *a, uint64_t room)
{
    uint64_t spare = spare_of(a, room);
    run_list runs = {0};
    VEC(uint64_t) wants = {0};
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
            runs_follow_lease(a, &(*r)->record.run.ticket);
        }
    }
    VEC_FREE(&wants);
    VEC_FREE(&runs);
}
