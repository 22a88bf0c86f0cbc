#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "client/commands/job/follower.h"
#include "client/commands/job/tell.h"
#include "common/os/clock.h"

#define RETRY_MS 250
#define COMPLAIN_MS (10 * SECOND_MS)
#define GIVE_UP_MS (30 * MINUTE_MS)
#define LEAVE_MS (STOP_GRACE_MS + 3 * SECOND_MS)

/* One that was ignored from the start, as under nohup, stays so. */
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

void follower_say(struct follower *f, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    outlet_flush(&f->outlets.own[STREAM_OUT]);
    mixer_say(outlets_mixer(&f->outlets, STREAM_ERR), text);
}

static void lose_scheduler(struct follower *f)
{
    session_hang_up(f->client->session);
    streams_reset(f);
    f->connected = false;
    f->look.call = f->cancel.call = f->signal.call = 0;
    f->lost_ms = f->lost_ms ? f->lost_ms : clock_boot_ms();
    f->connect_ms = clock_boot_ms() + RETRY_MS;
}

bool follower_post(struct follower *f, struct errand *e, struct query q)
{
    if (!f->connected || e->call || clock_boot_ms() < e->due_ms)
        return false;
    q.ticket = &f->how.ticket;
    e->call = session_post(f->client->session, q, &f->trouble);
    if (!e->call)
        lose_scheduler(f);
    return e->call != 0;
}

static bool is_over(const struct follower *f)
{
    return f->job && job_has_ended(f->job->state);
}

static void hear_look(struct follower *f, struct packet *packet)
{
    const struct answer *a = packet->m.answer;
    VEC_PUSH(&f->pages, packet_hold(packet));
    if (a->more)
        return;
    f->look = (struct errand){0, a->jobs.n_rows ? 0 : clock_boot_ms() + RETRY_MS};
    if (a->jobs.n_rows) {
        if (f->how.attached && a->jobs.rows->state == JOB_QUEUED && a->jobs.rows->ending.note[0] &&
            !f->told_queued) {
            follower_say(f, "job %s %s", a->jobs.rows->id, tell_job(a->jobs.rows).text);
            f->told_queued = true;
        }
        packet_replace(&f->latest, packet);
        f->job = a->jobs.rows;
        f->seen = a->jobs.version;
        if (f->how.progress)
            f->how.progress(f->how.context, f->job);
    } else if (a->outcome != OUTCOME_FAILED) {
        f->failed = true;
        error_format(&f->trouble, "%s", a->text);
    }
    VEC_EACH (page, &f->pages) {
        const struct answer *part = (*page)->m.answer;
        for (size_t i = 0; f->how.output && a->jobs.n_rows && part->call == a->call && i < part->jobs.n_runs;
             i++) {
            f->last_round = GREATER(f->last_round, part->jobs.runs[i].round);
            streams_note_run(f, &part->jobs.runs[i]);
        }
        packet_drop(*page);
    }
    f->pages.n = 0;
}

static void hear(struct follower *f)
{
    struct packet *packet;
    int got = 0;
    while (f->connected && (got = session_take(f->client->session, &packet, &f->trouble)) > 0) {
        const struct answer *a = packet->m.answer;
        f->lost_ms = 0;
        f->complained = false;
        if (a->call == f->look.call) {
            hear_look(f, packet);
        } else if (a->call == f->cancel.call) {
            f->cancel = (struct errand){0, a->outcome == OUTCOME_FAILED ? clock_boot_ms() + RETRY_MS : 0};
            f->confirmed = a->outcome == OUTCOME_FAILED ? f->confirmed : f->sent;
        } else if (a->call && a->call == f->signal.call) {
            f->signal = (struct errand){0, a->outcome == OUTCOME_FAILED ? clock_boot_ms() + RETRY_MS : 0};
            if (a->outcome != OUTCOME_FAILED)
                VEC_REMOVE(&f->signals, 0);
        } else if (a->call) {
            streams_hear(f, a);
        }
        packet_drop(packet);
    }
    if (got < 0)
        lose_scheduler(f);
}

/* For when nobody may be there to insist: neither a stalled reader nor a silent daemon keeps it here. */
static void stop_and_leave_soon(struct follower *f)
{
    f->wanted = CANCEL_STOP;
    f->how.until_ms = LESSER(f->how.until_ms, clock_boot_ms() + LEAVE_MS);
}

/* The first Ctrl-C is passed on, the second cancels, and the third leaves. */
static void take_signal(struct follower *f, int fd)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo != SIGINT && info.ssi_signo != SIGTERM && info.ssi_signo != SIGHUP)
        VEC_PUSH(&f->signals, info.ssi_signo);
    else if (f->wanted == CANCEL_STOP || is_over(f))
        f->how.until_ms = 0;
    else if (info.ssi_signo != SIGINT)
        stop_and_leave_soon(f);
    else
        f->wanted = f->wanted ? CANCEL_STOP : CANCEL_INTERRUPT;
}

static void reconnect(struct follower *f)
{
    int64_t now_ms = clock_boot_ms();
    if (f->connected || f->failed || now_ms < f->connect_ms || now_ms >= f->how.until_ms)
        return;
    f->connected = session_reach(f->client->session, &f->trouble) == 0;
    if (f->connected)
        return;
    lose_scheduler(f);
    f->failed = now_ms - f->lost_ms >= GIVE_UP_MS;
    if (now_ms - f->lost_ms >= COMPLAIN_MS && !f->complained) {
        follower_say(f, "%s; the job goes on, and so does the wait", f->trouble.text);
        f->complained = true;
    }
}

