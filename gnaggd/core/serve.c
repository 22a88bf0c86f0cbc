#include "gnaggd/core/serve.h"

#include <inttypes.h>
#include <string.h>

#include "gnaggd/core/accounting.h"
#include "gnaggd/core/allowance.h"
#include "gnaggd/core/calendar.h"
#include "gnaggd/core/listings.h"
#include "gnaggd/core/members.h"
#include "gnaggd/core/openings.h"
#include "gnaggd/core/pieces.h"
#include "gnaggd/core/propose.h"
#include "gnaggd/core/search.h"
#include "gnaggd/core/turns.h"
#include "gnaggd/core/usable.h"

enum { WINDOW_CALLS = 1 << 15, WINDOWS_MAX = 1 << 16, TASKS_MAX = 1 << 17 };

/* The calls seen lately from one run of one scheduler. */
struct window {
    uint64_t highest;
    uint8_t seen[WINDOW_CALLS / 8];
};

/* A query on its way to one host. Its growth counts against quotas until the host has reported it. */
struct host_call {
    struct task task;
    struct phrase owner;
    struct usage growth;
    link_id host;
    size_t syncing;
};

static void destroy_host_call(struct task *task)
{
    SCOPED_FREE struct host_call *e = (struct host_call *)task;
    quota_charge(&task->gateway->quotas, CHARGE_ASKED, e->owner.text, e->growth, -1);
}

/* Only what a host has to say about itself is passed on. */
static void hear_host(void *context, size_t index, struct packet *packet)
{
    (void)index;
    struct task *task = context;
    const struct answer *from = packet ? packet->m.answer : NULL;
    struct answer a =
        answer_of(OUTCOME_FAILED, "host %s did not answer", task->requester.query->m.query->host);
    if (from) {
        a = (struct answer){.more = from->more,
                            .outcome = from->outcome,
                            .obstacle = from->obstacle,
                            .blobs = {from->blobs.missing, from->blobs.n_missing, from->blobs.piece},
                            .placement.contended = from->placement.contended,
                            .placement.places = from->placement.places,
                            .placement.n_places = from->placement.n_places,
                            .placement.reasons = from->placement.reasons,
                            .placement.n_reasons = from->placement.n_reasons,
                            .leases.rows = from->leases.rows,
                            .leases.n_rows = from->leases.n_rows,
                            .export.slots = from->export.slots,
                            .export.n_slots = from->export.n_slots,
                            .jobs.runs = from->jobs.runs,
                            .jobs.n_runs = from->jobs.n_runs,
                            .stream.flow = from->stream.flow,
                            .jobs.version = from->jobs.version,
                            .jobs.pulse = from->jobs.pulse,
                            .explain.explanation = from->explain.explanation};
        TEXT_COPY(a.text, from->text);
    }
    SCOPED(arena_free) struct arena arena = {0};
    const struct query *q = task->requester.query->m.query;
    a.blobs.gateway = q->op == OP_BLOB_FIND ? &task->gateway->node->settings.self : NULL;
    if (a.explain.explanation && q->op == OP_EXPLAIN && !q->request->timing.deadline_ms)
        a.explain.reasoning = shortlist_explain(&task->gateway->index, q, &arena);
    requester_reply(task->gateway, &task->requester, a);
    if (!a.more)
        task_end(task);
}

/* The lease that a query for one host would change, or NULL. */
static const struct known_lease *renewed_by(const struct gateway *g, const struct host *h,
                                            const struct query *q)
{
    const lease_list *same_id = index_leases_with_id(&g->index, q->ticket);
    for (size_t i = 0; same_id && i < same_id->n; i++) {
        const struct lease *renewed = &same_id->items[i]->lease;
        if (same_id->items[i]->host == h && renewed->state == LEASE_ACTIVE &&
            renewed->ticket.attempt == q->ticket->attempt)
            return same_id->items[i];
    }
    return NULL;
}

