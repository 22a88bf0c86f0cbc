#include "common/os/store/database.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/rng.h"

enum { APPLICATION_ID = 0x4f474956 /* "OGIV" */ };

/* Row i takes a file from format i to format i + 1. Only ever add rows. */
static const char *const migrations[] = {
    "CREATE TABLE records (key TEXT PRIMARY KEY NOT NULL, value BLOB NOT NULL, checksum INTEGER NOT NULL)",
};

/* The exclusive lock keeps out a second connection, and spares the shared-memory file, which a full disk
 * would turn into SIGBUS. The cache is small because records are read only once. */
static const char session_settings[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL;"
                                       "PRAGMA cache_size = -128; PRAGMA wal_autocheckpoint = 128;"
                                       "PRAGMA journal_size_limit = 1048576; PRAGMA cell_size_check = ON";

/* SQLite keeps the errno of a failed commit only with the log's file. */
static int system_cause(sqlite3 *db)
{
    sqlite3_file *log = NULL;
    int cause = 0;
    if (sqlite3_file_control(db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log) == SQLITE_OK && log &&
        log->pMethods)
        log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &cause);
    return cause ? cause : sqlite3_system_errno(db);
}

static int failure(sqlite3 *db, struct error *err)
{
    int code = sqlite3_errcode(db),
        cause = code == SQLITE_IOERR ? system_cause(db) : sqlite3_system_errno(db);
    if (code == SQLITE_FULL)
        return error_set(err, "the disk is full");
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        return error_set(err, "%s: %s", sqlite3_errmsg(db), strerror(cause));
    error_format(err, "%s", sqlite3_errmsg(db));
    return code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ? DATABASE_DAMAGED : -1;
}

static int damaged(const char *why, struct error *err)
{
    error_format(err, "%s", why);
    return DATABASE_DAMAGED;
}

static int execute(sqlite3 *db, const char *sql, struct error *err)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : failure(db, err);
}

static int ask(sqlite3 *db, const char *sql, int64_t *answer, struct error *err)
{
    sqlite3_stmt *query = NULL;
    bool found =
        sqlite3_prepare_v2(db, sql, -1, &query, NULL) == SQLITE_OK && sqlite3_step(query) == SQLITE_ROW;
    int result = found ? 0 : failure(db, err);
    *answer = found ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return result;
}

/* Ends the transaction that is open: commits it if `result` is 0, and otherwise leaves no trace of it. */
static int finish(sqlite3 *db, int result, struct error *err)
{
    if (result == 0)
        result = execute(db, "COMMIT", err);
    if (!sqlite3_get_autocommit(db))
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return result;
}

static int migrate(sqlite3 *db, size_t format, struct error *err)
{
    if (format == LENGTH(migrations))
        return 0;
    int result = execute(db, "BEGIN IMMEDIATE", err);
    for (; result == 0 && format < LENGTH(migrations); format++)
        result = execute(db, migrations[format], err);
    struct phrase stamp =
        phrase_of("PRAGMA application_id = %d; PRAGMA user_version = %zu", APPLICATION_ID, format);
    return finish(db, result < 0 ? result : execute(db, stamp.text, err), err) < 0 ? -1 : 0;
}

static int connect_to(const char *path, int flags, sqlite3 **db, struct error *err)
{
    if (sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | flags, NULL) != SQLITE_OK)
        return failure(*db, err);
    sqlite3_db_config(*db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return execute(*db, session_settings, err);
}

/* From here on the file is trusted, and may be written to. */
static int adopt(sqlite3 *db, struct error *err)
{
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return execute(db, "PRAGMA journal_mode = WAL", err) < 0 ? -1 : 0;
}

int database_create(const char *path, struct error *err)
{
    sqlite3 *db = NULL;
    bool made = connect_to(path, SQLITE_OPEN_CREATE, &db, err) == 0 &&
                execute(db, "PRAGMA journal_mode = MEMORY", err) == 0 && migrate(db, 0, err) == 0 &&
                adopt(db, err) == 0;
    sqlite3_close(db);
    return made ? 0 : -1;
}

/* SQLite checks the structure of its pages, but not what they hold. */
int64_t database_checksum(const char *key, const void *value, size_t size)
{
    return (int64_t)(hash_bytes(hash_text(0, key), value, size) >> 1);
}

static int take_row(sqlite3_stmt *row, struct saved *saved, struct error *err)
{
    const char *key = (const char *)sqlite3_column_text(row, 0);
    const void *value = sqlite3_column_blob(row, 1);
    size_t size = (size_t)sqlite3_column_bytes(row, 1);
    if (!key || sqlite3_column_int64(row, 2) != database_checksum(key, value, size))
        return damaged("a record does not match its checksum", err);
    return saved_add(saved, key, value, size, err) < 0 ? DATABASE_DAMAGED : 0;
}

static int load(sqlite3 *db, struct saved *saved, struct error *err)
{
    sqlite3_stmt *rows = NULL;
    if (sqlite3_prepare_v2(db, "SELECT key, value, checksum FROM records WHERE key <> '' ORDER BY key", -1,
                           &rows, NULL))
        return failure(db, err);
    int result = 0;
    for (int code; result == 0 && (code = sqlite3_step(rows)) != SQLITE_DONE;) {
        result = code == SQLITE_ROW ? take_row(rows, saved, err) : failure(db, err);
        /* The file has passed its other checks, so its index names every record. */
        saved->lost_only_those = code == SQLITE_ROW && result < 0;
    }
    sqlite3_finalize(rows);
    return result;
}

