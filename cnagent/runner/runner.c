#include "cnagent/runner/runner.h"

#include <dirent.h>
#include <errno.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/launch.h"
#include "cnagent/runner/spool.h"
#include "cnagent/runner/uses.h"
#include "cnagent/runner/waiters.h"
#include "common/os/clock.h"
#include "common/os/file.h"

struct runner {
    struct follower all;
    waiter_list waiters;
    struct run_uses uses;
    runner_news_fn *tell;
    void *context;
    bool stopped;
    uv_timer_t timer;
    uv_signal_t children;
};

static void on_timer(uv_timer_t *timer)
{
    struct follower *all = timer->data;
    uv_idle_start(&all->soon, all->on_change);
}

static struct bytes bytes_of_hex(const char *text, struct arena *arena)
{
    size_t size = text ? strlen(text) / 2 : 0;
    uint8_t *data = arena_array(arena, size + 1, 1);
    return (struct bytes){data, size && OPENSSL_hexstr2buf_ex(data, size, NULL, text, 0) ? size : 0};
}

static const struct run_backup *read_backup(const struct runner *r, const char *name, struct arena *arena)
{
    struct run_status status;
    SCOPED(runfile_free) struct run_plan plan = {0};
    struct error ignored;
    struct run_backup *backup = NULL;
    if (rundir_read(&r->all.dir, name, &status, &plan, &ignored) == 0) {
        backup = arena_array(arena, 1, sizeof *backup);
        *backup = (struct run_backup){.run_record = bytes_of_hex(plan.run_record, arena),
                                      .lease_record = bytes_of_hex(plan.lease_record, arena),
                                      .first_deadline_ms = (int64_t)plan.deadline_ms,
                                      .deadline_ms = status.deadline_ms,
                                      .cpu = status.cpu_limit,
                                      .memory = status.memory_limit};
    }
    return backup;
}

/* A supervisor that was killed has not recorded the sizes. */
static void read_short_output(const struct runner *r, struct run_news *news, struct arena *arena)
{
    SCOPED_FD int folder = rundir_enter(&r->all.dir, news->name);
    for (enum stream s = 0; folder >= 0 && s < STREAM_COUNT; s++) {
        SCOPED(buf_free) struct buf all = {0};
        uint64_t *size = s == STREAM_OUT ? &news->files.out_bytes : &news->files.err_bytes, offset = 0;
        uint64_t end = *size > SHORT_STREAM_MAX ? 0 : spool_read(folder, s, 0, &offset, &all);
        *size = end == UINT64_MAX ? *size : GREATER(*size, end);
        if (all.size == *size && all.size <= SHORT_STREAM_MAX)
            news->output[s] = (struct bytes){arena_copy(arena, all.data, all.size), all.size};
    }
}

static void tell_core(void *runner, const struct run_news *news)
{
    const struct runner *r = runner;
    if (!r->stopped)
        r->tell(r->context, news);
}

static void deliver(uv_idle_t *idle)
{
    struct runner *r = idle->data;
    uv_idle_stop(idle);
    for (size_t i = 0; i < r->all.news.n; i++) {
        struct run_news news = r->all.news.items[i];
        SCOPED(arena_free) struct arena arena = {0};
        if (news.kind == NEWS_FOUND || news.kind == NEWS_FOUND_RUNNING)
            news.backup = read_backup(r, news.name, &arena);
        if (news.kind == NEWS_ENDED && news.kept_bytes)
            read_short_output(r, &news, &arena);
        tell_core(r, &news);
        free((void *)news.check_result);
    }
    VEC_FREE(&r->all.news);
    int64_t next_ms = waiters_serve(&r->waiters, &r->all, tell_core, r);
    if (next_ms == NEVER || r->stopped)
        uv_timer_stop(&r->timer);
    else
        uv_timer_start(&r->timer, on_timer, (uint64_t)GREATER(next_ms - (int64_t)uv_now(idle->loop), 0), 0);
}

