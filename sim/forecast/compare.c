/* `ogive-sim forecast`: every forecaster in one rolling backtest on a trace's hosts. */
#include <stdio.h>

#include "common/api/host/forecast_json.h"
#include "common/api/json.h"
#include "common/os/table.h"
#include "sim/commands.h"
#include "sim/forecast/excerpt.h"

static void print_json(const struct misses *sums, size_t hosts, size_t origins)
{
    json_t *methods = json_object();
    for (size_t row = 0; row < FORECASTERS; row++)
        json_object_set_new(methods, forecaster_name(forecasters[row]), json_misses(&sums[row]));
    json_print(json_pack("{s:I, s:I, s:o}", "hosts", (json_int_t)hosts, "origins", (json_int_t)origins,
                         "methods", methods));
}

static void print_table(const struct misses *sums, size_t hosts, size_t origins)
{
    printf("Errors as shares of a host's size, from %zu origins on %zu host%s:\n\n", origins, hosts,
           plural(hosts));
    struct table t = table_start("METHOD >MAE >RMSE");
    for (size_t row = 0; row < FORECASTERS; row++) {
        table_add(&t, "%s", forecaster_name(forecasters[row]));
        table_add(&t, "%.3f%%", 100 * misses_mean(&sums[row]));
        table_add(&t, "%.3f%%", 100 * misses_root_mean_square(&sums[row]));
    }
    table_print(&t);
}

int cmd_forecast(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim forecast",
        "Forecasts the use of a trace's hosts from a row of origins, by every method, and compares their "
        "errors.",
        "  ogive-sim forecast TRACE --resource memory --for 4h\n",
    };
    SCOPED(excerpt_close) struct excerpt x = {0};
    enum resource r;
    int64_t for_ms, every_ms, refit_ms;
    bool json = false;
    const struct option options[] = {
        {.more = excerpt_options(&x, "16")},
        {"--resource", "NAME", parse_resource, &r, "Whose use to forecast", .fallback = "cpu"},
        {"--for", "DURATION", parse_period, &for_ms, "How far ahead; every slot up to it is judged",
         .fallback = "1h"},
        {"--every", "DURATION", parse_period, &every_ms, "Between origins", .fallback = "35m"},
        {"--refit", "DURATION", parse_period, &refit_ms, "Between fits", .fallback = "1d"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    if (excerpt_open(&x, r, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    int64_t slot_ms = x.trace.slot_s * SECOND_MS;
    struct rolling_plan plan = {x.first, (size_t)((every_ms - 1) / slot_ms + 1), (size_t)(refit_ms / slot_ms),
                                LESSER((size_t)((for_ms - 1) / slot_ms + 1), x.trace.n_slots - x.first)};
    struct misses sums[FORECASTERS] = {0};
    size_t origins = 0;
    for (size_t i = 0; i < x.n_hosts; i++) {
        SCOPED_FREE double *use = excerpt_use(&x, x.hosts[i], r);
        struct rolling backtest =
            rolling_run((struct curve){use, x.trace.n_slots, curve_day(slot_ms)}, &plan);
        for (size_t row = 0; row < FORECASTERS; row++)
            misses_add(&sums[row], &backtest, row, 1);
        origins += backtest.origins;
        rolling_free(&backtest);
    }
    if (origins)
        (json ? print_json : print_table)(sums, x.n_hosts, origins);
    return origins ? STATUS_DONE : complain(STATUS_USAGE, "those hosts have nothing after --from");
}
