#include "cnagent/probe/disk.h"

#include <errno.h>
#include <string.h>

#include "common/base/alloc.h"

enum { FIRST_ANSWER_WAIT_S = 1 };

struct filesystem {
    statvfs_fn *ask;
    char path[PATH_MAX];
};

struct space {
    int failure; /* The errno of the last call, or 0. */
    uint64_t total, free;
};

static uint64_t blocks_in_bytes(uint64_t blocks, uint64_t block_bytes)
{
    return block_bytes && blocks > QUANTITY_MAX / block_bytes ? QUANTITY_MAX : blocks * block_bytes;
}

static void measure(void *filesystem, void *answer)
{
    const struct filesystem *f = filesystem;
    struct space *space = answer;
    struct statvfs fs = {0};
    space->failure = f->ask(f->path, &fs) < 0 ? errno : 0;
    if (!space->failure) {
        /* f_bfree would include the blocks that only root may use. */
        space->total = blocks_in_bytes(fs.f_blocks, fs.f_frsize);
        space->free =
            fs.f_flag & ST_RDONLY ? 0 : blocks_in_bytes(LESSER(fs.f_bavail, fs.f_blocks), fs.f_frsize);
    }
}

struct poller *disk_gauge_create(const char *path, statvfs_fn *ask, double now_s, struct error *err)
{
    struct filesystem *f = alloc_array(1, sizeof *f);
    f->ask = ask;
    TEXT_COPY(f->path, path);
    struct space first;
    struct poller *gauge = poller_create((struct poller_task){f, measure, free, sizeof first}, now_s, err);
    if (!gauge)
        return NULL;
    poller_await(gauge, FIRST_ANSWER_WAIT_S, &first);
    if (!first.failure)
        return gauge;
    poller_destroy(gauge);
    error_format(err, "cannot measure the disk at %s: %s", path, strerror(first.failure));
    return NULL;
}

void disk_gauge_read(struct poller *gauge, double now_s, struct probe_reading *out)
{
    struct space space;
    bool known = poller_read(gauge, now_s, &space) && !space.failure && space.total > 0;
    out->total.of[RESOURCE_DISK] = space.total;
    out->free.of[RESOURCE_DISK] = known ? space.free : 0;
    out->known[RESOURCE_DISK] = known;
}
