/* Ends the processes that outlive a job's command. Some are filters, such as the tee of `exec > >(tee log)`,
 * and still hold the end of its output. So the others go first, and the filters end with their input. */
#include <signal.h>

#include "cnagent/runner/job/supervisor.h"

enum { GRACE_MS = 1000, FILTER_PATIENCE_MS = 60000 };

static const struct {
    int64_t after_ms;
    int signal;
} steps[] = {{GRACE_MS, SIGTERM}, {GRACE_MS, SIGCONT}, {GRACE_MS + STOP_GRACE_MS, SIGKILL}};

void leftovers_begin(struct supervisor *s, int64_t now_ms)
{
    s->leftovers = (struct leftovers){.since_ms = now_ms, .cutoff_ms = now_ms + FILTER_PATIENCE_MS};
}

bool leftovers_are_running(const struct supervisor *s)
{
    return s->leftovers.steps && s->kill_at_ms == NEVER;
}

/* The time in which a filter waits for the job's reader, or is paused, does not count against it. */
static bool is_held_back(struct supervisor *s, int64_t now_ms)
{
    struct leftovers *l = &s->leftovers;
    if (l->held_since_ms)
        l->cutoff_ms += now_ms - l->held_since_ms;
    bool held =
        s->pauses.paused || !spool_room(&s->spools[STREAM_OUT]) || !spool_room(&s->spools[STREAM_ERR]);
    l->held_since_ms = held ? now_ms : 0;
    return held;
}

int64_t leftovers_end(struct supervisor *s, int64_t now_ms)
{
    struct leftovers *l = &s->leftovers;
    if (!l->since_ms)
        return NEVER;
    bool held = is_held_back(s, now_ms);
    for (; l->steps < LENGTH(steps); l->steps++) {
        if (now_ms < l->since_ms + steps[l->steps].after_ms)
            return l->since_ms + steps[l->steps].after_ms;
        tree_signal(&s->tree, steps[l->steps].signal, TO_NON_FILTERS);
    }
    if (now_ms >= l->cutoff_ms)
        supervisor_stop(s, CAUSE_OWN, false,
                        "a process that read from it was stopped a minute later, so output may be missing");
    return held ? NEVER : l->cutoff_ms;
}
