/* prometheus.h: a trace from saved answers of Prometheus's /api/v1/query_range about node_exporter. */
#pragma once

#include "common/os/trace/trace.h"

/* The trace is in Unix time, with the query's step as its slot and a node for each instance, named without
 * its port. The files may split the data by metric, host or time. Free it with trace_free(); after an error
 * it is empty. */
int prometheus_read(const char *const *paths, size_t n_paths, struct trace *t, struct error *err);
