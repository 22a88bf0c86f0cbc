#include "cnagent/runner/job/command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cnagent/runner/job/workspace.h"

enum { NICEST = 19, IOPRIO_OF_PROCESS = 1, IOPRIO_LOWEST_BEST_EFFORT = 2 << 13 | 7 };

uint64_t job_command_mark(const struct run_plan *plan)
{
    return plan->mark >> 2 | UINT64_C(1) << 62;
}

static void limit(int resource, rlim_t soft, rlim_t hard)
{
    struct rlimit now;
    getrlimit(resource, &now);
    hard = LESSER(hard, now.rlim_max);
    setrlimit(resource, &(struct rlimit){LESSER(soft, hard), hard});
}

static void set_limits(const struct job_command *c, const struct run_plan *plan)
{
    static const int unlimited[] = {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE};
    for (size_t i = 0; i < LENGTH(unlimited); i++)
        limit(unlimited[i], RLIM_INFINITY, RLIM_INFINITY);
    limit(RLIMIT_NOFILE, 1024, RLIM_INFINITY);
    limit(RLIMIT_STACK, 8 * MIB, RLIM_INFINITY);
    limit(RLIMIT_CORE, 0, RLIM_INFINITY);
    limit(RLIMIT_NICE, 0, 0);
    limit(RLIMIT_RTPRIO, 0, 0);
    limit(RLIMIT_LOCKS, job_command_mark(plan), job_command_mark(plan));
    /* It counts all of a uid's processes, so it suits only a uid that has nothing but jobs. */
    if (c->sandbox.account.made_up && !plan->unit_program)
        limit(RLIMIT_NPROC, plan->max_tasks, plan->max_tasks);
}

static void give_way(void)
{
    setpriority(PRIO_PROCESS, 0, NICEST);
    syscall(SYS_ioprio_set, IOPRIO_OF_PROCESS, 0, IOPRIO_LOWEST_BEST_EFFORT);
}

static void reset_signals(void)
{
    /* The library refuses to touch the two that it keeps for itself. Zeroes mean the default. */
    const uint64_t defaults[8] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, defaults, NULL, NSIG / CHAR_BIT);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void set_environment(const struct job_command *c, const struct run_plan *plan)
{
    const struct sandbox *box = &c->sandbox;
    clearenv();
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
    setenv("HOME", box->scratch, 1);
    setenv("TMPDIR", box->scratch, 1);
    setenv("LANG", "C.UTF-8", 1);
    setenv("USER", box->account.name, 1);
    setenv("LOGNAME", box->account.name, 1);
    VEC_EACH (entry, &plan->environment)
        putenv((char *)*entry);
    gpu_choice_export(&box->gpus);
}

/* execvp() says EACCES for a folder on PATH that it cannot search, and ENOENT for a missing interpreter. */
static bool exists(const char *command)
{
    struct stat facts;
    if (strchr(command, '/'))
        return stat(command, &facts) == 0 || errno == EACCES;
    for (const char *at = getenv("PATH"); at && *at; at += strspn(at, ":")) {
        char path[PATH_MAX];
        size_t length = strcspn(at, ":");
        snprintf(path, sizeof path, "%.*s/%s", (int)length, at, command);
        if (stat(path, &facts) == 0 && !S_ISDIR(facts.st_mode))
            return true;
        at += length;
    }
    return false;
}

static uint32_t execute(struct run_plan plan, struct error *why)
{
    const char *command = plan.arguments.items[0];
    VEC_PUSH(&plan.arguments, NULL);
    execvp(command, (char *const *)plan.arguments.items);
    int cause = errno;
    bool found = (cause != ENOENT && cause != EACCES && cause != ENOTDIR) || exists(command);
    error_format(why, "cannot run '%.100s': %s", command,
                 found && cause == ENOENT ? "its interpreter is missing"
                 : found                  ? strerror(cause)
                 : strchr(command, '/')   ? strerror(ENOENT)
                                          : "command not found");
    return found && cause != ENOENT ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND;
}

/* Returns only if the command cannot be run, with the status for that. */
static uint32_t become_job(struct job_command *c, const struct run_plan *plan, pid_t supervisor)
{
    struct launch_report *report = c->report;
    setsid();
    for (int fd = 0; fd < 3; fd++)
        dup2(c->stdio[fd], fd);

    sandbox_tell_kernel("/proc/self/oom_score_adj", "1000");
    if (sandbox_hide(&c->sandbox, plan, &report->gaps) < 0) {
        report->wants_retry = true;
        return 0;
    }
    set_limits(c, plan);
    if (sandbox_lock(&c->sandbox, &report->gaps, &report->why) < 0)
        return STATUS_OWN_FAILURE;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != supervisor)
        return STATUS_OWN_FAILURE;
    const char *workdir = plan->workdir ? plan->workdir : c->sandbox.scratch;
    if (chdir(c->sandbox.scratch) < 0 || chdir(workdir) < 0) {
        error_format(&report->why, "cannot enter '%.100s' as %s: %s", workdir, c->sandbox.account.name,
                     strerror(errno));
        return STATUS_OWN_FAILURE;
    }
    set_environment(c, plan);
    reset_signals();
    give_way();
    return execute(*plan, &report->why);
}

static int fork_job(struct job_command *c, const struct run_plan *plan, struct error *err)
{
    int ends[2];
    pid_t supervisor = getpid(), pid;
    *c->report = (struct launch_report){0};
    if (pipe2(ends, O_CLOEXEC) < 0 || (pid = fork()) < 0)
        return error_set(err, "cannot make its process: %s", strerror(errno));
    if (pid == 0) {
        c->report->failure = become_job(c, plan, supervisor);
        _exit(STATUS_OWN_FAILURE);
    }
    close(ends[1]);
    c->pid = pid;
    c->launching = ends[0];
    return 0;
}

/* The job owns the pipe, or it could not open /dev/stdout. */
static int make_pipe(struct job_command *c, int fd, int *ours)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    c->stdio[fd] = ends[fd != STDIN_FILENO];
    *ours = ends[fd == STDIN_FILENO];
    return fchown(*ours, c->sandbox.account.uid, (gid_t)-1) < 0 ? -1 : fcntl(*ours, F_SETFL, O_NONBLOCK);
}

int job_command_start(struct job_command *c, const struct run_plan *plan, const char *folder, int *input,
                      int outputs[STREAM_COUNT], struct error *err)
{
    struct sandbox *box = &c->sandbox;
    box->runs = alloc_printf("%s/..", folder);
    if (job_account_find(plan, box->runs, &box->account, err) < 0 ||
        !(box->scratch = workspace_make(plan, &box->account, err)))
        return -1;
    gpu_choice_make(&box->gpus, plan->probe_root, &plan->gpus, plan->gpu_mask);
    *input = -1;
    c->report = mmap(NULL, sizeof *c->report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (c->report == MAP_FAILED || make_pipe(c, STDOUT_FILENO, &outputs[STREAM_OUT]) < 0 ||
        make_pipe(c, STDERR_FILENO, &outputs[STREAM_ERR]) < 0 ||
        (plan->has_input ? make_pipe(c, STDIN_FILENO, input)
                         : (c->stdio[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC))) < 0)
        return error_set(err, "cannot make its pipes: %s", strerror(errno));
    return fork_job(c, plan, err);
}

int job_command_retry(struct job_command *c, const struct run_plan *plan, struct error *err)
{
    c->sandbox.without_mounts = true;
    return fork_job(c, plan, err);
}

void job_command_launched(struct job_command *c)
{
    for (size_t i = 0; i < LENGTH(c->stdio); i++)
        close(c->stdio[i]);
}
