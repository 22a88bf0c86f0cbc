/* proc_scan.h: which processes of one listing descend from given ones, and which need not be read again. A
 * listing is no snapshot: processes come and go while it is made. */
#pragma once

#include <sys/types.h>

#include "common/base/vec.h"

struct proc {
    pid_t pid, parent;
    pid_t thread;    /* A thread that is alive. The main thread may have exited before the others. */
    pid_t root;      /* The root that it descends from or is, or 0. */
    uint64_t cpu_us; /* It includes the time of the children that it has reaped. */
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
