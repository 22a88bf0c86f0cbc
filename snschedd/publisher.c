#include "snschedd/publisher.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/api/service/services_json.h"
#include "common/daemon/shell/log.h"
#include "common/os/file.h"

#define RETRY_MS (5 * SECOND_MS)

/* Both files of one service. */
struct edition {
    char *folder, *path; /* The second lacks the suffix. */
    struct buf list, targets;
    bool gone;
    struct error failure;
};

struct publisher {
    uv_timer_t retry;
    uv_work_t request;
    struct map waiting; /* By path. */
    VEC(struct edition *) writing;
    bool stopped;
    struct log_limit complaints;
};

static void edition_free(struct edition *e)
{
    if (!e)
        return;
    free(e->folder);
    free(e->path);
    buf_free(&e->list);
    buf_free(&e->targets);
    free(e);
}

static int put(struct edition *e, const char *suffix, const struct buf *text)
{
    SCOPED_FREE char *path = alloc_printf("%s.%s", e->path, suffix);
    if (!e->gone)
        return file_write(path, buf_text(text), text->size, 0644, FILE_SYNCED, &e->failure);
    if (unlink(path) < 0 && errno != ENOENT)
        return error_set(&e->failure, "cannot remove %s: %s", path, strerror(errno));
    return 0;
}

static void write_all(uv_work_t *request)
{
    struct publisher *p = request->data;
    VEC_EACH (each, &p->writing) {
        struct edition *e = *each;
        e->failure.text[0] = '\0';
        if ((e->gone || folder_make(e->folder, 0755, &e->failure) == 0) && put(e, "txt", &e->list) == 0)
            put(e, "json", &e->targets);
    }
}

static void begin(struct publisher *p);

static void on_retry(uv_timer_t *timer)
{
    begin(timer->data);
}

static void on_written(uv_work_t *request, int status)
{
    (void)status; /* None is ever cancelled. */
    struct publisher *p = request->data;
    bool any_news = p->waiting.n;
    VEC_EACH (each, &p->writing) {
        struct edition *e = *each;
        if (e->failure.text[0])
            log_limited(&p->complaints, LOG_LEVEL_ERROR, "%s; load balancers may have stale endpoints",
                        e->failure.text);
        if (e->failure.text[0] && !map_get(&p->waiting, e->path))
            map_put(&p->waiting, e->path, e);
        else
            edition_free(e);
    }
    p->writing.n = 0;
    if (any_news)
        begin(p);
    else if (p->waiting.n && !p->stopped)
        uv_timer_start(&p->retry, on_retry, RETRY_MS, 0);
}

static void begin(struct publisher *p)
{
    if (p->writing.n || !p->waiting.n)
        return;
    size_t cursor = 0;
    for (struct edition *e; (e = map_next(&p->waiting, &cursor));)
        VEC_PUSH(&p->writing, e);
    map_free(&p->waiting);
    uv_queue_work(p->retry.loop, &p->request, write_all, on_written);
}

void publisher_take(struct publisher *p, const struct publication *order)
{
    struct edition *e = alloc_array(1, sizeof *e);
    *e = (struct edition){.folder = alloc_string(order->folder),
                          .path = alloc_printf("%s/%s.%s", order->folder, order->service, order->owner),
                          .gone = order->gone};
    replicas_list_endpoints(order->replicas, order->n_replicas, &e->list);
    json_auto_t *targets =
        json_service_targets(order->owner, order->service, order->replicas, order->n_replicas);
    SCOPED_FREE char *text = json_dumps(targets, JSON_INDENT(2));
    buf_printf(&e->targets, "%s\n", text ? text : "[]");
    edition_free(map_get(&p->waiting, e->path));
    map_put(&p->waiting, e->path, e);
    begin(p);
}

struct publisher *publisher_create(uv_loop_t *loop)
{
    struct publisher *p = alloc_array(1, sizeof *p);
    p->complaints = (struct log_limit){.burst = 5, .gap_ms = MINUTE_MS};
    uv_timer_init(loop, &p->retry);
    p->retry.data = p->request.data = p;
    return p;
}

void publisher_stop(struct publisher *p)
{
    p->stopped = true;
    uv_close((uv_handle_t *)&p->retry, NULL);
}

void publisher_destroy(struct publisher *p)
{
    if (!p)
        return;
    size_t cursor = 0;
    for (struct edition *e; (e = map_next(&p->waiting, &cursor));)
        edition_free(e);
    map_free(&p->waiting);
    VEC_FREE(&p->writing);
    free(p);
}
