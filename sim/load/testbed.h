/* testbed.h: what the phases of a run play on: the daemons, the hosts, the user, and the loop. */
#pragma once

#include "sim/load/hosts.h"
#include "sim/load/load.h"

struct testbed {
    const struct load_plan *plan;
    struct rig rig;
    struct shell *shell;
    struct fleet fleet;
    struct hosts hosts;
    struct traffic traffic;
    struct fleet_node *user;
    const char *scheduler;
    uv_timer_t pulse;
    uv_signal_t signals[3];
    bool beat, interrupted;
};

/* Starts the daemons and the user, but no host yet. Close it even after a failure. */
int testbed_open(struct testbed *s, const struct load_plan *plan, struct error *err);
void testbed_close(struct testbed *s);
/* Runs the loop for a few milliseconds, or until the last answer comes. Fails when the run cannot go on. */
int testbed_turn(struct testbed *s, struct error *err);
/* The same, but only for what is ready now. */
int testbed_poll(struct testbed *s, struct error *err);
/* Has the user send so many of `op`, and count the answers `into`. */
void testbed_send(struct testbed *s, enum op op, uint64_t count, struct outcomes *into);
pid_t testbed_pid(const struct testbed *s, enum process which);
