/* kin.h: the processes that descend from given ones, as /proc shows them. Supervisors are subreapers, so
 * neither setsid() nor a double fork leaves their tree. */
#pragma once

#include "cnagent/runner/lineage.h"
#include "common/base/text.h"

typedef VEC(struct kin) kin_list;

/* Visits the roots and their descendants, each as soon as it is seen. `strangers` may be NULL; otherwise it
 * remembers the other processes from one call to the next, to spare reading them. */
void kin_visit(const pid_list *roots, stranger_list *strangers, kin_fn *visit, void *context);

/* Those of this process. The caller frees the list. */
kin_list kin_descendants(stranger_list *strangers);

/* The folder in /proc that shows its memory and its files. */
struct phrase kin_folder(const struct kin *process);
/* It is cheap, and counts a page for each process that shares it. */
uint64_t kin_anonymous_memory(const struct kin *process);

/* `who` is RUSAGE_SELF or RUSAGE_CHILDREN. */
uint64_t kin_own_cpu_us(int who);

uint64_t cgroup_memory_used(const char *folder);

/* A small file of /proc or /sys, cut to fit. Empty if it cannot be read. */
const char *kernel_text(char *text, size_t size, const char *folder, const char *file);
/* The number after `key` at the start of a line, or 0. */
uint64_t kernel_number(const char *text, const char *key);
