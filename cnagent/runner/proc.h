/* proc.h: the processes that descend from given ones, as /proc shows them. Supervisors are subreapers, so
 * neither setsid() nor a double fork leaves their tree. */
#pragma once

#include <sys/types.h>

#include "common/base/text.h"
#include "common/base/vec.h"

struct proc {
    pid_t pid, parent;
    pid_t thread;    /* A thread that is alive. The main thread may have exited before the others. */
    pid_t root;      /* The root that it descends from or is, or 0. */
    uint64_t cpu_us; /* It includes the time of the children that it has reaped. */
    bool runnable;   /* Its main thread is on a CPU, or waits for one. */
};

/* A process that descends from none of the roots. */
struct unrelated_pid {
    pid_t pid;
    ino_t inode; /* Of its folder in /proc. The next process with this pid has another. */
};

struct scanned_proc {
    struct proc process;
    ino_t inode;
    bool is_unrelated;
};

typedef VEC(pid_t) pid_list;
typedef VEC(struct unrelated_pid) unrelated_list;
typedef void proc_fn(void *context, const struct proc *process);

/* Sorts out one listing of /proc. Processes come and go while a listing is made. */
struct proc_scan {
    const pid_list *roots;
    unrelated_list *unrelated; /* From the last listing, and then for the next. May be NULL. */
    proc_fn *visit;
    void *context;
    VEC(struct scanned_proc) seen;
};

struct proc_scan proc_scan_begin(const pid_list *roots, unrelated_list *unrelated, proc_fn *visit,
                                 void *context);
/* Call these in order of pid. Read and add a process only if it was not skipped. */
bool proc_scan_skip_unrelated(struct proc_scan *l, pid_t pid, ino_t inode);
void proc_scan_add(struct proc_scan *l, struct proc process, ino_t inode);
void proc_scan_end(struct proc_scan *l);

typedef VEC(struct proc) proc_list;

/* Visits the roots and their descendants, each as soon as it is seen. `unrelated` may be NULL; otherwise it
 * remembers the other processes from one call to the next, so that they are not read again. */
void proc_visit(const pid_list *roots, unrelated_list *unrelated, proc_fn *visit, void *context);

/* The descendants of this process, each after its parent. The caller frees the list. */
proc_list proc_descendants(unrelated_list *unrelated);

/* The folder in /proc that shows its memory and its files. */
struct phrase proc_folder(const struct proc *process);
/* It is cheap, and counts a page for each process that shares it. */
uint64_t proc_anonymous_memory(const struct proc *process);

/* `who` is RUSAGE_SELF or RUSAGE_CHILDREN. */
uint64_t proc_own_cpu_us(int who);

uint64_t cgroup_cpu_used_us(const char *folder);
uint64_t cgroup_memory_used(const char *folder);
/* Whether its processes have lately waited for a CPU most of the time. */
bool cgroup_waits_for_cpu(const char *folder);

/* The path of a program in the folder of the running one. The caller frees it. */
char *program_beside_this(const char *name);

/* A small file of /proc or /sys, cut to fit. Empty if it cannot be read. */
const char *kernel_text(char *text, size_t size, const char *folder, const char *file);
/* The number after `key` at the start of a line, or 0. */
uint64_t kernel_number(const char *text, const char *key);
