#include "cnagent/runner/job/workspace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/mode.h"

#define TEMPORARY_SUFFIX ".tmp"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

enum { LEFT_OPEN_MAX = 256 };

static struct phrase own_name(const struct run_plan *plan, const char *suffix)
{
    return phrase_of("%s-%08" PRIx32 "%s", plan->name, (uint32_t)plan->mark, suffix);
}

/* Anyone may have made that name in a folder such as /var/tmp. */
static int open_parent(const struct run_plan *plan, bool make, char path[PATH_MAX], struct error *err)
{
    snprintf(path, PATH_MAX, "%s/ogive-jobs-%u", plan->host.scratch, geteuid());
    int fd = open(path, FOLDER_FLAGS);
    if (fd < 0 && errno == ENOENT && make && (mkdir(path, 0711) == 0 || errno == EEXIST))
        fd = open(path, FOLDER_FLAGS);
    if (fd < 0)
        return error_set(err, "cannot make a scratch folder in %s: %s", path, strerror(errno));
    struct stat facts;
    if (fstat(fd, &facts) == 0 && facts.st_uid == geteuid() && !(facts.st_mode & (S_IWGRP | S_IWOTH)))
        return fd;
    close(fd);
    return error_set(err, "others can write in %s; the host's operator must remove it", path);
}

#define WORK "work"

/* The job's user gets the folder above last, so that none of its other jobs can swap these meanwhile. */
static bool make_own_folders(int home, const struct job_account *account)
{
    static const char *const names[WORKSPACE_FOLDERS] = {WORK, "home", "tmp"};
    for (size_t i = 0; i < WORKSPACE_FOLDERS; i++)
        if (mkdirat(home, names[i], 0700) < 0 ||
            fchownat(home, names[i], account->uid, account->gid, AT_SYMLINK_NOFOLLOW) < 0)
            return false;
    return true;
}

int workspace_open_work(const struct run_plan *plan)
{
    char path[PATH_MAX];
    SCOPED_FD int parent = open_parent(plan, false, path, &(struct error){""});
    SCOPED_FD int home = parent < 0 ? -1 : openat(parent, own_name(plan, "").text, FOLDER_FLAGS);
    if (home < 0)
        return -1;
    /* Only root can read a folder whatever its mode. */
    if (geteuid() != 0 && faccessat(home, WORK, R_OK | X_OK, 0) < 0)
        mode_set(home, WORK, 0700);
    return openat(home, WORK, FOLDER_FLAGS);
}

bool workspace_work_is_empty(const struct run_plan *plan)
{
    int fd = workspace_open_work(plan);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir)
        return errno == ENOENT;
    const struct dirent *entry;
    while ((entry = readdir(dir)) && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")))
        continue;
    bool empty = !entry;
    closedir(dir);
    return empty;
}

int workspace_make(struct workspace *w, const struct run_plan *plan, const struct job_account *account,
                   struct error *err)
{
    char path[PATH_MAX];
    struct phrase home = own_name(plan, ""), temporary = own_name(plan, TEMPORARY_SUFFIX);
    SCOPED_FD int parent = open_parent(plan, true, path, err);
    if (parent < 0)
        return -1;
    bool made = mkdirat(parent, home.text, 0700) == 0 && mkdirat(parent, temporary.text, 0700) == 0 &&
                (w->home_fd = openat(parent, home.text, FOLDER_FLAGS)) >= 0 &&
                (w->temporary_fd = openat(parent, temporary.text, FOLDER_FLAGS)) >= 0 &&
                (!files_plan_has_folder(plan) || make_own_folders(w->home_fd, account)) &&
                fchown(w->home_fd, account->uid, account->gid) == 0;
    if (!made)
        error_format(err, "cannot make a scratch folder in %s: %s", path, strerror(errno));
    w->home = alloc_printf("%s/%s", path, home.text);
    w->temporary = alloc_printf("%s/%s", path, temporary.text);
    bool apart = files_plan_has_folder(plan);
    w->work = apart ? alloc_printf("%s/" WORK, w->home) : w->home;
    w->own_home = apart ? alloc_printf("%s/home", w->home) : w->home;
    w->own_temporary = apart ? alloc_printf("%s/tmp", w->home) : w->home;
    return made ? 0 : -1;
}

