#include "common/method/deadline/edf.h"

#include <assert.h>
#include <string.h>

void edf_copy(struct edf *to, const struct edf *from)
{
    memcpy(to, from, offsetof(struct edf, tasks) + from->n * sizeof *from->tasks);
}

size_t edf_add(struct edf *s, struct edf_task task)
{
    assert(s->n < EDF_TASKS_MAX);
    size_t i = s->n++;
    for (; i > 0 && s->tasks[i - 1].due_at > task.due_at; i--)
        s->tasks[i] = s->tasks[i - 1];
    s->tasks[i] = task;
    return i;
}

struct moment {
    uint64_t running; /* A bit for each task. */
    uint64_t spare;   /* 0 while a task waits. */
    int64_t until_at;
};

static struct moment moment_of(const struct edf *s)
{
    struct moment m = {0, s->capacity, NEVER};
    for (size_t i = 0; i < s->n; i++) {
        const struct edf_task *task = &s->tasks[i];
        if (!task->left_ms)
            continue;
        if (task->ready_at > s->now_at) {
            m.until_at = LESSER(m.until_at, task->ready_at);
        } else if (task->cpu <= m.spare) {
            m.running |= UINT64_C(1) << i;
            m.spare -= task->cpu;
            m.until_at = LESSER(m.until_at, s->now_at + task->left_ms);
        } else {
            m.spare = 0;
        }
    }
    return m;
}

static void pass(struct edf *s, uint64_t running, int64_t until_at)
{
    for (; running; running &= running - 1) {
        struct edf_task *task = &s->tasks[__builtin_ctzll(running)];
        task->left_ms -= until_at - s->now_at;
        if (!task->left_ms)
            task->finished_at = until_at;
    }
    s->now_at = until_at;
}

void edf_advance(struct edf *s, int64_t until_at)
{
    while (s->now_at < until_at) {
        struct moment m = moment_of(s);
        if (m.until_at == NEVER && until_at == NEVER)
            return;
        pass(s, m.running, LESSER(m.until_at, until_at));
    }
}

void edf_drop_finished(struct edf *s)
{
    size_t kept = 0;
    for (size_t i = 0; i < s->n; i++)
        if (s->tasks[i].left_ms)
            s->tasks[kept++] = s->tasks[i];
    s->n = kept;
}

bool edf_is_feasible(const struct edf *s)
{
    struct edf end;
    edf_copy(&end, s);
    edf_drop_finished(&end);
    edf_advance(&end, NEVER);
    for (size_t i = 0; i < end.n; i++)
        if (end.tasks[i].left_ms || end.tasks[i].finished_at > end.tasks[i].due_at)
            return false;
    return true;
}

/* Hands the spare cores to tasks that may have overrun. */
static void add_overruns(const struct edf *s, struct moment *m)
{
    for (int late = 0; late < 2; late++) {
        for (size_t i = 0; i < s->n; i++) {
            const struct edf_task *task = &s->tasks[i];
            if (task->left_ms || (task->due_at <= s->now_at) != late)
                continue;
            if (!late)
                m->until_at = LESSER(m->until_at, task->due_at);
            if (task->cpu <= m->spare) {
                m->running |= UINT64_C(1) << i;
                m->spare -= task->cpu;
            }
        }
    }
}

void edf_timetable(const struct edf *s, size_t index, struct timetable *out)
{
    struct edf plan;
    edf_copy(&plan, s);
    out->n = 0;
    for (;;) {
        struct moment m = moment_of(&plan);
        uint64_t in_time = m.running;
        add_overruns(&plan, &m);
        bool paused = !(m.running >> index & 1) && plan.tasks[index].ready_at <= plan.now_at;
        if (paused != out->n % 2)
            out->switch_at[out->n++] = plan.now_at;
        if (m.until_at == NEVER)
            return;
        pass(&plan, in_time, m.until_at);
    }
}
