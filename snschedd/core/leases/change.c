#include "snschedd/core/leases/change.h"

#include "snschedd/core/leases/lookup.h"
#include "snschedd/core/leases/settle.h"
#include "snschedd/core/task/ask.h"

static struct answer not_found(const struct task *t)
{
    if (t->unreachable.n)
        return answer_of(OUTCOME_FAILED, "%s has no lease %s at the sites that can be reached",
                         t->ticket.owner, t->ticket.id);
    if (t->lookup->hosts_missing)
        return answer_of(
            OUTCOME_FAILED,
            "%s has no lease %s, unless on a host that has been away since its gateway restarted",
            t->ticket.owner, t->ticket.id);
    if (t->lookup->cold)
        return answer_of(OUTCOME_FAILED,
                         "%s has no lease %s at the sites heard so far; a scheduler has just started",
                         t->ticket.owner, t->ticket.id);
    return answer_blocked(OBSTACLE_UNKNOWN_NAME, "%s has no lease %s; 'ogive leases' lists them",
                          t->ticket.owner, t->ticket.id);
}

static struct answer unconfirmed(const struct task *t, const char *outlook)
{
    return answer_of(OUTCOME_FAILED, "%zu of %zu hosts of lease %s did not confirm%s%s; %s",
                     t->places.n - members_said(t, SAID_YES), t->places.n, t->ticket.id,
                     t->trouble.text[0] ? ": " : "", t->trouble.text, outlook);
}

static bool has_duplicate(const struct task *t)
{
    VEC_EACH (lease, &t->lookup->found)
        if (lease->state == LEASE_ACTIVE && lease->ticket.attempt != t->ticket.attempt)
            return true;
    return false;
}

static void released(struct task *t)
{
    if (t->trouble.outcome == OUTCOME_DENIED) {
        size_t done = members_said(t, SAID_YES);
        settle_forget(t);
        task_finish(t, !done ? t->trouble
                             : answer_of(OUTCOME_DENIED, "released on %zu of %zu hosts; for the rest: %s",
                                         done, t->places.n, t->trouble.text));
        return;
    }
    /* The user is done with the id, so a duplicate grant is released too. */
    if (settle_is_done(t) && has_duplicate(t)) {
        settle_forget(t);
        if (task_time_left(t) > 0)
            release_start(t);
        else
            task_finish(t, answer_of(OUTCOME_FAILED,
                                     "lease %s was granted twice, and one is left; release it again",
                                     t->ticket.id));
        return;
    }
    if (settle_is_done(t))
        reply_granted(t, NULL);
    else
        task_reply(t, unconfirmed(t, "they will be released when they are back"));
    settle_detach(t);
}

static void release_adopted(struct task *t)
{
    if (t->places.n)
        settle(t, FATE_RELEASE, released);
    else
        task_finish(t, answer_of(OUTCOME_FAILED,
                                 "the hosts of lease %s cannot be reached, so nothing was released",
                                 t->ticket.id));
}

static void release_winner(struct task *t)
{
    struct grant_view g = lookup_winner(t);
    if (!g.first)
        task_finish(t, not_found(t));
    else if (g.active)
        lookup_adopt(t, g, release_adopted);
    else if (!g.complete && (t->unreachable.n || t->lookup->hosts_missing))
        task_finish(t, answer_of(OUTCOME_FAILED,
                                 "lease %s has ended on %u of its %u hosts, and the others cannot be reached",
                                 t->ticket.id, g.ended, g.first->ticket.count));
    else
        task_finish(t, (struct answer){.outcome = OUTCOME_DONE,
                                       .leases.rows = t->lookup->found.items,
                                       .leases.n_rows = LESSER(t->lookup->found.n, COUNT_MAX)});
}

void release_start(struct task *t)
{
    lookup_id(t, release_winner);
}

