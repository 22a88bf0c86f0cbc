#include "common/daemon/shell/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/daemon/http/server.h"
#include "common/daemon/shell/backup_command.h"
#include "common/daemon/shell/manager.h"
#include "common/daemon/shell/monitor.h"
#include "common/os/clock.h"
#include "common/os/join/command.h"
#include "common/os/lock.h"

enum { SPARE_DESCRIPTORS = 64 };

static const int caught_signals[] = {SIGHUP, SIGINT, SIGTERM};

struct life {
    const struct daemon *daemon;
    const char *config_path;
    struct setup *first; /* It stays, for the fixed keys. */
    struct setup *setup;
    struct shell *shell;
    struct http_server *http;
    uv_signal_t signals[LENGTH(caught_signals)];
    uv_timer_t hourly;
    struct manager manager;
    struct monitor monitor;
    struct membership membership;
    int64_t warn_at_ms;
    int pid_file;
};

static uint64_t descriptors_allowed(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}

static int load_http(const struct life *l, struct setup *s, struct error *err)
{
    if (http_settings_load(&s->config->http, l->daemon->form.role, l->first ? &l->first->http : NULL,
                           &s->file, &s->http, err) < 0)
        return -1;
    /* The daemon's own links come first. */
    uint64_t share = s->http.listen.port ? descriptors_allowed() / 8 : 0;
    s->http.max_connections = (uint32_t)LESSER(s->http.max_connections, share);
    return 0;
}

static struct setup *read_setup(struct life *l, bool same_text, struct error *err)
{
    const struct daemon *d = l->daemon;
    struct setup *s = same_text ? setup_read_again(&d->form, l->setup, l->first, err)
                                : setup_read(&d->form, l->config_path, l->first, err);
    if (s && !same_text && s->stuck.text[0])
        log_line(LOG_LEVEL_WARNING, "changed, but not in effect until a restart: %s", s->stuck.text);
    if (s && setup_load_credentials(s, err) == 0 && membership_amend(&l->membership, s, err) == 0 &&
        load_http(l, s, err) == 0 && d->prepare(d->context, s, err) == 0)
        return s;
    setup_destroy(s);
    return NULL;
}

static int open_logs(const struct setup *s, struct error *err)
{
    if (log_open(LOG_MAIN, s->config->log, err) < 0)
        return config_blame(&s->file, "log", err);
    if (log_open(LOG_ANNOUNCEMENTS, s->config->announcement_log, err) < 0)
        return config_blame(&s->file, "announcement_log", err);
    if (log_open(LOG_ACTIVITY, s->config->activity_log, err) < 0)
        return config_blame(&s->file, "activity_log", err);
    return 0;
}

static void reopen_logs(const struct setup *s)
{
    struct error err;
    if (open_logs(s, &err) < 0)
        log_line(LOG_LEVEL_ERROR, "%s; still writing to the old file", err.text);
}

/* Past the limit on descriptors, libuv drops new connections without a word. */
static struct shell_settings fit_limits(const struct setup *s)
{
    struct shell_settings wanted = {s->tls, s->config->max_connections, s->config->max_handshakes};
    uint64_t taken = SPARE_DESCRIPTORS + s->node.n_addresses + s->http.max_connections;
    uint64_t room = GREATER(less_or_zero(descriptors_allowed(), taken), 4);
    if ((uint64_t)wanted.max_connections + wanted.max_handshakes <= room)
        return wanted;
    wanted.max_handshakes = (uint32_t)LESSER(wanted.max_handshakes, room / 4);
    wanted.max_connections = (uint32_t)LESSER(wanted.max_connections, room - wanted.max_handshakes);
    log_line(LOG_LEVEL_WARNING,
             "the limit on open files leaves room for only %u connections and %u handshakes",
             wanted.max_connections, wanted.max_handshakes);
    return wanted;
}