static void reap(uv_signal_t *handle, int number)
{
    (void)handle, (void)number;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static void find_earlier_runs(struct follower *all)
{
    DIR *dir = opendir(all->dir.path);
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (rundir_is_name(entry->d_name))
            follow_existing(all, entry->d_name, INTEREST_NONE);
    closedir(dir);
    size_t cursor = 0;
    for (const struct followed *f; (f = map_next(&all->runs, &cursor));)
        follow_post(all, NEWS_FOUND_RUNNING, f->name, &f->status);
}

struct runner *runner_create(uv_loop_t *loop, const struct runner_settings *settings, const char *state_dir,
                             runner_news_fn *tell, void *context, struct error *err)
{
    char real[PATH_MAX];
    struct runner *r = alloc_array(1, sizeof *r);
    *r = (struct runner){
        .all = {.settings = settings, .on_change = deliver}, .tell = tell, .context = context};
    state_dir = realpath(state_dir, real) ? real : state_dir;
    r->all.dir = (struct rundir){alloc_string(state_dir), alloc_printf("%s/runs", state_dir),
                                 .boot_id = clock_boot_id()};
    if (rundir_open(&r->all.dir, err) < 0) {
        runner_destroy(r);
        return NULL;
    }
    uv_idle_init(loop, &r->all.soon);
    uv_timer_init(loop, &r->timer);
    uv_signal_init(loop, &r->children);
    r->all.soon.data = r;
    r->timer.data = &r->all;
    uv_signal_start(&r->children, reap, SIGCHLD);
    find_earlier_runs(&r->all);
    return r;
}

void runner_configure(struct runner *r, const struct runner_settings *settings)
{
    r->all.settings = settings;
}

/* Without SO_REUSEADDR, so that the port suits a replica that does not set it either. */
static bool is_taken(uint16_t port)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    bool taken = false;
    for (int is_v6 = 0; is_v6 < 2 && !taken; is_v6++) {
        SCOPED_FD int fd = socket(is_v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        int result =
            is_v6 ? bind(fd, (struct sockaddr *)&v6, sizeof v6) : bind(fd, (struct sockaddr *)&v4, sizeof v4);
        taken = result < 0 && errno == EADDRINUSE;
    }
    return taken;
}

/* A replica that is still starting has not bound its own. */
static bool is_promised(const struct follower *all, uint16_t port)
{
    size_t cursor = 0;
    for (const struct followed *f; (f = map_next(&all->runs, &cursor));)
        if (f->status.port == port)
            return true;
    return false;
}

/* From a random start, so that a port is seldom used again while a load balancer may remember it. */
static int choose_port(const struct follower *all, uint64_t *port, struct error *err)
{
    struct port_range range = all->settings->ports;
    uint32_t n = range.last - range.first + 1, start = (uint32_t)(random_seed() % n);
    for (uint32_t i = 0; i < n; i++) {
        uint16_t each = (uint16_t)(range.first + (start + i) % n);
        if (!is_promised(all, each) && !is_taken(each)) {
            *port = each;
            return 0;
        }
    }
    return error_set(err, "every port of jobs.ports, %u-%u, is in use", range.first, range.last);
}

static int launch(struct follower *all, const struct run_order *order, struct error *err)
{
    if (!rundir_is_name(order->name) || !order->arguments[0])
        return error_set(err, "it has no command, or a bad name");
    uint64_t port = 0;
    if (rundir_prepare(&all->dir, err) < 0 || (order->checks && choose_port(all, &port, err) < 0))
        return -1;
    if (mkdirat(all->dir.fd, order->name, 0700) < 0) {
        if (errno != EEXIST)
            return error_set(err, "cannot record it: %s", strerror(errno));
        follow_existing(all, order->name, INTEREST_LAUNCHED);
        return 0;
    }
    int connection = launch_job(&all->dir, all->settings, order, port, err);
    if (connection >= 0)
        follow_launched(all, order->name, port, connection);
    return connection < 0 ? -1 : 0;
}

/* Its kind is 0 if the order needs none. */
static struct run_request request_for(const struct run_order *o)
{
    switch (o->kind) {
    case ORDER_AMEND:
        return (struct run_request){.kind = REQUEST_AMEND,
                                    .deadline_ms = o->deadline_ms,
                                    .cpu = o->amounts.of[RESOURCE_CPU],
                                    .memory = o->amounts.of[RESOURCE_MEMORY]};
    case ORDER_TIMETABLE:
        return (struct run_request){.kind = REQUEST_TIMETABLE};
    case ORDER_SIGNAL:
        return (struct run_request){.kind = REQUEST_SIGNAL, .signal = o->signal};
    case ORDER_STOP:
        return (struct run_request){
            .kind = REQUEST_STOP, .cause = o->cause, .at_once = o->at_once, .grace_ms = o->grace_ms};
    case ORDER_SAVE:
        return (struct run_request){.kind = REQUEST_SAVE};
    case ORDER_READ:
        return (struct run_request){.kind = o->consumes ? REQUEST_CONSUME : 0,
                                    .offsets = {o->offsets[STREAM_OUT], o->offsets[STREAM_ERR]}};
    case ORDER_FEED:
        return (struct run_request){.kind = REQUEST_FEED,
                                    .input_offset = o->input_offset,
                                    .window = o->window,
                                    .input_ends = o->input_ends && o->input.size <= CHUNK_MAX};
    default:
        return (struct run_request){0};
    }
}

static struct bytes input_for(const struct run_order *o)
{
    if (o->kind == ORDER_SAVE)
        return (struct bytes){o->stored_checkpoint.bytes, HASH_SIZE};
    if (o->kind == ORDER_FEED)
        return o->input;
    return (struct bytes){(const uint8_t *)o->switches_ms, o->n_switches * sizeof(int64_t)};
}

void runner_order(struct runner *r, const struct run_order *order)
{
    if (r->stopped)
        return;
    struct followed *f = map_get(&r->all.runs, order->name);
    struct run_request request = request_for(order);
    if (f && request.kind)
        follow_send(f, request, input_for(order));
    struct error err;
    if (order->kind == ORDER_LAUNCH && launch(&r->all, order, &err) < 0) {
        struct run_status status = {0};
        run_status_fail(&status, CAUSE_NOT_STARTED, err.text);
        rundir_remove(&r->all.dir, order->name);
        follow_post(&r->all, NEWS_ENDED, order->name, &status);
    } else if (order->kind == ORDER_ADOPT) {
        follow_existing(&r->all, order->name, INTEREST_ADOPTED);
    } else if (order->kind == ORDER_READ || order->kind == ORDER_FEED) {
        int64_t until_ms = (int64_t)uv_now(r->timer.loop) + LESSER(order->wait_ms, DAY_MS);
        VEC_PUSH(&r->waiters, (struct waiter){*order, until_ms, UINT64_MAX});
        uv_idle_start(&r->all.soon, deliver);
    } else if (order->kind == ORDER_REMOVE && !f) {
        rundir_remove(&r->all.dir, order->name);
    } else if (order->kind == ORDER_REMOVE) {
        f->interest = INTEREST_NONE; /* It is still in use, and will be found once it has ended. */
    }
}

const struct run_use *runner_uses(struct runner *r, size_t *n)
{
    uses_sample(&r->uses, &r->all);
    *n = r->uses.last.n;
    return r->uses.last.items;
}

void runner_stop(struct runner *r)
{
    if (r->stopped)
        return;
    r->stopped = true;
    for (struct followed *f; (f = map_next(&r->all.runs, &(size_t){0}));)
        follow_drop(f);
    uv_close((uv_handle_t *)&r->all.soon, NULL);
    uv_close((uv_handle_t *)&r->timer, NULL);
    uv_close((uv_handle_t *)&r->children, NULL);
}

void runner_destroy(struct runner *r)
{
    if (!r)
        return;
    fd_close(&r->all.dir.fd);
    VEC_EACH (news, &r->all.news)
        free((void *)news->check_result);
    VEC_FREE(&r->all.news);
    VEC_FREE(&r->all.ended);
    map_free(&r->all.runs);
    VEC_FREE(&r->waiters);
    VEC_FREE(&r->uses.last);
    VEC_FREE(&r->uses.unrelated);
    free(r->all.dir.path);
    free(r->all.dir.state_dir);
    free(r);
}
