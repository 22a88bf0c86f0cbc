/* lineage.h: which processes of one listing descend from given ones, and which need not be read again. A
 * listing is no snapshot: processes come and go while it is made. */
#pragma once

#include <sys/types.h>

#include "common/base/vec.h"

struct kin {
    pid_t pid, parent;
    pid_t thread;    /* One that lives. The main thread may have exited before the others. */
    pid_t root;      /* The one that it descends from, or is. */
    uint64_t cpu_us; /* With that of the children that it has reaped. */
};

struct stranger {
    pid_t pid;
    ino_t inode; /* Of its folder in /proc. The next process with this pid has another. */
};

struct sighting {
    struct kin process;
    ino_t inode;
    bool is_stranger;
};

typedef VEC(pid_t) pid_list;
typedef VEC(struct stranger) stranger_list;
typedef void kin_fn(void *context, const struct kin *process);

struct lineage {
    const pid_list *roots;
    stranger_list *strangers; /* From the last listing, and then for the next. May be NULL. */
    kin_fn *visit;
    void *context;
    VEC(struct sighting) seen;
};

struct lineage lineage_begin(const pid_list *roots, stranger_list *strangers, kin_fn *visit, void *context);
/* Give each process to the first, and to the second if that returns false, in order of pid. */
bool lineage_skip_stranger(struct lineage *l, pid_t pid, ino_t inode);
void lineage_add(struct lineage *l, struct kin process, ino_t inode);
void lineage_end(struct lineage *l);
