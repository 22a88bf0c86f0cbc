/* The listener, and libmicrohttpd's turns on the loop. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/daemon/http/internal.h"

enum { BACKLOG = 1024, AT_ONE_TURN = 32, ACCEPT_PAUSE_MS = 100 };

#define TLS_VERSIONS "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

static void run_engines(struct http_server *s);
static void on_listener(uv_poll_t *poll, int status, int events);

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    run_engines(((struct engine *)poll->data)->server);
}

static void on_soon(uv_idle_t *idle)
{
    run_engines(idle->data);
}

static void on_timer(uv_timer_t *timer)
{
    run_engines(timer->data);
}

void server_wake(struct http_server *s)
{
    uv_idle_start(&s->soon, on_soon);
}

static void free_engine(uv_handle_t *poll)
{
    free(poll->data);
}

static void stop_engine(struct engine *e)
{
    uv_close((uv_handle_t *)&e->poll, free_engine);
    mhd.stop_daemon(e->daemon);
    LIST_REMOVE(e, among_all);
}

/* libmicrohttpd's own timeout starts anew with each byte. Returns the time until the next is late. */
static uint64_t cut_late_requests(struct http_server *s)
{
    uint64_t now_ms = uv_now(s->timer.loop);
    for (struct connection *c; (c = TAILQ_FIRST(&s->waiting)); connection_cut(c))
        if (c->since_ms + s->timeout_ms > now_ms)
            return c->since_ms + s->timeout_ms - now_ms;
    return UINT64_MAX;
}

static void run_engines(struct http_server *s)
{
    uv_idle_stop(&s->soon);
    if (!uv_is_active((uv_handle_t *)&s->listener))
        uv_poll_start(&s->listener, UV_READABLE, on_listener);
    uint64_t wait_ms = UINT64_MAX;
    for (struct engine *e = LIST_FIRST(&s->engines), *next; e; e = next) {
        next = LIST_NEXT(e, among_all);
        mhd.run(e->daemon);
        unsigned long long its_ms;
        if (!e->n_connections && e != LIST_FIRST(&s->engines))
            stop_engine(e);
        else if (mhd.get_timeout(e->daemon, &its_ms) == MHD_YES)
            wait_ms = LESSER(wait_ms, its_ms);
    }
    uint64_t late_ms = cut_late_requests(s);
    wait_ms = LESSER(wait_ms, late_ms);
    if (wait_ms == UINT64_MAX)
        uv_timer_stop(&s->timer);
    else if (wait_ms)
        uv_timer_start(&s->timer, on_timer, wait_ms, 0);
    else
        server_wake(s); /* A timer of 0 would run again before the rest of the loop. */
}

static void on_hangups(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct http_server *s = poll->data;
    struct epoll_event gone[AT_ONE_TURN];
    int n = epoll_wait(s->hangups_fd, gone, AT_ONE_TURN, 0);
    for (int i = 0; i < n; i++)
        connection_cut(gone[i].data.ptr);
}

/* Refusing the latest instead would let idle connections keep everyone out. */
static bool make_room(struct http_server *s)
{
    while (s->counts.connections >= s->max_connections) {
        s->counts.dropped++;
        if (TAILQ_EMPTY(&s->waiting))
            return false;
        connection_cut(TAILQ_FIRST(&s->waiting));
    }
    return true;
}

static void on_listener(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct http_server *s = poll->data;
    for (int i = 0; i < AT_ONE_TURN; i++) {
        struct sockaddr_storage from;
        socklen_t size = sizeof from;
        int fd = accept4(s->listener_fd, (struct sockaddr *)&from, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)) {
            uv_poll_stop(poll);
            uv_timer_start(&s->timer, on_timer, ACCEPT_PAUSE_MS, 0);
            return;
        }
        if (fd < 0)
            break;
        if (make_room(s))
            mhd.add_connection(LIST_FIRST(&s->engines)->daemon, fd, (struct sockaddr *)&from, size);
        else
            close(fd);
    }
    server_wake(s);
}

