/* What each scheduler says after healing, against what the hosts have. */
#include "sim/chaos/trial.h"

static void check_leases(struct trial *t, struct machine *scheduler)
{
    const struct answer *a = trial_ask(scheduler, trial_viewer(), (struct query){.op = OP_LEASES});
    size_t leases = 0, listed = 0;
    VEC_EACH (h, &t->hosts)
        leases += agent_of(*h)->ledger.live.n;
    for (size_t i = 0; i < a->leases.n_rows; i++)
        listed += !a->leases.rows[i].silent;
    if (a->outcome != OUTCOME_DONE || a->n_unreachable || listed != leases)
        trial_violation(t, "%s lists %zu of %zu leases, and misses %zu sites", scheduler->address, listed,
                        leases, a->n_unreachable);
}

static size_t hosts_that_fit(const struct trial *t, const struct request *r)
{
    size_t fitting = 0;
    VEC_EACH (h, &t->hosts)
        fitting += !capacity_assess(&agent_of(*h)->capacity, r, NULL, true).refusal;
    return fitting;
}

/* A slot may close while the question is on its way, and change a quote. */
static void check_match(struct trial *t, struct machine *scheduler)
{
    struct request r = {.demand = {.amounts = {{500 * (1 + rng_below(&t->rng, 24))}},
                                   .availability = 0.95,
                                   .duration_ms = HOUR_MS},
                        .count = 1};
    size_t before = hosts_that_fit(t, &r);
    const struct answer *a = trial_ask(
        scheduler, trial_viewer(), (struct query){.op = OP_MATCH, .request = &r, .search.every_host = true});
    if (before == hosts_that_fit(t, &r) && a->placement.n_places != before)
        trial_violation(t, "%s finds %zu of the %zu hosts that fit %s cores", scheduler->address,
                        a->placement.n_places, before, format_cpu(r.demand.amounts.of[RESOURCE_CPU]).text);
    size_t counted = 0;
    for (size_t i = 0; i < a->placement.n_reasons; i++)
        counted += a->placement.reasons[i].hosts;
    if (a->outcome == OUTCOME_REFUSED && counted != t->hosts.n)
        trial_violation(t, "%s gives reasons for %zu of %zu hosts", scheduler->address, counted, t->hosts.n);
}

static void finish(struct trial *t, void *state)
{
    (void)state;
    VEC_EACH (scheduler, &t->schedulers) {
        check_leases(t, *scheduler);
        check_match(t, *scheduler);
    }
}

const struct workload views_workload = {.finish = finish};
