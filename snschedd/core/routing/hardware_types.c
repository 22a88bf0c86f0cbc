#include "snschedd/core/routing/hardware_types.h"

#include <math.h>

#include "common/method/policy/choice.h"

/* Within this time a gateway has announced any change that matters. */
#define PASSING_MS (2 * SECOND_MS)

/* Sums travel with seven digits, and like hardware at two sites must not differ by their rounding. */
static double rounded(double merit)
{
    return merit > 0 ? exp(round(log(merit) * 1e4) / 1e4) : 0;
}

const struct hardware_type *types_best(const struct entry *e, const struct policy *policy,
                                       const struct request *r, double *merit)
{
    const struct announcement *a = e->notice->announcement;
    const struct hardware_type *type =
        choice_type(policy, e->types ? e->types : a->types, a->n_types, r, merit);
    *merit = rounded(*merit);
    return type;
}

struct prospect types_prospect(const struct entry *e, const struct request *r)
{
    if (r->demand.lead_ms || r->demand.n_phases)
        return announcement_prospect_later(e->notice->announcement, &r->demand, r->start_wall_ms);
    struct prospect p = announcement_prospect(e->notice->announcement, &r->demand);
    const struct policy *policy = p.possible ? choice_policy(r) : NULL;
    if (policy)
        types_best(e, policy, r, &p.merit);
    return p;
}

void types_pass(struct scheduler *s, const struct identity *gateway, uint64_t sequence,
                const struct request *r, size_t hosts)
{
    const struct policy *policy = choice_policy(r);
    struct entry *e = policy && hosts && !r->demand.lead_ms ? table_find(&s->table, gateway) : NULL;
    /* A notice that came while the site was being asked may count these already. */
    if (!e || e->notice->sequence != sequence || !e->notice->announcement->n_types)
        return;
    const struct announcement *a = e->notice->announcement;
    if (!e->types)
        e->types = alloc_copy(a->types, a->n_types * sizeof *a->types);
    if (!s->table.passed_ms)
        s->table.passed_ms = s->node->now_ms;
    const struct demand *d = &r->demand;
    double merit;
    for (const struct hardware_type *type; hosts-- && (type = types_best(e, policy, r, &merit));)
        hardware_type_pass(&e->types[type - e->types], (double)d->amounts.of[RESOURCE_CPU] / 1000, d->gpus);
}

int64_t types_run(struct scheduler *s)
{
    struct table *table = &s->table;
    if (table->passed_ms && s->node->now_ms - table->passed_ms >= PASSING_MS) {
        VEC_EACH (e, &table->entries) {
            free((*e)->types);
            (*e)->types = NULL;
        }
        table->passed_ms = 0;
    }
    return table->passed_ms ? table->passed_ms + PASSING_MS : NEVER;
}
