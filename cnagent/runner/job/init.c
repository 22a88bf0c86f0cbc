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
#include "cnagent/runner/proc.h"
#include "common/os/clock.h"

struct job_processes {
    pid_t command; /* 0 once it has been reaped. */
    bool has_namespace, has_image;
    ino_t input; /* The job's own stdin, which makes no filter of a process. */
};

static uint64_t signal_set(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

static bool handles(const struct proc *process, int number)
{
    char status[8192];
    kernel_text(status, sizeof status, proc_folder(process).text, "status");
    uint64_t blocked = signal_set(status, "\nSigBlk:");
    /* A shell blocks every signal for a moment while it starts a command, and waits for none of them. */
    bool blocks_all = blocked >> (SIGSEGV - 1) & 1;
    return (signal_set(status, "\nSigCgt:") | (blocks_all ? 0 : blocked)) >> (number - 1) & 1;
}

static const struct proc *parent_of(const proc_list *all, const struct proc *process)
{
    VEC_EACH (other, all)
        if (other->pid == process->parent)
            return other;
    return NULL;
}

/* 0 unless it is a pipe. */
static ino_t pipe_at(const struct proc *process, int fd)
{
    struct stat facts;
    bool known = stat(phrase_of("%.100s/fd/%d", proc_folder(process).text, fd).text, &facts) == 0;
    return known && S_ISFIFO(facts.st_mode) ? facts.st_ino : 0;
}

/* With `sources`, only a filter of one of those two pipes counts. */
static bool is_filter(const struct job_processes *job, const ino_t *sources, const proc_list *all,
                      const struct proc *process)
{
    for (size_t depth = 0; process && depth < all->n; depth++, process = parent_of(all, process)) {
        ino_t input = pipe_at(process, STDIN_FILENO);
        if (input && (sources ? input == sources[0] || input == sources[1] : input != job->input))
            return true;
    }
    return false;
}

/* A filter of the command's own output must live to pass on the last of it, and then ends by itself. Returns
 * false, and signals nobody, if there is none. */
static bool signal_past_filters(const struct job_processes *job, int number)
{
    const struct proc command = {.pid = job->command, .thread = job->command};
    const ino_t outputs[] = {pipe_at(&command, STDOUT_FILENO), pipe_at(&command, STDERR_FILENO)};
    SCOPED(vec_free) proc_list all = proc_descendants(NULL);
    SCOPED(vec_free) pid_list others = {0};
    VEC_EACH (process, &all)
        if (!is_filter(job, outputs, &all, process))
            VEC_PUSH(&others, process->pid);
    bool any = others.n < all.n;
    for (size_t i = 0; any && i < others.n; i++)
        kill(others.items[i], number);
    return any;
}

/* The runtime's own processes still have the host's root, but for the first in a PID namespace that it made.
 */
static bool is_of_image(const struct proc *process)
{
    struct stat host, root;
    char status[8192];
    const char *pids =
        strstr(kernel_text(status, sizeof status, proc_folder(process).text, "status"), "\nNSpid:");
    const char *end = pids ? strchr(pids + 1, '\n') : NULL;
    return !(end && strncmp(end - 2, "\t1", 2) == 0) && stat("/", &host) == 0 &&
           stat(phrase_of("%.100s/root", proc_folder(process).text).text, &root) == 0 &&
           (root.st_dev != host.st_dev || root.st_ino != host.st_ino);
}

/* A runtime passes on the signals that it gets, so it is spared, or the job would get each several times.
 * Returns false if nobody was signalled. */
static bool signal_in_image(int number, enum signal_scope to)
{
    SCOPED(vec_free) proc_list all = proc_descendants(NULL);
    SCOPED(vec_free) pid_list chosen = {0};
    VEC_EACH (process, &all)
        if (is_of_image(process) && (to == TO_ALL || handles(process, number)))
            VEC_PUSH(&chosen, process->pid);
    VEC_EACH (pid, &chosen)
        kill(*pid, number);
    return chosen.n;
}

static void signals_send(const struct job_processes *job, int number, enum signal_scope to)
{
    if (number < 1 || number >= NSIG)
        return;
    bool is_for_all = number == SIGKILL || number == SIGSTOP || number == SIGCONT;
    if (job->has_image && job->command && !is_for_all && signal_in_image(number, to))
        return;
    bool asks_to_end = number == SIGTERM || number == SIGINT || number == SIGHUP;
    if (to == TO_ALL && asks_to_end && job->command && signal_past_filters(job, number))
        return;
    if (to == TO_ALL && job->has_namespace) {
        kill(-1, number);
        return;
    }
    /* No fork slips past a signal to a group. The group's id is safe to use while its leader is unreaped. */
    pid_t group = to == TO_ALL && job->command && kill(-job->command, number) == 0 ? job->command : 0;
    SCOPED(vec_free) proc_list all = proc_descendants(NULL);
    SCOPED(vec_free) pid_list chosen = {0};
    VEC_EACH (process, &all)
        if (to == TO_ALL        ? getpgid(process->pid) != group
            : to == TO_HANDLERS ? handles(process, number)
                                : !is_filter(job, NULL, &all, process))
            VEC_PUSH(&chosen, process->pid);
    if (to == TO_HANDLERS && !chosen.n && job->command)
        VEC_PUSH(&chosen, job->command);
    VEC_EACH (pid, &chosen)
        kill(*pid, number);
}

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
                                .input = input.st_ino};
    close_other_descriptors(t, children);
    /* A job that cannot be measured does not run. */
    if ((errno = meter_start(&t->sandbox, t->plan, t->duties, &t->report->meter, t->channel)))
        fail_to(t, "measure it");
    serve(t, &job, children);
    _exit(STATUS_DONE);
}
