#include "cnagent/runner/files/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/os/file.h"
#include "common/tree/volume.h"

#define DRAFT "draft"

uint64_t folder_room(int fd)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) < 0 || !disk.f_blocks)
        return UINT64_MAX;
    struct volume_room room = {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize};
    return less_or_zero(room.free, volume_reserve(room) / 2);
}

int read_whole(int fd, struct buf *out)
{
    struct stat facts;
    if (fstat(fd, &facts) < 0)
        return -1;
    errno = EIO;
    return read(fd, buf_extend(out, (size_t)facts.st_size), (size_t)facts.st_size) == facts.st_size ? 0 : -1;
}

int write_whole(int fd, struct bytes data)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t n = write(fd, data.data + done, data.size - done);
        if (n < 0)
            return -1;
        done += (size_t)n;
    }
    return 0;
}

static int open_folder(struct blob_folder *f, const char *path, struct error *err)
{
    f->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return f->fd < 0 ? error_set(err, "cannot open %s: %s", path, strerror(errno)) : 0;
}

int blob_folder_open_cache(struct blob_folder *f, const struct run_plan *plan, struct error *err)
{
    SCOPED_FREE char *path = alloc_printf("%s/%s", plan->host.files, blob_folder(plan->owner).text);
    f->lacks_blob = open_folder(f, path, err) < 0 && errno == ENOENT;
    return f->fd < 0 ? -1 : 0;
}

/* The agent may lack the capability to read or remove what others own. So the outbox stays its own, and is
 * open to whoever holds it, inside a folder that nobody else can enter. */
int blob_folder_open_outbox(struct blob_folder *f, const struct run_plan *plan, struct error *err)
{
    SCOPED_FREE char *path = alloc_printf("%s/%s", plan->host.files, outbox_folder(plan->name).text);
    umask(077);
    if (folder_make(path, 0700, err) < 0 || open_folder(f, path, err) < 0)
        return -1;
    umask(022);
    return fchmod(f->fd, 0777) < 0 ? error_set(err, "cannot use %s: %s", path, strerror(errno)) : 0;
}

static void *read_blob(void *reading)
{
    struct blob_reading *r = reading;
    SCOPED_FD int fd = openat(r->folder, blob_ref_format(&r->ref).text, O_RDONLY | O_CLOEXEC);
    buf_truncate(&r->packed, 0);
    if (fd < 0 || read_whole(fd, &r->packed) < 0) {
        r->result = errno == ENOENT ? BLOB_ABSENT : BLOB_UNREADABLE;
        error_format(&r->why, "cannot read from the host's cache: %s", strerror(errno));
    } else {
        r->result =
            blob_open(&r->ref, bytes_of(&r->packed), &r->content, &r->why) < 0 ? BLOB_DAMAGED : BLOB_READ;
    }
    return NULL;
}

static int get(void *context, const struct blob_ref *refs, size_t n, struct buf *content, struct error *err)
{
    struct blob_folder *f = context;
    struct blob_reading *r = &f->ahead;
    if (f->reads_ahead)
        pthread_join(f->thread, NULL);
    if (!f->reads_ahead || memcmp(&r->ref, refs, sizeof *refs) != 0) {
        r->folder = f->fd;
        r->ref = refs[0];
        read_blob(r);
    }
    f->reads_ahead = false;
    f->damaged = r->result == BLOB_DAMAGED;
    f->lacks_blob = f->damaged || r->result == BLOB_ABSENT;
    if (r->result != BLOB_READ)
        return error_set(err, "%s", r->why.text);
    struct buf spare = *content;
    *content = r->content;
    r->content = spare;
    if (n > 1) {
        r->ref = refs[1];
        f->reads_ahead = pthread_create(&f->thread, NULL, read_blob, r) == 0;
    }
    return 0;
}

struct blob_source blob_folder_source(struct blob_folder *f)
{
    return (struct blob_source){get, f};
}

static int put(void *context, const struct blob_ref *ref, struct bytes content, struct error *err)
{
    const struct blob_folder *f = context;
    struct phrase name = blob_ref_format(ref);
    if (faccessat(f->fd, name.text, F_OK, 0) == 0)
        return 0;
    SCOPED(buf_free) struct buf packed = {0};
    blob_compress(content, &packed);
    if (folder_room(f->fd) < packed.size)
        return error_set(err, "the host's disk is full");
    SCOPED_FD int fd = openat(f->fd, DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd < 0 || write_whole(fd, bytes_of(&packed)) < 0 || renameat(f->fd, DRAFT, f->fd, name.text) < 0)
        return error_set(err, "cannot write on the host: %s", strerror(errno));
    return 0;
}

struct blob_sink blob_folder_sink(struct blob_folder *f)
{
    return (struct blob_sink){put, f};
}

void blob_folder_clear(const struct blob_folder *f)
{
    DIR *dir = fdopendir(openat(f->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        unlinkat(f->fd, entry->d_name, 0);
    closedir(dir);
}

void blob_folder_close(struct blob_folder *f)
{
    if (f->reads_ahead)
        pthread_join(f->thread, NULL);
    buf_free(&f->ahead.packed);
    buf_free(&f->ahead.content);
}
