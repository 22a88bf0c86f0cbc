#include "client/commands/job/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/os/args.h"
#include "common/os/clock.h"

#define LARGE_BYTES (64 * MIB)

enum { QUIET_MS = 500, REDRAW_MS = 200, TROUBLE_MS = 3000, STEPS = 10, REMARKS_MAX = 20 };

static void clear_line(struct progress *p)
{
    if (p->on_line)
        fputs("\r\033[K", stderr);
    p->on_line = false;
}

static void tell_trouble(struct progress *p, const char *trouble, int64_t now_ms)
{
    p->trouble_ms = !trouble ? 0 : p->trouble_ms ? p->trouble_ms : now_ms;
    p->told_trouble &= trouble != NULL;
    if (!trouble || p->told_trouble || now_ms - p->trouble_ms < TROUBLE_MS)
        return;
    clear_line(p);
    complain(STATUS_DONE, "%s; trying again for a minute", trouble);
    p->told_trouble = true;
}

/* A terminal gets one line that changes, and a file a line for each tenth. */
void progress_show(struct progress *p, const char *trouble)
{
    int64_t now_ms = clock_boot_ms();
    p->started_ms = p->started_ms ? p->started_ms : now_ms;
    tell_trouble(p, trouble, now_ms);
    uint64_t done = LESSER(p->done, p->total), step = p->total ? STEPS * done / p->total : 0;
    bool large = p->total >= LARGE_BYTES, next_step = large && step != p->shown_step && done < p->total;
    if (!next_step && (!p->total || now_ms - p->started_ms < QUIET_MS || now_ms - p->shown_ms < REDRAW_MS))
        return;
    bool terminal = isatty(STDERR_FILENO);
    if (!terminal && !next_step)
        return;
    uint64_t per_s = done * SECOND_MS / (uint64_t)GREATER(now_ms - p->started_ms, 1);
    fprintf(stderr, "%sogive: %s: %s of %s (%" PRIu64 "%%), %s/s%s", terminal ? "\r" : "", p->verb,
            format_bytes(done).text, format_bytes(p->total).text, 100 * done / p->total,
            format_bytes(per_s).text, terminal ? "\033[K" : "\n");
    p->shown_ms = now_ms;
    p->shown_step = step;
    p->on_line = terminal;
}

void progress_remark(void *progress, const char *sentence)
{
    struct progress *p = progress;
    clear_line(p);
    if (p->remarks++ < REMARKS_MAX)
        complain(STATUS_DONE, "%s", sentence);
}

bool progress_end(struct progress *p)
{
    clear_line(p);
    if (p->remarks > REMARKS_MAX)
        complain(STATUS_DONE, "and %" PRIu64 " more like these", p->remarks - REMARKS_MAX);
    p->remarks = 0;
    return p->shown_ms;
}
