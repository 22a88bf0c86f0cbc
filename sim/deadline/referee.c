/* Each host runs its tasks as its runner would, on the CPU that it really has. When that is too little, all
 * that run slow down alike. A task that has used up its time goes last, and is killed at its deadline. */
#include <math.h>

#include "sim/deadline/scene.h"

#define DONE_MS 1e-6

struct process {
    const struct scene_task *task;
    int64_t ready_at, due_at, allowed_ms;
    double needed_ms;
    bool runs, starved;
};

struct machine {
    const struct scene *scene;
    const struct scene_host *host;
    VEC(struct process) processes; /* By deadline. */
    uint64_t capacity;
    int64_t now_at;
    struct load_sum used; /* Milliseconds of the whole host. */
    struct method_score *method_score;
};

static uint64_t pick_runners(struct machine *m)
{
    uint64_t taken = 0;
    bool waits = false;
    VEC_EACH (p, &m->processes) {
        bool wants = p->allowed_ms > 0 && p->ready_at <= m->now_at;
        waits |= wants && taken + p->task->cpu > m->capacity;
        p->runs = wants && !waits;
        taken += p->runs ? p->task->cpu : 0;
    }
    VEC_EACH (p, &m->processes) {
        if (p->allowed_ms <= 0 && !waits && taken + p->task->cpu <= m->capacity) {
            p->runs = true;
            taken += p->task->cpu;
        }
    }
    return taken;
}

static void reap(struct machine *m)
{
    for (size_t i = m->processes.n; i-- > 0;) {
        const struct process *p = &m->processes.items[i];
        bool missed = p->needed_ms > DONE_MS && p->due_at <= m->now_at;
        m->method_score->missed += missed;
        m->method_score->missed_within_quote += missed && !p->starved;
        if (missed || p->needed_ms <= DONE_MS)
            VEC_REMOVE(&m->processes, i);
    }
}

static void step(struct machine *m, int64_t until_at)
{
    const struct scene *s = m->scene;
    double taken = (double)pick_runners(m), pace = 1;
    if (s->slot_ms) {
        double free =
            (double)amount_from_slot(series_at(m->host->free, s->first_slot + m->now_at / s->slot_ms));
        pace = taken > free ? free / taken : 1;
        until_at = LESSER(until_at, (m->now_at / s->slot_ms + 1) * s->slot_ms);
    }
    VEC_EACH (p, &m->processes) {
        until_at = LESSER(until_at, p->ready_at > m->now_at ? LESSER(p->ready_at, p->due_at) : p->due_at);
        if (p->runs && p->allowed_ms > 0)
            until_at = LESSER(until_at, m->now_at + p->allowed_ms);
        if (p->runs && pace > 0)
            until_at = LESSER(until_at, m->now_at + (int64_t)ceil(p->needed_ms / pace));
    }
    int64_t span_ms = until_at - m->now_at;
    m->used.cpu += taken * pace * (double)span_ms / (double)m->host->cpu;
    VEC_EACH (p, &m->processes) {
        m->used.memory += (double)p->task->memory * (double)span_ms / (double)m->host->memory;
        p->allowed_ms -= p->runs ? span_ms : 0;
        p->needed_ms -= p->runs ? pace * (double)span_ms : 0;
        p->starved |= p->runs && pace < 1;
    }
    m->now_at = until_at;
    reap(m);
}

static void start(struct machine *m, const struct admitted *a)
{
    const struct scene_task *task = &m->scene->tasks.items[a->task];
    while (m->processes.n && m->now_at < task->arrives_at)
        step(m, task->arrives_at);
    m->now_at = task->arrives_at;
    m->capacity = a->capacity;
    double needed_ms = (double)task->work_ms * 1000 / (double)task->cpu / m->host->speed;
    struct process fresh = {task, a->ready_at, task->arrives_at + task->deadline_ms, a->run_ms,
                            .needed_ms = needed_ms};
    VEC_PUSH(&m->processes, fresh);
    for (struct process *p = &m->processes.items[m->processes.n - 1];
         p > m->processes.items && p[-1].due_at > fresh.due_at; p--) {
        p[0] = p[-1];
        p[-1] = fresh;
    }
    /* A real host goes on counting the memory of a task that overruns. Its plan here cannot know of one. */
    uint64_t memory = 0;
    VEC_EACH (p, &m->processes)
        memory += p->allowed_ms > 0 ? p->task->memory : 0;
    m->method_score->overbooked += memory > m->host->memory;
}

static size_t links_overbooked(const struct scene *s, const struct episode *e)
{
    size_t times = 0;
    SCOPED(vec_free) VEC(const struct reserved *) live = {0};
    VEC_EACH (r, &e->reserved) {
        uint64_t taken = 0;
        VEC_PUSH(&live, r);
        for (size_t i = live.n; i-- > 0;) {
            if (live.items[i]->until_at <= r->from_at)
                VEC_REMOVE(&live, i);
            else if (live.items[i]->edge == r->edge)
                taken += live.items[i]->width;
        }
        times += taken > s->topology.edges.items[r->edge].free;
    }
    return times;
}

struct method_score referee_rule(const struct scene *s, const struct episode *e)
{
    size_t n = s->topology.nodes.n;
    struct method_score method_score = {.unscheduled = s->tasks.n - e->admitted.n,
                                        .overbooked = links_overbooked(s, e)};
    SCOPED_FREE struct machine *machines = alloc_array(n, sizeof *machines);
    for (size_t i = 0; i < n; i++)
        machines[i] = (struct machine){.scene = s, .host = &s->hosts[i], .method_score = &method_score};
    VEC_EACH (a, &e->admitted)
        start(&machines[a->host], a);
    int64_t end_at = 1;
    struct load_sum mean = {0};
    for (struct machine *m = machines; m != machines + n; m++) {
        while (m->processes.n)
            step(m, NEVER);
        VEC_FREE(&m->processes);
        end_at = GREATER(end_at, m->now_at);
        mean =
            (struct load_sum){mean.cpu + m->used.cpu / (double)n, mean.memory + m->used.memory / (double)n};
    }
    for (const struct machine *m = machines; m != machines + n; m++)
        method_score.phi += pow((m->used.cpu - mean.cpu) / (double)end_at, 2) +
                            pow((m->used.memory - mean.memory) / (double)end_at, 2);
    return method_score;
}
