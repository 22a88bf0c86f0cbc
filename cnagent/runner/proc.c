#include "cnagent/runner/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cnagent/probe/procfs.h"
#include "common/os/file.h"

/* The items of both lists start with their pid, so this orders either. */
static int compare_pids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

#define FIND_PID(list, pid) VEC_FIND(list, &(pid), compare_pids)

struct proc_scan proc_scan_begin(const pid_list *roots, unrelated_list *unrelated, proc_fn *visit,
                                 void *context)
{
    /* A supervisor may have started its job before it reported its pid. Both were then taken as unrelated. */
    VEC_EACH (root, roots)
        if (unrelated && FIND_PID(unrelated, *root))
            unrelated->n = 0;
    return (struct proc_scan){.roots = roots, .unrelated = unrelated, .visit = visit, .context = context};
}

bool proc_scan_skip_unrelated(struct proc_scan *l, pid_t pid, ino_t inode)
{
    const struct unrelated_pid *known = l->unrelated ? FIND_PID(l->unrelated, pid) : NULL;
    if (!known || known->inode != inode)
        return false;
    VEC_PUSH(&l->seen, ((struct scanned_proc){.process.pid = pid, .inode = inode, .is_unrelated = true}));
    return true;
}

static bool inherit_root(const struct proc_scan *l, struct proc *process)
{
    const struct scanned_proc *parent = FIND_PID(&l->seen, process->parent);
    process->root = parent ? parent->process.root : 0;
    return process->root;
}

void proc_scan_add(struct proc_scan *l, struct proc process, ino_t inode)
{
    VEC_EACH (root, l->roots)
        if (*root == process.pid)
            process.root = process.pid;
    if (process.root || inherit_root(l, &process))
        l->visit(l->context, &process);
    VEC_PUSH(&l->seen, ((struct scanned_proc){.process = process, .inode = inode}));
}

/* Once pids have wrapped, a child can come before its parent. */
static void visit_the_rest(struct proc_scan *l)
{
    for (bool more = true; more;) {
        more = false;
        VEC_EACH (s, &l->seen) {
            if (!s->process.root && inherit_root(l, &s->process)) {
                l->visit(l->context, &s->process);
                more = true;
            }
        }
    }
}

/* A process is not remembered if an ancestor went away during the listing, since it may be a descendant. */
static void remember_unrelated(struct proc_scan *l)
{
    l->unrelated->n = 0;
    VEC_EACH (s, &l->seen) {
        const struct scanned_proc *parent = FIND_PID(&l->seen, s->process.parent);
        s->is_unrelated |= !s->process.root && (!s->process.parent || (parent && parent->is_unrelated));
        if (s->is_unrelated)
            VEC_PUSH(l->unrelated, ((struct unrelated_pid){.pid = s->process.pid, .inode = s->inode}));
    }
}

void proc_scan_end(struct proc_scan *l)
{
    visit_the_rest(l);
    if (l->unrelated)
        remember_unrelated(l);
    VEC_FREE(&l->seen);
}

enum { STAT_STATE = 3, STAT_PARENT = 4, STAT_USER_TIME = 14, STAT_CHILD_SYSTEM_TIME = 17 };

const char *kernel_text(char *text, size_t size, const char *folder, const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t n = fd < 0 ? 0 : read(fd, text, size - 1);
    text[GREATER(n, 0)] = 0;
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
        out->runnable |= field == STAT_STATE && at[1] == 'R';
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

uint64_t cgroup_cpu_used_us(const char *folder)
{
    char text[512];
    return kernel_number(kernel_text(text, sizeof text, folder, "cpu.stat"), "usage_usec ");
}

bool cgroup_waits_for_cpu(const char *folder)
{
    char text[256];
    return procfs_pressure(kernel_text(text, sizeof text, folder, "cpu.pressure")) > 0.5;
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

/* An upgrade adds " (deleted)" to the last part of the link, and leaves its folder right. */
char *program_beside_this(const char *name)
{
    char self[PATH_MAX] = "";
    const char *slash = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
    return alloc_printf("%.*s/%s", slash ? (int)(slash - self) : 0, self, name);
}
