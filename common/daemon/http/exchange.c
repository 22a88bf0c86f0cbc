/* A request on its way in: its body, its turn with the handler, and its end. */
#include <assert.h>
#include <string.h>

#include "common/daemon/http/internal.h"

enum { ALL_BODIES_MAX = 64 * HTTP_BODY_MAX };
/* Its name in libmicrohttpd changes from version to version. */
enum { HTTP_TOO_LARGE = 413 };

static struct MHD_Connection *inner_of(const struct http_request *r)
{
    return ((const struct exchange *)r)->connection->inner;
}

const char *http_header(const struct http_request *r, const char *name)
{
    return mhd.lookup_connection_value(inner_of(r), MHD_HEADER_KIND, name);
}

void *http_tls_session(const struct http_request *r)
{
    return r->encrypted
               ? mhd.get_connection_info(inner_of(r), MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session
               : NULL;
}

struct parameter_search {
    size_t skip;
    const char *name, *value;
};

static enum MHD_Result try_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    struct parameter_search *s = context;
    if (s->skip-- > 0)
        return MHD_YES;
    s->name = name;
    s->value = value ? value : "";
    return MHD_NO;
}

bool http_query_at(const struct http_request *r, size_t index, const char **name, const char **value)
{
    struct parameter_search s = {.skip = index};
    mhd.get_connection_values(inner_of(r), MHD_GET_ARGUMENT_KIND, try_parameter, &s);
    *name = s.name;
    *value = s.value;
    return s.name;
}

bool http_route(const struct http_mount *mounts, void *context, struct http_request *r)
{
    for (const struct http_mount *m = mounts; m && m->prefix; m++) {
        size_t n = strlen(m->prefix);
        if (!strncmp(r->path, m->prefix, n) && (n == 1 || !r->path[n] || r->path[n] == '/')) {
            m->handle(context, r);
            return true;
        }
    }
    return false;
}

void *exchange_begin(void *unused, const char *uri, struct MHD_Connection *inner)
{
    (void)unused;
    struct exchange *x = alloc_array(1, sizeof *x);
    x->connection = mhd.get_connection_info(inner, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    x->connection->exchange = x;
    x->has_nul = uri && strstr(uri, "%00");
    x->request.peer = x->connection->peer;
    x->request.encrypted = x->connection->engine->encrypted;
    return x;
}

static void drop_body(struct exchange *x)
{
    x->connection->engine->server->body_bytes -= x->body.size;
    buf_free(&x->body);
}

/* libmicrohttpd cannot answer in the middle of a body, so the rest of one that is refused is read too. */
static void take_body(struct exchange *x, const char *data, size_t size)
{
    struct http_server *s = x->connection->engine->server;
    if (x->body.size + size > HTTP_BODY_MAX)
        x->refusal = HTTP_TOO_LARGE;
    else if (!x->refusal && s->body_bytes + size > ALL_BODIES_MAX)
        x->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    if (x->refusal) {
        drop_body(x);
        return;
    }
    buf_append(&x->body, data, size);
    s->body_bytes += size;
}

static void handle(struct exchange *x)
{
    struct http_server *s = x->connection->engine->server;
    struct http_request *r = &x->request;
    x->handled = true;
    connection_set_waiting(x->connection, false);
    r->body = (struct bytes){(const uint8_t *)buf_text(&x->body), x->body.size};
    if (x->refusal == HTTP_TOO_LARGE)
        http_reply_text(r, x->refusal, "the body is over the limit of %d bytes", HTTP_BODY_MAX);
    else if (x->refusal)
        http_reply_text(r, x->refusal, "too many large requests at once; try again");
    else if (x->has_nul)
        http_reply_text(r, MHD_HTTP_BAD_REQUEST, "the address holds a NUL");
    else
        s->handle(s->context, r);
    assert(x->status || x->reader.gone);
}

static enum MHD_Result send_or_wait(struct exchange *x)
{
    struct connection *c = x->connection;
    if (c->cut)
        return MHD_NO;
    if (!x->response) {
        connection_suspend(c);
        return MHD_YES;
    }
    c->engine->server->counts.answers[LESSER(x->status / 100, 5)]++;
    enum MHD_Result queued = mhd.queue_response(c->inner, x->status, x->response);
    mhd.destroy_response(x->response);
    x->response = NULL;
    return queued;
}

void http_receive(struct http_request *r, bool (*take)(void *context, struct bytes piece))
{
    ((struct exchange *)r)->take = take;
}

void http_receive_more(struct http_request *r)
{
    connection_resume(((struct exchange *)r)->connection);
}

/* The body of one that is refused at once must end in the time that any other has. */
static enum MHD_Result begin_put(struct exchange *x)
{
    handle(x);
    if (x->response && http_header(&x->request, "Expect"))
        return send_or_wait(x);
    connection_set_waiting(x->connection, x->response);
    return MHD_YES;
}

static void pass_on(struct exchange *x, struct bytes piece)
{
    bool goes_on = !x->take || x->status || x->take(x->reader.context, piece);
    if (!piece.size)
        x->take = NULL;
    else if (!goes_on && !x->connection->suspended)
        connection_suspend(x->connection);
}

enum MHD_Result exchange_advance(void *unused, struct MHD_Connection *inner, const char *path,
                                 const char *method, const char *version, const char *data, size_t *size,
                                 void **slot)
{
    (void)unused, (void)inner, (void)version;
    struct exchange *x = *slot;
    if (x->connection->cut)
        return MHD_NO;
    if (!x->request.method) {
        x->request.method = text_equal(method, "HEAD") ? "GET" : method;
        x->request.path = path;
        if (text_equal(method, "PUT"))
            return begin_put(x);
        const char *length = http_header(&x->request, "Content-Length");
        if (!length || strtoull(length, NULL, 10) <= HTTP_BODY_MAX)
            return MHD_YES;
        x->refusal = HTTP_TOO_LARGE;
        /* A client that is sending already would see a reset in place of an early answer. */
        if (!http_header(&x->request, "Expect"))
            return MHD_YES;
    } else if (x->handled) {
        pass_on(x, (struct bytes){(const uint8_t *)data, *size});
    } else if (*size) {
        take_body(x, data, *size);
    }
    if (*size) {
        *size = 0;
        return MHD_YES;
    }
    if (!x->handled)
        handle(x);
    return send_or_wait(x);
}

void exchange_complete(void *unused, struct MHD_Connection *inner, void **slot,
                       enum MHD_RequestTerminationCode why)
{
    (void)unused, (void)inner, (void)why;
    struct exchange *x = *slot;
    if (!x)
        return;
    *slot = x->connection->exchange = NULL;
    if (x->reader.gone)
        x->reader.gone(x->reader.context);
    connection_set_waiting(x->connection, true);
    if (x->response)
        mhd.destroy_response(x->response);
    VEC_EACH (h, &x->headers) {
        free(h->name);
        free(h->value);
    }
    VEC_FREE(&x->headers);
    drop_body(x);
    buf_free(&x->unsent);
    free(x);
}
