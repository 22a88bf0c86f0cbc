#include "gnaggd/core/accounting.h"

void accounting_pass_on(struct gateway *g, const struct host *from, const struct report *r)
{
    SCOPED_FREE struct cpu_use *rows = alloc_copy(r->cpu_uses, r->n_cpu_uses * sizeof *rows);
    for (size_t i = 0; i < r->n_cpu_uses; i++) {
        rows[i].site[0] = '\0';
        TEXT_COPY(rows[i].host, from->name);
    }
    VEC_EACH (id, &g->announcer.schedulers)
        node_send(g->node, *id,
                  &(struct message){.site_state =
                                        &(struct site_state){.cpu_uses = rows, .n_cpu_uses = r->n_cpu_uses}});
}

static void hear_scheduler(void *context, size_t index, struct packet *packet)
{
    (void)index;
    struct task *task = context;
    struct answer a = packet ? *packet->m.answer
                             : answer_of(OUTCOME_FAILED, "no scheduler of site %s gave its report",
                                         task->gateway->node->settings.self.site);
    requester_reply(task->gateway, &task->requester, a);
    if (!a.more)
        task_end(task);
}

static void destroy(struct task *task)
{
    free(task);
}

/* The query came over the link of one of the site's schedulers, so that one is up. */
void accounting_ask(struct gateway *g, struct requester *requester)
{
    struct query q = *requester->query->m.query;
    q.gateway = NULL;
    q.cpu_use.everyones = q.user->role == ROLE_ADMIN &&
                          access_at_home(&g->settings.access, q.user, g->node->settings.self.site);
    link_id scheduler = requester->link;
    struct task *task = alloc_array(1, sizeof *task);
    task_begin(g, task, requester, destroy);
    node_call(g->node, scheduler, q, q.budget_ms, hear_scheduler, task, 0);
}
