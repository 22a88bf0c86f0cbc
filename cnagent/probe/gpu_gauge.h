/* gpu_gauge.h: the use of a host's GPUs. A driver can block for ever, so a poller asks. */
#pragma once

#include "cnagent/probe/gpus.h"

struct gpu_gauge;
/* Measures those of the list that are in the mask, which is not empty, and waits at most `wait_s` for the
 * first answer. `root` holds proc/ and sys/, and is NULL for this machine. */
struct gpu_gauge *gpu_gauge_create(const struct gpu_list *l, uint64_t mask, const char *root, int wait_s,
                                   struct error *err);
/* Takes NULL. */
void gpu_gauge_destroy(struct gpu_gauge *g);
/* The last readings, by number and until the next call; it asks for new ones. It also gives the list the
 * UUIDs that only a driver could tell. The time is monotonic. */
struct gpu_reading *gpu_gauge_read(struct gpu_gauge *g, double now_s, struct gpu_list *l);
