#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/commands/forecast/show.h"
#include "common/os/table.h"

enum { PLOT_COLUMNS = 66, PLOT_ROWS = 13, STEPS_LISTED = 24 };

struct plot_frame forecast_report_frame(const struct forecast_report *p)
{
    const struct readings *r = p->readings;
    size_t lead_in = forecast_report_lead_in(p);
    struct plot_frame f = {r->n - lead_in, lead_in + p->terms.horizon, INFINITY, -INFINITY};
    for (size_t i = f.first; i < f.first + f.n; i++) {
        f.low = fmin(f.low, i < r->n ? r->values[i] : p->low[i - r->n]);
        f.high = fmax(f.high, i < r->n ? r->values[i] : p->high[i - r->n]);
    }
    if (f.high - f.low <= 1e-9 * fabs(f.high)) {
        double room = f.high != 0 ? fabs(f.high) / 2 : 1;
        f.low -= f.high != 0 ? room : 0;
        f.high += room;
    }
    return f;
}

struct phrase forecast_report_figure(const struct forecast_report *p, double value)
{
    if (isnan(value))
        return phrase_of("-");
    if (text_equal(p->readings->unit, "bytes"))
        return format_bytes((uint64_t)fmax(value, 0));
    if (text_equal(p->readings->unit, "bit/s"))
        return format_bitrate((uint64_t)fmax(value, 0));
    return fabs(value) >= 1e4 && fabs(value) < 1e12 ? phrase_of("%.0f", value) : phrase_of("%.4g", value);
}

static size_t row_of(const struct plot_frame *f, double value)
{
    return (size_t)lround((f->high - value) / (f->high - f->low) * (PLOT_ROWS - 1));
}

static void print_plot(const struct forecast_report *p)
{
    const struct readings *r = p->readings;
    struct plot_frame f = forecast_report_frame(p);
    size_t columns = LESSER(f.n, PLOT_COLUMNS);
    char cells[PLOT_ROWS][PLOT_COLUMNS];
    memset(cells, ' ', sizeof cells);
    for (size_t i = f.first; i < f.first + f.n; i++) {
        size_t column = (i - f.first) * columns / f.n, h = i - r->n;
        if (i < r->n && !isnan(r->values[i]))
            cells[row_of(&f, r->values[i])][column] = '*';
        if (i < r->n)
            continue;
        for (size_t row = row_of(&f, p->high[h]); row <= row_of(&f, p->low[h]); row++)
            if (cells[row][column] == ' ')
                cells[row][column] = ':';
        cells[row_of(&f, p->forecast[h])][column] = 'o';
    }
    for (size_t row = 0; row < PLOT_ROWS; row++) {
        double value = f.high - (f.high - f.low) * (double)row / (PLOT_ROWS - 1);
        size_t used = columns;
        while (used && cells[row][used - 1] == ' ')
            used--;
        printf("%10s |%.*s\n", row % 4 ? "" : forecast_report_figure(p, value).text, (int)used, cells[row]);
    }
    memset(cells[0], '-', sizeof cells[0]);
    struct phrase from = readings_time_shown(r, f.first), to = readings_time_shown(r, f.first + f.n - 1);
    printf("%10s +%.*s\n%12s%s %*s\n", "", (int)columns, cells[0], "", from.text,
           (int)less_or_zero(columns, strlen(from.text) + 1), to.text);
    printf("%12s* history   o forecast   : %s interval\n\n", "", format_share(p->terms.level).text);
}

/* When there are many steps it prints evenly spread ones, including the first and the last. */
static void print_steps(const struct forecast_report *p)
{
    struct table t = table_start(p->readings->dated ? ">STEP TIME-UTC >FORECAST >LOW >HIGH"
                                                    : ">STEP TIME >FORECAST >LOW >HIGH");
    size_t stride = (p->terms.horizon - 1) / STEPS_LISTED + 1;
    for (size_t h = 0; h < p->terms.horizon; h++) {
        if (h && (h + 1) % stride && h + 1 < p->terms.horizon)
            continue;
        table_add(&t, "%zu", h + 1);
        TABLE_ADD_TEXTS(&t, readings_time_shown(p->readings, p->readings->n + h).text,
                        forecast_report_figure(p, p->forecast[h]).text,
                        forecast_report_figure(p, p->low[h]).text,
                        forecast_report_figure(p, p->high[h]).text);
    }
    table_print(&t);
}

static void describe_model(const struct forecast_report *p, size_t row, struct buf *out)
{
    const struct arima *m = &p->arima;
    if (forecasters[row] == &forecaster_arima) {
        buf_printf(out, "(%zu,%zu,%zu)", m->arma.p, m->d, m->arma.q);
        if (m->residuals.lags)
            buf_printf(out, "; its residuals %s (Ljung-Box p = %.2f)",
                       m->residuals.p < 0.05 ? "keep a pattern" : "pass as noise", m->residuals.p);
    }
    for (size_t part = 0; part < FORECASTERS; part++) {
        if (part != row && forecaster_uses(forecasters[row], forecasters[part])) {
            buf_separate(out, " + ");
            buf_printf(out, "%.2f %s", p->weights[row][part], forecaster_name(forecasters[part]));
        }
    }
}

static void print_backtest(const struct forecast_report *p)
{
    if (p->origins)
        printf("\nErrors on a rolling backtest, from %zu origins and up to %zu step%s ahead:\n", p->origins,
               p->leads, plural(p->leads));
    putchar('\n');
    struct table t = table_start("METHOD >MAE >RMSE MODEL");
    for (size_t row = 0; row < FORECASTERS; row++) {
        SCOPED(buf_free) struct buf model = {0};
        describe_model(p, row, &model);
        table_add(&t, "%s", forecaster_name(forecasters[row]));
        table_colour(&t, row == p->chosen ? COLOUR_GOOD : COLOUR_NONE);
        TABLE_ADD_TEXTS(&t, forecast_report_figure(p, misses_mean(&p->misses[row])).text,
                        forecast_report_figure(p, misses_root_mean_square(&p->misses[row])).text,
                        buf_text(&model));
    }
    table_print(&t);
}

void forecast_report_print(const struct forecast_report *p, const char *subject)
{
    const struct readings *r = p->readings;
    printf("%s: %s%s, %zu step%s of %s ahead, by the method %s.\n\n", subject, r->name,
           isfinite(r->most) ? phrase_of(" out of %s", forecast_report_figure(p, r->most).text).text : "",
           p->terms.horizon, plural(p->terms.horizon), readings_step_shown(r).text,
           forecaster_name(p->terms.method));
    print_plot(p);
    print_steps(p);
    print_backtest(p);
    for (size_t i = 0; i < p->remarks.n; i++)
        printf("%s%s\n", i ? "" : "\n", p->remarks.items[i].text);
}
