#include "cnagent/runner/uses.h"

#include "common/os/clock.h"

struct use_tally {
    struct followed *run;
    uint64_t cpu_us, memory;
    uint64_t largest; /* The anonymous memory of one process. */
    bool runnable;
};

typedef VEC(struct use_tally) tally_list;

static void add_process(void *context, const struct proc *process)
{
    VEC_EACH (t, (tally_list *)context) {
        if ((pid_t)t->run->status.supervisor == process->root) {
            t->cpu_us += process->cpu_us;
            t->runnable |= process->runnable && process->pid != process->root;
            uint64_t memory = process->pid == process->root ? 0 : proc_anonymous_memory(process);
            t->memory += memory;
            t->largest = GREATER(t->largest, memory);
        }
    }
}

/* The correction is a moment old. So it is too large if processes that shared pages have exited since, and
 * too small if a fork has just shared more. */
static uint64_t corrected_memory(const struct use_tally *t)
{
    const struct run_status *status = &t->run->status;
    uint64_t memory = (uint64_t)GREATER((int64_t)t->memory + status->memory_correction, (int64_t)t->largest);
    return status->memory_limit ? LESSER(memory, status->memory_limit) : memory;
}

void uses_sample(struct run_uses *u, struct follower *all)
{
    u->last.n = 0;
    for (size_t i = 0; u->sampled_ms && i < all->ended.n; i++)
        VEC_PUSH(&u->last, all->ended.items[i]);
    VEC_FREE(&all->ended);
    SCOPED(vec_free) tally_list tallies = {0};
    SCOPED(vec_free) pid_list roots = {0};
    size_t cursor = 0;
    for (struct followed *f; (f = map_next(&all->runs, &cursor));) {
        const char *cgroup = f->status.cgroup;
        if (f->swept || !f->status.supervisor)
            continue;
        if (cgroup[0]) {
            VEC_PUSH(&u->last, follow_use(f, cgroup_cpu_used_us(cgroup), cgroup_memory_used(cgroup)));
            u->last.items[u->last.n - 1].runnable = cgroup_waits_for_cpu(cgroup);
        } else {
            VEC_PUSH(&tallies, (struct use_tally){.run = f});
            VEC_PUSH(&roots, (pid_t)f->status.supervisor);
        }
        follow_check(f); /* A checker that has died is started again at the pace of the samples. */
    }
    if (roots.n)
        proc_visit(&roots, &u->unrelated, add_process, &tallies);
    else
        VEC_FREE(&u->unrelated);
    VEC_EACH (t, &tallies) {
        VEC_PUSH(&u->last, follow_use(t->run, t->cpu_us, corrected_memory(t)));
        u->last.items[u->last.n - 1].runnable = t->runnable;
    }
    int64_t now_ms = clock_boot_ms();
    VEC_EACH (use, &u->last) {
        uint64_t *cpu = &use->used.of[RESOURCE_CPU];
        *cpu = u->sampled_ms ? *cpu / (uint64_t)GREATER(now_ms - u->sampled_ms, 1) : 0;
    }
    u->sampled_ms = now_ms;
}
