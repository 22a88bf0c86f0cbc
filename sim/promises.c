/* promises.c: `ogive-sim promises`, which fills a trace's hosts with leases and reports how many hold. */
#include <inttypes.h>
#include <math.h>

#include "common/api/json.h"
#include "common/os/table.h"
#include "sim/commands.h"
#include "sim/filling.h"

static json_t *json_yields(const struct tally *t)
{
    json_t *yields = json_object();
    EACH_RESOURCE (r)
        if (t->possible[r] > 0)
            json_object_set_new(yields, resources[r].name, json_figure(t->delivered[r] / t->possible[r]));
    return yields;
}

static void print_json(const struct tally *tallies, size_t n)
{
    json_t *report = json_object();
    for (const struct tally *t = tallies; t < tallies + n; t++)
        json_object_set_new(report, t->name,
                            json_pack("{sI so so so so so so}", "leases", (json_int_t)t->all.leases, "kept",
                                      json_figure(count_kept(t->all)), "yield", json_figure(tally_yield(t)),
                                      "kept_busiest", json_figure(count_kept(t->busiest)), "kept_worst_hours",
                                      json_figure(tally_worst_hours(t)), "kept_worst_hosts",
                                      json_figure(t->kept_worst_hosts), "kept_worst_host",
                                      json_figure(t->kept_worst_host)));
    for (const struct tally *t = tallies; t < tallies + n; t++)
        if (t->possible[RESOURCE_CPU] > 0 && t->possible[RESOURCE_MEMORY] > 0)
            json_object_set_new(json_object_get(report, t->name), "yield_by_resource", json_yields(t));
    json_print(report);
}

static void print_text(const struct tally *tallies, size_t n)
{
    struct table table =
        table_start("LEASES-OF >COUNT >KEPT >YIELD >KEPT-BUSIEST >KEPT-WORST-HOURS >KEPT-WORST-HOSTS");
    for (const struct tally *t = tallies; t < tallies + n; t++) {
        table_add(&table, "%s", t->name);
        table_add(&table, "%" PRIu64, t->all.leases);
        const double shares[] = {count_kept(t->all), tally_yield(t), count_kept(t->busiest),
                                 tally_worst_hours(t), t->kept_worst_hosts};
        for (size_t i = 0; i < LENGTH(shares); i++)
            table_add(&table, "%s", isnan(shares[i]) ? "-" : phrase_of("%.3f", shares[i]).text);
    }
    table_print(&table);
}

int cmd_promises(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive-sim promises",
        .summary =
            "Fills each host to the edge of its quotes for CPU, memory and both, and reports the share kept.",
        .examples = "  ogive-sim promises TRACE --availability 99% --for 4h\n"
                    "  ogive-sim promises TRACE --stacked --json\n",
    };
    struct survey survey = {0};
    bool stacked = false, json = false;
    uint64_t seed = 0;
    const struct option options[] = {
        {.more = survey_options(&survey)},
        {"--stacked", .out = &stacked,
         .help = "Pile up leases of a quarter of --for, of --for, and of six times it"},
        {"--seed", "N", parse_u64, &seed, .help = "Fixes the order of stacked durations", .fallback = "1"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    int status = STATUS_DONE;
    args_take(&usage, options, argc, argv);
    struct error err;
    if (survey_open(&survey, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    if (survey.first_s + survey.duration_ms / SECOND_MS <= survey.end_s) {
        struct tally tallies[TALLIES_MAX] = {0};
        size_t n = stacked ? fill_stacked(&survey, seed, tallies) : fill_singly(&survey, tallies);
        (json ? print_json : print_text)(tallies, n);
    } else {
        status =
            complain(STATUS_USAGE, "the trace ends before a lease of %s from %s would; lower --from or --for",
                     format_duration(survey.duration_ms).text, format_duration(survey.from_ms).text);
    }
    trace_free(&survey.trace);
    return status;
}
