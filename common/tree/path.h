/* path.h: paths within a job's folder, and the patterns of --out and --exclude.
 *
 * In a pattern, `*`, `?` and `[…]` match within one name, and `**` matches any number of folders. It matches
 * at any depth unless it starts with `/` or `./`, and only folders if it ends with `/`. It also matches all
 * that is in a folder that it matches. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

struct patterns {
    const struct bytes *items;
    size_t n;
};

bool patterns_match(struct patterns p, const char *path, bool is_folder);

/* Replaces what `out` holds with the path without `.`, `..` and spare slashes, which is empty for the folder
 * itself. False if it is absolute or leaves the folder. */
bool path_normalize(const char *path, struct buf *out);

/* Appends a name or path in a form that is safe on a terminal and in a log: bytes that are control characters
 * or not UTF-8 become \xNN, and a backslash is doubled. */
void path_escape(const char *path, struct buf *out);
/* The same for a message. A long path loses its middle. */
struct shown_path {
    char text[200];
};
struct shown_path path_show(const char *path);
/* For a command that the user may paste. */
struct shown_path path_show_for_shell(const char *path);
