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

static _Noreturn void fail(const struct init *init)
{
    init->report->failure = STATUS_OWN_FAILURE;
    _exit(STATUS_OWN_FAILURE);
}

static _Noreturn void fail_to(const struct init *init, const char *action)
{
    error_format(&init->report->why, "cannot %s: %s", action, strerror(errno));
    fail(init);
}

static pid_t start_command(const struct init *init)
{
    struct init_report *report = init->report;
    pid_t self = getpid(), pid = fork();
    if (pid < 0)
        fail_to(init, "make its process");
    if (pid == 0) {
        report->failure =
            command_become(init->sandbox, init->plan, init->stdio, self, &report->gaps, &report->why);
        _exit(STATUS_OWN_FAILURE);
    }
    return pid;
}

/* The supervisor's socket and the job's pipes must close when their users are gone. */
static void close_other_descriptors(const struct init *init, int children)
{
    const struct sandbox *box = init->sandbox;
    const int kept[] = {STDOUT_FILENO,
                        STDERR_FILENO,
                        children,
                        init->channel,
                        init->lock,
                        box->workspace.home_fd,
                        box->workspace.temporary_fd,
                        box->folders.shm};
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
    closefrom(highest + 1);
}

/* Returns whether any process is left. */
static bool reap(const struct init *init, struct job_processes *job)
{
    int how;
    pid_t pid = 0;
    for (int i = 0; i < REAPED_AT_ONCE && (pid = waitpid(-1, &how, WNOHANG | __WALL)) > 0; i++) {
        if (pid == job->command) {
            job->command = 0;
            init->report->how = how;
            init->report->exited = true;
            send(init->channel, "", 1, MSG_NOSIGNAL);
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
    bool again = getsid(command) != command || (sandbox_tell_kernel(path.text, "19") < 0 && errno == EAGAIN);
    return again ? now_ms + HEAD_START_MS : NEVER;
}

/* Returns whether the supervisor is still there. */
static bool obey(const struct init *init, const struct job_processes *job)
{
    struct init_request request;
    ssize_t n = recv(init->channel, &request, sizeof request, 0);
    if (n == sizeof request)
        signals_send(job, request.signal, request.to);
    return n > 0 || (n < 0 && errno == EAGAIN);
}

static void serve(const struct init *init, struct job_processes *job, int children)
{
    bool supervised = true;
    for (int64_t lower_ms = clock_boot_ms() + HEAD_START_MS; reap(init, job);) {
        int64_t now_ms = clock_boot_ms();
        if (now_ms >= lower_ms)
            lower_ms = lower_session(job->command, now_ms);
        if (!supervised)
            signals_send(job, SIGKILL, TO_ALL);
        struct pollfd at[] = {{children, POLLIN, 0}, {supervised ? init->channel : -1, POLLIN, 0}};
        poll(at, LENGTH(at), !supervised ? KILL_AGAIN_MS : lower_ms == NEVER ? -1 : (int)(lower_ms - now_ms));
        for (struct signalfd_siginfo info; read(children, &info, sizeof info) > 0;)
            continue;
        if (at[1].revents)
            supervised = obey(init, job);
    }
}

void init_run(const struct init *init)
{
    take_name();
    if (sandbox_enter(init->sandbox) < 0) {
        init->report->wants_retry = true;
        _exit(STATUS_OWN_FAILURE);
    }
    if (sandbox_hide(init->sandbox, init->plan, &init->report->gaps, &init->report->why) < 0)
        fail(init);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    struct stat input;
    int children = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    if (children < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || fstat(init->stdio[STDIN_FILENO], &input) < 0)
        fail_to(init, "supervise it");
    struct job_processes job = {.command = start_command(init),
                                .has_namespace = init->sandbox->isolation == ISOLATION_FULL,
                                .input = input.st_ino};
    close_other_descriptors(init, children);
    /* A job that cannot be measured does not run. */
    if ((errno = meter_start(init->sandbox, init->plan, init->duties, &init->report->meter, init->channel)))
        fail_to(init, "measure it");
    serve(init, &job, children);
    _exit(STATUS_DONE);
}
