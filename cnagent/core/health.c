/* The host, for /healthz and metrics. */
#include "cnagent/core/state.h"

int health_of_host(const void *core, struct error *err)
{
    const struct agent *a = core;
    const char *closed = capacity_closed(a);
    if (!a->gateway)
        return error_set(err, "it is connected to no gateway");
    /* A drain is somebody's wish, and no fault. */
    return closed && !text_equal(closed, "drained") ? error_set(err, "it grants nothing: %s", closed) : 0;
}

void health_measure_host(const void *core, struct metrics *m)
{
    const struct agent *a = core;
    struct claims claims = capacity_claims(a, NULL, true);
    VEC_FREE(&claims.demands);
    struct supply supply = {a->total, amounts_less(a->background, claims.held), claims.held,
                            a->settings.inventory.gpus, .gpus_free = capacity_gpus_free(a, claims.gpu_mask)};
    metrics_of_supply(m, &supply);
    size_t leases = 0;
    VEC_EACH (e, &a->live)
        leases += (*e)->grant.lease.state == LEASE_ACTIVE;
    metrics_one(m, "leases", (double)leases, "Active leases, counted once on each of their hosts.");
    metrics_one(m, "runs", (double)a->runs.live.n, "Processes of jobs that are starting or running.");
    metrics_one(m, "hosts_closed", capacity_closed(a) != NULL, "Hosts that are up, but grant nothing.");
    metrics_one(m, "history_seconds", (double)a->past.observed_ms / SECOND_MS, "Its history, less the gaps.");
    struct tallies tallies = audit_total(a);
    metrics_of_promises(m, &tallies, a->settings.confidence);
}
