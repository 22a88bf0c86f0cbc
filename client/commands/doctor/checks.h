/* checks.h: the parts of `ogive doctor`. None changes anything. */
#pragma once

#include "client/commands/doctor/findings.h"
#include "common/os/config/address.h"
#include "common/os/tls.h"

/* As much of a config as the doctor needs, whichever program's it is. */
struct checked_config {
    const char *program;
    enum role role; /* ROLE_USER for any client. */
    struct config file;
    char site[NAME_SIZE];
    struct tls_settings tls_settings;
    LIST(struct address) dial, parents;
    struct address listen;
    const char *state_dir;
    bool runs_jobs;
    struct tls *tls;
};

/* credentials.c. Sets `p->tls`, and returns whether it is worth connecting. */
bool check_credentials(struct findings *f, struct checked_config *p);

/* reach.c */
/* Each address that it dials, and the clock there. Returns whether any answered. */
bool check_reach(struct findings *f, const struct checked_config *p);
void check_sites(struct findings *f, const struct checked_config *client);

/* machine.c */
void check_daemon_config(struct findings *f, const struct checked_config *p);
void check_running(struct findings *f, const struct checked_config *p);
/* `root` is "" for this machine's own /sys and /run. */
void check_cgroups(struct findings *f, const char *root, bool runs_jobs);
