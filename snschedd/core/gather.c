#include "snschedd/core/gather.h"

#include <string.h>

#include "common/daemon/node/health.h"
#include "snschedd/core/files/space.h"
#include "snschedd/core/jobs/promises.h"
#include "snschedd/core/leases/deadline.h"
#include "snschedd/core/leases/implementations.h"
#include "snschedd/core/leases/search.h"
#include "snschedd/core/routing/neighbours.h"
#include "snschedd/core/routing/routes.h"
#include "snschedd/core/task/ask.h"
#include "snschedd/core/task/discovery.h"

struct edges {
    VEC(struct site_edge) list;
    struct map seen;
};

static void add_edge(struct edges *all, const struct identity *one, const struct identity *other)
{
    int order = strcmp(one->site, other->site);
    struct site_edge e;
    TEXT_COPY(e.a, order < 0 ? one->site : other->site);
    TEXT_COPY(e.b, order < 0 ? other->site : one->site);
    struct phrase key = phrase_of("%s/%s", e.a, e.b);
    if (!order || all->list.n == ROWS_MAX || map_get(&all->seen, key.text))
        return;
    map_put(&all->seen, key.text, all);
    VEC_PUSH(&all->list, e);
}

static void add_announced(struct edges *all, const struct table *table, const struct notice *n)
{
    for (size_t i = 0; i < n->n_links; i++) {
        const struct entry *far = table_find(table, &n->links[i]);
        if (far && entry_is_reachable(far))
            add_edge(all, &n->origin, &n->links[i]);
    }
    for (size_t i = 0; i < n->n_parents; i++)
        if (n->parents[i].connected)
            add_edge(all, &n->origin, &n->parents[i].scheduler);
}

/* Tells the client which sites are linked. The links on routes go first, so that the sites stay joined if the
 * list is cut. */
static void send_edges(struct task *t)
{
    const struct scheduler *s = t->scheduler;
    struct edges all = {0};
    VEC_EACH (link, &s->node->links)
        if (link_relation(*link) != RELATION_NONE)
            add_edge(&all, &s->node->settings.self, &(*link)->peer);
    VEC_EACH (e, &s->table.entries)
        if (entry_is_reachable(*e) && (*e)->previous)
            add_edge(&all, &(*e)->previous->notice->origin, &(*e)->notice->origin);
    for (size_t k = 0; t->discovery && k < t->discovery->gateways.n; k++) {
        const struct lead *lead = &t->discovery->gateways.items[k]->lead;
        for (size_t i = 1; lead->site.reachable && i < lead->n_route; i++)
            add_edge(&all, &lead->route[i - 1], &lead->route[i]);
    }
    VEC_EACH (e, &s->table.entries)
        if (entry_is_reachable(*e))
            add_announced(&all, &s->table, (*e)->notice);
    if (all.list.n)
        task_reply(
            t, (struct answer){.more = true, .status.edges = all.list.items, .status.n_edges = all.list.n});
    VEC_FREE(&all.list);
    map_free(&all.seen);
}

static void send_sites(struct task *t)
{
    struct scheduler *s = t->scheduler;
    VEC_EACH (each, &s->table.entries) {
        const struct entry *e = *each;
        if (!entry_is_gateway(e) || (t->q->site[0] && !text_equal(t->q->site, e->notice->origin.site)))
            continue;
        struct site_row row = entry_row(s, e);
        task_reply(t, (struct answer){.more = true, .groups.sites = &row, .groups.n_sites = 1});
    }
}

static void send_neighbours(struct task *t)
{
    struct scheduler *s = t->scheduler;
    SCOPED(vec_free) VEC(struct identity) peers = {0}, children = {0};
    VEC_PUSH(&peers, s->node->settings.self);
    VEC_EACH (link, &s->node->links) {
        const struct identity *peer = &(*link)->peer;
        enum relation relation = link_relation(*link);
        if (relation == RELATION_PEER && routes_link_to(s, peer) == (*link)->id && peers.n < ROWS_MAX)
            VEC_PUSH(&peers, *peer);
        if (relation == RELATION_CHILD && children.n < ROWS_MAX)
            VEC_PUSH(&children, *peer);
    }
    struct parent parents[PARENTS_MAX];
    task_reply(t, (struct answer){.more = true,
                                  .status.schedulers = peers.items,
                                  .status.n_schedulers = peers.n,
                                  .status.parents = parents,
                                  .status.n_parents = neighbours_parents(s, parents),
                                  .status.children = children.items,
                                  .status.n_children = children.n});
}

