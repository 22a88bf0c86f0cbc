#include <assert.h>
#include <math.h>

#include "common/base/alloc.h"
#include "common/base/buf.h"
#include "common/method/forecast/method.h"

enum {
    PAST_FORECASTS_LEAST = 4,
    PAST_FORECASTS_MAX = 96,
    PAST_FORECAST_WORK = 20000,
    REHEARSED_STEPS = 1024
};

const struct forecaster *const forecasters[FORECASTERS] = {
    &forecaster_ogive,  &forecaster_seasonal,      &forecaster_arima, &forecaster_lstm,
    &forecaster_critic, &forecaster_inverse_error, &forecaster_last,  &forecaster_yesterday};

struct forecast_fit {
    double floor;
    struct fitted {
        bool done;
        void *learnt;
        double weights[FORECAST_PARTS_MAX];
    } of[FORECASTERS];
};

const char *forecaster_name(const struct forecaster *method)
{
    return method->name;
}

int parse_forecaster(const char *text, void *out, struct error *err)
{
    SCOPED(buf_free) struct buf known = {0};
    const struct forecaster *found = NULL;
    for (size_t i = 0; i < FORECASTERS; i++) {
        found = text_equal(text, forecasters[i]->name) ? forecasters[i] : found;
        buf_separate(&known, ", ");
        buf_printf(&known, "%s", forecasters[i]->name);
    }
    if (found)
        *(const struct forecaster **)out = found;
    else
        error_format(err, "'%s' is not a forecaster; choose one of %s", text, buf_text(&known));
    return found ? 0 : -1;
}

static size_t row_of(const struct forecaster *method)
{
    size_t row = 0;
    while (row + 1 < FORECASTERS && forecasters[row] != method)
        row++;
    assert(forecasters[row] == method);
    return row;
}

static size_t count_parts(const struct forecaster *method)
{
    size_t n = 0;
    while (n < FORECAST_PARTS_MAX && method->parts[n])
        n++;
    return n;
}

bool forecaster_uses(const struct forecaster *method, const struct forecaster *part)
{
    for (size_t i = 0; i < count_parts(method); i++)
        if (method->parts[i] == part)
            return true;
    return method == part && !method->weigh;
}

static void fit_model(struct forecast_fit *fit, const struct forecaster *model, struct curve past,
                      size_t horizon)
{
    struct fitted *f = &fit->of[row_of(model)];
    if (!f->done && model->fit && past.n)
        f->learnt = model->fit(past, horizon);
    f->done = true;
}

/* Adds `weight` times the model's forecast to `out`. */
static void add_model(const struct forecast_fit *fit, const struct forecaster *model, double weight,
                      struct curve past, size_t horizon, double *out)
{
    size_t silent;
    past = curve_trim(past, &silent);
    double last = past.n ? past.values[past.n - 1] : NAN;
    /* Gaps at the end are steps to forecast first. */
    silent = LESSER(silent, FORECAST_HORIZON_MAX);
    SCOPED_FREE double *said = alloc_array(silent + horizon, sizeof *said);
    const void *learnt = forecast_learnt(fit, model);
    bool speaks = past.n && (learnt || !model->fit);
    if (speaks)
        model->predict(learnt, past, silent + horizon, said);
    for (size_t i = 0; i < horizon; i++) {
        double value = speaks && isfinite(said[silent + i]) ? said[silent + i] : last;
        out[i] += weight * (value < fit->floor ? fit->floor : value);
    }
}

