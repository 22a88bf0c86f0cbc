/* The folder: its lock, and which files in it are the state. */
#include "common/os/store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/file.h"
#include "common/os/lock.h"
#include "common/os/store/database.h"
#include "common/os/store/salvage.h"

struct store {
    int folder; /* Holds the lock. */
    char *file, *log, *draft, *marker, *tally;
    /* SQLite takes a damaged or missing log for one that ends early. Only a count of transactions that is
     * kept outside it shows that acknowledged writes are gone. It is written after each commit, so it is
     * never ahead. */
    int tally_fd;
    int gate; /* The state file, locked while it is written, so that a backup can copy it in between. */
    int64_t transactions;
    sqlite3 *db;
    char damage[NOTE_SIZE];
    bool marked;
};

static int sync_folder(const struct store *s, struct error *err)
{
    return fsync(s->folder) < 0 ? error_set(err, "cannot sync the folder: %s", strerror(errno)) : 0;
}

static int move(const struct store *s, const char *from, const char *to, struct error *err)
{
    if (rename(from, to) < 0 && errno != ENOENT)
        return error_set(err, "cannot rename %s: %s", from, strerror(errno));
    return sync_folder(s, err);
}

/* Root may be importing on behalf of the daemon's user. */
static int give_to_owner(const struct store *s, const char *path, struct error *err)
{
    struct stat folder;
    if (geteuid() == 0 && fstat(s->folder, &folder) == 0 && folder.st_uid != 0 &&
        lchown(path, folder.st_uid, folder.st_gid) < 0)
        return error_set(err, "cannot give it to the folder's owner: %s", strerror(errno));
    return 0;
}

/* 0 when there is none, as after a copy of the state file alone. */
static int64_t read_tally(const struct store *s)
{
    SCOPED(buf_free) struct buf text = {0};
    struct error ignored;
    return file_read(s->tally, 64, &text, &ignored) == 0 ? strtoll(buf_text(&text), NULL, 10) : 0;
}

/* In place and of one length, so that it needs no more room. One that is behind only detects less. */
static void write_tally(struct store *s)
{
    struct error ignored;
    if (s->tally_fd < 0 &&
        (s->tally_fd = open(s->tally, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)) >= 0)
        give_to_owner(s, s->tally, &ignored);
    struct phrase text = phrase_of("%019" PRId64 "\n", s->transactions);
    if (s->tally_fd >= 0 && pwrite(s->tally_fd, text.text, strlen(text.text), 0) < 0) {
        close(s->tally_fd);
        s->tally_fd = -1;
    }
}

static int create_draft(const struct store *s, struct error *err)
{
    SCOPED_FREE char *log = alloc_printf("%s-wal", s->draft);
    unlink(s->draft);
    unlink(log);
    return database_create(s->draft, err);
}

/* It gets its name only once it is whole, so an empty or blank file of that name is always damage. */
static int adopt_draft(const struct store *s, struct error *err)
{
    return give_to_owner(s, s->draft, err) < 0 ? -1 : move(s, s->draft, s->file, err);
}

/* A log's header is all zeroes if the power failed before its first commit. */
static bool log_is_garbled(const char *path)
{
    unsigned char magic[3] = {0};
    FILE *log = fopen(path, "rbe");
    if (!log)
        return false;
    bool whole = fread(magic, sizeof magic, 1, log) == 1;
    fclose(log);
    return whole && memcmp(magic, "\x37\x7f\x06", 3) != 0 && memcmp(magic, "\0\0\0", 3) != 0;
}

/* Damage that SQLite would take for a fresh start, dropping the log. */
static const char *silent_damage(const struct store *s)
{
    struct stat file;
    if (stat(s->file, &file) < 0)
        return errno == ENOENT && (file_exists(s->log) || s->transactions)
                   ? "it is gone, but the rest of its folder is not"
                   : NULL;
    if (file.st_size < 512 && S_ISREG(file.st_mode))
        return "it is cut short";
    return log_is_garbled(s->log) ? "its log is garbled" : NULL;
}

static int open_file(struct store *s, struct saved *saved, struct error *err)
{
    s->transactions = read_tally(s);
    const char *damage = silent_damage(s);
    if (damage) {
        error_format(err, "%s", damage);
        return DATABASE_DAMAGED;
    }
    if (!file_exists(s->file) && (create_draft(s, err) < 0 || adopt_draft(s, err) < 0))
        return -1;
    return database_open(s->file, &s->db, saved, &s->transactions, err);
}

/* A second name, so that no crash can leave the folder without a state file. */
static int keep_as(const struct store *s, const char *name, struct error *err)
{
    return link(s->file, name) < 0 && errno != ENOENT
               ? error_set(err, "cannot link %s: %s", name, strerror(errno))
               : 0;
}

