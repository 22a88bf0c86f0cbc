#include "cnagent/runner/job/sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel that runs may have Landlock though the headers that we were built with do not. */
#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset 444
#define SYS_landlock_restrict_self 446
#endif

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

static int show_host_entries(struct folder *f, const struct run_plan *plan, const struct sandbox *box)
{
    for (const struct dirent *e; (e = readdir(f->host));) {
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s/%s", f->path, e->d_name);
        if (text_equal(e->d_name, ".") || text_equal(e->d_name, "..") ||
            (f->shown >= SHOWN_MAX && !is_named(plan, &box->workspace, path)))
            continue;
        SCOPED_FD int entry = openat(dirfd(f->host), e->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        /* A folder that changes while it is listed can give a name twice. */
        if (entry >= 0 && show(f, entry, path, box->account.uid) < 0 && errno != EEXIST)
            return -1;
    }
    return 0;
}

/* A job that was told to work in the folder itself means the host's. */
static bool open_folder(struct folder *f, const struct run_plan *plan)
{
    struct stat folder, workdir;
    bool is_workdir = plan->workdir && stat(plan->workdir, &workdir) == 0 && stat(f->path, &folder) == 0 &&
                      folder.st_dev == workdir.st_dev && folder.st_ino == workdir.st_ino;
    return !is_workdir && (f->host = opendir(f->path));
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

/* Gives the job its own /tmp, /var/tmp and /dev/shm. What the host already has in them stays in view, since
 * people keep scripts and working folders there. What the job adds is its own, and ends with it. */
static int make_private_folders(struct sandbox *box, const struct run_plan *plan, struct error *err)
{
    for (size_t i = 0; i < plan->host.private_folders.n; i++) {
        struct folder f = {.path = plan->host.private_folders.items[i]};
        if (!open_folder(&f, plan))
            continue;
        if (close_folder(
                &f, cover_with_disk(&f, &box->workspace, i) == 0 && show_host_entries(&f, plan, box) == 0,
                err) < 0)
            return -1;
        box->own_files += 1 + f.shown;
    }
    /* It fails where the host has no such folder, and then there is nothing to cover. */
    mount("mqueue", "/dev/mqueue", "mqueue", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
    struct folder shm = {.path = "/dev/shm"};
    if (!open_folder(&shm, plan))
        return 0;
    bool made = mount("shm", shm.path, "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") == 0 &&
                show_host_entries(&shm, plan, box) == 0 &&
                (box->shm = open(shm.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0;
    return close_folder(&shm, made, err);
}

/* Scopes came with Linux 6.12, and older headers lack them. */
enum { SCOPE_SIGNAL = 1 << 1, ACCOUNTS_BYTES_MAX = 4 << 20 };

struct scoped_ruleset {
    uint64_t files, network, scopes;
};

int sandbox_write_setting(const char *path, const char *text)
{
    SCOPED_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text) ? 0 : -1;
}

pid_t sandbox_fork(const struct sandbox *box)
{
    if (box->isolation == ISOLATION_NONE)
        return fork();
    /* unshare() would put the supervisor's later children in the job's PID namespace too. */
    long flags = CLONE_NEWNS | CLONE_NEWIPC | (box->isolation == ISOLATION_FULL ? CLONE_NEWPID : 0) |
                 (box->shares_uid ? CLONE_NEWUSER : 0);
    return (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
}

/* The ids stay what they were. The job gives up the privileges that come with the namespace. */
static int map_ids(const struct job_account *a)
{
    if (sandbox_write_setting("/proc/self/setgroups", "deny") < 0 ||
        sandbox_write_setting("/proc/self/uid_map", phrase_of("%u %u 1", a->uid, a->uid).text) < 0)
        return -1;
    return sandbox_write_setting("/proc/self/gid_map", phrase_of("%u %u 1", a->gid, a->gid).text);
}

/* Its pids start at one that no other job on the host has. Programs name files and seed random numbers by
 * their pid, and the tasks of an array would otherwise all have the same. */
static int mount_proc(void)
{
    char host_pid[NAME_SIZE] = "";
    if (readlink("/proc/self", host_pid, sizeof host_pid - 1) < 0 ||
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return -1;
    sandbox_write_setting("/proc/sys/kernel/ns_last_pid",
                          phrase_of("%ld", strtol(host_pid, NULL, 10) - 1).text);
    return 0;
}

/* Leaves the process in a small filesystem that holds the covers, and is itself the cover of the runs. */
static int make_covers(const char *runs)
{
    char real[PATH_MAX];
    if (!realpath(runs, real) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount("ogive", real, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, "size=10m,mode=700") < 0 ||
        chdir(real) < 0)
        return -1;
    return mkdir("folder", 0) < 0 ? -1 : mknod("file", S_IFREG, 0);
}

static int bind_over(const char *from, const char *to)
{
    return mount(from, to, NULL, MS_BIND, NULL);
}

/* What cannot be reached needs no cover. */
static int cover(const char *path)
{
    struct stat facts;
    return stat(path, &facts) < 0 ? 0 : bind_over(S_ISDIR(facts.st_mode) ? "folder" : "file", path);
}

/* For jobs that share a uid: its scratch folder becomes the only one in the folder above. */
static int cover_other_scratch(const char *scratch)
{
    char parent[PATH_MAX];
    const char *name = strrchr(scratch, '/');
    snprintf(parent, sizeof parent, "%.*s", (int)(name - scratch), scratch);
    struct phrase own = phrase_of("scratch%s", name);
    if (mkdir("scratch", 0700) < 0 || mkdir(own.text, 0700) < 0 || bind_over(scratch, own.text) < 0)
        return -1;
    return mount("scratch", parent, NULL, MS_BIND | MS_REC, NULL);
}

static void add_line(const char *path, const char *copy, const char *line)
{
    SCOPED(buf_free) struct buf text = {0};
    struct error ignored;
    if (file_read(path, ACCOUNTS_BYTES_MAX, &text, &ignored) == 0) {
        buf_printf(&text, "%s%s", text.size && text.data[text.size - 1] != '\n' ? "\n" : "", line);
        if (file_write(copy, text.data, text.size, 0644, FILE_CACHED, &ignored) == 0)
            bind_over(copy, path);
    }
}

/* whoami, ssh and many others fail for a uid that has no name. */
static void name_account(const struct sandbox *box)
{
    const struct job_account *a = &box->account;
    SCOPED_FREE char *user =
        alloc_printf("%s:*:%u:%u:Ogive job:%s:/bin/sh\n", a->name, a->uid, a->gid,
                     strpbrk(box->workspace.home, ":\n") ? "/" : box->workspace.own_home);
    add_line("/etc/passwd", "passwd", user);
    add_line("/etc/group", "group", phrase_of("%s:*:%u:\n", a->name, a->gid).text);
}

static bool is_open_to_others(const word_list *paths)
{
    struct stat facts;
    VEC_EACH (path, paths)
        if (stat(*path, &facts) == 0 && facts.st_mode & S_IRWXO)
            return true;
    return false;
}

int sandbox_enter(const struct sandbox *box)
{
    if (box->isolation == ISOLATION_NONE)
        return 0;
    if ((box->shares_uid && map_ids(&box->account) < 0) || make_covers(box->runs) < 0)
        return -1;
    return box->isolation == ISOLATION_FULL ? mount_proc() : 0;
}

int sandbox_hide(struct sandbox *box, const struct run_plan *plan, struct sandbox_gaps *gaps,
                 struct error *err)
{
    bool none = box->isolation == ISOLATION_NONE;
    gaps->gpus = box->gpus.incomplete || (none && box->gpus.others.n);
    gaps->processes = box->isolation != ISOLATION_FULL;
    gaps->temporary = none;
    if (none) {
        gaps->files = box->shares_uid || is_open_to_others(&plan->host.hidden);
        return 0;
    }
    if (make_private_folders(box, plan, err) < 0)
        return -1;
    gaps->files = box->shares_uid && cover_other_scratch(box->workspace.home) < 0;
    if (box->account.assigned)
        name_account(box);
    gaps->gpus |= gpu_choice_hide(&box->gpus, "/dev") < 0;
    VEC_EACH (path, &plan->host.hidden)
        gaps->files |= cover(*path) < 0;
    return 0;
}

static int confine_signals(void)
{
    struct scoped_ruleset rules = {.scopes = SCOPE_SIGNAL};
    SCOPED_FD int ruleset = (int)syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0);
    return ruleset < 0 ? -1 : (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

static int drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return (int)syscall(SYS_capset, &header, none);
}

int sandbox_lock(const struct sandbox *box, struct sandbox_gaps *gaps, struct error *err)
{
    if (job_account_assume(&box->account, err) < 0)
        return -1;
    if (drop_capabilities() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_set(err, "cannot give up privileges: %s", strerror(errno));
    gaps->signals = box->shares_uid && confine_signals() < 0 && box->isolation != ISOLATION_FULL;
    return 0;
}
