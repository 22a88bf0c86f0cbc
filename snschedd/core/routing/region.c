#include "snschedd/core/routing/region.h"

#include "common/base/map.h"
#include "common/daemon/summary/sums.h"
#include "common/daemon/summary/types.h"

/* A class spans 2^blur octaves of CPU and of memory. At BLUR_LAST, GPU types are merged too. */
enum { OCTAVES = 32, BLUR_LAST = 6, COARSEST_USEFUL = 2 };

struct merger {
    struct region region;
    struct site_filter filter;
    struct announcement announcement;
    VEC(struct contribution) groups;
    VEC(struct hardware_type) types;
    VEC(const struct region *) merged;
    struct map largest; /* By site or region, the announcement with the most distinct hosts. */
};

const struct announcement *region_announced(const struct scheduler *s)
{
    return s->pacer.last.region ? &s->pacer.last : NULL;
}

static bool is_covered(const struct announcement *told, const struct entry *e)
{
    const struct announcement *a = e->notice->announcement;
    for (size_t i = 0; i < a->n_groups; i++)
        if (!announcement_covers(told, group_ceiling(&a->groups[i]), a->groups[i].gpus))
            return false;
    return week_profile_covers(&told->week, &a->week);
}

void region_note(struct scheduler *s, const struct entry *e)
{
    const struct announcement *told = region_announced(s), *a = e->notice->announcement;
    if (told || e->below)
        pacer_note(&s->pacer, NULL);
    if (!e->below || !a || !entry_is_reachable(e) || announcement_is_too_high(a))
        return;
    if (!told || (!a->region && !region_may_have(told->region, e->notice->origin.site)))
        pacer_send_soon(&s->pacer, "members");
    else if (!is_covered(told, e))
        pacer_send_soon(&s->pacer, "ceiling-up");
}

static void add_groups(struct merger *m, const struct announcement *a, bool with_hosts)
{
    for (size_t i = 0; i < a->n_groups; i++) {
        struct contribution c = contribution_of_group(&a->groups[i]);
        c.hosts = with_hosts ? c.hosts : 0;
        VEC_PUSH(&m->groups, c);
    }
    for (size_t i = 0; with_hosts && i < a->n_types; i++)
        VEC_PUSH(&m->types, a->types[i]);
    if (with_hosts)
        m->announcement.hosts = LESSER(m->announcement.hosts + a->hosts, ANNOUNCED_HOSTS_MAX);
    m->announcement.slot_s = GREATER(m->announcement.slot_s, a->slot_s);
    m->announcement.loss = GREATER(m->announcement.loss, a->loss);
    week_profile_merge(&m->announcement.week, &a->week);
}

/* The gateways of a site may count the same hosts, and so may the parents of a region. */
static void note_largest(struct merger *m, const char *name, const struct announcement *a)
{
    const struct announcement *other = map_get(&m->largest, name);
    if (!other || announcement_distinct(other) < announcement_distinct(a))
        map_put(&m->largest, name, (void *)a);
}

/* In a cycle, the regions below may be counting this one's hosts. */
static uint32_t overlap_of(const struct merger *m)
{
    uint64_t distinct = 0;
    size_t cursor = 0;
    for (const struct announcement *a; (a = map_next(&m->largest, &cursor));)
        if (!a->region || m->region.height < REGION_HEIGHT_MAX)
            distinct += announcement_distinct(a);
    return (uint32_t)less_or_zero(m->announcement.hosts, distinct);
}

/* A cycle of parents raises the height until it is too high. Then it stays there, and nothing goes round. */
static void add_region(struct merger *m, const struct announcement *a)
{
    const struct region *r = a->region;
    bool standby = false;
    m->region.height = GREATER(m->region.height, LESSER(r->height + 1, REGION_HEIGHT_MAX));
    m->region.partial |= r->partial || announcement_is_too_high(a) || text_equal(r->name, m->region.name);
    if (announcement_is_too_high(a))
        return;
    VEC_EACH (other, &m->merged) {
        bool namesake = text_equal((*other)->name, r->name);
        standby |= namesake && (*other)->digest == r->digest;
        m->region.partial |= namesake && (*other)->digest != r->digest;
    }
    add_groups(m, a, !standby);
    if (standby)
        return;
    VEC_PUSH(&m->merged, r);
    note_largest(m, r->name, a);
    site_filter_merge(&m->filter, r);
    m->region.gateways = LESSER(m->region.gateways + r->gateways, ANNOUNCED_HOSTS_MAX);
    m->region.digest += r->digest;
}

