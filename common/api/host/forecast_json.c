#include "common/api/host/forecast_json.h"

enum { HISTORY_SHOWN_MAX = 2880 };

json_t *json_figures(const double *values, size_t n)
{
    json_t *list = json_array();
    for (size_t i = 0; i < n; i++)
        json_array_append_new(list, json_figure(values[i]));
    return list;
}

static json_t *json_order(const struct arima *m)
{
    return json_pack("[i, i, i]", (int)m->arma.p, (int)m->d, (int)m->arma.q);
}

json_t *json_arima(const struct arima *m)
{
    const struct arma *a = &m->arma;
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:{s:i, s:o, s:o}}", "order", json_order(m), "ar",
                     json_figures(a->ar, a->p), "ma", json_figures(a->ma, a->q), "mean", json_figure(a->mean),
                     "variance", json_figure(a->variance), "log_likelihood", json_figure(a->log_likelihood),
                     "aic", json_figure(m->aic), "ljung_box", "lags", (int)m->residuals.lags, "q",
                     json_figure(m->residuals.q), "p", json_figure(m->residuals.p));
}

json_t *json_misses(const struct misses *m)
{
    return json_pack("{s:o, s:o}", "mae", json_figure(misses_mean(m)), "rmse",
                     json_figure(misses_root_mean_square(m)));
}

static json_t *json_weights(const struct forecast_report *p, size_t row)
{
    json_t *weights = json_object();
    for (size_t part = 0; part < FORECASTERS; part++)
        if (forecaster_uses(forecasters[row], forecasters[part]))
            json_object_set_new(weights, forecaster_name(forecasters[part]),
                                json_figure(p->weights[row][part]));
    return weights;
}

static json_t *json_backtest(const struct forecast_report *p)
{
    json_t *methods = json_object();
    for (size_t row = 0; row < FORECASTERS; row++) {
        json_t *each = json_misses(&p->misses[row]);
        json_object_set_new(each, "weights", json_weights(p, row));
        json_object_set_new(methods, forecaster_name(forecasters[row]), each);
    }
    return json_pack("{s:i, s:i, s:o}", "origins", (int)p->origins, "horizon", (int)p->leads, "methods",
                     methods);
}

static json_t *json_history(const struct forecast_report *p)
{
    struct curve all = readings_curve(p->readings);
    size_t wanted = GREATER(forecast_report_lead_in(p), all.day);
    struct curve shown = curve_last(all, LESSER(wanted, HISTORY_SHOWN_MAX));
    return json_pack("{s:o, s:o}", "start", json_figure(readings_time(p->readings, all.n - shown.n)),
                     "values", json_figures(shown.values, shown.n));
}

json_t *json_forecast(const struct forecast_report *p, const char *site, const char *host)
{
    const struct readings *r = p->readings;
    size_t n = p->terms.horizon;
    json_t *notes = json_array();
    for (size_t i = 0; i < p->remarks.n; i++)
        json_array_append_new(notes, json_string(p->remarks.items[i].text));
    return json_pack("{s:b, s:s*, s:s*, s:s, s:s?, s:o, s:s, s:o, s:o, s:o, s:{s:o, s:o, s:o}, s:o, s:o, "
                     "s:o, s:o, s:I, s:I, s:o, s:o}",
                     "ok", true, "site", site, "host", host, "name", r->name, "unit",
                     *r->unit ? r->unit : NULL, "total", json_figure(r->most), "method",
                     forecaster_name(p->terms.method), "start", json_figure(readings_time(r, r->n)), "step",
                     json_figure(r->step_s), "forecast", json_figures(p->forecast, n), "interval", "level",
                     json_figure(p->terms.level), "low", json_figures(p->low, n), "high",
                     json_figures(p->high, n), "order", json_order(&p->arima), "weights",
                     json_weights(p, p->chosen), "arima", json_arima(&p->arima), "backtest", json_backtest(p),
                     "steps", (json_int_t)r->n, "gaps", (json_int_t)(r->n - curve_known(readings_curve(r))),
                     "history", json_history(p), "notes", notes);
}
