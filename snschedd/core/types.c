/* The sites' hardware types, as announced and then moved by the leases that have passed, and the choice of a
 * request's implementation by them. */
#include <math.h>

#include "common/method/policy/choice.h"
#include "snschedd/core/task.h"

/* By then a gateway has announced any change that matters. One that it has not was small, or is over. */
#define PASSING_MS (2 * SECOND_MS)

/* Sums travel with seven digits, and like hardware at two sites must not differ by their rounding. */
static double rounded(double merit)
{
    return merit > 0 ? exp(round(log(merit) * 1e4) / 1e4) : 0;
}

static const struct hardware_type *best_type(const struct entry *e, const struct policy *policy,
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
    struct prospect p = announcement_prospect(e->notice->announcement, &r->demand);
    const struct policy *policy = p.possible ? choice_policy(r) : NULL;
    if (policy)
        best_type(e, policy, r, &p.merit);
    return p;
}

void types_pass(struct task *t, const struct target *target, size_t hosts)
{
    const struct policy *policy = choice_policy(&t->request);
    struct entry *e = policy && hosts ? table_find(&t->scheduler->table, &target->gateway) : NULL;
    /* A notice that came while the site was being asked may count these already. */
    if (!e || e->notice->sequence != target->sequence || !e->notice->announcement->n_types)
        return;
    const struct announcement *a = e->notice->announcement;
    if (!e->types)
        e->types = alloc_copy(a->types, a->n_types * sizeof *a->types);
    if (!t->scheduler->table.passed_ms)
        t->scheduler->table.passed_ms = t->scheduler->node->now_ms;
    const struct demand *d = &t->request.demand;
    double merit;
    for (const struct hardware_type *type; hosts-- && (type = best_type(e, policy, &t->request, &merit));)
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

static bool is_open_to(const struct task *t, const struct entry *e)
{
    return entry_is_gateway(e) && entry_is_reachable(e) &&
           (!t->q->site[0] || t->q->op == OP_EXPLAIN || text_equal(t->q->site, e->notice->origin.site));
}

static double best_merit(const struct task *t, const struct request *r)
{
    double best = 0;
    VEC_EACH (e, &t->scheduler->table.entries)
        if (is_open_to(t, *e))
            best = fmax(best, types_prospect(*e, r).merit);
    return best;
}

bool implementations_left(const struct task *t)
{
    return t->tried != (1U << t->q->request->n_implementations) - 1;
}

void implementations_choose(struct task *t)
{
    const struct request *asked = t->q->request;
    double merits[IMPLEMENTATIONS_MAX] = {0};
    t->request = *asked;
    if (!asked->n_implementations)
        return;
    routes_update(t->scheduler);
    for (size_t i = 0; i < asked->n_implementations; i++) {
        struct request each = request_implemented(asked, i);
        merits[i] = best_merit(t, &each);
    }
    size_t chosen = choice_implementation(merits, asked->n_implementations, t->tried);
    t->tried |= 1U << chosen;
    t->request = request_implemented(asked, chosen);
}

static int best_first(const void *left, const void *right)
{
    const struct choice *a = left, *b = right;
    if (a->merit != b->merit)
        return COMPARE(b->merit, a->merit);
    return a->implementation != b->implementation ? COMPARE(a->implementation, b->implementation)
                                                  : text_compare_natural(a->site, b->site);
}

static struct choice choice_at(const struct entry *e, const struct policy *policy, const struct request *r)
{
    struct choice c = {.implementation = r->demand.implementation};
    const struct hardware_type *type =
        types_prospect(e, r).possible ? best_type(e, policy, r, &c.merit) : NULL;
    if (!type)
        return c;
    struct rating rating = hardware_type_rating(type);
    c.index = type->index;
    c.psi = rating_psi(&rating, &r->demand);
    TEXT_COPY(c.site, e->notice->origin.site);
    TEXT_COPY(c.hardware_type, type->name);
    TEXT_COPY(c.gpu_type, type->gpu_type);
    return c;
}

void types_explain(struct task *t)
{
    const struct request *asked = t->q->request;
    const struct policy *policy = choice_policy(asked);
    implementations_choose(t);
    VEC(struct choice) choices = {0};
    for (size_t i = 0; policy && i < GREATER(asked->n_implementations, 1); i++) {
        struct request each = request_implemented(asked, i);
        VEC_EACH (e, &t->scheduler->table.entries) {
            struct choice c = is_open_to(t, *e) ? choice_at(*e, policy, &each) : (struct choice){0};
            if (c.merit > 0)
                VEC_PUSH(&choices, c);
        }
    }
    VEC_SORT(&choices, best_first);
    if (choices.n)
        task_reply(t, (struct answer){.more = true,
                                      .explain.choices = choices.items,
                                      .explain.n_choices = LESSER(choices.n, CHOICES_MAX)});
    VEC_FREE(&choices);
}
