/* channel.h: one TCP connection, from its first byte to its freeing. For common/daemon/shell only. */
#pragma once

#include "common/daemon/shell/shell.h"

enum channel_state {
    CHANNEL_DIALLING,
    CHANNEL_PROVING, /* In its TLS handshake. */
    CHANNEL_OPEN,
    CHANNEL_ENDING, /* It sends what is left, and waits a moment for the peer to hang up. */
    CHANNEL_CLOSED,
};

struct channel {
    enum socket_kind kind;
    struct shell *shell;
    enum channel_state state;
    uv_tcp_t tcp;
    uv_timer_t deadline;
    uv_connect_t connect;
    uv_write_t write;
    uv_shutdown_t shutdown;
    unsigned handles; /* That have not closed yet. */
    LIST_ENTRY(channel) among_all;
    TAILQ_ENTRY(channel) among_unsettled, among_handshakes;
    bool unsettled, waiting;

    struct tls_session *session; /* NULL on plain TCP, and until an accepted peer sends something. */
    struct buf early;            /* Input that waits for its handshake's turn. */
    struct bytes unread;         /* Records that TLS has yet to take, during one read. */
    struct buf in;               /* The start of a frame. */
    struct buf queued;           /* Frames that wait for `flying`. */
    struct buf records;          /* What TLS has written, for the next write. */
    struct buf flying;           /* The one write in progress. */
    bool heard, shut;
    size_t newcomer_bytes;  /* All that it has sent, if it has no certificate. */
    bool wants_names;       /* It leads to its gateway's issuer. */
    struct address listens; /* Where a gateway says that hosts reach it. */

    char remote[INET6_ADDRSTRLEN];
    struct counted_connection counted_connection;
    struct dial *dial; /* Until the core has heard how the dial ended. */
    link_id link;      /* While the core takes it to be open. */
    struct error why;
};

/* It starts as CHANNEL_DIALLING, and frees itself once it has closed. */
struct channel *channel_create(struct shell *sh);
/* Gives it so long to leave its present state. */
void channel_allow(struct channel *c, uint64_t timeout_ms);
/* Call it once the socket is connected. It may step the core. */
void channel_begin(struct channel *c);
/* Who is at the other end, as far as that is known. */
struct phrase channel_describe(const struct channel *c);

/* None of these four steps the core, which hears of an end later. */
void channel_send(struct channel *c, const void *frames, size_t size);
/* For the core, which then hears no more of it. */
void channel_release(struct channel *c);
/* Tells the peer why, if it can be told. */
void channel_end(struct channel *c, const char *why);
/* Frees its descriptor now, having sent what the socket takes at once. */
void channel_abort(struct channel *c, const char *why);

/* Sends what is queued and reports an end, for each connection that has either. */
void channels_settle(struct shell *sh);
/* Only writes, so that it is safe within any callback. */
void channels_flush(struct shell *sh);

/* listener.c. Returns whether an accepted connection, whose first frame has come, may stay. */
bool listener_admits(struct channel *c);
/* Once for each turn of the loop. */
void listener_resume(struct shell *sh);

/* Works on its `early` input now. It may step the core. */
void channel_shake(struct channel *c);

/* handshakes.c */
void handshakes_join(struct channel *c);
/* Does nothing unless it waits. */
void handshakes_leave(struct channel *c);
/* Once for each turn of the loop. */
void handshakes_run(struct shell *sh);

/* records.c: a BIO that reads a channel's `unread`, and writes to its `records`. */
BIO_METHOD *records_method(void);
void records_attach(struct channel *c);

/* dial.c */
void dial_start(struct shell *sh, unsigned id, const char *address);
unsigned dial_id(const struct dial *d);
/* Frees the dial, and returns its id. */
unsigned dial_succeeded(struct dial *d);
/* Tries the name's next address, or tells the core and frees the dial. */
void dial_failed(struct dial *d, const char *why);
