/* The job's stdout, stderr and stdin, which are pipes or one terminal. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ttydefaults.h>
#include <unistd.h>

#include "cnagent/runner/job/supervisor.h"
#include "common/os/clock.h"

enum { TERMINAL_HELD_MAX = 1 << 20, INPUT_HELD_MAX = 3 * CHUNK_MAX, READER_PATIENCE_MS = 3000 };
enum { ROOM_PATIENCE_MS = 15000, ROOM_RETRY_MS = 50, ROOM_CALM_MS = 60000 };

static size_t copy(struct supervisor *s, enum stream stream, size_t most)
{
    static char chunk[CHUNK_MAX];
    ssize_t n = read(s->outputs[stream], chunk, LESSER(most, sizeof chunk));
    if (n > 0) {
        spool_append(&s->spools[stream], chunk, (size_t)n);
        return (size_t)n;
    }
    if (n == 0 || errno != EAGAIN)
        fd_close(&s->outputs[stream]);
    return 0;
}

void streams_collect(struct supervisor *s, enum stream stream)
{
    copy(s, stream, spool_room(&s->spools[stream]));
}

/* A job that fills the disk is soon ended, and its files removed. So the others wait for that before any of
 * their output is dropped. */
int64_t streams_retry(struct supervisor *s, int64_t now_ms)
{
    struct full_disk *full = &s->full_disk;
    bool calm = !full->last_ms || now_ms - full->last_ms > ROOM_CALM_MS, held = false;
    if (calm)
        full->since_ms = now_ms;
    for (enum stream i = 0; i < STREAM_COUNT; i++) {
        struct spool *spool = &s->spools[i];
        spool->waits = now_ms - full->since_ms < ROOM_PATIENCE_MS;
        spool_retry(spool);
        if (spool->refused)
            full->last_ms = now_ms;
        spool->refused = false;
        held |= spool->held.size != 0;
    }
    return held ? now_ms + ROOM_RETRY_MS : NEVER;
}

/* The job's own files may be what fills the disk. */
static void await_room(struct supervisor *s)
{
    if (streams_retry(s, clock_boot_ms()) == NEVER)
        return;
    files_collect(s);
    workspace_remove(&s->plan);
    while (streams_retry(s, clock_boot_ms()) != NEVER && s->spools[STREAM_OUT].waits)
        clock_pause(ROOM_RETRY_MS);
}

/* On a full disk the last output can be stored only once the reader has taken what came before. */
static void await_reader(struct supervisor *s)
{
    int64_t until_ms = clock_boot_ms() + READER_PATIENCE_MS;
    while (s->agent >= 0 && (s->spools[STREAM_OUT].held.size || s->spools[STREAM_ERR].held.size)) {
        control_send(s);
        int64_t left_ms = until_ms - clock_boot_ms();
        if (left_ms <= 0 || poll(&(struct pollfd){s->agent, POLLIN, 0}, 1, (int)left_ms) <= 0)
            return;
        control_receive(s);
    }
}

void streams_finish(struct supervisor *s)
{
    for (enum stream i = 0; i < STREAM_COUNT; i++) {
        /* Not until the end of the file: the job may have passed its pipe to some other process. */
        int held = 0;
        if (s->outputs[i] >= 0 && s->plan.terminal.rows)
            held = TERMINAL_HELD_MAX; /* A terminal tells of only a part of what it holds. */
        else if (s->outputs[i] >= 0)
            ioctl(s->outputs[i], FIONREAD, &held);
        for (size_t left = (size_t)held, n = 1; left && n; left -= n)
            n = copy(s, i, left);
    }
    await_room(s);
    await_reader(s);
    uint64_t lost = 0;
    int cause = 0;
    for (enum stream i = 0; i < STREAM_COUNT; i++) {
        spool_give_up(&s->spools[i]);
        s->status.sizes[i] = s->spools[i].size;
        lost += s->spools[i].lost;
        cause = s->spools[i].lost ? s->spools[i].lost_to : cause;
    }
    size_t used = strlen(s->status.note);
    if (lost)
        snprintf(s->status.note + used, sizeof s->status.note - used, "%s%s of its output was lost: %s",
                 used ? "; " : "", format_bytes(lost).text, strerror(cause));
}

void streams_close_input(struct supervisor *s)
{
    fd_close(&s->job_input.pipe);
    buf_free(&s->job_input.waiting);
    s->owes_status |= !s->status.input_closed;
    s->status.input_closed = true;
}

/* Input counts as taken only while little is waiting, which holds the sender back. */
void streams_push_input(struct supervisor *s)
{
    struct job_input *in = &s->job_input;
    ssize_t n = in->waiting.size ? write(in->pipe, in->waiting.data, in->waiting.size) : 0;
    if (n > 0)
        buf_drop_front(&in->waiting, (size_t)n);
    if (in->waiting.size <= CHUNK_MAX && (s->status.taken != in->received || in->ends)) {
        s->owes_status |= !s->status.input_closed;
        s->status.taken = in->received;
        s->status.input_closed = in->ends;
    }
    if ((n < 0 && errno != EAGAIN) || (in->ends && !in->waiting.size))
        streams_close_input(s);
}

void streams_feed(struct supervisor *s, const struct run_request *request, struct bytes input)
{
    struct job_input *in = &s->job_input;
    if (request->window.rows && s->plan.terminal.rows)
        tree_resize_terminal(s->outputs[STREAM_OUT], request->window);
    if (in->pipe < 0 || in->ends || request->input_offset > in->received)
        return;
    uint64_t end = request->input_offset + input.size;
    size_t fresh = (size_t)less_or_zero(end, in->received);
    if (in->waiting.size + fresh > INPUT_HELD_MAX)
        return;
    if (fresh)
        buf_append(&in->waiting, input.data + (input.size - fresh), fresh);
    in->received += fresh;
    in->ends = request->input_ends;
    /* A terminal has no end to close. The first of these passes on a line that was begun. */
    if (in->ends && s->plan.terminal.rows)
        buf_append(&in->waiting, (char[]){CEOF, CEOF}, 2);
    streams_push_input(s);
}
