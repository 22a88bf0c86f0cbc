#include "gnaggd/core/merger.h"

#include <math.h>

#include "common/base/rng.h"

/* Trial requests are even on a log scale, over so many octaves below the site's highest ceiling. */
enum { TRIALS = 512, OCTAVES = 6 };
#define TRIAL_AVAILABILITY 0.95

struct trial {
    size_t levels[RESOURCE_COUNT]; /* 0 for a resource that is not asked for. */
    uint32_t gpus;
};

/* The highest of these that a host, or any member of a group, could grant. */
struct reach {
    size_t levels[RESOURCE_COUNT];
    uint32_t gpus;
};

/* What groups say of one trial. */
struct estimate {
    double likely;
    int possible; /* How many groups' ceilings allow it. */
};

struct candidate {
    uint32_t id, before;
    size_t votes; /* For `before`, in a count that finds the majority. */
    uint64_t kind;
    size_t hosts, into; /* `into` is its own index until it is merged. */
    struct reach reach;
    double enough[TRIALS][RESOURCE_COUNT]; /* The members' shares of time with enough free, summed. */
    struct estimate estimates[TRIALS];
};

struct merger {
    struct trial trials[TRIALS];
    double fitting[TRIALS]; /* The hosts that fit, by their own histograms and ceilings. */
    struct estimate estimates[TRIALS];
    VEC(struct candidate) groups;
    size_t left;
    size_t *group_of_host, n_hosts;
    double margin;
    double *rises; /* For each pair, when it was last worked out. */
};

static struct reach reach_of(const struct member *member)
{
    struct reach reach = {.gpus = member->gpus};
    EACH_RESOURCE (r)
        reach.levels[r] = level_of(r, member->ceiling.of[r]);
    return reach;
}

static struct reach reach_of_both(struct reach a, const struct reach *b)
{
    EACH_RESOURCE (r)
        a.levels[r] = GREATER(a.levels[r], b->levels[r]);
    a.gpus = GREATER(a.gpus, b->gpus);
    return a;
}

static bool reaches(const struct reach *reach, const struct trial *t)
{
    EACH_RESOURCE (r)
        if (reach->levels[r] < t->levels[r])
            return false;
    return reach->gpus >= t->gpus;
}

/* The seed is fixed, so that chance does not change the groups. Every trial asks for CPU and memory, and one
 * in four for each other thing that the site has. */
static void draw_trials(struct merger *m, const struct member *members, size_t n)
{
    struct reach top = {0};
    for (size_t i = 0; i < n; i++)
        top = reach_of_both(reach_of(&members[i]), &top);
    struct rng rng = {1};
    for (struct trial *t = m->trials; t != m->trials + TRIALS; t++) {
        EACH_RESOURCE (r) {
            size_t level =
                less_or_zero(top.levels[r], rng_below(&rng, (uint64_t)OCTAVES * LEVELS_PER_OCTAVE));
            t->levels[r] = r <= RESOURCE_MEMORY || rng_below(&rng, 4) == 0 ? level : 0;
        }
        double share = rng_uniform(&rng);
        t->gpus = rng_below(&rng, 4) == 0 ? (uint32_t)ceil(share * top.gpus) : 0;
    }
}

static size_t group_for(struct merger *m, const struct grouping_host *host)
{
    size_t i = 0;
    while (i < m->groups.n && m->groups.items[i].id != host->group)
        i++;
    if (i == m->groups.n)
        VEC_PUSH(&m->groups, (struct candidate){.id = host->group, .kind = host->kind, .into = i});
    return i;
}

static void add_host(struct merger *m, struct candidate *g, const struct grouping_host *host,
                     const struct member *member, uint32_t before)
{
    double shares[RESOURCE_COUNT][LEVEL_COUNT];
    EACH_RESOURCE (r) {
        hist_shares(&host->hists[r], shares[r]);
        shares[r][0] = 1;
    }
    struct reach reach = reach_of(member);
    for (size_t i = 0; i < TRIALS; i++) {
        bool fits = reaches(&reach, &m->trials[i]);
        EACH_RESOURCE (r) {
            double share = shares[r][m->trials[i].levels[r]];
            g->enough[i][r] += share;
            fits &= share >= TRIAL_AVAILABILITY;
        }
        m->fitting[i] += fits;
    }
    g->reach = reach_of_both(g->reach, &reach);
    g->hosts++;
    g->before = g->votes ? g->before : before;
    g->votes = g->before == before ? g->votes + 1 : g->votes - 1;
}

/* As announcement_prospect() has it, for the two as one group. They may be the same. */
static struct estimate estimate_of(const struct merger *m, const struct candidate *a,
                                   const struct candidate *b, const struct reach *reach, size_t trial)
{
    if (!reaches(reach, &m->trials[trial]))
        return (struct estimate){0};
    double both = (double)(a->hosts + b->hosts), likely = a == b ? both / 2 : both;
    EACH_RESOURCE (r)
        likely *= group_chance((a->enough[trial][r] + b->enough[trial][r]) / (both * TRIAL_AVAILABILITY));
    return (struct estimate){likely, 1};
}