/* What a query for one host would add to its owner's leases. */
static struct usage growth_by(const struct gateway *g, const struct host *h, const struct query *q)
{
    if (q->op != OP_HOLD && q->op != OP_RESIZE)
        return (struct usage){0};
    const struct demand *d = &q->request->demand;
    const struct known_lease *k = renewed_by(g, h, q);
    if (!k)
        return usage_of(d, q->request->purpose);
    return (struct usage){amounts_less(d->amounts, k->lease.demand.amounts),
                          less_or_zero(d->gpus, k->lease.demand.gpus), 0};
}

static bool may_grow(const struct gateway *g, const struct query *q, struct usage growth)
{
    return usage_is_zero(&growth) ||
           allowance_hosts(&g->site, identity_owner(q->user).text, growth, &q->request->demand, true);
}

/* A renewal must not run into what its owner has booked for later. */
static bool may_go_on(const struct gateway *g, const struct host *h, const struct query *q)
{
    const struct known_lease *k = q->op == OP_HOLD && g->quotas.bookings ? renewed_by(g, h, q) : NULL;
    if (!k || k->until_ms - g->node->now_ms >= q->request->demand.duration_ms)
        return true;
    struct demand added = {.lead_ms = GREATER(k->until_ms - g->node->now_ms, 1)};
    added.duration_ms = GREATER(q->request->demand.duration_ms - added.lead_ms, 1);
    return allowance_hosts(&g->site, identity_owner(q->user).text, usage_of(&q->request->demand, false),
                           &added, false);
}

static void refuse_for_quota(struct gateway *g, struct requester *requester, bool contended)
{
    requester_reply(g, requester,
                    (struct answer){.outcome = OUTCOME_REFUSED,
                                    .placement.contended = contended,
                                    .placement.reasons = &(struct reason){"quota", 1},
                                    .placement.n_reasons = 1});
}

static void forward(struct host_call *e)
{
    struct query q = *e->task.requester.query->m.query;
    q.gateway = NULL;
    node_call(e->task.gateway->node, e->host, q, q.budget_ms, hear_host, e, 0);
}

/* Another gateway may have asked for the same part of the quota a moment earlier. */
static void synced(void *context, size_t index, struct packet *packet)
{
    (void)index, (void)packet;
    struct host_call *e = context;
    struct gateway *g = e->task.gateway;
    if (--e->syncing)
        return;
    quota_charge(&g->quotas, CHARGE_ASKED, e->owner.text, e->growth, -1);
    bool allowed = may_grow(g, e->task.requester.query->m.query, e->growth);
    quota_charge(&g->quotas, CHARGE_ASKED, e->owner.text, e->growth, 1);
    if (allowed) {
        forward(e);
        return;
    }
    refuse_for_quota(g, &e->task.requester, true);
    task_end(&e->task);
}

static void ask_host(struct gateway *g, struct requester *requester)
{
    struct query q = *requester->query->m.query;
    const struct host *h = map_get(&g->index.by_name, q.host);
    const char *site = g->node->settings.self.site;
    if (!h || h->state == HOST_UNKNOWN) {
        requester_reply(g, requester, answer_of(OUTCOME_INVALID, "site %s has no host %s", site, q.host));
    } else if (h->state != HOST_UP) {
        requester_reply(g, requester,
                        answer_of(OUTCOME_FAILED, "host %s/%s is %s: not heard for %s", site, h->name,
                                  host_state_name(h->state),
                                  format_duration(g->node->now_ms - host_heard_ms(g->node, h)).text));
    } else if (!may_grow(g, &q, growth_by(g, h, &q)) || !may_go_on(g, h, &q)) {
        refuse_for_quota(g, requester, false);
    } else {
        struct host_call *e = alloc_array(1, sizeof *e);
        *e = (struct host_call){
            .owner = identity_owner(q.user), .growth = growth_by(g, h, &q), .host = h->link};
        task_begin(g, &e->task, requester, destroy_host_call);
        quota_charge(&g->quotas, CHARGE_ASKED, e->owner.text, e->growth, 1);
        if (!usage_is_zero(&e->growth) && quota_applies(&g->quotas, e->owner.text))
            e->syncing = records_sync(&g->records, &q, synced, e);
        if (!e->syncing)
            forward(e);
    }
}

