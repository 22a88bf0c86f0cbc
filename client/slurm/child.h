/* child.h: Slurm's commands as child processes. They end if this process is killed. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/vec.h"

/* Owns its words. */
typedef VEC(char *) argument_list;

/* The words of a text in which spaces part them. */
argument_list arguments_of(const char *text);
void arguments_add(argument_list *words, const char *format, ...) PRINTF_LIKE(2);
void arguments_free(argument_list *words);

/* Zero is none. */
struct child {
    pid_t pid;
    int output; /* A file in memory. */
};

/* With `variables` (KEY=VALUE) it is the job, and has our stdin, stdout and stderr. With NULL it has no
 * input, and its output is kept. */
int child_start(struct child *c, const argument_list *words, const argument_list *variables,
                struct error *err);
/* Whether it has just ended, and then its status as a shell gives it. `output` may be NULL. */
bool child_ended(struct child *c, int *status, struct buf *output);
/* Waits for one of these held signals. Returns it, or 0 for a child's end and when the time is up. */
int child_await(const sigset_t *signals, int64_t until_ms, siginfo_t *info);
/* Asks it to end, and waits a moment before insisting. */
void child_stop(struct child *c);
