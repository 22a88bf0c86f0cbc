/* stop.h: ends processes, with SIGTERM and then SIGKILL. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"
#include "common/base/vec.h"

typedef VEC(pid_t) pid_list;

/* Sends SIGTERM, to the last first, and SIGKILL once none has ended for ten seconds. Returns when all are
 * gone, with how many it had to kill, or -1. */
int stop_processes(const pid_list *pids, struct error *err);