static void send_alerts(struct task *t)
{
    SCOPED(vec_free) alert_list alerts = {0};
    node_alerts(t->scheduler->node, &alerts);
    if (alerts.n)
        task_reply(t,
                   (struct answer){.more = true, .status.alerts = alerts.items, .status.n_alerts = alerts.n});
}

static void send_storage_of(struct task *t, const char *owner)
{
    struct storage_use use = space_use(t->scheduler, owner);
    struct storage_row row = {t->scheduler->node->settings.self, .bytes = use.bytes, .quota = use.quota};
    TEXT_COPY(row.owner, owner);
    task_reply(t, (struct answer){.more = true, .usage.storage = &row, .usage.n_storage = 1});
}

static void send_storage(struct task *t)
{
    send_storage_of(t, identity_owner(&t->user).text);
    VEC_EACH (space, &t->scheduler->files->spaces)
        if ((*space)->used && !text_equal((*space)->owner, identity_owner(&t->user).text) &&
            task_may_see(t, (*space)->owner))
            send_storage_of(t, (*space)->owner);
}

static void conclude_groups(struct task *t)
{
    task_target_discovered(t, t->q->site);
    send_sites(t);
    task_finish(t, (struct answer){.outcome = OUTCOME_DONE});
}

void gather_groups(struct task *t)
{
    task_discover(t, t->q->site, true, conclude_groups);
}

static bool goes_to_host(enum op op)
{
    return op_row(op)->needs & NEEDS_HOST;
}

static void hear(struct task *t, size_t index, const struct answer *a)
{
    bool *succeeded = t->context;
    if (a && (a->more || a->outcome == OUTCOME_DONE)) {
        struct answer part = *a;
        part.more = true;
        task_reply(t, part);
        *succeeded |= !a->more;
        return;
    }
    task_note_trouble(t, a);
    if (!a || !goes_to_host(t->q->op))
        task_note_unreachable(t, t->targets.items[index].gateway.site);
}

static void conclude(struct task *t)
{
    const bool *succeeded = t->context;
    if (*succeeded || !goes_to_host(t->q->op))
        task_finish(
            t, answer_of(OUTCOME_DONE, "%s", *succeeded && goes_to_host(t->q->op) ? "" : t->trouble.text));
    else if (t->trouble.text[0])
        task_finish(t, t->trouble);
    else
        task_finish(t, answer_of(OUTCOME_FAILED, "site %s cannot be reached", t->q->site));
}

static void ask_all(struct task *t)
{
    task_target_discovered(t, t->q->site);
    if (t->q->op == OP_STATUS) {
        send_neighbours(t);
        send_alerts(t);
        send_edges(t);
        send_sites(t);
    }
    if (t->q->op == OP_USAGE)
        send_storage(t);
    struct finish_tallies finishes = promises_tallies(t->scheduler);
    if (t->q->op == OP_AUDIT && finishes.n_rows && !t->q->site[0] && !t->q->host[0])
        task_reply(t, (struct answer){.more = true, .audit.finishes = &finishes});
    struct query q = *t->q;
    q.ticket = q.ticket ? &t->ticket : NULL;
    if (q.op == OP_EXPLAIN) {
        implementations_explain(t);
        q.request = t->deadline ? &t->deadline->request : &t->request;
    }
    t->context = alloc_array(1, sizeof(bool));
    task_round(t, hear, conclude);
    for (size_t i = 0; i < t->targets.n; i++)
        task_ask(t, &t->targets.items[i].gateway, q,
                 goes_to_host(q.op) || q.op == OP_CALENDAR ? task_time_left(t) : task_patience(t), i);
    task_wait(t);
}

static void explain(struct task *t)
{
    t->trouble = (struct answer){0};
    task_discover(t, t->q->site, false, ask_all);
}

void gather_start(struct task *t)
{
    if (goes_to_host(t->q->op) && !t->q->site[0])
        task_finish(t, answer_of(OUTCOME_INVALID, "the query names no site for host %s", t->q->host));
    else if (t->q->op == OP_EXPLAIN && t->request.timing.deadline_ms)
        search_sites(t, explain);
    else if (t->q->op == OP_EXPLAIN)
        implementations_survey(t, explain);
    else
        task_discover(t, t->q->site, t->q->op == OP_STATUS, ask_all);
}
