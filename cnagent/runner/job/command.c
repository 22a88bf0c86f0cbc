#include "cnagent/runner/job/command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cnagent/runner/job/container.h"
#include "common/os/file.h"

enum { NICEST = 19, IOPRIO_OF_PROCESS = 1, IOPRIO_LOWEST_BEST_EFFORT = 2 << 13 | 7 };

static void limit(int resource, rlim_t soft, rlim_t hard)
{
    struct rlimit now;
    getrlimit(resource, &now);
    hard = LESSER(hard, now.rlim_max);
    setrlimit(resource, &(struct rlimit){LESSER(soft, hard), hard});
}

static void set_limits(const struct sandbox *box, const struct run_plan *plan)
{
    static const int unlimited[] = {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_MEMLOCK};
    for (size_t i = 0; i < LENGTH(unlimited); i++)
        limit(unlimited[i], RLIM_INFINITY, RLIM_INFINITY);
    limit(RLIMIT_NOFILE, 1024, RLIM_INFINITY);
    limit(RLIMIT_STACK, 8 * MIB, RLIM_INFINITY);
    limit(RLIMIT_CORE, 0, RLIM_INFINITY);
    limit(RLIMIT_NICE, 0, 0);
    limit(RLIMIT_RTPRIO, 0, 0);
    /* It counts all of a uid's processes, so it suits only a uid that has nothing but jobs. */
    if (box->account.assigned && !plan->host.unit_program)
        limit(RLIMIT_NPROC, plan->host.max_tasks, plan->host.max_tasks);
}

void command_lower_priority(void)
{
    setpriority(PRIO_PROCESS, 0, NICEST);
    /* The kernel then takes a CPU with only jobs on it for an idle one, when the owner's programs wake. */
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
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

static void set_defaults(const struct sandbox *box)
{
    clearenv();
    setenv("PATH", JOB_PATH, 1);
    setenv("HOME", box->workspace.own_home, 1);
    setenv("TMPDIR", box->workspace.own_temporary, 1);
    setenv("LANG", "C.UTF-8", 1);
    setenv("USER", box->account.name, 1);
    setenv("LOGNAME", box->account.name, 1);
}

/* The runtime gets the defaults. The image gets the job's variables, and keeps its own PATH unless that is
 * one. */
static int set_environment(const struct sandbox *box, struct run_plan *plan, struct error *why)
{
    set_defaults(box);
    if (plan->image)
        unsetenv("PATH");
    VEC_EACH (entry, &plan->environment) {
        int key = (int)strcspn(*entry, "=");
        putenv(text_equal(*entry + key, "=" WORKING_FOLDER)
                   ? alloc_printf("%.*s=%s", key, *entry, get_current_dir_name())
                   : (char *)*entry);
    }
    gpu_choice_export(&box->gpus);
    if (!plan->image)
        return 0;
    word_list variables = {0};
    for (char **entry = environ; *entry; entry++)
        VEC_PUSH(&variables, alloc_string(*entry));
    set_defaults(box);
    return container_wrap(plan, box, &variables, why);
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

/* The kernel takes the CR of a Windows line end for a part of the interpreter's name. */
static const char *why_no_interpreter(const char *script)
{
    char line[256] = "";
    SCOPED_FD int fd = strchr(script, '/') ? open(script, O_RDONLY | O_CLOEXEC) : -1;
    bool has_cr = fd >= 0 && read(fd, line, sizeof line - 1) > 0 && line[strcspn(line, "\r\n")] == '\r';
    return has_cr && line[0] == '#' ? "it has Windows line ends, which dos2unix removes"
                                    : "its interpreter is missing";
}

static uint32_t execute(struct run_plan plan, struct error *why)
{
    const char *command = plan.arguments.items[0];
    VEC_PUSH(&plan.arguments, NULL);
    execvp(command, (char *const *)plan.arguments.items);
    int cause = errno;
    bool found = (cause != ENOENT && cause != EACCES && cause != ENOTDIR) || exists(command);
    error_format(why, "cannot run '%.100s': %s", command,
                 found && cause == ENOENT ? why_no_interpreter(command)
                 : found                  ? strerror(cause)
                 : strchr(command, '/')   ? strerror(ENOENT)
                                          : "command not found");
    return found && cause != ENOENT ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND;
}

uint32_t command_become(const struct sandbox *box, const struct run_plan *plan, const int stdio[3],
                        pid_t parent, struct sandbox_gaps *gaps, struct error *why)
{
    setsid();
    for (int fd = 0; fd < 3; fd++)
        dup2(stdio[fd], fd);
    if (plan->terminal.rows)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    sandbox_write_setting("/proc/self/oom_score_adj", "1000");
    set_limits(box, plan);
    if (sandbox_lock(box, gaps, why) < 0)
        return STATUS_OWN_FAILURE;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        return STATUS_OWN_FAILURE;
    const char *workdir = plan->workdir ? plan->workdir : box->workspace.work;
    if (chdir(box->workspace.home) < 0 || chdir(workdir) < 0) {
        error_format(why, "cannot enter '%.100s' as %s: %s", workdir, box->account.name, strerror(errno));
        return STATUS_OWN_FAILURE;
    }
    struct run_plan final = *plan;
    if (set_environment(box, &final, why) < 0)
        return STATUS_OWN_FAILURE;
    reset_signals();
    command_lower_priority();
    return execute(final, why);
}
