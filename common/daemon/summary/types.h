/* types.h: fits the hardware types of a site or a region into its announcement. */
#pragma once

#include "common/base/arena.h"
#include "common/model/announcement.h"

/* Sets the types of `a`, within a part of `max_bytes`. Those that are most alike are put together first, so
 * that thrifty hardware stays in sight. Returns about how many bytes they take. */
size_t types_announce(const struct hardware_type *types, size_t n, size_t max_bytes, struct announcement *a,
                      struct arena *arena);