static void warn_of_expiry(struct life *l)
{
    struct credential own;
    struct error err;
    if (!l->setup->tls || clock_boot_ms() < l->warn_at_ms)
        return;
    const char *path = l->setup->config->tls.certificate;
    if (tls_check_self(l->setup->tls, &own, &err) < 0)
        log_line(LOG_LEVEL_ERROR, "%s; peers will refuse it until %s is replaced", err.text, path);
    else if (own.seconds_left * SECOND_MS <= CERTIFICATE_NOTICE_MS &&
             certificate_is_late(l->setup->tls->chain))
        log_line(LOG_LEVEL_WARNING,
                 "the certificate %s, or its CA, expires in %s; replace it and send SIGHUP", path,
                 format_duration(own.seconds_left * SECOND_MS).text);
    else
        return;
    l->warn_at_ms = clock_boot_ms() + DAY_MS - MINUTE_MS;
}

/* Certificates run out while their links are up. */
static void every_hour(uv_timer_t *timer)
{
    struct life *l = timer->data;
    shell_configure(l->shell, &l->shell->settings);
    monitor_configure(&l->monitor, l->setup);
    warn_of_expiry(l);
}

static void put_into_effect(struct life *l)
{
    struct shell_settings settings = fit_limits(l->setup);
    shell_configure(l->shell, &settings);
    if (l->daemon->configured)
        l->daemon->configured(l->daemon->context, l->setup, l->shell);
    membership_configure(&l->membership, l->setup);
    monitor_configure(&l->monitor, l->setup);
    l->warn_at_ms = 0;
    warn_of_expiry(l);
}

static void on_request(void *context, struct http_request *r)
{
    struct life *l = context;
    if (!http_route(monitor_mounts, &l->monitor, r) && !http_route(l->daemon->mounts, l->daemon->context, r))
        http_reply_text(r, 404, "there is no such page");
}

static int start_http(struct life *l, struct error *err)
{
    const struct http_settings *settings = &l->setup->http;
    if (!settings->listen.port)
        return 0;
    l->http = http_server_start(&l->shell->loop, settings, on_request, l, err);
    if (l->http || !settings->by_default)
        return l->http ? 0 : -1;
    log_line(LOG_LEVEL_WARNING, "%s; going on without it. Set http.listen to an address, or to off",
             err->text);
    return 0;
}

static void stop_http(struct life *l)
{
    http_server_stop(l->http);
    l->http = NULL;
}

static void reload(struct life *l, bool same_text)
{
    reopen_logs(l->setup);
    struct error err;
    struct setup *old = l->setup, *next = read_setup(l, same_text, &err);
    if (!next || (l->http && http_server_reload(l->http, &next->http, &err) < 0)) {
        setup_destroy(next);
        log_line(LOG_LEVEL_ERROR, "not reloaded: %s; keeping the old config and certificates", err.text);
        return;
    }
    l->setup = next;
    reopen_logs(next);
    shell_step(l->shell, (struct event){.kind = EVENT_RELOAD, .settings = &next->node, .input = next->core});
    put_into_effect(l);
    if (old != l->first)
        setup_destroy(old);
    if (!same_text)
        log_line(LOG_LEVEL_INFO, "reloaded %s", l->config_path);
}

/* An edit of the config that nobody has sent SIGHUP for must not take effect with it. */
static void on_trust_changed(void *context)
{
    reload(context, true);
}

static void hold_signals(int how, size_t count)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < count; i++)
        sigaddset(&set, caught_signals[i]);
    pthread_sigmask(how, &set, NULL);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct life *l = handle->data;
    if (number == SIGHUP) {
        manager_tell(&l->manager, "RELOADING=1");
        reload(l, false);
        manager_tell(&l->manager, "READY=1");
        return;
    }
    manager_stop(&l->manager);
    log_line(LOG_LEVEL_INFO, "stopping on SIG%s", number == SIGINT ? "INT" : "TERM");
    for (size_t i = 0; i < LENGTH(l->signals); i++)
        uv_close((uv_handle_t *)&l->signals[i], NULL);
    uv_close((uv_handle_t *)&l->hourly, NULL);
    stop_http(l);
    monitor_stop(&l->monitor);
    membership_stop(&l->membership);
    if (l->daemon->stop)
        l->daemon->stop(l->daemon->context);
    shell_stop(l->shell);
}

