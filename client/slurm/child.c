#include "client/slurm/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/os/clock.h"

enum { OUTPUT_MAX = 64 << 20, STOP_PAUSE_MS = 10, STOP_PAUSES = 100 };

void arguments_add(argument_list *words, const char *format, ...)
{
    char *word;
    va_list args;
    va_start(args, format);
    if (vasprintf(&word, format, args) < 0)
        abort();
    va_end(args);
    VEC_PUSH(words, word);
}

argument_list arguments_of(const char *text)
{
    argument_list words = {0};
    for (size_t n; (n = strcspn(text, " ")); text += n + (text[n] == ' '))
        arguments_add(&words, "%.*s", (int)n, text);
    return words;
}

void arguments_free(argument_list *words)
{
    VEC_EACH (word, words)
        free(*word);
    VEC_FREE(words);
}

/* The user's settings for reading Slurm's answers must not hide rows from us, or change their form. */
static void clear_display_settings(void)
{
    static const char *const names[] = {"SINFO_PARTITION", "SINFO_FORMAT",    "SQUEUE_ACCOUNT",
                                        "SQUEUE_FORMAT2",  "SQUEUE_LICENSES", "SQUEUE_PARTITION",
                                        "SQUEUE_QOS"};
    for (size_t i = 0; i < LENGTH(names); i++)
        unsetenv(names[i]);
    setenv("SLURM_TIME_FORMAT", "%s", 1);
}

/* Returns only when it fails, with the cause in errno. */
static void become(char **argv, const argument_list *variables, int output, pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 ||
        getppid() != parent)
        return;
    if (variables) {
        VEC_EACH (pair, variables)
            putenv(*pair);
    } else {
        clear_display_settings();
        /* Out of the terminal's group, since Ctrl-C is meant for the job. */
        int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
        if (setpgid(0, 0) < 0 || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
            dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0)
            return;
    }
    execvp(argv[0], argv);
}

/* Returns 0 once the program runs, or else an errno. */
static int launch(struct child *c, char **argv, const argument_list *variables)
{
    int report[2], cause = 0;
    if (pipe2(report, O_CLOEXEC) < 0)
        return errno;
    pid_t parent = getpid();
    c->pid = fork();
    if (c->pid == 0) {
        become(argv, variables, c->output, parent);
        cause = errno;
        _exit(write(report[1], &cause, sizeof cause) < 0 ? 126 : 127);
    }
    cause = c->pid < 0 ? errno : 0;
    close(report[1]);
    if (c->pid > 0 && read(report[0], &cause, sizeof cause) > 0)
        waitpid(c->pid, NULL, 0);
    close(report[0]);
    return cause;
}

int child_start(struct child *c, const argument_list *words, const argument_list *variables,
                struct error *err)
{
    char **argv = alloc_array(words->n + 1, sizeof *argv);
    memcpy(argv, words->items, words->n * sizeof *argv);
    c->output = memfd_create("output", MFD_CLOEXEC);
    int cause = c->output < 0 ? errno : launch(c, argv, variables);
    free(argv);
    if (!cause)
        return 0;
    if (c->output >= 0)
        close(c->output);
    *c = (struct child){0};
    return error_set(err, "cannot run %s: %s", words->items[0],
                     cause == ENOENT ? "it is not on the PATH" : strerror(cause));
}

static void read_output(int fd, struct buf *output)
{
    char chunk[4096];
    ssize_t n;
    while (output->size < OUTPUT_MAX && (n = pread(fd, chunk, sizeof chunk, (off_t)output->size)) > 0)
        buf_append(output, chunk, (size_t)n);
}

bool child_ended(struct child *c, int *status, struct buf *output)
{
    int how;
    if (!c->pid || waitpid(c->pid, &how, WNOHANG) != c->pid)
        return false;
    *status = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
    if (output)
        read_output(c->output, output);
    close(c->output);
    *c = (struct child){0};
    return true;
}

int child_await(const sigset_t *signals, int64_t until_ms, siginfo_t *info)
{
    /* This timeout stops while the machine is suspended, but the lease's time runs on. */
    int64_t ms = LESSER(GREATER(until_ms - clock_boot_ms(), 0), MINUTE_MS);
    int number = sigtimedwait(signals, info, &(struct timespec){ms / 1000, ms % 1000 * 1000000});
    return number > 0 && number != SIGCHLD ? number : 0;
}

void child_stop(struct child *c)
{
    int status;
    for (int i = 0; c->pid && !child_ended(c, &status, NULL) && i < 2 * STOP_PAUSES; i++) {
        if (i % STOP_PAUSES == 0)
            kill(c->pid, i ? SIGKILL : SIGTERM);
        clock_pause(STOP_PAUSE_MS);
    }
}
