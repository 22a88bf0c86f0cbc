#include "snschedd/core/routing/flood.h"

#include "common/daemon/summary/delta.h"
#include "snschedd/core/routing/events.h"
#include "snschedd/core/routing/neighbours.h"
#include "snschedd/core/routing/region.h"

enum { ENTRIES_MAX = 20000 };

static void send_entry(struct scheduler *s, link_id to, const struct entry *e)
{
    struct sealed sealed = *e->flood->m.flood;
    sealed.age_ms = s->node->now_ms - e->born_ms;
    node_send(s->node, to, &(struct message){.flood = &sealed});
}

void flood_share(struct scheduler *s, link_id with)
{
    VEC_EACH (e, &s->table.entries)
        if (!(*e)->expired && (*e)->spread)
            send_entry(s, with, *e);
}

/* `delta` is NULL, or leads to the notice from one that all neighbours were sent. */
static void pass_on(struct scheduler *s, const struct link *from, struct entry *e, const struct delta *delta)
{
    e->spread = link_relation(from) != RELATION_CHILD;
    VEC_EACH (each, &s->node->links) {
        const struct link *to = *each;
        bool wants = e->spread && relation_takes_notices(link_relation(to));
        /* A gateway gets only a notice of its own that came from elsewhere: it may be from an earlier run. */
        bool its_own = to->peer.role == ROLE_GATEWAY && identity_equal(&to->peer, &e->notice->origin);
        if ((!wants && !its_own) || identity_equal(&to->peer, &from->peer))
            continue;
        if (wants && delta)
            node_send(s->node, to->id, &(struct message){.delta = delta});
        else
            send_entry(s, to->id, e);
    }
}

static bool same_links(const struct notice *a, const struct notice *b)
{
    if (a->n_links != b->n_links || a->n_parents != b->n_parents || !a->announcement != !b->announcement)
        return false;
    for (size_t i = 0; i < a->n_links; i++)
        if (!identity_equal(&a->links[i], &b->links[i]))
            return false;
    return true;
}

static void accept_notice(struct scheduler *s, const struct link *from, struct packet *flood,
                          struct packet *content, const struct delta *delta)
{
    struct table *t = &s->table;
    const struct notice *notice = content->m.notice;
    struct entry *e = table_find(t, &notice->origin);
    if (!e) {
        e = alloc_array(1, sizeof *e);
        e->below = link_relation(from) == RELATION_CHILD;
        map_put(&t->by_origin, identity_uri(&notice->origin).text, e);
        VEC_PUSH(&t->entries, e);
    }
    SCOPED_PACKET struct packet *before = e->content;
    const struct notice *was = e->notice;
    bool neighbours_have_it = e->spread && !e->expired;
    t->routes_stale |= !was || e->expired || !same_links(was, notice);
    packet_replace(&e->flood, flood);
    e->content = packet_hold(content);
    e->notice = notice;
    free(e->types);
    e->types = NULL;
    e->born_ms = s->node->now_ms - LESSER(flood->m.flood->age_ms, notice->lifetime_ms);
    e->expired = e->moved = false;
    t->sweep_at_ms = LESSER(t->sweep_at_ms, entry_changes_at(s, e));
    if (notice->announcement && notice->announcement->region)
        TEXT_COPY(e->region, notice->announcement->region->name);
    if (entry_is_gateway(e) || e->region[0])
        entry_count_hosts(s, e, was);
    if (notice->announcement)
        events_received(s, e, was ? was->announcement : NULL, from);
    pass_on(s, from, e, neighbours_have_it ? delta : NULL);
    region_note(s, e);
}

/* A notice that first came from a child must be passed on when it later comes from a peer or gateway. */
static void hear_again(struct scheduler *s, const struct link *from, struct entry *e)
{
    if (e->spread || e->expired || link_relation(from) == RELATION_CHILD)
        return;
    pass_on(s, from, e, NULL);
    region_note(s, e);
}

static int check_notice(const struct scheduler *s, const struct link *from, const struct notice *notice,
                        struct error *err)
{
    if (from->peer.role == ROLE_GATEWAY && !identity_equal(&from->peer, &notice->origin))
        return error_set(err, "a gateway speaks only for itself");
    const struct announcement *a = notice->announcement;
    if (notice->origin.role == ROLE_GATEWAY ? !a || a->region
                                            : notice->origin.role != ROLE_SCHEDULER || (a && !a->region))
        return error_set(err, "it is neither a gateway's announcement nor a scheduler's links and region");
    if (s->table.entries.n >= ENTRIES_MAX && !table_find(&s->table, &notice->origin))
        return error_set(err, "the table is full, with %d gateways and schedulers", ENTRIES_MAX);
    return 0;
}

static int consider(struct scheduler *s, const struct link *from, struct packet *flood,
                    struct packet *content, const struct delta *delta, struct error *err)
{
    struct table *t = &s->table;
    const struct notice *notice = content->m.notice;
    bool own = identity_equal(&notice->origin, &s->node->settings.self);
    struct entry *held = table_find(t, &notice->origin);
    if (check_notice(s, from, notice, err) < 0)
        return -1;
    if (own && notice->incarnation == t->order.incarnation && notice->sequence <= t->order.sequence)
        return 0;
    if (held && notice_compare(notice, held->notice) <= 0) {
        /* Its origin may have restarted with its clock set back, and must learn what to outrank. */
        if (notice->incarnation < held->notice->incarnation)
            send_entry(s, from->id, held);
        else if (notice_compare(notice, held->notice) == 0)
            hear_again(s, from, held);
        return 0;
    }
    if (sealed_verify(flood->m.flood, s->settings.signer, &notice->origin, err) < 0)
        return -1;
    if (own)
        t->links_changed |= order_outrank(&t->order, notice);
    else
        accept_notice(s, from, flood, content, delta);
    return 0;
}

