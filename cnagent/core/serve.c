#include "cnagent/core/serve.h"

#include <string.h>

#include "cnagent/core/bookings.h"
#include "cnagent/core/calendar.h"
#include "cnagent/core/grants.h"
#include "cnagent/core/queueing.h"
#include "cnagent/core/respond.h"
#include "cnagent/core/serve_runs.h"
#include "cnagent/core/staging.h"
#include "cnagent/core/usable.h"

enum { EXPORT_SLOTS_PER_PART = 8192 };

static void accept_at(struct agent *a, struct reply_to to, struct place place)
{
    host_fill_place(&a->host, &place);
    respond(a, to,
            (struct answer){.outcome = OUTCOME_DONE, .placement.places = &place, .placement.n_places = 1});
}

/* Whether only holds are in the way of a new lease. */
static bool is_contended(const struct agent *a, const struct query *q)
{
    VEC_EACH (e, &a->ledger.live)
        if ((*e)->grant.lease.state == LEASE_HELD)
            return !queueing_assess(a, q->request, &q->search, false, NULL).refusal;
    return false;
}

static void refuse(struct agent *a, struct reply_to to, const struct query *q, const struct assessment *now)
{
    respond_shortfall(a, to, now->refusal, is_contended(a, q), amounts_add(now->room.left, now->room.held));
}

static void serve_match(struct agent *a, struct reply_to to, const struct query *q)
{
    struct assessment now = queueing_assess(a, q->request, &q->search, true, NULL);
    if (now.refusal)
        refuse(a, to, q, &now);
    else
        accept_at(a, to, (struct place){.proven = now.room.proven});
}

static bool cgroup_holds(const char *outer, const char *inner)
{
    size_t length = strlen(outer);
    return strncmp(outer, inner, length) == 0 && (!inner[length] || inner[length] == '/');
}

static bool overlaps(const struct agent *a, const struct entry *e, const struct demand *d)
{
    struct demand parts[PHASES_MAX];
    bool any = false;
    for (size_t i = ledger_remainder(&a->ledger, e, parts); i-- > 0;)
        any |= demands_overlap(&parts[i], d);
    return any;
}

/* Use that two leases both claimed would be taken out of the background twice. */
static bool cgroup_taken(const struct agent *a, const struct query *q)
{
    VEC_EACH (e, &a->ledger.live) {
        const char *other = (*e)->grant.cgroup;
        if (q->cgroup[0] && other[0] && overlaps(a, *e, &q->request->demand) &&
            !(q->ticket && ticket_same_grant(&(*e)->grant.lease.ticket, q->ticket)) &&
            (cgroup_holds(other, q->cgroup) || cgroup_holds(q->cgroup, other)))
            return true;
    }
    return false;
}

static bool is_reserved(const struct agent *a, const struct query *q, const struct offer *offer)
{
    struct request offered = *q->request;
    offered.demand = offer->demand;
    const char *refusal = queueing_assess(a, &offered, &q->search, true, NULL).refusal;
    return refusal && text_equal(refusal, "reserved");
}

static void serve_offer(struct agent *a, struct reply_to to, const struct query *q)
{
    struct offer offer;
    bool open = !cgroup_taken(a, q) && !capacity_denied(&a->capacity, q, q->request->purpose);
    struct later later = {.lead_ms = open ? bookings_earliest_ms(a, q->request) : 0};
    bool any = open && capacity_offer(&a->capacity, q->request, &offer) && !is_reserved(a, q, &offer);
    respond(a, to,
            (struct answer){.outcome = OUTCOME_DONE,
                            .placement.offers = &offer,
                            .placement.n_offers = any,
                            .placement.laters = &later,
                            .placement.n_laters = later.lead_ms > 0});
}

/* Giving something back needs no new quote. */
static bool only_shrinks(const struct agent *a, const struct entry *lease, const struct demand *d)
{
    struct demand promised = lease->grant.lease.demand;
    promised.duration_ms = lease->grant.ends_at - agent_now(a);
    return demand_within(d, &promised);
}

static void hold(struct agent *a, struct reply_to to, const struct query *q, struct demand d,
                 const struct assessment *now)
{
    enum purpose purpose = q->ticket->term ? PURPOSE_LEASE : q->request->purpose;
    if (purpose == PURPOSE_OPEN_JOB)
        d.duration_ms = LESSER(d.duration_ms, capacity_longest_ms(&a->capacity, &d));
    struct entry *e = grants_hold(a, q->ticket, &d, purpose ? "" : q->cgroup, purpose, now->room.proven);
    if (q->request->timing.deadline_ms)
        schedule_hold(&a->schedule, e, q->request, now->room.left.of[RESOURCE_CPU], &now->bid);
    accept_at(a, to, e->grant.lease.place);
}

