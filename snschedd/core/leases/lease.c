#include "snschedd/core/leases/lease.h"

#include "snschedd/core/leases/deadline.h"
#include "snschedd/core/leases/implementations.h"
#include "snschedd/core/leases/lookup.h"
#include "snschedd/core/leases/offers.h"
#include "snschedd/core/leases/search.h"
#include "snschedd/core/leases/settle.h"
#include "snschedd/core/task/ask.h"

enum { CONTENTIONS_MAX = 5, BACKOFF_MS = 20, LONGEST_BACKOFF_MS = 400 };

/* A scheduler that holds hosts for this long without committing has probably died. */
#define RIVAL_PATIENCE_MS (2 * SECOND_MS)

static void begin(struct task *t);
static void search(struct task *t);

/* A client that has gone may be asking another scheduler for the same id. */
static bool is_fresh(const struct task *t)
{
    const struct node *node = t->scheduler->node;
    return t->q->fresh && t->reply && (!t->client || node_link(node, t->client)) &&
           node->now_ms - t->started_ms < FRESH_MS;
}

static void try_again(struct task *t)
{
    int64_t longest_ms = LESSER((int64_t)BACKOFF_MS << LESSER(t->grant->tries, 8), LONGEST_BACKOFF_MS);
    t->grant->tries++;
    if (task_time_left(t) > 2 * longest_ms)
        task_pause(t, rng_between(&t->scheduler->node->rng, longest_ms / 4, longest_ms), begin);
    else
        task_finish(t, answer_of(OUTCOME_FAILED, "lease %s is still being settled; ask again with --id %s",
                                 t->ticket.id, t->ticket.id));
}

static bool worth_another_try(struct task *t)
{
    return t->contended && !t->search->terse && t->search->contentions++ < CONTENTIONS_MAX &&
           task_time_left(t) > 4 * (int64_t)LONGEST_BACKOFF_MS;
}

static bool has_ended(const struct task *t)
{
    VEC_EACH (m, &t->grant->members)
        if (lease_has_ended(m->lease.state))
            return true;
    return false;
}

static struct answer ended_answer(const struct task *t)
{
    return answer_blocked(OBSTACLE_ID_TAKEN,
                          "lease %s has ended, and an id is remembered for a day; choose another",
                          t->ticket.id);
}

static void committed(struct task *t)
{
    if (t->grant->fate == FATE_ABORT && settle_is_done(t)) {
        /* The next search will pass over that host, or get its reasons for refusing. */
        settle_forget(t);
        try_again(t);
        return;
    }
    if (t->grant->fate == FATE_ABORT)
        task_reply(t, answer_of(OUTCOME_FAILED,
                                "a host could not commit lease %s, and the others are being released",
                                t->ticket.id));
    else if (!settle_is_done(t))
        task_reply(t, answer_of(OUTCOME_FAILED,
                                "%zu of %zu hosts did not confirm lease %s; it will end up on all or on "
                                "none; ask again with --id %s, or release it",
                                members_said(t, SAID_NOTHING), t->places.n, t->ticket.id, t->ticket.id));
    else if (has_ended(t))
        task_reply(t, ended_answer(t));
    else
        reply_granted(t, deadline_plan(t));
    settle_detach(t);
}

static void fell_short(struct task *t)
{
    if (implementations_left(t))
        search(t);
    else if (worth_another_try(t))
        try_again(t);
    else
        refuse_with_offer(t);
}

/* Keeps the search's reasons, which members_ask() would add to. */
static void drop_holds(struct task *t, step_fn *then)
{
    task_round(t, NULL, then);
    VEC_EACH (place, &t->places)
        task_ask_host(t, place, (struct query){.op = OP_ABORT, .ticket = &t->ticket}, 0);
    if (t->deadline)
        deadline_tell_links(t, OP_LINK_ABORT);
    task_wait(t);
}

static void lost_links(struct task *t)
{
    t->places.n = 0;
    t->contended = true;
    reasons_add(&t->reasons, "bandwidth", 1);
    fell_short(t);
}

static void links_committed(struct task *t)
{
    if (t->deadline->network.failed)
        drop_holds(t, lost_links);
    else
        settle(t, FATE_COMMIT, committed);
}

static void decide(struct task *t)
{
    if (t->places.n == t->request.count && t->deadline)
        deadline_commit_links(t, links_committed);
    else if (t->places.n == t->request.count)
        settle(t, FATE_COMMIT, committed);
    else
        drop_holds(t, fell_short);
}

static void looked_again(struct task *t)
{

    VEC_EACH (lease, &t->lookup->found) {
        if (lease->ticket.attempt != t->ticket.attempt && !(lease->state == LEASE_HELD && lease->silent)) {
            drop_holds(t, try_again);
            return;
        }
    }
    decide(t);
}

static void searched(struct task *t)
{
    t->grant->unique = is_fresh(t);
    if (t->grant->unique)
        decide(t);
    else
        lookup_id(t, looked_again);
}

