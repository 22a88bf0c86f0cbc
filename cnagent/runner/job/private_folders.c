#include "cnagent/runner/job/private_folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each entry costs a mount at every launch. Past this many, only those that the job names are shown. */
enum { SHOWN_MAX = 2000 };

struct folder {
    const char *path;
    DIR *host; /* It goes on showing the host's entries once the folder has been covered. */
    uint64_t shown;
};

static bool is_in_any(const word_list *words, const char *path)
{
    VEC_EACH (word, words)
        if (strstr(*word, path))
            return true;
    return false;
}

static bool is_named(const struct run_plan *plan, const struct workspace *w, const char *path)
{
    return strstr(w->home, path) || (plan->workdir && strstr(plan->workdir, path)) ||
           is_in_any(&plan->arguments, path) || is_in_any(&plan->environment, path);
}

static int copy_link(int entry, const char *path)
{
    char target[PATH_MAX] = "";
    return readlinkat(entry, "", target, sizeof target - 1) < 0 ? -1 : symlink(target, path);
}

/* By its descriptor, since anyone may replace the name meanwhile. One that has gone is left out. */
static int show(struct folder *f, int entry, const char *path, uid_t uid)
{
    struct stat facts;
    if (fstat(entry, &facts) < 0)
        return 0;
    f->shown++;
    if (S_ISLNK(facts.st_mode))
        return copy_link(entry, path);
    if ((S_ISDIR(facts.st_mode) ? mkdir(path, 0) : mknod(path, S_IFREG, 0)) < 0)
        return -1;
    /* One that is closed to the job needs no mount. It keeps its name, so that a write to it fails. */
    if (facts.st_uid != uid && !(facts.st_mode & (S_IRWXG | S_IRWXO)))
        return 0;
    if (mount(phrase_of("/proc/self/fd/%d", entry).text, path, NULL, MS_BIND | MS_REC, NULL) == 0)
        return 0;
    f->shown--;
    return remove(path);
}

static int show_host_entries(struct folder *f, const struct run_plan *plan, const struct workspace *w,
                             uid_t uid)
{
    for (const struct dirent *e; (e = readdir(f->host));) {
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s/%s", f->path, e->d_name);
        if (text_equal(e->d_name, ".") || text_equal(e->d_name, "..") ||
            (f->shown >= SHOWN_MAX && !is_named(plan, w, path)))
            continue;
        int entry = openat(dirfd(f->host), e->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (entry < 0)
            continue;
        /* A folder that changes while it is listed can give a name twice. */
        int cause = show(f, entry, path, uid) < 0 && errno != EEXIST ? errno : 0;
        close(entry);
        if ((errno = cause))
            return -1;
    }
    return 0;
}

static bool is_workdir(const struct run_plan *plan, const struct folder *f)
{
    struct stat folder, workdir;
    return plan->workdir && stat(plan->workdir, &workdir) == 0 && stat(f->path, &folder) == 0 &&
           folder.st_dev == workdir.st_dev && folder.st_ino == workdir.st_ino;
}

/* A job that was told to work in the folder itself means the host's. */
static bool open_folder(struct folder *f, const struct run_plan *plan)
{
    return !is_workdir(plan, f) && (f->host = opendir(f->path));
}

static int cover_with_disk(const struct folder *f, const struct workspace *w, size_t index)
{
    char own[PATH_MAX + NAME_SIZE];
    snprintf(own, sizeof own, "%s/%zu", w->temporary, index);
    return mkdir(own, 0) < 0 || chmod(own, 01777) < 0 ? -1 : mount(own, f->path, NULL, MS_BIND, NULL);
}

static int close_folder(const struct folder *f, bool made, struct error *err)
{
    int result = made ? 0 : error_set(err, "cannot make its own %s: %s", f->path, strerror(errno));
    closedir(f->host);
    return result;
}

int private_folders_make(struct private_folders *p, const struct run_plan *plan, const struct workspace *w,
                         uid_t uid, struct error *err)
{
    for (size_t i = 0; i < plan->private_folders.n; i++) {
        struct folder f = {.path = plan->private_folders.items[i]};
        if (!open_folder(&f, plan))
            continue;
        if (close_folder(&f, cover_with_disk(&f, w, i) == 0 && show_host_entries(&f, plan, w, uid) == 0,
                         err) < 0)
            return -1;
        p->own_files += 1 + f.shown;
    }
    /* It fails where the host has no such folder, and then there is nothing to cover. */
    mount("mqueue", "/dev/mqueue", "mqueue", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
    struct folder shm = {.path = "/dev/shm"};
    if (!open_folder(&shm, plan))
        return 0;
    bool made = mount("shm", shm.path, "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") == 0 &&
                show_host_entries(&shm, plan, w, uid) == 0 &&
                (p->shm = open(shm.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0;
    return close_folder(&shm, made, err);
}
