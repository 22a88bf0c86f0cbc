#include <ctype.h>
#include <math.h>

#include "client/commands/commands.h"
#include "client/commands/shared/ask.h"
#include "client/commands/shared/request_options.h"
#include "client/commands/shared/show.h"
#include "common/api/host/gpu_table.h"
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
        TABLE_ADD_TEXTS(&t, s->rank ? phrase_of("%u", s->rank).text : "-", s->host);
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
        TABLE_ADD_TEXTS(&t, name ? name : "-", c->site, c->hardware_type[0] ? c->hardware_type : "-",
                        c->gpu_type[0] ? c->gpu_type : "-");
        add_figure(&t, c->index);
        add_figure(&t, c->psi);
        add_figure(&t, c->merit);
    }
    table_print(&t);
}

/* Does nothing for an answer without any, as from an older gateway. `asked` has the implementations. */
static void reasoning_print(const struct request *asked, const char *host, const struct reply *r)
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

static void add_row(struct table *t, const char *name, struct phrase (*format)(uint64_t),
                    const uint64_t figures[6], const char *limit)
{
    table_add(t, "%s", name);
    for (size_t i = 0; i < 6; i++)
        table_add(t, "%s", format(figures[i]).text);
    table_colour(t, figures[5] < figures[0] ? COLOUR_BAD : COLOUR_GOOD);
    table_add(t, "%s", limit && text_equal(name, limit) ? "<- limiting" : "");
}

static struct phrase format_count(uint64_t count)
{
    return phrase_of("%u", (unsigned)count);
}

static void print_figures(const struct explained *x)
{
    const struct explanation *e = x->e;
    const struct demand *d = &x->demand;
    struct table t = table_start("RESOURCE >ASKED >TOTAL >FREE-NOW >QUOTE >LEASED >ROOM NOTE");
    EACH_RESOURCE (r) {
        const uint64_t figures[] = {d->amounts.of[r],    x->host->inventory.total.of[r],
                                    e->background.of[r], e->quote.of[r],
                                    e->held.of[r],       e->room.of[r]};
        if (d->amounts.of[r])
            add_row(&t, resources[r].name, resources[r].format, figures, explained_limit(x));
    }
    struct gpu_figures g = explained_gpus(x);
    if (d->gpus)
        add_row(&t, "gpu", format_count,
                (const uint64_t[]){d->gpus, g.total, g.free_now, g.quote, g.leased, g.room},
                explained_limit(x));
    table_print(&t);
    if (e->n_gpus) {
        putchar('\n');
        gpu_table_print(e->gpus, e->n_gpus, UINT64_MAX);
    }
}

static void print_text(const struct explained *x)
{
    const struct explanation *e = x->e;
    const char *refusal = explained_refusal(x), *note = x->host->headroom.note;
    SCOPED(buf_free) struct buf asked = {0};
    demand_describe(&x->demand, &asked);
    timing_describe(x->asked, &asked);
    const char *implementation = implementation_name(x->asked, x->demand.implementation);
    if (implementation)
        buf_printf(&asked, " (implementation %s)", implementation);
    printf("%s/%s ", x->host->site, x->host->name);
    print_coloured(refusal ? COLOUR_BAD : COLOUR_GOOD, refusal ? "would refuse" : "would grant");
    printf(" %s%s%s%s%s.\n", asked.data, refusal ? ": " : "", refusal ? reason_meaning(refusal) : "",
           note[0] ? ": " : "", note);
    if (!e) {
        printf("It was last heard %s ago.\n", format_duration(x->host->age_ms).text);
        return;
    }
    putchar('\n');
    print_figures(x);
    printf("\nThe quote is for a confidence of %s, from %s of history; the last sample is %s old.\n",
           format_share(e->confidence).text, format_duration(x->host->headroom.observed_ms).text,
           format_duration(e->sample_age_ms).text);
    if (!e->proven)
        printf("The host is unproven, and quotes cautiously, until it has %s of history%s.\n",
               format_duration(e->proof_ms).text, e->n_gpus ? ", of its GPUs too" : "");
    puts(x->reply->leases.n ? "" : "It has no leases.");
    if (x->reply->leases.n)
        print_leases(x->reply, false);
    if (x->asked->timing.deadline_ms)
        timing_print_reasoning(x->asked, x->reply);
    else
        reasoning_print(x->asked, x->host->name, x->reply);
}

int command_explain(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive explain",
        "Shows why one host would grant or refuse a request. QUOTE is the most that it promises on these "
        "terms.\n"
        "ROOM is that less its leases, and less again if one of them needs a stricter quote. Then it shows "
        "where\n"
        "the policy ranks the host, and on what figures. It exits with 0 either way.",
        "  ogive explain n7 --cpu 8 --memory 16Gi --for 4h\n",
    };
    SCOPED(client_close) struct client c = {0};
    const char *host = NULL;
    SCOPED(request_options_free) struct request_options o;
    request_options_prepare(&o, OP_EXPLAIN);
    const struct option options[] = {
        {"HOST", NULL, parse_text, &host, "Its name, or SITE/NAME", .required = true},
        {.more = o.demand},
        {.more = o.selection},
        {.more = o.timing},
        {0},
    };
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status) || (status = request_options_finish(&o, &c)))
        return status;
    SCOPED(reply_free) struct reply found = {0}, r = {0};
    status = client_find_host(&c, host, &o.query, &found);
    if (status == STATUS_DONE && found.hosts.items[0].state == HOST_UP)
        status = client_ask(&c, o.query, &r);
    struct explained x = explained_of(&o.request, found.hosts.items, &r);
    if (status == STATUS_DONE && c.json)
        json_print(json_explained(&x));
    else if (status == STATUS_DONE)
        print_text(&x);
    return status;
}
