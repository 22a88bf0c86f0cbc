#include "snschedd/core/routing/routes.h"

#include "snschedd/core/routing/events.h"
#include "snschedd/core/routing/neighbours.h"
#include "snschedd/core/routing/region.h"

typedef VEC(struct entry *) entry_queue;

link_id routes_link_to(const struct scheduler *s, const struct identity *peer)
{
    /* The newest link is chosen, since an older one may be dead without having been noticed. */
    for (size_t i = s->node->links.n; i-- > 0;) {
        const struct link *link = s->node->links.items[i];
        if (link->up && !link->closing && identity_equal(&link->peer, peer))
            return link->id;
    }
    return 0;
}

/* Both ends must list a link, so that a dead scheduler's last notice makes no route. */
static bool confirms(const struct entry *far, const struct identity *near)
{
    if (entry_is_gateway(far))
        return text_equal(far->notice->origin.site, near->site);
    for (size_t i = 0; i < far->notice->n_links; i++)
        if (identity_equal(&far->notice->links[i], near))
            return true;
    return false;
}

static void reach(entry_queue *queue, struct entry *e, const struct entry *previous, link_id first_link)
{
    e->previous = previous;
    e->first_link = first_link;
    e->hops = previous ? previous->hops + 1 : 1;
    if (!entry_is_gateway(e) && !e->expired && e->hops + 1 < ROUTE_MAX)
        VEC_PUSH(queue, e);
}

/* Finds routes that start at children and, unless `only_down`, at peers and gateways too. */
static void explore(struct scheduler *s, bool only_down)
{
    struct table *t = &s->table;
    VEC_EACH (e, &t->entries)
        (*e)->first_link = 0;
    SCOPED(vec_free) entry_queue queue = {0};
    /* The newest first, as in routes_link_to(). */
    for (size_t i = s->node->links.n; i-- > 0;) {
        const struct link *link = s->node->links.items[i];
        enum relation relation = link_relation(link);
        bool leads_on = relation == RELATION_CHILD ||
                        (!only_down && (relation == RELATION_PEER || relation == RELATION_GATEWAY));
        struct entry *e = leads_on ? table_find(t, &link->peer) : NULL;
        if (e && !e->first_link)
            reach(&queue, e, NULL, link->id);
    }
    for (size_t next = 0; next < queue.n; next++) {
        const struct entry *near = queue.items[next];
        for (size_t i = 0; i < near->notice->n_links; i++) {
            struct entry *far = table_find(t, &near->notice->links[i]);
            if (far && !far->first_link && confirms(far, &near->notice->origin))
                reach(&queue, far, near, near->first_link);
        }
    }
}

void routes_update(struct scheduler *s)
{
    struct table *t = &s->table;
    if (!t->routes_stale)
        return;
    t->routes_stale = false;
    explore(s, true);
    VEC_EACH (e, &t->entries)
        (*e)->through_child = (*e)->first_link;
    explore(s, false);
    struct parent parents[PARENTS_MAX];
    t->has_parents = neighbours_parents(s, parents);
    VEC_EACH (each, &t->entries) {
        struct entry *e = *each;
        e->below = e->first_link ? e->through_child : e->below;
        t->has_parents |= e->below || e->region[0] || e->notice->n_parents;
        if (e->notice->announcement)
            events_reachability(s, e);
        region_note(s, e);
    }
    region_members_update(s);
    t->has_parents |= s->table.awaited.n > 0;
    if (region_announced(s))
        pacer_note(&s->pacer, NULL);
}

/* A daemon of the first release does not sign its answers. Only its own signed notice is trusted to say so.
 */
static bool signs_answers(const struct scheduler *s, const struct identity *who)
{
    const struct entry *e = table_find(&s->table, who);
    return !e || e->notice->signs_answers;
}

