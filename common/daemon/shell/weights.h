/* weights.h: the file behind `--policy learned`. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

/* Checks the file, and sets `text` to its contents; or with a NULL path to NULL, for the built-in weights. */
int weights_read(const char *path, struct arena *arena, const char **text, struct error *err);
