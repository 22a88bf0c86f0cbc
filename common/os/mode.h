/* mode.h: changing a file's mode without following a link. */
#pragma once

#include <sys/types.h>

/* As fchmodat() with AT_SYMLINK_NOFOLLOW, which always fails before glibc 2.32. It refuses a link. */
int mode_set(int folder, const char *name, mode_t mode);
