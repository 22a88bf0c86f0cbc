#include "snschedd/core/leases/implementations.h"

#include <math.h>

#include "common/method/policy/choice.h"
#include "snschedd/core/leases/search.h"
#include "snschedd/core/routing/hardware_types.h"
#include "snschedd/core/routing/routes.h"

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
    return t->search->tried != (1U << t->q->request->n_implementations) - 1;
}

void implementations_choose(struct task *t)
{
    const struct request *asked = t->q->request;
    double merits[IMPLEMENTATIONS_MAX] = {0};
    search_attach(t);
    t->request = *asked;
    if (!asked->n_implementations)
        return;
    routes_update(t->scheduler);
    for (size_t i = 0; i < asked->n_implementations; i++) {
        struct request each = request_implemented(asked, i);
        merits[i] = best_merit(t, &each);
    }
    size_t chosen = choice_implementation(merits, asked->n_implementations, t->search->tried);
    t->search->tried |= 1U << chosen;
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
        types_prospect(e, r).possible ? types_best(e, policy, r, &c.merit) : NULL;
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

void implementations_explain(struct task *t)
{
    const struct request *asked = t->q->request;
    const struct policy *policy = choice_policy(asked);
    implementations_choose(t);
    SCOPED(vec_free) VEC(struct choice) choices = {0};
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
}
