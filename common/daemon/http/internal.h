/* internal.h: what the server's files share. */
#pragma once

#include <sys/queue.h>

#include "common/base/vec.h"
#include "common/daemon/http/library.h"
#include "common/daemon/http/server.h"

/* One instance of libmicrohttpd. Its certificate is fixed, so a reload starts another, and the old one
 * stays until its last connection has closed. */
struct engine {
    struct http_server *server;
    struct MHD_Daemon *daemon;
    uv_poll_t poll;
    bool encrypted;
    size_t n_connections;
    LIST_ENTRY(engine) among_all;
};

struct connection {
    struct engine *engine;
    struct MHD_Connection *inner;
    int fd;
    char peer[INET6_ADDRSTRLEN];
    struct exchange *exchange; /* NULL between requests. */
    bool suspended, cut;
    bool waiting; /* For a whole request, since `since_ms`. */
    uint64_t since_ms;
    TAILQ_ENTRY(connection) among_waiting;
    LIST_ENTRY(connection) among_all;
};

struct http_server {
    http_handler *handle;
    void *context;
    uint32_t max_connections;
    uint64_t timeout_ms;
    struct http_counts counts;
    size_t body_bytes; /* Of all requests together. */

    int listener_fd;
    int hangups_fd; /* An epoll set of the suspended connections, which libmicrohttpd does not watch. */
    uv_poll_t listener, hangups;
    uv_timer_t timer;
    uv_idle_t soon;
    unsigned open_handles;

    LIST_HEAD(, engine) engines; /* The newest is first. */
    LIST_HEAD(, connection) connections;
    TAILQ_HEAD(, connection) waiting; /* The oldest is first. */
};

/* Has the loop run the engines before it sleeps. */
void server_wake(struct http_server *s);

/* connection.c */
void connection_notice(void *engine, struct MHD_Connection *inner, void **slot,
                       enum MHD_ConnectionNotificationCode what);
void connection_set_waiting(struct connection *c, bool waiting);
/* Only from libmicrohttpd's callbacks for this connection. */
void connection_suspend(struct connection *c);
void connection_resume(struct connection *c);
/* The next run of its engine closes it. */
void connection_cut(struct connection *c);

/* exchange.c: libmicrohttpd's callbacks for the start, the progress and the end of a request. */
void *exchange_begin(void *unused, const char *uri, struct MHD_Connection *inner);
enum MHD_Result exchange_advance(void *unused, struct MHD_Connection *inner, const char *path,
                                 const char *method, const char *version, const char *data, size_t *size,
                                 void **slot);
void exchange_complete(void *unused, struct MHD_Connection *inner, void **slot,
                       enum MHD_RequestTerminationCode why);

struct header {
    char *name, *value;
};

struct exchange {
    struct http_request request; /* First, so that each is the other. */
    struct connection *connection;
    bool has_nul, handled;
    struct buf body;
    unsigned refusal; /* The status for a body that was not taken. */
    bool (*take)(void *context, struct bytes piece);

    VEC(struct header) headers;
    unsigned status;
    struct MHD_Response *response; /* Made, and not queued yet. */
    struct http_reader reader;     /* Zero unless a handler holds the request. */
    struct buf unsent;
    size_t sent; /* Of `unsent`. */
    bool ended;
};
