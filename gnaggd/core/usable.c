#include "gnaggd/core/usable.h"

#include <math.h>

#include "common/method/quote/usable.h"

/* In a larger site these stand for all, which is then within a few percent. */
enum { ASKED_MAX = 256 };

struct usable_search {
    struct task task;
    size_t waiting;
    double scale, most;
    struct usable_sum sum;
};

static void destroy(struct task *task)
{
    free(task);
}

static void finish(struct usable_search *s)
{
    usable_sum_scale(&s->sum, s->scale);
    struct usable usable = usable_sum_view(&s->sum);
    usable.most = s->most;
    requester_reply(s->task.gateway, &s->task.requester,
                    (struct answer){.outcome = OUTCOME_DONE, .queue.usable = s->most < 0 ? NULL : &usable});
    task_end(&s->task);
}

static void hear(void *context, size_t index, struct packet *packet)
{
    (void)index;
    struct usable_search *s = context;
    const struct answer *a = packet ? packet->m.answer : NULL;
    if (a && a->more)
        return;
    if (a && a->queue.usable)
        usable_sum_add(&s->sum, a->queue.usable);
    if (--s->waiting == 0)
        finish(s);
}

/* 0 without a limit, and below 0 if not one task is allowed. */
static double most_by_quota(const struct gateway *g, const struct query *q)
{
    const struct demand *d = &q->request->demand;
    struct quotas unused = {.settings = g->quotas.settings, .site = g->quotas.site};
    uint32_t tasks = quota_allows(&unused, identity_owner(q->user).text, usage_of(d, true), false);
    return !tasks ? -1 : tasks < COUNT_MAX ? (double)tasks * (double)demand_counted_cpu(d) : 0;
}

void usable_ask(struct gateway *g, struct requester *requester)
{
    struct query q = *requester->query->m.query;
    SCOPED(vec_free) VEC(const struct host *) fit = {0};
    double all = 0, asked = 0;
    VEC_EACH (h, &g->index.hosts) {
        if ((*h)->state == HOST_UP && !host_unfit(*h, q.request)) {
            VEC_PUSH(&fit, *h);
            all += (double)(*h)->inventory.total.of[RESOURCE_CPU];
        }
    }
    struct usable_search *s = alloc_array(1, sizeof *s);
    task_begin(g, &s->task, requester, destroy);
    s->most = most_by_quota(g, &q);
    size_t n = s->waiting = LESSER(fit.n, (size_t)ASKED_MAX);
    q.gateway = NULL;
    q.budget_ms = q.budget_ms * 3 / 4;
    for (size_t i = 0; i < n; i++) {
        size_t pick = i + rng_below(&g->node->rng, fit.n - i);
        const struct host *h = fit.items[pick];
        fit.items[pick] = fit.items[i];
        asked += (double)h->inventory.total.of[RESOURCE_CPU];
        node_call(g->node, h->link, q, q.budget_ms, hear, s, i);
    }
    s->scale = all / fmax(asked, 1);
    if (!n)
        finish(s);
}
