/* The gateway's queries. */
#include <string.h>

#include "cnagent/core/runs.h"

enum { EXPORT_SLOTS_PER_PART = 8192 };

/* The report goes first, so that whoever acts on the answer finds the gateway up to date. */
void serve_answer(struct agent *a, struct asker to, struct answer answer)
{
    reporter_run(a);
    counts_answer(&a->node->counts, to.op, &answer, a->node->now_ms - to.since_ms);
    node_answer(a->node, to.link, to.call, answer);
}

void serve_refuse(struct agent *a, struct asker to, const char *why, bool contended)
{
    struct reason reason = {.hosts = 1};
    TEXT_COPY(reason.name, why);
    struct answer answer = {.outcome = OUTCOME_REFUSED,
                            .placement.reasons = &reason,
                            .placement.n_reasons = 1,
                            .placement.contended = contended};
    if (text_equal(why, "storage"))
        TEXT_COPY(answer.text, a->node->store_failure.text);
    serve_answer(a, to, answer);
}

static void accept_at(struct agent *a, struct asker to, struct place place)
{
    TEXT_COPY(place.site, a->node->settings.self.site);
    TEXT_COPY(place.host, a->node->settings.self.name);
    serve_answer(
        a, to, (struct answer){.outcome = OUTCOME_DONE, .placement.places = &place, .placement.n_places = 1});
}

static void serve_match(struct agent *a, struct asker to, const struct query *q)
{
    struct assessment now = capacity_assess(a, q->request, NULL, true);
    if (now.refusal)
        serve_refuse(a, to, now.refusal, !capacity_assess(a, q->request, NULL, false).refusal);
    else
        accept_at(a, to, (struct place){.proven = now.room.proven});
}

static bool cgroup_holds(const char *outer, const char *inner)
{
    size_t length = strlen(outer);
    return strncmp(outer, inner, length) == 0 && (!inner[length] || inner[length] == '/');
}

/* Use that two leases both claimed would be taken out of the background twice. */
static bool cgroup_taken(const struct agent *a, const struct query *q)
{
    VEC_EACH (e, &a->live) {
        const char *other = (*e)->grant.cgroup;
        if (q->cgroup[0] && other[0] &&
            !(q->ticket && ticket_same_grant(&(*e)->grant.lease.ticket, q->ticket)) &&
            (cgroup_holds(other, q->cgroup) || cgroup_holds(q->cgroup, other)))
            return true;
    }
    return false;
}

static void serve_offer(struct agent *a, struct asker to, const struct query *q)
{
    struct offer offer;
    bool any = !cgroup_taken(a, q) && !tend_barred(a, q, q->request->purpose) &&
               capacity_offer(a, q->request, &offer);
    serve_answer(
        a, to,
        (struct answer){.outcome = OUTCOME_DONE, .placement.offers = &offer, .placement.n_offers = any});
}

/* Giving something back needs no new quote. */
static bool only_shrinks(const struct agent *a, const struct entry *lease, const struct demand *d)
{
    struct demand promised = lease->grant.lease.demand;
    promised.duration_ms = lease->grant.ends_at - agent_now(a);
    return demand_within(d, &promised);
}

static void hold(struct agent *a, struct asker to, const struct query *q, const struct assessment *now)
{
    struct demand d = q->request->demand;
    enum purpose purpose = q->ticket->term ? PURPOSE_LEASE : q->request->purpose;
    if (purpose == PURPOSE_OPEN_JOB)
        d.duration_ms = LESSER(d.duration_ms, a->settings.max_lease_ms);
    struct entry *e = ledger_hold(a, q->ticket, &d, purpose ? "" : q->cgroup, purpose, now->room.proven);
    if (q->request->timing.deadline_ms)
        roster_hold(a, e, q->request, now);
    accept_at(a, to, e->grant.lease.place);
}

static void serve_hold(struct agent *a, struct asker to, const struct query *q)
{
    const struct ticket *t = q->ticket;
    const struct entry *renewed = t->term ? ledger_find(a, t, LEASE_ACTIVE) : NULL;
    if (t->term && !renewed) {
        serve_refuse(a, to, "ended", false);
    } else if (renewed ? renewed->grant.lease.ticket.term >= t->term || ledger_find(a, t, LEASE_HELD)
                       : ledger_knows_id(a, t)) {
        serve_refuse(a, to, "duplicate", true);
    } else if (renewed && renewed->grant.purpose) {
        /* Its scheduler must know when it ends, to start it again safely. */
        serve_refuse(a, to, "job", false);
    } else if (renewed && (renewed->grant.schedule_entry.due_at || q->request->timing.deadline_ms)) {
        serve_refuse(a, to, "timed", false);
    } else if (cgroup_taken(a, q)) {
        serve_refuse(a, to, "cgroup", false);
    } else {
        struct assessment now = capacity_assess(a, q->request, t, true);
        if (now.refusal && !(renewed && only_shrinks(a, renewed, &q->request->demand)))
            serve_refuse(a, to, now.refusal, !capacity_assess(a, q->request, t, false).refusal);
        else
            hold(a, to, q, &now);
    }
}

