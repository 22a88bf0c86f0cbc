/* forecast_errors.h: how far above a forecast the truth has been, in units of the forecast's mean error. Old
 * errors fade. Zero has seen none, and then a cautious guess answers. */
#pragma once

#include "common/method/scaler/serializer.h"

enum { SURPRISE_EDGES = 64 };

struct forecast_errors {
    double above[SURPRISE_EDGES], all; /* Fading counts. */
};

void forecast_errors_add(struct forecast_errors *s, double error);
/* The chance of an error above this one. */
double forecast_errors_chance(const struct forecast_errors *s, double error);
/* The error that is passed with this chance. */
double forecast_errors_margin(const struct forecast_errors *s, double chance);
void forecast_errors_keep(struct forecast_errors *s, struct serializer *k);
