/* gauge.h: reads the signs that the owner wants the machine: the hour, the console, the power and pressure.
 */
#pragma once

#include "cnagent/owner/settings.h"

/* It starts as zeroes. */
struct owner_gauge {
    const struct owner_config *config;
    struct poller *poller; /* NULL if no rule needs it. */
    struct owner_signs signs;
    int64_t polled_ms;
    struct hours_outlook hours;
    uint32_t hours_then_minutes[HOURS_CHANGES_MAX];
    time_t hours_minute; /* That in which `hours` was worked out. */
};

/* The config must last until the next call. */
void owner_gauge_configure(struct owner_gauge *g, const struct owner_config *config);
struct owner_signs owner_gauge_read(struct owner_gauge *g);
void owner_gauge_free(struct owner_gauge *g);
