/* launch.h: starts those members of a cluster that are not running. The caller holds its lock. */
#pragma once

#include "client/lib/local/cluster.h"
#include "common/base/buf.h"

struct launch {
    struct cluster *cluster;
    struct child *children; /* One for each member. */
    struct path programs[ROLE_COUNT];
    size_t started;
    struct buf log_tail; /* After a failure: the end of the log of a daemon that died, if one did. */
};

/* Finds the programs, and touches nothing. */
int launch_prepare(struct launch *l, struct error *err);
/* Returns when every member runs and requests can be served. If that fails or a signal interrupts it, and
 * none was running before, it stops them again. */
int launch_run(struct launch *l, struct cluster *c, struct error *err);
void launch_free(struct launch *l);
