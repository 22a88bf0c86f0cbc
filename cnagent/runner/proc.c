#include "cnagent/runner/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { STAT_STATE = 3, STAT_PARENT = 4, STAT_USER_TIME = 14, STAT_CHILD_SYSTEM_TIME = 17 };

const char *kernel_text(char *text, size_t size, const char *folder, const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t n = fd < 0 ? 0 : read(fd, text, size - 1);
    text[GREATER(n, 0)] = 0;
    if (fd >= 0)
        close(fd);
    return text;
}

uint64_t kernel_number(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return strtoull(at + strlen(key), NULL, 10);
    return 0;
}

static pid_t last_thread(pid_t pid)
{
    DIR *dir = opendir(phrase_of("/proc/%d/task", pid).text);
    if (!dir)
        return pid;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (entry->d_name[0] != '.')
            pid = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(dir);
    return pid;
}

static bool read_process(pid_t pid, struct proc *out)
{
    char text[512];
    /* The name, which is field 2, may hold anything. */
    const char *at = strrchr(kernel_text(text, sizeof text, "/proc", phrase_of("%d/stat", pid).text), ')');
    uint64_t ticks = 0;
    *out = (struct proc){.pid = pid, .thread = pid};
    for (int field = STAT_STATE; field <= STAT_CHILD_SYSTEM_TIME; field++) {
        if (!at || !(at = strchr(at + 1, ' ')))
            return false;
        if (field == STAT_STATE && at[1] == 'Z')
            out->thread = last_thread(pid);
        if (field == STAT_PARENT)
            out->parent = (pid_t)strtol(at, NULL, 10);
        if (field >= STAT_USER_TIME)
            ticks += strtoull(at, NULL, 10);
    }
    out->cpu_us = ticks * 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    return true;
}

void proc_visit(const pid_list *roots, unrelated_list *unrelated, proc_fn *visit, void *context)
{
    DIR *dir = opendir("/proc"); /* It lists them in order of pid. */
    if (!dir)
        return;
    struct proc_scan proc_scan = proc_scan_begin(roots, unrelated, visit, context);
    for (const struct dirent *entry; (entry = readdir(dir));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct proc process;
        if (pid > 0 && !proc_scan_skip_unrelated(&proc_scan, pid, entry->d_ino) &&
            read_process(pid, &process))
            proc_scan_add(&proc_scan, process, entry->d_ino);
    }
    closedir(dir);
    proc_scan_end(&proc_scan);
}

static void add_to_list(void *context, const struct proc *process)
{
    if (process->pid != process->root)
        VEC_PUSH((proc_list *)context, *process);
}

proc_list proc_descendants(unrelated_list *unrelated)
{
    pid_t self = getpid();
    proc_list found = {0};
    proc_visit(&(pid_list){.items = &self, .n = 1}, unrelated, add_to_list, &found);
    return found;
}

uint64_t proc_anonymous_memory(const struct proc *process)
{
    char text[4096];
    return kernel_number(kernel_text(text, sizeof text, proc_folder(process).text, "status"), "RssAnon:") *
           1024;
}

struct phrase proc_folder(const struct proc *process)
{
    return phrase_of("/proc/%d", process->thread);
}

uint64_t proc_own_cpu_us(int who)
{
    struct rusage use;
    getrusage(who, &use);
    return (uint64_t)((use.ru_utime.tv_sec + use.ru_stime.tv_sec) * 1000000 + use.ru_utime.tv_usec +
                      use.ru_stime.tv_usec);
}

/* The host counts the page cache as free, so a job's part of it is no use. */
uint64_t cgroup_memory_used(const char *folder)
{
    char text[4096];
    uint64_t all = kernel_number(kernel_text(text, sizeof text, folder, "memory.current"), "");
    kernel_text(text, sizeof text, folder, "memory.stat");
    return less_or_zero(all, kernel_number(text, "inactive_file ") + kernel_number(text, "active_file ") +
                                 kernel_number(text, "slab_reclaimable "));
}
