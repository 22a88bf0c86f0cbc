/* The host, for /healthz and metrics. */
#include <math.h>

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

static void measure_each_gpu(const struct agent *a, struct metrics *m)
{
    struct gpu_status gpus[GPUS_MAX];
    size_t n = gpus_describe(a, NULL, 0, gpus);
    metrics_family(m, "gpu_busy_ratio", "The share of time that a GPU works, for anyone.");
    for (size_t i = 0; i < n; i++)
        if (!isnan(gpus[i].busy))
            METRICS_PUT(m, gpus[i].busy, "gpu", phrase_of("%u", gpus[i].number).text);
    metrics_family(m, "gpu_memory_bytes", "A GPU's memory: in all, and used by anyone.");
    for (size_t i = 0; i < n; i++) {
        struct phrase number = phrase_of("%u", gpus[i].number);
        if (gpus[i].memory_total) {
            METRICS_PUT(m, gpus[i].memory_total, "gpu", number.text, "state", "all");
            METRICS_PUT(m, gpus[i].memory_used, "gpu", number.text, "state", "used");
        }
    }
}

void health_measure_host(const void *core, struct metrics *m)
{
    const struct agent *a = core;
    struct claims claims = capacity_claims(a, NULL, true);
    VEC_FREE(&claims.demands);
    uint32_t gpus[GPU_STATE_COUNT];
    gpus_count(a, claims.gpu_mask, gpus);
    struct supply supply = {.total = a->total,
                            .free = amounts_less(a->background, claims.held),
                            .held = claims.held,
                            .gpus = a->settings.inventory.gpus,
                            .gpus_free = gpus[GPU_FREE],
                            .gpus_used = gpus[GPU_USED] + gpus[GPU_DISPLAY],
                            .gpus_unmeasured = gpus[GPU_UNMEASURED]};
    metrics_of_supply(m, &supply);
    measure_each_gpu(a, m);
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
