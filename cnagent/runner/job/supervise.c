/* The supervisor's loop: from the start of the command until the last of its processes is gone. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/job/supervisor.h"
#include "cnagent/runner/job/usage.h"
#include "cnagent/runner/proc.h"
#include "common/os/clock.h"

enum { KILL_AGAIN_MS = 50, INIT_PATIENCE_MS = 1000, FOLDER_CHECK_MS = 2000, REAPED_AT_ONCE = 256 };
enum {
    AT_AGENT,
    AT_SIGNALS,
    AT_TIMER,
    AT_LAUNCH,
    AT_INIT,
    AT_INPUT,
    AT_MEMORY,
    AT_OUTPUTS,
    AT_COUNT = AT_OUTPUTS + 2
};

static void begin_stop(struct supervisor *s, bool at_once)
{
    int64_t now_ms = clock_boot_ms();
    if (at_once) {
        s->kill_at_ms = now_ms;
    } else if (s->kill_at_ms == NEVER) {
        s->kill_at_ms = now_ms + STOP_GRACE_MS;
        tree_signal(&s->tree, SIGTERM, TO_ALL);
        tree_signal(&s->tree, SIGCONT, TO_ALL);
    }
}

/* Its first process may have outlived the ones that were killed, and not have noticed. */
static void fail_if_overrun(struct run_status *status)
{
    if ((status->cause == CAUSE_OUT_OF_MEMORY || status->cause == CAUSE_OUT_OF_DISK) && !status->status)
        status->status = STATUS_SIGNALLED + SIGKILL;
}

void supervisor_stop(struct supervisor *s, enum cause cause, bool at_once, const char *note)
{
    bool overrun = cause == CAUSE_OUT_OF_MEMORY || cause == CAUSE_OUT_OF_DISK;
    bool cuts_short = s->status.cause == CAUSE_OWN && (overrun || leftovers_are_running(s));
    if (s->status.cause == CAUSE_NONE || cuts_short) {
        s->status.cause = cause;
        TEXT_COPY(s->status.note, note);
    }
    begin_stop(s, at_once);
}

/* A scheduler counts on a job's end soon after its lease's. A second stop can only shorten the first. */
void supervisor_stop_as_asked(struct supervisor *s, const struct run_request *request)
{
    bool is_first = s->kill_at_ms == NEVER;
    supervisor_stop(s, request->cause, request->at_once, "");
    int64_t now_ms = clock_boot_ms();
    if (is_first && !request->at_once)
        s->kill_at_ms =
            GREATER(s->kill_at_ms, LESSER(now_ms + request->grace_ms, s->deadline_ms + STOP_GRACE_MS));
    else if (request->cause == CAUSE_EVICTED)
        s->kill_at_ms = LESSER(s->kill_at_ms, now_ms + STOP_GRACE_MS);
}

static void on_launched(struct supervisor *s)
{
    fd_close(&s->tree.launching);
    if (s->tree.report->failure || s->tree.report->wants_retry)
        return;
    tree_launched(&s->tree);
    limits_declare(s);
    s->status.phase = RUN_RUNNING;
    s->owes_status = true;
    runfile_update(s->folder, &s->status);
}

static void on_exit_of_command(struct supervisor *s, int how)
{
    const struct init_report *report = s->tree.report;
    if (s->tree.command_ended)
        return;
    s->tree.command_ended = true;
    if (s->tree.launching >= 0)
        on_launched(s);
    if (report->failure && s->status.cause == CAUSE_NONE) {
        run_status_fail(&s->status, CAUSE_NOT_STARTED, report->why.text);
        s->status.status = report->failure;
        return;
    }
    s->status.signal = WIFSIGNALED(how) ? (uint32_t)WTERMSIG(how) : 0;
    s->status.status = WIFSIGNALED(how) ? STATUS_SIGNALLED + s->status.signal : (uint32_t)WEXITSTATUS(how);
    limits_check_cgroup(s);
    if (s->status.cause == CAUSE_NONE) {
        s->status.cause = CAUSE_OWN;
        leftovers_begin(s, clock_boot_ms());
    }
}

static void on_news_of_init(struct supervisor *s)
{
    tree_receive(&s->tree);
    limits_check_meter(s);
    if (s->tree.report->exited)
        on_exit_of_command(s, s->tree.report->how);
}

