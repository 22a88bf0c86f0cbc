/* How a call is answered: with JSON, a failure, or a stream. */
#include <string.h>

#include "snschedd/http/call.h"

#define KEEP_ALIVE_MS (15 * SECOND_MS)

/* Up to so many parts of replies, JSON is built sooner than a thread is found for it. */
enum { FEW_PARTS = 4 };

static struct bytes bytes_in(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

/* Releases the value. The caller frees the line. */
static char *line_of(json_t *value)
{
    char *text = json_dumps(value, JSON_STYLE), *line = alloc_printf("%s\n", text);
    free(text);
    json_decref(value);
    return line;
}

static void reply_json(struct http_request *r, unsigned status, json_t *body)
{
    if (status == 401)
        http_add_header(r, "WWW-Authenticate", "Bearer realm=\"ogive\"");
    if (status == 429)
        http_add_header(r, "Retry-After", "1");
    SCOPED_FREE char *line = line_of(body);
    http_reply(r, status, "application/json", bytes_in(line));
}

void api_refuse(struct http_request *r, unsigned status, const char *text)
{
    reply_json(r, status, json_failure(text));
}

void api_answer(struct api_call *c, unsigned status, json_t *body)
{
    if (api_is_over(c)) {
        json_decref(body);
        return;
    }
    reply_json(c->http, status, body);
    api_call_close(c);
}

void api_answer_bytes(struct api_call *c, unsigned status, const char *type, struct bytes body)
{
    if (api_is_over(c))
        return;
    http_reply(c->http, status, type, body);
    api_call_close(c);
}

static void render(struct api_call *c)
{
    c->rendered = line_of(c->route->show(c));
}

static void send_rendered(struct api_call *c)
{
    api_answer_bytes(c, c->status, "application/json", bytes_in(c->rendered));
}

static bool is_long(const struct api_call *c)
{
    const struct reply *r = &c->reply;
    size_t parts = r->packets.n + r->slots.n;
    VEC_EACH (kept, &c->kept)
        parts += (*kept)->packets.n;
    return c->is_long || parts > FEW_PARTS || r->sites.n + r->regions.n > ROWS_PER_PART / 10;
}

void api_conclude(struct api_call *c)
{
    c->status = c->reply.last.outcome == OUTCOME_REFUSED ? 409 : 200;
    if (is_long(c) && !c->waits.n) {
        api_work(c, LANE_RENDERING, render, send_rendered);
        return;
    }
    render(c);
    send_rendered(c);
}

void api_fail(struct api_call *c, unsigned status, const char *format, ...)
{
    char text[1024];
    FORMAT_ARGUMENTS(text, format);
    if (!c->stream) {
        api_answer(c, status, json_failure(text));
        return;
    }
    if (c->stream == STREAM_FILE && !api_is_over(c)) {
        http_abort(c->http);
        api_call_close(c);
    } else if (c->stream == STREAM_EVENTS) {
        api_event(c, "failure", json_failure(text));
    } else {
        api_write(c, bytes_in("ogive: "));
        api_write(c, bytes_in(text));
        api_write(c, bytes_in("\n"));
    }
    api_end(c);
}

unsigned api_status_of(const struct answer *a)
{
    static const unsigned by_obstacle[OBSTACLE_COUNT] = {[OBSTACLE_UNKNOWN_NAME] = 404,
                                                         [OBSTACLE_ID_TAKEN] = 409,
                                                         [OBSTACLE_LIMIT] = 429,
                                                         [OBSTACLE_STORAGE] = 507,
                                                         [OBSTACLE_MISSING] = 404};
    static const unsigned by_outcome[OUTCOME_COUNT] = {[OUTCOME_FAILED] = 503,
                                                       [OUTCOME_DONE] = 500,
                                                       [OUTCOME_REFUSED] = 409,
                                                       [OUTCOME_INVALID] = 400,
                                                       [OUTCOME_DENIED] = 403};
    return by_obstacle[a->obstacle] ? by_obstacle[a->obstacle] : by_outcome[a->outcome];
}

void api_fail_as_replied(struct api_call *c)
{
    api_fail(c, api_status_of(&c->reply.last), "%s", c->reply.last.text);
}

static void on_gone(void *context)
{
    api_call_close(context);
}

static void on_drained(void *context)
{
    struct api_call *c = context;
    if (c->drained)
        c->drained(c);
}

/* A comment, which keeps proxies from closing a quiet stream and shows when its reader has vanished. */
static void keep_alive(struct api_call *c)
{
    api_write(c, bytes_in(":\n\n"));
    api_pause(c, KEEP_ALIVE_MS, keep_alive, NULL);
}

void api_stream(struct api_call *c, bool events, api_step *drained)
{
    if (c->stream || api_is_over(c))
        return;
    c->stream = events ? STREAM_EVENTS : STREAM_TEXT;
    c->drained = drained;
    http_stream(c->http, c->status ? c->status : 200,
                events ? "text/event-stream" : "text/plain; charset=utf-8",
                (struct http_reader){on_gone, on_drained, c});
    if (events)
        keep_alive(c);
}

void api_stream_file(struct api_call *c, const char *type, uint64_t size, api_step *drained)
{
    c->stream = STREAM_FILE;
    c->drained = drained;
    http_stream_sized(c->http, type, size, (struct http_reader){on_gone, on_drained, c});
}

void api_write(struct api_call *c, struct bytes data)
{
    if (!api_is_over(c) && data.size)
        http_write(c->http, data);
}

void api_event(struct api_call *c, const char *name, json_t *data)
{
    SCOPED_FREE char *line = line_of(data);
    SCOPED(buf_free) struct buf event = {0};
    if (name)
        buf_printf(&event, "event: %s\n", name);
    buf_printf(&event, "data: %s\n", line);
    api_write(c, bytes_of(&event));
}

size_t api_backlog(const struct api_call *c)
{
    return c->stream && !api_is_over(c) ? http_backlog(c->http) : 0;
}

void api_end(struct api_call *c)
{
    if (api_is_over(c))
        return;
    http_end(c->http);
    api_call_close(c);
}
