#include "snschedd/core/routing/hardware_types.h"

#include <math.h>

#include "common/method/policy/choice.h"

/* Within this time a gateway has announced any change that matters. */
#define PASSING_MS (2 * SECOND_MS)

/* Sums travel with seven digits, and like hardware at two sites must not differ by their rounding. A lead's
 * merit travels as a float, and must equal the same merit in the table. */
static double rounded(double merit)
{
    return merit > 0 ? (float)exp(round(log(merit) * 1e4) / 1e4) : 0;
}

struct announcement types_announcement(const struct entry *e)
{
    struct announcement a = *e->notice->announcement;
    a.types = e->types ? e->types : a.types;
    return a;
}

const struct hardware_type *types_best(const struct announcement *a, const struct request *r, double *merit)
{
    const struct policy *policy = types_policy(r);
    *merit = 0;
    const struct hardware_type *type = policy ? choice_type(policy, a->types, a->n_types, r, merit) : NULL;
    *merit = rounded(*merit);
    return type;
}

const struct policy *types_policy(const struct request *r)
{
    return r->demand.lead_ms || r->demand.n_phases ? NULL : choice_policy(r);
}

struct prospect types_prospect(const struct announcement *a, const struct request *r)
{
    if (r->demand.lead_ms || r->demand.n_phases)
        return announcement_prospect_later(a, &r->demand, r->start_wall_ms);
    struct prospect p = announcement_prospect(a, &r->demand);
    if (p.possible)
        types_best(a, r, &p.merit);
    return p;
}

void types_pass(struct scheduler *s, const struct identity *gateway, uint64_t sequence,
                const struct request *r, size_t hosts)
{
    struct entry *e = hosts && types_policy(r) ? table_find(&s->table, gateway) : NULL;
    /* A notice that came while the site was being asked may count these already. */
    if (!e || e->notice->sequence != sequence || !e->notice->announcement->n_types)
        return;
    const struct announcement *a = e->notice->announcement;
    if (!e->types)
        e->types = alloc_copy(a->types, a->n_types * sizeof *a->types);
    if (!s->table.passed_ms)
        s->table.passed_ms = s->node->now_ms;
    const struct demand *d = &r->demand;
    const struct announcement passed = types_announcement(e);
    double merit;
    for (const struct hardware_type *type; hosts-- && (type = types_best(&passed, r, &merit));)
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
