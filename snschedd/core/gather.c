/* Queries that go to every gateway, or to those of one site, and whose answers are passed on as they come. */
#include "common/daemon/node/health.h"
#include "snschedd/core/deadline/deadline.h"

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

static void send_family(struct task *t)
{
    struct scheduler *s = t->scheduler;
    VEC(struct identity) peers = {0}, children = {0};
    VEC_PUSH(&peers, s->node->settings.self);
    VEC_EACH (link, &s->node->links) {
        const struct identity *peer = &(*link)->peer;
        enum kin kin = family_kin(*link);
        if (kin == KIN_PEER && routes_link_to(s, peer) == (*link)->id && peers.n < ROWS_MAX)
            VEC_PUSH(&peers, *peer);
        if (kin == KIN_CHILD && children.n < ROWS_MAX)
            VEC_PUSH(&children, *peer);
    }
    struct parent parents[PARENTS_MAX];
    task_reply(t, (struct answer){.more = true,
                                  .status.schedulers = peers.items,
                                  .status.n_schedulers = peers.n,
                                  .status.parents = parents,
                                  .status.n_parents = family_parents(s, parents),
                                  .status.children = children.items,
                                  .status.n_children = children.n});
    VEC_FREE(&peers);
    VEC_FREE(&children);
}

static void send_alerts(struct task *t)
{
    alert_list alerts = {0};
    node_alerts(t->scheduler->node, &alerts);
    if (alerts.n)
        task_reply(t,
                   (struct answer){.more = true, .status.alerts = alerts.items, .status.n_alerts = alerts.n});
    VEC_FREE(&alerts);
}

static void conclude_groups(struct task *t)
{
    atlas_target(t, t->q->site);
    send_sites(t);
    task_finish(t, (struct answer){.outcome = OUTCOME_DONE});
}

void gather_groups(struct task *t)
{
    atlas_survey(t, t->q->site, true, conclude_groups);
}

static bool goes_to_host(enum op op)
{
    return op == OP_EXPLAIN || op == OP_EXPORT || op == OP_DRAIN || op == OP_UNDRAIN || op == OP_FORGET;
}

static void hear(struct task *t, size_t index, const struct answer *a)
{
    if (a && (a->more || a->outcome == OUTCOME_DONE)) {
        struct answer part = *a;
        part.more = true;
        task_reply(t, part);
        t->succeeded |= !a->more;
        return;
    }
    task_note_trouble(t, a);
    if (!a || !goes_to_host(t->q->op))
        task_note_unreachable(t, t->targets.items[index].gateway.site);
}

static void conclude(struct task *t)
{
    if (t->succeeded || !goes_to_host(t->q->op))
        task_finish(
            t, answer_of(OUTCOME_DONE, "%s", t->succeeded && goes_to_host(t->q->op) ? "" : t->trouble.text));
    else if (t->trouble.text[0])
        task_finish(t, t->trouble);
    else
        task_finish(t, answer_of(OUTCOME_FAILED, "site %s cannot be reached", t->q->site));
}

static void ask_all(struct task *t)
{
    atlas_target(t, t->q->site);
    if (t->q->op == OP_STATUS) {
        send_family(t);
        send_alerts(t);
        edges_send(t);
        send_sites(t);
    }
    struct query q = *t->q;
    q.ticket = q.ticket ? &t->ticket : NULL;
    if (q.op == OP_EXPLAIN) {
        types_explain(t);
        q.request = t->hunt ? &t->hunt->request : &t->request;
    }
    task_round(t, hear, conclude);
    for (size_t i = 0; i < t->targets.n; i++)
        task_ask(t, &t->targets.items[i].gateway, q,
                 goes_to_host(q.op) ? task_time_left(t) : task_patience(t), i);
    task_wait(t);
}

static void explain_after_bids(struct task *t)
{
    t->trouble = (struct answer){0};
    atlas_survey(t, t->q->site, false, ask_all);
}

void gather_start(struct task *t)
{
    if (goes_to_host(t->q->op) && !t->q->site[0])
        task_finish(t, answer_of(OUTCOME_INVALID, "the query names no site for host %s", t->q->host));
    else if (t->q->op == OP_EXPLAIN && t->request.timing.deadline_ms)
        search_sites(t, explain_after_bids);
    else
        atlas_survey(t, t->q->site, t->q->op == OP_STATUS, ask_all);
}
