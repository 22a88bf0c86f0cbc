/* What only this machine can tell: whether a daemon takes its config, whether it runs, and what confines
 * jobs. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/commands/doctor/checks.h"
#include "client/lib/local/process.h"
#include "common/os/clock.h"
#include "common/os/connection.h"
#include "common/os/file.h"
#include "common/tree/path.h"

/* Returns whether it passed, with what it printed in `said`. */
static bool run_own_check(const char *program, const char *config, struct buf *said)
{
    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC) < 0) {
        buf_printf(said, "cannot run %s: %s", program, strerror(errno));
        return false;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    const char *argv[] = {program, "--check-config", "--config", config, NULL};
    pid_t pid;
    int cause = posix_spawn(&pid, program, &actions, NULL, (char **)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char part[512];
    for (ssize_t got; (got = read(ends[0], part, sizeof part)) > 0;)
        buf_append(said, part, (size_t)got);
    close(ends[0]);
    if (cause)
        buf_printf(said, "cannot run %s: %s", program, strerror(cause));
    else
        waitpid(pid, &status, 0);
    return status == 0;
}

void check_daemon_config(struct findings *f, const struct checked_config *p)
{
    struct path program;
    struct error err;
    if (process_find_program(p->program, &program, &err) < 0) {
        found_trouble(f, "config", GRADE_FAILED,
                      phrase_of("install ogive-%s, or remove its config", p->program).text, "%s", err.text);
        return;
    }
    SCOPED(buf_free) struct buf said = {0};
    if (run_own_check(program.text, p->file.path, &said))
        found_well(f, "config", "%s", p->file.path);
    else
        found_trouble(f, "config", GRADE_FAILED,
                      phrase_of("correct it; '%s --help' lists the keys", p->program).text, "%.*s",
                      (int)strcspn(buf_text(&said), "\n"), buf_text(&said));
}

/* By reading, as to try the lock could keep a starting daemon from taking it. */
static bool is_locked(const char *path)
{
    struct stat file;
    SCOPED(buf_free) struct buf locks = {0};
    return stat(path, &file) == 0 && file_read("/proc/locks", 64 * MIB, &locks, &(struct error){0}) == 0 &&
           strstr(buf_text(&locks), phrase_of(":%ju 0 EOF", (uintmax_t)file.st_ino).text);
}

static bool is_listening(struct address at)
{
    if (text_equal(at.host, "0.0.0.0") || text_equal(at.host, "::"))
        TEXT_COPY(at.host, "127.0.0.1");
    struct connection *c = connection_open(&at, NULL, clock_boot_ms() + 10 * SECOND_MS, &(struct error){0});
    bool listening = c;
    connection_close(c);
    return listening;
}

void check_running(struct findings *f, const struct checked_config *p)
{
    bool listens = p->role != ROLE_HOST;
    struct phrase at = address_format(&p->listen);
    const char *sign = listens ? "listens on" : "holds", *place = listens ? at.text : p->state_dir;
    SCOPED_FREE char *advice =
        alloc_printf("run 'systemctl start %s', and 'journalctl -u %s' says why it stopped; without a unit, "
                     "run: %s --config %s",
                     p->program, p->program, p->program, path_show_for_shell(p->file.path).text);
    if (listens ? is_listening(p->listen) : is_locked(p->state_dir))
        found_well(f, "running", "it %s %s", sign, place);
    else
        found_trouble(f, "running", GRADE_FAILED, advice, "nothing %s %s", sign, place);
}

static bool has_word(const char *words, const char *word)
{
    for (size_t length; *(words += strspn(words, " \n")); words += length)
        if ((length = strcspn(words, " \n")) == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    return false;
}

void check_cgroups(struct findings *f, const char *root, bool runs_jobs)
{
    SCOPED(buf_free) struct buf text = {0};
    bool unified = file_read(path_of("%s/sys/fs/cgroup/cgroup.controllers", root).text, MIB, &text,
                             &(struct error){0}) == 0;
    const char *lacking = !has_word(buf_text(&text), "cpu")      ? "cpu"
                          : !has_word(buf_text(&text), "memory") ? "memory"
                                                                 : NULL;
    if (!runs_jobs)
        found_well(f, "cgroups", "jobs are off, and measuring needs none");
    else if (!unified)
        found_trouble(f, "cgroups", GRADE_WARNING, "boot with systemd.unified_cgroup_hierarchy=1",
                      "/sys/fs/cgroup is not cgroup v2, so jobs' limits may not be enforced");
    else if (lacking)
        found_trouble(f, "cgroups", GRADE_WARNING,
                      "take cgroup_disable off the kernel's command line, or delegate it to this container",
                      "the %s controller is missing, so that limit is not enforced", lacking);
    else if (!file_exists(path_of("%s/run/systemd/system", root).text))
        found_trouble(f, "cgroups", GRADE_WARNING,
                      "run the agent from its unit, on a machine that boots with systemd",
                      "systemd is not running, so jobs get no units, limits or sandbox");
    else
        found_well(f, "cgroups", "systemd and cgroup v2, with the cpu and memory controllers");
}
