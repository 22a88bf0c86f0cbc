/* forecast_json.h: a forecast as JSON, with the history that a plot of it needs. */
#pragma once

#include "common/api/json.h"
#include "common/method/forecast/report.h"

/* `site` and `host` are NULL for a file. */
json_t *json_forecast(const struct forecast_report *p, const char *site, const char *host);
json_t *json_arima(const struct arima *m);
/* An array, with null for a gap. */
json_t *json_figures(const double *values, size_t n);
json_t *json_misses(const struct misses *m);
