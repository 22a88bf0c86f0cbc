#include "sim/world/cpu.h"

#include <math.h>

#include "sim/world/world.h"

struct contender {
    const void *user;
    double wants, weight;
};

typedef VEC(struct contender) contender_list;

static double threads_for(uint64_t millicores)
{
    return fmax(ceil((double)millicores / 1000), 1);
}

static void add_holder(contender_list *all, const struct cgroup_use *holder)
{
    uint64_t wants = holder->used.of[RESOURCE_CPU];
    VEC_PUSH(all, (struct contender){holder, (double)wants, threads_for(wants)});
}

static contender_list holders_of(const struct machine *m)
{
    contender_list all = {0};
    add_holder(&all, &m->plan.holder);
    for (size_t i = 0; i < m->plan.n_more_holders; i++)
        add_holder(&all, &m->plan.more_holders[i]);
    return all;
}

/* A job in a cgroup has one weight however many threads it runs, and a quota. */
static contender_list jobs_of(const struct machine *m)
{
    contender_list all = {0};
    VEC_EACH (each, &m->processes) {
        const struct process *p = *each;
        uint64_t wants = process_is_paused(p, m->world->now_ms) ? 0 : p->uses.of[RESOURCE_CPU];
        if (m->plan.jobs_have_cgroups && p->limits.of[RESOURCE_CPU])
            wants = LESSER(wants, p->limits.of[RESOURCE_CPU]);
        if (process_end_ms(p) > m->world->now_ms)
            VEC_PUSH(&all, (struct contender){p, (double)wants,
                                              m->plan.jobs_have_cgroups ? 1 : threads_for(wants)});
    }
    return all;
}

static int by_wants_for_weight(const void *left, const void *right)
{
    const struct contender *a = left, *b = right;
    return COMPARE(a->wants / a->weight, b->wants / b->weight);
}

/* Takes what they get out of `left`, and returns the user's part. It frees the list. */
static double share(contender_list *all, double *left, const void *user)
{
    double weight = 0, users = 0;
    VEC_SORT(all, by_wants_for_weight);
    VEC_EACH (c, all)
        weight += c->weight;
    VEC_EACH (c, all) {
        double got = fmin(c->wants, *left * c->weight / weight);
        users += c->user == user ? got : 0;
        *left -= got;
        weight -= c->weight;
    }
    VEC_FREE(all);
    return users;
}

/* With 0 threads, the user is left as it is. */
static uint64_t share_all(const struct machine *m, const void *user, double threads)
{
    const struct host_plan *plan = &m->plan;
    double own = plan->load ? plan->load(plan->context, RESOURCE_CPU, m->world->now_ms) : 0;
    double left = (double)plan->size.of[RESOURCE_CPU] * (isnan(own) ? 1 : fmax(1 - own, 0)), got = 0;
    contender_list tiers[] = {holders_of(m), jobs_of(m)};
    for (size_t tier = 0; tier < LENGTH(tiers); tier++) {
        VEC_EACH (c, &tiers[tier]) {
            if (threads > 0 && c->user == user) {
                c->wants = INFINITY;
                c->weight = tier && plan->jobs_have_cgroups ? 1 : fmax(c->weight, threads);
            }
        }
        got += share(&tiers[tier], &left, user);
    }
    return (uint64_t)llround(got);
}

uint64_t cpu_used_by(const struct machine *m, const void *user)
{
    return share_all(m, user, 0);
}

uint64_t cpu_open_to(const struct machine *m, const void *user, uint64_t millicores)
{
    return share_all(m, user, threads_for(millicores));
}
