#include <dirent.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/spool.h"
#include "cnagent/runner/state.h"
#include "common/os/clock.h"

static void on_timer(uv_timer_t *timer)
{
    runner_wake(timer->data);
}

static struct bytes bytes_of_hex(const char *text, struct arena *arena)
{
    size_t size = text ? strlen(text) / 2 : 0;
    uint8_t *data = arena_array(arena, size + 1, 1);
    return (struct bytes){data, size && OPENSSL_hexstr2buf_ex(data, size, NULL, text, 0) ? size : 0};
}

static const struct run_backup *read_backup(const struct runner *r, const char *name, struct arena *arena)
{
    int folder = rundir_enter(r, name);
    if (folder < 0)
        return NULL;
    struct run_status status;
    struct run_plan plan = {0};
    struct error ignored;
    struct run_backup *backup = NULL;
    if (runfile_read(folder, &status, &plan, &ignored) == 0) {
        backup = arena_array(arena, 1, sizeof *backup);
        *backup = (struct run_backup){.run_record = bytes_of_hex(plan.run_record, arena),
                                      .lease_record = bytes_of_hex(plan.lease_record, arena),
                                      .first_deadline_ms = (int64_t)plan.deadline_ms,
                                      .deadline_ms = status.deadline_ms,
                                      .cpu = status.cpu_limit,
                                      .memory = status.memory_limit};
    }
    runfile_free(&plan);
    close(folder);
    return backup;
}

static void deliver(uv_idle_t *idle)
{
    struct runner *r = idle->data;
    uv_idle_stop(idle);
    for (size_t i = 0; i < r->news.n && !r->stopped; i++) {
        struct run_news news = r->news.items[i];
        struct arena arena = {0};
        if (news.kind == NEWS_FOUND || news.kind == NEWS_FOUND_RUNNING)
            news.backup = read_backup(r, news.name, &arena);
        r->tell(r->context, &news);
        arena_free(&arena);
    }
    VEC_FREE(&r->news);
    if (r->checkers_due && !r->stopped)
        checkers_start(r);
    int64_t next_ms = waiters_serve(r);
    if (next_ms == NEVER || r->stopped)
        uv_timer_stop(&r->timer);
    else
        uv_timer_start(&r->timer, on_timer, (uint64_t)GREATER(next_ms - (int64_t)uv_now(r->loop), 0), 0);
}

void runner_wake(struct runner *r)
{
    if (!r->stopped)
        uv_idle_start(&r->soon, deliver);
}

void runner_post(struct runner *r, enum news_kind kind, const char *name, const struct run_status *status)
{
    struct run_news news = {.kind = kind};
    TEXT_COPY(news.name, name);
    TEXT_COPY(news.unenforced, status->unenforced);
    if (kind == NEWS_ENDED || kind == NEWS_FOUND) {
        news.ending = (struct ending){.cause = status->cause < CAUSE_COUNT ? status->cause : CAUSE_NONE,
                                      .status = status->status,
                                      .signal = status->signal};
        TEXT_COPY(news.ending.note, status->note);
        bool silent = status->cause == CAUSE_OWN && !status->sizes[STREAM_OUT] && !status->sizes[STREAM_ERR];
        int folder = silent ? -1 : rundir_enter(r, name);
        if (folder >= 0) {
            news.kept_bytes = spool_bytes_kept(folder);
            close(folder);
        }
    }
    VEC_PUSH(&r->news, news);
    runner_wake(r);
}

static void reap(uv_signal_t *handle, int number)
{
    (void)handle;
    (void)number;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static void find_earlier_runs(struct runner *r)
{
    DIR *dir = opendir(r->runs_dir);
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (rundir_is_name(entry->d_name))
            follow_existing(r, entry->d_name, INTEREST_NONE);
    closedir(dir);
    size_t cursor = 0;
    for (const struct followed *f; (f = map_next(&r->followed, &cursor));)
        runner_post(r, NEWS_FOUND_RUNNING, f->name, &f->status);
}

struct runner *runner_create(uv_loop_t *loop, const struct runner_settings *settings, const char *state_dir,
                             runner_news_fn *tell, void *context, struct error *err)
{
    char real[PATH_MAX];
    struct runner *r = alloc_array(1, sizeof *r);
    *r = (struct runner){.loop = loop, .settings = settings, .tell = tell, .context = context};
    r->boot_id = clock_boot_id();
    r->state_dir = alloc_string(realpath(state_dir, real) ? real : state_dir);
    r->runs_dir = alloc_printf("%s/runs", r->state_dir);
    if (rundir_open(r, err) < 0) {
        runner_destroy(r);
        return NULL;
    }
    uv_idle_init(loop, &r->soon);
    uv_timer_init(loop, &r->timer);
    uv_signal_init(loop, &r->children);
    r->soon.data = r->timer.data = r;
    uv_signal_start(&r->children, reap, SIGCHLD);
    find_earlier_runs(r);
    return r;
}

void runner_configure(struct runner *r, const struct runner_settings *settings)
{
    r->settings = settings;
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
        return (struct run_request){.kind = REQUEST_STOP, .cause = o->cause, .at_once = o->at_once};
    case ORDER_READ:
        return (struct run_request){.kind = o->consumes ? REQUEST_CONSUME : 0,
                                    .offsets = {o->offsets[STREAM_OUT], o->offsets[STREAM_ERR]}};
    case ORDER_FEED:
        return (struct run_request){.kind = REQUEST_FEED,
                                    .input_offset = o->input_offset,
                                    .input_ends = o->input_ends && o->input.size <= CHUNK_MAX};
    default:
        return (struct run_request){0};
    }
}

void runner_order(struct runner *r, const struct run_order *order)
{
    if (r->stopped)
        return;
    struct followed *f = map_get(&r->followed, order->name);
    struct run_request request = request_for(order);
    struct bytes switches = {(const uint8_t *)order->switches_ms, order->n_switches * sizeof(int64_t)};
    if (f && request.kind)
        follow_send(f, request, order->kind == ORDER_FEED ? order->input : switches);
    if (order->kind == ORDER_LAUNCH)
        runner_launch(r, order);
    else if (order->kind == ORDER_ADOPT)
        follow_existing(r, order->name, INTEREST_ADOPTED);
    else if (order->kind == ORDER_READ || order->kind == ORDER_FEED)
        waiters_add(r, order);
    else if (order->kind == ORDER_REMOVE && !f)
        rundir_remove(r, order->name);
    else if (order->kind == ORDER_REMOVE)
        f->interest = INTEREST_NONE; /* It is still in use, and will be found once it has ended. */
}

void runner_stop(struct runner *r)
{
    if (r->stopped)
        return;
    r->stopped = true;
    for (struct followed *f; (f = map_next(&r->followed, &(size_t){0}));)
        follow_drop(f);
    uv_close((uv_handle_t *)&r->soon, NULL);
    uv_close((uv_handle_t *)&r->timer, NULL);
    uv_close((uv_handle_t *)&r->children, NULL);
}

void runner_destroy(struct runner *r)
{
    if (!r)
        return;
    if (r->runs >= 0)
        close(r->runs);
    map_free(&r->followed);
    VEC_FREE(&r->news);
    VEC_FREE(&r->waiters);
    VEC_FREE(&r->uses);
    VEC_FREE(&r->leftover);
    VEC_FREE(&r->unrelated);
    free(r->runs_dir);
    free(r->state_dir);
    free(r);
}
