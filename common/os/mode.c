#include "common/os/mode.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/os/file.h"

int mode_set(int folder, const char *name, mode_t mode)
{
    struct stat facts;
    SCOPED_FD int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &facts) < 0)
        return -1;
    if (!S_ISLNK(facts.st_mode))
        return chmod(phrase_of("/proc/self/fd/%d", fd).text, mode);
    errno = ENOTSUP;
    return -1;
}
