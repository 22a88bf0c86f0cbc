/* backup.h: a state folder as one file, and back. `whose` is the daemon, such as "host a/n1". */
#pragma once

#include "common/base/error.h"

/* Works whether or not the daemon runs, and holds up its writes only while the files are copied. The copy is
 * checked, and marked so that whichever daemon opens it knows that it is not the whole truth. It never
 * replaces a file. */
int backup_make(const char *folder, const char *whose, const char *file, struct error *err);
/* Refuses a running daemon, a damaged file, and another daemon's backup. What the folder held goes into a
 * folder replaced-XXXXXX within it. */
int backup_restore(const char *folder, const char *whose, const char *file, struct error *err);
/* A state file and its log, as they are, and unchecked. */
int backup_copy_files(const char *file, const char *to, struct error *err);
