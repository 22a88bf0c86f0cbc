/* health.h: the site as a whole, for alerts and metrics. No series is for one host. `core` is a struct
 * gateway. */
#pragma once

#include "gnaggd/core/state.h"

void health_alerts(const void *core, alert_list *out);
int health_check(const void *core, struct error *err);
void health_measure(const void *core, struct metrics *m);