static void watch_signals_and_hours(struct life *l)
{
    for (size_t i = 0; i < LENGTH(l->signals); i++) {
        uv_signal_init(&l->shell->loop, &l->signals[i]);
        l->signals[i].data = l;
        uv_signal_start(&l->signals[i], on_signal, caught_signals[i]);
    }
    hold_signals(SIG_UNBLOCK, LENGTH(caught_signals));
    uv_timer_init(&l->shell->loop, &l->hourly);
    l->hourly.data = l;
    uv_timer_start(&l->hourly, every_hour, HOUR_MS, HOUR_MS);
}

/* The file stays after the exit: the lock is what says that the process is alive. */
static int write_pid_file(struct life *l, const char *path, struct error *err)
{
    l->pid_file = lock_take(path, O_WRONLY | O_CREAT, "is locked: this daemon is running already", err);
    if (l->pid_file < 0)
        return -1;
    struct phrase pid = phrase_of("%d\n", getpid());
    ssize_t size = (ssize_t)strlen(pid.text);
    /* In this order it needs no new room, so a daemon can restart on a full disk. */
    if (write(l->pid_file, pid.text, (size_t)size) != size || ftruncate(l->pid_file, size) < 0)
        return error_set(err, "cannot write %s: %s", path, strerror(errno));
    return 0;
}

static int start_core(struct life *l, struct error *err)
{
    const struct daemon_config *c = l->setup->config;
    SCOPED(saved_free) struct saved saved = {0};
    struct store *store = NULL;
    if (c->state_dir && !(store = store_open(c->state_dir, &saved, err)))
        return -1;
    if (l->daemon->attach && l->daemon->attach(l->daemon->context, l->setup, l->shell, err) < 0) {
        store_close(store);
        return -1;
    }
    struct phrase listening =
        c->listen.port ? phrase_of(" on %s", address_format(&c->listen).text) : (struct phrase){""};
    log_line(LOG_LEVEL_INFO, "%s starts%s, version " OGIVE_VERSION,
             identity_describe(&l->setup->node.self).text, listening.text);
    if (!l->setup->tls)
        log_line(LOG_LEVEL_WARNING, "plain_tcp is set: nothing is encrypted, and anyone can pose as anyone");
    struct boot boot = {&saved, clock_boot_id(), clock_wall_ms(), store ? store_damage(store) : NULL};
    l->shell->settings.tls = l->setup->tls;
    shell_start(l->shell, l->daemon->create(l->daemon->context, l->setup, &boot), store, &boot);
    return 0;
}

/* The store comes last, so that a start that fails leaves the state alone. */
static int serve(struct life *l, struct error *err)
{
    const struct daemon_config *c = l->setup->config;
    hold_signals(SIG_BLOCK, LENGTH(caught_signals));
    if (!(l->shell = shell_create(err)) || (c->pid_file && write_pid_file(l, c->pid_file, err) < 0) ||
        (c->listen.port && shell_listen(l->shell, &c->listen, err) < 0) || open_logs(l->setup, err) < 0 ||
        start_http(l, err) < 0 || start_core(l, err) < 0)
        return -1;
    if (l->http)
        log_line(LOG_LEVEL_INFO, "serving http%s://%s", l->setup->http.certificate ? "s" : "",
                 address_format(&l->setup->http.listen).text);
    monitor_start(&l->monitor, l->daemon->usage.command, l->shell, l->http);
    membership_start(
        &l->membership, l->shell,
        (struct membership_calls){on_trust_changed, l, l->daemon->serve_issuer, l->daemon->context});
    put_into_effect(l);
    watch_signals_and_hours(l);
    malloc_trim(0);
    manager_start(&l->manager, &l->shell->loop);
    uv_run(&l->shell->loop, UV_RUN_DEFAULT);
    return 0;
}

