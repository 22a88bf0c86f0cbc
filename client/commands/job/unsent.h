/* unsent.h: the hint for a command whose arguments name files here that its job will not find. */
#pragma once

#include "common/base/vec.h"
#include "common/os/tree/scan.h"

/* The user sets the first two fields, and the rest starts as zeroes. */
struct unsent {
    const struct scan *common;
    struct patterns outputs; /* The job will make these. */
    VEC(char *) paths;
    char *moved;      /* A path that is sent, and arrives under another name. */
    char *program;    /* A command that is a file here, and lacks its "./". */
    char *missing;    /* A command with a relative path that leads nowhere. */
    bool needs_shell; /* The whole command is one quoted word. */
};

/* `own` is a task's inputs besides the common ones, or NULL. */
void unsent_check(struct unsent *u, const struct bytes *arguments, size_t n, bool starts_with_program,
                  const struct scan *own);
/* Says what it found on stderr, and frees it. */
void unsent_tell(struct unsent *u);
