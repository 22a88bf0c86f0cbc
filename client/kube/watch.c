#include "client/kube/watch.h"

#include <pthread.h>
#include <string.h>

#include "client/kube/pod.h"
#include "common/base/alloc.h"

enum { POLL_MS = 60000 };

struct watch {
    CURL *curl;
    CURLM *multi;
    uv_async_t *wake;
    pthread_t thread;
    char why[CURL_ERROR_SIZE]; /* It is the thread's until the watch is over. */

    pthread_mutex_t lock; /* It guards the rest. */
    struct buf received;
    bool is_over, is_stopping;
};

static size_t receive(const char *data, size_t size, size_t count, void *context)
{
    struct watch *w = context;
    pthread_mutex_lock(&w->lock);
    size_t taken = w->received.size < APISERVER_ANSWER_MAX ? size * count : 0;
    buf_append(&w->received, data, taken);
    pthread_mutex_unlock(&w->lock);
    uv_async_send(w->wake);
    return taken;
}

static void *follow(void *context)
{
    struct watch *w = context;
    for (bool over = false; !over;) {
        int running;
        over = curl_multi_perform(w->multi, &running) != CURLM_OK || !running ||
               curl_multi_poll(w->multi, NULL, 0, POLL_MS, NULL) != CURLM_OK;
        pthread_mutex_lock(&w->lock);
        over |= w->is_stopping;
        w->is_over = over;
        pthread_mutex_unlock(&w->lock);
    }
    uv_async_send(w->wake);
    return NULL;
}

static void destroy(struct watch *w)
{
    curl_multi_remove_handle(w->multi, w->curl);
    curl_easy_cleanup(w->curl);
    curl_multi_cleanup(w->multi);
    buf_free(&w->received);
    pthread_mutex_destroy(&w->lock);
    free(w);
}

static int begin(struct watch *w, const struct apiserver_settings *settings, const char *version,
                 struct error *err)
{
    if (!w->curl || !w->multi)
        return error_set(err, "libcurl cannot start");
    SCOPED_FREE char *path = alloc_printf("%s&watch=true&resourceVersion=%s", LIVE_PODS, version);
    if (apiserver_prepare(w->curl, settings, path, err) < 0)
        return -1;
    curl_easy_setopt(w->curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(w->curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(w->curl, CURLOPT_ERRORBUFFER, w->why);
    curl_easy_setopt(w->curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(w->curl, CURLOPT_WRITEDATA, w);
    curl_multi_add_handle(w->multi, w->curl);
    int cause = pthread_create(&w->thread, NULL, follow, w);
    return cause ? error_set(err, "cannot start a thread: %s", strerror(cause)) : 0;
}

struct watch *watch_start(const struct apiserver_settings *settings, const char *version, uv_async_t *wake,
                          struct error *err)
{
    struct watch *w = alloc_array(1, sizeof *w);
    *w = (struct watch){curl_easy_init(), curl_multi_init(), wake, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (begin(w, settings, version, err) == 0)
        return w;
    destroy(w);
    return NULL;
}

void watch_stop(struct watch *w)
{
    if (!w)
        return;
    pthread_mutex_lock(&w->lock);
    w->is_stopping = true;
    pthread_mutex_unlock(&w->lock);
    curl_multi_wakeup(w->multi);
    pthread_join(w->thread, NULL);
    destroy(w);
}

/* Each event is a line. Returns whether the watch is over. */
static bool take_lines(struct watch *w, struct buf *lines)
{
    pthread_mutex_lock(&w->lock);
    const char *text = buf_text(&w->received), *last = memrchr(text, '\n', w->received.size);
    if (last) {
        buf_append(lines, text, (size_t)(last - text) + 1);
        buf_drop_front(&w->received, lines->size);
    }
    bool over = w->is_over;
    pthread_mutex_unlock(&w->lock);
    return over;
}

int watch_take(struct watch *w, pod_visitor *changed, pod_visitor *ended, void *context, struct error *err)
{
    SCOPED(buf_free) struct buf lines = {0};
    bool over = take_lines(w, &lines);
    for (char *rest = lines.data, *line; (line = strsep(&rest, "\n")) && rest;) {
        json_auto_t *event = json_loads(line, JSON_ALLOW_NUL, NULL);
        const json_t *object = json_object_get(event, "object");
        const char *type = text_at(event, "type");
        if (text_equal(type, "ADDED") || text_equal(type, "MODIFIED"))
            changed(context, object);
        else if (text_equal(type, "DELETED"))
            ended(context, object);
        else
            return error_set(err, "%s",
                             object ? text_at(object, "message") : "it is not what Kubernetes sends");
    }
    return over ? error_set(err, "%s", w->why[0] ? w->why : "the API server has ended the watch") : 0;
}
