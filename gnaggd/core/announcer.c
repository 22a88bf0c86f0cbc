/* Keeps the site's summary up to date with its hosts, and sends and logs it when the pacer says so. */
#include <inttypes.h>

#include "gnaggd/core/state.h"

enum { LIFETIMES = 3, CHANGED_MAX = 256 };

void announcer_start(struct gateway *g, const struct boot *boot)
{
    g->announcer.order.incarnation = (uint64_t)boot->wall_ms;
    announcer_urge(g, "start");
}

void announcer_urge(struct gateway *g, const char *why)
{
    pacer_send_soon(&g->announcer.pacer, why);
}

static void recount(struct announcer *an, struct summary_entry *summary_entry)
{
    struct contribution was = summary_entry->counted;
    summary_entry->counted = (struct contribution){0};
    summary_entry->changed = false;
    if (summary_entry->host && host_serves(summary_entry->host)) {
        struct grouping_host hists;
        struct member member;
        host_summarise(summary_entry->host, &hists, &member);
        summary_entry->counted = contribution_of_host(&hists, &member);
        summary_count(&an->summary, &summary_entry->counted);
    }
    summary_discount(&an->summary, &was);
    contribution_free(&was);
    if (!summary_entry->host)
        free(summary_entry);
}

void announcer_count(struct gateway *g)
{
    struct announcer *an = &g->announcer;
    VEC_EACH (summary_entry, &an->changed)
        recount(an, *summary_entry);
    an->changed.n = 0;
}

static void note_change(struct announcer *an, struct summary_entry *summary_entry, const char *why)
{
    if (!summary_entry->changed)
        VEC_PUSH(&an->changed, summary_entry);
    summary_entry->changed = true;
    pacer_note(&an->pacer, why);
}

void announcer_host_changed(struct gateway *g, struct host *h, const char *why)
{
    struct announcer *an = &g->announcer;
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
        regroup_welcome(g);
    /* A ceiling that is too low hides a host, so it is mended at once. One that is too high costs only a hop.
     */
    const struct group *group = announcement_group(&an->pacer.last, h->group, h->inventory.gpu_type);
    if (!group || !group_covers(group, h->headroom.ceiling, h->headroom.gpus_free))
        announcer_urge(g, why ? why : "ceiling-up");
}

void announcer_host_gone(struct gateway *g, struct host *h, const char *why)
{
    if (!h->summary_entry)
        return;
    note_change(&g->announcer, h->summary_entry, why);
    g->announcer.hosts--;
    h->summary_entry->host = NULL;
    h->summary_entry = NULL;
}

void announcer_hear(struct gateway *g, const struct link *from, const struct message *m)
{
    struct announcer *an = &g->announcer;
    if (m->delta && !m->delta->patch.size && an->order.sequence)
        node_send(g->node, from->id, &(struct message){.flood = &an->own_notice.envelope.sealed});
    struct error err;
    struct packet *packet = m->flood ? sealed_notice(m->flood, &err) : NULL;
    if (packet && sealed_verify(m->flood, g->settings.signer, &g->node->settings.self, &err) == 0 &&
        order_outrank(&an->order, packet->m.notice))
        announcer_urge(g, "start");
    packet_drop(packet);
}

static void announce(struct gateway *g)
{
    struct announcer *an = &g->announcer;
    struct notice notice = {
        .origin = g->node->settings.self,
        .incarnation = an->order.incarnation,
        .sequence = ++an->order.sequence,
        .lifetime_ms = LESSER(LIFETIMES * g->settings.announce.refresh_ms, 7 * DAY_MS),
        .announcement = &an->pacer.last,
        .signs_answers = true,
    };
    own_notice_seal(&an->own_notice, &notice, g->settings.signer);
    size_t schedulers = 0;
    VEC_EACH (id, &an->schedulers) {
        const struct link *link = node_link(g->node, *id);
        if (!link)
            continue;
        struct message m = own_notice_message(&an->own_notice);
        node_send(g->node, *id, &m);
        an->schedulers.items[schedulers++] = *id;
    }
    an->schedulers.n = schedulers;
    struct buf line = {0};
    buf_printf(&line, "%s site=%s gateway=%s seq=%" PRIu64, schedulers ? "sent" : "unsent",
               notice.origin.site, notice.origin.name, notice.sequence);
    announcement_describe(notice.announcement, notice.sequence > 1 ? &an->pacer.before : NULL,
                          an->own_notice.envelope.payload.size, &line);
    if (an->own_notice.delta.patch.size)
        buf_printf(&line, " delta=%zu", an->own_notice.delta.patch.size);
    node_announce(g->node, line.data);
    buf_free(&line);
}

void announcer_connected(struct gateway *g, link_id scheduler)
{
    VEC_PUSH(&g->announcer.schedulers, scheduler);
    g->announcer.own_notice.whole = true;
    announcer_urge(g, "connected");
}

int64_t announcer_run(struct gateway *g)
{
    struct announcer *an = &g->announcer;
    const struct cadence *cadence = &g->settings.announce;
    bool due = g->node->now_ms >= pacer_due_at(&an->pacer, cadence);
    /* Counting a host waits in case it changes again, but never piles up into a pause. */
    if (due || an->changed.n >= CHANGED_MAX)
        announcer_count(g);
    if (due) {
        struct arena arena = {0};
        struct announcement a = {
            .hosts = an->hosts, .slot_s = an->slot_s, .loss = an->loss, .why = PACER_WHY};
        types_announce(&g->index, cadence->max_bytes, &a, &arena);
        summary_finish(&an->summary, cadence->max_bytes, &a, &arena);
        /* Groups decide whether a site is asked at all, and types only how soon. */
        if (a.n_types && announcement_bytes(&a) > cadence->max_bytes)
            a.n_types = 0;
        if (pacer_consider(&an->pacer, cadence, &a, g->node->now_ms))
            announce(g);
        arena_free(&arena);
    }
    return pacer_due_at(&an->pacer, cadence);
}

void announcer_free(struct gateway *g)
{
    struct announcer *an = &g->announcer;
    VEC_EACH (h, &g->index.hosts)
        announcer_host_gone(g, *h, NULL);
    announcer_count(g);
    VEC_FREE(&an->changed);
    VEC_FREE(&an->schedulers);
    summary_free(&an->summary);
    pacer_free(&an->pacer);
    own_notice_free(&an->own_notice);
}
