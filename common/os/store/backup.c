#include "common/os/store/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/file.h"
#include "common/os/lock.h"
#include "common/os/store/database.h"

/* A copy in the making, in a private folder beside where it will go. */
struct draft {
    char *folder, *file, *log;
};

static int draft_start(struct draft *d, const char *beside, struct error *err)
{
    d->folder = alloc_printf("%s.XXXXXX", beside);
    if (!mkdtemp(d->folder))
        return error_set(err, "cannot write %s: %s", beside, strerror(errno));
    d->file = alloc_printf("%s/" STATE_FILE, d->folder);
    d->log = alloc_printf("%s-wal", d->file);
    return 0;
}

static void draft_end(struct draft *d)
{
    if (d->file) {
        unlink(d->file);
        unlink(d->log);
        rmdir(d->folder);
    }
    free(d->folder);
    free(d->file);
    free(d->log);
}

static int copy_open_file(int from, const char *to, struct error *err)
{
    struct stat found; /* A device may never end, and its copy would fill the disk. */
    if (fstat(from, &found) < 0 || !S_ISREG(found.st_mode))
        return error_set(err, "it is not a regular file");
    int fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t moved = fd < 0 ? -1 : 1;
    while (moved > 0)
        moved = sendfile(fd, from, NULL, INT_MAX);
    int result = moved < 0 ? error_set(err, "cannot copy it: %s", strerror(errno)) : 0;
    if (fd >= 0)
        close(fd);
    return result;
}

static int copy_log(const char *file, const char *to, struct error *err)
{
    SCOPED_FREE char *log = alloc_printf("%s-wal", file), *copy = alloc_printf("%s-wal", to);
    int fd = open(log, O_RDONLY | O_CLOEXEC), result = 0;
    if (fd >= 0) {
        result = copy_open_file(fd, copy, err);
        close(fd);
    } else if (errno != ENOENT) {
        result = error_set(err, "cannot read its log: %s", strerror(errno));
    }
    return result;
}

/* A daemon holds the same lock while it writes, so the file and its log are of one moment. */
int backup_copy_files(const char *file, const char *to, struct error *err)
{
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    int result = fd < 0 || flock(fd, LOCK_SH) < 0 ? error_set(err, "%s", strerror(errno)) : 0;
    if (result == 0 && (copy_open_file(fd, to, err) < 0 || copy_log(file, to, err) < 0))
        result = -1;
    if (fd >= 0)
        close(fd);
    return result;
}

static int check_and_mark(const struct draft *d, const char *whose, struct error *err)
{
    sqlite3 *db = NULL;
    SCOPED(saved_free) struct saved saved = {0};
    int result = database_open(d->file, &db, &saved, &(int64_t){0}, err);
    if (result < 0)
        return -1;
    struct phrase mark = database_backup_mark(db);
    if (mark.text[0] && !text_equal(mark.text, whose))
        result = error_set(err, "it is a backup of %s, but this is %s", mark.text, whose);
    else
        result = database_mark_backup(db, whose, err);
    sqlite3_close(db);
    return result;
}

static int take_copy(const char *file, const char *whose, const struct draft *d, struct error *err)
{
    return backup_copy_files(file, d->file, err) < 0 || check_and_mark(d, whose, err) < 0
               ? error_wrap(err, "%s", file)
               : 0;
}

int backup_make(const char *folder, const char *whose, const char *file, struct error *err)
{
    if (file_exists(file))
        return error_set(err, "%s exists, and a backup replaces nothing", file);
    struct draft d = {0};
    SCOPED_FREE char *state = alloc_printf("%s/" STATE_FILE, folder);
    int result = draft_start(&d, file, err) < 0 ? -1 : take_copy(state, whose, &d, err);
    if (result == 0 && rename(d.file, file) < 0)
        result = error_set(err, "cannot write %s: %s", file, strerror(errno));
    draft_end(&d);
    return result;
}

static bool move_aside(int folder, const char *name, const char *aside)
{
    SCOPED_FREE char *to = alloc_printf("%s/%s", aside, name);
    return (renameat(folder, name, AT_FDCWD, to) == 0 || errno == ENOENT) && fsync(folder) == 0;
}

/* The count of transactions goes last, so that the daemon takes a swap that was cut short for damage. */
static int swap_in(const struct draft *d, const char *path, int folder, struct error *err)
{
    SCOPED_FREE char *aside = alloc_printf("%s/replaced-XXXXXX", path);
    struct stat owner;
    bool done = fstat(folder, &owner) == 0 &&
                (geteuid() != 0 || lchown(d->file, owner.st_uid, owner.st_gid) == 0) && mkdtemp(aside) &&
                move_aside(folder, STATE_FILE "-wal", aside) && move_aside(folder, STATE_FILE, aside) &&
                renameat(AT_FDCWD, d->file, folder, STATE_FILE) == 0 &&
                move_aside(folder, STATE_TALLY, aside);
    int result = done ? 0 : error_set(err, "cannot put it in %s: %s", path, strerror(errno));
    rmdir(aside); /* If there was nothing to replace. */
    return result;
}

int backup_restore(const char *folder, const char *whose, const char *file, struct error *err)
{
    if (folder_make(folder, 0700, err) < 0)
        return -1;
    int lock = lock_take(folder, O_RDONLY | O_DIRECTORY, "is in use; stop the daemon first", err);
    if (lock < 0)
        return -1;
    struct draft d = {0};
    SCOPED_FREE char *beside = alloc_printf("%s/restoring", folder);
    bool failed = draft_start(&d, beside, err) < 0 || take_copy(file, whose, &d, err) < 0 ||
                  swap_in(&d, folder, lock, err) < 0;
    draft_end(&d);
    close(lock);
    return failed ? -1 : 0;
}
