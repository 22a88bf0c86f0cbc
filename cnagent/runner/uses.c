/* What runs use. It is read at the moment of the host's sample, since the two are set against each other. */
#include "cnagent/runner/state.h"
#include "common/os/clock.h"

struct use_tally {
    struct followed *run;
    uint64_t cpu_us, memory;
    uint64_t largest; /* The anonymous memory of one process. */
};

typedef VEC(struct use_tally) tally_list;

/* A sum over processes dips when one is reaped in the midst of the reading. */
static uint64_t cpu_since(struct followed *f, uint64_t total_us)
{
    uint64_t more_us = f->cpu_known ? less_or_zero(total_us, f->cpu_us) : 0;
    f->cpu_us = GREATER(f->cpu_us, total_us);
    f->cpu_known = true;
    return more_us;
}

static struct run_use use_of(const struct followed *f, uint64_t cpu_us, uint64_t memory)
{
    struct run_use use = {.used.of = {[RESOURCE_CPU] = cpu_us, [RESOURCE_MEMORY] = memory}};
    TEXT_COPY(use.name, f->name);
    return use;
}

void uses_note_ending(struct followed *f)
{
    uint64_t cpu_us = cpu_since(f, f->status.cpu_us);
    if (cpu_us && f->runner->sampled_ms)
        VEC_PUSH(&f->runner->leftover, use_of(f, cpu_us, 0));
}

static void read_cgroup(struct use_tally *t)
{
    char text[4096];
    const char *cgroup = t->run->status.cgroup;
    t->cpu_us = kernel_number(kernel_text(text, sizeof text, cgroup, "cpu.stat"), "usage_usec ");
    t->memory = cgroup_memory_used(cgroup);
}

static void add_process(void *context, const struct proc *process)
{
    VEC_EACH (t, (tally_list *)context) {
        if ((pid_t)t->run->status.supervisor == process->root) {
            t->cpu_us += process->cpu_us;
            uint64_t memory = process->pid == process->root ? 0 : proc_anonymous_memory(process);
            t->memory += memory;
            t->largest = GREATER(t->largest, memory);
        }
    }
}

static tally_list measure(struct runner *r)
{
    tally_list tallies = {0};
    pid_list roots = {0};
    size_t cursor = 0;
    for (struct followed *f; (f = map_next(&r->followed, &cursor));) {
        if (f->swept || !f->status.supervisor)
            continue;
        VEC_PUSH(&tallies, (struct use_tally){.run = f});
        if (f->status.cgroup[0])
            read_cgroup(&tallies.items[tallies.n - 1]);
        else
            VEC_PUSH(&roots, (pid_t)f->status.supervisor);
    }
    if (roots.n)
        proc_visit(&roots, &r->unrelated, add_process, &tallies);
    else
        VEC_FREE(&r->unrelated);
    VEC_FREE(&roots);
    return tallies;
}

/* The correction is a moment old. So it is too large if processes that shared pages have exited since, and
 * too small if a fork has just shared more. */
static uint64_t corrected_memory(const struct use_tally *t)
{
    const struct run_status *status = &t->run->status;
    uint64_t memory = (uint64_t)GREATER((int64_t)t->memory + status->memory_correction, (int64_t)t->largest);
    return status->memory_limit ? LESSER(memory, status->memory_limit) : memory;
}

const struct run_use *runner_uses(struct runner *r, size_t *n)
{
    r->uses.n = 0;
    VEC_EACH (use, &r->leftover)
        VEC_PUSH(&r->uses, *use);
    VEC_FREE(&r->leftover);
    tally_list tallies = measure(r);
    VEC_EACH (t, &tallies) {
        if (!t->run->status.cgroup[0])
            t->memory = corrected_memory(t);
        /* One that has died is started again at the pace of the samples. */
        if (t->run->status.port && !t->run->checker) {
            r->checkers_due = true;
            runner_wake(r);
        }
        VEC_PUSH(&r->uses, use_of(t->run, cpu_since(t->run, t->cpu_us), t->memory));
    }
    VEC_FREE(&tallies);
    int64_t now_ms = clock_boot_ms();
    VEC_EACH (use, &r->uses) {
        uint64_t *cpu = &use->used.of[RESOURCE_CPU];
        *cpu = r->sampled_ms ? *cpu / (uint64_t)GREATER(now_ms - r->sampled_ms, 1) : 0;
    }
    r->sampled_ms = now_ms;
    *n = r->uses.n;
    return r->uses.items;
}
