#include "common/daemon/shell/shell.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/daemon/shell/channel.h"
#include "common/daemon/shell/local_link.h"
#include "common/os/clock.h"

enum { LONGEST_HOLD_MS = 1 };

/* A transaction or a piece of work, on one of libuv's threads. */
struct offloaded_work {
    uv_work_t request;
    struct shell *shell;
    const struct transaction *transaction;
    struct work *work;
    bool failed;
    struct error why;
};

static void run_offloaded_work(uv_work_t *request)
{
    struct offloaded_work *e = request->data;
    if (e->work)
        e->work->run(e->work);
    else
        e->failed = store_apply(e->shell->store, e->transaction, &e->why) < 0;
}

static void on_offloaded_work_done(uv_work_t *request, int status)
{
    (void)status; /* None is ever cancelled. */
    SCOPED_FREE struct offloaded_work *e = request->data;
    enum event_kind kind = e->work ? EVENT_WORKED : EVENT_STORED;
    shell_step(e->shell,
               (struct event){.kind = kind, .work = e->work, .why = e->failed ? e->why.text : NULL});
}

static void start_offloaded_work(struct shell *sh, const struct effect *effect)
{
    struct offloaded_work *e = alloc_array(1, sizeof *e);
    *e = (struct offloaded_work){
        .request.data = e, .shell = sh, .transaction = effect->transaction, .work = effect->work};
    uv_queue_work(&sh->loop, &e->request, run_offloaded_work, on_offloaded_work_done);
}

static bool is_local_link(const struct effect *effect)
{
    return *(const enum socket_kind *)effect->socket == SOCKET_LOCAL_LINK;
}

static void carry_out(struct shell *sh, const struct effect *effect, const char *bytes)
{
    switch (effect->kind) {
    case EFFECT_SEND:
        if (is_local_link(effect))
            local_link_receive(effect->socket, bytes, effect->size);
        else
            channel_send(effect->socket, bytes, effect->size);
        break;
    case EFFECT_CLOSE:
        if (!is_local_link(effect)) /* An local link has been told in a bye. */
            channel_release(effect->socket);
        break;
    case EFFECT_DIAL:
        dial_start(sh, effect->dial, bytes);
        break;
    case EFFECT_LOG:
        log_limited(&sh->core_lines, effect->level, "%s", bytes);
        break;
    case EFFECT_ANNOUNCE:
        log_event(LOG_ANNOUNCEMENTS, bytes);
        break;
    case EFFECT_ACT:
        log_event(LOG_ACTIVITY, bytes);
        break;
    case EFFECT_ORDER:
        sh->obey(sh->context, effect->order);
        break;
    case EFFECT_STORE:
    case EFFECT_WORK:
        start_offloaded_work(sh, effect);
        break;
    }
}

/* In a long turn of the loop, peers would otherwise stand idle until its end, and then all be busy at once.
 */
static void flush_if_held(struct shell *sh, int64_t now_ms)
{
    sh->holding_since_ms = LESSER(sh->holding_since_ms, now_ms);
    if (now_ms - sh->holding_since_ms >= LONGEST_HOLD_MS) {
        sh->holding_since_ms = now_ms;
        channels_flush(sh);
    }
}

void shell_step(struct shell *sh, struct event ev)
{
    /* To the core, a stop is a crash that waits for the journal. */
    if (sh->stopping && (ev.kind != EVENT_STORED || ev.why))
        return;
    ev.now_ms = clock_boot_ms();
    const struct effects *effects =
        sh->node_group ? sh->node_group->step(sh->node_group->context, &ev) : node_step(sh->node, &ev);
    VEC_EACH (effect, &effects->list)
        if (!sh->stopping || effect->kind == EFFECT_STORE)
            carry_out(sh, effect, buf_text(&effects->bytes) + effect->offset);
    sh->wake_at_ms = effects->wake_at_ms;
    flush_if_held(sh, ev.now_ms);
}

static void on_alarm(uv_poll_t *alarm, int status, int events)
{
    (void)status, (void)events;
    struct shell *sh = alarm->data;
    uint64_t rings;
    if (read(sh->alarm_fd, &rings, sizeof rings) < 0)
        return;
    sh->armed_ms = NEVER;
    shell_step(sh, (struct event){.kind = EVENT_TIMER});
}

