/* An admin's word that a silent host is gone for good. */
#include "gnaggd/core/state.h"

/* Until the last of the leases that it reported must have ended. */
static int64_t held_for_ms(const struct gateway *g, const struct host *h)
{
    int64_t left_ms = 0;
    VEC_EACH (k, &h->leases)
        if (!lease_has_ended((*k)->lease.state))
            left_ms = GREATER(left_ms, (*k)->until_ms - g->node->now_ms);
    return left_ms;
}

static struct answer forget(struct gateway *g, const struct query *q)
{
    struct host *h = map_get(&g->index.by_name, q->host);
    const char *site = g->node->settings.self.site;
    if (!h || h->state == HOST_UNKNOWN)
        return answer_of(OUTCOME_INVALID, "site %s has no host %s", site, q->host);
    if (h->link)
        return answer_of(OUTCOME_REFUSED, "host %s/%s is up; drain it and stop its agent first", site,
                         q->host);
    /* It may only be cut off. Then its leases go on, and a retry that did not find them would get more. */
    int64_t left_ms = held_for_ms(g, h);
    if (left_ms)
        return answer_of(OUTCOME_REFUSED,
                         "host %s/%s may hold leases for %s more; wait, or start its agent and release them",
                         site, q->host, format_duration(left_ms).text);
    node_log(g->node, LOG_LEVEL_INFO, "host %s is forgotten, as %s asked", h->name,
             identity_owner(q->user).text);
    index_forget(g, h, "host-forgotten");
    return (struct answer){.outcome = OUTCOME_DONE};
}

void forget_host(struct gateway *g, struct asker *asker)
{
    serve_reply(g, asker, forget(g, asker->query->m.query));
}
