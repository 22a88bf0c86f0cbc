#include "common/daemon/summary/types.h"

#include <math.h>

#include "common/daemon/summary/sums.h"

/* The share of an announcement that types may take. */
enum { BUDGET_PARTS = 4 };

/* Figures are compared in steps of 1%, so that rounding in the sums does not change which are merged. */
#define STEPS_PER_LOG 100

static int64_t in_steps(double speed, double watts)
{
    return llround(STEPS_PER_LOG * log(GREATER(speed, FIGURE_LEAST) / GREATER(watts, FIGURE_LEAST)));
}

struct candidate {
    struct hardware_type type;
    int64_t cores, gpus, idle; /* Work for a watt: of busy cores, of busy accelerators, and of idle hosts. */
};

static struct candidate candidate_of(const struct hardware_type *t)
{
    const struct totals *p = &t->totals;
    return (struct candidate){*t, in_steps(p->speed, p->busy_watts),
                              in_steps(p->gpu_speed, p->gpu_busy_watts),
                              in_steps(p->speed + p->gpu_speed, p->idle_watts + p->gpu_idle_watts)};
}

/* Like types come to lie side by side. */
static int by_likeness(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = text_compare_natural(a->type.gpu_type, b->type.gpu_type);
    order = order ? order : COMPARE(a->gpus, b->gpus);
    order = order ? order : COMPARE(a->cores, b->cores);
    order = order ? order : text_compare_natural(a->type.name, b->type.name);
    return order ? order : COMPARE(a->idle, b->idle);
}

/* 0 only for the same model. NEVER for different accelerators, which requests ask for by name. */
static int64_t distance(const struct candidate *a, const struct candidate *b)
{
    if (!text_equal(a->type.gpu_type, b->type.gpu_type))
        return NEVER;
    return llabs(a->cores - b->cores) + llabs(a->gpus - b->gpus) + llabs(a->idle - b->idle) +
           !text_equal(a->type.name, b->type.name);
}

/* 0 is unknown. */
static double most_of(double a, double b)
{
    return a > 0 && b > 0 ? fmax(a, b) : 0;
}

static void merge_with_next(struct candidate *all, size_t *n, size_t at)
{
    struct hardware_type sum = all[at].type;
    const struct hardware_type *next = &all[at + 1].type;
    if (!text_equal(sum.name, next->name))
        sum.name[0] = '\0';
    sum.hosts = sum_or_most(sum.hosts, next->hosts);
    sum.most_cores = most_of(sum.most_cores, next->most_cores);
    sum.most_memory = most_of(sum.most_memory, next->most_memory);
    totals_add(&sum.totals, &next->totals, 1);
    sum.index = totals_index(&sum.totals);
    all[at] = candidate_of(&sum);
    vec_remove(all, n, at + 1, sizeof *all);
}

/* Merges the closest two. If no two have the same accelerators, the rarest goes. */
static void fold(struct candidate *all, size_t *n)
{
    size_t closest = 0, rarest = 0;
    int64_t least = NEVER;
    for (size_t i = 1; i < *n; i++) {
        int64_t apart = distance(&all[i - 1], &all[i]);
        closest = apart < least ? i - 1 : closest;
        least = LESSER(least, apart);
        rarest = all[i].type.hosts <= all[rarest].type.hosts ? i : rarest;
    }
    if (least == NEVER)
        vec_remove(all, n, rarest, sizeof *all);
    else
        merge_with_next(all, n, closest);
}

size_t types_announce(const struct hardware_type *types, size_t n, size_t max_bytes, struct announcement *a,
                      struct arena *arena)
{
    SCOPED_FREE struct candidate *all = alloc_array(n, sizeof *all);
    for (size_t i = 0; i < n; i++)
        all[i] = candidate_of(&types[i]);
    sort(all, n, sizeof *all, by_likeness);
    for (size_t i = n; i-- > 1;)
        if (distance(&all[i - 1], &all[i]) == 0)
            merge_with_next(all, &n, i - 1);
    while (n > HARDWARE_TYPES_MAX)
        fold(all, &n);
    struct hardware_type *kept = arena_array(arena, n, sizeof *kept);
    for (; n; fold(all, &n)) {
        for (size_t i = 0; i < n; i++)
            kept[i] = all[i].type;
        size_t bytes = announcement_bytes(&(struct announcement){.types = kept, .n_types = n});
        if (bytes <= max_bytes / BUDGET_PARTS) {
            a->types = kept;
            a->n_types = n;
            return bytes;
        }
    }
    return 0;
}
