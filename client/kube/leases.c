/* Pods as requests to an Ogive scheduler. */
#include "client/kube/extender.h"
#include "common/model/reasons.h"
#include "common/os/clock.h"

/* This is below kube-scheduler's default timeout of five seconds. */
#define BUDGET_MS (4 * SECOND_MS)

static void explain_refusal(const struct query *q, const struct answer *a, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    buf_printf(&text, "Ogive cannot promise ");
    if (q->request)
        demand_describe(&q->request->demand, &text);
    const char *joint = ":";
    for (size_t i = 0; i < a->placement.n_reasons; i++) {
        const char *name = a->placement.reasons[i].name;
        if (text_equal(name, "label") || text_equal(name, "site"))
            continue;
        buf_printf(&text, "%s %s", joint, reason_meaning(name));
        joint = ";";
    }
    if (a->n_unreachable)
        buf_printf(&text, "%s site %s cannot be reached", joint, a->unreachable[0].text);
    error_format(err, "%s", text.data);
}

int extender_ask(struct extender *x, struct query q, struct reply *r, struct error *err)
{
    q.budget_ms = BUDGET_MS;
    if (session_ask_whole(x->session, q, r, err) < 0)
        return -1;
    if (r->last.outcome == OUTCOME_REFUSED)
        explain_refusal(&q, &r->last, err);
    else if (r->last.outcome != OUTCOME_DONE)
        error_format(err, "%s", r->last.text);
    return r->last.outcome == OUTCOME_DONE ? 0 : -1;
}

static int ask_and_forget(struct extender *x, struct query q, struct error *err)
{
    SCOPED(reply_free) struct reply r = {0};
    return extender_ask(x, q, &r, err);
}

int extender_match(struct extender *x, const struct pod *p, struct reply *r, struct error *err)
{
    struct request request = {.demand = p->demand, .count = 1};
    struct query q = {.op = OP_MATCH, .request = &request, .search.every_host = true};
    TEXT_COPY(request.policy, x->config.policy);
    TEXT_COPY(q.site, x->config.site);
    return extender_ask(x, q, r, err) == 0 || (r->last.outcome == OUTCOME_REFUSED && !r->last.n_unreachable)
               ? 0
               : -1;
}

int extender_lease(struct extender *x, const struct pod *p, struct ticket *out, struct error *err)
{
    struct label host;
    TEXT_COPY(host.text, phrase_of("host=%s", p->node).text);
    *out = pod_ticket(p, (uint32_t)random_seed());
    struct request request = {.demand = p->demand, .count = 1, .labels = &host, .n_labels = 1};
    struct query q = {.op = OP_LEASE, .request = &request, .ticket = out, .fresh = true};
    TEXT_COPY(q.site, x->config.site);
    TEXT_COPY(q.cgroup, p->cgroup);
    return ask_and_forget(x, q, err);
}

int extender_renew(struct extender *x, const struct ticket *t, struct demand d, struct error *err)
{
    struct request request = {.demand = d, .count = 1};
    return ask_and_forget(x, (struct query){.op = OP_RENEW, .request = &request, .ticket = t}, err);
}

int extender_release(struct extender *x, const struct ticket *t, struct error *err)
{
    return ask_and_forget(x, (struct query){.op = OP_RELEASE, .ticket = t}, err);
}
