#include "gnaggd/core/announcer.h"

#include <inttypes.h>
#include <string.h>

#include "common/daemon/node/health.h"

enum { LIFETIMES = 3, CHANGED_MAX = 256 };

static void recount(struct announcer *an, struct summary_entry *entry)
{
    struct contribution was = entry->counted;
    entry->counted = (struct contribution){0};
    entry->changed = false;
    if (entry->host && host_serves(entry->host)) {
        struct grouping_host hists;
        struct member member;
        host_summarise(entry->host, &hists, &member);
        entry->counted = contribution_of_host(&hists, &member);
        summary_count(&an->summary, &entry->counted);
    }
    summary_discount(&an->summary, &was);
    contribution_free(&was);
    if (!entry->host)
        free(entry);
}

void announcer_count(struct announcer *an)
{
    VEC_EACH (entry, &an->changed)
        recount(an, *entry);
    an->changed.n = 0;
}

enum { NAMED_MAX = 5 };

static void name_host(struct announcer *an, const struct host *h, const char *why)
{
    static const char about_a_host[] = "host-";
    if (!why || strncmp(why, about_a_host, strlen(about_a_host)) != 0 || ++an->n_came_or_went > NAMED_MAX)
        return;
    buf_separate(&an->named, ",");
    buf_printf(&an->named, "%s:%s", h->name, why + strlen(about_a_host));
}

static void note_change(struct announcer *an, struct summary_entry *entry, const char *why)
{
    name_host(an, entry->host, why);
    if (!entry->changed)
        VEC_PUSH(&an->changed, entry);
    entry->changed = true;
    pacer_note(&an->pacer, why);
}

static void note_newcomer(struct announcer *an)
{
    struct regrouper *r = &an->regrouper;
    r->first_newcomer_ms = r->newcomers ? r->first_newcomer_ms : an->node->now_ms;
    r->last_newcomer_ms = an->node->now_ms;
    r->newcomers = true;
}

void announcer_host_changed(struct announcer *an, struct host *h, const char *why)
{
    if (h->state == HOST_UNKNOWN)
        return;
    if (!h->summary_entry) {
        h->summary_entry = alloc_array(1, sizeof *h->summary_entry);
        h->summary_entry->host = h;
        an->hosts++;
    }
    an->slot_s = GREATER(an->slot_s, h->inventory.slot_s);
    note_change(an, h->summary_entry, why);
    if (!host_serves(h))
        return;
    if (!h->group && (why || h->summary_entry->counted.group))
        note_newcomer(an);
    /* A ceiling that is too low hides a host, so it is corrected at once. One that is too high costs only a
     * hop.
     */
    const struct group *group = announcement_group(&an->pacer.last, h->group, h->inventory.gpu_type);
    if (!group || !group_covers(group, h->headroom.ceiling, h->headroom.gpus_free))
        pacer_send_soon(&an->pacer, why ? why : "ceiling-up");
}

void announcer_add_week(struct announcer *an, const struct host *h)
{
    if (!h->week_ms)
        return;
    week_profile_add_host(&an->week, &h->week, node_wall_ms(an->node) - (an->node->now_ms - h->week_ms),
                          h->inventory.total, h->inventory.gpus);
    if (!week_profile_covers(&an->pacer.last.week, &an->week))
        pacer_send_soon(&an->pacer, "ceiling-up");
}

void announcer_host_gone(struct announcer *an, struct host *h, const char *why)
{
    if (!h->summary_entry)
        return;
    note_change(an, h->summary_entry, why);
    an->hosts--;
    h->summary_entry->host = NULL;
    h->summary_entry = NULL;
}

void announcer_hear(struct announcer *an, const struct link *from, const struct message *m)
{
    if (m->delta && !m->delta->patch.size && an->order.sequence)
        node_send(an->node, from->id, &(struct message){.flood = &an->own_notice.envelope.sealed});
    struct error err;
    SCOPED_PACKET struct packet *packet = m->flood ? sealed_notice(m->flood, &err) : NULL;
    if (packet && sealed_verify(m->flood, an->index->settings->signer, &an->node->settings.self, &err) == 0 &&
        order_outrank(&an->order, packet->m.notice))
        pacer_send_soon(&an->pacer, "start");
}

