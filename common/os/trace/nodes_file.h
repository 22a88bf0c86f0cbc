/* nodes_file.h: reads a trace's nodes.csv. */
#pragma once

#include "common/os/trace/trace.h"

/* What the numbers of usage.csv are. */
enum util_unit { UTIL_UNSTATED, UTIL_PERCENT, UTIL_SHARE };

/* Sets the nodes, without slots. Sets `slot_s` and `origin_s` to what the file says, else to 0 and -1. */
int nodes_file_read(const char *path, struct trace *t, enum util_unit *unit, struct error *err);
