#include "client/commands/shared/reasoning.h"

#include <ctype.h>
#include <math.h>

#include "client/commands/shared/show.h"
#include "common/api/lease/explain_json.h"

static void add_figure(struct table *t, double value)
{
    if (isnan(value))
        table_add(t, "unknown");
    else
        table_add(t, "%.4g", value);
}

static void print_standings(const struct reasoning *why, const char *host)
{
    const struct standing *first = why->standings;
    SCOPED(buf_free) struct buf headings = {0};
    buf_printf(&headings, ">RANK HOST");
    for (size_t i = 0; i < first->n_factors; i++)
        buf_printf(&headings, " >%s", first->factors[i].name);
    for (char *c = headings.data; *c; c++)
        *c = (char)(*c == '_' ? '-' : toupper(*c));
    buf_printf(&headings, "%s NOTE", first->n_factors ? "" : " >COST");
    struct table t = table_start(headings.data);
    for (const struct standing *s = first; s != first + why->n_standings; s++) {
        table_add(&t, "%s", s->rank ? phrase_of("%u", s->rank).text : "-");
        table_add(&t, "%s", s->host);
        table_colour(&t, text_equal(s->host, host) ? COLOUR_GOOD : COLOUR_NONE);
        for (size_t i = 0; i < first->n_factors; i++)
            add_figure(&t, i < s->n_factors ? s->factors[i].value : NAN);
        if (!first->n_factors)
            add_figure(&t, s->cost);
        table_add(&t, "%s",
                  !s->rank      ? "not asked"
                  : s->unproven ? "unproven, so after those that are proven"
                  : s->unlikely ? "unlikely to fit, so after those that are likely"
                                : "");
    }
    table_print(&t);
}

static void print_choices(const struct request *asked, const struct reply *r)
{
    puts("\nImplementations and sites are tried by their merit, in work units a joule:\n");
    struct table t = table_start("IMPLEMENTATION SITE HARDWARE ACCELERATOR >INDEX >PSI >MERIT");
    VEC_EACH (c, &r->choices) {
        const char *name = implementation_name(asked, c->implementation);
        table_add(&t, "%s", name ? name : "-");
        table_add(&t, "%s", c->site);
        table_add(&t, "%s", c->hardware_type[0] ? c->hardware_type : "-");
        table_add(&t, "%s", c->gpu_type[0] ? c->gpu_type : "-");
        add_figure(&t, c->index);
        add_figure(&t, c->psi);
        add_figure(&t, c->merit);
    }
    table_print(&t);
}

void reasoning_print(const struct request *asked, const char *host, const struct reply *r)
{
    const struct reasoning *why = r->reasoning;
    const struct standing *own = why ? standing_of(why, host) : NULL;
    if (!own)
        return;
    printf("\nThe policy %s prefers %s.\n", why->policy, why->rule);
    if (own->rank)
        printf("It ranks %s number %u of the %u at its site that may fit.\n\n", host, own->rank, why->hosts);
    else
        printf("%s is not among the %u at its site that may fit.\n\n", host, why->hosts);
    print_standings(why, host);
    if (r->choices.n)
        print_choices(asked, r);
}
