/* The scheduler's own notice: its links, its parents, and its region if it has children. */
#include "snschedd/core/state.h"

enum { LINKS_GAP_MS = 20, LIFETIMES = 3 };

/* Children are left out, so that the notice does not grow with the region. */
static bool is_listed(const struct scheduler *s, const struct link *link)
{
    enum kin kin = family_kin(link);
    if (kin != KIN_PEER && kin != KIN_GATEWAY)
        return false;
    for (struct link *const *earlier = s->node->links.items; *earlier != link; earlier++)
        if (family_kin(*earlier) == kin && identity_equal(&(*earlier)->peer, &link->peer))
            return false;
    return true;
}

static void tell(struct scheduler *s)
{
    struct table *t = &s->table;
    VEC(struct identity) links = {0};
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
        .n_parents = family_parents(s, parents),
        .site_links = s->settings.site_links,
        .n_site_links = s->settings.n_site_links,
        .signs_answers = true,
    };
    own_notice_seal(&t->own, &notice, s->settings.signer);
    struct message m = own_notice_message(&t->own);
    VEC_EACH (link, &s->node->links)
        if (kin_takes_notices(family_kin(*link)))
            node_send(s->node, (*link)->id, &m);
    VEC_FREE(&links);
    t->links_changed = false;
    t->told_ms = s->node->now_ms;
}

static int64_t tell_at(const struct scheduler *s)
{
    return s->table.told_ms + (s->table.links_changed ? LINKS_GAP_MS : s->settings.announce.refresh_ms);
}

int64_t notices_run(struct scheduler *s)
{
    bool merged = s->node->now_ms >= region_due_at(s) && region_merge(s);
    if (merged || s->node->now_ms >= tell_at(s))
        tell(s);
    if (merged && region_announced(s))
        events_merged(s);
    return LESSER(tell_at(s), region_due_at(s));
}
