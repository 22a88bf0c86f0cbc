/* An admin's word that a silent host is gone for good. */
#include "gnaggd/core/state.h"

static struct answer refuse_for_leases(const struct gateway *g, const char *host, int64_t left_ms)
{
    return answer_of(OUTCOME_REFUSED,
                     "host %s/%s may hold leases for %s more; wait, or start its agent and release them",
                     g->node->settings.self.site, host, format_duration(left_ms).text);
}

/* One that has been silent since before this gateway started. */
static struct answer forget_absent(struct gateway *g, const struct query *q)
{
    absent_list absent = site_state_absent(g);
    const struct known_host *k = NULL;
    VEC_EACH (a, &absent)
        k = a->expected && text_equal(a->known->record.host, q->host) ? a->known : k;
    VEC_FREE(&absent);
    if (!k)
        return answer_of(OUTCOME_INVALID, "site %s has no host %s", g->node->settings.self.site, q->host);
    int64_t left_ms = k->heard_ms + k->record.leased_ms - g->node->now_ms;
    if (left_ms > 0)
        return refuse_for_leases(g, q->host, left_ms);
    site_state_retire(g, known_host_record(k, g->node->now_ms));
    return (struct answer){.outcome = OUTCOME_DONE};
}

static struct answer forget(struct gateway *g, const struct query *q)
{
    struct host *h = map_get(&g->index.by_name, q->host);
    const char *site = g->node->settings.self.site;
    if (!h || h->state == HOST_UNKNOWN)
        return forget_absent(g, q);
    if (h->link)
        return answer_of(OUTCOME_REFUSED, "host %s/%s is up; drain it and stop its agent first", site,
                         q->host);
    /* It may only be cut off. Then its leases go on, and a retry that did not find them would get more. */
    int64_t left_ms = leases_end_ms(h) - g->node->now_ms;
    if (left_ms > 0)
        return refuse_for_leases(g, q->host, left_ms);
    index_forget(g, h, "host-forgotten");
    return (struct answer){.outcome = OUTCOME_DONE};
}

void forget_host(struct gateway *g, struct requester *requester)
{
    const struct query *q = requester->query->m.query;
    struct answer a = forget(g, q);
    if (a.outcome == OUTCOME_DONE)
        node_log(g->node, LOG_LEVEL_INFO, "host %s is forgotten, as %s asked", q->host,
                 identity_owner(q->user).text);
    serve_reply(g, requester, a);
}
