/* node.h: private to this folder. What a scan found under one name, and the walk that a scan and a pack
 * share. */
#pragma once

#include "common/model/tree.h"
#include "common/os/tree/descent.h"

struct scan_node {
    const char *name;
    const char *origin; /* The local path that the user named. Otherwise it is found through its folder. */
    const char *target;
    struct scan_node **children; /* By name. */
    size_t n_children;
    enum entry_kind kind;
    uint16_t mode;
    bool whole; /* All of the folder is wanted. Otherwise it only holds what was named. */
    uint64_t size;
    int64_t mtime_ns, ctime_ns;
    dev_t device;
    ino_t inode; /* 0 for a folder that is only in the job's. */
};

/* Where a walk is. */
struct walk {
    struct descent descent;
    struct buf path;  /* In the job's folder. */
    struct buf local; /* From `local_start` on, what the user would call it. */
    size_t local_start;
    bool own_files;
};

struct walk_mark {
    size_t path, local, local_start;
};

/* Takes what a node has from stat(). The kind is ENTRY_KIND_COUNT for what cannot travel. */
void scanned_describe(struct scan_node *n, const struct stat *facts);

/* Moves the paths to a node in the present folder, until walk_back(). */
struct walk_mark walk_to(struct walk *w, const struct scan_node *n);
void walk_back(struct walk *w, struct walk_mark mark);
const char *walk_local(const struct walk *w);
/* Opens the whole folder that the paths name. descent_leave() undoes it. */
int walk_enter(struct walk *w, const struct scan_node *folder);
/* Words errno. */
int walk_cannot_read(const struct walk *w, struct error *err);
void walk_end(struct walk *w);
