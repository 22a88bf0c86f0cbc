/* runtime.h: finds the host's Apptainer or Podman. */
#pragma once

#include <limits.h>

#include "common/model/image.h"

/* Where a job looks for commands, unless it sets its own PATH. */
#define JOB_PATH "/usr/local/bin:/usr/bin:/bin"

struct runtime_program {
    enum runtime kind;
    char path[PATH_MAX];
};

/* `setting` is auto, none, a runtime's name or its path. It fails if one that is named cannot serve jobs. */
int runtime_find(const char *setting, struct runtime_program *out, struct error *err);
/* By the program's name. */
enum runtime runtime_of_program(const char *path);