static void add_entry(struct merger *m, const struct scheduler *s, const struct entry *e)
{
    const struct notice *n = e->notice;
    m->region.height = GREATER(m->region.height, 1);
    m->region.partial |= entry_is_rebuilding(s, e);
    if (!entry_is_reachable(e)) {
        m->region.partial |= n->announcement != NULL;
        return;
    }
    /* What is also beside this parent, or under one of another region, would be counted twice. */
    m->region.partial |= e->spread;
    for (size_t i = 0; i < n->n_parents; i++)
        m->region.partial |= !text_equal(n->parents[i].region, m->region.name);
    if (entry_is_gateway(e)) {
        add_groups(m, n->announcement, true);
        note_largest(m, n->origin.site, n->announcement);
        site_filter_add(&m->filter, n->origin.site);
        m->region.gateways = LESSER(m->region.gateways + 1, ANNOUNCED_HOSTS_MAX);
        m->region.digest += hash_text(0, identity_uri(&n->origin).text);
    } else if (n->announcement) {
        add_region(m, n->announcement);
    }
}

static uint32_t class_of(const struct contribution *c, enum resource r, unsigned blur)
{
    return (uint32_t)((level_of(r, c->member.ceiling.of[r]) + LEVELS_PER_OCTAVE - 2) / LEVELS_PER_OCTAVE) >>
           blur;
}

/* A group's number follows from its class, so it is the same from one announcement to the next. */
static void summarise(struct merger *m, size_t max_bytes, struct arena *arena)
{
    bool fits = false;
    for (unsigned blur = 0; !fits && blur <= BLUR_LAST; blur++) {
        SCOPED(summary_free) struct summary summary = {0};
        VEC_EACH (c, &m->groups) {
            c->group = 1 + OCTAVES * class_of(c, RESOURCE_CPU, blur) + class_of(c, RESOURCE_MEMORY, blur);
            if (blur == BLUR_LAST)
                c->member.gpu_type[0] = '\0';
            summary_count(&summary, c);
        }
        summary_build(&summary, COARSEST_USEFUL, &m->announcement, arena);
        fits = announcement_bytes(&m->announcement) <= max_bytes;
        if (fits || blur == BLUR_LAST)
            summary_finish(&summary, max_bytes, &m->announcement, arena);
    }
}

int64_t region_due_at(const struct scheduler *s)
{
    bool idle = !region_announced(s) && !s->pacer.stale && !s->pacer.urgent;
    return idle ? NEVER : pacer_due_at(&s->pacer, &s->settings.announce);
}

bool region_merge(struct scheduler *s)
{
    struct merger m = {.region = {.height = s->table.awaited.n > 0, .partial = s->table.awaited.n > 0},
                       .announcement.why = PACER_WHY};
    SCOPED(arena_free) struct arena arena = {0};
    TEXT_COPY(m.region.name, scheduler_region(s));
    m.region.filter = (struct bytes){m.filter.bits, sizeof m.filter.bits};
    VEC_EACH (e, &s->table.entries)
        if ((*e)->below)
            add_entry(&m, s, *e);
    m.region.overlap = overlap_of(&m);
    m.announcement.region = m.region.height ? &m.region : NULL;
    size_t max_bytes = s->settings.announce.max_bytes;
    types_announce(m.types.items, m.types.n, max_bytes, &m.announcement, &arena);
    summarise(&m, max_bytes, &arena);
    /* Groups decide whether a region is opened at all, and types only how soon. */
    if (m.announcement.n_types && announcement_bytes(&m.announcement) > max_bytes)
        m.announcement.n_types = 0;
    if (announcement_is_too_high(&m.announcement) && !announcement_is_too_high(&s->pacer.last))
        node_log(
            s->node, LOG_LEVEL_ERROR,
            "the parents below form a cycle, or %d levels; requests are served, but summaries rule nothing "
            "out here; check the key parents",
            REGION_HEIGHT_MAX);
    pacer_note(&s->pacer, "members");
    bool changed = pacer_consider(&s->pacer, &s->settings.announce, &m.announcement, s->node->now_ms);
    VEC_EACH (c, &m.groups)
        contribution_free(c);
    VEC_FREE(&m.groups);
    VEC_FREE(&m.types);
    VEC_FREE(&m.merged);
    map_free(&m.largest);
    return changed;
}