enum { RANDOM_BITS = 20, TIME_BITS = 43 };

/* Of two grants under one id the lower attempt stands, and that should be the one that its user has had
 * longer. So a grant made without a complete lookup sorts last, and otherwise the scheduler's clock decides.
 * A wrong clock only picks the other grant. */
static uint64_t new_attempt(const struct task *t)
{
    struct node *node = t->scheduler->node;
    uint64_t wall_ms = (uint64_t)scheduler_wall_ms(t->scheduler);
    uint64_t blind = t->unreachable.n > 0 || t->lookup->hosts_missing;
    return (blind << TIME_BITS | wall_ms % (UINT64_C(1) << TIME_BITS)) << RANDOM_BITS |
           rng_below(&node->rng, 1 << RANDOM_BITS);
}

int64_t lease_granted_wall_ms(const struct ticket *ticket)
{
    return (int64_t)((ticket->attempt >> RANDOM_BITS) % (UINT64_C(1) << TIME_BITS));
}

static void search(struct task *t)
{
    implementations_choose(t);
    t->ticket.attempt = new_attempt(t);
    t->ticket.term = 0;
    t->ticket.count = t->request.count;
    search_sites(t, searched);
}

static void complete_adopted(struct task *t)
{
    t->ticket.term = 0;
    t->grant->unique = true; /* Looking for a duplicate stays the work of the scheduler that granted it. */
    if (t->places.n)
        settle(t, FATE_COMMIT, committed);
    else
        try_again(t);
}

/* A whole lease is an answer even while one of its hosts is silent. */
static void return_adopted(struct task *t)
{
    t->grant->members.n = 0;
    VEC_EACH (place, &t->places)
        VEC_EACH (lease, &t->lookup->found)
            if (lease->ticket.attempt == t->ticket.attempt && place_equal(&lease->place, place))
                VEC_PUSH(&t->grant->members, (struct member){SAID_YES, *lease});
    reply_granted(t, deadline_plan(t));
    task_destroy(t);
}

/* Returns whether holds of another attempt were in the way. Dropping a hold is always safe: its scheduler
 * then has its commit refused. */
static bool wait_for_rival(struct task *t)
{
    int64_t now_ms = t->scheduler->node->now_ms;
    bool any = false;
    t->lookup->rival_since_ms = t->lookup->rival_since_ms ? t->lookup->rival_since_ms : now_ms;
    task_round(t, NULL, try_again);
    VEC_EACH (lease, &t->lookup->found) {
        any |= !lease->silent;
        if (!lease->silent && now_ms - t->lookup->rival_since_ms >= RIVAL_PATIENCE_MS)
            task_ask_host(t, &lease->place, (struct query){.op = OP_ABORT, .ticket = &lease->ticket}, 0);
    }
    if (any)
        task_wait(t);
    else
        t->lookup->rival_since_ms = 0;
    return any;
}

static void looked(struct task *t)
{
    task_round(t, NULL, try_again);
    if (lookup_evict_losers(t)) {
        task_wait(t);
        return;
    }
    struct grant_view g = lookup_winner(t);
    if (!g.first) {
        if (!wait_for_rival(t))
            search(t);
    } else if (g.first->ticket.digest != t->ticket.digest) {
        task_finish(t,
                    answer_blocked(OBSTACLE_ID_TAKEN,
                                   "the id %s was used for another request in the last day; choose another",
                                   t->ticket.id));
    } else if (g.ended) {
        task_finish(t, ended_answer(t));
    } else {
        lookup_adopt(t, g, g.complete ? return_adopted : complete_adopted);
    }
}

static void begin(struct task *t)
{
    t->unreachable.n = t->search->tried = 0;
    deadline_free(t);
    if (is_fresh(t))
        search(t);
    else
        lookup_id(t, looked);
}

void lease_start(struct task *t)
{
    search_attach(t);
    lookup_attach(t);
    settle_attach(t);
    t->ticket.digest = request_digest(t->q->request, t->q->site);
    implementations_survey(t, begin);
}

void lease_obtain(struct scheduler *s, const struct lease_order *order, reply_fn *done, void *context)
{
    struct task *t = task_create(s, &order->user);
    search_attach(t);
    t->search->terse = order->terse;
    t->search->aged_ms = order->aged_ms;
    t->search->hear_terms = order->hear_terms;
    t->search->arena = order->arena;
    t->ticket = order->ticket;
    t->request = order->request;
    t->context = context;
    /* The search derives its queries to gateways from this one. */
    struct arena *arena = &t->search->arena;
    struct query q = {.op = OP_LEASE,
                      .requires.known = order->requires,
                      .request = arena_copy(arena, &order->request, sizeof order->request),
                      .fresh = true,
                      .search = order->terms};
    TEXT_COPY(q.site, order->site);
    task_set_query(t, arena_copy(arena, &q, sizeof q), done);
    task_pause(t, 0, lease_start);
}
