/* surprises.h: how far above a forecast the truth has been, in units of the forecast's mean error. Old errors
 * fade. Zero has seen none, and then a cautious guess answers. */
#pragma once

#include "common/method/scaler/keeper.h"

enum { SURPRISE_EDGES = 64 };

struct surprises {
    double above[SURPRISE_EDGES], all; /* Fading counts. */
};

void surprises_add(struct surprises *s, double error);
/* The chance of an error above this one. */
double surprises_chance(const struct surprises *s, double error);
/* The error that is passed with this chance. */
double surprises_margin(const struct surprises *s, double chance);
void surprises_keep(struct surprises *s, struct keeper *k);
