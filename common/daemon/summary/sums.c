#include "common/daemon/summary/sums.h"

#include "common/base/rng.h"
#include "common/wire/wire.h"

enum { SHARE_STEPS = 1000, MILLION = 1000000 };

/* Whole numbers, so that what is taken away leaves no trace. */
struct group_sum {
    uint32_t id;
    char gpu_type[NAME_SIZE];
    uint64_t hosts, members;
    uint64_t millionths[RESOURCE_COUNT][LEVEL_COUNT];
    /* Members, by the level that their ceiling rounds up to, and by their free GPUs. */
    uint32_t ceilings[RESOURCE_COUNT][LEVEL_COUNT + 1], gpus[GPUS_MAX + 1];
};

/* Rounded so that the share at or above each level is never overstated. */
static size_t fold(const struct hist *h, enum resource r, struct portion *out)
{
    uint64_t total = hist_total(h), above = 0, given = 0;
    size_t n = 0;
    for (size_t level = LEVEL_COUNT; above < total && level-- > 0;) {
        if (!h->slots[level])
            continue;
        above += h->slots[level];
        uint64_t due = above * MILLION / total;
        out[n++] = (struct portion){(uint16_t)r, (uint16_t)level, (uint32_t)(due - given)};
        given = due;
    }
    return n;
}

struct contribution contribution_of_host(const struct grouping_host *host, const struct member *member)
{
    struct portion portions[RESOURCE_COUNT * LEVEL_COUNT];
    size_t n = 0;
    EACH_RESOURCE (r)
        n += fold(&host->hists[r], r, portions + n);
    return (struct contribution){*member, host->group, 1, alloc_copy(portions, n * sizeof *portions),
                                 n,       NULL};
}

struct contribution contribution_of_group(const struct group *g)
{
    struct grouping_host mean = {.group = g->id};
    struct member member = {.gpus = g->gpus, .ceiling = group_ceiling(g)};
    TEXT_COPY(member.gpu_type, g->gpu_type);
    for (size_t i = 0; i < g->n_shapes; i++)
        if (g->shapes[i].resource < RESOURCE_COUNT)
            mean.hists[g->shapes[i].resource] = shape_hist(&g->shapes[i]);
    struct contribution c = contribution_of_host(&mean, &member);
    c.hosts = g->hosts;
    return c;
}

void contribution_unfold(const struct contribution *c, struct grouping_host *host)
{
    for (size_t i = 0; i < c->n_portions; i++)
        host->hists[c->portions[i].resource].slots[c->portions[i].level] = c->portions[i].millionths;
    host->kind = hash_text(0, c->member.gpu_type);
    host->group = c->group;
}

void contribution_free(struct contribution *c)
{
    free(c->portions);
    *c = (struct contribution){0};
}

static struct group_sum *group_for(struct summary *s, uint32_t id, const char *gpu_type)
{
    VEC_EACH (g, &s->groups)
        if ((*g)->id == id && text_equal((*g)->gpu_type, gpu_type))
            return *g;
    /* Mixing GPU types is better than hiding a host. */
    if (s->groups.n == GROUPS_MAX)
        return s->groups.items[GROUPS_MAX - 1];
    struct group_sum *g = alloc_array(1, sizeof *g);
    g->id = id;
    TEXT_COPY(g->gpu_type, gpu_type);
    VEC_PUSH(&s->groups, g);
    return g;
}

/* `sign` is 1 or -1, and the sums wrap. */
static void account(const struct contribution *c, int sign)
{
    struct group_sum *g = c->sum;
    uint64_t hosts = (uint64_t)sign * c->hosts;
    g->hosts += hosts;
    g->members += (uint64_t)sign;
    g->gpus[LESSER(c->member.gpus, GPUS_MAX)] += (uint32_t)sign;
    EACH_RESOURCE (r) {
        uint64_t ceiling = c->member.ceiling.of[r];
        g->ceilings[r][ceiling ? level_of(r, ceiling - 1) + 1 : 0] += (uint32_t)sign;
    }
    for (size_t i = 0; i < c->n_portions; i++)
        g->millionths[c->portions[i].resource][c->portions[i].level] += hosts * c->portions[i].millionths;
}

