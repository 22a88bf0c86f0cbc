/* rig.h: a real scheduler and gateway, as children of this process, in a folder that is removed afterwards.
 */
#pragma once

#include "client/lib/local/cluster.h"
#include "common/os/tls.h"

enum rig_daemon { RIG_SCHEDULER, RIG_GATEWAY, RIG_DAEMONS };

/* Zero has nothing to close. */
struct rig {
    struct cluster cluster;
    struct phrase addresses[RIG_DAEMONS];
    pid_t pids[RIG_DAEMONS];
    struct tls *tls; /* An admin's. */
    struct issuer *ca;
};

/* Makes its folder under `parent`, and starts both. */
int rig_open(struct rig *r, const char *parent, uint32_t hosts, struct error *err);
/* Kills it outright, and starts it again. */
int rig_restart(struct rig *r, enum rig_daemon which, struct error *err);
/* Fails, with the end of its log, if a daemon has ended. */
int rig_check(struct rig *r, struct error *err);
/* A certificate for `who`, of the admin's key. NULL on failure. */
X509 *rig_certify(const struct rig *r, const struct identity *who, struct error *err);
void rig_close(struct rig *r);

/* Runs a program that cannot outlive this one. Its output goes to `output`. Returns its pid, or -1. */
pid_t rig_spawn(char *const *argv, int output, struct error *err);
