/* call.h: one request to the API, from its route's `read` to its answer. A route is a chain of steps. Each
 * ends by asking, pausing or working, which lead to a next step, or by answering. Queries enter the core as
 * those of a client with the token's identity. A call stays readable until the step that ends it returns. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"
#include "snschedd/http/api.h"
#include "snschedd/http/page.h"

struct api_call;
typedef void api_step(struct api_call *c);
/* Pure, as it may run off the loop. It may set the call's `status`. */
typedef json_t *api_show(struct api_call *c);

/* A table of these ends with a zero row. */
struct api_route {
    const char *method, *path;
    enum op op; /* What it comes to. It decides whether a viewer may call. */
    /* Reads the `input` into the call, and does nothing else. A failure is a 400. NULL takes no keys. */
    int (*read)(struct api_call *c, struct error *err);
    api_show *show;
    api_step *start; /* NULL for api_ask_and_show(). */
    size_t size;     /* Of `own`, which starts as zeroes. */
    api_step *free;  /* For what `own` holds, whether or not it was read. It may be NULL. */
};

/* A query that is out, or a pause. */
struct api_wait {
    uint64_t number;
    int64_t until_ms;
    enum { WAIT_PAUSE, WAIT_SUCCESS, WAIT_ANY, WAIT_PARTS } kind;
    api_step *then;
    void *subject;
    struct reply reply;
};

struct api_call {
    const struct api_route *route;
    struct identity user;
    uint64_t random;
    json_t *input;                       /* An object: a POST's body, or else the parameters as strings. */
    const struct template_row *template; /* The one that the input names, which is fetched before `read`. */
    void *own;
    struct arena arena;

    /* For `read` to fill. The query starts with the route's op. */
    struct query query;
    struct ticket ticket;
    struct page page;
    int64_t timeout_ms; /* The budget of each query. */
    struct buf advice;  /* It follows the error of a `read` that fails. */
    bool only_looks;    /* This time it does not come to the route's op, so a viewer may call. */

    /* For a step. The reply lasts until the next one comes. */
    struct reply reply;
    void *subject;
    unsigned status;
    bool is_long; /* Its JSON is, though its replies are not. */

    /* The rest is for call.c, work.c, thread.c and api.c. */
    struct api *api;
    struct http_request *http; /* NULL once the call is over. */
    struct token token;
    LIST_ENTRY(api_call) among_all;
    struct local_link *local_link;
    VEC(struct api_wait) waits;
    VEC(struct reply *) kept;
    uint64_t last_number;
    uv_timer_t alarm;
    enum { STREAM_NONE, STREAM_TEXT, STREAM_EVENTS, STREAM_FILE } stream;
    api_step *drained;
    struct api_work {
        uv_work_t request;
        enum api_lane lane;
        api_step *run, *then;
        bool running;
    } work;
    struct api_thread *thread;
    char *rendered;
};

/* Asks the core. `then` gets a reply that is done or refused; any other ends the call as a failure. */
void api_ask(struct api_call *c, struct query q, api_step *then);
/* `then` gets whatever comes, and this `subject`. Several queries may be out at once. */
void api_try(struct api_call *c, struct query q, api_step *then, void *subject);
/* `then` gets each part of an answer that goes on, as a reply of its own. */
void api_follow(struct api_call *c, struct query q, api_step *then);
void api_pause(struct api_call *c, int64_t ms, api_step *then, void *subject);
/* Takes the reply aside, where it lasts as long as the call. */
const struct reply *api_keep(struct api_call *c);
/* Has `run` work on the call off the loop, when nothing else of it is out. Too long a queue gives 429. */
void api_work(struct api_call *c, enum api_lane lane, api_step *run, api_step *then);

/* These end the call. */

/* Releases the body. */
void api_answer(struct api_call *c, unsigned status, json_t *body);
void api_answer_bytes(struct api_call *c, unsigned status, const char *type, struct bytes body);
/* With the route's `show`, off the loop if the reply is long. The status is 200, or 409 after a refusal. */
api_step api_conclude;
/* A route of one query: asks it, and concludes. */
api_step api_ask_and_show;
void api_fail(struct api_call *c, unsigned status, const char *format, ...) PRINTF_LIKE(3);
/* With the status and the text of the reply. */
api_step api_fail_as_replied;
/* After a stream's last words. */
api_step api_end;

/* Begins a stream, unless it has begun. `drained` runs whenever the reader has caught up; it may be NULL. */
void api_stream(struct api_call *c, bool events, api_step *drained);
/* The same for bytes in which no failure can be told, so that one cuts the connection. */
void api_stream_file(struct api_call *c, const char *type, uint64_t size, api_step *drained);
/* A server-sent event, whose name may be NULL. Releases the data. */
void api_event(struct api_call *c, const char *name, json_t *data);
void api_write(struct api_call *c, struct bytes data);
size_t api_backlog(const struct api_call *c);

/* For an answer that is no success. */
unsigned api_status_of(const struct answer *a);

static inline bool api_is_over(const struct api_call *c)
{
    return !c->http;
}

/* For api.c and work.c, and the first three for tests, which need no loop. */
struct api_call *api_call_create(const struct api_route *route);
int api_call_read(struct api_call *c, struct error *err);
void api_call_destroy(struct api_call *c);
struct api_call *api_call_open(struct api *api, struct http_request *r, const struct api_route *route,
                               const struct token *t);
/* Its request has been answered, or has gone. */
void api_call_close(struct api_call *c);
/* Once it is over, and no thread has it. */
void api_call_release(struct api_call *c);
void api_work_cancel(struct api_call *c);
/* A failure before there is a call. */
void api_refuse(struct http_request *r, unsigned status, const char *text);
