/* A call's life, and its queries. */
#include "snschedd/http/call.h"

#include "common/daemon/shell/local_link.h"
#include "common/os/clock.h"
#include "snschedd/http/thread.h"

#define BUDGET_MS (10 * SECOND_MS)
/* The core keeps to a query's budget, so this is only for an answer that it could not send. */
#define GRACE_MS (10 * SECOND_MS)

struct api_call *api_call_create(const struct api_route *route)
{
    struct api_call *c = alloc_array(1, sizeof *c);
    *c = (struct api_call){.route = route, .query.op = route->op, .timeout_ms = BUDGET_MS};
    c->own = route->size ? arena_array(&c->arena, 1, route->size) : NULL;
    return c;
}

void api_call_destroy(struct api_call *c)
{
    if (c->route->free)
        c->route->free(c);
    VEC_EACH (w, &c->waits)
        reply_free(&w->reply);
    VEC_EACH (kept, &c->kept)
        reply_free(*kept);
    VEC_FREE(&c->waits);
    VEC_FREE(&c->kept);
    reply_free(&c->reply);
    json_decref(c->input);
    arena_free(&c->arena);
    buf_free(&c->advice);
    free(c->rendered);
    free(c);
}

int api_call_read(struct api_call *c, struct error *err)
{
    if ((c->route->read ? c->route->read(c, err) : api_read(c, &(struct api_key){0}, err)) == 0)
        return 0;
    api_reword(err);
    return -1;
}

static void on_gone(void *context)
{
    api_call_close(context);
}

struct api_call *api_call_open(struct api *api, struct http_request *r, const struct api_route *route,
                               const struct token *t)
{
    struct api_call *c = api_call_create(route);
    c->api = api;
    c->http = r;
    c->token = *t;
    c->user = t->who;
    if (!c->user.site[0])
        TEXT_COPY(c->user.site, api->shell->node->settings.self.site);
    c->random = random_seed();
    uv_timer_init(&api->shell->loop, &c->alarm);
    c->alarm.data = c;
    LIST_INSERT_HEAD(&api->calls, c, among_all);
    http_defer(r, on_gone, c);
    return c;
}

static void on_closed(uv_handle_t *alarm)
{
    api_call_destroy(alarm->data);
}

void api_call_release(struct api_call *c)
{
    uv_close((uv_handle_t *)&c->alarm, on_closed);
}

void api_call_close(struct api_call *c)
{
    c->http = NULL;
    LIST_REMOVE(c, among_all);
    uv_timer_stop(&c->alarm);
    local_link_close(c->local_link);
    api_work_cancel(c);
    api_thread_resume(c);
    if (!c->work.running && !c->thread)
        api_call_release(c);
}

static void resume(struct api_call *c, struct api_wait w)
{
    if (w.kind != WAIT_PAUSE) {
        reply_free(&c->reply);
        c->reply = w.reply;
        reply_settle(&c->reply);
    }
    c->subject = w.subject;
    enum outcome outcome = c->reply.last.outcome;
    if (token_has_expired(&c->token, clock_wall_ms()) && (c->stream || w.kind == WAIT_PAUSE))
        api_fail(c, 401, "the token has expired");
    else if (w.kind == WAIT_SUCCESS && outcome != OUTCOME_DONE && outcome != OUTCOME_REFUSED)
        api_fail_as_replied(c);
    else
        w.then(c);
}

static struct api_wait *first_due(const struct api_call *c)
{
    struct api_wait *first = NULL;
    VEC_EACH (w, &c->waits)
        first = !first || w->until_ms < first->until_ms ? w : first;
    return first && first->until_ms != NEVER ? first : NULL;
}

static void on_alarm(uv_timer_t *alarm);

static void set_alarm(struct api_call *c)
{
    const struct api_wait *first = first_due(c);
    int64_t left_ms = first ? first->until_ms - clock_boot_ms() : 0;
    if (first)
        uv_timer_start(&c->alarm, on_alarm, (uint64_t)GREATER(left_ms, 1), 0);
    else
        uv_timer_stop(&c->alarm);
}

static void end_wait(struct api_call *c, const struct api_wait *w)
{
    struct api_wait ended = *w;
    VEC_REMOVE(&c->waits, (size_t)(w - c->waits.items));
    set_alarm(c);
    resume(c, ended);
}

static void on_alarm(uv_timer_t *alarm)
{
    struct api_call *c = alarm->data;
    const struct api_wait *first = first_due(c);
    if (!first || first->until_ms > clock_boot_ms())
        set_alarm(c);
    else if (first->kind == WAIT_PAUSE)
        end_wait(c, first);
    else
        api_fail(c, 504, "the scheduler did not answer in time");
}

static void hear(void *context, struct packet *packet)
{
    struct api_call *c = context;
    if (packet->m.bye) {
        bool at_home = text_equal(c->user.site, c->api->shell->node->settings.self.site);
        api_fail(c, at_home ? 500 : 403, "%s", packet->m.bye->reason);
        return;
    }
    const struct answer *a = packet->m.answer;
    VEC_EACH (w, &c->waits) {
        if (w->number != a->call)
            continue;
        reply_join(&w->reply, packet);
        if (!a->more) {
            end_wait(c, w);
        } else if (w->kind == WAIT_PARTS) {
            struct api_wait part = *w;
            w->reply = (struct reply){0};
            resume(c, part);
        }
        return;
    }
}

static void await(struct api_call *c, struct api_wait w, struct query *q)
{
    if (api_is_over(c))
        return;
    w.number = ++c->last_number;
    VEC_PUSH(&c->waits, w);
    set_alarm(c);
    if (!q)
        return;
    if (!c->local_link)
        c->local_link = local_link_open(c->api->shell, &c->user, hear, c);
    q->call = w.number;
    q->budget_ms = c->timeout_ms;
    query_require(q);
    local_link_send(c->local_link, &(struct message){.query = q});
}

static int64_t deadline_of(const struct api_call *c, const struct query *q)
{
    return clock_boot_ms() + c->timeout_ms + query_wait_ms(q) + GRACE_MS;
}

void api_ask(struct api_call *c, struct query q, api_step *then)
{
    await(c, (struct api_wait){.kind = WAIT_SUCCESS, .until_ms = deadline_of(c, &q), .then = then}, &q);
}

void api_try(struct api_call *c, struct query q, api_step *then, void *subject)
{
    await(
        c,
        (struct api_wait){.kind = WAIT_ANY, .until_ms = deadline_of(c, &q), .then = then, .subject = subject},
        &q);
}

void api_follow(struct api_call *c, struct query q, api_step *then)
{
    await(c, (struct api_wait){.kind = WAIT_PARTS, .until_ms = NEVER, .then = then}, &q);
}

void api_pause(struct api_call *c, int64_t ms, api_step *then, void *subject)
{
    await(c,
          (struct api_wait){
              .kind = WAIT_PAUSE, .until_ms = clock_boot_ms() + ms, .then = then, .subject = subject},
          NULL);
}

const struct reply *api_keep(struct api_call *c)
{
    struct reply *kept = arena_copy(&c->arena, &c->reply, sizeof *kept);
    c->reply = (struct reply){0};
    VEC_PUSH(&c->kept, kept);
    return kept;
}

void api_ask_and_show(struct api_call *c)
{
    api_ask(c, c->query, api_conclude);
}
