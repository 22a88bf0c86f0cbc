/* database.h: the state file's format, in SQLite. For common/os/store only. */
#pragma once

#include <sqlite3.h>

#include "common/wire/journal.h"

#define STATE_FILE "state.db"
#define STATE_TALLY "batches"

enum { DATABASE_DAMAGED = -2 };

/* Makes an empty one where nothing is. */
int database_create(const char *path, struct error *err);
/* Checks, migrates and reads it. Returns 0, DATABASE_DAMAGED or -1. A file that fails is not written to.
 * `transactions` comes in as how many it must have had, and goes out as how many it has. */
int database_open(const char *path, sqlite3 **db, struct saved *saved, int64_t *transactions,
                  struct error *err);
/* `number` is the count of transactions with this one. */
int database_apply(sqlite3 *db, const struct transaction *transaction, int64_t number, struct error *err);

int64_t database_checksum(const char *key, const void *value, size_t size);

/* Leaves the whole database in its one file, with a mark that stays until the next transaction. */
int database_mark_backup(sqlite3 *db, const char *whose, struct error *err);
/* The `whose` of its mark, or "". */
struct phrase database_backup_mark(sqlite3 *db);
