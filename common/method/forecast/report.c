#include "common/method/forecast/report.h"

#include <math.h>

#include "common/method/forecast/interval.h"
#include "common/method/forecast/method.h"

enum { VALUES_LEAST = 4, LEAD_IN_LEAST = 48 };

static void add_interval(struct forecast_report *p, const struct rolling *backtest, struct curve c)
{
    double least = 0, most = p->readings->most;
    for (size_t i = 0; i < c.n; i++)
        least = c.values[i] < 0 ? -INFINITY : least;
    interval_measure(backtest, p->chosen, c, p->terms.level, p->terms.horizon, p->low, p->high);
    for (size_t h = 0; h < p->terms.horizon; h++) {
        p->forecast[h] = fmin(p->forecast[h], most);
        p->low[h] = fmax(p->forecast[h] - p->low[h], least);
        p->high[h] = fmin(p->forecast[h] + p->high[h], most);
    }
}

static void add_remarks(struct forecast_report *p, struct curve c)
{
    size_t gaps = c.n - curve_known(c);
    struct remarks *r = &p->remarks;
    if (gaps)
        remarks_add(r, phrase_of("%zu of %zu steps have no value. They are gaps, not zeros.", gaps, c.n));
    if (curve_deviation(c) <= 0)
        remarks_add(r, phrase_of("The series is constant, so it says nothing of how it might vary."));
    else if (!p->origins)
        remarks_add(r,
                    phrase_of("The series is too short for a backtest, so the interval is a random walk's."));
    else if (p->leads < p->terms.horizon)
        remarks_add(r, phrase_of("The series is short for this horizon: only %zu steps ahead are backtested.",
                                 p->leads));
}

int forecast_report_make(const struct readings *r, struct forecast_report_terms terms,
                         struct forecast_report *out, struct error *err)
{
    struct curve c = readings_curve(r);
    *out = (struct forecast_report){r, terms, .remarks = r->remarks};
    size_t known = curve_known(c);
    if (known < VALUES_LEAST)
        return error_set(err, "the series is too short: it has %zu value%s, and a forecast needs at least %d",
                         known, plural(known), VALUES_LEAST);
    struct forecast_fit *fit = forecast_fit(NULL, c, terms.horizon);
    out->forecast = alloc_array(3 * terms.horizon, sizeof(double));
    out->low = out->forecast + terms.horizon;
    out->high = out->low + terms.horizon;
    forecast_predict(fit, terms.method, c, terms.horizon, out->forecast);
    const struct arima *arima = forecast_learnt(fit, &forecaster_arima);
    out->arima = arima ? *arima : (struct arima){.d = 1, .aic = NAN, .residuals = {0, NAN, NAN}};

    struct rolling_plan plan;
    struct rolling backtest =
        rolling_plan_for(c, terms.horizon, &plan) ? rolling_run(c, &plan) : (struct rolling){0};
    for (size_t row = 0; row < FORECASTERS; row++) {
        out->chosen = forecasters[row] == terms.method ? row : out->chosen;
        misses_add(&out->misses[row], &backtest, row, 1);
        for (size_t part = 0; part < FORECASTERS; part++)
            out->weights[row][part] = forecast_weight(fit, forecasters[row], forecasters[part]);
    }
    out->origins = out->misses[0].n > 0 ? backtest.origins : 0;
    out->leads = out->origins ? backtest.horizon : 0;
    add_interval(out, &backtest, c);
    add_remarks(out, c);
    rolling_free(&backtest);
    forecast_fit_free(fit);
    return 0;
}

void forecast_report_free(struct forecast_report *p)
{
    free(p->forecast);
    *p = (struct forecast_report){0};
}

size_t forecast_report_lead_in(const struct forecast_report *p)
{
    return LESSER(p->readings->n, GREATER(3 * p->terms.horizon, LEAD_IN_LEAST));
}
