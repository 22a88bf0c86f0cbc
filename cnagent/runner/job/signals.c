#include "cnagent/runner/job/signals.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"

enum signal_scope signal_scope_of(int number)
{
    static const int for_all[] = {SIGINT, SIGTERM, SIGHUP, SIGKILL, SIGSTOP, SIGCONT};
    for (size_t i = 0; i < LENGTH(for_all); i++)
        if (number == for_all[i])
            return TO_ALL;
    return TO_HANDLERS;
}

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

/* A filter of the command's own output must live to pass on its last words, and ends when they do. Returns
 * false, and signals nobody, if there is none. */
static bool signal_past_filters(const struct job_processes *job, int number)
{
    const struct proc command = {.pid = job->command, .thread = job->command};
    const ino_t outputs[] = {pipe_at(&command, STDOUT_FILENO), pipe_at(&command, STDERR_FILENO)};
    proc_list all = proc_descendants(NULL);
    pid_list others = {0};
    VEC_EACH (process, &all)
        if (!is_filter(job, outputs, &all, process))
            VEC_PUSH(&others, process->pid);
    bool any = others.n < all.n;
    for (size_t i = 0; any && i < others.n; i++)
        kill(others.items[i], number);
    VEC_FREE(&others);
    VEC_FREE(&all);
    return any;
}

void signals_send(const struct job_processes *job, int number, enum signal_scope to)
{
    if (number < 1 || number >= NSIG)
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
    proc_list all = proc_descendants(NULL);
    pid_list chosen = {0};
    VEC_EACH (process, &all)
        if (to == TO_ALL        ? getpgid(process->pid) != group
            : to == TO_HANDLERS ? handles(process, number)
                                : !is_filter(job, NULL, &all, process))
            VEC_PUSH(&chosen, process->pid);
    if (to == TO_HANDLERS && !chosen.n && job->command)
        VEC_PUSH(&chosen, job->command);
    VEC_EACH (pid, &chosen)
        kill(*pid, number);
    VEC_FREE(&chosen);
    VEC_FREE(&all);
}
