/* Keeps a connection to each supervisor, and works out from the disk what became of a run that has none. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cnagent/runner/state.h"

enum { RETRY_MS = 200 };

/* A connection; or, while none can be tried, a timer. */
struct channel {
    union {
        uv_handle_t handle;
        uv_poll_t poll;
        uv_timer_t timer;
    } as;
    int fd;
};

static void look_up(struct followed *f);

static void free_channel(uv_handle_t *handle)
{
    free(handle);
}

static void disconnect(struct followed *f)
{
    if (!f->channel)
        return;
    uv_close(&f->channel->as.handle, free_channel);
    if (f->channel->fd >= 0)
        close(f->channel->fd);
    f->channel = NULL;
    f->watching = false;
}

void follow_drop(struct followed *f)
{
    checker_stop(f);
    disconnect(f);
    VEC_EACH (packet, &f->outbox)
        buf_free(packet);
    VEC_FREE(&f->outbox);
    map_remove(&f->runner->followed, f->name);
    free(f);
}

static void conclude(struct followed *f, enum news_kind kind)
{
    uses_note_ending(f);
    runner_post(f->runner, f->interest == INTEREST_NONE ? NEWS_FOUND : kind, f->name, &f->status);
    waiters_wake(f->runner, f->name);
    follow_drop(f);
}

static void fail(struct followed *f, enum cause cause, const char *note)
{
    run_status_fail(&f->status, cause, note);
    f->status.phase = RUN_TIDY;
    int folder = rundir_enter(f->runner, f->name);
    if (folder >= 0) {
        if (f->status.format)
            runfile_update(folder, &f->status);
        close(folder);
    }
    conclude(f, NEWS_ENDED);
}

static void announce_start(struct followed *f)
{
    if (f->status.phase != RUN_RUNNING || f->swept || f->told_started || f->interest == INTEREST_NONE)
        return;
    f->told_started = true;
    f->runner->checkers_due |= f->status.port != 0;
    runner_post(f->runner, NEWS_STARTED, f->name, &f->status);
}

static void flush(struct followed *f);

static void on_ready(uv_poll_t *poll, int trouble, int events)
{
    (void)trouble;
    (void)events;
    struct followed *f = poll->data;
    char packet[2048];
    ssize_t n;
    while ((n = recv(f->channel->fd, packet, sizeof packet, 0)) > 0) {
        if (!run_status_decode(packet, (size_t)n, &f->status))
            continue;
        if (f->status.phase == RUN_TIDY) {
            conclude(f, NEWS_ENDED);
            return;
        }
        f->watching = false;
        announce_start(f);
        waiters_wake(f->runner, f->name);
    }
    /* A reset is reported ahead of packets that can still be read, and the end of the file follows them. */
    if (n < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET)) {
        flush(f);
        return;
    }
    disconnect(f);
    look_up(f);
}

static void flush(struct followed *f)
{
    if (!f->channel || f->channel->fd < 0)
        return;
    bool full = false;
    while (f->outbox.n && !full) {
        struct buf *packet = f->outbox.items;
        full = send(f->channel->fd, packet->data, packet->size, MSG_NOSIGNAL) < 0 && errno == EAGAIN;
        if (!full) {
            buf_free(packet);
            VEC_REMOVE(&f->outbox, 0);
        }
    }
    uv_poll_start(&f->channel->as.poll, UV_READABLE | (full ? UV_WRITABLE : 0), on_ready);
}

void follow_send(struct followed *f, struct run_request request, struct bytes input)
{
    /* Input that is not taken is sent again, so a stuck supervisor need not cost memory. */
    VEC_EACH (queued, &f->outbox)
        if (request.kind == REQUEST_FEED && input.size && queued->size > sizeof request)
            return;
    struct buf packet = {0};
    request.size = sizeof request;
    buf_append(&packet, &request, sizeof request);
    if (input.size)
        buf_append(&packet, input.data, LESSER(input.size, CHUNK_MAX));
    VEC_PUSH(&f->outbox, packet);
    flush(f);
}

