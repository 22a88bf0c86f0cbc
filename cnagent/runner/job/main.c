/* ogive-job: the supervisor of one run. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cnagent/runner/job/supervisor.h"
#include "cnagent/runner/job/workspace.h"
#include "common/os/clock.h"

static bool has_listener(void)
{
    int listens = 0;
    return getsockopt(LISTENER, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens}) == 0 &&
           listens;
}

static void sync_run(const struct supervisor *s)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        spool_sync(&s->spools[stream]);
    static const char *const names[] = {RUN_FILE, ".", ".."};
    for (size_t i = 0; i < LENGTH(names); i++) {
        SCOPED_FD int fd = openat(s->folder, names[i], O_RDONLY | O_CLOEXEC);
        fsync(fd);
    }
}

/* An agent stores the ending that it is told, so the disk is waited for only where it has the only copy. */
static void finish(struct supervisor *s)
{
    s->status.phase = RUN_OVER;
    s->status.input_closed = true;
    runfile_update(s->folder, &s->status);
    files_collect(s);
    workspace_remove(&s->plan);
    s->status.phase = RUN_TIDY;
    runfile_update(s->folder, &s->status);
    if (s->agent < 0)
        control_accept(s);
    s->owes_status = true;
    control_send(s);
    bool has_log = !s->plan.attached && (s->status.sizes[STREAM_OUT] || s->status.sizes[STREAM_ERR]);
    if (s->owes_status || has_log)
        sync_run(s);
}

/* For a run whose supervisor is gone. Its init has seen that, and is ending its processes. */
static void record_loss(struct supervisor *s)
{
    tree_await_end(s->folder);
    if (s->status.phase < RUN_OVER && s->status.files.unpacking && s->status.boot_id == clock_boot_id())
        run_status_fail(&s->status, CAUSE_LAPSED, "");
    else if (s->status.phase < RUN_OVER)
        run_status_fail(&s->status, CAUSE_LOST,
                        s->status.boot_id == clock_boot_id() ? "its supervisor was killed"
                                                             : "the host was restarted");
}

int main(int argc, char **argv)
{
    bool runs = argc == 3 && text_equal(argv[1], "run"), sweeps = argc == 3 && text_equal(argv[1], "sweep");
    if ((!runs && !sweeps) || !has_listener()) {
        fputs(SUPERVISOR_PROGRAM " " OGIVE_VERSION ": supervises one job. Only cnagent starts it.\n", stderr);
        return STATUS_USAGE;
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    fd_close_from(STDERR_FILENO + 1);
    fcntl(LISTENER, F_SETFL, O_NONBLOCK);
    umask(022);

    static struct supervisor s;
    struct error err = {"cannot open it"};
    s = (struct supervisor){.path = argv[2], .agent = -1, .helper.report = -1};
    if (chdir("/") < 0 || (s.folder = open(s.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        runfile_read(s.folder, &s.status, &s.plan, &err) < 0) {
        fprintf(stderr, SUPERVISOR_PROGRAM ": %s: %s\n", s.path, err.text);
        return STATUS_FAILED;
    }
    if (sweeps)
        record_loss(&s);
    else if (s.status.phase == RUN_PLANNED)
        supervise(&s);
    else
        return STATUS_FAILED;
    finish(&s);
    return STATUS_DONE;
}