/* Its sound records take its place. `err` comes in with what is wrong. */
static int set_aside(struct store *s, struct saved *saved, struct error *err)
{
    SCOPED_FREE char *file = NULL, *log = NULL;
    unsigned number = 0;
    do {
        free(file);
        free(log);
        file = alloc_printf("%s.damaged-%u", s->file, ++number);
        log = alloc_printf("%s-wal", file);
    } while (file_exists(file) || file_exists(log));
    SCOPED_FREE char *note = alloc_printf("the state file was damaged and is set aside as %s (%s)",
                                          strrchr(file, '/') + 1, err->text);
    /* The marker comes before the new file, which after a crash must not pass for the whole truth. */
    bool done = create_draft(s, err) == 0 && salvage_records(s->file, s->draft, saved, err) == 0 &&
                file_write(s->marker, note, strlen(note), 0600, FILE_SYNCED, err) == 0 &&
                (unlink(s->tally) == 0 || errno == ENOENT) && keep_as(s, file, err) == 0 &&
                move(s, s->log, log, err) == 0 && adopt_draft(s, err) == 0;
    return done ? 0 : error_wrap(err, "it is damaged, and cannot be set aside");
}

static void read_marker(struct store *s)
{
    s->marked = file_exists(s->marker);
    if (!s->marked)
        return;
    SCOPED(buf_free) struct buf note = {0};
    struct error ignored;
    file_read(s->marker, MIB, &note, &ignored);
    TEXT_COPY(s->damage, note.size ? note.data : "a damaged state file was set aside");
    text_make_plain(s->damage);
}

/* A backup lacks whatever was acknowledged after it, just as a damaged file may. */
static int note_if_restored(const struct store *s, struct error *err)
{
    static const char note[] = "the state is from a backup, and lacks what happened after it";
    return database_backup_mark(s->db).text[0]
               ? file_write(s->marker, note, strlen(note), 0600, FILE_SYNCED, err)
               : 0;
}

static int start(struct store *s, const char *folder, bool repairs, struct saved *saved, struct error *err)
{
    if (folder_make(folder, 0700, err) < 0)
        return -1;
    s->folder =
        lock_take(folder, O_RDONLY | O_DIRECTORY,
                  "is in use: a daemon is running on this state folder, and it cannot be shared", err);
    if (s->folder < 0)
        return -1;
    int result = open_file(s, saved, err);
    if (result == DATABASE_DAMAGED && repairs) {
        bool only_records = saved->lost_only_those && !file_exists(s->marker);
        saved_free(saved);
        result = set_aside(s, saved, err) < 0 ? -1 : open_file(s, saved, err);
        saved->lost_only_those = only_records;
    }
    if (result == 0 && (s->gate = open(s->file, O_RDONLY | O_CLOEXEC)) < 0)
        result = error_set(err, "%s", strerror(errno));
    if (result == 0)
        result = note_if_restored(s, err);
    read_marker(s);
    if (!repairs && (result == DATABASE_DAMAGED || s->marked))
        return error_set(
            err, "%s is damaged or restored; start the daemon once, so that it can deal with that", s->file);
    return result < 0 ? error_wrap(err, "%s", s->file) : 0;
}

static struct store *open_folder(const char *folder, bool repairs, struct saved *saved, struct error *err)
{
    struct store *s = alloc_array(1, sizeof *s);
    s->folder = s->tally_fd = s->gate = -1;
    s->tally = alloc_printf("%s/" STATE_TALLY, folder);
    s->file = alloc_printf("%s/" STATE_FILE, folder);
    s->log = alloc_printf("%s-wal", s->file);
    s->draft = alloc_printf("%s.new", s->file);
    s->marker = alloc_printf("%s/damage", folder);
    if (start(s, folder, repairs, saved, err) == 0)
        return s;
    saved_free(saved);
    store_close(s);
    return NULL;
}

struct store *store_open(const char *folder, struct saved *saved, struct error *err)
{
    return open_folder(folder, true, saved, err);
}

struct store *store_open_intact(const char *folder, struct saved *saved, struct error *err)
{
    return open_folder(folder, false, saved, err);
}

void store_close(struct store *s)
{
    if (!s)
        return;
    if (s->gate >= 0)
        flock(s->gate, LOCK_EX);
    sqlite3_close(s->db);
    if (s->gate >= 0)
        close(s->gate); /* Any sooner, this would drop SQLite's own locks. */
    if (s->folder >= 0)
        close(s->folder);
    free(s->file);
    free(s->log);
    free(s->draft);
    free(s->marker);
    free(s->tally);
    if (s->tally_fd >= 0)
        close(s->tally_fd);
    free(s);
}

const char *store_damage(const struct store *s)
{
    return s->damage[0] ? s->damage : NULL;
}

void store_find_damaged(const struct store *s, char name[NAME_SIZE])
{
    DIR *folder = fdopendir(openat(s->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    struct error ignored;
    name[0] = '\0';
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (fnmatch(STATE_FILE ".damaged-*[0-9]", entry->d_name, 0) == 0 &&
            name_check(entry->d_name, &ignored) == 0)
            text_copy(name, NAME_SIZE, entry->d_name);
    if (folder)
        closedir(folder);
}

int store_apply(struct store *s, const struct transaction *transaction, struct error *err)
{
    while (flock(s->gate, LOCK_EX) < 0 && errno == EINTR)
        continue;
    int result = database_apply(s->db, transaction, s->transactions + 1, err);
    flock(s->gate, LOCK_UN);
    if (result < 0)
        return -1;
    s->transactions++;
    write_tally(s);
    /* The first transaction holds what the core made of the damage. A marker that stays only repeats that. */
    if (s->marked && unlink(s->marker) == 0) {
        s->marked = false;
        fsync(s->folder);
    }
    return 0;
}
