/* named.h: private to this folder. Where the paths that a user named go in the job's folder. */
#pragma once

#include "common/os/tree/node.h"
#include "common/os/tree/scan.h"

/* Gives the scan a node for each input, and for the folders on the way to it. It reads no folder. */
int named_place(struct scan *s, const struct input *inputs, size_t n, struct patterns exclude,
                struct remarks remarks, struct error *err);
/* `path` is in the job's folder, and `local` is what the user would call it. */
bool named_excludes(struct patterns exclude, const char *path, const char *local, bool is_folder);
int named_clash(const char *one, const char *other, const char *path, struct error *err);
/* For sorting pointers to nodes by name. */
int scanned_order(const void *a, const void *b);
