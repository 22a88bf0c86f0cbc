/* folder.h: fills a cluster's folder. The caller holds its lock. */
#pragma once

#include "client/lib/local/cluster.h"
#include "common/os/trace/trace.h"

/* Fails unless the folder is empty, or holds only the start of a cluster whose making was cut short. */
int folder_check_room(const struct cluster *c, struct error *err);
/* Chooses ports, and writes each host's part of the trace and then the manifest. From there on, the folder
 * is a cluster and needs nothing from outside. */
int folder_create(struct cluster *c, const struct trace *trace, struct error *err);
/* Writes whatever certificates and configs are missing. */
int folder_complete(const struct cluster *c, struct error *err);
