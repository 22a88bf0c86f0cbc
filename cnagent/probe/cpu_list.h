/* cpu_list.h: the kernel's lists of CPUs. It is apart from procfs.h so that supervisors load no hwloc. */
#pragma once

#include <hwloc.h>

#include "common/base/error.h"

/* "0-3,8", or nothing. */
int cpu_list_parse(const char *text, hwloc_bitmap_t out, struct error *err);
