/* Pods as requests to an Ogive scheduler. */
#include "client/kube/extender.h"
#include "common/daemon/shell/log.h"
#include "common/model/reasons.h"
#include "common/os/clock.h"
#include "common/os/tls.h"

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

static struct ticket ticket_named(const char *id)
{
    struct ticket t = {0};
    TEXT_COPY(t.id, id);
    return t;
}

bool extender_would_fit(struct extender *x, const char *host, struct demand d,
                        struct known_pod *const *without, size_t n_without, struct amounts *room)
{
    SCOPED_FREE struct ticket *tickets = alloc_array(n_without, sizeof *tickets);
    for (size_t i = 0; i < n_without; i++) {
        tickets[i] = ticket_named(without[i]->lease.id);
        TEXT_COPY(tickets[i].owner, identity_owner(&session_tls(x->session)->self).text);
    }
    struct request request = {.demand = d, .count = 1};
    struct query q = {.op = OP_EXPLAIN, .request = &request, .explain = {tickets, n_without}};
    TEXT_COPY(q.site, x->config.site);
    TEXT_COPY(q.host, host);
    SCOPED(reply_free) struct reply r = {0};
    if (extender_ask(x, q, &r, &(struct error){""}) < 0 || !r.explanation || r.explanation->refusal[0])
        return false;
    *room = r.explanation->room;
    return true;
}

/* Returns whether it has left any out. */
static bool leave_out_promised(struct extender *x, const struct known_pod *k, struct reply *r)
{
    SCOPED(map_free_all) struct map promises = known_promises(&x->state->pods, k, clock_boot_ms());
    size_t before = r->places.n;
    for (size_t i = before; promises.n && i-- > 0;) {
        const char *host = r->places.items[i].host;
        const struct amounts *promised = map_get(&promises, host);
        if (!promised)
            continue;
        struct demand both = k->pod.demand;
        both.amounts = amounts_add(both.amounts, *promised);
        if (!extender_would_fit(x, host, both, NULL, 0, &(struct amounts){0}))
            VEC_REMOVE(&r->places, i);
    }
    return r->places.n < before;
}

int extender_match(struct extender *x, const struct known_pod *k, struct reply *r, struct error *err)
{
    struct request request = {.demand = k->pod.demand, .count = 1};
    struct query q = {.op = OP_MATCH, .request = &request, .search.every_host = true};
    TEXT_COPY(request.policy, x->config.policy);
    TEXT_COPY(q.site, x->config.site);
    if (extender_ask(x, q, r, err) < 0)
        return r->last.outcome == OUTCOME_REFUSED && !r->last.n_unreachable ? 0 : -1;
    SCOPED(buf_free) struct buf asked = {0};
    demand_describe(&request.demand, &asked);
    error_format(err, "Ogive cannot promise %s%s", asked.data,
                 leave_out_promised(x, k, r) ? ": room is kept for a pod that has preempted others" : "");
    return 0;
}

int extender_lease(struct extender *x, struct known_pod *k, const char *host, struct error *err)
{
    struct label label;
    TEXT_COPY(label.text, phrase_of("host=%s", host).text);
    struct ticket ticket = pod_ticket(&k->pod, (uint32_t)random_seed());
    struct request request = {.demand = k->pod.demand, .count = 1, .labels = &label, .n_labels = 1};
    struct query q = {.op = OP_LEASE, .request = &request, .ticket = &ticket, .fresh = true};
    TEXT_COPY(q.site, x->config.site);
    TEXT_COPY(q.cgroup, k->pod.cgroup);
    if (ask_and_forget(x, q, err) < 0)
        return -1;
    known_set_lease(k, ticket.id, host);
    return 0;
}

int extender_renew(struct extender *x, const char *id, struct demand d, struct error *err)
{
    struct ticket ticket = ticket_named(id);
    struct request request = {.demand = d, .count = 1};
    return ask_and_forget(x, (struct query){.op = OP_RENEW, .request = &request, .ticket = &ticket}, err);
}

int extender_release(struct extender *x, const char *id, struct error *err)
{
    struct ticket ticket = ticket_named(id);
    return ask_and_forget(x, (struct query){.op = OP_RELEASE, .ticket = &ticket}, err);
}

void extender_report(const char *action, const char *what, const struct error *err)
{
    static struct log_limit troubles = {.burst = 20, .gap_ms = 10 * SECOND_MS};
    log_limited(&troubles, LOG_LEVEL_WARNING, "cannot %s %s: %s; will try again", action, what, err->text);
}
