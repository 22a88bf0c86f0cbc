/* show.h: a forecast for people: on a terminal, and as a picture. */
#pragma once

#include "common/base/buf.h"
#include "common/method/forecast/prognosis.h"

/* `subject` is the host or the file. */
void prognosis_print(const struct prognosis *p, const char *subject);
/* Appends a whole SVG document. */
void prognosis_draw(const struct prognosis *p, const char *subject, struct buf *out);

/* What a plot covers: readings from `first` on, then the forecast, `n` steps in all. */
struct plot_frame {
    size_t first, n;
    double low, high; /* These two are never equal. */
};

struct plot_frame prognosis_frame(const struct prognosis *p);
/* A value or an error, to four digits or in its unit. */
struct phrase prognosis_figure(const struct prognosis *p, double value);