int http_server_reload(struct http_server *s, const struct http_settings *settings, struct error *err)
{
    struct engine *e = alloc_array(1, sizeof *e);
    *e = (struct engine){.server = s, .encrypted = settings->certificate};
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)settings->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)settings->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_VERSIONS},
        {settings->asks_for_certificate ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0,
         (void *)settings->certificate},
        {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;
    unsigned timeout_s = (unsigned)((settings->timeout_ms + SECOND_MS - 1) / SECOND_MS);
    // clang-format off
    e->daemon = mhd.start_daemon(flags | (e->encrypted ? MHD_USE_TLS : 0), 0, NULL, NULL, exchange_advance, NULL,
                                 MHD_OPTION_URI_LOG_CALLBACK, exchange_begin, NULL,
                                 MHD_OPTION_NOTIFY_COMPLETED, exchange_complete, NULL,
                                 MHD_OPTION_NOTIFY_CONNECTION, connection_notice, e,
                                 MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
                                 MHD_OPTION_CONNECTION_TIMEOUT, timeout_s,
                                 MHD_OPTION_ARRAY, e->encrypted ? tls : &tls[LENGTH(tls) - 1],
                                 MHD_OPTION_END);
    // clang-format on
    if (!e->daemon) {
        free(e);
        return error_set(err, "libmicrohttpd cannot start: %s",
                         settings->certificate ? "it may not take this kind of http.tls.key"
                                               : strerror(errno));
    }
    uv_poll_init(s->timer.loop, &e->poll, mhd.get_daemon_info(e->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    e->poll.data = e;
    uv_poll_start(&e->poll, UV_READABLE, on_ready);
    LIST_INSERT_HEAD(&s->engines, e, among_all);
    s->max_connections = settings->max_connections;
    s->timeout_ms = (uint64_t)settings->timeout_ms;
    server_wake(s);
    return 0;
}

static int open_listener(uv_loop_t *loop, const struct address *address, struct error *err)
{
    uv_getaddrinfo_t lookup;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    int fd = -1;
    int status =
        uv_getaddrinfo(loop, &lookup, NULL, address->host, phrase_of("%u", address->port).text, &hints);
    if (status == 0) {
        const struct addrinfo *a = lookup.addrinfo;
        fd = socket(a->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
            bind(fd, a->ai_addr, a->ai_addrlen) < 0 || listen(fd, BACKLOG) < 0)
            status = uv_translate_sys_error(errno);
        uv_freeaddrinfo(lookup.addrinfo);
    }
    if (status == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return error_set(err, "cannot listen for HTTP on %s: %s", address_format(address).text,
                     uv_strerror(status));
}

struct http_server *http_server_start(uv_loop_t *loop, const struct http_settings *settings,
                                      http_handler *handle, void *context, struct error *err)
{
    int listener = open_listener(loop, &settings->listen, err);
    if (listener < 0)
        return NULL;
    int hangups = mhd_load(err) < 0 ? -2 : epoll_create1(EPOLL_CLOEXEC);
    if (hangups < 0) {
        if (hangups == -1)
            error_format(err, "cannot serve HTTP: %s", strerror(errno));
        close(listener);
        return NULL;
    }
    struct http_server *s = alloc_array(1, sizeof *s);
    *s = (struct http_server){
        .handle = handle, .context = context, .listener_fd = listener, .hangups_fd = hangups};
    TAILQ_INIT(&s->waiting);
    uv_poll_init(loop, &s->listener, listener);
    uv_poll_init(loop, &s->hangups, hangups);
    uv_timer_init(loop, &s->timer);
    uv_idle_init(loop, &s->soon);
    s->listener.data = s->hangups.data = s->timer.data = s->soon.data = s;
    uv_poll_start(&s->hangups, UV_READABLE, on_hangups);
    if (http_server_reload(s, settings, err) == 0)
        return s;
    http_server_stop(s);
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    struct http_server *s = handle->data;
    if (!--s->open_handles)
        free(s);
}

void http_server_stop(struct http_server *s)
{
    if (!s)
        return;
    run_engines(s); /* Answers that are ready still leave. */
    for (struct connection *c = LIST_FIRST(&s->connections); c; c = LIST_NEXT(c, among_all))
        connection_cut(c);
    while (!LIST_EMPTY(&s->engines))
        stop_engine(LIST_FIRST(&s->engines));
    void *handles[] = {&s->listener, &s->hangups, &s->timer, &s->soon};
    s->open_handles = LENGTH(handles);
    for (size_t i = 0; i < LENGTH(handles); i++)
        uv_close(handles[i], on_closed);
    close(s->listener_fd);
    close(s->hangups_fd);
}

struct http_counts http_server_counts(const struct http_server *s)
{
    return s->counts;
}