static void forget_host(struct gateway *g, struct requester *requester)
{
    const struct query *q = requester->query->m.query;
    struct answer a = members_forget(g, q);
    if (a.outcome == OUTCOME_DONE)
        node_log(g->node, LOG_LEVEL_INFO, "host %s is forgotten, as %s asked", q->host,
                 identity_owner(q->user).text);
    requester_reply(g, requester, a);
}

static void hold(struct gateway *g, struct requester *requester)
{
    (requester->query->m.query->host[0] ? ask_host : search_start)(g, requester);
}

/* One that is denied goes on as one that takes back its scheduler's last. */
static void reserve(struct gateway *g, struct requester *requester)
{
    const struct query *q = requester->query->m.query;
    struct host *h = map_get(&g->index.by_name, q->host);
    if (h && turns_deny_reservation(g, h, requester))
        ((struct reservation_terms *)q->reserve.reservation)->lasts_ms = 0;
    ask_host(g, requester);
}

static void put_piece(struct gateway *g, struct requester *requester)
{
    pieces_pass(g, requester, ask_host);
}

static bool is_new_call(struct gateway *g, const struct identity *origin, uint64_t call)
{
    struct phrase key = phrase_of("%s/%s/%" PRIx64, origin->site, origin->name, call >> 32);
    struct window *w = map_get(&g->windows, key.text);
    if (!w && g->windows.n >= WINDOWS_MAX)
        return false;
    if (!w)
        map_put(&g->windows, key.text, w = alloc_array(1, sizeof *w));
    if (call > w->highest && call - w->highest >= WINDOW_CALLS) {
        memset(w->seen, 0, sizeof w->seen);
        w->highest = call;
    }
    while (w->highest < call) {
        w->highest++;
        w->seen[w->highest % WINDOW_CALLS / 8] &= (uint8_t) ~(1U << w->highest % 8);
    }
    uint8_t *byte = &w->seen[call % WINDOW_CALLS / 8], bit = (uint8_t)(1U << call % 8);
    bool is_new = w->highest - call < WINDOW_CALLS && !(*byte & bit);
    if (is_new)
        *byte |= bit;
    return is_new;
}

/* A relay may drop or delay what it carries, but it must not be able to make it up or play it again. */
static int authenticate(struct gateway *g, const struct relay *relay, const struct query *q,
                        struct error *err)
{
    const struct identity *origin = &relay->route[0], *self = &g->node->settings.self;
    if (origin->role != ROLE_SCHEDULER || !q->user || !q->gateway || !identity_equal(q->gateway, self))
        return error_set(err, "it is not from a scheduler, for a user, to this gateway");
    if (relay->n_route > 2 && sealed_verify(relay->query, g->settings.signer, origin, err) < 0)
        return -1;
    if (!role_is_person(q->user->role) || !access_at_home(&g->settings.access, q->user, origin->site))
        return error_set(err, "%s cannot speak for %s", identity_describe(origin).text,
                         identity_describe(q->user).text);
    return 0;
}

static void complain_of_relay(struct gateway *g, const char *why)
{
    if (bucket_take(&g->node->complaints, g->node->now_ms, 10 * SECOND_MS, 10))
        node_log(g->node, LOG_LEVEL_WARNING, "turned down a relayed query: %s", why);
}

