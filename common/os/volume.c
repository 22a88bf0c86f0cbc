#include "common/os/volume.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/os/clock.h"
#include "common/os/file.h"

struct local_volume {
    struct volume volume;
    char top[];
};

struct full_path {
    char text[PATH_MAX];
};

static const char *top_of(const struct volume *v)
{
    return ((const struct local_volume *)v)->top;
}

static struct full_path full(const struct volume *v, const char *path)
{
    struct full_path whole;
    snprintf(whole.text, sizeof whole.text, "%s/%s", top_of(v), path);
    return whole;
}

static int fail(struct error *err, const char *action, const struct volume *v)
{
    return error_set(err, "cannot %s in %s: %s", action, top_of(v), strerror(errno));
}

/* Keeps errno. */
static int close_with(int fd, int result)
{
    int cause = errno;
    close(fd);
    errno = cause;
    return result;
}

static int sync_path(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -1 : close_with(fd, fsync(fd));
}

static struct full_path folder_of(const char *path)
{
    struct full_path folder;
    snprintf(folder.text, sizeof folder.text, "%.*s", (int)(strrchr(path, '/') - path), path);
    return folder;
}

/* This is rare, so each new folder is synced whether or not the file will be. Only the last is readable by
 * all, so that another user reads its files only if handed it open. */
static int make_folders(const struct volume *v, const char *path)
{
    struct error ignored;
    struct full_path whole = full(v, path);
    if (folder_make(top_of(v), 0700, &ignored) < 0)
        return -1;
    sync_path(full(v, "..").text);
    for (char *end = whole.text + strlen(top_of(v)); (end = strchr(end + 1, '/'));) {
        *end = '\0';
        if (mkdir(whole.text, 0700) < 0 && errno != EEXIST)
            return -1;
        if (!strchr(end + 1, '/'))
            chmod(whole.text, 0755);
        sync_path(folder_of(whole.text).text);
        *end = '/';
    }
    return 0;
}

/* Returns the open file, or -1. */
static int write_at(const struct volume *v, const char *path, uint64_t offset, struct bytes data)
{
    struct full_path whole = full(v, path);
    int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, fd = open(whole.text, flags, 0644);
    if (fd < 0 && errno == ENOENT && make_folders(v, path) == 0)
        fd = open(whole.text, flags, 0644);
    if (fd < 0)
        return -1;
    if (!offset)
        fchmod(fd, 0644);
    for (size_t done = 0; done < data.size;) {
        ssize_t n = pwrite(fd, data.data + done, data.size - done, (off_t)(offset + done));
        if (n < 0)
            return close_with(fd, -1);
        done += (size_t)n;
    }
    return fd;
}

static int write_part(const struct volume *v, const char *path, uint64_t offset, struct bytes data,
                      struct error *err)
{
    int fd = write_at(v, path, offset, data);
    return fd < 0 || close(fd) < 0 ? fail(err, "write", v) : 0;
}

static struct volume_path draft_of(const char *path, uint64_t mark)
{
    return volume_path_of("%s.%" PRIx64, path, mark);
}

static int write_draft(const struct volume *v, const char *path, struct bytes data, bool durable)
{
    int fd = write_at(v, path, 0, data);
    /* The disk starts on this one while the next is written. */
    if (fd >= 0 && durable)
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return fd < 0 ? -1 : close(fd);
}

static int name_drafts(const struct volume *v, const struct volume_file *files, size_t n, uint64_t mark,
                       bool durable)
{
    for (size_t i = 0; durable && i < n; i++)
        if (sync_path(full(v, draft_of(files[i].path, mark + i).text).text) < 0)
            return -1;
    for (size_t i = 0; i < n; i++)
        if (rename(full(v, draft_of(files[i].path, mark + i).text).text, full(v, files[i].path).text) < 0)
            return -1;
    struct full_path synced = {""};
    for (size_t i = 0; durable && i < n; i++) {
        struct full_path folder = folder_of(full(v, files[i].path).text);
        if (!text_equal(folder.text, synced.text) && sync_path(folder.text) < 0)
            return -1;
        synced = folder;
    }
    return 0;
}

