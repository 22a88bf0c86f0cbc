/* watts.h: fits a host's idle and peak watts to what RAPL says that its processors and memory draw. */
#pragma once

#include "common/model/hardware.h"

enum { WATTS_BANDS = 20 };

/* Readings by how busy the CPUs were, so that days of idling do not outweigh an hour of work. Zero is empty.
 */
struct watts_fit {
    struct {
        double busy, watts, weight;
    } bands[WATTS_BANDS];
};

/* `busy` is a share of all CPUs. */
void watts_fit_add(struct watts_fit *fit, double busy, double watts);
/* The line's two ends. False until the host has been seen at loads far enough apart, and for readings that
 * lie on no rising line. */
bool watts_fit_solve(const struct watts_fit *fit, double *idle_watts, double *peak_watts);

struct watts_gauge;
/* `root` holds proc/ and sys/, or is NULL. NULL where RAPL is missing, or any of its counters is unreadable.
 */
struct watts_gauge *watts_gauge_create(const char *root);
void watts_gauge_destroy(struct watts_gauge *g);
/* Call it at any rate. Returns the fit so far, or NULL. That changes only when a figure has moved by 5%. */
const struct hardware *watts_gauge_read(struct watts_gauge *g);
