/* What hosts have, and how they have kept their promises. */
#include "common/daemon/metrics/metrics.h"

void metrics_of_supply(struct metrics *m, const struct supply *s)
{
    static const struct {
        const char *name, *help;
        double per_unit;
    } families[RESOURCE_COUNT] = {
        [RESOURCE_CPU] = {"cpu_cores", "Cores: in all, free now net of leases, and leased.", 1000},
        [RESOURCE_MEMORY] = {"memory_bytes", "Memory: in all, free now net of leases, and leased.", 1},
        [RESOURCE_DISK] = {"disk_bytes", "Offered disk: in all, free now net of leases, and leased.", 1},
        [RESOURCE_NETWORK] = {"network_bytes_per_second",
                              "Bandwidth: in all, free now net of leases, and leased.", 8},
    };
    EACH_RESOURCE (r) {
        metrics_family(m, families[r].name, families[r].help);
        METRICS_PUT(m, (double)s->total.of[r] / families[r].per_unit, "state", "all");
        METRICS_PUT(m, (double)s->free.of[r] / families[r].per_unit, "state", "free");
        METRICS_PUT(m, (double)s->held.of[r] / families[r].per_unit, "state", "leased");
    }
    metrics_family(m, "gpus", "GPUs: in all, free now, in use outside leases, and not measurable.");
    METRICS_PUT(m, s->gpus, "state", "all");
    METRICS_PUT(m, s->gpus_free, "state", "free");
    METRICS_PUT(m, s->gpus_used, "state", "used");
    METRICS_PUT(m, s->gpus_unmeasured, "state", "unmeasured");
}

void metrics_of_promises(struct metrics *m, const struct tallies *t, double confidence)
{
    static const char *const kinds[] = {"lease", "shadow"};
    struct tally sums[LENGTH(kinds)] = {0};
    for (size_t i = 0; i < t->n; i++)
        tally_merge(&sums[t->items[i].shadow], &t->items[i]);
    metrics_family(m, "promises", "Leases and shadow quotes that came due in the last 30 days.");
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        METRICS_PUT(m, sums[i].kept, "kind", kinds[i], "verdict", "kept");
        METRICS_PUT(m, sums[i].broken, "kind", kinds[i], "verdict", "broken");
        METRICS_PUT(m, sums[i].unknown, "kind", kinds[i], "verdict", "unknown");
    }
    metrics_family(m, "promises_weight",
                   "The same, with a part of a renewed lease's term weighed by its length.");
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        METRICS_PUT(m, tally_kept(&sums[i]), "kind", kinds[i], "verdict", "kept");
        METRICS_PUT(m, tally_judged(&sums[i]) - tally_kept(&sums[i]), "kind", kinds[i], "verdict", "broken");
        METRICS_PUT(m, GREATER(sums[i].unknown - sums[i].unknown_excess, 0), "kind", kinds[i], "verdict",
                    "unknown");
    }
    metrics_one(m, "promises_target_ratio", confidence, "The share of promises that should be kept.");
    metrics_one(m, "evictions", sums[0].evicted, "Jobs evicted in the last 30 days. They count as broken.");
}
