#include "snschedd/archive/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/quantity.h"
#include "common/tree/volume.h"

#define SPILL_MAX (8 * GIB)

static bool has_room(int fd, size_t size)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) < 0)
        return true;
    struct volume_room room = {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize};
    return room.free >= volume_reserve(room) + size;
}

int spill_append(struct spill *s, struct bytes data, struct error *err)
{
    if (s->size + data.size > SPILL_MAX)
        return error_set(
            err,
            "a zip archive, or the small files of any archive, may come to %s; 'ogive submit --in' "
            "takes more",
            format_bytes(SPILL_MAX).text);
    if (!data.size)
        return 0;
    if (!s->size) {
        SCOPED_FREE char *path = alloc_printf("%s/spill.XXXXXX", s->folder);
        s->fd = mkostemp(path, O_CLOEXEC);
        s->full = s->fd < 0;
        if (s->full)
            return error_set(err, "the scheduler cannot make a file: %s", strerror(errno));
        unlink(path);
    }
    s->size += data.size;
    s->full = !has_room(s->fd, data.size) || write(s->fd, data.data, data.size) != (ssize_t)data.size;
    return s->full ? error_set(err, "the scheduler's disk is full") : 0;
}

int spill_read(const struct spill *s, uint64_t offset, void *into, size_t size, struct error *err)
{
    if (pread(s->fd, into, size, (off_t)offset) != (ssize_t)size)
        return error_set(err, "the scheduler cannot read what it wrote to its disk");
    return 0;
}

void spill_close(struct spill *s)
{
    if (s->size)
        close(s->fd);
    s->size = 0;
}
