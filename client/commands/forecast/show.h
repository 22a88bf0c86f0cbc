/* show.h: a forecast for people: on a terminal, and as a picture. */
#pragma once

#include "common/base/buf.h"
#include "common/method/forecast/report.h"

/* `subject` is the host or the file. */
void forecast_report_print(const struct forecast_report *p, const char *subject);
/* Appends a whole SVG document. */
void forecast_report_draw(const struct forecast_report *p, const char *subject, struct buf *out);

/* What a plot covers: readings from `first` on, then the forecast, `n` steps in all. */
struct plot_frame {
    size_t first, n;
    double low, high; /* These two are never equal. */
};

struct plot_frame forecast_report_frame(const struct forecast_report *p);
/* A value or an error, to four digits or in its unit. */
struct phrase forecast_report_figure(const struct forecast_report *p, double value);
