#include "client/lib/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/os/clock.h"
#include "common/os/file.h"

#define KEEPER_NAME "ogive-keeper"

enum { SLICE_BYTES = 16 << 10, BACKLOG_BYTES = 256 << 10, SEND_MS = 30000, CALLS_PER_LOAN_BITS = 32 };

/* Frames on their way, from the start of the first that has not all gone. */
struct passage {
    struct buf frames;
    size_t sent;
};

struct keeper {
    struct connection *scheduler; /* NULL once it is lost. */
    struct passage up, down;
};

/* 0 until it has all come. */
static size_t first_frame_size(const struct passage *p)
{
    struct bytes rest = bytes_of(&p->frames), body;
    return wire_next_frame(&rest, &body, &(struct error){""}) > 0 ? p->frames.size - rest.size : 0;
}

static void note_sent(struct passage *p, size_t bytes)
{
    p->sent += bytes;
    for (size_t size; (size = first_frame_size(p)) && size <= p->sent; p->sent -= size)
        buf_drop_front(&p->frames, size);
}

static void hear_scheduler(struct keeper *k)
{
    if (connection_take_bytes(k->scheduler, &k->down.frames, &(struct error){""}) < 0)
        k->scheduler = NULL;
}

/* A slice at a time, so that heartbeats still reach the borrower while a slow line is busy. */
static void pass_up(struct keeper *k, size_t frame_size)
{
    struct bytes slice = {bytes_of(&k->up.frames).data + k->up.sent,
                          LESSER(frame_size - k->up.sent, (size_t)SLICE_BYTES)};
    if (connection_send(k->scheduler, slice, clock_boot_ms() + SEND_MS, &(struct error){""}) < 0) {
        hear_scheduler(k); /* It may have said why. */
        k->scheduler = NULL;
    }
    note_sent(&k->up, slice.size);
}

/* A borrower that has left may have given it back first, so only reading tells how the loan ends. */
static void pass_down(struct keeper *k, int borrower)
{
    size_t left = k->down.frames.size - k->down.sent;
    ssize_t sent = left ? send(borrower, k->down.frames.data + k->down.sent, left, MSG_NOSIGNAL) : 0;
    note_sent(&k->down, sent >= 0 ? (size_t)sent : errno == EAGAIN ? 0 : left);
}

static bool hear_borrower(struct keeper *k, int borrower)
{
    char data[SLICE_BYTES];
    ssize_t got = recv(borrower, data, sizeof data, 0);
    buf_append(&k->up.frames, data, (size_t)GREATER(got, 0));
    return got > 0 || (got < 0 && errno == EAGAIN);
}

/* Returns whether the borrower gave it back, which it does with an empty frame. */
static bool lend(struct keeper *k, int borrower)
{
    for (size_t frame_size; (frame_size = first_frame_size(&k->up)) != FRAME_HEADER;) {
        if (k->scheduler && frame_size)
            pass_up(k, frame_size);
        size_t backlog = k->down.frames.size - k->down.sent;
        if (!k->scheduler && !backlog)
            return false;
        struct pollfd at[] = {
            {k->scheduler && backlog < BACKLOG_BYTES ? connection_descriptor(k->scheduler) : -1, POLLIN, 0},
            {borrower, (short)((frame_size ? 0 : POLLIN) | (backlog ? POLLOUT : 0)), 0}};
        poll(at, LENGTH(at), frame_size && k->scheduler ? 0 : -1);
        if (at[0].revents)
            hear_scheduler(k);
        pass_down(k, borrower);
        if (!frame_size && at[1].revents && !hear_borrower(k, borrower))
            return false;
    }
    buf_truncate(&k->up.frames, 0);
    return k->scheduler;
}

/* Returns a borrower's socket, or -1. Whole frames are dropped meanwhile, and the start of one is kept. */
static int await_borrower(struct keeper *k, const struct keeper_key *key, const struct loan *loan,
                          int64_t until_ms)
{
    SCOPED_FD int listener = keeper_socket_listen(key);
    for (int64_t left_ms; listener >= 0 && k->scheduler && (left_ms = until_ms - clock_boot_ms()) > 0;) {
        k->down.sent = 0;
        note_sent(&k->down, k->down.frames.size);
        k->down.sent = 0;
        struct pollfd at[] = {{connection_descriptor(k->scheduler), POLLIN, 0}, {listener, POLLIN, 0}};
        poll(at, LENGTH(at), (int)left_ms);
        int borrower = -1;
        if (at[0].revents)
            hear_scheduler(k);
        else if (at[1].revents && (borrower = keeper_socket_accept(listener, key, loan, sizeof *loan)) >= 0)
            return borrower;
    }
    return -1;
}

/* Otherwise ps would go on showing a command that has ended, with its arguments. */
static void take_name(void)
{
    SCOPED(buf_free) struct buf line = {0};
    if (file_read("/proc/self/cmdline", 64 * MIB, &line, &(struct error){""}) == 0 && line.size) {
        memset(program_invocation_name, 0, line.size);
        text_copy(program_invocation_name, line.size, KEEPER_NAME);
    }
    prctl(PR_SET_NAME, KEEPER_NAME);
}

/* It must hold nothing that others wait for: no terminal, pipe, lock or folder. */
static bool detach(int kept)
{
    take_name();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int fd = 0; fd < kept; fd++)
        close(fd);
    fd_close_from(kept + 1);
    return setsid() >= 0 && chdir("/") == 0;
}

void keeper_start(const struct keeper_key *key, struct connection *c, struct loan loan, int64_t idle_ms,
                  int64_t until_ms)
{
    if (fork() != 0)
        return;
    struct keeper k = {.scheduler = c};
    bool usable = detach(connection_descriptor(c));
    if (usable)
        hear_scheduler(&k);
    while (usable) {
        loan.last_call += UINT64_C(1) << CALLS_PER_LOAN_BITS;
        SCOPED_FD int borrower = await_borrower(&k, key, &loan, LESSER(clock_boot_ms() + idle_ms, until_ms));
        usable = borrower >= 0 && lend(&k, borrower);
    }
    _exit(STATUS_DONE);
}

struct connection *keeper_borrow(const struct keeper_key *key, struct loan *out)
{
    int fd = keeper_socket_connect(key, out, sizeof *out);
    return fd < 0 ? NULL : connection_adopt(fd);
}

void keeper_give_back(struct connection *borrowed)
{
    static const uint8_t empty[FRAME_HEADER] = {0};
    connection_send(borrowed, (struct bytes){empty, sizeof empty}, 0, &(struct error){""});
}
