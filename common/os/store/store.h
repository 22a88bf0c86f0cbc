/* store.h: a daemon's state folder: one process at a time, and records that outlast a power failure. */
#pragma once

#include "common/wire/journal.h"

struct store;

/* Makes the folder if need be, locks it, and adds its records to `saved`. A damaged file is set aside, and
 * its sound records take its place. A file of a newer format is an error, and is left as it is. */
struct store *store_open(const char *folder, struct saved *saved, struct error *err);
/* The same for a tool, to which damage is an error: only the daemon can act on it. */
struct store *store_open_intact(const char *folder, struct saved *saved, struct error *err);
/* Takes NULL. */
void store_close(struct store *s);

/* NULL, or why a file was set aside. Every opening reports it until a transaction has been stored since. */
const char *store_damage(const struct store *s);
/* The name of a file that was set aside and is still in the folder, or "". */
void store_find_damaged(const struct store *s, char name[NAME_SIZE]);
/* Whole or not at all, and on disk when it returns. Any thread may call it, one at a time. */
int store_apply(struct store *s, const struct transaction *transaction, struct error *err);