static int put(const struct volume *v, const struct volume_file *files, size_t n, bool durable,
               struct error *err)
{
    uint64_t mark = random_seed();
    size_t written = 0;
    while (written < n && write_draft(v, draft_of(files[written].path, mark + written).text,
                                      files[written].data, durable) == 0)
        written++;
    if (written == n && name_drafts(v, files, n, mark, durable) == 0)
        return 0;
    fail(err, "write", v);
    for (size_t i = 0; i < n; i++)
        unlink(full(v, draft_of(files[i].path, mark + i).text).text);
    return -1;
}

static int64_t read_part(const struct volume *v, const char *path, uint64_t offset, size_t most,
                         struct buf *out, struct error *err)
{
    int fd = open(full(v, path).text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : fail(err, "read", v);
    struct stat facts;
    if (fstat(fd, &facts) < 0)
        return close_with(fd, fail(err, "read", v));
    size_t before = out->size, size = (size_t)LESSER(less_or_zero((uint64_t)facts.st_size, offset), most);
    ssize_t n = pread(fd, buf_extend(out, size), size, (off_t)offset);
    buf_truncate(out, before + (size_t)GREATER(n, 0));
    return close_with(fd, n < 0) ? fail(err, "read", v) : facts.st_size;
}

static int64_t touch(const struct volume *v, const char *path, struct error *err)
{
    struct full_path whole = full(v, path);
    struct stat facts;
    if (utimensat(AT_FDCWD, whole.text, NULL, AT_SYMLINK_NOFOLLOW) < 0 || lstat(whole.text, &facts) < 0)
        return errno == ENOENT ? 0 : fail(err, "find a file", v);
    return facts.st_size;
}

static int remove_one(const struct volume *v, const char *path, struct error *err)
{
    return remove(full(v, path).text) == 0 || errno == ENOENT || errno == ENOTEMPTY
               ? 0
               : fail(err, "remove a file", v);
}

static int list(const struct volume *v, const char *folder, volume_visit_fn *visit, void *context,
                struct error *err)
{
    DIR *dir = opendir(full(v, folder).text);
    if (!dir)
        return errno == ENOENT || errno == ENOTDIR ? 0 : fail(err, "list files", v);
    int64_t now_ms = clock_wall_ms();
    for (const struct dirent *entry; (entry = readdir(dir));) {
        struct stat facts;
        if (entry->d_name[0] == '.' || fstatat(dirfd(dir), entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        int64_t age_ms = now_ms - facts.st_mtim.tv_sec * SECOND_MS - facts.st_mtim.tv_nsec / 1000000;
        visit(context, &(struct volume_entry){entry->d_name, (uint64_t)facts.st_size, GREATER(age_ms, 0)});
    }
    closedir(dir);
    return 0;
}

/* Until the folder is made, the one above it stands in. */
static struct volume_room room(const struct volume *v)
{
    struct statvfs disk;
    const char *top = top_of(v);
    if (statvfs(top, &disk) < 0 && statvfs(strchr(top, '/') ? folder_of(top).text : ".", &disk) < 0)
        return (struct volume_room){0};
    return (struct volume_room){disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize};
}

static int sync_one(const struct volume *v, const char *path, struct error *err)
{
    struct full_path whole = full(v, path);
    return sync_path(whole.text) < 0 || sync_path(folder_of(whole.text).text) < 0 ? fail(err, "write", v) : 0;
}

static int rename_one(const struct volume *v, const char *from, const char *to, struct error *err)
{
    return rename(full(v, from).text, full(v, to).text) < 0 ? fail(err, "write", v) : 0;
}

struct volume *local_volume_create(const char *folder)
{
    struct local_volume *v = alloc_array(1, sizeof *v + strlen(folder) + 1);
    v->volume =
        (struct volume){put, read_part, touch, remove_one, list, room, write_part, sync_one, rename_one};
    memcpy(v->top, folder, strlen(folder) + 1);
    return &v->volume;
}
