#include "snschedd/http/thread.h"

#include <stdatomic.h>

enum { THREADS_MAX = 64, USER_THREADS_MAX = 8 };

struct api_thread {
    uv_thread_t id;
    uv_async_t request;
    uv_sem_t resumed;
    api_step *run, *then;
    _Atomic(api_step *) step;
    bool sleeps, is_over; /* The loop writes these. */
};

static void free_thread(uv_handle_t *request)
{
    free((char *)request - offsetof(struct api_thread, request));
}

static void finish(struct api_call *c)
{
    struct api_thread *t = c->thread;
    uv_thread_join(&t->id);
    uv_sem_destroy(&t->resumed);
    uv_close((uv_handle_t *)&t->request, free_thread);
    c->thread = NULL;
    if (api_is_over(c))
        api_call_release(c);
    else
        t->then(c);
}

static void on_request(uv_async_t *request)
{
    struct api_call *c = request->data;
    api_step *step = atomic_exchange(&c->thread->step, NULL);
    if (!step)
        return;
    c->thread->sleeps = true;
    (api_is_over(c) && step != finish ? api_thread_resume : step)(c);
}

static void on_thread(void *call)
{
    struct api_call *c = call;
    struct api_thread *t = c->thread;
    t->run(c);
    atomic_store(&t->step, finish);
    uv_async_send(&t->request);
}

static bool has_room(const struct api_call *c)
{
    size_t all = 0, own = 0;
    for (const struct api_call *each = LIST_FIRST(&c->api->calls); each; each = LIST_NEXT(each, among_all)) {
        all += each->thread != NULL;
        own += each->thread && identity_equal(&each->user, &c->user);
    }
    return all < THREADS_MAX && own < USER_THREADS_MAX;
}

void api_thread_start(struct api_call *c, api_step *run, api_step *then)
{
    if (!has_room(c)) {
        api_fail(c, 429, "files move in at most %d calls of a user at once, and %d in all; try again",
                 USER_THREADS_MAX, THREADS_MAX);
        return;
    }
    struct api_thread *t = c->thread = alloc_array(1, sizeof *t);
    t->run = run;
    t->then = then;
    uv_sem_init(&t->resumed, 0);
    uv_async_init(&c->api->shell->loop, &t->request, on_request);
    t->request.data = c;
    int status = uv_thread_create(&t->id, on_thread, c);
    if (status == 0)
        return;
    uv_close((uv_handle_t *)&t->request, free_thread);
    c->thread = NULL;
    api_fail(c, 503, "the scheduler cannot start a thread: %s", uv_strerror(status));
}

int api_thread_await(struct api_call *c, api_step *step, struct error *err)
{
    struct api_thread *t = c->thread;
    atomic_store(&t->step, step);
    uv_async_send(&t->request);
    uv_sem_wait(&t->resumed);
    return t->is_over ? error_set(err, "the call is over") : 0;
}

void api_thread_resume(struct api_call *c)
{
    struct api_thread *t = c->thread;
    if (!t || !t->sleeps)
        return;
    t->sleeps = false;
    t->is_over = api_is_over(c);
    uv_sem_post(&t->resumed);
}