static void serve_hold(struct agent *a, struct reply_to to, const struct query *q)
{
    const struct ticket *t = q->ticket;
    const struct entry *renewed = t->term ? ledger_find(&a->ledger, t, LEASE_ACTIVE) : NULL;
    if (t->term && !renewed) {
        respond_refusal(a, to, "ended", false);
    } else if (renewed ? renewed->grant.lease.ticket.term >= t->term || ledger_find(&a->ledger, t, LEASE_HELD)
                       : ledger_knows_id(&a->ledger, t)) {
        respond_refusal(a, to, "duplicate", true);
    } else if (renewed && renewed->grant.purpose) {
        /* Its scheduler must know when it ends, to start it again safely. */
        respond_refusal(a, to, "job", false);
    } else if (renewed && (renewed->grant.schedule_entry.due_at || q->request->timing.deadline_ms)) {
        respond_refusal(a, to, "timed", false);
    } else if (renewed && (ledger_lead_ms(&a->ledger, renewed) || renewed->grant.lease.demand.n_phases ||
                           q->request->demand.lead_ms || q->request->demand.n_phases)) {
        respond_refusal(a, to, "booked", false);
    } else if (cgroup_taken(a, q)) {
        respond_refusal(a, to, "cgroup", false);
    } else if (!renewed) {
        struct demand granted;
        struct assessment now = queueing_assess(a, q->request, &q->search, true, &granted);
        if (now.refusal)
            refuse(a, to, q, &now);
        else
            hold(a, to, q, granted, &now);
    } else {
        struct demand d = q->request->demand;
        struct assessment now = capacity_assess(&a->capacity, q->request, t, true);
        d.cpu_asked = 0;
        d.takes_core = false;
        if (now.refusal && !only_shrinks(a, renewed, &d))
            respond_refusal(a, to, now.refusal, !capacity_assess(&a->capacity, q->request, t, false).refusal);
        else
            hold(a, to, q, d, &now);
    }
}

static void conclude(struct agent *a, const struct pending_answer *p, const char *failure)
{
    struct reply_to to = p->to;
    bool about_lease = p->ticket.id[0];
    struct lease lease = ledger_view(&a->ledger, &p->ticket);
    bool missing = to.op == OP_COMMIT && (lease.state == LEASE_GONE || lease.state == LEASE_HELD ||
                                          lease.ticket.term < p->ticket.term);
    /* A "no" has the lease taken back on its other hosts, so it must be certain. */
    if (missing && host_in_quarantine(&a->host))
        respond(a, to,
                answer_of(OUTCOME_FAILED, "host %s lost its state, and cannot tell", lease.place.host));
    else if (missing)
        respond_refusal(a, to, failure ? "storage" : "lapsed", !failure);
    else if (failure)
        respond(
            a, to,
            answer_of(OUTCOME_FAILED, "host %s cannot store the change yet: %s", lease.place.host, failure));
    else
        respond(a, to,
                (struct answer){.outcome = OUTCOME_DONE,
                                .leases.rows = &lease,
                                .leases.n_rows = about_lease,
                                .placement.places = &lease.place,
                                .placement.n_places = 1});
}

/* Even when this query changed nothing, an earlier one's change may still be on its way to the disk. */
static void conclude_when_stored(struct agent *a, struct reply_to to, const struct query *q,
                                 uint64_t transaction)
{
    const struct journal *j = &a->host.node->journal;
    if (!transaction && (q->op == OP_RELEASE || (q->op == OP_ABORT && q->abort.lease_too)))
        transaction = j->waiting.n ? j->taken + 1 : j->flying.writes.n ? j->taken : 0;
    struct pending_answer p = {.transaction = transaction, .to = to};
    if (q->ticket)
        p.ticket = *q->ticket;
    if (transaction)
        VEC_PUSH(&a->pending, p);
    else
        conclude(a, &p, NULL);
}

void serve_stored(struct agent *a, uint64_t transaction, const char *failure)
{
    size_t waiting = 0;
    VEC_EACH (p, &a->pending) {
        if (p->transaction <= transaction)
            conclude(a, p, failure);
        else
            a->pending.items[waiting++] = *p;
    }
    a->pending.n = waiting;
}

static void serve_commit(struct agent *a, struct reply_to to, const struct query *q)
{
    struct entry *hold = ledger_find(&a->ledger, q->ticket, LEASE_HELD);
    bool held = hold && hold->grant.lease.ticket.term == q->ticket->term;
    if (held && !schedule_commit(&a->schedule, hold)) {
        grants_abort(a, q->ticket, false);
        held = false;
    }
    conclude_when_stored(a, to, q, held ? grants_commit(a, hold, q->commit.members, q->commit.n_members) : 0);
}