/* From origins spread over the later half at most, and from fewer when each takes long. */
static struct past_forecast rehearse(const struct forecast_fit *fit, const struct forecaster *method,
                                     struct curve past, size_t horizon)
{
    size_t span = LESSER(past.n / 2, GREATER(REHEARSED_STEPS, 2 * horizon));
    size_t affordable = GREATER(PAST_FORECAST_WORK / horizon, PAST_FORECASTS_LEAST);
    size_t origins = LESSER(LESSER(span, PAST_FORECASTS_MAX), affordable);
    struct past_forecast r = {count_parts(method), .truth = alloc_array(origins * horizon, sizeof(double))};
    for (size_t part = 0; part < r.parts; part++)
        r.said[part] = alloc_array(origins * horizon, sizeof(double));
    for (size_t i = 0; i < origins; i++) {
        size_t at = past.n - span + i * span / origins, ahead = LESSER(horizon, past.n - at), first = r.n;
        if (isnan(past.values[at - 1]))
            continue;
        for (size_t part = 0; part < r.parts; part++) {
            for (size_t h = 0; h < ahead; h++)
                r.said[part][first + h] = 0;
            add_model(fit, method->parts[part], 1, curve_first(past, at), ahead, r.said[part] + first);
        }
        for (size_t h = 0; h < ahead; h++) {
            if (isnan(past.values[at + h]))
                continue;
            for (size_t part = 0; part < r.parts; part++)
                r.said[part][r.n] = r.said[part][first + h];
            r.truth[r.n++] = past.values[at + h];
        }
    }
    return r;
}

double past_forecast_error(const struct past_forecast *r, size_t part)
{
    double sum = 0;
    for (size_t i = 0; i < r->n; i++)
        sum += fabs(r->said[part][i] - r->truth[i]);
    return sum / (double)r->n;
}

static void fit_combination(struct forecast_fit *fit, const struct forecaster *method, struct curve past,
                            size_t horizon)
{
    struct fitted *f = &fit->of[row_of(method)];
    for (size_t part = 0; part < count_parts(method); part++)
        fit_model(fit, method->parts[part], past, horizon);
    struct past_forecast r = rehearse(fit, method, past, horizon);
    if (r.n)
        method->weigh(&r, f->weights);
    double sum = 0;
    for (size_t part = 0; part < r.parts; part++) {
        sum += f->weights[part];
        free(r.said[part]);
    }
    free(r.truth);
    for (size_t part = 0; part < r.parts; part++)
        f->weights[part] = sum > 0 && isfinite(sum) ? f->weights[part] / sum : 1 / (double)r.parts;
    f->done = true;
}

struct forecast_fit *forecast_fit(const struct forecaster *method, struct curve past, size_t horizon)
{
    struct forecast_fit *fit = alloc_array(1, sizeof *fit);
    past = curve_trim(past, NULL);
    horizon = GREATER(horizon, 1);
    for (size_t i = 0; i < past.n; i++)
        fit->floor = past.values[i] < 0 ? -INFINITY : fit->floor;
    for (size_t i = 0; i < FORECASTERS; i++)
        if (!method || method == forecasters[i])
            (forecasters[i]->weigh ? fit_combination : fit_model)(fit, forecasters[i], past, horizon);
    return fit;
}

void forecast_fit_free(struct forecast_fit *fit)
{
    for (size_t i = 0; fit && i < FORECASTERS; i++)
        if (fit->of[i].learnt)
            forecasters[i]->release(fit->of[i].learnt);
    free(fit);
}

const void *forecast_learnt(const struct forecast_fit *fit, const struct forecaster *method)
{
    assert(fit->of[row_of(method)].done);
    return fit->of[row_of(method)].learnt;
}

double forecast_weight(const struct forecast_fit *fit, const struct forecaster *method,
                       const struct forecaster *part)
{
    for (size_t i = 0; i < count_parts(method); i++)
        if (method->parts[i] == part)
            return fit->of[row_of(method)].weights[i];
    return forecaster_uses(method, part);
}

void forecast_predict(const struct forecast_fit *fit, const struct forecaster *method, struct curve past,
                      size_t horizon, double *out)
{
    assert(fit->of[row_of(method)].done);
    for (size_t i = 0; i < horizon; i++)
        out[i] = 0;
    for (size_t i = 0; i < FORECASTERS; i++) {
        double weight = forecast_weight(fit, method, forecasters[i]);
        if (weight > 0)
            add_model(fit, forecasters[i], weight, past, horizon, out);
    }
}
