#include "cnagent/runner/rundir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"

enum { BACKLOG = 64 };

static struct phrase boot_text(const struct rundir *d)
{
    return phrase_of("%016" PRIx64 "\n", d->boot_id);
}

int rundir_open(struct rundir *d, struct error *err)
{
    d->fd = open(d->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (d->fd < 0)
        return errno == ENOENT ? 0 : error_set(err, "cannot open %s: %s", d->path, strerror(errno));
    char noted[NAME_SIZE];
    d->boot_noted = text_equal(kernel_text(noted, sizeof noted, d->path, "boot"), boot_text(d).text);
    d->rebooted = noted[0] && !d->boot_noted;
    return 0;
}

/* Launches are not synced, so a power failure can leave no trace of one. One synced write in each boot lets
 * the next boot see that there was a restart, and that a missing run may have been started. */
int rundir_prepare(struct rundir *d, struct error *err)
{
    if (d->fd < 0 && (folder_make(d->path, 0700, err) < 0 || rundir_open(d, err) < 0))
        return -1;
    if (d->boot_noted)
        return 0;
    SCOPED_FREE char *path = alloc_printf("%s/boot", d->path);
    struct phrase text = boot_text(d);
    d->boot_noted = file_write(path, text.text, strlen(text.text), 0600, FILE_SYNCED, err) == 0;
    return d->boot_noted ? 0 : -1;
}

bool rundir_is_name(const char *name)
{
    return strspn(name, "0123456789abcdefABCDEF") == RUN_NAME_DIGITS && !name[RUN_NAME_DIGITS];
}

int rundir_enter(const struct rundir *d, const char *name)
{
    errno = ENOENT;
    return d->fd < 0 || !rundir_is_name(name) ? -1 : openat(d->fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The real path may be longer than an address can be. */
static struct sockaddr_un address_of(const struct rundir *d, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.*s/" RUN_SOCKET, d->fd,
             RUN_NAME_DIGITS, name);
    return address;
}

int rundir_read(const struct rundir *d, const char *name, struct run_status *status, struct run_plan *plan,
                struct error *err)
{
    SCOPED_FD int folder = rundir_enter(d, name);
    return folder < 0 ? -1 : runfile_read(folder, status, plan, err);
}

int rundir_listen(const struct rundir *d, const char *name)
{
    struct sockaddr_un address = address_of(d, name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    unlink(address.sun_path);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, BACKLOG) < 0))
        fd_close(&fd);
    return fd;
}

int rundir_connect(const struct rundir *d, const char *name)
{
    struct sockaddr_un address = address_of(d, name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){2 * REQUEST_MAX}, sizeof(int));
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        fd_close(&fd);
    return fd;
}

void rundir_remove(const struct rundir *d, const char *name)
{
    DIR *dir = rundir_is_name(name) ? opendir(phrase_of("/proc/self/fd/%d/%s", d->fd, name).text) : NULL;
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        unlinkat(dirfd(dir), entry->d_name, 0);
    closedir(dir);
    unlinkat(d->fd, name, AT_REMOVEDIR);
}
