#include "snschedd/core/routing/events.h"

#include <inttypes.h>

struct watcher {
    link_id link;
    uint64_t call;
};

static struct buf line_about_region(const char *event, const char *region, const struct identity *parent)
{
    struct buf line = {0};
    buf_printf(&line, "%s region=%s scheduler=%s/%s", event, region, parent->site, parent->name);
    return line;
}

static struct buf line_about(const char *event, const struct entry *e)
{
    struct buf line = {0};
    if (entry_is_gateway(e))
        buf_printf(&line, "%s site=%s gateway=%s", event, e->notice->origin.site, e->notice->origin.name);
    else
        line = line_about_region(event, e->region, &e->notice->origin);
    buf_printf(&line, " seq=%" PRIu64, e->notice->sequence);
    return line;
}

static void send_line(struct scheduler *s, const struct watcher *to, const struct buf *line)
{
    struct event_line event;
    TEXT_COPY(event.text, line->data);
    node_answer(s->node, to->link, to->call,
                (struct answer){.more = true, .watch.events = &event, .watch.n_events = 1});
}

static void publish(struct scheduler *s, struct buf *line)
{
    node_announce(s->node, line->data);
    VEC_EACH (w, &s->watchers)
        send_line(s, w, line);
    buf_free(line);
}

void events_received(struct scheduler *s, const struct entry *e, const struct announcement *before,
                     const struct link *from)
{
    struct buf line = line_about("received", e);
    announcement_describe(e->notice->announcement, before, e->flood->m.flood->payload.size, &line);
    buf_printf(&line, " from=%s/%s", from->peer.site, from->peer.name);
    publish(s, &line);
}

void events_merged(struct scheduler *s)
{
    const struct own_notice *own = &s->table.own;
    struct buf line = line_about_region("merged", scheduler_region(s), &s->node->settings.self);
    buf_printf(&line, " seq=%" PRIu64, s->table.order.sequence);
    announcement_describe(&s->pacer.last, s->pacer.before.region ? &s->pacer.before : NULL,
                          own->envelope.payload.size, &line);
    if (own->delta.patch.size)
        buf_printf(&line, " delta=%zu", own->delta.patch.size);
    publish(s, &line);
}

void events_parent(struct scheduler *s, const struct parent *p, const char *event, const char *why)
{
    struct buf line = line_about_region(event, p->region, &p->scheduler);
    buf_printf(&line, " why=%s kin=parent", why);
    publish(s, &line);
}

void events_reachability(struct scheduler *s, struct entry *e)
{
    bool reachable = entry_is_reachable(e);
    /* An announcement may come a moment before its route. */
    bool news = e->standing == (reachable ? STANDING_WITHDRAWN : STANDING_ROUTED);
    if (reachable || news)
        e->standing = reachable ? STANDING_ROUTED : STANDING_WITHDRAWN;
    if (!news)
        return;
    struct buf line = line_about(reachable ? "restored" : "withdrawn", e);
    buf_printf(&line, " why=%s groups=%zu hosts=%u",
               reachable    ? "reachable"
               : e->expired ? "expired"
                            : "unreachable",
               e->notice->announcement->n_groups, e->notice->announcement->hosts);
    publish(s, &line);
}

void events_watch(struct scheduler *s, link_id link, uint64_t call)
{
    struct watcher watcher = {link, call};
    events_unwatch(s, link);
    VEC_PUSH(&s->watchers, watcher);
    VEC_EACH (each, &s->table.entries) {
        const struct entry *e = *each;
        if (!e->notice->announcement || !entry_is_reachable(e))
            continue;
        SCOPED(buf_free) struct buf line = line_about("known", e);
        announcement_describe(e->notice->announcement, NULL, e->flood->m.flood->payload.size, &line);
        send_line(s, &watcher, &line);
    }
}

void events_unwatch(struct scheduler *s, link_id link)
{
    for (size_t i = s->watchers.n; i-- > 0;)
        if (s->watchers.items[i].link == link)
            VEC_REMOVE(&s->watchers, i);
}
