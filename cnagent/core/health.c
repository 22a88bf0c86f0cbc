#include "cnagent/core/health.h"

#include <math.h>

int health_of_host(const void *core, struct error *err)
{
    const struct agent *a = core;
    const char *closed = capacity_closed(&a->capacity);
    if (!a->reporter.gateway)
        return error_set(err, "it is connected to no gateway");
    /* A drain was asked for, so it is no fault. */
    return closed && !text_equal(closed, "drained") ? error_set(err, "it grants nothing: %s", closed) : 0;
}

static void measure_each_gpu(const struct agent *a, struct metrics *m)
{
    struct gpu_status gpus[GPUS_MAX];
    size_t n = gpus_describe(&a->gpus, NULL, 0, gpus);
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
    struct supply supply = capacity_supply(&a->capacity);
    metrics_of_supply(m, &supply);
    measure_each_gpu(a, m);
    size_t leases = 0;
    VEC_EACH (e, &a->ledger.live)
        leases += (*e)->grant.lease.state == LEASE_ACTIVE;
    metrics_one(m, "leases", (double)leases, "Active leases, counted once on each of their hosts.");
    metrics_one(m, "runs", (double)a->runs.live.n, "Processes of jobs that are starting or running.");
    metrics_one(m, "hosts_closed", capacity_closed(&a->capacity) != NULL,
                "Hosts that are up, but grant nothing.");
    metrics_one(m, "history_seconds", (double)a->host.timeline.observed_ms / SECOND_MS,
                "Its history, less the gaps.");
    struct tallies tallies = audit_total(&a->audit);
    metrics_of_promises(m, &tallies, a->host.settings.confidence);
}
