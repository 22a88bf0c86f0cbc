#include "common/daemon/shell/manager.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/quantity.h"
#include "common/daemon/shell/log.h"

/* 0 unless it is set to one. */
static uint64_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    uint64_t number;
    struct error ignored;
    return text && parse_u64(text, &number, &ignored) == 0 ? number : 0;
}

static void take_address(struct manager *m, const char *path)
{
    size_t length = strlen(path);
    if ((path[0] != '/' && path[0] != '@') || length >= sizeof m->address.sun_path) {
        log_line(LOG_LEVEL_WARNING, "NOTIFY_SOCKET is no socket's path; the service manager hears nothing");
        return;
    }
    m->address.sun_family = AF_UNIX;
    memcpy(m->address.sun_path, path, length);
    if (path[0] == '@')
        m->address.sun_path[0] = '\0';
    m->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    /* Made now, because the watchdog must be fed even when peers have taken every descriptor. */
    m->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    setsockopt(m->socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
}

void manager_find(struct manager *m)
{
    *m = (struct manager){.socket = -1};
    const char *path = getenv("NOTIFY_SOCKET");
    if (path && path[0])
        take_address(m, path);
    uint64_t watched = number_in("WATCHDOG_PID");
    if (m->address_size && (!watched || watched == (uint64_t)getpid()))
        m->watchdog_ms = number_in("WATCHDOG_USEC") / 1000;
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_PID");
    unsetenv("WATCHDOG_USEC");
}

void manager_tell(const struct manager *m, const char *state)
{
    static struct log_limit failures = {.burst = 1, .gap_ms = HOUR_MS};
    if (m->address_size && sendto(m->socket, state, strlen(state), MSG_NOSIGNAL,
                                  (const struct sockaddr *)&m->address, m->address_size) < 0)
        log_limited(&failures, LOG_LEVEL_WARNING, "cannot tell the service manager %s: %s", state,
                    strerror(errno));
}

static void feed_watchdog(uv_timer_t *timer)
{
    manager_tell(timer->data, "WATCHDOG=1");
}

void manager_start(struct manager *m, uv_loop_t *loop)
{
    uint64_t gap_ms = GREATER(m->watchdog_ms / 3, 1);
    uv_timer_init(loop, &m->timer);
    m->timer.data = m;
    if (m->watchdog_ms)
        uv_timer_start(&m->timer, feed_watchdog, gap_ms, gap_ms);
    manager_tell(m, "READY=1");
}

void manager_stop(struct manager *m)
{
    manager_tell(m, "STOPPING=1");
    uv_close((uv_handle_t *)&m->timer, NULL);
    if (m->socket >= 0)
        close(m->socket);
    m->address_size = 0;
}
