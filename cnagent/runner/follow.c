#include "cnagent/runner/follow.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cnagent/runner/launch.h"
#include "cnagent/runner/spool.h"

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

static void hang_up(struct channel **channel)
{
    if (!*channel)
        return;
    uv_close(&(*channel)->as.handle, free_channel);
    fd_close(&(*channel)->fd);
    *channel = NULL;
}

static void reconnect(struct followed *f)
{
    hang_up(&f->channel);
    f->watching = false;
    look_up(f);
}

/* It has a timer in place of a connection if `fd` is -1 or cannot be polled. */
static struct channel *channel_create(struct followed *f, int fd)
{
    struct channel *channel = alloc_array(1, sizeof *channel);
    if (fd >= 0 && uv_poll_init(f->all->soon.loop, &channel->as.poll, fd) < 0)
        fd_close(&fd);
    if (fd < 0)
        uv_timer_init(f->all->soon.loop, &channel->as.timer);
    channel->fd = fd;
    channel->as.handle.data = f;
    return channel;
}

static void add_news(struct follower *all, const char *name, struct run_news news)
{
    TEXT_COPY(news.name, name);
    VEC_PUSH(&all->news, news);
    uv_idle_start(&all->soon, all->on_change);
}

void follow_post(struct follower *all, enum news_kind kind, const char *name, const struct run_status *status)
{
    struct run_news news = {.kind = kind};
    TEXT_COPY(news.unenforced, status->unenforced);
    news.damaged = status->files.damaged;
    news.files = (struct run_files){.collected = status->files.collected,
                                    .results = status->files.results,
                                    .checkpoint = status->files.checkpoint,
                                    .totals = status->files.totals,
                                    .out_bytes = status->sizes[STREAM_OUT],
                                    .err_bytes = status->sizes[STREAM_ERR]};
    if (kind == NEWS_ENDED || kind == NEWS_FOUND) {
        news.ending = (struct ending){.cause = status->cause < CAUSE_COUNT ? status->cause : CAUSE_NONE,
                                      .status = status->status,
                                      .signal = status->signal};
        TEXT_COPY(news.ending.note, status->note);
        news.use = (struct run_totals){status->cpu_us / 1000, status->peak_memory};
        bool silent = status->cause == CAUSE_OWN && !status->sizes[STREAM_OUT] && !status->sizes[STREAM_ERR];
        SCOPED_FD int folder = silent ? -1 : rundir_enter(&all->dir, name);
        news.kept_bytes = folder < 0 ? 0 : spool_bytes_kept(folder);
    }
    add_news(all, name, news);
}

/* With a `failure`, that is its only content. */
static void post_check(const struct followed *f, struct check_result c, const char *failure)
{
    if (failure) {
        c = (struct check_result){0};
        TEXT_COPY(c.note, failure);
        TEXT_COPY(c.scrape_note, failure);
    }
    c.port = (uint32_t)f->status.port;
    c.note[sizeof c.note - 1] = c.scrape_note[sizeof c.scrape_note - 1] = '\0';
    add_news(f->all, f->name,
             (struct run_news){.kind = NEWS_CHECKED, .check_result = alloc_copy(&c, sizeof c)});
}

