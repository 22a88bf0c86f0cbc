#include "tests/support/variety.h"

#include "cnagent/core/state.h"

static const struct label zones[] = {{"zone=east"}, {"zone=west"}, {"zone=north"}};

/* A level, a daily swing and noise, all drawn from the host's address. */
static double varied_load(const void *context, enum resource r, int64_t at_ms)
{
    struct rng own = {hash_number(hash_text(0, context), r)},
               now = {hash_number(own.state, (uint64_t)(at_ms / (5 * MINUTE_MS)))};
    double level = 0.6 * rng_uniform(&own), swing = 0.15 * rng_uniform(&own), phase = 6 * rng_uniform(&own);
    return level + swing * (1 + sin(phase + 2 * M_PI * (double)at_ms / DAY_MS)) + 0.08 * rng_uniform(&now);
}

void add_varied_hosts(struct site site, int count, struct rng *rng)
{
    for (int i = 0; i < count; i++) {
        struct machine *m =
            add_host(site, phrase_of("%s%d", site.gateway->self.site, i).text, 2 << rng_below(rng, 6));
        m->plan.load = varied_load;
        m->plan.context = m->address;
        m->plan.history_ms = (int64_t)rng_below(rng, 5) * DAY_MS;
        m->agent.inventory =
            (struct inventory){.slot_s = 1800, .labels = &zones[rng_below(rng, 3)], .n_labels = 1};
        if (rng_below(rng, 5) == 0) {
            m->agent.inventory.gpus = 1 + (uint32_t)rng_below(rng, 4);
            TEXT_COPY(m->agent.inventory.gpu_type, rng_below(rng, 2) ? "small" : "large");
        }
    }
}

struct request random_request(struct rng *rng)
{
    struct request r = cores(0.5 * pow(128, rng_uniform(rng)));
    r.demand.amounts.of[RESOURCE_MEMORY] = rng_below(rng, 2) * (uint64_t)pow(256, rng_uniform(rng)) * GIB;
    r.demand.availability = (const double[]){0.5, 0.95, 1}[rng_below(rng, 3)];
    r.demand.duration_ms = (const int64_t[]){MINUTE_MS, 4 * HOUR_MS, DAY_MS}[rng_below(rng, 3)];
    r.demand.gpus = rng_below(rng, 6) == 0 ? 2 : 0;
    r.labels = &zones[rng_below(rng, 3)];
    r.n_labels = rng_below(rng, 2);
    r.proven = rng_below(rng, 5) == 0;
    return r;
}

size_t hosts_that_fit(const struct world *w, const struct request *r)
{
    size_t fitting = 0;
    VEC_EACH (m, &w->machines)
        fitting += (*m)->self.role == ROLE_HOST &&
                   !capacity_assess(&((struct agent *)(*m)->node->core)->capacity, r, NULL, true).refusal;
    return fitting;
}
