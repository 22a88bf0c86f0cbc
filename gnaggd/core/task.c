#include "gnaggd/core/task.h"

#include "common/daemon/node/act.h"

/* The site's own schedulers log what they ask for. */
static void note_foreign_act(struct gateway *g, struct requester *to, const struct answer *a)
{
    const struct query *q = to->query ? to->query->m.query : NULL;
    struct act act;
    if (to->trusted && q && !text_equal(to->relay->m.relay->route[0].site, g->node->settings.self.site) &&
        act_of(q, q->user, a, &act))
        node_act(g->node, &act);
}

void requester_reply(struct gateway *g, struct requester *to, struct answer answer)
{
    /* Whoever acts on this answer should find the summary as new as it is. */
    if (g->announcer.pacer.urgent)
        announcer_run(&g->announcer);
    records_flush(&g->records);
    note_foreign_act(g, to, &answer);
    const struct query *q = to->query ? to->query->m.query : NULL;
    counts_answer(&g->node->counts, q ? q->op : OP_UNKNOWN, &answer, g->node->now_ms - to->since_ms);
    relay_answer(g->node, to->link, to->relay->m.relay, &to->context, g->settings.signer, answer);
}

void task_begin(struct gateway *g, struct task *task, struct requester *requester,
                void (*destroy)(struct task *))
{
    *task = (struct task){g, *requester, destroy, g->tasks.n};
    packet_hold(requester->relay);
    packet_hold(requester->query);
    VEC_PUSH(&g->tasks, task);
}

void task_end(struct task *task)
{
    struct gateway *g = task->gateway;
    struct requester requester = task->requester;
    struct task *last = g->tasks.items[--g->tasks.n];
    g->tasks.items[last->place = task->place] = last;
    task->destroy(task);
    packet_drop(requester.relay);
    packet_drop(requester.query);
}
