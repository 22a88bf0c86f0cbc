/* script.h: the #SBATCH and #OGIVE lines of a job's script. */
#pragma once

#include "common/api/job/options.h"

/* Call it once the command line has been parsed into `o` by `options`; what that gave wins. If the command is
 * a script here that has such lines, it applies them, and tells of those that it ignores. */
int script_read(struct job_options *o, const struct option *options, int argc, char **argv,
                struct error *err);

/* Whether the file is a script that a host could not run as it is. `copy` then has what it can run. Without
 * option lines, a script is a text that starts with "#!". */
bool script_needs_copy(const char *path, bool has_options, struct buf *copy);
