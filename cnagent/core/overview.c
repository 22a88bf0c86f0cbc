#include "cnagent/core/overview.h"

#include "cnagent/core/state.h"

struct overview overview_of(const struct node *agent)
{
    const struct agent *a = agent->core;
    struct overview o = {.paused = a->host.owner.pause.since_at,
                         .pause_ends_wall_ms = host_wall_ms(&a->host, a->host.owner.pause.until_at),
                         .move_after_ms = a->host.settings.owner.move_after_ms};
    capacity_describe_closure(&a->capacity, &o.now);
    VEC_EACH (e, &a->ledger.live)
        o.plain_leases += ledger_is_in_force(&a->ledger, *e) && !(*e)->grant.purpose;
    VEC_EACH (r, &a->runs.live) {
        const struct run_record *record = &(*r)->record;
        VEC_PUSH(&o.jobs, ((struct job_overview){&record->run, (*r)->used,
                                                 GREATER(agent_now(a) - record->started_at, 0), (*r)->stop}));
    }
    return o;
}