void summary_count(struct summary *s, struct contribution *c)
{
    c->sum = group_for(s, c->group, c->member.gpu_type);
    account(c, 1);
}

void summary_discount(struct summary *s, struct contribution *c)
{
    if (!c->sum)
        return;
    account(c, -1);
    if (!c->sum->members) {
        VEC_DROP(&s->groups, c->sum);
        free(c->sum);
    }
    c->sum = NULL;
}

void summary_add(struct summary *s, const struct grouping_host *host, const struct member *member)
{
    SCOPED(contribution_free) struct contribution c = contribution_of_host(host, member);
    summary_count(s, &c);
}

/* Thousandths, rounded down as above. A member without a histogram has nothing free. */
static struct hist mean_hist(const struct group_sum *g, enum resource r)
{
    struct hist h = {0};
    uint64_t above = 0, per_step = GREATER(g->hosts, 1) * (MILLION / SHARE_STEPS);
    uint32_t given = 0;
    for (size_t level = LEVEL_COUNT - 1; level > 0; level--) {
        if (!g->millionths[r][level])
            continue;
        above += g->millionths[r][level];
        h.slots[level] = (uint32_t)(above / per_step) - given;
        given += h.slots[level];
    }
    h.slots[0] = SHARE_STEPS - given;
    return h;
}

static size_t highest_used(const uint32_t *counts, size_t n)
{
    while (n > 1 && !counts[n - 1])
        n--;
    return n - 1;
}

static int by_id(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->id != b->id ? COMPARE(a->id, b->id) : text_compare_natural(a->gpu_type, b->gpu_type);
}

static struct group build_group(const struct group_sum *sum, uint32_t levels_per_octave, struct arena *arena)
{
    struct shape *shapes = arena_array(arena, RESOURCE_COUNT, sizeof *shapes);
    struct group g = {.id = sum->id,
                      .hosts = (uint32_t)LESSER(sum->hosts, ANNOUNCED_HOSTS_MAX),
                      .gpus = (uint32_t)highest_used(sum->gpus, LENGTH(sum->gpus)),
                      .shapes = shapes};
    TEXT_COPY(g.gpu_type, sum->gpu_type);
    EACH_RESOURCE (r) {
        struct hist mean = mean_hist(sum, r);
        size_t top = highest_used(sum->ceilings[r], LENGTH(sum->ceilings[r]));
        if (!top && mean.slots[0] == SHARE_STEPS)
            continue;
        shapes[g.n_shapes] = shape_of(&mean, r, levels_per_octave, arena);
        shapes[g.n_shapes++].ceiling = top < LEVEL_COUNT ? level_edge(r, top) : QUANTITY_MAX;
    }
    return g;
}

void summary_build(const struct summary *s, uint32_t levels_per_octave, struct announcement *a,
                   struct arena *arena)
{
    struct group *groups = arena_array(arena, s->groups.n, sizeof *groups);
    for (size_t i = 0; i < s->groups.n; i++)
        groups[i] = build_group(s->groups.items[i], levels_per_octave, arena);
    sort(groups, s->groups.n, sizeof *groups, by_id);
    a->groups = groups;
    a->n_groups = s->groups.n;
}

size_t announcement_bytes(const struct announcement *a)
{
    SCOPED(buf_free) struct buf encoded = {0};
    wire_encode(&(struct message){.notice = &(struct notice){.announcement = a}}, &encoded);
    return encoded.size;
}

uint32_t summary_finish(const struct summary *s, size_t max_bytes, struct announcement *a,
                        struct arena *arena)
{
    for (uint32_t levels_per_octave = LEVELS_PER_OCTAVE;; levels_per_octave /= 2) {
        summary_build(s, levels_per_octave, a, arena);
        if (levels_per_octave == 1 || announcement_bytes(a) <= max_bytes)
            return levels_per_octave;
    }
}

void summary_free(struct summary *s)
{
    VEC_EACH (g, &s->groups)
        free(*g);
    VEC_FREE(&s->groups);
}
