#include "common/os/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* A process that was just killed, or one that only looks whether the lock is held, lets go in a moment. */
enum { TRIES = 50, PAUSE_US = 20000 };

int lock_take(const char *path, int flags, const char *busy, struct error *err)
{
    int fd = open(path, flags | O_CLOEXEC | O_NOCTTY, 0644);
    if (fd < 0)
        return error_set(err, "cannot open %s: %s", path, strerror(errno));
    int cause = EWOULDBLOCK;
    for (int i = 0; i < TRIES && cause == EWOULDBLOCK; i++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return fd;
        cause = errno;
        usleep(PAUSE_US);
    }
    close(fd);
    return cause == EWOULDBLOCK ? error_set(err, "%s %s", path, busy)
                                : error_set(err, "cannot lock %s: %s", path, strerror(cause));
}