static void announce(struct announcer *an)
{
    struct notice notice = {
        .origin = an->node->settings.self,
        .incarnation = an->order.incarnation,
        .sequence = ++an->order.sequence,
        .lifetime_ms = LESSER(LIFETIMES * an->index->settings->announce.refresh_ms, 7 * DAY_MS),
        .announcement = &an->pacer.last,
        .signs_answers = true,
    };
    own_notice_seal(&an->own_notice, &notice, an->index->settings->signer);
    size_t schedulers = 0;
    VEC_EACH (id, &an->schedulers) {
        const struct link *link = node_link(an->node, *id);
        if (!link)
            continue;
        struct message m = own_notice_message(&an->own_notice);
        node_send(an->node, *id, &m);
        an->schedulers.items[schedulers++] = *id;
    }
    an->schedulers.n = schedulers;
    SCOPED(buf_free) struct buf line = {0};
    buf_printf(&line, "%s site=%s gateway=%s seq=%" PRIu64, schedulers ? "sent" : "unsent",
               notice.origin.site, notice.origin.name, notice.sequence);
    announcement_describe(notice.announcement, notice.sequence > 1 ? &an->pacer.before : NULL,
                          an->own_notice.envelope.payload.size, &line);
    if (an->own_notice.delta.patch.size)
        buf_printf(&line, " delta=%zu", an->own_notice.delta.patch.size);
    if (an->named.size)
        buf_printf(&line, " host=%s", an->named.data);
    if (an->n_came_or_went > NAMED_MAX)
        buf_printf(&line, ",+%zu", an->n_came_or_went - NAMED_MAX);
    buf_free(&an->named);
    an->n_came_or_went = 0;
    node_announce(an->node, line.data);
}

void announcer_connected(struct announcer *an, link_id scheduler)
{
    VEC_PUSH(&an->schedulers, scheduler);
    an->own_notice.whole = true;
    pacer_send_soon(&an->pacer, "connected");
}

int64_t announcer_run(struct announcer *an)
{
    const struct cadence *cadence = &an->index->settings->announce;
    bool due = an->node->now_ms >= pacer_due_at(&an->pacer, cadence);
    /* Counting a host waits in case it changes again, but never piles up into a pause. */
    if (due || an->changed.n >= CHANGED_MAX)
        announcer_count(an);
    if (due) {
        SCOPED(arena_free) struct arena arena = {0};
        struct announcement a = {
            .hosts = an->hosts, .slot_s = an->slot_s, .loss = an->loss, .why = PACER_WHY, .week = an->week};
        index_announce_types(an->index, cadence->max_bytes, &a, &arena);
        summary_finish(&an->summary, cadence->max_bytes, &a, &arena);
        /* Groups decide whether a site is asked at all, and types only how soon. */
        if (a.n_types && announcement_bytes(&a) > cadence->max_bytes)
            a.n_types = 0;
        if (pacer_consider(&an->pacer, cadence, &a, an->node->now_ms))
            announce(an);
    }
    return pacer_due_at(&an->pacer, cadence);
}

#define REGROUP_GAP_MS (30 * SECOND_MS)
/* Newcomers wait in group 0 until they stop coming, or for so long at most. */
#define LULL_MS 200
#define LONGEST_WAIT_MS (5 * SECOND_MS)

struct regroup_work {
    struct work work;
    struct regrouping how;
    size_t n;
    struct name *names;
    struct contribution *hosts;
    uint32_t *clusters;
    double loss;
    struct arena arena;
};

static void run_em(struct work *work)
{
    struct regroup_work *w = (struct regroup_work *)work;
    if (!w->n)
        return;
    SCOPED_FREE struct grouping_host *hosts = alloc_array(w->n, sizeof *hosts);
    SCOPED_FREE struct member *members = alloc_array(w->n, sizeof *members);
    for (size_t i = 0; i < w->n; i++) {
        contribution_unfold(&w->hosts[i], &hosts[i]);
        members[i] = w->hosts[i].member;
    }
    summary_regroup(&w->how, hosts, members, w->clusters, w->n);
    w->loss = grouping_loss(hosts, w->n);
    for (size_t i = 0; i < w->n; i++)
        w->hosts[i].group = hosts[i].group;
}

