/* descent.h: private to this folder. The folder that a walk is in, entered one name at a time and never
 * through a link. So no path is too long, and any depth takes few descriptors. Failures leave their cause in
 * errno. */
#pragma once

#include <sys/stat.h>

#include "common/base/vec.h"

enum { MODE_AS_IT_IS = -1 };

struct level {
    int parent; /* Deep down it is -1, and the parent is found again through "..". */
    dev_t parent_device;
    ino_t parent_inode;
    /* What the folder is given when it is left. */
    int mode;
    bool sets_time;
    int64_t mtime_ns;
};

/* Start with the top folder or AT_FDCWD in `fd`, which stays the caller's. */
struct descent {
    int fd;
    VEC(struct level) levels;
};

/* The owner has the permissions in `lend` until the folder is left. `mode` is the folder's present one. */
int descent_enter(struct descent *d, const char *name, mode_t mode, mode_t lend);
/* Goes to a folder anywhere, following links. */
int descent_jump(struct descent *d, const char *path);
int descent_leave(struct descent *d);
/* Leaves all levels. */
void descent_end(struct descent *d);

static inline struct level *descent_level(const struct descent *d)
{
    return &d->levels.items[d->levels.n - 1];
}

/* Times stop at the years 1678 and 2262. */
int64_t time_to_ns(struct timespec t);
/* With a NULL name, of `fd` itself. It follows no link. */
int set_mtime(int fd, const char *name, int64_t mtime_ns);
