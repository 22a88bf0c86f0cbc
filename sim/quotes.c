/* quotes.c: `ogive-sim quotes`, which prints what each host of a trace would have promised. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "sim/commands.h"
#include "sim/survey.h"

struct listing {
    enum resource resource;
    struct quote_terms terms;
};

static int parse_traced_resource(const char *text, void *out, struct error *err)
{
    enum resource r = resource_named(text);
    if (r != RESOURCE_CPU && r != RESOURCE_MEMORY)
        return error_set(err, "'%s' is not a resource of traces; choose cpu or memory", text);
    *(enum resource *)out = r;
    return 0;
}

static struct phrase format_quote(enum resource r, uint64_t amount)
{
    uint64_t unit = r == RESOURCE_CPU ? 1000 : GIB;
    return phrase_of("%" PRIu64 ".%06" PRIu64, amount / unit, amount % unit * 1000000 / unit);
}

static void print_pooled(void *context, const struct replay *r, int64_t time_s)
{
    const struct listing *l = context;
    printf("%" PRId64 ",%s\n", time_s,
           format_quote(l->resource, replay_quote_pool(r, l->resource, &l->terms)).text);
}

static void print_quotes(void *context, const struct replay *r, int64_t time_s)
{
    const struct listing *l = context;
    for (size_t i = 0; i < r->trace->n_nodes; i++) {
        if (isnan(series_at(r->hosts[i].host.past[l->resource], r->slot - 1)))
            continue; /* A host that is down answers nothing. */
        uint64_t amount = replay_quote(r, i, &l->terms).amounts.of[l->resource];
        printf("%" PRId64 ",%s,%s\n", time_s, r->trace->nodes[i].name,
               format_quote(l->resource, amount).text);
    }
}

int cmd_quotes(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive-sim quotes",
        .summary = "Prints time,node,amount: the cores or GiB that each host would quote from the slots "
                   "before that time.",
        .examples =
            "  ogive-sim quotes TRACE --resource cpu --availability 95% --for 4h --from 7d --every 1h\n",
    };
    struct survey survey = {0};
    struct listing listing = {0};
    bool pooled = false;
    const struct option options[] = {
        {"--resource", "NAME", parse_traced_resource, &listing.resource, .help = "cpu or memory",
         .fallback = "cpu"},
        {"--lead", "DURATION", parse_duration, &survey.lead_ms, "Make each quote this long before its time",
         .fallback = "0"},
        {"--pooled", .out = &pooled,
         .help = "Print time,amount: the mean that all hosts that are up will have free together"},
        {.more = survey_options(&survey)},
        {0},
    };
    int status = STATUS_DONE;
    args_take(&usage, options, argc, argv);
    struct error err;
    if (pooled && survey.replay.method != quote_default_method)
        return complain(STATUS_USAGE, "only the default --method can quote a pool");
    if (survey_open(&survey, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    if (survey_has(&survey, listing.resource)) {
        listing.terms = survey_terms(&survey);
        listing.terms.availability[listing.resource] = survey.availability;
        puts(pooled ? "time,amount" : "time,node,amount");
        survey_run(&survey, &listing.terms, !pooled, pooled ? print_pooled : print_quotes, &listing);
    } else {
        status = complain(STATUS_USAGE, "%s has no %s", survey.folder, resources[listing.resource].name);
    }
    trace_free(&survey.trace);
    return status;
}
