/* report.h: what the sweeps found, for people and for scripts. */
#pragma once

#include "sim/scalers/sweep.h"

struct scaling_report {
    const struct rates *rates;
    const struct sweep *sweeps;
    size_t n;
    bool resizes;
};

void scaling_print_text(const struct scaling_report *r);
void scaling_print_json(const struct scaling_report *r);
void scaling_print_chart(const struct scaling_report *r);
void scaling_write_svg(const struct scaling_report *r, struct buf *out);
