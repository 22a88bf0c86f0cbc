/* tree.h: a machine's /proc and /sys, or a copy of them in a folder. Paths leave the folder out. */
#pragma once

#include <limits.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/vec.h"

struct tree {
    char root[PATH_MAX]; /* "" for this machine. */
    struct buf path;     /* The path of the file read last. */
    struct buf text;     /* Its contents. */
};

/* `root` may be NULL, for this machine. */
void tree_set_root(struct tree *t, const char *root);
void tree_free(struct tree *t);

/* Returns 1 and sets `text`, or 0 if there is no such file, or -1. `err` is set for 0 too. */
int tree_read(struct tree *t, const char *folder, const char *name, struct error *err);
/* The same for a file that starts with a number. "max" and "-1" give UINT64_MAX. */
int tree_number(struct tree *t, const char *folder, const char *name, uint64_t *out, struct error *err);
bool tree_has(struct tree *t, const char *folder, const char *name);
/* The text of a file until the next call, or "" if it cannot be read. */
const char *tree_text(struct tree *t, const char *folder, const char *name);

struct tree_matches {
    char **items;
    size_t n, capacity;
};

/* The paths that match a pattern of the shell's kind. */
struct tree_matches tree_match(struct tree *t, const char *pattern);
void tree_matches_free(struct tree_matches *m);

/* Prepends the file read last to `err`. Returns -1. */
#define tree_blame(t, err) error_wrap(err, "%s", buf_text(&(t)->path))

/* What rates are timed by: this machine's monotonic clock, or a copy's uptime. */
int tree_clock(struct tree *t, double *now_s, struct error *err);
double monotonic_s(void);
