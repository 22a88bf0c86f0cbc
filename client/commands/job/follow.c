#include "client/commands/job/follow.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "client/commands/job/printer.h"
#include "client/commands/job/tell.h"
#include "client/commands/job/terminal.h"
#include "client/lib/follower.h"
#include "common/os/clock.h"

#define LEAVE_MS (STOP_GRACE_MS + 3 * SECOND_MS)

enum { BACKLOG_BYTES = 256 << 10 };

/* A signal that was ignored from the start, as under nohup, stays so. */
static void add_unless_ignored(sigset_t *set, int number)
{
    struct sigaction now;
    if (sigaction(number, NULL, &now) == 0 && now.sa_handler != SIG_IGN)
        sigaddset(set, number);
}

static sigset_t forwarded_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU};
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGWINCH);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        add_unless_ignored(&set, numbers[i]);
    for (int number = SIGRTMIN; number <= LESSER(SIGRTMAX, SIGNAL_MAX); number++)
        add_unless_ignored(&set, number);
    return set;
}

void follow_hold_signals(void)
{
    sigset_t set = forwarded_signals();
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* Nobody may be there to insist, so neither a stalled reader nor a silent daemon may keep the process. */
static void stop_and_leave_soon(struct follower *f)
{
    f->cancel_wanted = CANCEL_STOP;
    f->until_ms = LESSER(f->until_ms, clock_boot_ms() + LEAVE_MS);
}

/* The first Ctrl-C is passed on, the second cancels, and the third leaves. */
static void take_signal(struct follower *f, int fd)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return;
    struct window_size *window = &f->reader.input.window;
    if (info.ssi_signo == SIGWINCH)
        *window = window->rows ? terminal_size() : *window;
    else if (info.ssi_signo != SIGINT && info.ssi_signo != SIGTERM && info.ssi_signo != SIGHUP)
        VEC_PUSH(&f->signals, info.ssi_signo);
    else if (f->cancel_wanted == CANCEL_STOP || f->reader.ended)
        f->until_ms = 0;
    else if (info.ssi_signo != SIGINT)
        stop_and_leave_soon(f);
    else
        f->cancel_wanted = f->cancel_wanted ? CANCEL_STOP : CANCEL_INTERRUPT;
}

/* Reading the terminal from the background would stop this process. */
static bool may_read_input(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

static void read_input(struct follower *f, struct terminal *terminal)
{
    struct reader_input *in = &f->reader.input;
    size_t before = in->data.size;
    ssize_t got = read(STDIN_FILENO, buf_extend(&in->data, CHUNK_MAX), CHUNK_MAX);
    in->at_end = got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN);
    buf_truncate(&in->data, got > 0 ? (size_t)got : 0);
    if (got > 0 && terminal_escapes(terminal, (struct bytes){bytes_of(&in->data).data + before, (size_t)got}))
        stop_and_leave_soon(f);
}

static void await(struct follower *f, struct printers *o, struct terminal *terminal, int signals,
                  int64_t until_ms)
{
    /* Until the job runs, Ctrl-C is ours. */
    if (f->reader.input.window.rows && f->job && f->job->state == JOB_RUNNING && may_read_input())
        terminal_hand_over(terminal);
    o->for_stderr->raw = terminal->raw;
    enum { LINK, SIGNALS, INPUT, OUT, ERR };
    struct pollfd fds[] = {
        [LINK] = {follower_descriptor(f), POLLIN, 0},
        [SIGNALS] = {signals, POLLIN, 0},
        [INPUT] = {reader_wants_input(&f->reader) && may_read_input() ? STDIN_FILENO : -1, POLLIN, 0},
        [OUT] = {printer_backlog(&o->own[STREAM_OUT]) ? STDOUT_FILENO : -1, POLLOUT, 0},
        [ERR] = {printer_backlog(&o->own[STREAM_ERR]) ? STDERR_FILENO : -1, POLLOUT, 0},
    };
    int64_t left_ms = LESSER(until_ms, f->until_ms) - clock_boot_ms();
    poll(fds, LENGTH(fds), (int)GREATER(left_ms, 0));
    if (fds[SIGNALS].revents)
        take_signal(f, signals);
    if (fds[INPUT].revents)
        read_input(f, terminal);
    follower_receive(f);
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        printer_flush(&o->own[s]);
    if (f->reader.options.attached && o->own[STREAM_OUT].failure)
        stop_and_leave_soon(f);
}

static bool is_finished(struct follower *f, const struct printers *o)
{
    const struct reader_options *options = &f->reader.options;
    if (!options->attached && o->own[STREAM_OUT].failure)
        return true;
    if (reader_is_done(&f->reader) && !printers_backlog(o))
        return true;
    if (clock_boot_ms() >= f->until_ms) {
        f->failed = true;
        error_format(&f->trouble,
                     options->attached ? "interrupted; 'ogive wait %s' tells how the job ended"
                                       : "job %s has not ended yet",
                     options->ticket.id);
    }
    return f->failed;
}

/* `failure` is the errno of a write to stdout, or 0. */
static bool conclude(const struct client *c, const struct following *how, const struct follower *f,
                     int failure, int *status)
{
    *status = STATUS_SIGNALLED + SIGPIPE;
    if (failure == EPIPE)
        return true;
    /* Signals are held, so nothing would end a write to a stderr that nobody reads. */
    if (f->failed && how->attached && poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, SECOND_MS) < 1)
        return false;
    if (f->failed || failure) {
        client_fail(c, STATUS_FAILED, "%s%s", failure ? "cannot write the output: " : "",
                    failure ? strerror(failure) : f->trouble.text);
        return false;
    }
    const struct job *job = f->job;
    bool plain = job->ending.cause == CAUSE_OWN && !job->ending.signal && !job->ending.note[0] &&
                 job->request.count == 1 && !job->array;
    if (how->output && job->state != JOB_DONE && !plain)
        complain(STATUS_DONE, "%s", tell_outcome(job).text);
    *status = job_exit_status(job);
    return !f->reader.incomplete;
}

bool follow_job(struct client *c, const struct following *how, int *status)
{
    struct follower f = {.session = c->session,
                         .for_person = isatty(STDERR_FILENO),
                         .progress = how->progress,
                         .context = how->context,
                         .until_ms = how->until_ms,
                         .reader.options = {.ticket = how->ticket,
                                            .selection = how->output ? how->selection : NO_RUNS,
                                            .follow = true,
                                            .attached = how->attached,
                                            .has_input = how->has_input}};
    if (how->has_terminal)
        f.reader.input.window = terminal_size();
    struct terminal terminal = {0};
    struct printers printers;
    printers_open(&printers, &f.reader.options);
    sigset_t set = forwarded_signals();
    int signals = how->attached ? signalfd(-1, &set, SFD_CLOEXEC) : -1;
    for (;;) {
        int64_t next_ms = follower_post(&f, printers_backlog(&printers) < BACKLOG_BYTES);
        if (is_finished(&f, &printers))
            break;
        await(&f, &printers, &terminal, signals, next_ms);
    }
    terminal_restore(&terminal);
    bool followed_to_end = conclude(c, how, &f, printers.own[STREAM_OUT].failure, status);
    if (signals >= 0)
        close(signals);
    follower_free(&f);
    printers_free(&printers);
    return followed_to_end;
}
