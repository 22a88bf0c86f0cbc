/* proc.h: the processes that descend from given ones, as /proc shows them. Supervisors are subreapers, so
 * neither setsid() nor a double fork leaves their tree. */
#pragma once

#include "cnagent/runner/proc_scan.h"
#include "common/base/text.h"

typedef VEC(struct proc) proc_list;

/* Visits the roots and their descendants, each as soon as it is seen. `unrelated` may be NULL; otherwise it
 * remembers the other processes from one call to the next, so that they are not read again. */
void proc_visit(const pid_list *roots, unrelated_list *unrelated, proc_fn *visit, void *context);

/* The descendants of this process. The caller frees the list. */
proc_list proc_descendants(unrelated_list *unrelated);

/* The folder in /proc that shows its memory and its files. */
struct phrase proc_folder(const struct proc *process);
/* It is cheap, and counts a page for each process that shares it. */
uint64_t proc_anonymous_memory(const struct proc *process);

/* `who` is RUSAGE_SELF or RUSAGE_CHILDREN. */
uint64_t proc_own_cpu_us(int who);

uint64_t cgroup_memory_used(const char *folder);

/* A small file of /proc or /sys, cut to fit. Empty if it cannot be read. */
const char *kernel_text(char *text, size_t size, const char *folder, const char *file);
/* The number after `key` at the start of a line, or 0. */
uint64_t kernel_number(const char *text, const char *key);
