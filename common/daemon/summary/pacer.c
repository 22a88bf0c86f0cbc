#include "common/daemon/summary/pacer.h"

#include <math.h>
#include <string.h>

#include "common/daemon/summary/sums.h"

enum { GAP_MS = 200, BURST = 10 };

const struct cadence cadence_default = {SECOND_MS, 30 * SECOND_MS, 0.05, 0.1, 0.05, 1400};

void pacer_note(struct pacer *h, const char *cause)
{
    h->stale = true;
    h->cause = h->cause ? h->cause : cause;
}

void pacer_send_soon(struct pacer *h, const char *why)
{
    h->urgent = h->urgent ? h->urgent : why;
}

int64_t pacer_due_at(const struct pacer *h, const struct cadence *c)
{
    int64_t at_ms = h->urgent ? 0 : h->sent_ms + c->refresh_ms;
    if (h->stale)
        at_ms = LESSER(at_ms, h->compared_ms + c->least_ms);
    return GREATER(at_ms, bucket_ready_at(&h->bucket, GAP_MS, BURST));
}

static const struct group *namesake(const struct announcement *a, const struct group *g)
{
    return announcement_group(a, g->id, g->gpu_type);
}

/* NULL when the group as it was still serves. */
static const char *group_change(const struct cadence *c, const struct group *was, const struct group *is)
{
    if (!group_covers(was, group_ceiling(is), is->gpus))
        return "ceiling-up";
    EACH_RESOURCE (r)
        if ((double)group_ceiling(is).of[r] < (1 - c->ceiling_fall) * (double)group_ceiling(was).of[r])
            return "ceiling-down";
    if (is->gpus < was->gpus)
        return "ceiling-down";
    EACH_RESOURCE (r) {
        const struct shape *before = shape_find(was->shapes, was->n_shapes, r);
        const struct shape *after = shape_find(is->shapes, is->n_shapes, r);
        struct hist from = before ? shape_hist(before) : (struct hist){0};
        struct hist to = after ? shape_hist(after) : (struct hist){0};
        if (hist_distance(&from, &to) > c->drift)
            return "drift";
    }
    return NULL;
}

static bool same_region(const struct region *a, const struct region *b)
{
    if (!a || !b)
        return a == b;
    return a->height == b->height && a->partial == b->partial && a->digest == b->digest &&
           a->filter.size == b->filter.size && memcmp(a->filter.data, b->filter.data, a->filter.size) == 0;
}

/* Refusals count hosts by `hosts`, so any change of that is told. */
static bool membership_changed(const struct cadence *c, const struct announcement *last,
                               const struct announcement *now)
{
    if (last->hosts != now->hosts || last->n_groups != now->n_groups ||
        !same_region(last->region, now->region))
        return true;
    uint64_t came = 0, went = 0;
    for (size_t i = 0; i < now->n_groups; i++) {
        const struct group *is = &now->groups[i], *was = namesake(last, is);
        if (!was)
            return true;
        came += less_or_zero(is->hosts, was->hosts);
        went += less_or_zero(was->hosts, is->hosts);
    }
    return (double)GREATER(came, went) > c->membership * announcement_serving(last);
}

static bool has_moved(double was, double is, double most)
{
    return fabs(is - was) > most;
}

static bool type_changed(const struct cadence *c, const struct hardware_type *was,
                         const struct hardware_type *is)
{
    const struct totals *a = &was->totals, *b = &is->totals;
    return !text_equal(was->name, is->name) || !text_equal(was->gpu_type, is->gpu_type) ||
           has_moved(was->index, is->index, c->drift * was->index) ||
           has_moved(a->busy_watts, b->busy_watts, c->drift * a->busy_watts) ||
           has_moved(a->gpu_busy_watts, b->gpu_busy_watts, c->drift * a->gpu_busy_watts) ||
           has_moved(a->cores_free, b->cores_free, c->drift * a->cores) ||
           has_moved(a->gpus_free, b->gpus_free, c->drift * a->gpus) ||
           has_moved(was->most_cores, is->most_cores, c->ceiling_fall * was->most_cores) ||
           has_moved(was->most_memory, is->most_memory, c->ceiling_fall * was->most_memory) ||
           (a->gpus_free < 1) != (b->gpus_free < 1);
}

static bool types_changed(const struct cadence *c, const struct announcement *last,
                          const struct announcement *now)
{
    bool changed = last->n_types != now->n_types;
    for (size_t i = 0; i < now->n_types && !changed; i++)
        changed = type_changed(c, &last->types[i], &now->types[i]);
    return changed;
}

static const struct group *copy_groups(const struct group *groups, size_t n, struct arena *arena)
{
    struct group *copies = arena_copy(arena, groups, n * sizeof *groups);
    for (struct group *g = copies; g != copies + n; g++) {
        struct shape *shapes = arena_copy(arena, g->shapes, g->n_shapes * sizeof *shapes);
        for (struct shape *s = shapes; s != shapes + g->n_shapes; s++) {
            s->steps = arena_copy(arena, s->steps, s->n_steps * sizeof *s->steps);
            s->counts = arena_copy(arena, s->counts, s->n_counts * sizeof *s->counts);
        }
        g->shapes = shapes;
    }
    return copies;
}

static void keep(struct pacer *h, struct announcement a)
{
    arena_free(&h->arena_before);
    h->arena_before = h->arena;
    h->before = h->last;
    h->arena = (struct arena){0};
    a.groups = copy_groups(a.groups, a.n_groups, &h->arena);
    a.types = a.n_types ? arena_copy(&h->arena, a.types, a.n_types * sizeof *a.types) : NULL;
    if (a.region) {
        struct region *region = arena_copy(&h->arena, a.region, sizeof *region);
        region->filter.data = arena_copy(&h->arena, region->filter.data, region->filter.size);
        a.region = region;
    }
    h->last = a;
}

bool pacer_consider(struct pacer *h, const struct cadence *c, const struct announcement *now, int64_t now_ms)
{
    const char *why = h->urgent;
    if (!why && membership_changed(c, &h->last, now))
        why = h->cause ? h->cause : "regroup";
    struct group *groups = alloc_array(now->n_groups, sizeof *groups);
    for (size_t i = 0; i < now->n_groups; i++) {
        const struct group *is = &now->groups[i], *was = namesake(&h->last, is);
        const char *change = was ? group_change(c, was, is) : "regroup";
        groups[i] = was && !change ? *was : *is;
        groups[i].hosts = is->hosts;
        why = why ? why : change;
    }
    if (!why && types_changed(c, &h->last, now))
        why = "hardware";
    if (!why && now_ms - h->sent_ms >= c->refresh_ms)
        why = "refresh";
    h->urgent = h->cause = NULL;
    h->stale = false;
    h->compared_ms = now_ms;
    if (why) {
        struct announcement next = *now;
        next.groups = groups;
        if (announcement_bytes(&next) > c->max_bytes)
            next.groups = now->groups;
        TEXT_COPY(next.why, why);
        keep(h, next);
        bucket_take(&h->bucket, now_ms, GAP_MS, BURST);
        h->sent_ms = now_ms;
    }
    free(groups);
    return why;
}

void pacer_free(struct pacer *h)
{
    arena_free(&h->arena);
    arena_free(&h->arena_before);
}
