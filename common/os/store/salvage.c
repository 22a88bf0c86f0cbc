#include "common/os/store/salvage.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/idmap.h"
#include "common/os/file.h"
#include "common/os/store/backup.h"
#include "common/os/store/database.h"

enum { PAGE_SIZE_AT = 16, PAGE_COUNT_AT = 28 };

struct salvage {
    sqlite3 *db;
    struct journal sound;
    struct idmap rows; /* Those that gave a sound record. */
};

/* The first page holds only the header and the schema, which are alike in every state file. With a page count
 * of 0, SQLite goes by the file's length. */
static int renew_first_page(const char *copy, const char *fresh, struct error *err)
{
    SCOPED(buf_free) struct buf file = {0};
    int result = file_read(fresh, MIB, &file, err), fd = open(copy, O_WRONLY | O_CLOEXEC);
    if (result == 0) {
        size_t page_size = (size_t)(uint8_t)file.data[PAGE_SIZE_AT] << 8;
        memset(file.data + PAGE_COUNT_AT, 0, sizeof(uint32_t));
        if (fd < 0 || write(fd, file.data, page_size) != (ssize_t)page_size)
            result = error_set(err, "cannot write %s: %s", copy, strerror(errno));
    }
    if (fd >= 0)
        close(fd);
    return result;
}

/* The row's columns are its rowid, value and checksum. */
static bool take_row(struct salvage *s, const char *key, sqlite3_stmt *row)
{
    const void *value = sqlite3_column_blob(row, 1);
    size_t size = (size_t)sqlite3_column_bytes(row, 1);
    SCOPED(saved_free) struct saved decoded = {0};
    struct error ignored;
    bool sound = key && key[0] && sqlite3_column_int64(row, 2) == database_checksum(key, value, size) &&
                 saved_add(&decoded, key, value, size, &ignored) == 0;
    if (sound) {
        journal_put_encoded(&s->sound, key, (struct bytes){value, size});
        idmap_put(&s->rows, (uint64_t)sqlite3_column_int64(row, 0), s);
    }
    return sound;
}

/* It goes as far as the first page that cannot be read. */
static void scan_table(struct salvage *s, const char *direction)
{
    struct phrase sql =
        phrase_of("SELECT rowid, value, checksum, key FROM records ORDER BY rowid %s", direction);
    sqlite3_stmt *rows = NULL;
    sqlite3_prepare_v2(s->db, sql.text, -1, &rows, NULL);
    while (sqlite3_step(rows) == SQLITE_ROW)
        take_row(s, (const char *)sqlite3_column_text(rows, 3), rows);
    sqlite3_finalize(rows);
}

/* The index has a second copy of each key, and leads to rows that lie between damaged pages. */
static void scan_index(struct salvage *s, struct saved *saved)
{
    sqlite3_stmt *keys = NULL, *row = NULL;
    sqlite3_prepare_v2(s->db, "SELECT rowid, key FROM records WHERE key > '' ORDER BY key", -1, &keys, NULL);
    sqlite3_prepare_v2(s->db, "SELECT rowid, value, checksum FROM records WHERE rowid = ?1", -1, &row, NULL);
    while (sqlite3_step(keys) == SQLITE_ROW) {
        int64_t rowid = sqlite3_column_int64(keys, 0);
        const char *key = (const char *)sqlite3_column_text(keys, 1);
        if (!key || idmap_get(&s->rows, (uint64_t)rowid) || map_get(&s->sound.waiting, key))
            continue;
        sqlite3_bind_int64(row, 1, rowid);
        if (sqlite3_step(row) != SQLITE_ROW || !take_row(s, key, row))
            VEC_PUSH(&saved->lost_keys, arena_copy(&saved->arena, key, strlen(key) + 1));
        sqlite3_reset(row);
    }
    sqlite3_finalize(keys);
    sqlite3_finalize(row);
}

static int store_all(const char *fresh, struct journal *sound, struct error *err)
{
    sqlite3 *db = NULL;
    const struct transaction *transaction = journal_take(sound);
    if (!transaction)
        return 0;
    int result = database_open(fresh, &db, &(struct saved){0}, &(int64_t){0}, err);
    if (result == 0)
        result = database_apply(db, transaction, 0, err);
    /* Closing moves the log into the file, which must be whole before it is renamed. */
    if (result == 0 &&
        sqlite3_wal_checkpoint_v2(db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) != SQLITE_OK)
        result = error_set(err, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
    return result < 0 ? -1 : 0;
}

int salvage_records(const char *damaged, const char *fresh, struct saved *saved, struct error *err)
{
    if (!file_exists(damaged))
        return 0;
    SCOPED_FREE char *copy = alloc_printf("%s.salvage", damaged), *log = alloc_printf("%s-wal", copy);
    struct salvage s = {0};
    unlink(copy);
    unlink(log);
    int result = backup_copy_files(damaged, copy, err) < 0 ? -1 : renew_first_page(copy, fresh, err);
    if (result == 0) {
        sqlite3_open_v2(copy, &s.db, SQLITE_OPEN_READWRITE, NULL);
        sqlite3_exec(s.db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
        scan_table(&s, "ASC");
        scan_table(&s, "DESC");
        scan_index(&s, saved);
        sqlite3_close(s.db);
    }
    unlink(copy);
    unlink(log);
    if (result == 0)
        result = store_all(fresh, &s.sound, err);
    journal_free(&s.sound);
    idmap_free(&s.rows);
    return result;
}