static void free_work(struct regrouper *r)
{
    if (r->running)
        arena_free(&r->running->arena);
    free(r->running);
    r->running = NULL;
}

static int64_t due_at(const struct regrouper *r)
{
    if (!r->newcomers)
        return r->wanted ? r->finished_ms + REGROUP_GAP_MS : NEVER;
    /* A millisecond a host keeps EM to a small share of one core. */
    int64_t rested_ms = r->finished_ms + LESSER((int64_t)r->grouped, REGROUP_GAP_MS);
    return GREATER(rested_ms, LESSER(r->last_newcomer_ms + LULL_MS, r->first_newcomer_ms + LONGEST_WAIT_MS));
}

int64_t announcer_regroup(struct announcer *an)
{
    struct regrouper *r = &an->regrouper;
    if (r->running)
        return NEVER;
    if (an->node->now_ms < due_at(r))
        return due_at(r);

    struct regroup_work *w = r->running = alloc_array(1, sizeof *w);
    w->work.run = run_em;
    size_t max_bytes = an->index->settings->announce.max_bytes;
    max_bytes -= index_announce_types(an->index, max_bytes, &(struct announcement){0}, &w->arena);
    max_bytes -= LESSER(announcement_bytes(&(struct announcement){.week = an->week}), max_bytes / 2);
    w->how = (struct regrouping){an->index->settings->max_groups, max_bytes, an->index->settings->group_gain,
                                 rng_next(&an->node->rng)};
    w->names = arena_array(&w->arena, an->index->hosts.n, sizeof *w->names);
    w->hosts = arena_array(&w->arena, an->index->hosts.n, sizeof *w->hosts);
    w->clusters = arena_array(&w->arena, an->index->hosts.n, sizeof *w->clusters);
    announcer_count(an);
    an->slot_s = 0;
    an->week = (struct week_profile){0};
    VEC_EACH (h, &an->index->hosts) {
        an->slot_s = GREATER(an->slot_s, (*h)->inventory.slot_s);
        announcer_add_week(an, *h);
        if (!host_serves(*h))
            continue;
        TEXT_COPY(w->names[w->n].text, (*h)->name);
        w->clusters[w->n] = (*h)->summary_entry->cluster;
        struct contribution *copy = &w->hosts[w->n++];
        *copy = (*h)->summary_entry->counted;
        copy->portions = arena_copy(&w->arena, copy->portions, copy->n_portions * sizeof *copy->portions);
    }
    r->wanted = r->newcomers = false;
    node_work(an->node, &w->work);
    return NEVER;
}

void announcer_regrouped(struct announcer *an, struct work *work)
{
    struct regrouper *r = &an->regrouper;
    struct regroup_work *w = (struct regroup_work *)work;
    SCOPED(map_free) struct map groups = {0};
    for (size_t i = 0; i < w->n; i++)
        map_put(&groups, w->names[i].text, &w->hosts[i]);
    VEC_EACH (each, &an->index->hosts) {
        struct host *h = *each;
        const struct contribution *grouped = map_get(&groups, h->name);
        uint32_t was = h->group;
        h->group =
            grouped && text_equal(grouped->member.gpu_type, h->inventory.gpu_type) ? grouped->group : 0;
        if (h->summary_entry)
            h->summary_entry->cluster = h->group ? w->clusters[grouped - w->hosts] : 0;
        if (h->group != was && host_serves(h))
            announcer_host_changed(an, h, "regroup");
        if (!h->group && host_serves(h) && !r->newcomers)
            note_newcomer(an);
    }
    an->loss = w->loss;
    r->grouped = w->n;
    r->finished_ms = an->node->now_ms;
    free_work(r);
}

void announcer_free(struct announcer *an)
{
    buf_free(&an->named);
    VEC_EACH (h, &an->index->hosts)
        announcer_host_gone(an, *h, NULL);
    announcer_count(an);
    free_work(&an->regrouper);
    VEC_FREE(&an->changed);
    VEC_FREE(&an->schedulers);
    summary_free(&an->summary);
    pacer_free(&an->pacer);
    own_notice_free(&an->own_notice);
}