static void on_retry(uv_timer_t *timer)
{
    struct followed *f = timer->data;
    disconnect(f);
    look_up(f);
}

/* With a `connection` of -1 it tries again later. */
static void attach(struct followed *f, int connection)
{
    struct channel *channel = f->channel = alloc_array(1, sizeof *channel);
    if (connection >= 0 && uv_poll_init(f->runner->loop, &channel->as.poll, connection) < 0) {
        close(connection);
        connection = -1;
    }
    if (connection < 0) {
        uv_timer_init(f->runner->loop, &channel->as.timer);
        uv_timer_start(&channel->as.timer, on_retry, RETRY_MS, 0);
    }
    channel->fd = connection;
    channel->as.handle.data = f;
    flush(f);
}

/* For a run whose supervisor died before it had cleaned up. Starts another, which ends what is left. */
static void sweep(struct followed *f)
{
    struct error err;
    int connection = f->swept ? -1 : runner_spawn(f->runner, f->name, "sweep", &err);
    f->swept = true;
    if (connection >= 0)
        attach(f, connection);
    else if (f->status.phase == RUN_OVER)
        conclude(f, NEWS_ENDED);
    else
        fail(f, CAUSE_LOST, "its supervisor is gone, and some of its processes may be left");
}

static void never_began(struct followed *f, bool same_boot)
{
    if (!same_boot)
        fail(f, CAUSE_LOST, "the host was restarted");
    else if (f->interest == INTEREST_LAUNCHED)
        fail(f, CAUSE_NOT_STARTED, "its supervisor did not start");
    else
        conclude(f, NEWS_ABSENT);
}

/* Returns an errno. */
static int read_status(struct followed *f, struct error *err)
{
    int folder = rundir_enter(f->runner, f->name);
    if (folder < 0)
        return errno;
    int cause = runfile_read(folder, &f->status, NULL, err) < 0 ? errno : 0;
    close(folder);
    return cause;
}

static void look_up(struct followed *f)
{
    struct runner *r = f->runner;
    int connection = rundir_connect(r, f->name);
    if (connection >= 0 || (errno != ECONNREFUSED && errno != ENOENT && errno != ENOTDIR)) {
        attach(f, connection);
        return;
    }
    /* The socket is made after the record. So a damaged record without a socket means that nothing was
     * started. */
    bool had_socket = errno == ECONNREFUSED;
    struct error err = {"its record cannot be read"};
    int cause = read_status(f, &err);
    if (cause == EMFILE || cause == ENFILE || cause == ENOMEM)
        attach(f, -1);
    else if (cause && (had_socket || f->status.phase != RUN_PLANNED))
        fail(f, CAUSE_LOST, err.text);
    else if (cause)
        never_began(f, !r->rebooted);
    else if (f->status.phase == RUN_TIDY)
        conclude(f, NEWS_ENDED);
    else if (f->status.phase == RUN_PLANNED && f->status.boot_id == r->boot_id)
        never_began(f, true);
    else
        sweep(f);
}

static struct followed *add(struct runner *r, const char *name, enum interest interest)
{
    struct followed *f = alloc_array(1, sizeof *f);
    *f = (struct followed){.runner = r, .interest = interest};
    TEXT_COPY(f->name, name);
    map_put(&r->followed, name, f);
    return f;
}

void follow_launched(struct runner *r, const char *name, uint64_t port, int connection)
{
    struct followed *f = add(r, name, INTEREST_LAUNCHED);
    f->status.port = port;
    f->cpu_known = true;
    attach(f, connection);
}

void follow_existing(struct runner *r, const char *name, enum interest interest)
{
    struct followed *f = map_get(&r->followed, name);
    if (!f) {
        look_up(add(r, name, interest));
        return;
    }
    f->interest = interest;
    f->told_started = false;
    announce_start(f);
}
