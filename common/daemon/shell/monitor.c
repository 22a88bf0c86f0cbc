#include "common/daemon/shell/monitor.h"

#include <sys/statvfs.h>

#include "common/daemon/node/health.h"
#include "common/os/clock.h"

static void take_vitals(const struct monitor *m)
{
    const struct daemon_config *c = m->setup->config;
    struct vitals v = {.certificate_wall_ms = m->certificate_wall_ms,
                       .https_wall_ms = m->http ? m->setup->http.expires_wall_ms : 0};
    const char *path = c->state_dir ? c->state_dir : c->announcement_log;
    struct statvfs disk;
    if (path && statvfs(path, &disk) == 0) {
        v.disk_free = disk.f_bavail * disk.f_frsize;
        v.disk_size = disk.f_blocks * disk.f_frsize;
    }
    if (m->shell->store)
        store_find_damaged(m->shell->store, v.damaged_file);
    shell_step(m->shell, (struct event){.kind = EVENT_VITALS, .input = &v, .wall_ms = clock_wall_ms()});
}

static void on_timer(uv_timer_t *timer)
{
    take_vitals(timer->data);
}

void monitor_start(struct monitor *m, const char *program, struct shell *sh, const struct http_server *http)
{
    *m = (struct monitor){.program = program, .shell = sh, .http = http, .started_wall_ms = clock_wall_ms()};
    uv_timer_init(&sh->loop, &m->timer);
    m->timer.data = m;
    uv_timer_start(&m->timer, on_timer, MINUTE_MS, MINUTE_MS);
}

void monitor_configure(struct monitor *m, const struct setup *setup)
{
    struct credential own;
    struct error ignored;
    int64_t now_ms = clock_wall_ms() / SECOND_MS * SECOND_MS;
    m->setup = setup;
    if (setup->tls && tls_check_self(setup->tls, &own, &ignored) == 0)
        m->certificate_wall_ms = now_ms + own.seconds_left * SECOND_MS;
    else
        m->certificate_wall_ms = LESSER(m->certificate_wall_ms, now_ms);
    take_vitals(m);
}

void monitor_stop(struct monitor *m)
{
    uv_close((uv_handle_t *)&m->timer, NULL);
}

/* Also brings the core's clock up to date. */
static bool begin_answer(const struct monitor *m, struct http_request *r)
{
    if (text_equal(r->method, "GET")) {
        take_vitals(m);
        return true;
    }
    http_add_header(r, "Allow", "GET, HEAD");
    http_reply_text(r, 405, "use GET");
    return false;
}

static void serve_health(void *context, struct http_request *r)
{
    const struct monitor *m = context;
    struct error err;
    if (!begin_answer(m, r))
        return;
    if (node_check_health(m->shell->node, &err) == 0)
        http_reply_text(r, 200, "ok");
    else
        http_reply_text(r, 503, "%s", err.text);
}

static double seconds_of(uv_timeval_t t)
{
    return (double)t.tv_sec + (double)t.tv_usec / 1e6;
}

static void measure_process(const struct monitor *m, struct metrics *page)
{
    uv_rusage_t used;
    size_t resident;
    metrics_one(page, "process_start_time_seconds", (double)m->started_wall_ms / SECOND_MS,
                "When it started.");
    if (uv_getrusage(&used) == 0)
        metrics_one(page, "process_cpu_seconds_total", seconds_of(used.ru_utime) + seconds_of(used.ru_stime),
                    "The CPU time that it has used.");
    if (uv_resident_set_memory(&resident) == 0)
        metrics_one(page, "process_resident_memory_bytes", (double)resident, "Its resident memory.");
}

static void measure_http(struct http_counts counts, struct metrics *page)
{
    metrics_one(page, "http_connections", (double)counts.connections, "Open HTTP connections.");
    metrics_one(page, "http_connections_dropped_total", (double)counts.dropped,
                "Those closed or refused to keep within http.connections.");
    metrics_family(page, "http_answers_total", "HTTP answers, by the class of their status.");
    for (size_t i = 2; i < LENGTH(counts.answers); i++)
        METRICS_PUT(page, counts.answers[i], "code", phrase_of("%zuxx", i).text);
}

static void serve_metrics(void *context, struct http_request *r)
{
    const struct monitor *m = context;
    if (!begin_answer(m, r))
        return;
    struct metrics page = {.daemon = m->program, .site = m->setup->node.self.site};
    node_measure(m->shell->node, &page);
    measure_process(m, &page);
    measure_http(http_server_counts(m->http), &page);
    http_reply(r, 200, "text/plain; version=0.0.4; charset=utf-8", bytes_of(&page.text));
    buf_free(&page.text);
}

const struct http_mount monitor_mounts[] = {{"/metrics", serve_metrics}, {"/healthz", serve_health}, {0}};
