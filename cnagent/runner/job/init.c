#include "cnagent/runner/job/init.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/job/command.h"
#include "cnagent/runner/job/signals.h"
#include "common/os/clock.h"

#define INIT_NAME "job-init"

enum { HEAD_START_MS = 100, KILL_AGAIN_MS = 50, REAPED_AT_ONCE = 256 };

/* Otherwise ps would show two supervisors for each job. */
static void take_name(void)
{
    size_t room = strlen(program_invocation_name);
    memset(program_invocation_name, 0, room);
    text_copy(program_invocation_name, room + 1, INIT_NAME);
    prctl(PR_SET_NAME, INIT_NAME);
}

static _Noreturn void fail(struct job_tree *t)
{
    t->report->failure = STATUS_OWN_FAILURE;
    _exit(STATUS_OWN_FAILURE);
}

static _Noreturn void fail_to(struct job_tree *t, const char *action)
{
    error_format(&t->report->why, "cannot %s: %s", action, strerror(errno));
    fail(t);
}

static pid_t start_command(struct job_tree *t)
{
    struct init_report *report = t->report;
    pid_t self = getpid(), pid = fork();
    if (pid < 0)
        fail_to(t, "make its process");
    if (pid == 0) {
        report->failure = command_become(&t->sandbox, t->plan, t->stdio, self, &report->gaps, &report->why);
        _exit(STATUS_OWN_FAILURE);
    }
    return pid;
}

/* The supervisor's socket and the job's pipes must close when their users are gone. */
static void close_other_descriptors(struct job_tree *t, int children)
{
    const struct sandbox *box = &t->sandbox;
    const int kept[] = {STDOUT_FILENO,
                        STDERR_FILENO,
                        children,
                        t->channel,
                        t->lock,
                        box->workspace.home_fd,
                        box->workspace.temporary_fd,
                        box->shm};
    int highest = 0;
    for (size_t i = 0; i < LENGTH(kept); i++)
        highest = GREATER(highest, kept[i]);
    for (int fd = 0; fd < highest; fd++) {
        bool keep = false;
        for (size_t i = 0; i < LENGTH(kept); i++)
            keep |= kept[i] == fd;
        if (!keep)
            close(fd);
    }
    fd_close_from(highest + 1);
}

/* Returns whether any process is left. */
static bool reap(struct job_tree *t, struct job_processes *job)
{
    int how;
    pid_t pid = 0;
    for (int i = 0; i < REAPED_AT_ONCE && (pid = waitpid(-1, &how, WNOHANG | __WALL)) > 0; i++) {
        if (pid == job->command) {
            job->command = 0;
            t->report->how = how;
            t->report->exited = true;
            send(t->channel, "", 1, MSG_NOSIGNAL);
        }
    }
    /* A flood of orphans must not keep it from its supervisor's requests. */
    if (pid > 0)
        kill(getpid(), SIGCHLD);
    return pid >= 0;
}

/* Where the kernel schedules sessions as groups, a process's own nice value counts only within its group.
 * The head start lets a trivial command finish on a busy host. Only root may do this often. Returns when to
 * try again. */
static int64_t lower_session(pid_t command, int64_t now_ms)
{
    if (!command)
        return NEVER;
    struct phrase path = phrase_of("/proc/%d/autogroup", command);
    bool again =
        getsid(command) != command || (sandbox_write_setting(path.text, "19") < 0 && errno == EAGAIN);
    return again ? now_ms + HEAD_START_MS : NEVER;
}

/* Returns whether the supervisor is still there. */
static bool take_request(struct job_tree *t, const struct job_processes *job)
{
    struct init_request request;
    ssize_t n = recv(t->channel, &request, sizeof request, 0);
    if (n == sizeof request)
        signals_send(job, request.signal, request.to);
    return n > 0 || (n < 0 && errno == EAGAIN);
}

static void serve(struct job_tree *t, struct job_processes *job, int children)
{
    bool supervised = true;
    for (int64_t lower_ms = clock_boot_ms() + HEAD_START_MS; reap(t, job);) {
        int64_t now_ms = clock_boot_ms();
        if (now_ms >= lower_ms)
            lower_ms = lower_session(job->command, now_ms);
        if (!supervised)
            signals_send(job, SIGKILL, TO_ALL);
        struct pollfd at[] = {{children, POLLIN, 0}, {supervised ? t->channel : -1, POLLIN, 0}};
        poll(at, LENGTH(at), !supervised ? KILL_AGAIN_MS : lower_ms == NEVER ? -1 : (int)(lower_ms - now_ms));
        for (struct signalfd_siginfo info; read(children, &info, sizeof info) > 0;)
            continue;
        if (at[1].revents)
            supervised = take_request(t, job);
    }
}

void init_run(struct job_tree *t)
{
    take_name();
    if (sandbox_enter(&t->sandbox) < 0) {
        t->report->wants_retry = true;
        _exit(STATUS_OWN_FAILURE);
    }
    if (sandbox_hide(&t->sandbox, t->plan, &t->report->gaps, &t->report->why) < 0)
        fail(t);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    struct stat input;
    int children = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    if (children < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || fstat(t->stdio[STDIN_FILENO], &input) < 0)
        fail_to(t, "supervise it");
    struct job_processes job = {.command = start_command(t),
                                .has_namespace = t->sandbox.isolation == ISOLATION_FULL,
                                .has_image = t->plan->image,
                                .has_terminal = t->plan->terminal.rows,
                                .input = input.st_ino};
    close_other_descriptors(t, children);
    /* A job that cannot be measured does not run. */
    if ((errno = meter_start(&t->sandbox, t->plan, t->duties, &t->report->meter, t->channel)))
        fail_to(t, "measure it");
    serve(t, &job, children);
    _exit(STATUS_DONE);
}
