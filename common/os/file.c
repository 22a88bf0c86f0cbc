#include "common/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/quantity.h"

/* A pipe or a device may never end, and all of its limit is read to find that out. */
#define STREAM_MAX_BYTES (256 * MIB)

/* The static functions return 0 or an errno value, which cleaning up cannot then overwrite. */

static int report(int cause, const char *verb, const char *path, struct error *err)
{
    if (!cause)
        return 0;
    error_format(err, "cannot %s %s: %s", verb, path, strerror(cause));
    errno = cause;
    return -1;
}

static int read_all(int fd, size_t max_bytes, struct buf *out)
{
    while (out->size <= max_bytes) {
        size_t had = out->size, step = LESSER(GREATER(had, 8192), MIB);
        if (!buf_reserve(out, step))
            return ENOMEM;
        ssize_t got = read(fd, buf_extend(out, step), step);
        buf_truncate(out, had + (size_t)GREATER(got, 0));
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return errno;
    }
    return EFBIG;
}

int file_read(const char *path, size_t max_bytes, struct buf *out, struct error *err)
{
    buf_truncate(out, 0);
    /* Opening it anew is refused where it belongs to another user, as after sudo -u. */
    int fd = text_equal(path, "/dev/stdin") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return report(errno, "read", path, err);
    struct stat found;
    bool regular = fstat(fd, &found) == 0 && S_ISREG(found.st_mode);
    size_t limit = regular ? max_bytes : LESSER(max_bytes, STREAM_MAX_BYTES);
    /* Files in sysfs all claim the size of a page. */
    bool too_large = regular && (size_t)found.st_size > GREATER(limit, MIB);
    int cause = too_large ? EFBIG : read_all(fd, limit, out);
    close(fd);
    if (cause != EFBIG)
        return report(cause, "read", path, err);
    error_format(err, "cannot read %s: it is larger than %s%s", path, format_bytes(limit).text,
                 limit < max_bytes ? ", the most for a pipe or a device" : "");
    errno = cause;
    return -1;
}

static int fill(int fd, const char *data, size_t size, mode_t mode, enum file_sync sync)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = write(fd, data + done, size - done);
        if (put < 0 && errno != EINTR)
            return errno;
        done += (size_t)GREATER(put, 0);
    }
    return fchmod(fd, mode) < 0 || (sync == FILE_SYNCED && fsync(fd) < 0) ? errno : 0;
}

/* A rename lasts only once its folder is on disk. */
static int sync_folder_of(const char *path)
{
    SCOPED_FREE char *copy = alloc_string(path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int cause = fd < 0 || fsync(fd) < 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    return cause;
}

int file_write(const char *path, const void *data, size_t size, mode_t mode, enum file_sync sync,
               struct error *err)
{
    SCOPED_FREE char *draft = alloc_printf("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    int cause = fd < 0 ? errno : fill(fd, data, size, mode, sync);
    if (fd >= 0) {
        if (close(fd) < 0 && !cause)
            cause = errno;
        if (!cause && rename(draft, path) < 0)
            cause = errno;
        if (cause)
            unlink(draft);
    }
    if (!cause && sync == FILE_SYNCED)
        cause = sync_folder_of(path);
    return report(cause, "write", path, err);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static int make_one(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0)
        return 0;
    int cause = errno;
    struct stat found;
    if (stat(path, &found) < 0)
        return cause;
    return S_ISDIR(found.st_mode) ? 0 : ENOTDIR;
}

int folder_make(const char *path, mode_t mode, struct error *err)
{
    SCOPED_FREE char *part = alloc_string(path);
    int cause = 0;
    for (size_t i = 0; part[i] && !cause; i++) {
        bool ends_parent = i > 0 && part[i] == '/' && part[i + strspn(part + i, "/")];
        if (ends_parent) {
            part[i] = '\0';
            cause = make_one(part, 0755);
            part[i] = '/';
        }
    }
    return report(cause ? cause : make_one(path, mode), "make the folder", path, err);
}

void fd_close(int *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

void fd_close_from(int lowest)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, lowest, ~0U, 0) == 0)
        return;
#endif
    /* Linux before 5.9 lacks that call. The listing needs a descriptor, and all may be taken. */
    close(lowest);
    DIR *open_fds = opendir("/proc/self/fd");
    if (!open_fds) {
        perror("cannot list /proc/self/fd");
        abort();
    }
    for (const struct dirent *entry; (entry = readdir(open_fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > lowest && fd != dirfd(open_fds))
            close(fd);
    }
    closedir(open_fds);
}
