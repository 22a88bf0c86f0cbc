/* cgroup.h: one cgroup, and those above it, in whichever hierarchy has each controller; and whose
 * a process is. */
#pragma once

#include "cnagent/probe/mounts.h"
#include "cnagent/probe/tree.h"

enum controller {
    CONTROLLER_CPUSET,
    CONTROLLER_CPU,
    CONTROLLER_CPUACCT,
    CONTROLLER_MEMORY,
    CONTROLLER_UNIFIED, /* Version 2 counts CPU time even when version 1 holds every controller. */
    CONTROLLER_COUNT,
};

struct cgroup_level {
    char *path;   /* Within the hierarchy. */
    char *folder; /* Under the mount. */
};

/* From the cgroup itself up to the top of the mount. Empty when the controller is not mounted. */
struct cgroup_chain {
    bool v2;
    VEC(struct cgroup_level) levels;
};

struct cgroup {
    char *path; /* In one spelling; NULL unless it was located by a path. */
    struct cgroup_chain of[CONTROLLER_COUNT];
};

/* `which` is NULL for the top of each mount, "self", or a path, which must exist. Free `out` either way. */
int cgroup_locate(struct tree *t, const mount_table *mounts, const char *which, struct cgroup *out,
                  struct error *err);
void cgroup_free(struct cgroup *c);
/* Fails if one that was located by a path has gone. */
int cgroup_check_exists(struct tree *t, const struct cgroup *c, struct error *err);

/* 1 if the process or one of its ancestors runs the program of this name, 0 if none does, and -1 if /proc
 * does not tell. */
int process_descends_from(struct tree *t, uint32_t pid, const char *program);
/* Whether the process is in or below this cgroup, in any hierarchy. */
bool process_is_in_cgroup(struct tree *t, uint32_t pid, const char *path);
