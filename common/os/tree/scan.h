/* scan.h: finds the files that are to travel, without reading them. Memory goes by their number. Links are
 * kept as links and never followed, but for a path that the user named. Hard links become separate files. */
#pragma once

#include <sys/stat.h>

#include "common/base/arena.h"
#include "common/model/tree.h"
#include "common/os/tree/remarks.h"
#include "common/tree/path.h"

/* Zero is empty. It can be freed after a failure too. */
struct scan {
    struct tree_totals totals;
    struct scan_node *top;
    struct arena arena;
    int folder;     /* Borrowed. */
    bool own_files; /* They are a job's, so what it made unreadable is opened anyway. */
};

struct input {
    const char *path;
    const char *as; /* Its path in the job's folder. NULL for the rule of --in. */
    bool always;    /* No pattern excludes it. */
};

/* Fails on a path that is missing or unreadable, on two inputs with one name, and past the limits of a tree.
 */
int scan_inputs(struct scan *s, const struct input *inputs, size_t n, struct patterns exclude,
                struct remarks remarks, struct error *err);

struct scan_rules {
    struct patterns only; /* None means everything. */
    struct patterns exclude;
    const char *within;  /* One file or folder, as path_normalize() gives it; or NULL. */
    struct bytes stamps; /* From scan_stamp(). What is still as it was then is left out. */
    struct remarks remarks;
};

/* What is in a job's folder. `folder` must stay open until the scan is packed. */
int scan_folder(struct scan *s, int folder, const struct scan_rules *rules, struct error *err);
/* Replaces what `stamps` holds with 8 bytes for each thing in the folder, which may be kept in a file.
 * Changing an owner or a mode afterwards counts as a change. */
int scan_stamp(int folder, struct buf *stamps, struct error *err);

/* Has the file at a normalized path of the inputs take its content, mode and time from the file `copy`. */
int scan_substitute(struct scan *s, const char *path, const char *copy, struct error *err);

/* What the scan has at a normalized path, or ENTRY_KIND_COUNT. A path through a link counts as that link. */
enum entry_kind scan_find(const struct scan *s, const char *path);
/* Whether that is this very file or folder. */
bool scan_has(const struct scan *s, const char *path, const struct stat *facts);
/* Fails if both would put different things under one name. */
int scan_check_apart(const struct scan *a, const struct scan *b, struct error *err);
void scan_free(struct scan *s);
