#include "client/lib/local/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/os/clock.h"
#include "common/os/file.h"

enum { SETTLE_MS = 2000, STAT_START_TIME = 22, TCP_STATE = 4, TCP_INODE = 10 };

static bool is_program(const char *folder, size_t length, const char *name, struct path *out)
{
    struct path candidate = path_of("%.*s/%s", (int)length, folder, name), resolved;
    if (!length || access(candidate.text, X_OK) < 0)
        return false;
    /* The daemon starts in another folder. */
    *out = candidate.text[0] != '/' && realpath(candidate.text, resolved.text) ? resolved : candidate;
    return true;
}

int process_find_program(const char *name, struct path *out, struct error *err)
{
    struct path self;
    const char *beside = realpath("/proc/self/exe", self.text) ? dirname(self.text) : "";
    if (is_program(beside, strlen(beside), name, out))
        return 0;
    for (const char *at = getenv("PATH"); at && *at; at += strspn(at, ":")) {
        size_t length = strcspn(at, ":");
        if (is_program(at, length, name, out))
            return 0;
        at += length;
    }
    return error_set(err, "cannot find %s beside ogive or on PATH", name);
}

/* posix_spawn() can change the folder and close the other descriptors only from glibc 2.34. */
static _Noreturn void become_daemon(const char *program, const char *config, int log)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    fd_close_from(STDERR_FILENO + 1);
    /* A service manager that waits for us must not hear from the daemons. */
    unsetenv("NOTIFY_SOCKET");
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) == STDIN_FILENO && chdir("/") == 0)
        execl(program, program, "--config", config, NULL);
    perror(program);
    _exit(EXIT_FAILURE);
}

pid_t process_spawn(const char *program, const char *config, const char *log, struct error *err)
{
    SCOPED_FD int output = open(log, O_WRONLY | O_CREAT | O_APPEND, 0644);
    pid_t pid = output < 0 ? -1 : fork();
    if (pid == 0)
        become_daemon(program, config, output);
    return pid < 0 ? error_set(err, "cannot start %s with the log %s: %s", program, log, strerror(errno))
                   : pid;
}

/* Empty if it cannot be read. */
static struct buf contents_of(const char *path)
{
    struct buf text = {0};
    struct error ignored;
    file_read(path, MIB, &text, &ignored);
    return text;
}

pid_t process_recorded(const char *pid_file)
{
    SCOPED(buf_free) struct buf text = contents_of(pid_file);
    long pid = strtol(buf_text(&text), NULL, 10);
    return pid > 0 && pid <= INT_MAX ? (pid_t)pid : 0;
}

static bool is_locked(const char *path)
{
    SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    return flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

static bool was_killed(pid_t pid)
{
    SCOPED(buf_free) struct buf status = contents_of(phrase_of("/proc/%d/status", pid).text);
    const char *pending = strstr(buf_text(&status), "\nShdPnd:");
    return pending && (strtoull(pending + strlen("\nShdPnd:"), NULL, 16) >> (SIGKILL - 1) & 1);
}

/* The lock is held for a moment before the pid is written, and for a moment after a SIGKILL. */
pid_t process_holding(const char *pid_file)
{
    for (int64_t until_ms = clock_boot_ms() + SETTLE_MS; is_locked(pid_file); clock_pause(2)) {
        pid_t pid = process_recorded(pid_file);
        if ((pid && !was_killed(pid) && process_start_time(pid)) || clock_boot_ms() >= until_ms)
            return pid;
    }
    return 0;
}

/* The first is field 1. */
static const char *field(const char *line, int number)
{
    line += strspn(line, " ");
    while (--number > 0) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}

uint64_t process_start_time(pid_t pid)
{
    SCOPED(buf_free) struct buf stat = contents_of(phrase_of("/proc/%d/stat", pid).text);
    /* The name, which is field 2, may hold anything. */
    const char *rest = strrchr(buf_text(&stat), ')');
    bool ended = !rest || *field(rest, 2) == 'Z' || *field(rest, 2) == 'X';
    return ended ? 0 : strtoull(field(rest, STAT_START_TIME - 1), NULL, 10) + 1;
}

/* Appends "socket:[INODE]" for each. */
static void list_sockets(pid_t pid, struct buf *out)
{
    DIR *dir = opendir(phrase_of("/proc/%d/fd", pid).text);
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        char target[NAME_SIZE] = "";
        if (readlinkat(dirfd(dir), entry->d_name, target, sizeof target - 1) > 0 &&
            strstr(target, "socket:["))
            buf_printf(out, "%s", target);
    }
    closedir(dir);
}

static bool has_listener(const char *table, const char *sockets)
{
    FILE *in = fopen(table, "re");
    if (!in)
        return false;
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof line, in))
        found = strncmp(field(line, TCP_STATE), "0A ", 3) == 0 &&
                strstr(sockets, phrase_of("[%llu]", strtoull(field(line, TCP_INODE), NULL, 10)).text);
    fclose(in);
    return found;
}

/* Connecting would not tell whose socket it is. */
bool process_listens(pid_t pid)
{
    SCOPED(buf_free) struct buf sockets = {0};
    list_sockets(pid, &sockets);
    return sockets.size &&
           (has_listener("/proc/net/tcp", sockets.data) || has_listener("/proc/net/tcp6", sockets.data));
}
