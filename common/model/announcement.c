#include "common/model/announcement.h"

#include <math.h>
#include <stdlib.h>

struct amounts group_ceiling(const struct group *g)
{
    struct amounts ceiling = {0};
    for (size_t i = 0; i < g->n_shapes; i++)
        if (g->shapes[i].resource < RESOURCE_COUNT)
            ceiling.of[g->shapes[i].resource] = g->shapes[i].ceiling;
    return ceiling;
}

bool group_covers(const struct group *g, struct amounts ceiling, uint32_t gpus)
{
    return g->gpus >= gpus && amounts_cover(group_ceiling(g), ceiling);
}

bool announcement_covers(const struct announcement *a, struct amounts ceiling, uint32_t gpus)
{
    for (size_t i = 0; i < a->n_groups; i++)
        if (group_covers(&a->groups[i], ceiling, gpus))
            return true;
    return false;
}

const struct group *announcement_group(const struct announcement *a, uint32_t id, const char *gpu_type)
{
    for (size_t i = 0; i < a->n_groups; i++)
        if (a->groups[i].id == id && text_equal(a->groups[i].gpu_type, gpu_type))
            return &a->groups[i];
    return NULL;
}

uint32_t announcement_serving(const struct announcement *a)
{
    uint32_t hosts = 0;
    for (size_t i = 0; i < a->n_groups; i++)
        hosts = sum_or_most(hosts, a->groups[i].hosts);
    return hosts;
}

uint32_t announcement_distinct(const struct announcement *a)
{
    return (uint32_t)less_or_zero(a->hosts, a->region ? a->region->overlap : 0);
}

bool announcement_is_too_high(const struct announcement *a)
{
    return a && a->region && a->region->height >= REGION_HEIGHT_MAX;
}

static double chance(const struct group *g, const struct demand *d)
{
    double chance = 1;
    EACH_RESOURCE (r) {
        const struct shape *shape = shape_find(g->shapes, g->n_shapes, r);
        if (!d->amounts.of[r] || !shape)
            continue;
        chance *= group_chance(shape_share_at_least(shape, d->amounts.of[r]) / demand_availability(d, r));
    }
    return chance;
}

struct prospect announcement_prospect(const struct announcement *a, const struct demand *d)
{
    struct prospect p = {0};
    for (size_t i = 0; i < a->n_groups; i++) {
        const struct group *g = &a->groups[i];
        p.closeness = fmax(p.closeness, demand_closeness(d, group_ceiling(g), g->gpus));
        if (group_covers(g, d->amounts, d->gpus)) {
            p.possible = true;
            p.likely += g->hosts * chance(g, d);
        }
    }
    return p;
}

struct prospect announcement_prospect_later(const struct announcement *a, const struct demand *d,
                                            int64_t start_wall_ms)
{
    struct amounts usual = a->week.largest;
    struct prospect p = {.possible = amounts_cover(usual, d->amounts) && a->week.gpus >= d->gpus};
    usual.of[RESOURCE_CPU] = week_profile_cpu(&a->week, start_wall_ms, d->duration_ms);
    p.closeness = demand_closeness(d, usual, a->week.gpus);
    /* The profile is of its best host, so it vouches for one. The others count by their whole week. */
    if (p.possible && p.closeness >= 1)
        p.likely = 1 + announcement_prospect(a, d).likely;
    return p;
}

static uint64_t top_ceiling(const struct announcement *a, enum resource r)
{
    uint64_t top = 0;
    for (size_t i = 0; i < a->n_groups; i++)
        top = GREATER(top, group_ceiling(&a->groups[i]).of[r]);
    return top;
}

static void add_without_spaces(struct buf *out, const char *text)
{
    for (; *text; text++)
        if (*text != ' ')
            buf_append(out, text, 1);
}

static void describe_change(struct buf *changes, const char *what, int64_t before, int64_t after)
{
    if (before == after)
        return;
    buf_separate(changes, ",");
    buf_printf(changes, "%s%+lld", what, (long long)(after - before));
}

static void describe_changes(const struct announcement *a, const struct announcement *before, struct buf *out)
{
    SCOPED(buf_free) struct buf changes = {0};
    describe_change(&changes, "hosts", before->hosts, a->hosts);
    describe_change(&changes, "serving", announcement_serving(before), announcement_serving(a));
    describe_change(&changes, "groups", (int64_t)before->n_groups, (int64_t)a->n_groups);
    EACH_RESOURCE (r) {
        uint64_t was = top_ceiling(before, r), is = top_ceiling(a, r);
        if (was != is) {
            buf_separate(&changes, ",");
            buf_printf(&changes, "%s%c", resources[r].name, is > was ? '+' : '-');
            add_without_spaces(&changes, resources[r].format(is > was ? is - was : was - is).text);
        }
    }
    buf_printf(out, "%s",
               changes.size                    ? changes.data
               : text_equal(a->why, "refresh") ? "none"
                                               : "within-groups");
}

static void say_count(struct buf *words, int64_t before, int64_t after, const char *one, const char *many)
{
    long long by = llabs(after - before);
    if (!by)
        return;
    buf_separate(words, ",");
    buf_printf(words, "%lld-%s-%s", by, after > before ? "more" : "fewer", by == 1 ? one : many);
}

static void say_changes(const struct announcement *a, const struct announcement *before, struct buf *out)
{
    SCOPED(buf_free) struct buf words = {0};
    say_count(&words, before->hosts, a->hosts, "host-is-known", "hosts-are-known");
    say_count(&words, announcement_serving(before), announcement_serving(a), "host-grants-leases",
              "hosts-grant-leases");
    say_count(&words, (int64_t)before->n_groups, (int64_t)a->n_groups, "group", "groups");
    EACH_RESOURCE (r) {
        uint64_t was = top_ceiling(before, r), is = top_ceiling(a, r);
        struct phrase from = resources[r].format(was), to = resources[r].format(is);
        if (text_equal(from.text, to.text))
            continue;
        buf_separate(&words, ",");
        add_without_spaces(&words, phrase_of("most-%s-on-a-host-%s-from-%.30s-to-%.30s", resources[r].name,
                                             is > was ? "rose" : "fell", from.text, to.text)
                                       .text);
    }
    if (words.size)
        buf_printf(out, " says=%s", words.data);
}

void announcement_describe(const struct announcement *a, const struct announcement *before, size_t bytes,
                           struct buf *out)
{
    buf_printf(out, " why=%s changed=", a->why[0] ? a->why : "unknown");
    if (before)
        describe_changes(a, before, out);
    else
        buf_printf(out, "new");
    buf_printf(out, " groups=%zu hosts=%u serving=%u", a->n_groups, a->hosts, announcement_serving(a));
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        buf_printf(out, " max_%s=", resources[r].name);
        add_without_spaces(out, resources[r].format(top_ceiling(a, r)).text);
    }
    buf_printf(out, " bytes=%zu ks_loss=%.3f", bytes, a->loss);
    if (a->region)
        buf_printf(out, " gateways=%u height=%u partial=%s", a->region->gateways, a->region->height,
                   a->region->partial ? "yes" : "no");
    if (before)
        say_changes(a, before, out);
}
