/* cpu.h: how a live host shares its CPU. Its own work comes first, then the holders of leases, and then jobs,
 * which run at the lowest priority. Within each of the last two, every thread gets an equal share, and what
 * one does not want goes to the others. */
#pragma once

#include "sim/world/runner.h"

/* In millicores, at this moment, for one of the plan's holders or for a process. */
uint64_t cpu_used_by(const struct machine *m, const void *user);
/* What it would get if it ran threads for that many millicores, had no limit, and wanted all there is. */
uint64_t cpu_open_to(const struct machine *m, const void *user, uint64_t millicores);
