#include "client/commands/local/stop.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "client/lib/local/process.h"
#include "common/os/clock.h"

enum { GRACE_MS = 10000 };

struct target {
    pid_t pid;
    uint64_t start_time;
};

typedef VEC(struct target) target_list;

static bool lives(const struct target *t)
{
    return t->start_time && process_start_time(t->pid) == t->start_time;
}

static int signal_all(const target_list *targets, int number, struct error *err)
{
    for (size_t i = targets->n; i-- > 0;) {
        const struct target *t = &targets->items[i];
        if (lives(t) && kill(t->pid, number) < 0 && errno != ESRCH)
            return error_set(err, "cannot stop process %d: %s", t->pid, strerror(errno));
    }
    return 0;
}

/* The targets that still run stay in the list. */
static void await(target_list *targets)
{
    for (int64_t until_ms = clock_boot_ms() + GRACE_MS; targets->n && clock_boot_ms() < until_ms;) {
        clock_pause(5 + (int64_t)targets->n / 10);
        for (size_t i = targets->n; i-- > 0;) {
            if (!lives(&targets->items[i])) {
                VEC_REMOVE(targets, i);
                until_ms = clock_boot_ms() + GRACE_MS;
            }
        }
    }
}

static int stop_targets(target_list *targets, struct error *err)
{
    /* A suspended process acts on SIGTERM only once it goes on. SIGCONT goes first, since it would cancel the
     * stop that a leak checker asks for at exit, and leave that waiting. */
    if (signal_all(targets, SIGCONT, err) < 0 || signal_all(targets, SIGTERM, err) < 0)
        return -1;
    await(targets);
    int killed = (int)targets->n;
    if (signal_all(targets, SIGKILL, err) < 0)
        return -1;
    await(targets);
    return targets->n ? error_set(err, "process %d is still there after SIGKILL", targets->items[0].pid)
                      : killed;
}

int stop_processes(const pid_list *pids, struct error *err)
{
    SCOPED(vec_free) target_list targets = {0};
    VEC_EACH (pid, pids)
        VEC_PUSH(&targets, (struct target){*pid, process_start_time(*pid)});
    return stop_targets(&targets, err);
}