static int inspect(sqlite3 *db, int64_t *format, struct error *err)
{
    int64_t application, sound;
    int result = ask(db, "PRAGMA application_id", &application, err);
    if (result < 0 || (result = ask(db, "PRAGMA user_version", format, err)) < 0)
        return result;
    if (application != APPLICATION_ID || *format < 1)
        return damaged("it is not a state file of Ogive's", err);
    if (*format > (int64_t)LENGTH(migrations))
        return error_set(err, "it has format %" PRId64 ", and this version reads up to %zu; run a newer one",
                         *format, LENGTH(migrations));
    /* Unlike quick_check, this also finds records that the index has lost. */
    if ((result = ask(db, "SELECT integrity_check = 'ok' FROM pragma_integrity_check", &sound, err)) < 0)
        return result;
    return sound ? 0 : damaged("it fails SQLite's integrity check", err);
}

/* The row with an empty key is no record: its checksum column counts the transactions. */
static int count_transactions(sqlite3 *db, int64_t *transactions, struct error *err)
{
    int64_t least = *transactions;
    int result = ask(db, "SELECT coalesce(max(checksum), 0) FROM records WHERE key = ''", transactions, err);
    return result == 0 && *transactions < least ? damaged("its latest writes are missing", err) : result;
}

static int take_up(sqlite3 *db, struct saved *saved, int64_t *transactions, struct error *err)
{
    int64_t format = 0;
    int result = inspect(db, &format, err);
    if (result < 0 || (result = count_transactions(db, transactions, err)) < 0 ||
        (result = migrate(db, (size_t)format, err)) < 0 || (result = load(db, saved, err)) < 0)
        return result;
    return adopt(db, err);
}

int database_open(const char *path, sqlite3 **db, struct saved *saved, int64_t *transactions,
                  struct error *err)
{
    int result = connect_to(path, 0, db, err);
    if (result == 0 && (result = take_up(*db, saved, transactions, err)) == 0)
        return 0;
    sqlite3_close(*db);
    *db = NULL;
    return result;
}

/* `kept` holds the statement for the rest of the transaction. */
static int write_one(sqlite3 *db, sqlite3_stmt **kept, const struct write *w, struct error *err)
{
    const char *sql = w->erase ? "DELETE FROM records WHERE key = ?1"
                               : "INSERT INTO records VALUES (?1, ?2, ?3) "
                                 "ON CONFLICT (key) DO UPDATE SET value = ?2, checksum = ?3";
    if (!*kept && sqlite3_prepare_v2(db, sql, -1, kept, NULL) != SQLITE_OK)
        return failure(db, err);
    sqlite3_bind_text(*kept, 1, w->key, -1, SQLITE_STATIC);
    if (!w->erase) {
        sqlite3_bind_blob64(*kept, 2, buf_text(&w->value), w->value.size, SQLITE_STATIC);
        sqlite3_bind_int64(*kept, 3, database_checksum(w->key, w->value.data, w->value.size));
    }
    int result = sqlite3_step(*kept) == SQLITE_DONE ? 0 : failure(db, err);
    sqlite3_reset(*kept);
    return result;
}

int database_apply(sqlite3 *db, const struct transaction *transaction, int64_t number, struct error *err)
{
    struct phrase begin =
        phrase_of("BEGIN IMMEDIATE; REPLACE INTO records VALUES ('', '', %" PRId64 ")", number);
    int result = execute(db, begin.text, err);
    sqlite3_stmt *put = NULL, *erase = NULL;
    for (size_t i = 0; result == 0 && i < transaction->writes.n; i++)
        result = write_one(db, transaction->writes.items[i]->erase ? &erase : &put,
                           transaction->writes.items[i], err);
    sqlite3_finalize(put);
    sqlite3_finalize(erase);
    if (finish(db, result, err) == 0)
        return 0;
    /* If it was the log that could not grow, this lets the next try start it again from its beginning. */
    sqlite3_wal_checkpoint_v2(db, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    return -1;
}

/* The mark is the value of the row that counts the transactions. */
int database_mark_backup(sqlite3 *db, const char *whose, struct error *err)
{
    char *sql =
        sqlite3_mprintf("INSERT INTO records VALUES ('', %Q, 0) ON CONFLICT (key) DO UPDATE SET value = %Q;"
                        "PRAGMA wal_checkpoint(TRUNCATE)",
                        whose, whose);
    int result = sql ? execute(db, sql, err) : error_set(err, "out of memory");
    sqlite3_free(sql);
    return result < 0 ? -1 : 0;
}

struct phrase database_backup_mark(sqlite3 *db)
{
    sqlite3_stmt *row = NULL;
    struct phrase whose = {""};
    if (sqlite3_prepare_v2(db, "SELECT value FROM records WHERE key = '' AND length(value) > 0", -1, &row,
                           NULL) == SQLITE_OK &&
        sqlite3_step(row) == SQLITE_ROW)
        whose = phrase_of("%s", (const char *)sqlite3_column_text(row, 0));
    sqlite3_finalize(row);
    return whose;
}
