#include "cnagent/owner/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/os/file.h"
#include "common/os/mode.h"

/* Returns a descriptor of its folder, which must stay open while the address is used. */
static int address_of(const char *path, struct sockaddr_un *out)
{
    SCOPED_FREE char *copy = alloc_string(path);
    int folder = open(dirname(copy), O_PATH | O_DIRECTORY | O_CLOEXEC);
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (snprintf(out->sun_path, sizeof out->sun_path, "/proc/self/fd/%d/%s", folder, name) >=
        (int)sizeof out->sun_path) {
        errno = ENAMETOOLONG;
        fd_close(&folder);
    }
    return folder;
}

int endpoint_listen(const char *path)
{
    struct sockaddr_un address;
    struct stat facts;
    SCOPED_FD int folder = address_of(path, &address);
    if (lstat(path, &facts) == 0 && S_ISSOCK(facts.st_mode))
        unlink(path);
    int fd = folder < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || mode_set(AT_FDCWD, path, 0666) < 0))
        fd_close(&fd);
    return fd;
}

int endpoint_connect(const char *path)
{
    struct sockaddr_un address;
    SCOPED_FD int folder = address_of(path, &address);
    int fd = folder < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        fd_close(&fd);
    return fd;
}
