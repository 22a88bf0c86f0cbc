/* fair.h: shares a limit out, so that whoever takes the most is the one to give way. */
#pragma once

#include "common/base/base.h"

/* The most that each may keep for all to fit in `total`, or UINT64_MAX if they fit as they are. It sorts
 * `sizes`. */
uint64_t fair_limit(uint64_t *sizes, size_t n, uint64_t total);
