#include "snschedd/core/clients.h"

#include "snschedd/core/admin/activity.h"
#include "snschedd/core/admin/catalog.h"
#include "snschedd/core/files/queries.h"
#include "snschedd/core/gather.h"
#include "snschedd/core/jobs/file_queries.h"
#include "snschedd/core/jobs/output.h"
#include "snschedd/core/jobs/queries.h"
#include "snschedd/core/jobs/stdin.h"
#include "snschedd/core/leases/change.h"
#include "snschedd/core/leases/lease.h"
#include "snschedd/core/leases/match.h"
#include "snschedd/core/routing/events.h"
#include "snschedd/core/routing/routes.h"
#include "snschedd/core/services/queries.h"
#include "snschedd/core/task/ask.h"
#include "snschedd/core/task/discovery.h"

enum { POLLS_MAX = 1 << 16 };

static size_t *task_counter(struct scheduler *s, const struct query *q)
{
    return q->op == OP_READ || q->op == OP_FEED || (q->op == OP_JOBS && q->ticket) ? &s->polls : &s->requests;
}

static int check_load(struct scheduler *s, const struct identity *user, const struct query *q,
                      struct error *err)
{
    struct phrase owner = identity_owner(user);
    struct bucket *rate = map_get(&s->rates, owner.text);
    if (!rate)
        map_put(&s->rates, owner.text, rate = alloc_array(1, sizeof *rate));
    double per_s = s->settings.requests_per_s;
    /* The file store has limits of its own, and a transfer must not keep its user from other work. */
    bool is_blob = q->op == OP_BLOB_PUT || q->op == OP_BLOB_GET;
    if (!is_blob && !bucket_take(rate, s->node->now_ms, SECOND_MS / per_s, per_s))
        return error_set(err, "%s is over the limit of %u requests a second; slow down", owner.text,
                         s->settings.requests_per_s);
    if (task_counter(s, q) == &s->polls)
        return s->polls < POLLS_MAX
                   ? 0
                   : error_set(err, "%d clients are waiting for jobs already; try again", POLLS_MAX);
    if (s->requests >= s->settings.max_requests)
        return error_set(err, "the scheduler is at its limit of %u requests in progress; try again",
                         s->settings.max_requests);
    return 0;
}

static void watch_start(struct task *t)
{
    routes_update(t->scheduler);
    events_watch(t->scheduler, t->client, t->q->call);
    t->scheduler->requests--;
    task_destroy(t);
}

static step_fn *const starts[OP_COUNT] = {
    [OP_MATCH] = match_start,         [OP_LEASE] = lease_start,
    [OP_RENEW] = renew_start,         [OP_RELEASE] = release_start,
    [OP_GROUPS] = gather_groups,      [OP_WATCH] = watch_start,
    [OP_HOSTS] = gather_start,        [OP_STATUS] = gather_start,
    [OP_LEASES] = gather_start,       [OP_AUDIT] = gather_start,
    [OP_EXPLAIN] = gather_start,      [OP_EXPORT] = gather_start,
    [OP_DRAIN] = gather_start,        [OP_UNDRAIN] = gather_start,
    [OP_SUBMIT] = submit_start,       [OP_JOBS] = jobs_list_start,
    [OP_CANCEL] = cancel_start,       [OP_READ] = read_start,
    [OP_FEED] = feed_start,           [OP_FORGET] = gather_start,
    [OP_USAGE] = gather_start,        [OP_CATALOG] = catalog_list,
    [OP_TEMPLATE_ADD] = catalog_add,  [OP_TEMPLATE_REMOVE] = catalog_remove,
    [OP_ACTIVITY] = activity_list,    [OP_SERVICES] = services_list_start,
    [OP_APPLY] = apply_start,         [OP_SCALE] = scale_start,
    [OP_DELETE] = delete_start,       [OP_REPORT] = report_start,
    [OP_BLOB_FIND] = blob_find_start, [OP_BLOB_PUT] = blob_put_start,
    [OP_BLOB_GET] = blob_get_start,   [OP_PURGE] = purge_start,
    [OP_REQUEUE] = requeue_start,     [OP_CANCEL_ALL] = cancel_all_start,
    [OP_CPU_USE] = gather_start,      [OP_CALENDAR] = gather_start,
    [OP_ESTIMATE] = estimate_start,
};

static bool table_knows(const struct scheduler *s, const char *site)
{
    VEC_EACH (e, &s->table.entries)
        if (text_equal((*e)->notice->origin.site, site))
            return true;
    return text_equal(site, s->node->settings.self.site);
}

static void judge_site(struct task *t)
{
    const struct discovery *d = t->discovery;
    const char *site = t->q->site;
    if (t->has_leads && (map_get(&d->by_site, site) || discovery_misses_a_region(d))) {
        starts[t->q->op](t);
        return;
    }
    struct suggestion near = {.typed = site};
    VEC_EACH (e, &t->scheduler->table.entries)
        suggestion_offer(&near, (*e)->notice->origin.site);
    VEC_EACH (item, &d->gateways)
        suggestion_offer(&near, (*item)->lead.site.gateway.site);
    struct phrase hint = suggestion_hint(&near);
    task_finish(t, answer_blocked(OBSTACLE_UNKNOWN_NAME, "no site %s is known%s", site,
                                  site[1] && hint.text[0] ? hint.text : "; 'ogive status' lists them"));
}

static void serve(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct query q = *t->q;
    if (q.request)
        t->request = *q.request;
    if (q.ticket) {
        TEXT_COPY(t->ticket.id, q.ticket->id);
        TEXT_COPY(t->ticket.owner, q.ticket->owner[0] ? q.ticket->owner : identity_owner(&t->user).text);
        q.ticket = &t->ticket;
    }
    struct error err;
    if (query_check(&q, &err) < 0)
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
    else if (!starts[q.op] || (q.op == OP_LEASE && t->request.purpose))
        task_finish(t, answer_of(OUTCOME_INVALID, "that is no query for a client"));
    else if (access_check(&s->settings.access, &t->user, s->node->settings.self.site, &q, &err) < 0)
        task_finish(t, answer_of(OUTCOME_DENIED, "%s", err.text));
    else if (!q.site[0] || table_knows(s, q.site))
        starts[q.op](t);
    else
        task_discover(t, t->q->site, false, judge_site);
}

static void reply(struct task *t, const struct answer *a)
{
    struct node *node = t->scheduler->node;
    activity_note(t, a);
    counts_answer(&node->counts, t->q->op, a, node->now_ms - t->started_ms);
    node_answer(node, t->client, t->q->call, *a);
    if (!a->more) {
        t->client = 0;
        --*task_counter(t->scheduler, t->q);
    }
}

void clients_serve(struct scheduler *s, const struct link *from, struct packet *packet)
{
    const struct query *q = packet->m.query;
    struct error err;
    /* It stands in for a handshake, so it is no request. */
    if (q->op == OP_PING) {
        node_answer(s->node, from->id, q->call, (struct answer){.outcome = OUTCOME_DONE});
        return;
    }
    if (check_load(s, &from->peer, q, &err) < 0) {
        struct answer busy = answer_blocked(OBSTACLE_LIMIT, "%s", err.text);
        counts_answer(&s->node->counts, q->op, &busy, 0);
        node_answer(s->node, from->id, q->call, busy);
        return;
    }
    struct task *t = task_create(s, &from->peer);
    t->client = from->id;
    t->packet = packet_hold(packet);
    task_set_query(t, q, reply);
    ++*task_counter(s, q);
    serve(t);
}
