/* follow.h: follows a job to its end, with this process's stdin, stdout, stderr and signals. */
#pragma once

#include "client/commands/shared/ask.h"
#include "common/api/job/selection.h"

struct following {
    struct ticket ticket;
    bool output;
    struct selection selection;
    bool attached; /* The job waits for our reading, and gets our signals and stdin. */
    bool has_input, has_terminal;
    int64_t until_ms;                                       /* On the boot clock. */
    void (*progress)(void *context, const struct job *job); /* After each change. It may be NULL. */
    void *context;
};

/* For an attached job, from before it is submitted, so that none is lost. */
void follow_hold_signals(void);
/* The session is pinned to the job's scheduler. Returns whether it saw the job through, and then sets
 * `status` to the job's; a failure has been reported. With output it also says why the job ended, unless its
 * status says it all. */
bool follow_job(struct client *c, const struct following *how, int *status);