/* A bad notice does not end the link: the peer may trust a CA that this site does not. */
static void complain_of(struct scheduler *s, const struct link *from, const struct error *err)
{
    if (bucket_take(&s->node->complaints, s->node->now_ms, 10 * SECOND_MS, 10))
        node_log(s->node, LOG_LEVEL_WARNING, "dropped a notice from %s: %s",
                 identity_describe(&from->peer).text, err->text);
}

static bool is_as_told(const struct notice *n, const struct delta *d)
{
    return d && identity_equal(&n->origin, &d->origin) && n->incarnation == d->incarnation &&
           n->sequence == d->sequence;
}

static void hear(struct scheduler *s, const struct link *from, struct packet *flood,
                 const struct delta *delta)
{
    struct error err;
    SCOPED_PACKET struct packet *content = sealed_notice(flood->m.flood, &err);
    if (!content ||
        consider(s, from, flood, content, is_as_told(content->m.notice, delta) ? delta : NULL, &err) < 0)
        complain_of(s, from, &err);
}

void flood_hear(struct scheduler *s, const struct link *from, struct packet *flood)
{
    hear(s, from, flood, NULL);
}

static void send_whole(struct scheduler *s, const struct link *to, const struct identity *origin)
{
    const struct entry *e = table_find(&s->table, origin);
    if (!relation_takes_notices(link_relation(to)))
        return;
    if (e && !e->expired)
        send_entry(s, to->id, e);
    else if (identity_equal(origin, &s->node->settings.self) && s->table.order.sequence)
        node_send(s->node, to->id, &(struct message){.flood = &s->table.own.envelope.sealed});
}

void flood_hear_delta(struct scheduler *s, const struct link *from, const struct delta *delta)
{
    struct entry *e = table_find(&s->table, &delta->origin);
    bool same_run = e && e->notice->incarnation == delta->incarnation;
    if (!delta->patch.size) {
        send_whole(s, from, &delta->origin);
    } else if (same_run && e->notice->sequence >= delta->sequence) {
        if (e->notice->sequence == delta->sequence)
            hear_again(s, from, e);
    } else if (same_run && e->notice->sequence == delta->earlier) {
        struct error err;
        SCOPED_PACKET struct packet *flood = delta_apply(e->flood->m.flood, delta, &err);
        if (flood)
            hear(s, from, flood, delta);
        else
            complain_of(s, from, &err);
    } else if (!identity_equal(&delta->origin, &s->node->settings.self) ||
               delta->incarnation != s->table.order.incarnation) {
        node_send(s->node, from->id, &(struct message){.delta = &(struct delta){.origin = delta->origin}});
    }
}

enum { LINKS_GAP_MS = 20, LIFETIMES = 3 };

/* Children are left out, so that the notice does not grow with the region. */
static bool is_listed(const struct scheduler *s, const struct link *link)
{
    enum relation relation = link_relation(link);
    if (relation != RELATION_PEER && relation != RELATION_GATEWAY)
        return false;
    for (struct link *const *earlier = s->node->links.items; *earlier != link; earlier++)
        if (link_relation(*earlier) == relation && identity_equal(&(*earlier)->peer, &link->peer))
            return false;
    return true;
}

static void send_own_notice(struct scheduler *s)
{
    struct table *t = &s->table;
    SCOPED(vec_free) VEC(struct identity) links = {0};
    VEC_EACH (link, &s->node->links)
        if (links.n < NOTICE_LINKS_MAX && is_listed(s, *link))
            VEC_PUSH(&links, (*link)->peer);
    struct parent parents[PARENTS_MAX];
    struct notice notice = {
        .origin = s->node->settings.self,
        .incarnation = t->order.incarnation,
        .sequence = ++t->order.sequence,
        .lifetime_ms = LESSER(LIFETIMES * s->settings.announce.refresh_ms, 7 * DAY_MS),
        .announcement = region_announced(s),
        .links = links.items,
        .n_links = links.n,
        .parents = parents,
        .n_parents = neighbours_parents(s, parents),
        .site_links = s->settings.site_links,
        .n_site_links = s->settings.n_site_links,
        .signs_answers = true,
    };
    own_notice_seal(&t->own, &notice, s->settings.signer);
    struct message m = own_notice_message(&t->own);
    VEC_EACH (link, &s->node->links)
        if (relation_takes_notices(link_relation(*link)))
            node_send(s->node, (*link)->id, &m);
    t->links_changed = false;
    t->sent_ms = s->node->now_ms;
}

static int64_t own_notice_due_at(const struct scheduler *s)
{
    return s->table.sent_ms + (s->table.links_changed ? LINKS_GAP_MS : s->settings.announce.refresh_ms);
}

int64_t notices_run(struct scheduler *s)
{
    bool merged = s->node->now_ms >= region_due_at(s) && region_merge(s);
    if (merged || s->node->now_ms >= own_notice_due_at(s))
        send_own_notice(s);
    if (merged && region_announced(s))
        events_merged(s);
    return LESSER(own_notice_due_at(s), region_due_at(s));
}