static void serve_abort(struct agent *a, struct reply_to to, const struct query *q)
{
    conclude_when_stored(a, to, q, grants_abort(a, q->ticket, q->abort.lease_too));
}

static void serve_release(struct agent *a, struct reply_to to, const struct query *q)
{
    conclude_when_stored(a, to, q, grants_release(a, q->ticket));
}

static void serve_recall(struct agent *a, struct reply_to to, const struct query *q)
{
    const struct entry *e = ledger_find(&a->ledger, q->ticket, LEASE_ACTIVE);
    if (e)
        respond(a, to,
                (struct answer){.outcome = OUTCOME_DONE,
                                .placement.places = e->grant.members,
                                .placement.n_places = e->grant.n_members});
    else
        respond_refusal(a, to, "ended", false);
}

static void serve_bid(struct agent *a, struct reply_to to, const struct query *q)
{
    struct assessment now = queueing_assess(a, q->request, &q->search, true, NULL);
    const char *barred = capacity_denied(&a->capacity, q, q->request->purpose),
               *refusal = barred ? barred : now.refusal;
    struct proposal p = {.place.proven = now.room.proven, .candidate_bid.bid = now.bid};
    p.candidate_bid.bid.fits = !refusal;
    TEXT_COPY(p.refusal, refusal ? refusal : "");
    host_fill_place(&a->host, &p.place);
    bool contended = refusal && !barred && is_contended(a, q);
    respond(a, to,
            (struct answer){.outcome = OUTCOME_DONE,
                            .placement.contended = contended,
                            .placement.proposals = &p,
                            .placement.n_proposals = 1});
}

static void serve_transfer(struct agent *a, struct reply_to to, const struct query *q)
{
    const struct entry *lease = ledger_find(&a->ledger, q->ticket, LEASE_ACTIVE);
    bool goes_on = lease ? lease->grant.schedule_entry.ready_at > agent_now(a)
                         : ledger_find(&a->ledger, q->ticket, LEASE_HELD) != NULL;
    bool unsure = !lease && host_in_quarantine(&a->host);
    respond(a, to,
            (struct answer){.outcome = goes_on  ? OUTCOME_DONE
                                       : unsure ? OUTCOME_FAILED
                                                : OUTCOME_REFUSED});
}

/* A deadline without a start is a drain that begins now. */
static struct drain drain_of(const struct agent *a, const struct drain_query *q)
{
    struct drain d = {.starts_at = q->starts_in_ms || q->deadline_in_ms ? agent_now(a) + q->starts_in_ms : 0,
                      .deadline_at = q->deadline_in_ms ? agent_now(a) + q->deadline_in_ms : 0};
    d.starts_at = d.deadline_at ? LESSER(d.starts_at, d.deadline_at) : d.starts_at;
    TEXT_COPY(d.note, q->note);
    return d;
}

static void serve_drain(struct agent *a, struct reply_to to, const struct query *q)
{
    struct journal *j = &a->host.node->journal;
    bool drains = q->op == OP_DRAIN;
    a->host.drain = drains ? drain_of(a, &q->drain) : (struct drain){0};
    a->host.drained = drains && agent_now(a) >= a->host.drain.starts_at;
    if (!drains && a->host.quarantine.ends_at) {
        a->host.quarantine.ends_at = 0;
        journal_erase(j, "quarantine");
    }
    /* After a reboot with a wrong clock, the timeline must not go on from before the drain began. */
    timeline_save_clock(&a->host.timeline, agent_now(a));
    bookings_review_soon(a);
    SCOPED(buf_free) struct buf terms = {0};
    drain_describe(&q->drain, &terms);
    node_log(a->host.node, LOG_LEVEL_INFO, "%s by %s%s%s", drains ? "drained" : "undrained",
             q->user ? identity_owner(q->user).text : "the gateway", terms.size ? ": " : "",
             buf_text(&terms));
    conclude_when_stored(a, to, q,
                         drains ? journal_put(j, "drain", &(struct record){.drain = &a->host.drain})
                                : journal_erase(j, "drain"));
}

static bool is_left_out(const struct explain_query *q, const struct entry *e)
{
    for (size_t i = 0; i < q->n_without; i++)
        if (ticket_same_id(&q->without[i], &e->grant.lease.ticket))
            return true;
    return false;
}

/* It is assessed on a shallow copy of the agent, whose ledger lacks the leases that the query leaves out. */
static struct assessment assess_without(const struct agent *a, const struct query *q)
{
    SCOPED_FREE struct agent *view = alloc_copy(a, sizeof *a);
    view->capacity.ledger = &view->ledger;
    view->ledger.live = (__typeof__(a->ledger.live)){0};
    VEC_EACH (e, &a->ledger.live)
        if (!is_left_out(&q->explain, *e))
            VEC_PUSH(&view->ledger.live, *e);
    struct assessment result = queueing_assess(view, q->request, &(struct search_query){0}, true, NULL);
    VEC_FREE(&view->ledger.live);
    return result;
}