/* Freeing a folder's block can take the disk milliseconds, and a job has one for each entry of the host's
 * /tmp. While a descriptor is open that is put off, so these stay open until the supervisor has reported and
 * exits. */
static bool remove_if_empty(int parent, const char *name)
{
    int fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int cause = unlinkat(parent, name, AT_REMOVEDIR) < 0 ? errno : 0;
    if (fd >= 0 && (cause || fd >= LEFT_OPEN_MAX))
        close(fd);
    errno = cause;
    return !cause;
}

struct clearing {
    int top;
    dev_t device;
    uint64_t moved_up;
    bool progress;
};

/* Only root can read and change a folder whatever its mode. */
static void unlock(int parent, const char *name)
{
    if (geteuid() != 0)
        mode_set(parent, name, 0700);
}

static DIR *enter(int parent, const char *name, dev_t device)
{
    unlock(parent, name);
    int fd = openat(parent, name, FOLDER_FLAGS);
    struct stat facts;
    DIR *dir = fd >= 0 && fstat(fd, &facts) == 0 && facts.st_dev == device ? fdopendir(fd) : NULL;
    if (!dir && fd >= 0)
        close(fd);
    return dir;
}

/* The next entry that is a folder with something in it. Those before it are removed. */
static const char *next_full_folder(struct clearing *c, DIR *dir)
{
    for (const struct dirent *entry; (entry = readdir(dir));) {
        const char *name = entry->d_name;
        if (text_equal(name, ".") || text_equal(name, ".."))
            continue;
        if (unlinkat(dirfd(dir), name, 0) == 0 || remove_if_empty(dirfd(dir), name))
            c->progress = true;
        else if (errno == ENOTEMPTY || errno == EEXIST)
            return name;
    }
    return NULL;
}

/* Moving its folders up to the top takes the place of recursion, so depth costs no stack or descriptors. */
static void flatten(struct clearing *c, const char *folder)
{
    DIR *dir = enter(c->top, folder, c->device);
    if (!dir)
        return;
    for (const char *name; (name = next_full_folder(c, dir));) {
        unlock(dirfd(dir), name);
        struct phrase fresh = phrase_of(".%d-%" PRIu64, getpid(), c->moved_up++);
        c->progress |= renameat(dirfd(dir), name, c->top, fresh.text) == 0;
    }
    closedir(dir);
    c->progress |= remove_if_empty(c->top, folder);
}

static void empty(int parent, const char *name)
{
    struct stat facts;
    DIR *dir = fstat(parent, &facts) == 0 ? enter(parent, name, facts.st_dev) : NULL;
    if (!dir)
        return;
    struct clearing c = {.top = dirfd(dir), .device = facts.st_dev, .progress = true};
    /* Now the user's other jobs cannot add to it. */
    if (fchown(c.top, geteuid(), (gid_t)-1) == 0)
        fchmod(c.top, 0700);
    while (c.progress) {
        c.progress = false;
        rewinddir(dir);
        for (const char *folder; (folder = next_full_folder(&c, dir));)
            flatten(&c, folder);
    }
    closedir(dir);
}

static void remove_folder(int parent, const char *name)
{
    if (!remove_if_empty(parent, name) && errno != ENOENT) {
        empty(parent, name);
        remove_if_empty(parent, name);
    }
}

void workspace_remove(const struct run_plan *plan)
{
    char path[PATH_MAX];
    struct error ignored;
    SCOPED_FD int parent = open_parent(plan, false, path, &ignored);
    if (parent < 0)
        return;
    remove_folder(parent, own_name(plan, "").text);
    remove_folder(parent, own_name(plan, TEMPORARY_SUFFIX).text);
}