/* The checker has read what a replica wrote, so its result is not trusted. */
static void on_checked(uv_poll_t *poll, int trouble, int events)
{
    (void)trouble, (void)events;
    struct followed *f = poll->data;
    struct check_result c = {0};
    ssize_t n = recv(f->checker->fd, &c, sizeof c, MSG_DONTWAIT | MSG_TRUNC);
    if (n < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (n != sizeof c || c.fitness >= FITNESS_COUNT || c.scrape.n_bins > LATENCY_BINS_MAX || c.scraped_ms < 0)
        hang_up(&f->checker);
    post_check(f, c, f->checker ? NULL : CHECK_PROGRAM " has ended");
}

void follow_check(struct followed *f)
{
    struct error err = {"it cannot be polled"};
    if (!f->status.port || !f->told_started || f->swept || f->checker)
        return;
    f->checker = channel_create(f, launch_checker(&f->all->dir, f->all->settings, f->name, &err));
    if (f->checker->fd >= 0 && uv_poll_start(&f->checker->as.poll, UV_READABLE, on_checked) == 0)
        return;
    hang_up(&f->checker);
    error_prepend(&err, "its host cannot run " CHECK_PROGRAM);
    post_check(f, (struct check_result){0}, err.text);
}

/* A sum over processes dips when one is reaped in the midst of the reading. */
struct run_use follow_use(struct followed *f, uint64_t cpu_us, uint64_t memory)
{
    struct run_use use = {
        .used.of = {
            [RESOURCE_CPU] = f->cpu_known ? less_or_zero(cpu_us, f->cpu_us) : 0, [RESOURCE_MEMORY] = memory}};
    TEXT_COPY(use.name, f->name);
    f->cpu_us = GREATER(f->cpu_us, cpu_us);
    f->cpu_known = true;
    return use;
}

void follow_drop(struct followed *f)
{
    hang_up(&f->checker);
    hang_up(&f->channel);
    VEC_EACH (packet, &f->outbox)
        buf_free(packet);
    VEC_FREE(&f->outbox);
    map_remove(&f->all->runs, f->name);
    free(f);
}

static void conclude(struct followed *f, enum news_kind kind)
{
    struct run_use last = follow_use(f, f->status.cpu_us, 0);
    if (last.used.of[RESOURCE_CPU])
        VEC_PUSH(&f->all->ended, last);
    follow_post(f->all, f->interest == INTEREST_NONE ? NEWS_FOUND : kind, f->name, &f->status);
    follow_drop(f);
}

static void fail(struct followed *f, enum cause cause, const char *note)
{
    run_status_fail(&f->status, cause, note);
    f->status.phase = RUN_TIDY;
    SCOPED_FD int folder = rundir_enter(&f->all->dir, f->name);
    if (f->status.format)
        runfile_update(folder, &f->status);
    conclude(f, NEWS_ENDED);
}

static void announce_start(struct followed *f)
{
    if (f->status.phase != RUN_RUNNING || f->swept || f->told_started || f->interest == INTEREST_NONE)
        return;
    f->told_started = true;
    follow_post(f->all, NEWS_STARTED, f->name, &f->status);
    follow_check(f);
}

static void announce_checkpoint(struct followed *f)
{
    if (!f->told_started || hash_equal(&f->told_checkpoint, &f->status.files.checkpoint.hash))
        return;
    f->told_checkpoint = f->status.files.checkpoint.hash;
    follow_post(f->all, NEWS_SAVED, f->name, &f->status);
}

static void flush(struct followed *f);

static void on_ready(uv_poll_t *poll, int trouble, int events)
{
    (void)trouble, (void)events;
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
        announce_checkpoint(f);
        f->statuses++;
        uv_idle_start(&f->all->soon, f->all->on_change);
    }
    /* A reset is reported ahead of packets that can still be read, and the end of the file follows them. */
    if (n < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET))
        flush(f);
    else
        reconnect(f);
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
    reconnect(timer->data);
}

/* With a `connection` of -1 it tries again later. */
static void attach(struct followed *f, int connection)
{
    f->channel = channel_create(f, connection);
    if (f->channel->fd < 0)
        uv_timer_start(&f->channel->as.timer, on_retry, RETRY_MS, 0);
    flush(f);
}

/* For a run whose supervisor died before it had cleaned up. Starts another, which ends what is left. */
static void sweep(struct followed *f)
{
    struct error err;
    int connection =
        f->swept ? -1 : launch_supervisor(&f->all->dir, f->all->settings, f->name, "sweep", &err);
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

static void look_up(struct followed *f)
{
    const struct rundir *d = &f->all->dir;
    int connection = rundir_connect(d, f->name);
    if (connection >= 0 || (errno != ECONNREFUSED && errno != ENOENT && errno != ENOTDIR)) {
        attach(f, connection);
        return;
    }
    /* The socket is made after the record. So a damaged record without a socket means that nothing was
     * started. */
    bool had_socket = errno == ECONNREFUSED;
    struct error err = {"its record cannot be read"};
    int cause = rundir_read(d, f->name, &f->status, NULL, &err) < 0 ? errno : 0;
    if (cause == EMFILE || cause == ENFILE || cause == ENOMEM)
        attach(f, -1);
    else if (cause && (had_socket || f->status.phase != RUN_PLANNED))
        fail(f, CAUSE_LOST, err.text);
    else if (cause)
        never_began(f, !d->rebooted);
    else if (f->status.phase == RUN_TIDY)
        conclude(f, NEWS_ENDED);
    else if (f->status.phase == RUN_PLANNED && f->status.boot_id == d->boot_id)
        never_began(f, true);
    else
        sweep(f);
}

static struct followed *add(struct follower *all, const char *name, enum interest interest)
{
    struct followed *f = alloc_array(1, sizeof *f);
    *f = (struct followed){.all = all, .interest = interest};
    TEXT_COPY(f->name, name);
    map_put(&all->runs, name, f);
    return f;
}

void follow_launched(struct follower *all, const char *name, uint64_t port, int connection)
{
    struct followed *f = add(all, name, INTEREST_LAUNCHED);
    f->status.port = port;
    f->cpu_known = true;
    attach(f, connection);
}

void follow_existing(struct follower *all, const char *name, enum interest interest)
{
    struct followed *f = map_get(&all->runs, name);
    if (!f) {
        look_up(add(all, name, interest));
        return;
    }
    f->interest = interest;
    f->told_started = false;
    announce_start(f);
    announce_checkpoint(f);
}
