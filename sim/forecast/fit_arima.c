/* `ogive-sim arima`: one model's coefficients and forecasts, to set beside another program's. */
#include <string.h>

#include "common/api/host/forecast_json.h"
#include "common/api/host/series_file.h"
#include "common/api/json.h"
#include "common/os/args.h"
#include "common/os/clock.h"
#include "sim/commands.h"

static int parse_order(const char *text, void *out, struct error *err)
{
    static const size_t most[] = {ARMA_ORDER_MAX, ARIMA_DIFFERENCES_MAX, ARMA_ORDER_MAX};
    size_t parts[LENGTH(most)];
    bool good = strlen(text) == 5 && text[1] == ',' && text[3] == ',';
    for (size_t i = 0; good && i < LENGTH(most); i++) {
        parts[i] = (size_t)(text[2 * i] - '0');
        good = parts[i] <= most[i];
    }
    if (!good)
        return error_set(err, "'%s' is not P,D,Q with P and Q up to %zu and D up to %zu", text, most[0],
                         most[1]);
    *(struct arima_order *)out = (struct arima_order){parts[0], parts[1], parts[2]};
    return 0;
}

static int fit_and_print(struct curve c, struct arima_order order, size_t horizon)
{
    struct arima m;
    double start = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    if (!(order.d == SIZE_MAX ? arima_choose(c, &m) : arima_fit(c, order, &m)))
        return complain(STATUS_USAGE, "the series is too short for that model");
    double seconds = clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - start,
           *ahead = alloc_array(horizon, sizeof *ahead);
    arima_predict(&m, c, horizon, ahead);
    json_t *o = json_arima(&m);
    json_object_set_new(o, "forecast", json_figures(ahead, horizon));
    json_object_set_new(o, "cpu_seconds", json_figure(seconds));
    json_print(o);
    free(ahead);
    return STATUS_DONE;
}

int cmd_arima(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim arima",
        "Fits ARIMA by exact likelihood, and prints the model, its forecasts and the fit's time as JSON.",
        "  ogive-sim arima series.csv --order 1,1,2\n",
    };
    const char *path = NULL;
    struct arima_order order = {.d = SIZE_MAX};
    uint32_t horizon;
    bool json = false;
    const struct option options[] = {
        {"FILE", NULL, parse_text, &path, "A series, as for 'ogive forecast --csv'", .required = true},
        {"--order", "P,D,Q", parse_order, &order, .help = "By default it is chosen from the series"},
        {"--horizon", "N", parse_count, &horizon, "Steps to forecast", .fallback = "12"},
        {"--json", .out = &json, .help = "It prints JSON in any case"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    if (horizon > FORECAST_HORIZON_MAX)
        return complain(STATUS_USAGE, "--horizon is at most %d", FORECAST_HORIZON_MAX);
    SCOPED(readings_free) struct readings r = {0};
    struct error err;
    return series_file_read(path, NULL, NULL, &r, &err) < 0
               ? complain(STATUS_USAGE, "%s", err.text)
               : fit_and_print(readings_curve(&r), order, horizon);
}