/* Once for each turn of the loop, so that many small frames share a write. */
static void before_sleep(uv_prepare_t *handle)
{
    struct shell *sh = handle->data;
    handshakes_run(sh);
    listener_resume(sh);
    channels_settle(sh);
    sh->holding_since_ms = NEVER;
    /* An alarm that is too early does no harm, and leaving it saves a system call. */
    if (sh->wake_at_ms >= sh->armed_ms)
        return;
    sh->armed_ms = GREATER(sh->wake_at_ms, 1); /* 0 would disarm it. */
    struct itimerspec at = {.it_value = {sh->armed_ms / SECOND_MS, sh->armed_ms % SECOND_MS * 1000000}};
    timerfd_settime(sh->alarm_fd, TFD_TIMER_ABSTIME, &at, NULL);
}

struct shell *shell_create(struct error *err)
{
    struct shell *sh = alloc_array(1, sizeof *sh);
    /* libuv's own timers stand still while the machine is suspended, and leases do not. */
    sh->alarm_fd = timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC);
    int status = sh->alarm_fd < 0 ? uv_translate_sys_error(errno) : uv_loop_init(&sh->loop);
    if (status < 0) {
        error_format(err, "cannot start an event loop: %s", uv_strerror(status));
        if (sh->alarm_fd >= 0)
            close(sh->alarm_fd);
        free(sh);
        return NULL;
    }
    sh->wake_at_ms = sh->armed_ms = sh->holding_since_ms = NEVER;
    sh->core_lines = (struct log_limit){.burst = 5000, .gap_ms = 50};
    sh->peer_lines = (struct log_limit){.burst = 20, .gap_ms = SECOND_MS};
    TAILQ_INIT(&sh->unsettled);
    TAILQ_INIT(&sh->handshakes.waiting);
    sh->pipe = records_method();
    uv_idle_init(&sh->loop, &sh->handshakes.busy);
    uv_prepare_init(&sh->loop, &sh->before_sleep);
    uv_poll_init(&sh->loop, &sh->alarm, sh->alarm_fd);
    sh->before_sleep.data = sh->alarm.data = sh;
    return sh;
}

void shell_configure(struct shell *sh, const struct shell_settings *settings)
{
    sh->settings = *settings;
    for (struct channel *c = LIST_FIRST(&sh->channels); c; c = LIST_NEXT(c, among_all)) {
        struct error err;
        if (!c->session || tls_session_recheck(c->session, settings->tls, &err) == 0 ||
            c->state >= CHANNEL_ENDING)
            continue;
        log_limited(&sh->core_lines, LOG_LEVEL_WARNING, "closing the link with %s: %s", c->remote, err.text);
        channel_end(c, err.text);
    }
}

void shell_start(struct shell *sh, struct node *node, struct store *store, const struct boot *boot)
{
    sh->node = node;
    sh->store = store;
    uv_prepare_start(&sh->before_sleep, before_sleep);
    uv_poll_start(&sh->alarm, UV_READABLE, on_alarm);
    shell_step(sh, (struct event){.kind = EVENT_START, .boot = boot});
}

void shell_stop(struct shell *sh)
{
    if (sh->stopping)
        return;
    sh->stopping = true;
    for (struct channel *c = LIST_FIRST(&sh->channels); c; c = LIST_NEXT(c, among_all))
        channel_abort(c, "shutting down");
    if (sh->listening)
        uv_close((uv_handle_t *)&sh->listener, NULL);
    uv_close((uv_handle_t *)&sh->before_sleep, NULL);
    uv_close((uv_handle_t *)&sh->alarm, NULL);
    uv_close((uv_handle_t *)&sh->handshakes.busy, NULL);
}

void shell_destroy(struct shell *sh)
{
    shell_stop(sh);
    uv_run(&sh->loop, UV_RUN_DEFAULT);
    uv_loop_close(&sh->loop);
    close(sh->alarm_fd);
    if (sh->node)
        node_destroy(sh->node);
    store_close(sh->store);
    BIO_meth_free(sh->pipe);
    free(sh);
}