/* Returns when it next has something to send. */
static int64_t post(struct follower *f)
{
    reconnect(f);
    if (f->how.attached && f->outlets.own[STREAM_OUT].failure)
        stop_and_leave_soon(f);
    struct query cancel = {.op = OP_CANCEL, .cancel.signal = f->wanted == CANCEL_INTERRUPT ? SIGINT : 0};
    if (f->wanted != f->confirmed && follower_post(f, &f->cancel, cancel))
        f->sent = f->wanted;
    if (f->signals.n)
        follower_post(f, &f->signal, (struct query){.op = OP_CANCEL, .cancel.signal = f->signals.items[0]});
    struct flow attached = {.consumes = f->how.attached};
    /* Why it waits is no change of the job, so that is asked for again soon. */
    bool curious = f->how.attached && !f->told_queued && f->job && f->job->state == JOB_QUEUED;
    if (!is_over(f))
        follower_post(f, &f->look,
                      (struct query){.op = OP_JOBS,
                                     .jobs.flow = &attached,
                                     .jobs.seen = f->seen,
                                     .jobs.wait_ms = curious ? SECOND_MS : POLL_MS});
    int64_t streams_ms = f->job ? streams_post(f) : NEVER;
    bool idle = f->connected && (f->look.call || is_over(f)) && (f->cancel.call || f->wanted == f->confirmed);
    return f->connected ? LESSER(streams_ms, clock_boot_ms() + (idle ? SECOND_MS : RETRY_MS)) : f->connect_ms;
}

static void await(struct follower *f, int signals, int64_t until_ms)
{
    enum { LINK, SIGNALS, INPUT, OUT, ERR };
    struct pollfd fds[] = {
        [LINK] = {f->connected ? session_descriptor(f->client->session) : -1, POLLIN, 0},
        [SIGNALS] = {signals, POLLIN, 0},
        [INPUT] = {streams_want_input(f) ? STDIN_FILENO : -1, POLLIN, 0},
        [OUT] = {outlet_backlog(&f->outlets.own[STREAM_OUT]) ? STDOUT_FILENO : -1, POLLOUT, 0},
        [ERR] = {outlet_backlog(&f->outlets.own[STREAM_ERR]) ? STDERR_FILENO : -1, POLLOUT, 0},
    };
    int64_t left_ms = LESSER(until_ms, f->how.until_ms) - clock_boot_ms();
    poll(fds, LENGTH(fds), (int)GREATER(left_ms, 0));
    if (fds[SIGNALS].revents)
        take_signal(f, signals);
    if (fds[INPUT].revents)
        streams_read_input(f);
    hear(f);
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        outlet_flush(&f->outlets.own[s]);
}

static bool is_finished(struct follower *f)
{
    if (!f->how.attached && f->outlets.own[STREAM_OUT].failure)
        return true;
    if (is_over(f) && !f->unread.n && !outlets_backlog(&f->outlets))
        return true;
    if (clock_boot_ms() >= f->how.until_ms) {
        f->failed = true;
        error_format(&f->trouble,
                     f->how.attached ? "interrupted; 'ogive wait %s' tells how the job ended"
                                     : "job %s has not ended yet",
                     f->how.ticket.id);
    }
    return f->failed;
}

static bool conclude(const struct follower *f, int *status)
{
    int failure = f->outlets.own[STREAM_OUT].failure;
    *status = STATUS_SIGNALLED + SIGPIPE;
    if (failure == EPIPE)
        return true;
    /* Signals are held, so nothing would end a write to a stderr that nobody reads. */
    if (f->failed && f->how.attached && poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, SECOND_MS) < 1)
        return false;
    if (f->failed || failure) {
        client_fail(f->client, STATUS_FAILED, "%s%s", failure ? "cannot write the output: " : "",
                    failure ? strerror(failure) : f->trouble.text);
        return false;
    }
    const struct job *job = f->job;
    bool plain = job->ending.cause == CAUSE_OWN && !job->ending.signal && !job->ending.note[0] &&
                 job->request.count == 1 && !job->array;
    if (f->how.output && job->state != JOB_DONE && !plain)
        complain(STATUS_DONE, "%s", tell_outcome(job).text);
    *status = job_exit_status(job);
    return !f->incomplete;
}

bool follow_job(struct client *c, const struct following *how, int *status)
{
    struct follower f = {.client = c, .how = *how};
    outlets_open(&f.outlets);
    sigset_t set = forwarded_signals();
    int signals = how->attached ? signalfd(-1, &set, SFD_CLOEXEC) : -1;
    for (int64_t next_ms = post(&f); !is_finished(&f); next_ms = post(&f))
        await(&f, signals, next_ms);
    bool seen_through = conclude(&f, status);
    if (signals >= 0)
        close(signals);
    streams_free(&f);
    VEC_EACH (page, &f.pages)
        packet_drop(*page);
    VEC_FREE(&f.pages);
    VEC_FREE(&f.signals);
    packet_drop(f.latest);
    return seen_through;
}
