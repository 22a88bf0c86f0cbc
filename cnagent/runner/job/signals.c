#include "cnagent/runner/job/signals.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"
#include "common/os/clock.h"

enum { RUNNABLE_PATIENCE_MS = 3000, BLOCKED_PATIENCE_MS = 50 };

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

static bool is_parent(const proc_list *all, const struct proc *process)
{
    VEC_EACH (other, all)
        if (other->parent == process->pid)
            return true;
    return false;
}

/* How long it is worth waiting for a process that has been told to stop. On a busy host it needs its turn on
 * a CPU, but one that is blocked may be waiting for another that has stopped already. */
static int64_t patience_ms(const struct proc *process)
{
    char status[8192];
    kernel_text(status, sizeof status, proc_folder(process).text, "status");
    if (strstr(status, "\nState:\tR"))
        return RUNNABLE_PATIENCE_MS;
    return strstr(status, "\nState:\tS") || strstr(status, "\nState:\tD") ? BLOCKED_PATIENCE_MS : 0;
}

/* A shell that sees its child stopped takes the terminal back, and a runtime stops itself. So each parent has
 * stopped before its children do, and goes on only after them. */
static void stop_parents_first(void)
{
    int64_t since_ms = clock_boot_ms();
    SCOPED(vec_free) proc_list all = proc_descendants(NULL);
    VEC_EACH (process, &all)
        if (is_parent(&all, process) && kill(process->pid, SIGSTOP) == 0)
            while (clock_boot_ms() - since_ms < patience_ms(process))
                clock_pause(1);
}

static void continue_children_first(void)
{
    SCOPED(vec_free) proc_list all = proc_descendants(NULL);
    for (size_t i = all.n; i-- > 0;)
        kill(all.items[i].pid, SIGCONT);
}

void signals_send(const struct job_processes *job, int number, enum signal_scope to)
{
    if (number < 1 || number >= NSIG)
        return;
    bool watches_children = to == TO_ALL && (job->has_terminal || job->has_image);
    if (watches_children && number == SIGSTOP)
        stop_parents_first();
    if (watches_children && number == SIGCONT)
        continue_children_first();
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
