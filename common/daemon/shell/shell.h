/* shell.h: runs a core on libuv. It turns sockets, the clock and the store into events, and carries out the
 * effects. No effect leads to an event before the step that gave it is over. */
#pragma once

#include <jansson.h>
#include <sys/queue.h>
#include <uv.h>

#include "common/daemon/shell/connection_counts.h"
#include "common/daemon/shell/log.h"
#include "common/os/config/address.h"
#include "common/os/store/store.h"
#include "common/os/tls.h"

/* What the `socket` of an effect points at starts with this. */
enum socket_kind { SOCKET_CHANNEL, SOCKET_LOCAL_LINK };

struct shell_settings {
    const struct tls *tls; /* NULL for plain TCP. Borrowed until the next settings. */
    uint32_t max_connections, max_handshakes;
};

/* Connections whose TLS handshake has input to work on. */
struct handshakes {
    TAILQ_HEAD(, channel) waiting;
    size_t n;
    uv_idle_t busy; /* Keeps the loop awake while any wait. */
    uint64_t paused_ns;
};

/* Several nodes that pass for one, so that one process can stand in for many. */
struct node_group {
    const struct effects *(*step)(void *context, const struct event *ev);
    /* Gives a dial's session the certificate of whichever node it is for. */
    void (*set_certificate)(void *context, unsigned dial, SSL *ssl);
    void *context;
};

struct channel;

/* Who takes the trust frames of links with TLS, and all that newcomers send. */
struct trust_handler {
    void (*opened)(void *context, struct channel *c);
    void (*heard)(void *context, struct channel *c, struct bytes frame);
    /* For a request from within the process, as over HTTP. The caller vouches for `who`. */
    json_t *(*ask)(void *context, const struct identity *who, const json_t *request);
    void *context;
};

struct shell {
    uv_loop_t loop;
    struct shell_settings settings;
    struct node *node;
    const struct node_group *node_group; /* In place of the node, if it is set before the start. */
    struct trust_handler trust;          /* Zero for none. */
    struct store *store;
    bool stopping;
    void (*obey)(void *context, const void *order); /* For a core that gives orders. */
    void *context;

    uv_prepare_t before_sleep;
    uv_poll_t alarm;
    int alarm_fd;
    int64_t wake_at_ms, armed_ms;
    int64_t holding_since_ms; /* Since when frames may have waited to share a write. */

    uv_tcp_t listener;
    bool listening;
    bool knocked;    /* A connection waits to be accepted, and the listener rests until it is. */
    size_t accepted; /* In this turn of the loop. */
    LIST_HEAD(, channel) channels;
    TAILQ_HEAD(, channel) unsettled;    /* Those with something to send, or an end to report. */
    struct connection_counts newcomers; /* Accepted, with no frame yet; by address. */
    struct connection_counts guests;    /* Accepted and talking; by identity. */
    struct handshakes handshakes;
    BIO_METHOD *pipe;
    link_id last_link;
    struct log_limit core_lines, peer_lines;
};

struct shell *shell_create(struct error *err);
/* Also closes the links whose certificates the settings no longer accept. */
void shell_configure(struct shell *sh, const struct shell_settings *settings);
int shell_listen(struct shell *sh, const struct address *address, struct error *err);
/* Takes over the node, and the store, which may be NULL. */
void shell_start(struct shell *sh, struct node *node, struct store *store, const struct boot *boot);
/* Adds the time. Never call it from within a step. */
void shell_step(struct shell *sh, struct event ev);
/* Says goodbye to peers. The loop ends once what the core has written is stored, and the caller has closed
 * its own handles. */
void shell_stop(struct shell *sh);
/* Stops it if need be, and runs the loop to its end. */
void shell_destroy(struct shell *sh);
