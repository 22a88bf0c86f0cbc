#include "common/os/tree/descent.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/os/mode.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define SECOND_NS INT64_C(1000000000)

enum { OPEN_LEVELS_MAX = 32 };

int64_t time_to_ns(struct timespec t)
{
    const int64_t most_s = INT64_MAX / SECOND_NS - 1;
    return GREATER(LESSER((int64_t)t.tv_sec, most_s), -most_s) * SECOND_NS + t.tv_nsec;
}

int set_mtime(int fd, const char *name, int64_t mtime_ns)
{
    int64_t rest = mtime_ns % SECOND_NS;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {mtime_ns / SECOND_NS - (rest < 0), rest < 0 ? rest + SECOND_NS : rest}};
    return name ? utimensat(fd, name, times, AT_SYMLINK_NOFOLLOW) : futimens(fd, times);
}

int descent_enter(struct descent *d, const char *name, mode_t mode, mode_t lend)
{
    struct level level = {.parent = d->fd, .mode = MODE_AS_IT_IS};
    if (lend & ~mode && geteuid() != 0 && mode_set(d->fd, name, (mode & ALLPERMS) | lend) == 0)
        level.mode = (int)(mode & ALLPERMS);
    int fd = openat(d->fd, name, FOLDER_FLAGS | O_NOFOLLOW);
    if (fd < 0)
        return -1;
    struct stat parent;
    if (d->levels.n >= OPEN_LEVELS_MAX && fstat(d->fd, &parent) == 0) {
        close(d->fd);
        level.parent = -1;
        level.parent_device = parent.st_dev;
        level.parent_inode = parent.st_ino;
    }
    VEC_PUSH(&d->levels, level);
    d->fd = fd;
    return 0;
}

int descent_jump(struct descent *d, const char *path)
{
    int fd = open(path, FOLDER_FLAGS);
    if (fd < 0)
        return -1;
    VEC_PUSH(&d->levels, (struct level){.parent = d->fd, .mode = MODE_AS_IT_IS});
    d->fd = fd;
    return 0;
}

/* Had the folder been moved meanwhile, ".." could be outside the tree. */
static int find_parent(int fd, const struct level *level)
{
    struct stat found;
    int parent = openat(fd, "..", FOLDER_FLAGS);
    if (parent < 0 || (fstat(parent, &found) == 0 && found.st_dev == level->parent_device &&
                       found.st_ino == level->parent_inode))
        return parent;
    close(parent);
    errno = ESTALE;
    return -1;
}

/* Not every filesystem keeps modes and times, and its files are still wanted. */
int descent_leave(struct descent *d)
{
    struct level level = d->levels.items[--d->levels.n];
    int parent = level.parent != -1 ? level.parent : find_parent(d->fd, &level), cause = errno;
    if (level.mode != MODE_AS_IT_IS)
        fchmod(d->fd, (mode_t)level.mode);
    if (level.sets_time)
        set_mtime(d->fd, NULL, level.mtime_ns);
    if (d->fd >= 0)
        close(d->fd);
    d->fd = parent;
    errno = cause;
    return parent == -1 ? -1 : 0;
}

void descent_end(struct descent *d)
{
    while (d->levels.n)
        descent_leave(d);
    VEC_FREE(&d->levels);
}
