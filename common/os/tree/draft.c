#include "common/os/tree/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/rng.h"
#include "common/os/clock.h"
#include "common/os/tree/descent.h"

#define FLAGS (O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

enum { HOLE_BYTES_MIN = 64 << 10 };

static struct phrase name_for(uint64_t number)
{
    return phrase_of(".ogive-%016" PRIx64 ".part", number);
}

struct phrase draft_own_name(void)
{
    return name_for(random_seed());
}

/* Another fetch may be writing it, or have just renamed it. */
static bool is_ours_alone(struct draft *d)
{
    struct stat opened, named;
    if ((flock(d->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) || fstat(d->fd, &opened) < 0 ||
        fstatat(d->folder, d->name.text, &named, AT_SYMLINK_NOFOLLOW) < 0 || named.st_ino != opened.st_ino ||
        !S_ISREG(opened.st_mode) || opened.st_nlink != 1 || (opened.st_size && opened.st_uid != geteuid()))
        return false;
    d->found_size = (uint64_t)opened.st_size;
    return true;
}

static int open_hidden(struct draft *d)
{
    d->name = name_for(hash_text(0, d->final_name));
    d->fd = openat(d->folder, d->name.text, FLAGS, 0600);
    if (d->fd >= 0 && is_ours_alone(d))
        return 0;
    if (d->fd >= 0)
        close(d->fd);
    d->name = draft_own_name();
    d->fd = openat(d->folder, d->name.text, FLAGS | O_EXCL, 0600);
    return d->fd < 0 ? -1 : 0;
}

int draft_open(struct draft *d, int folder, const char *name, bool hidden)
{
    *d = (struct draft){.folder = folder, .final_name = name};
    if (hidden)
        return open_hidden(d);
    d->fd = openat(folder, name, FLAGS | O_EXCL, 0600);
    if (d->fd < 0 && errno == EEXIST && unlinkat(folder, name, 0) == 0)
        d->fd = openat(folder, name, FLAGS | O_EXCL, 0600);
    return d->fd < 0 ? -1 : 0;
}

bool draft_has(struct draft *d, const struct blob_ref *ref)
{
    if (d->written + ref->size > d->found_size)
        return false;
    buf_truncate(&d->scratch, 0);
    if (pread(d->fd, buf_extend(&d->scratch, ref->size), ref->size, (off_t)d->written) != (ssize_t)ref->size)
        return false;
    struct blob_ref found = blob_name(bytes_of(&d->scratch));
    if (!hash_equal(&found.hash, &ref->hash))
        return false;
    d->written += ref->size;
    return true;
}

/* A sparse file, such as a disk image, stays sparse. */
static bool can_be_a_hole(const struct draft *d, struct bytes piece)
{
    return piece.size >= HOLE_BYTES_MIN && d->written >= d->found_size && !piece.data[0] &&
           memcmp(piece.data, piece.data + 1, piece.size - 1) == 0;
}

int draft_write(struct draft *d, struct bytes piece)
{
    for (size_t done = can_be_a_hole(d, piece) ? piece.size : 0; done < piece.size;) {
        ssize_t put = pwrite(d->fd, piece.data + done, piece.size - done, (off_t)(d->written + done));
        if (put < 0 && errno != EINTR)
            return -1;
        done += (size_t)GREATER(put, 0);
    }
    d->written += piece.size;
    return 0;
}

void draft_abandon(struct draft *d, bool keep)
{
    int cause = errno;
    if (!keep || !d->name.text[0])
        unlinkat(d->folder, d->name.text[0] ? d->name.text : d->final_name, 0);
    if (d->fd >= 0)
        close(d->fd);
    buf_free(&d->scratch);
    errno = cause;
}

/* A network filesystem reports a failed write only when a descriptor is closed. A hidden draft must keep its
 * lock until it is renamed, so there it is a copy that is closed. */
static int flush(struct draft *d)
{
    int fd = d->name.text[0] ? dup(d->fd) : d->fd;
    if (!d->name.text[0])
        d->fd = -1;
    return fd < 0 ? -1 : close(fd);
}

int draft_finish(struct draft *d, const struct tree_entry *e)
{
    bool needs_size = d->found_size || d->written >= HOLE_BYTES_MIN;
    int result = needs_size ? ftruncate(d->fd, (off_t)d->written) : 0;
    /* Not every filesystem keeps modes and times, and its files are still wanted. */
    fchmod(d->fd, e->mode);
    set_mtime(d->fd, NULL, e->mtime_ns);
    if (result < 0 || flush(d) < 0 ||
        (d->name.text[0] && renameat(d->folder, d->name.text, d->folder, d->final_name) < 0)) {
        draft_abandon(d, false);
        return -1;
    }
    if (d->fd >= 0)
        close(d->fd);
    buf_free(&d->scratch);
    return 0;
}