/* The route starts with this scheduler. */
static void send_query(struct scheduler *s, link_id link, const struct identity *route, size_t n_route,
                       struct query q, int64_t timeout_ms)
{
    const struct identity *last = &route[n_route - 1];
    bool changes_links = op_row(q.op)->subject == SUBJECT_LINK && op_row(q.op)->access != ACCESS_ANYONE;
    q.gateway = last->role == ROLE_GATEWAY || changes_links ? last : NULL;
    q.budget_ms = timeout_ms - timeout_ms / 5; /* The rest is for the way there and back. */
    q.wants_signature = n_route > 2 && signs_answers(s, last);
    SCOPED(envelope_free) struct envelope envelope = {0};
    envelope_seal(&envelope, &(struct message){.query = &q},
                  q.gateway && n_route > 2 ? s->settings.signer : NULL);
    struct relay relay = {
        .route = route, .n_route = n_route, .at = 1, .call = q.call, .query = &envelope.sealed};
    node_expect_along(s->node, &relay, answer_context_of(&relay, &q));
    node_send(s->node, link, &(struct message){.relay = &relay});
}

void routes_ask(struct scheduler *s, const struct identity *gateway, struct query q, int64_t timeout_ms,
                call_fn *done, void *context, size_t index)
{
    routes_update(s);
    const struct entry *e = table_find(&s->table, gateway);
    link_id link = e && entry_is_reachable(e) ? e->first_link : 0;
    q.call = node_expect(s->node, link, timeout_ms, done, context, index);
    if (!link)
        return;
    struct identity route[ROUTE_MAX];
    route[0] = s->node->settings.self;
    for (const struct entry *hop = e; hop; hop = hop->previous)
        route[hop->hops] = hop->notice->origin;
    q.incarnation = e->notice->incarnation;
    send_query(s, link, route, e->hops + 1, q, timeout_ms);
}

void routes_follow(struct scheduler *s, const struct lead *lead, struct query q, int64_t timeout_ms,
                   call_fn *done, void *context, size_t index)
{
    link_id link = lead->n_route && !role_is_person(lead->route[0].role) ? routes_link_to(s, lead->route) : 0;
    q.call = node_expect(s->node, link, timeout_ms, done, context, index);
    if (!link)
        return;
    struct identity route[ROUTE_MAX];
    route[0] = s->node->settings.self;
    for (size_t i = 0; i < lead->n_route; i++)
        route[i + 1] = lead->route[i];
    q.incarnation = lead->incarnation;
    send_query(s, link, route, lead->n_route + 1, q, timeout_ms);
}

void routes_reply(struct scheduler *s, struct relayed_query *to, struct answer a)
{
    relay_answer(s->node, to->link, &to->relay, &to->context, s->settings.signer, a);
}

bool routes_relay(struct scheduler *s, const struct link *from, const struct relay *relay)
{
    bool outward = relay->query;
    bool at_end = relay->at + 1 == relay->n_route;
    if (outward ? relay->at == 0 || from->peer.role != ROLE_SCHEDULER : at_end)
        return false;
    if (!identity_equal(&relay->route[relay->at], &s->node->settings.self) ||
        !identity_equal(&relay->route[outward ? relay->at - 1 : relay->at + 1], &from->peer))
        return false;
    if (!outward && relay->at == 0) {
        node_deliver_relayed(s->node, from, relay, s->settings.signer);
        return false;
    }
    if (at_end)
        return true;
    struct relay onward = *relay;
    onward.at = outward ? relay->at + 1 : relay->at - 1;
    const struct identity *next = &relay->route[onward.at];
    link_id link = role_is_person(next->role) ? 0 : routes_link_to(s, next);
    if (link)
        node_send(s->node, link, &(struct message){.relay = &onward});
    else if (outward)
        routes_reply(s, &(struct relayed_query){.link = from->id, .relay = *relay},
                     answer_of(OUTCOME_FAILED, "%s has no link to %s",
                               identity_describe(&s->node->settings.self).text,
                               identity_describe(next).text));
    return false;
}