static void conclude(struct agent *a, const struct pending_answer *p, const char *failure)
{
    struct asker to = p->to;
    bool about_lease = p->ticket.id[0];
    struct lease lease = ledger_view(a, &p->ticket);
    bool missing = to.op == OP_COMMIT && (lease.state == LEASE_GONE || lease.state == LEASE_HELD ||
                                          lease.ticket.term < p->ticket.term);
    /* A "no" has the lease taken back on its other hosts, so it must be certain. */
    if (missing && agent_now(a) < a->quarantine.ends_at)
        serve_answer(a, to,
                     answer_of(OUTCOME_FAILED, "host %s lost its state, and cannot tell", lease.place.host));
    else if (missing)
        serve_refuse(a, to, failure ? "storage" : "lapsed", !failure);
    else if (failure)
        serve_answer(
            a, to,
            answer_of(OUTCOME_FAILED, "host %s cannot store the change yet: %s", lease.place.host, failure));
    else
        serve_answer(a, to,
                     (struct answer){.outcome = OUTCOME_DONE,
                                     .leases.rows = &lease,
                                     .leases.n_rows = about_lease,
                                     .placement.places = &lease.place,
                                     .placement.n_places = 1});
}

/* Even when this query changed nothing, an earlier one's change may still be on its way to the disk. */
static void conclude_when_stored(struct agent *a, struct asker to, const struct query *q, uint64_t batch)
{
    const struct journal *j = &a->node->journal;
    if (!batch && (q->op == OP_RELEASE || (q->op == OP_ABORT && q->abort.lease_too)))
        batch = j->waiting.n ? j->taken + 1 : j->flying.writes.n ? j->taken : 0;
    struct pending_answer p = {.batch = batch, .to = to};
    if (q->ticket)
        p.ticket = *q->ticket;
    if (batch)
        VEC_PUSH(&a->pending, p);
    else
        conclude(a, &p, NULL);
}

void serve_stored(struct agent *a, uint64_t batch, const char *failure)
{
    ledger_stored(a, batch, !failure);
    runs_stored(a, batch, failure);
    size_t waiting = 0;
    VEC_EACH (p, &a->pending) {
        if (p->batch <= batch)
            conclude(a, p, failure);
        else
            a->pending.items[waiting++] = *p;
    }
    a->pending.n = waiting;
}

static void serve_commit(struct agent *a, struct asker to, const struct query *q)
{
    struct entry *hold = ledger_find(a, q->ticket, LEASE_HELD);
    bool held = hold && hold->grant.lease.ticket.term == q->ticket->term;
    if (held && !roster_commit(a, hold)) {
        ledger_abort(a, q->ticket, false);
        held = false;
    }
    conclude_when_stored(a, to, q, held ? ledger_commit(a, hold, q->commit.members, q->commit.n_members) : 0);
}

static void serve_abort(struct agent *a, struct asker to, const struct query *q)
{
    conclude_when_stored(a, to, q, ledger_abort(a, q->ticket, q->abort.lease_too));
}

static void serve_release(struct agent *a, struct asker to, const struct query *q)
{
    conclude_when_stored(a, to, q, ledger_release(a, q->ticket));
}

static void serve_recall(struct agent *a, struct asker to, const struct query *q)
{
    const struct entry *e = ledger_find(a, q->ticket, LEASE_ACTIVE);
    if (e)
        serve_answer(a, to,
                     (struct answer){.outcome = OUTCOME_DONE,
                                     .placement.places = e->grant.members,
                                     .placement.n_places = e->grant.n_members});
    else
        serve_refuse(a, to, "ended", false);
}

static void serve_drain(struct agent *a, struct asker to, const struct query *q)
{
    struct journal *j = &a->node->journal;
    a->drained = q->op == OP_DRAIN;
    TEXT_COPY(a->drain.note, q->drain.note);
    if (!a->drained && a->quarantine.ends_at) {
        a->quarantine.ends_at = 0;
        journal_erase(j, "quarantine");
    }
    node_log(a->node, LOG_LEVEL_INFO, "%s by %s%s%s", a->drained ? "drained" : "undrained",
             q->user ? identity_owner(q->user).text : "the gateway", q->drain.note[0] ? ": " : "",
             q->drain.note);
    conclude_when_stored(a, to, q,
                         a->drained ? journal_put(j, "drain", &(struct record){.drain = &a->drain})
                                    : journal_erase(j, "drain"));
}