static void dispatch(struct gateway *g, struct requester *requester)
{
    static void (*const handlers[OP_COUNT])(struct gateway *, struct requester *) = {
        [OP_MATCH] = search_start,     [OP_OFFER] = search_start,      [OP_HOLD] = hold,
        [OP_HOSTS] = list_hosts,       [OP_LEASES] = list_leases,      [OP_AUDIT] = list_audits,
        [OP_STATUS] = list_census,     [OP_EXPLAIN] = ask_host,        [OP_EXPORT] = ask_host,
        [OP_DRAIN] = ask_host,         [OP_UNDRAIN] = ask_host,        [OP_COMMIT] = ask_host,
        [OP_ABORT] = ask_host,         [OP_RELEASE] = ask_host,        [OP_RECALL] = ask_host,
        [OP_TEND] = ask_host,          [OP_READ] = ask_host,           [OP_FEED] = ask_host,
        [OP_FORGET] = forget_host,     [OP_BID] = propose_start,       [OP_TRANSFER] = ask_host,
        [OP_RESIZE] = ask_host,        [OP_USAGE] = list_accounts,     [OP_SURVEY] = openings_survey,
        [OP_WHEN] = openings_find,     [OP_RESERVE] = reserve,         [OP_AWAIT] = turns_await,
        [OP_CPU_USE] = accounting_ask, [OP_BLOB_FIND] = ask_host,      [OP_BLOB_PUT] = put_piece,
        [OP_BLOB_GET] = ask_host,      [OP_CALENDAR] = calendar_start, [OP_USABLE] = usable_ask,
    };
    const struct relay *relay = requester->relay->m.relay;
    const struct query *q = requester->query->m.query;
    const char *site = g->node->settings.self.site;
    struct error err;
    if (relay->n_route > 2 && q->incarnation != g->announcer.order.incarnation) {
        requester_reply(g, requester,
                        answer_of(OUTCOME_FAILED, "the gateway of site %s has just restarted", site));
        return;
    }
    if (authenticate(g, relay, q, &err) < 0) {
        complain_of_relay(g, err.text);
        requester_reply(g, requester,
                        answer_of(OUTCOME_DENIED, "site %s does not trust the query: %s", site, err.text));
        return;
    }
    /* A denial would be final, and a relay could pass it off as the answer to the first time. */
    if (relay->n_route > 2 && (q->call != relay->call || !is_new_call(g, &relay->route[0], q->call))) {
        complain_of_relay(g, "it was played before");
        requester_reply(g, requester, answer_of(OUTCOME_FAILED, "site %s has had this query before", site));
        return;
    }
    requester->trusted = true;
    /* Hosts get the query as it is here, so whatever the sender claimed is replaced. */
    ((struct query *)q)->guest = quota_is_guest(&g->quotas, q->user);
    if (query_check(q, &err) < 0) {
        requester_reply(g, requester, answer_of(OUTCOME_INVALID, "site %s: %s", site, err.text));
    } else if (!handlers[q->op]) {
        requester_reply(g, requester, answer_of(OUTCOME_INVALID, "that is no query for a gateway"));
    } else if (access_check(&g->settings.access, q->user, site, q, &err) < 0) {
        requester_reply(g, requester, answer_of(OUTCOME_DENIED, "%s", err.text));
    } else if (g->tasks.n >= TASKS_MAX) {
        requester_reply(g, requester,
                        answer_of(OUTCOME_FAILED, "site %s has %d requests in progress", site, TASKS_MAX));
    } else {
        handlers[q->op](g, requester);
    }
}

void serve_relay(struct gateway *g, const struct link *link, struct packet *packet)
{
    const struct relay *relay = packet->m.relay;
    if (!relay->query || relay->at != relay->n_route - 1 ||
        !identity_equal(&relay->route[relay->at - 1], &link->peer))
        return;
    struct error err = {"it holds no query"};
    struct packet *query = wire_decode(relay->query->payload, &err);
    struct requester requester = {link->id, packet, query, g->node->now_ms,
                                  .context = answer_context_of(relay, query ? query->m.query : NULL)};
    if (requester.query && requester.query->m.query)
        dispatch(g, &requester);
    else
        requester_reply(g, &requester, answer_of(OUTCOME_INVALID, "%s", err.text));
    packet_drop(requester.query);
}
