/* The run's files, which ogive-job-files unpacks and packs. A job without inputs that leaves nothing needs
 * none. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/job/supervisor.h"
#include "cnagent/runner/proc.h"
#include "common/os/clock.h"

static int start_helper(struct supervisor *s, const char *task, struct files_report *failure)
{
    int ends[2];
    *failure = (struct files_report){0};
    int cause = pipe2(ends, O_CLOEXEC) < 0 ? errno : 0;
    if (!cause) {
        SCOPED_FREE char *program = program_beside_this(FILES_PROGRAM);
        char *arguments[] = {program, (char *)task, (char *)s->path, NULL};
        posix_spawn_file_actions_t files;
        posix_spawn_file_actions_init(&files);
        posix_spawn_file_actions_addopen(&files, LISTENER, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
        cause = posix_spawn(&s->helper.pid, program, &files, NULL, arguments, (char *[]){NULL});
        posix_spawn_file_actions_destroy(&files);
        close(ends[1]);
        s->helper.report = ends[0];
    }
    if (!cause)
        return 0;
    fd_close(&s->helper.report);
    s->helper.pid = 0;
    TEXT_COPY(failure->note, phrase_of("cannot start " FILES_PROGRAM ": %s", strerror(cause)).text);
    return -1;
}

/* Waits for it, unless it has been reaped. */
static struct files_report end_helper(struct supervisor *s, bool reaped)
{
    struct files_report report;
    if (read(s->helper.report, &report, sizeof report) != sizeof report)
        report = (struct files_report){.note = FILES_PROGRAM " was killed; it may have needed more --memory"};
    report.note[sizeof report.note - 1] = '\0';
    fd_close(&s->helper.report);
    if (!reaped)
        waitpid(s->helper.pid, NULL, 0);
    s->helper.pid = 0;
    return report;
}

static struct files_report run_helper(struct supervisor *s, const char *task)
{
    struct files_report failure;
    return start_helper(s, task, &failure) < 0 ? failure : end_helper(s, false);
}

/* Serves the agent meanwhile. Returns whether the run is still wanted. */
static bool await_unpacking(struct supervisor *s)
{
    for (;;) {
        int64_t now_ms = clock_boot_ms(), switch_ms;
        if (s->status.cause != CAUSE_NONE || now_ms >= s->deadline_ms)
            return false;
        kill(s->helper.pid, pauses_by_timetable(s, now_ms, &switch_ms) ? SIGSTOP : SIGCONT);
        struct pollfd at[] = {{s->helper.report, POLLIN, 0}, {s->agent < 0 ? LISTENER : s->agent, POLLIN, 0}};
        poll(at, LENGTH(at), (int)LESSER(LESSER(s->deadline_ms, switch_ms) - now_ms, MINUTE_MS));
        if (at[1].revents)
            (s->agent < 0 ? control_accept : control_receive)(s);
        else if (at[0].revents)
            return true;
    }
}

bool files_unpack(struct supervisor *s)
{
    struct files_report report;
    if (!files_plan_has_inputs(&s->plan.files))
        return true;
    bool wanted = true;
    if (start_helper(s, FILES_UNPACK, &report) == 0) {
        if (!(wanted = await_unpacking(s)))
            kill(s->helper.pid, SIGKILL);
        report = end_helper(s, false);
    }
    if (wanted && report.worked) {
        s->status.files.unpacking = false;
        runfile_update(s->folder, &s->status);
        return true;
    }
    SCOPED_FREE char *note = alloc_printf(UNPACKING_FAILED ": %s", report.note);
    s->status.files.damaged = report.damaged;
    run_status_fail(&s->status, !wanted || report.lacks_blob ? CAUSE_LAPSED : CAUSE_NOT_STARTED,
                    wanted ? note : "");
    return false;
}

void files_save(struct supervisor *s, const struct hash *stored)
{
    if (!s->helper.pid && s->kill_at_ms == NEVER && hash_equal(stored, &s->status.files.checkpoint.hash))
        start_helper(s, FILES_SAVE, &(struct files_report){0});
}

/* One that changed while it was read is not taken. The next may do better. */
void files_saved(struct supervisor *s)
{
    struct files_report report = end_helper(s, true);
    if (!report.worked || !report.root.size)
        return;
    s->status.files.checkpoint = report.root;
    s->owes_status = true;
    runfile_update(s->folder, &s->status);
}

static void add_note(struct run_status *status, const char *what, const char *why)
{
    SCOPED_FREE char *note = alloc_printf("%s%s%s%s", status->note, status->note[0] ? "; " : "", what, why);
    TEXT_COPY(status->note, note);
    text_make_plain(status->note);
}

static void save_last(struct supervisor *s)
{
    struct files_report report = run_helper(s, FILES_SAVE_LAST);
    if (!report.worked)
        add_note(&s->status, "its checkpoint could not be saved: ", report.note);
    else if (report.root.size)
        s->status.files.checkpoint = report.root;
}

static void pack_results(struct supervisor *s)
{
    struct run_status *status = &s->status;
    struct files_report report = run_helper(s, FILES_PACK);
    if (report.note[0])
        add_note(status, report.worked ? "" : "its results could not be kept: ", report.note);
    if (report.worked) {
        status->files.results = report.root;
        status->files.totals = report.totals;
    } else if (status->cause == CAUSE_OWN) {
        status->cause = CAUSE_UNSTORED;
        status->status = status->status ? status->status : STATUS_OWN_FAILURE;
    }
}

void files_collect(struct supervisor *s)
{
    struct run_status *status = &s->status;
    if (!files_plan_has_folder(&s->plan) || status->files.collected || status->files.unpacking ||
        status->cause == CAUSE_NOT_STARTED || status->cause == CAUSE_LAPSED ||
        workspace_work_is_empty(&s->plan))
        return;
    if (status->cause == CAUSE_OUT_OF_DISK) {
        add_note(status, "its files are not kept", "");
    } else {
        /* A loss of power may have left the checkpoint half written. */
        if (s->plan.files.checkpoint && status->boot_id == clock_boot_id())
            save_last(s);
        pack_results(s);
    }
    status->files.collected = true;
    runfile_update(s->folder, status);
}
