/* monitor.h: a daemon's /metrics and /healthz, and the vitals that its core cannot measure for itself. */
#pragma once

#include "common/daemon/http/server.h"
#include "common/daemon/shell/setup.h"
#include "common/daemon/shell/shell.h"

struct monitor {
    const char *program;
    struct shell *shell;
    const struct setup *setup;
    const struct http_server *http; /* It may be NULL. */
    uv_timer_t timer;
    int64_t started_wall_ms, certificate_wall_ms;
};

/* Their context is the monitor. */
extern const struct http_mount monitor_mounts[];

void monitor_start(struct monitor *m, const char *program, struct shell *sh, const struct http_server *http);
/* Before the loop runs, and whenever the certificates are to be judged again. It borrows the setup. */
void monitor_configure(struct monitor *m, const struct setup *setup);
void monitor_stop(struct monitor *m);
