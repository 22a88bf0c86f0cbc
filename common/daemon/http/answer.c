/* An answer on its way out: whole, later, or as a stream. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/daemon/http/internal.h"

enum { STREAM_BLOCK = 16 << 10, FILE_BLOCK = 256 << 10 };

void http_add_header(struct http_request *r, const char *name, const char *value)
{
    VEC_PUSH(&((struct exchange *)r)->headers, (struct header){alloc_string(name), alloc_string(value)});
}

static void add_unless_set(struct MHD_Response *response, const char *name, const char *value)
{
    if (value && !mhd.get_response_header(response, name))
        mhd.add_response_header(response, name, value);
}

static void answer(struct exchange *x, unsigned status, const char *type, struct MHD_Response *response)
{
    if (!response)
        abort(); /* Out of memory, as in alloc.h. */
    VEC_EACH (h, &x->headers)
        mhd.add_response_header(response, h->name, h->value);
    add_unless_set(response, "Content-Type", type);
    add_unless_set(response, "Cache-Control", "no-store");
    add_unless_set(response, "X-Content-Type-Options", "nosniff");
    struct engine *engine = x->connection->engine;
    if (engine != LIST_FIRST(&engine->server->engines))
        mhd.add_response_header(response, "Connection", "close");
    x->status = status;
    x->response = response;
    connection_resume(x->connection);
}

void http_reply(struct http_request *r, unsigned status, const char *type, struct bytes body)
{
    struct exchange *x = (struct exchange *)r;
    x->reader = (struct http_reader){0};
    answer(x, status, type,
           mhd.create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY));
}

void http_reply_text(struct http_request *r, unsigned status, const char *format, ...)
{
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line - 1, format, args);
    va_end(args);
    size_t size = strlen(line);
    line[size++] = '\n';
    http_reply(r, status, "text/plain; charset=utf-8", (struct bytes){(const uint8_t *)line, size});
}

void http_defer(struct http_request *r, void (*gone)(void *context), void *context)
{
    ((struct exchange *)r)->reader = (struct http_reader){.gone = gone, .context = context};
}

size_t http_backlog(const struct http_request *r)
{
    const struct exchange *x = (const struct exchange *)r;
    return x->unsent.size - x->sent;
}

static ssize_t read_stream(void *context, uint64_t position, char *to, size_t room)
{
    (void)position;
    struct exchange *x = context;
    if (x->sent && !http_backlog(&x->request) && !x->connection->cut) {
        buf_free(&x->unsent);
        x->sent = 0;
        if (x->reader.drained)
            x->reader.drained(x->reader.context);
    }
    if (x->connection->cut)
        return (ssize_t)MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = LESSER(room, http_backlog(&x->request));
    if (!size && x->ended)
        return (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
    if (size)
        memcpy(to, x->unsent.data + x->sent, size);
    else
        connection_suspend(x->connection);
    x->sent += size;
    return (ssize_t)size;
}

void http_stream(struct http_request *r, unsigned status, const char *type, struct http_reader reader)
{
    struct exchange *x = (struct exchange *)r;
    x->reader = reader;
    answer(x, status, type,
           mhd.create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, read_stream, x, NULL));
}

void http_stream_sized(struct http_request *r, const char *type, uint64_t size, struct http_reader reader)
{
    struct exchange *x = (struct exchange *)r;
    x->reader = reader;
    answer(x, MHD_HTTP_OK, type, mhd.create_response_from_callback(size, FILE_BLOCK, read_stream, x, NULL));
}

void http_write(struct http_request *r, struct bytes data)
{
    struct exchange *x = (struct exchange *)r;
    if (http_backlog(r) >= HTTP_BACKLOG_MAX)
        connection_cut(x->connection);
    if (x->connection->cut || !data.size)
        return;
    if (x->sent > http_backlog(r)) {
        buf_drop_front(&x->unsent, x->sent);
        x->sent = 0;
    }
    buf_append(&x->unsent, data.data, data.size);
    connection_resume(x->connection);
}

void http_end(struct http_request *r)
{
    struct exchange *x = (struct exchange *)r;
    x->reader = (struct http_reader){0};
    x->ended = true;
    connection_resume(x->connection);
}

void http_abort(struct http_request *r)
{
    struct exchange *x = (struct exchange *)r;
    x->reader = (struct http_reader){0};
    connection_cut(x->connection);
}
