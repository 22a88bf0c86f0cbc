/* rundir.h: the folder STATE_DIR/runs, with a folder for each run. */
#pragma once

#include "cnagent/runner/runfile.h"

struct rundir {
    char *state_dir, *path;
    int fd; /* -1 while the folder does not exist. */
    uint64_t boot_id;
    bool boot_noted, rebooted;
};

/* Set the paths and the boot first. */
int rundir_open(struct rundir *d, struct error *err);
/* Call it before a launch. */
int rundir_prepare(struct rundir *d, struct error *err);
bool rundir_is_name(const char *name);
void rundir_remove(const struct rundir *d, const char *name);

/* These return -1 with errno. The first is runfile_read(), and the others give a descriptor. */
int rundir_read(const struct rundir *d, const char *name, struct run_status *status, struct run_plan *plan,
                struct error *err);
int rundir_enter(const struct rundir *d, const char *name);
int rundir_listen(const struct rundir *d, const char *name);
int rundir_connect(const struct rundir *d, const char *name);
