/* process.h: whose a process is. */
#pragma once

#include "cnagent/probe/tree.h"

/* 1 if it or one of its ancestors runs the program of this name, 0 if none does, and -1 if /proc does not
 * tell. */
int process_descends_from(struct tree *t, uint32_t pid, const char *program);
/* Whether it is in or below this cgroup, in any hierarchy. */
bool process_is_in_cgroup(struct tree *t, uint32_t pid, const char *path);