static void prepare_process(const struct daemon *d)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);   /* The write then fails, as on a full disk. */
    hold_signals(SIG_BLOCK, 1); /* SIGHUP waits until it can be acted on. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = LESSER(files.rlim_max, 1 << 20);
    setrlimit(RLIMIT_NOFILE, &files);
    /* Files must leave a thread for the store and one for the resolver. An agent should leave its host alone.
     */
    setenv("UV_THREADPOOL_SIZE",
           d->form.role == ROLE_HOST      ? "3"
           : d->form.role == ROLE_GATEWAY ? "4"
                                          : "9",
           0);
    mallopt(M_ARENA_MAX, d->form.role == ROLE_HOST ? 1 : 2);
    /* Fixed, so that what a regrouping or a long listing needed goes back to the system. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, d->form.role == ROLE_HOST ? 1 << 20 : 8 << 20);
    mallopt(M_MXFAST, 0); /* Fast bins would be merged anew for each TLS record's buffer. */
}

static int give_up(int status, const struct error *err)
{
    if (!log_is_journal())
        return complain(status, "%s", err->text);
    log_line(LOG_LEVEL_ERROR, "%s", err->text);
    return status;
}

static int run(struct life *l, bool only_check)
{
    struct error err;
    prepare_process(l->daemon);
    manager_find(&l->manager);
    if (!(l->first = l->setup = read_setup(l, false, &err)))
        return give_up(STATUS_USAGE, &err);
    int status = STATUS_DONE;
    if (only_check) {
        printf("%s is good, for %s\n", l->config_path, identity_describe(&l->setup->node.self).text);
        warn_of_expiry(l);
    } else if (serve(l, &err) < 0) {
        status = give_up(STATUS_FAILED, &err);
    }
    stop_http(l);
    if (l->shell)
        shell_destroy(l->shell);
    if (l->setup != l->first)
        setup_destroy(l->setup);
    setup_destroy(l->first);
    return status;
}

int daemon_main(const struct daemon *d, int argc, char **argv)
{
    if (argc > 1 && text_equal(argv[1], "join"))
        return join_command(d->form.role, argc - 1, argv + 1);
    struct life life = {.daemon = d};
    struct phrase default_path = phrase_of("/etc/ogive/%s.yaml", d->usage.command);
    bool only_check = false, version = false;
    struct backup_command files = {0};
    const struct option with_state[] = {
        {"--backup", "FILE", parse_text, &files.backup,
         .help = "Copy its state to FILE, even while it runs, and exit"},
        {"--restore", "FILE", parse_text, &files.restore,
         .help = "Put a backup in place of its state, and exit"},
        {0},
    };
    const struct option options[] = {
        {"--config", "FILE", parse_text, &life.config_path, "The config", .fallback = default_path.text},
        {"--check-config", .out = &only_check, .help = "Check the config and the files it names, and exit"},
        {"--version", .out = &version, .help = "Print the version"},
        {.more = d->form.role == ROLE_GATEWAY ? NULL : with_state},
        {0},
    };
    int status;
    if (!args_parse(&d->usage, options, argc, argv, &status)) {
        if (status == STATUS_DONE) {
            puts("\nConfig keys, in YAML nested by the dots. SIGHUP reloads all but those with a *:");
            config_print_help(d->form.keys);
        }
        return status;
    }
    if (only_check + !!files.backup + !!files.restore > 1)
        return complain(STATUS_USAGE, "give only one of --check-config, --backup and --restore");
    if (files.backup || files.restore)
        return backup_command_run(&files, &d->form, life.config_path);
    if (version) {
        printf("%s %s\n", d->usage.command, OGIVE_VERSION);
        return STATUS_DONE;
    }
    status = run(&life, only_check);
    membership_free(&life.membership);
    return status;
}
