/* The folder STATE_DIR/runs, with a folder for each run. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cnagent/runner/state.h"
#include "common/os/file.h"

enum { BACKLOG = 64 };

static struct phrase boot_text(const struct runner *r)
{
    return phrase_of("%016" PRIx64 "\n", r->boot_id);
}

int rundir_open(struct runner *r, struct error *err)
{
    r->runs = open(r->runs_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (r->runs < 0)
        return errno == ENOENT ? 0 : error_set(err, "cannot open %s: %s", r->runs_dir, strerror(errno));
    char noted[NAME_SIZE];
    r->boot_noted = text_equal(kernel_text(noted, sizeof noted, r->runs_dir, "boot"), boot_text(r).text);
    r->rebooted = noted[0] && !r->boot_noted;
    return 0;
}

/* Launches are not synced, so a power failure can leave no trace of one. This one synced write in each boot
 * is what tells the next boot not to take that for proof that nothing ran. */
int rundir_prepare(struct runner *r, struct error *err)
{
    if (r->runs < 0 && (folder_make(r->runs_dir, 0700, err) < 0 || rundir_open(r, err) < 0))
        return -1;
    if (r->boot_noted)
        return 0;
    char *path = alloc_printf("%s/boot", r->runs_dir);
    struct phrase text = boot_text(r);
    r->boot_noted = file_write(path, text.text, strlen(text.text), 0600, FILE_SYNCED, err) == 0;
    free(path);
    return r->boot_noted ? 0 : -1;
}

bool rundir_is_name(const char *name)
{
    return strspn(name, "0123456789abcdefABCDEF") == RUN_NAME_DIGITS && !name[RUN_NAME_DIGITS];
}

int rundir_enter(const struct runner *r, const char *name)
{
    errno = ENOENT;
    return r->runs < 0 || !rundir_is_name(name) ? -1
                                                : openat(r->runs, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The real path may be longer than an address can be. */
static struct sockaddr_un address_of(const struct runner *r, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.*s/" RUN_SOCKET, r->runs,
             RUN_NAME_DIGITS, name);
    return address;
}

static int give_up(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int rundir_listen(const struct runner *r, const char *name)
{
    struct sockaddr_un address = address_of(r, name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    unlink(address.sun_path);
    return bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, BACKLOG) < 0 ? give_up(fd)
                                                                                                : fd;
}

int rundir_connect(const struct runner *r, const char *name)
{
    struct sockaddr_un address = address_of(r, name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){2 * REQUEST_MAX}, sizeof(int));
    return connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ? give_up(fd) : fd;
}

void rundir_remove(const struct runner *r, const char *name)
{
    int folder = rundir_enter(r, name);
    if (folder < 0)
        return;
    DIR *dir = fdopendir(folder);
    if (!dir) {
        close(folder);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (entry->d_name[0] != '.')
            unlinkat(folder, entry->d_name, 0);
    closedir(dir);
    unlinkat(r->runs, name, AT_REMOVEDIR);
}
