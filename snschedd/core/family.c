/* Which neighbours are peers, parents and children. A child says what it is in its hello. */
#include "snschedd/core/state.h"

enum kin family_kin(const struct link *link)
{
    if (!link->up || link->closing || role_is_person(link->peer.role))
        return KIN_NONE;
    if (link->peer.role == ROLE_GATEWAY)
        return KIN_GATEWAY;
    if (link->offered & FEATURE_CHILD)
        return KIN_PARENT;
    return link->features & FEATURE_CHILD ? KIN_CHILD : KIN_PEER;
}

const char *family_region(const struct scheduler *s)
{
    return s->settings.region[0] ? s->settings.region : s->node->settings.self.site;
}

static bool is_parent_address(const struct scheduler *s, const char *address)
{
    for (size_t i = 0; i < s->settings.n_parents; i++)
        if (text_equal(s->settings.parents[i], address))
            return true;
    return false;
}

static struct elder *elder_at(const struct scheduler *s, const char *address)
{
    VEC_EACH (e, &s->elders)
        if (text_equal(e->address, address))
            return e;
    return NULL;
}

unsigned family_offer(void *core, const struct link *link, struct hello *hello)
{
    const struct scheduler *s = core;
    TEXT_COPY(hello->region, family_region(s));
    bool upward = is_parent_address(s, node_address_of(s->node, link));
    return FEATURE_DELTAS | FEATURE_REGIONS | FEATURE_SITE_STATE | (upward ? FEATURE_CHILD : 0);
}

void family_reload(struct scheduler *s)
{
    for (size_t i = s->elders.n; i-- > 0;)
        if (!is_parent_address(s, s->elders.items[i].address))
            VEC_REMOVE(&s->elders, i);
    VEC_EACH (link, &s->node->links)
        if (is_parent_address(s, node_address_of(s->node, *link)) !=
            (((*link)->offered & FEATURE_CHILD) != 0))
            node_close(s->node, (*link)->id, "this address has moved between peers and parents");
    s->table.routes_stale = true;
}

void family_link_up(struct scheduler *s, const struct link *link)
{
    if (!(link->offered & FEATURE_CHILD))
        return;
    const char *address = node_address_of(s->node, link);
    bool known = elder_at(s, address);
    if (!known)
        VEC_PUSH(&s->elders, (struct elder){0});
    struct elder *e = known ? elder_at(s, address) : &s->elders.items[s->elders.n - 1];
    *e = (struct elder){.link = link->id, .parent.scheduler = link->peer};
    TEXT_COPY(e->address, address);
    TEXT_COPY(e->parent.region, link->region[0] ? link->region : link->peer.site);
    events_parent(s, &e->parent, known ? "restored" : "joined", "reachable");
}

void family_link_down(struct scheduler *s, const struct link *link)
{
    VEC_EACH (e, &s->elders)
        if (e->link == link->id)
            events_parent(s, &e->parent, "withdrawn", "unreachable");
}

size_t family_parents(const struct scheduler *s, struct parent out[PARENTS_MAX])
{
    size_t n = 0;
    VEC_EACH (e, &s->elders) {
        if (n == PARENTS_MAX)
            continue;
        out[n] = e->parent;
        out[n++].connected = node_link(s->node, e->link);
    }
    /* One that was never reached has no name. Beside one that is connected, it is taken for a standby. */
    if (!n && s->settings.n_parents)
        out[n++] = (struct parent){{ROLE_SCHEDULER, "parent", "parent"}, "parent", false};
    return n;
}
