#include "snschedd/core/leases/implementations.h"

#include <math.h>

#include "common/method/policy/choice.h"
#include "snschedd/core/leases/search.h"
#include "snschedd/core/routing/hardware_types.h"
#include "snschedd/core/routing/routes.h"
#include "snschedd/core/task/discovery.h"

/* The survey comes before the search, so a parent that hangs must leave most of the time. */
enum { SURVEY_PARTS = 8 };

typedef VEC(struct choice) choice_list;

/* The one site that the request may go to, or "". An explanation names a site only to find its host. */
static const char *site_wanted(const struct task *t)
{
    return t->q->op == OP_EXPLAIN ? "" : t->q->site;
}

static bool is_open_to(const struct task *t, const char *site)
{
    return !site_wanted(t)[0] || text_equal(site_wanted(t), site);
}

/* Its merit is 0 if no type suits. */
static struct choice choice_at(const char *name, const struct announcement *a, const struct request *r)
{
    struct choice c = {.implementation = r->demand.implementation};
    const struct hardware_type *type = types_best(a, r, &c.merit);
    if (!type)
        return c;
    struct rating rating = hardware_type_rating(type);
    c.index = type->index;
    c.psi = rating_psi(&rating, &r->demand);
    TEXT_COPY(c.site, name);
    TEXT_COPY(c.hardware_type, type->name);
    TEXT_COPY(c.gpu_type, type->gpu_type);
    return c;
}

static void add_far_choices(struct task *t, const char *name, const struct lead *lead)
{
    const struct request *asked = t->q->request;
    for (size_t i = 0; i < GREATER(asked->n_implementations, 1); i++) {
        struct request each = request_implemented(asked, i);
        struct choice c = choice_at(name, &lead->site.announcement, &each);
        if (c.merit > 0)
            VEC_PUSH(&t->search->far_choices, c);
    }
}

static double for_survey(const struct task *t, const struct discovered *parent)
{
    const char *site = site_wanted(t);
    if (site[0])
        return discovery_reaches(t->discovery, site) ? 0 : parent_leads_to(t, parent, site);
    return parent->lead.above && !parent_is_standby(t->discovery, parent);
}

static void survey(struct task *t)
{
    const struct discovery *d = t->discovery;
    if (discovery_ask_parents(t, for_survey, false, task_time_left(t) / SURVEY_PARTS, survey))
        return;
    VEC_EACH (item, &d->gateways)
        if ((*item)->far && is_open_to(t, (*item)->lead.site.gateway.site))
            add_far_choices(t, (*item)->lead.site.gateway.site, &(*item)->lead);
    VEC_EACH (item, &d->parents)
        if (!site_wanted(t)[0] && parent_is_unasked(d, *item))
            add_far_choices(t, parent_region(*item)->name, &(*item)->lead);
    d->surveyed(t);
}

void implementations_survey(struct task *t, step_fn *then)
{
    const struct request *asked = t->q->request;
    bool matters = asked && (asked->n_implementations > 1 || t->q->op == OP_EXPLAIN) && types_policy(asked);
    if (!matters || !discovery_is_needed(t)) {
        then(t);
        return;
    }
    search_attach(t);
    t->search->far_choices.n = 0;
    t->request = *asked;
    discovery_begin(t, false);
    t->discovery->surveyed = then;
    survey(t);
}

static void list_choices(struct task *t, choice_list *choices)
{
    const struct request *asked = t->q->request;
    routes_update(t->scheduler);
    VEC_EACH (e, &t->scheduler->table.entries) {
        const char *site = (*e)->notice->origin.site;
        if (!entry_is_gateway(*e) || !entry_is_reachable(*e) || !is_open_to(t, site))
            continue;
        const struct announcement a = types_announcement(*e);
        for (size_t i = 0; i < GREATER(asked->n_implementations, 1); i++) {
            struct request each = request_implemented(asked, i);
            if (types_prospect(&a, &each).merit > 0)
                VEC_PUSH(choices, choice_at(site, &a, &each));
        }
    }
    VEC_EACH (c, &t->search->far_choices)
        VEC_PUSH(choices, *c);
}

bool implementations_left(const struct task *t)
{
    return t->search->tried != (1U << t->q->request->n_implementations) - 1;
}

void implementations_choose(struct task *t)
{
    const struct request *asked = t->q->request;
    search_attach(t);
    t->request = *asked;
    if (!asked->n_implementations)
        return;
    SCOPED(vec_free) choice_list choices = {0};
    list_choices(t, &choices);
    double merits[IMPLEMENTATIONS_MAX] = {0};
    VEC_EACH (c, &choices)
        merits[c->implementation] = fmax(merits[c->implementation], c->merit);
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

void implementations_explain(struct task *t)
{
    implementations_choose(t);
    SCOPED(vec_free) choice_list choices = {0};
    list_choices(t, &choices);
    VEC_SORT(&choices, best_first);
    if (choices.n)
        task_reply(t, (struct answer){.more = true,
                                      .explain.choices = choices.items,
                                      .explain.n_choices = LESSER(choices.n, CHOICES_MAX)});
}
