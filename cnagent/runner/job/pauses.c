/* Pauses and resumes a job: by the last timetable that an agent gave, and while it is over its CPU. */
#include <signal.h>
#include <string.h>

#include "cnagent/runner/job/supervisor.h"

/* A pause is repeated, for a process that was just starting a group of its own, or has been resumed. */
enum { FIRST_REPEAT_MS = 50, REPEAT_MS = 1000 };

void pauses_start(struct supervisor *s)
{
    VEC_EACH (word, &s->plan.switches)
        if (s->pauses.table.n < EDF_SWITCHES_MAX)
            s->pauses.table.switch_at[s->pauses.table.n++] = strtoll(*word, NULL, 10);
}

void pauses_replace(struct supervisor *s, struct bytes switches)
{
    struct timetable *table = &s->pauses.table;
    table->n = LESSER(switches.size / sizeof *table->switch_at, EDF_SWITCHES_MAX);
    memcpy(table->switch_at, switches.data, table->n * sizeof *table->switch_at);
}

bool pauses_by_timetable(const struct supervisor *s, int64_t now_ms, int64_t *next_ms)
{
    const struct timetable *table = &s->pauses.table;
    size_t past = 0;
    while (past < table->n && table->switch_at[past] <= now_ms)
        past++;
    *next_ms = past < table->n ? table->switch_at[past] : NEVER;
    return past % 2;
}

int64_t pauses_apply(struct supervisor *s, int64_t now_ms)
{
    struct pauses *t = &s->pauses;
    if (s->status.phase != RUN_RUNNING)
        return NEVER;
    int64_t next_ms;
    bool paused = pauses_by_timetable(s, now_ms, &next_ms) || s->tree.report->meter.over_cpu;
    if (paused != t->paused || (paused && now_ms >= t->repeat_ms)) {
        tree_signal(&s->tree, paused ? SIGSTOP : SIGCONT, TO_ALL);
        t->repeat_ms = now_ms + (t->paused ? REPEAT_MS : FIRST_REPEAT_MS);
        t->paused = paused;
    }
    return paused ? LESSER(next_ms, t->repeat_ms) : next_ms;
}
