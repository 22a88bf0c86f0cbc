/* disk.h: what a job takes of the disk that holds its workspace. */
#pragma once

#include "cnagent/runner/job/disk_limit.h"
#include "cnagent/runner/job/sandbox.h"
#include "cnagent/runner/proc.h"

/* Of the filesystem that holds `fd`. It is cheap. All zero where that does not tell. */
struct disk_room disk_room(int fd);
/* It visits every file of the workspace. */
struct disk_use disk_use(const struct sandbox *box, const proc_list *processes, dev_t device);
