#include "gnaggd/core/calendar.h"

#include <math.h>

/* Each host that is asked makes a quote for every hour. At a larger site an even sample stands for all. */
enum { ASKED_MAX = 512 };

struct calendar_sum {
    struct task task;
    size_t hosts, asked, waiting, answered;
    struct calendar_hour hours[WEEK_HOURS];
};

static void destroy(struct task *task)
{
    free(task);
}

static void finish(struct calendar_sum *s)
{
    double factor = s->asked ? (double)s->hosts / (double)s->asked : 1;
    for (struct calendar_hour *h = s->hours; h != s->hours + WEEK_HOURS; h++)
        *h = (struct calendar_hour){(uint32_t)lround(factor * h->hosts),
                                    (uint64_t)fmin(factor * (double)h->cpu, (double)QUANTITY_MAX),
                                    (uint64_t)fmin(factor * (double)h->booked_cpu, (double)QUANTITY_MAX)};
    const struct reason missing = {"no_answer", (uint32_t)lround(factor * (double)(s->asked - s->answered))};
    requester_reply(s->task.gateway, &s->task.requester,
                    (struct answer){.outcome = OUTCOME_DONE,
                                    .placement.reasons = &missing,
                                    .placement.n_reasons = missing.hosts > 0,
                                    .queue.count = (uint32_t)(s->hosts - s->asked),
                                    .calendar = {s->hours, WEEK_HOURS}});
    task_end(&s->task);
}

static void hear(void *context, size_t index, struct packet *packet)
{
    (void)index;
    struct calendar_sum *s = context;
    const struct answer *a = packet ? packet->m.answer : NULL;
    if (a && a->more)
        return;
    s->answered += a && a->calendar.n_hours;
    for (size_t i = 0; a && i < a->calendar.n_hours; i++) {
        struct calendar_hour hour = a->calendar.hours[i];
        hour.hosts = LESSER(hour.hosts, 1);
        calendar_hour_add(&s->hours[i], &hour);
    }
    if (--s->waiting == 0)
        finish(s);
}

void calendar_start(struct gateway *g, struct requester *requester)
{
    struct query q = *requester->query->m.query;
    SCOPED(vec_free) VEC(link_id) links = {0};
    VEC_EACH (each, &g->index.hosts) {
        const struct host *h = *each;
        if (h->state == HOST_UP &&
            request_selects(q.request, h->name, h->inventory.labels, h->inventory.n_labels))
            VEC_PUSH(&links, h->link);
    }
    struct calendar_sum *s = alloc_array(1, sizeof *s);
    task_begin(g, &s->task, requester, destroy);
    s->hosts = links.n;
    s->asked = s->waiting = LESSER(links.n, ASKED_MAX);
    q.gateway = NULL;
    q.budget_ms = q.budget_ms * 9 / 10;
    for (size_t i = 0; i < s->asked; i++)
        node_call(g->node, links.items[i * links.n / s->asked], q, q.budget_ms, hear, s, i);
    if (!s->asked)
        finish(s);
}