static void on_exit_of_init(struct supervisor *s, int how)
{
    struct error err;
    s->tree.init = 0;
    if (s->tree.report->wants_retry && s->status.cause == CAUSE_NONE) {
        if (tree_retry(&s->tree, &err) < 0)
            run_status_fail(&s->status, CAUSE_NOT_STARTED, err.text);
        return;
    }
    on_news_of_init(s);
    /* If it was killed, so was the command. */
    on_exit_of_command(s, how);
    limits_check_cgroup(s);
    fail_if_overrun(&s->status);
}

/* Returns whether any process is left. */
static bool reap(struct supervisor *s)
{
    int how;
    pid_t pid = 0;
    for (int i = 0; i < REAPED_AT_ONCE && (pid = waitpid(-1, &how, WNOHANG | __WALL)) > 0; i++) {
        if (pid == s->tree.init) {
            on_exit_of_init(s, how);
        } else if (pid == s->helper.pid) {
            files_saved(s);
        } else if (pid == s->unit.helper) {
            s->unit.helper = 0;
            s->unit.stale |= how != 0;
        }
    }
    /* A flood of orphans must not keep the loop from its deadline. */
    if (pid > 0)
        raise(SIGCHLD);
    if (pid == 0 && !s->tree.init)
        begin_stop(s, true);
    return pid >= 0;
}

static bool on_signals(struct supervisor *s, int signals)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) > 0 && info.ssi_signo == SIGTERM)
        supervisor_stop(s, CAUSE_LOST, false, "the host is shutting down, or its operator stopped the job");
    return reap(s);
}

/* Its init goes last, since only that can collect the command's status and the CPU time of the rest. */
static void kill_job(struct supervisor *s, int64_t now_ms)
{
    if (!s->kills_since_ms)
        s->kills_since_ms = now_ms;
    s->kill_at_ms = now_ms + KILL_AGAIN_MS;
    if (s->tree.init && now_ms - s->kills_since_ms < INIT_PATIENCE_MS) {
        tree_signal(&s->tree, SIGKILL, TO_ALL);
        return;
    }
    SCOPED(vec_free) proc_list left = proc_descendants(NULL);
    VEC_EACH (process, &left)
        kill(process->pid, SIGKILL);
}

/* Without its folder no agent can reach it, to cancel it or to read its output. */
static int64_t check_folder(struct supervisor *s, int64_t now_ms)
{
    struct stat facts;
    if (now_ms >= s->folder_check_ms) {
        s->folder_check_ms = now_ms + FOLDER_CHECK_MS;
        if (fstat(s->folder, &facts) == 0 && !facts.st_nlink)
            supervisor_stop(s, CAUSE_LOST, false, "its record was removed");
    }
    return s->folder_check_ms;
}

/* For a job that is not being stopped. */
static int64_t check_job(struct supervisor *s, int64_t now_ms)
{
    const int64_t due_ms[] = {limits_apply(s, now_ms), pauses_apply(s, now_ms), leftovers_end(s, now_ms),
                              check_folder(s, now_ms)};
    int64_t next_ms = s->deadline_ms;
    for (size_t i = 0; i < LENGTH(due_ms); i++)
        next_ms = LESSER(next_ms, due_ms[i]);
    return next_ms;
}

/* Returns when there is more to do. */
static int64_t run_timers(struct supervisor *s)
{
    int64_t now_ms = clock_boot_ms(), retry_ms = streams_retry(s, now_ms);
    if (s->kill_at_ms == NEVER && now_ms >= s->deadline_ms)
        supervisor_stop(s, CAUSE_LEASE_ENDED, false, "");
    if (now_ms >= s->kill_at_ms)
        kill_job(s, now_ms);
    int64_t job_ms = s->kill_at_ms == NEVER ? check_job(s, now_ms) : NEVER;
    return LESSER(LESSER(job_ms, retry_ms), s->kill_at_ms);
}

static void set_timer(int timer, int64_t at_ms)
{
    struct itimerspec when = {0};
    if (at_ms != NEVER)
        when.it_value = (struct timespec){at_ms / SECOND_MS, at_ms % SECOND_MS * 1000000};
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL);
}

