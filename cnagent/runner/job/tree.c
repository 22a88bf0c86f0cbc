#include "cnagent/runner/job/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "cnagent/runner/job/init.h"

int tree_start(struct job_tree *t, struct error *err)
{
    int launching[2], channel[2];
    *t->report = (struct init_report){
        .meter = {.cpu_limit = t->report->meter.cpu_limit, .memory_limit = t->report->meter.memory_limit}};
    if (pipe2(launching, O_CLOEXEC) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, channel) < 0)
        return error_set(err, "cannot make its pipes: %s", strerror(errno));
    pid_t pid;
    /* A host that is only short of processes or memory is no reason to run it in the open. */
    while ((pid = sandbox_fork(&t->sandbox)) < 0 && errno != EAGAIN && errno != ENOMEM &&
           t->sandbox.isolation != ISOLATION_NONE)
        t->sandbox.isolation++;
    if (pid < 0)
        return error_set(err, "cannot make its process: %s", strerror(errno));
    t->channel = channel[pid == 0];
    if (pid == 0)
        init_run(t);
    close(launching[1]);
    close(channel[1]);
    t->init = pid;
    t->launching = launching[0];
    return 0;
}

/* The job owns the pipe, or it could not open /dev/stdout. */
static int make_pipe(struct job_tree *t, int fd, int *ours)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    t->stdio[fd] = ends[fd != STDIN_FILENO];
    *ours = ends[fd == STDIN_FILENO];
    return fchown(*ours, t->sandbox.account.uid, (gid_t)-1) < 0 ? -1 : fcntl(*ours, F_SETFL, O_NONBLOCK);
}

static int make_pipes(struct job_tree *t, int *input, int outputs[STREAM_COUNT])
{
    if (make_pipe(t, STDOUT_FILENO, &outputs[STREAM_OUT]) < 0 ||
        make_pipe(t, STDERR_FILENO, &outputs[STREAM_ERR]) < 0)
        return -1;
    return t->plan->has_input ? make_pipe(t, STDIN_FILENO, input)
                              : (t->stdio[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC));
}

/* All that the job writes comes as its stdout. */
static int make_terminal(struct job_tree *t, int *input, int outputs[STREAM_COUNT])
{
    int ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (ours < 0 || unlockpt(ours) < 0)
        return -1;
    for (size_t fd = 0; fd < LENGTH(t->stdio); fd++)
        if ((t->stdio[fd] = ioctl(ours, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
            return -1;
    struct termios modes;
    if (fchown(t->stdio[0], t->sandbox.account.uid, (gid_t)-1) < 0 || fchmod(t->stdio[0], 0600) < 0 ||
        tcgetattr(ours, &modes) < 0)
        return -1;
    modes.c_iflag |= IUTF8;
    tcsetattr(ours, TCSANOW, &modes);
    tree_resize_terminal(ours, t->plan->terminal);
    outputs[STREAM_OUT] = ours;
    outputs[STREAM_ERR] = -1;
    return *input = fcntl(ours, F_DUPFD_CLOEXEC, 0);
}

void tree_resize_terminal(int terminal, struct window_size size)
{
    ioctl(terminal, TIOCSWINSZ, &(struct winsize){(uint16_t)size.rows, (uint16_t)size.columns, 0, 0});
}

void tree_await_end(int folder)
{
    SCOPED_FD int lock = openat(folder, RUN_FILE, O_RDONLY | O_CLOEXEC);
    flock(lock, LOCK_EX);
}

int tree_prepare(struct job_tree *t, const struct run_plan *plan, const char *folder, int *input,
                 int outputs[STREAM_COUNT], struct error *err)
{
    struct sandbox *box = &t->sandbox;
    t->plan = plan;
    box->runs = alloc_printf("%s/..", folder);
    box->shares_uid = geteuid() != 0;
    box->shm = t->channel = -1;
    box->own_files = files_plan_has_folder(plan) ? WORKSPACE_FOLDERS : 0;
    if (job_account_find(plan, box->runs, &box->account, err) < 0 ||
        workspace_make(&box->workspace, plan, &box->account, err) < 0)
        return -1;
    nvidia_devices_make("");
    gpu_choice_make(&box->gpus, plan->host.probe_root, &plan->host.gpus, plan->gpu_mask);
    SCOPED_FREE char *run_file = alloc_printf("%s/" RUN_FILE, folder);
    t->lock = open(run_file, O_RDONLY | O_CLOEXEC);
    flock(t->lock, LOCK_EX);
    *input = -1;
    t->report = mmap(NULL, sizeof *t->report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (t->report == MAP_FAILED || (plan->terminal.rows ? make_terminal : make_pipes)(t, input, outputs) < 0)
        return error_set(err, "cannot make its %s: %s", plan->terminal.rows ? "terminal" : "pipes",
                         strerror(errno));
    t->report->meter.cpu_limit = plan->amounts.of[RESOURCE_CPU];
    t->report->meter.memory_limit = plan->amounts.of[RESOURCE_MEMORY];
    return 0;
}

int tree_retry(struct job_tree *t, struct error *err)
{
    fd_close(&t->launching);
    fd_close(&t->channel);
    t->sandbox.isolation++;
    return tree_start(t, err);
}

void tree_launched(struct job_tree *t)
{
    for (size_t i = 0; i < LENGTH(t->stdio); i++)
        close(t->stdio[i]);
}

enum signal_scope signal_scope_of(int number)
{
    static const int for_all[] = {SIGINT, SIGTERM, SIGHUP, SIGKILL, SIGSTOP, SIGCONT};
    for (size_t i = 0; i < LENGTH(for_all); i++)
        if (number == for_all[i])
            return TO_ALL;
    return TO_HANDLERS;
}

void tree_signal(const struct job_tree *t, int number, enum signal_scope to)
{
    if (t->channel >= 0)
        send(t->channel, &(struct init_request){number, to}, sizeof(struct init_request), MSG_NOSIGNAL);
}

void tree_receive(struct job_tree *t)
{
    char byte;
    if (t->channel >= 0 && recv(t->channel, &byte, 1, 0) == 0)
        fd_close(&t->channel);
}