static void serve_explain(struct agent *a, struct reply_to to, const struct query *q)
{
    struct assessment now = assess_without(a, q);
    struct explanation e = {
        .background = a->host.background,
        .quote = now.room.quote,
        .held = now.room.held,
        .room = now.room.left,
        .proven = now.room.proven,
        .proof_ms = quote_later_proof_ms(
            q->request->demand.lead_ms,
            LESSER(q->request->demand.duration_ms, capacity_longest_ms(&a->capacity, &q->request->demand))),
        .sample_age_ms = agent_now(a) - a->host.sampled_at,
        .confidence = a->host.settings.confidence,
    };
    const char *barred = capacity_denied(&a->capacity, q, q->request->purpose);
    TEXT_COPY(e.refusal, barred ? barred : now.refusal ? now.refusal : "");
    struct gpu_status gpus[GPUS_MAX];
    if (q->request->demand.gpus) {
        struct demand d = q->request->demand;
        d.duration_ms = LESSER(d.duration_ms, capacity_longest_ms(&a->capacity, &d));
        e.gpus = gpus;
        e.n_gpus = gpus_describe(&a->gpus, &d, capacity_gpus_taken(&a->capacity, &d, NULL), gpus);
    }
    SCOPED(vec_free) VEC(struct lease) leases = {0};
    VEC_EACH (each, &a->ledger.live)
        if ((*each)->grant.lease.state == LEASE_ACTIVE && leases.n < 10 * (size_t)ROWS_PER_PART)
            VEC_PUSH(&leases, ledger_view(&a->ledger, &(*each)->grant.lease.ticket));
    respond(a, to,
            (struct answer){.outcome = OUTCOME_DONE,
                            .explain.explanation = &e,
                            .leases.rows = leases.items,
                            .leases.n_rows = leases.n});
}

static void serve_export(struct agent *a, struct reply_to to, const struct query *q)
{
    (void)q;
    const struct history *h = &a->host.timeline.history;
    for (int64_t first = history_horizon(h); first < h->end; first += EXPORT_SLOTS_PER_PART) {
        struct track tracks[RESOURCE_COUNT];
        struct slots part = history_view(h, first, first + EXPORT_SLOTS_PER_PART, tracks);
        part.first += timeline_skew_slots(&a->host.timeline);
        if (part.n_tracks && part.first >= 0)
            respond(a, to, (struct answer){.more = true, .export.slots = &part, .export.n_slots = 1});
    }
    respond(a, to, (struct answer){.outcome = OUTCOME_DONE});
}

void serve_query(struct agent *a, link_id link, struct packet *packet)
{
    static void (*const handlers[OP_COUNT])(struct agent *, struct reply_to, const struct query *) = {
        [OP_MATCH] = serve_match,       [OP_OFFER] = serve_offer,      [OP_HOLD] = serve_hold,
        [OP_COMMIT] = serve_commit,     [OP_ABORT] = serve_abort,      [OP_RELEASE] = serve_release,
        [OP_RECALL] = serve_recall,     [OP_DRAIN] = serve_drain,      [OP_UNDRAIN] = serve_drain,
        [OP_EXPLAIN] = serve_explain,   [OP_EXPORT] = serve_export,    [OP_READ] = serve_flow,
        [OP_FEED] = serve_flow,         [OP_BID] = serve_bid,          [OP_TRANSFER] = serve_transfer,
        [OP_RESIZE] = serve_resize,     [OP_WHEN] = serve_when,        [OP_RESERVE] = serve_reserve,
        [OP_BLOB_FIND] = staging_serve, [OP_BLOB_PUT] = staging_serve, [OP_BLOB_GET] = staging_serve,
        [OP_USABLE] = serve_usable,
    };
    const struct query *q = packet->m.query;
    struct reply_to to = {link, q->call, q->op, a->host.node->now_ms};
    const char *barred = q->request && (q->op == OP_MATCH || q->op == OP_HOLD)
                             ? capacity_denied(&a->capacity, q, q->request->purpose)
                             : NULL;
    struct error err;
    if (query_check(q, &err) < 0)
        respond(a, to, answer_of(OUTCOME_INVALID, "%s", err.text));
    else if (barred)
        respond_refusal(a, to, barred, false);
    else if (q->op == OP_TEND)
        serve_tend(a, to, packet);
    else if (q->op == OP_CALENDAR)
        calendar_serve(a, to, packet);
    else if (!handlers[q->op])
        respond(a, to, answer_of(OUTCOME_INVALID, "that is no query for a host"));
    else
        handlers[q->op](a, to, q);
}
