/* http.h: a request to a daemon's HTTP server, and the three ways to answer it: at once, later, or as a
 * stream. All of it runs on the daemon's loop. No function here calls back into its caller, so they are safe
 * within a core's step, and the callbacks come from the loop, outside any step. */
#pragma once

#include "common/base/buf.h"

enum {
    HTTP_BODY_MAX = 1 << 20,    /* A longer one gets 413, and never reaches a handler. */
    HTTP_BACKLOG_MAX = 4 << 20, /* A stream whose reader is this far behind is cut. */
};

#define HTTP_SIZE_UNKNOWN UINT64_MAX

/* Valid until it is answered, its stream is ended, or `gone` is called. */
struct http_request {
    const char *method; /* A HEAD reads "GET", and the server leaves the body out. */
    const char *path;   /* Decoded, without the query. One that holds a NUL gets 400. */
    struct bytes body;  /* Whole, and followed by a NUL. A PUT's is empty: see http_receive(). */
    const char *peer;   /* The client's address, for logs. */
    bool encrypted;
};

/* It must call http_reply(), http_defer() or http_stream() before it returns. */
typedef void http_handler(void *context, struct http_request *r);

/* A table of these ends with a zero row. The first whose prefix fits gets the request: "/v1" takes /v1 and
 * all that is below it, and "/" takes everything. */
struct http_mount {
    const char *prefix;
    http_handler *handle;
};

/* NULL if it is absent. The name's case is free. */
const char *http_header(const struct http_request *r, const char *name);
/* The query's parameters in order, decoded, with repeats. One without a value has "". False past the last. */
bool http_query_at(const struct http_request *r, size_t index, const char **name, const char **value);

/* A gnutls_session_t, or NULL without TLS. */
void *http_tls_session(const struct http_request *r);

/* For the answer to come; it copies both. Without them, an answer says no-store and nosniff. */
void http_add_header(struct http_request *r, const char *name, const char *value);
/* Copies the body. `type` may be NULL if that is empty. */
void http_reply(struct http_request *r, unsigned status, const char *type, struct bytes body);
/* A line of plain text. */
void http_reply_text(struct http_request *r, unsigned status, const char *format, ...) PRINTF_LIKE(3);

/* Keeps the request open for a later http_reply() or http_stream(), without a time limit. If the client
 * leaves or the server stops first, `gone` is called once, and the request is over. */
void http_defer(struct http_request *r, void (*gone)(void *context), void *context);

/* A PUT reaches its handler before its body, which may have any length and is dropped unless it is taken with
 * this, after http_defer(). `take` gets that context and each piece, and an empty one at the end. If it
 * returns false, the client is held back until http_receive_more(). */
void http_receive(struct http_request *r, bool (*take)(void *context, struct bytes piece));
void http_receive_more(struct http_request *r);

struct http_reader {
    void (*gone)(void *context);    /* As for http_defer(). Also when the reader is too slow. */
    void (*drained)(void *context); /* All that was written has left. It may be NULL. */
    void *context;
};

/* Begins an answer of unknown length. A quiet stream has no time limit; one that is not read has. */
void http_stream(struct http_request *r, unsigned status, const char *type, struct http_reader reader);
/* The same for one that has exactly `size` bytes, or HTTP_SIZE_UNKNOWN. */
void http_stream_sized(struct http_request *r, const char *type, uint64_t size, struct http_reader reader);
void http_write(struct http_request *r, struct bytes data);
/* Bytes written that have not left. A writer that can wait should, for `drained`, while this is large. */
size_t http_backlog(const struct http_request *r);
/* What was written still leaves. No callback follows. */
void http_end(struct http_request *r);
/* Closes the connection, so that the client can tell that the answer is not whole. No callback follows. */
void http_abort(struct http_request *r);
