#include "snschedd/core/routing/neighbours.h"

#include "snschedd/core/routing/events.h"

/* A configured parent that has been reached at least once. */
struct known_parent {
    char address[NOTE_SIZE];
    link_id link;
    struct parent parent;
};

enum relation link_relation(const struct link *link)
{
    if (!link->up || link->closing || role_is_person(link->peer.role))
        return RELATION_NONE;
    if (link->peer.role == ROLE_GATEWAY)
        return RELATION_GATEWAY;
    if (link->offered & FEATURE_CHILD)
        return RELATION_PARENT;
    return link->features & FEATURE_CHILD ? RELATION_CHILD : RELATION_PEER;
}

static bool is_parent_address(const struct scheduler *s, const char *address)
{
    for (size_t i = 0; i < s->settings.n_parents; i++)
        if (text_equal(s->settings.parents[i], address))
            return true;
    return false;
}

static struct known_parent *parent_at(const struct scheduler *s, const char *address)
{
    VEC_EACH (e, &s->known_parents)
        if (text_equal(e->address, address))
            return e;
    return NULL;
}

unsigned neighbours_offer(void *core, const struct link *link, struct hello *hello)
{
    const struct scheduler *s = core;
    TEXT_COPY(hello->region, scheduler_region(s));
    bool upward = is_parent_address(s, node_address_of(s->node, link));
    return FEATURE_DELTAS | FEATURE_REGIONS | FEATURE_SITE_STATE | (upward ? FEATURE_CHILD : 0);
}

void neighbours_reload(struct scheduler *s)
{
    for (size_t i = s->known_parents.n; i-- > 0;)
        if (!is_parent_address(s, s->known_parents.items[i].address))
            VEC_REMOVE(&s->known_parents, i);
    VEC_EACH (link, &s->node->links)
        if (is_parent_address(s, node_address_of(s->node, *link)) !=
            (((*link)->offered & FEATURE_CHILD) != 0))
            node_close(s->node, (*link)->id, "this address has moved between peers and parents");
    s->table.routes_stale = true;
}

void neighbours_link_up(struct scheduler *s, const struct link *link)
{
    if (!(link->offered & FEATURE_CHILD))
        return;
    const char *address = node_address_of(s->node, link);
    bool known = parent_at(s, address);
    if (!known)
        VEC_PUSH(&s->known_parents, (struct known_parent){0});
    struct known_parent *e = known ? parent_at(s, address) : &s->known_parents.items[s->known_parents.n - 1];
    *e = (struct known_parent){.link = link->id, .parent.scheduler = link->peer};
    TEXT_COPY(e->address, address);
    TEXT_COPY(e->parent.region, link->region[0] ? link->region : link->peer.site);
    events_parent(s, &e->parent, known ? "restored" : "joined", "reachable");
}

void neighbours_link_down(struct scheduler *s, const struct link *link)
{
    VEC_EACH (e, &s->known_parents)
        if (e->link == link->id)
            events_parent(s, &e->parent, "withdrawn", "unreachable");
}

size_t neighbours_parents(const struct scheduler *s, struct parent out[PARENTS_MAX])
{
    size_t n = 0;
    VEC_EACH (e, &s->known_parents) {
        if (n == PARENTS_MAX)
            break;
        out[n] = e->parent;
        out[n++].connected = node_link(s->node, e->link);
    }
    /* A parent that was never reached has no name, so a placeholder stands for it. If another has been
     * reached, it is taken to be a standby and is left out. */
    if (!n && s->settings.n_parents)
        out[n++] = (struct parent){{ROLE_SCHEDULER, "parent", "parent"}, "parent", false};
    return n;
}
