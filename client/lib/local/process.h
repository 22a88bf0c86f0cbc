/* process.h: daemons as processes: starting one, and telling how it is. */
#pragma once

#include "client/lib/local/cluster.h"

/* Looks beside this executable, then on PATH. */
int process_find_program(const char *name, struct path *out, struct error *err);
/* Starts `PROGRAM --config CONFIG` in a session of its own, with its output added to `log` and nothing else
 * of ours. Returns its pid, or -1. */
pid_t process_spawn(const char *program, const char *config, const char *log, struct error *err);

/* What a pid file says, or 0. It may be stale. */
pid_t process_recorded(const char *pid_file);
/* The process that holds the pid file's lock, or 0. This takes the lock for an instant, so it must not be
 * asked of a daemon that is about to take it. */
pid_t process_holding(const char *pid_file);

/* With its pid this names a process for good. 0 once it has ended, even if nobody has reaped it. */
uint64_t process_start_time(pid_t pid);
/* Whether it has a listening TCP socket. */
bool process_listens(pid_t pid);
