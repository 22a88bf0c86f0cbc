/* usage.h: measures the disk and the memory that a job takes. */
#pragma once

#include "cnagent/runner/job/disk_limit.h"
#include "cnagent/runner/job/sandbox.h"
#include "cnagent/runner/proc.h"

/* Of the filesystem that holds `fd`. It is cheap. All zero where that does not tell. */
struct disk_room disk_room(int fd);
/* It visits every file of the workspace. */
struct disk_use disk_use(const struct sandbox *box, const proc_list *processes, dev_t device);

/* These two give the memory of a job that has no cgroup, with each page counted once. */

/* Its /dev/shm and its System V segments, mapped or not. It is cheap. */
uint64_t memory_of_namespaces(const struct sandbox *box);
/* All the rest but for the files in its workspace. It walks page tables, so it is slow for a large job.
 * `scratch` is the device of the workspace. */
uint64_t memory_of_processes(const struct sandbox *box, const proc_list *processes, dev_t scratch);
