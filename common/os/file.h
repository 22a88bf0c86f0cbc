/* file.h: whole files and folders. Errors name the path and the cause, and leave the cause in errno. */
#pragma once

#include <sys/types.h>

#include "common/base/buf.h"
#include "common/base/error.h"

/* Replaces the contents of `out`, which the caller frees even after a failure. Reads to the end, whatever
 * stat() says, so it suits procfs and pipes. More than `max_bytes` is an error, and so is more than 256 MiB
 * from a pipe or a device. */
int file_read(const char *path, size_t max_bytes, struct buf *out, struct error *err);

enum file_sync {
    FILE_CACHED, /* Survives the end of the process. */
    FILE_SYNCED, /* Survives a power failure too. */
};

/* Readers see the old file or the new one, never a part. It has exactly `mode`, whatever the umask. */
int file_write(const char *path, const void *data, size_t size, mode_t mode, enum file_sync sync,
               struct error *err);

bool file_exists(const char *path);

/* Like `mkdir -p -m MODE`, but within the umask: missing parents get 0755, and what exists is left alone. */
int folder_make(const char *path, mode_t mode, struct error *err);

/* Closes it unless it is -1, and then sets it so. It leaves errno as it was. */
void fd_close(int *fd);
/* Goes before a local descriptor, which is then closed at the end of its block. */
#define SCOPED_FD SCOPED(fd_close)
/* As closefrom(), which came with glibc 2.34. It aborts rather than leave one open. */
void fd_close_from(int lowest);
