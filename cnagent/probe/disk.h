/* disk.h: free space under a path. A dead NFS or FUSE mount can block statvfs() for ever, so a poller asks.
 */
#pragma once

#include <sys/statvfs.h>

#include "cnagent/probe/poller.h"
#include "cnagent/probe/probe.h"

typedef int statvfs_fn(const char *path, struct statvfs *out);

/* Waits a moment for the first answer, and fails if that is an error. Times are monotonic. */
struct poller *disk_gauge_create(const char *path, statvfs_fn *ask, double now_s, struct error *err);
/* Gives the last answer, and asks for the next. */
void disk_gauge_read(struct poller *gauge, double now_s, struct probe_reading *out);
