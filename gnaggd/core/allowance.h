/* allowance.h: quotas over time. A quota limits what is held at once, so a lease counts only against those
 * that it overlaps. */
#pragma once

#include "gnaggd/core/site_state.h"

/* On how many more hosts `owner` may have `each` for the time of `window`, up to COUNT_MAX. */
uint32_t allowance_hosts(const struct site_view *v, const char *owner, struct usage each,
                         const struct demand *window, bool with_asked);