static void renewed(struct task *t)
{
    if (t->grant->fate == FATE_COMMIT && settle_is_done(t))
        reply_granted(t, NULL);
    else
        task_reply(t, answer_of(OUTCOME_FAILED,
                                "not every host of lease %s confirmed the renewal, so some may keep the old "
                                "terms; renew it again",
                                t->ticket.id));
    settle_detach(t);
}

static void refuse_renewal(struct task *t)
{
    if (!members_said(t, SAID_NO)) {
        task_finish(t, unconfirmed(t, "it stays as it was"));
        return;
    }
    reasons_add(&t->reasons, "too_few", (uint32_t)members_said(t, SAID_YES));
    reasons_add(&t->reasons, "no_answer", (uint32_t)members_said(t, SAID_NOTHING));
    struct lease wanted = {.ticket = t->ticket, .place = t->places.items[0], .demand = t->request.demand};
    struct answer a = answer_of(OUTCOME_REFUSED, "lease %s stays as it was", t->ticket.id);
    a.placement.reasons = t->reasons.items;
    a.placement.n_reasons = t->reasons.n;
    a.leases.rows = &wanted;
    a.leases.n_rows = 1;
    task_finish(t, a);
}

static void renewal_held(struct task *t)
{
    t->grant->unique = true;
    if (members_said(t, SAID_YES) == t->places.n) {
        settle(t, FATE_COMMIT, renewed);
        return;
    }
    task_round(t, NULL, refuse_renewal);
    for (size_t i = 0; i < t->places.n; i++)
        if (t->grant->members.items[i].said == SAID_YES)
            task_ask_host(t, &t->places.items[i], (struct query){.op = OP_ABORT, .ticket = &t->ticket}, i);
    task_wait(t);
}

static void amend(struct demand *d, const struct demand *changes)
{
    EACH_RESOURCE (r) {
        d->amounts.of[r] = changes->amounts.of[r] ? changes->amounts.of[r] : d->amounts.of[r];
        d->own_availability[r] =
            changes->own_availability[r] > 0 ? changes->own_availability[r] : d->own_availability[r];
    }
    d->availability = changes->availability > 0 ? changes->availability : d->availability;
    d->gpus = changes->gpus ? changes->gpus : d->gpus;
    d->duration_ms = changes->duration_ms ? changes->duration_ms : d->duration_ms;
    d->foreign = changes->foreign;
}

static void hold_renewal(struct task *t)
{
    if (t->request.demand.lead_ms || t->request.demand.n_phases) {
        task_finish(t,
                    answer_of(OUTCOME_REFUSED, "lease %s %s, so it stays as it is; release it and ask anew",
                              t->ticket.id, t->request.demand.lead_ms ? "has yet to start" : "has phases"));
        return;
    }
    t->request = (struct request){.demand = t->request.demand, .count = t->ticket.count};
    if (t->q->request)
        amend(&t->request.demand, &t->q->request->demand);
    struct error err;
    if (request_check(&t->request, &err) < 0) {
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
        return;
    }
    if (t->ticket.term == TERM_MAX) {
        task_finish(t, answer_of(OUTCOME_REFUSED, "lease %s cannot be renewed any more; take a new one",
                                 t->ticket.id));
        return;
    }
    struct query q = {.op = OP_HOLD, .request = &t->request};
    TEXT_COPY(q.cgroup, t->q->cgroup);
    t->ticket.term++;
    members_ask(t, q, renewal_held);
}

static void renew_found(struct task *t)
{
    struct grant_view g = lookup_winner(t);
    if (!g.first)
        task_finish(t, not_found(t));
    else if (g.ended)
        task_finish(t, answer_of(OUTCOME_REFUSED, "lease %s has ended, and cannot be renewed; take a new one",
                                 t->ticket.id));
    else if (!g.complete)
        task_finish(t, answer_of(OUTCOME_FAILED,
                                 "only %u of the %u hosts of lease %s can be found, so it stays as it was",
                                 g.active, g.first->ticket.count, t->ticket.id));
    else
        lookup_adopt(t, g, hold_renewal);
}

void renew_start(struct task *t)
{
    lookup_near_first(t, renew_found);
}