/* Returns whether any process is left. */
static bool poll_once(struct supervisor *s, int signals, int timer)
{
    set_timer(timer, run_timers(s));
    control_send(s);
    bool backed_up = s->agent >= 0 && s->owes_status;
    struct pollfd at[AT_COUNT] = {
        [AT_AGENT] = {s->agent < 0 ? LISTENER : s->agent, (short)(POLLIN | (backed_up ? POLLOUT : 0)), 0},
        [AT_SIGNALS] = {signals, POLLIN, 0},
        [AT_TIMER] = {timer, POLLIN, 0},
        [AT_LAUNCH] = {s->tree.launching, POLLIN, 0},
        [AT_INIT] = {s->tree.channel, POLLIN, 0},
        [AT_INPUT] = {s->job_input.pipe, s->job_input.waiting.size ? POLLOUT : 0, 0},
        [AT_MEMORY] = {s->unit.events, POLLPRI, 0},
    };
    for (enum stream i = 0; i < STREAM_COUNT; i++)
        at[AT_OUTPUTS + i] = (struct pollfd){spool_room(&s->spools[i]) ? s->outputs[i] : -1, POLLIN, 0};
    if (poll(at, AT_COUNT, -1) < 0) {
        clock_pause(KILL_AGAIN_MS);
        return reap(s);
    }
    if (at[AT_LAUNCH].revents)
        on_launched(s);
    for (enum stream i = 0; i < STREAM_COUNT; i++)
        if (at[AT_OUTPUTS + i].revents)
            streams_collect(s, i);
    if (at[AT_INPUT].revents)
        (at[AT_INPUT].revents & (POLLERR | POLLHUP) ? streams_close_input : streams_push_input)(s);
    if (at[AT_INIT].revents)
        on_news_of_init(s);
    if (at[AT_MEMORY].revents)
        limits_check_cgroup(s);
    if (at[AT_SIGNALS].revents && !on_signals(s, signals))
        return false;
    if (at[AT_AGENT].revents)
        (s->agent < 0 ? control_accept : control_receive)(s);
    return true;
}

static int begin(struct supervisor *s, struct error *err)
{
    s->status.phase = RUN_STARTING;
    s->status.supervisor = (uint32_t)getpid();
    s->status.input_closed = !s->plan.has_input;
    s->kill_at_ms = NEVER;
    uint64_t spare = disk_kept_for_state(disk_room(s->folder).total);
    for (enum stream i = 0; i < STREAM_COUNT; i++)
        s->spools[i] = (struct spool){.folder = s->folder,
                                      .stream = i,
                                      .cap = s->plan.host.output_cap,
                                      .attached = s->plan.attached,
                                      .spare = spare,
                                      .waits = true};
    limits_find_cgroup(s);
    pauses_start(s);
    if (runfile_update(s->folder, &s->status) < 0)
        return error_set(err, "cannot record its start: %s", strerror(errno));
    s->tree.duties = limits_meter_duties(s);
    return tree_prepare(&s->tree, &s->plan, s->path, &s->job_input.pipe, s->outputs, err);
}

static void run_to_end(struct supervisor *s, int signals, int timer)
{
    if (s->agent < 0)
        control_accept(s);
    while (poll_once(s, signals, timer))
        continue;
    streams_finish(s);
    s->status.cpu_us = limits_cpu_used_us(s);
    s->status.peak_memory = limits_peak_memory(s);
    control_send(s);
}

void supervise(struct supervisor *s)
{
    s->deadline_ms = (int64_t)s->plan.deadline_ms;
    if (clock_boot_ms() >= s->deadline_ms) {
        run_status_fail(&s->status, CAUSE_LAPSED, "");
        return;
    }
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    int signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    int timer = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
    struct error err;
    if (signals < 0 || timer < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
        error_format(&err, "cannot supervise it: %s", strerror(errno));
    } else if (begin(s, &err) == 0) {
        if (!files_unpack(s))
            return;
        if (tree_start(&s->tree, &err) == 0) {
            run_to_end(s, signals, timer);
            return;
        }
    }
    run_status_fail(&s->status, CAUSE_NOT_STARTED, err.text);
}
