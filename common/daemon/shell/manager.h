/* manager.h: the service manager, as sd_notify(3) describes it. Without one, these do nothing. The protocol
 * is one datagram, and libsystemd would add over 1 MiB to every agent. */
#pragma once

#include <sys/un.h>
#include <uv.h>

struct manager {
    struct sockaddr_un address;
    socklen_t address_size; /* 0 when nobody listens. */
    int socket;
    uint64_t watchdog_ms; /* 0 for none. */
    uv_timer_t timer;
};

/* Takes its variables out of the environment, so that no child can speak for the daemon. Call it before
 * there are threads. */
void manager_find(struct manager *m);
/* `state` is like "READY=1". */
void manager_tell(const struct manager *m, const char *state);
/* Says that the daemon is ready, and feeds the watchdog for as long as the loop turns. */
void manager_start(struct manager *m, uv_loop_t *loop);
void manager_stop(struct manager *m);
