#include <signal.h>

#include "client/kube/extender.h"
#include "common/daemon/http/server.h"
#include "common/daemon/shell/log.h"
#include "common/os/args.h"
#include "common/os/clock.h"

static const int signals[] = {SIGTERM, SIGINT, SIGHUP};

struct process {
    const char *path;
    struct extender *extender;
    struct extender_state state;
    struct http_server *server;
    uv_loop_t loop;
    uv_timer_t timer;
    uv_signal_t watchers[LENGTH(signals)];
};

static void on_timer(uv_timer_t *timer);

static void set_timer(struct process *p)
{
    uv_update_time(&p->loop);
    /* With no pause at all, work that is cut into turns would keep the loop from reading calls. */
    uv_timer_start(&p->timer, on_timer, (uint64_t)GREATER(extender_due_ms(p->extender) - clock_boot_ms(), 1),
                   0);
}

static void work(struct process *p)
{
    extender_work(p->extender);
    set_timer(p);
}

static void on_timer(uv_timer_t *timer)
{
    work(timer->data);
}

static void on_wake(uv_async_t *wake)
{
    work(wake->data);
}

static void serve(void *context, struct http_request *r)
{
    struct process *p = context;
    extender_serve(p->extender, r);
    set_timer(p);
}

static void reload(struct process *p)
{
    struct error err;
    struct extender *next = extender_load(p->path, p->extender, &err);
    if (!next || http_server_reload(p->server, &next->http, &err) < 0) {
        log_line(LOG_LEVEL_ERROR, "%s; keeping the old config", err.text);
        extender_destroy(next);
        return;
    }
    extender_destroy(p->extender);
    p->extender = next;
    next->state = &p->state;
    p->state.resync_at_ms = 0;
    set_timer(p);
    log_line(LOG_LEVEL_INFO, "reloaded %s", p->path);
}

static void on_signal(uv_signal_t *watcher, int number)
{
    struct process *p = watcher->data;
    if (number == SIGHUP) {
        reload(p);
        return;
    }
    http_server_stop(p->server);
    watch_stop(p->state.watch);
    known_free(&p->state.pods);
    uv_close((uv_handle_t *)&p->state.wake, NULL);
    uv_close((uv_handle_t *)&p->timer, NULL);
    for (size_t i = 0; i < LENGTH(signals); i++)
        uv_close((uv_handle_t *)&p->watchers[i], NULL);
}

static int run(struct process *p)
{
    struct error err;
    uv_loop_init(&p->loop);
    p->server = http_server_start(&p->loop, &p->extender->http, serve, p, &err);
    int status = p->server ? STATUS_DONE : complain(STATUS_FAILED, "%s", err.text);
    for (size_t i = 0; p->server && i < LENGTH(signals); i++) {
        uv_signal_init(&p->loop, &p->watchers[i]);
        p->watchers[i].data = p;
        uv_signal_start(&p->watchers[i], on_signal, signals[i]);
    }
    if (p->server) {
        uv_timer_init(&p->loop, &p->timer);
        uv_async_init(&p->loop, &p->state.wake, on_wake);
        p->timer.data = p->state.wake.data = p;
        p->extender->state = &p->state;
        uv_timer_start(&p->timer, on_timer, 0, 0);
        log_line(LOG_LEVEL_INFO, "serving kube-scheduler at https://%s, for the hosts of site %s",
                 address_format(&p->extender->http.listen).text, p->extender->config.site);
    }
    uv_run(&p->loop, UV_RUN_DEFAULT);
    uv_loop_close(&p->loop);
    return status;
}

int main(int argc, char **argv)
{
    static const struct usage usage = {"ogive-kube",
                                       "A Kubernetes scheduler extender: keeps pods to the nodes that can "
                                       "promise their requests, and holds\n"
                                       "a lease for each pod that it binds.",
                                       NULL};
    struct process p = {0};
    bool check = false, version = false;
    const struct option options[] = {
        {"--config", "FILE", parse_text, &p.path, "Its config", .fallback = "/etc/ogive/ogive-kube.yaml"},
        {"--check-config", .out = &check, .help = "Only check the config and the files that it names"},
        {"--version", .out = &version, .help = "Print the version"},
        {0},
    };
    int status;
    if (!args_parse(&usage, options, argc, argv, &status)) {
        if (status == STATUS_DONE) {
            puts("\nConfig keys, in YAML nested by the dots. SIGHUP reloads all but those with a *:");
            config_print_help(extender_keys);
        }
        return status;
    }
    if (version)
        return puts("ogive-kube " OGIVE_VERSION) < 0 ? STATUS_FAILED : STATUS_DONE;
    signal(SIGPIPE, SIG_IGN);
    struct error err;
    if (!(p.extender = extender_load(p.path, NULL, &err)))
        return complain(STATUS_USAGE, "%s", err.text);
    if (check)
        printf("%s is good.\n", p.path);
    status = check ? STATUS_DONE : run(&p);
    extender_destroy(p.extender);
    return status;
}