/* Adds the group's estimates to the site's, or with -1 takes them away. */
static void count(struct merger *m, struct candidate *g, int sign)
{
    for (size_t i = 0; i < TRIALS; i++) {
        g->estimates[i] = estimate_of(m, g, g, &g->reach, i);
        m->estimates[i].likely += sign * g->estimates[i].likely;
        m->estimates[i].possible += sign * g->estimates[i].possible;
    }
}

/* The first host that fits counts for most, and a hundred are hardly better than fifty. */
static double worth(double hosts)
{
    return hosts / (hosts + 1);
}

/* A site that no ceiling rules out, but that has no host, may be asked in vain. That counts as a host too. */
static double error_of(struct estimate e, double fitting)
{
    return fabs(worth(e.likely) - worth(fitting)) + (e.possible && fitting == 0 ? worth(1) : 0);
}

static double rise_of(const struct merger *m, const struct candidate *a, const struct candidate *b)
{
    if (a->kind != b->kind)
        return INFINITY;
    struct reach reach = reach_of_both(a->reach, &b->reach);
    double rise = 0;
    for (size_t i = 0; i < TRIALS; i++) {
        struct estimate after = estimate_of(m, a, b, &reach, i);
        after.likely += m->estimates[i].likely - a->estimates[i].likely - b->estimates[i].likely;
        after.possible += m->estimates[i].possible - a->estimates[i].possible - b->estimates[i].possible;
        rise += error_of(after, m->fitting[i]) - error_of(m->estimates[i], m->fitting[i]);
    }
    return rise / TRIALS - (a->before && a->before == b->before ? m->margin : 0);
}

static void update_rise(struct merger *m, size_t a, size_t b)
{
    const struct candidate *all = m->groups.items;
    bool both_left = all[a].into == a && all[b].into == b;
    m->rises[LESSER(a, b) * m->groups.n + GREATER(a, b)] =
        a != b && both_left ? rise_of(m, &all[a], &all[b]) : INFINITY;
}

struct merger *merger_create(const struct grouping_host *hosts, const struct member *members,
                             const uint32_t *before, size_t n, double margin)
{
    struct merger *m = alloc_array(1, sizeof *m);
    m->group_of_host = alloc_array(n, sizeof *m->group_of_host);
    m->n_hosts = n;
    m->margin = margin;
    draw_trials(m, members, n);
    for (size_t i = 0; i < n; i++) {
        m->group_of_host[i] = group_for(m, &hosts[i]);
        add_host(m, &m->groups.items[m->group_of_host[i]], &hosts[i], &members[i], before[i]);
    }
    VEC_EACH (g, &m->groups)
        count(m, g, 1);
    m->left = m->groups.n;
    m->rises = alloc_array(m->left * m->left, sizeof *m->rises);
    for (size_t a = 0; a < m->left; a++) {
        for (size_t b = a; b < m->left; b++) {
            m->rises[b * m->left + a] = INFINITY;
            update_rise(m, a, b);
        }
    }
    return m;
}

void merger_destroy(struct merger *m)
{
    VEC_FREE(&m->groups);
    free(m->group_of_host);
    free(m->rises);
    free(m);
}

size_t merger_groups(const struct merger *m)
{
    return m->left;
}

/* A merge changes other pairs' rises only a little, so just the lowest is worked out anew, until it stays the
 * lowest. */
static size_t cheapest_pair(struct merger *m)
{
    size_t n = m->groups.n;
    for (size_t checked = SIZE_MAX;;) {
        size_t lowest = 0;
        for (size_t i = 1; i < n * n; i++)
            lowest = m->rises[i] < m->rises[lowest] ? i : lowest;
        if (lowest == checked)
            return lowest;
        update_rise(m, lowest / n, lowest % n);
        checked = lowest;
    }
}

bool merger_step(struct merger *m, double most)
{
    size_t pair = cheapest_pair(m), to = pair / m->groups.n, from = pair % m->groups.n;
    if (m->rises[pair] >= most)
        return false;
    struct candidate *a = &m->groups.items[to], *b = &m->groups.items[from];
    count(m, a, -1);
    count(m, b, -1);
    for (size_t i = 0; i < TRIALS; i++)
        add_scaled(a->enough[i], b->enough[i], 1, RESOURCE_COUNT);
    a->before = a->hosts >= b->hosts ? a->before : b->before;
    a->hosts += b->hosts;
    a->reach = reach_of_both(a->reach, &b->reach);
    count(m, a, 1);
    VEC_EACH (g, &m->groups)
        g->into = g->into == from ? to : g->into;
    m->left--;
    for (size_t i = 0; i < m->groups.n; i++) {
        update_rise(m, i, to);
        update_rise(m, i, from);
    }
    return true;
}

size_t merger_labels(const struct merger *m, uint32_t *labels)
{
    for (size_t i = 0; i < m->n_hosts; i++)
        labels[i] = (uint32_t)m->groups.items[m->group_of_host[i]].into;
    return m->groups.n;
}
