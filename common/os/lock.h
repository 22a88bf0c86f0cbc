/* lock.h: claims on files and folders that end with the process, however it ends. */
#pragma once

#include "common/base/error.h"

/* Opens `path` with open(2)'s `flags` and locks it. Returns the descriptor, which holds the lock until it is
 * closed, or -1. `busy` is the error for when another process holds it, and follows the path. */
int lock_take(const char *path, int flags, const char *busy, struct error *err);