static void serve_explain(struct agent *a, struct asker to, const struct query *q)
{
    struct assessment now = capacity_assess(a, q->request, NULL, true);
    struct explanation e = {
        .background = a->background,
        .quote = now.room.quote,
        .held = now.room.held,
        .room = now.room.left,
        .proven = now.room.proven,
        .proof_ms = quote_proof_ms(LESSER(q->request->demand.duration_ms, a->settings.max_lease_ms)),
        .sample_age_ms = agent_now(a) - a->sampled_at,
        .confidence = a->settings.confidence,
    };
    const char *barred = tend_barred(a, q, q->request->purpose);
    TEXT_COPY(e.refusal, barred ? barred : now.refusal ? now.refusal : "");
    struct gpu_status gpus[GPUS_MAX];
    if (q->request->demand.gpus) {
        struct demand d = q->request->demand;
        d.duration_ms = LESSER(d.duration_ms, a->settings.max_lease_ms);
        struct claims claims = capacity_claims(a, NULL, true);
        VEC_FREE(&claims.demands);
        e.gpus = gpus;
        e.n_gpus = gpus_describe(a, &d, claims.gpu_mask, gpus);
    }
    VEC(struct lease) leases = {0};
    VEC_EACH (each, &a->live)
        if ((*each)->grant.lease.state == LEASE_ACTIVE && leases.n < 10 * (size_t)ROWS_PER_PART)
            VEC_PUSH(&leases, ledger_view(a, &(*each)->grant.lease.ticket));
    serve_answer(a, to,
                 (struct answer){.outcome = OUTCOME_DONE,
                                 .explain.explanation = &e,
                                 .leases.rows = leases.items,
                                 .leases.n_rows = leases.n});
    VEC_FREE(&leases);
}

static void serve_export(struct agent *a, struct asker to, const struct query *q)
{
    (void)q;
    const struct history *h = &a->past.history;
    for (int64_t first = history_horizon(h); first < h->end; first += EXPORT_SLOTS_PER_PART) {
        struct track tracks[RESOURCE_COUNT];
        struct slots part = history_view(h, first, first + EXPORT_SLOTS_PER_PART, tracks);
        part.first += past_skew_slots(&a->past);
        if (part.n_tracks && part.first >= 0)
            serve_answer(a, to, (struct answer){.more = true, .export.slots = &part, .export.n_slots = 1});
    }
    serve_answer(a, to, (struct answer){.outcome = OUTCOME_DONE});
}

void serve_query(struct agent *a, link_id link, struct packet *packet)
{
    static void (*const handlers[OP_COUNT])(struct agent *, struct asker, const struct query *) = {
        [OP_MATCH] = serve_match,
        [OP_OFFER] = serve_offer,
        [OP_HOLD] = serve_hold,
        [OP_COMMIT] = serve_commit,
        [OP_ABORT] = serve_abort,
        [OP_RELEASE] = serve_release,
        [OP_RECALL] = serve_recall,
        [OP_DRAIN] = serve_drain,
        [OP_UNDRAIN] = serve_drain,
        [OP_EXPLAIN] = serve_explain,
        [OP_EXPORT] = serve_export,
        [OP_READ] = tend_serve_flow,
        [OP_FEED] = tend_serve_flow,
        [OP_BID] = roster_serve_bid,
        [OP_TRANSFER] = roster_serve_transfer,
        [OP_RESIZE] = replicas_serve_resize,
    };
    const struct query *q = packet->m.query;
    struct asker to = {link, q->call, q->op, a->node->now_ms};
    const char *barred =
        q->request && (q->op == OP_MATCH || q->op == OP_HOLD) ? tend_barred(a, q, q->request->purpose) : NULL;
    struct error err;
    if (query_check(q, &err) < 0)
        serve_answer(a, to, answer_of(OUTCOME_INVALID, "%s", err.text));
    else if (barred)
        serve_refuse(a, to, barred, false);
    else if (q->op == OP_TEND)
        tend_serve(a, to, packet);
    else if (!handlers[q->op])
        serve_answer(a, to, answer_of(OUTCOME_INVALID, "that is no query for a host"));
    else
        handlers[q->op](a, to, q);
}
