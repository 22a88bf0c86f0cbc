#include "snschedd/core/leases/settle.h"

#include "snschedd/core/leases/lookup.h"
#include "snschedd/core/task/ask.h"

#define RETRY_MS 200
#define LONGEST_RETRY_MS (30 * SECOND_MS)
/* Longer than any lease. A host may claim more, but with a day added that would not fit a record. */
#define LONGEST_LEASE_MS (3650 * DAY_MS)

/* A client's first try with a fresh id looks for no duplicate, and may still be on its way when the second is
 * granted. So the second keeps looking for this long. */
#define WATCH_MS (2 * FRESH_MS)
#define FIRST_CHECK_TRY 5

static void carry_out(struct task *t);

static void free_part(struct task *t)
{
    VEC_FREE(&t->grant->members);
}

void settle_attach(struct task *t)
{
    if (!t->grant)
        t->grant = task_attach(t, sizeof *t->grant, free_part);
}

static void hear_member(struct task *t, size_t index, const struct answer *a)
{
    struct member *m = &t->grant->members.items[index];
    if (a && a->outcome == OUTCOME_DONE) {
        m->said = SAID_YES;
        if (a->leases.n_rows)
            m->lease = a->leases.rows[0];
        return;
    }
    task_note_trouble(t, a);
    if (a && a->outcome == OUTCOME_REFUSED && m->said == SAID_NOTHING) {
        m->said = SAID_NO;
        reasons_add_from(&t->reasons, a);
        t->contended |= a->placement.contended;
    }
}

static void members_reset(struct task *t)
{
    t->grant->members.n = 0;
    VEC_EACH (place, &t->places)
        VEC_PUSH(&t->grant->members, (struct member){.lease = {.ticket = t->ticket, .place = *place}});
}

static void ask_unanswered(struct task *t, struct query q, step_fn *then)
{
    q.ticket = &t->ticket;
    task_round(t, hear_member, then);
    size_t n_members = q.op == OP_COMMIT ? q.commit.n_members : 0,
           stride = (n_members + KEEPERS_MAX - 1) / KEEPERS_MAX;
    for (size_t i = 0; i < t->places.n; i++) {
        if (stride)
            q.commit.n_members = i % stride == 0 ? n_members : 0;
        if (t->grant->members.items[i].said == SAID_NOTHING)
            task_ask_host(t, &t->places.items[i], q, i);
    }
    task_wait(t);
}

void members_ask(struct task *t, struct query q, step_fn *then)
{
    settle_attach(t);
    members_reset(t);
    ask_unanswered(t, q, then);
}

size_t members_said(const struct task *t, unsigned what)
{
    size_t count = 0;
    VEC_EACH (m, &t->grant->members)
        count += m->said == what;
    return count;
}

/* A release and each term have their own record, as another task may be at work on the same grant. */
static struct store_key key_of(const struct task *t)
{
    return ticket_key(t->grant->fate == FATE_RELEASE ? "release" : phrase_of("term-%u", t->ticket.term).text,
                      &t->ticket);
}

static uint64_t store(struct task *t)
{
    struct decision d = {t->user,          t->ticket,
                         t->places.items,  t->places.n,
                         t->grant->unique, GREATER(t->grant->give_up_ms - t->scheduler->node->now_ms, 0),
                         t->grant->fate};
    t->grant->decided = true;
    return journal_put(&t->scheduler->node->journal, key_of(t).text, &(struct record){.decision = &d});
}

void settle_forget(struct task *t)
{
    if (t->grant->decided)
        journal_erase(&t->scheduler->node->journal, key_of(t).text);
    t->grant->decided = false;
}

static void drop(struct task *t)
{
    settle_forget(t);
    task_destroy(t);
}

bool settle_is_done(const struct task *t)
{
    return !members_said(t, SAID_NOTHING);
}

static void try_later(struct task *t, step_fn *step)
{
    struct node *node = t->scheduler->node;
    if (node->now_ms >= t->grant->give_up_ms) {
        drop(t);
        return;
    }
    int64_t longest_ms = LESSER((int64_t)RETRY_MS << LESSER(t->grant->tries, 10), LONGEST_RETRY_MS);
    t->grant->tries++;
    task_pause(t, rng_between(&node->rng, longest_ms / 2, longest_ms), step);
}

static void check_later(struct task *t)
{
    try_later(t, carry_out);
}

/* A lookup that missed some of the grant's hosts counts only if those hosts say that they no longer have it.
 */
static void judge_recall(struct task *t)
{
    if (settle_is_done(t) && members_said(t, SAID_YES) <= lookup_grant(t, t->ticket.attempt).active)
        drop(t);
    else
        check_later(t);
}

static void judge_lookup(struct task *t)
{
    task_round(t, NULL, check_later);
    bool evicting = lookup_evict_losers(t);
    struct grant_view own = lookup_grant(t, t->ticket.attempt);
    if (own.active)
        t->grant->give_up_ms = GREATER(t->grant->give_up_ms, t->scheduler->node->now_ms + own.first->left_ms);
    /* A rival that is still being committed may yet turn out to win or lose. */
    bool open = false;
    VEC_EACH (lease, &t->lookup->found)
        open |= own.active && lease->ticket.attempt != t->ticket.attempt && !lease_has_ended(lease->state);
    bool over = own.complete && !own.active;
    if (evicting || open ||
        (!over && (t->lookup->unsure || t->scheduler->node->now_ms < t->grant->watch_until_ms)))
        task_wait(t);
    else if (!own.complete)
        members_ask(t, (struct query){.op = OP_RECALL}, judge_recall);
    else
        drop(t);
}

void settle_detach(struct task *t)
{
    bool committed = t->grant->fate == FATE_COMMIT && settle_is_done(t);
    if (settle_is_done(t) && (!committed || t->grant->unique)) {
        drop(t);
        return;
    }
    /* The task now outlives its caller, which may own what the request points at. */
    t->request = (struct request){0};
    if (committed) {
        t->grant->fate = FATE_CHECK;
        t->grant->watch_until_ms = t->scheduler->node->now_ms + WATCH_MS;
        t->grant->tries = FIRST_CHECK_TRY;
    }
    if (committed || !t->grant->decided)
        store(t);
    try_later(t, carry_out);
}

static void judge_round(struct task *t)
{
    if (t->grant->fate == FATE_COMMIT && members_said(t, SAID_NO)) {
        t->grant->fate = FATE_ABORT;
        VEC_EACH (m, &t->grant->members)
            m->said =
                m->said == SAID_NO ? SAID_YES : SAID_NOTHING; /* One that refused has nothing to give back. */
        if (t->grant->decided)
            store(t);
        carry_out(t);
    } else if (!settle_is_done(t) && task_time_left(t) > 2 * (int64_t)RETRY_MS &&
               t->trouble.outcome != OUTCOME_DENIED) {
        task_pause(t, RETRY_MS, carry_out);
    } else {
        step_fn *next = t->reply ? t->grant->then : settle_detach;
        next(t);
    }
}

static void carry_out(struct task *t)
{
    struct query q = {.op = t->grant->fate == FATE_RELEASE ? OP_RELEASE : OP_ABORT};
    if (t->grant->fate == FATE_COMMIT)
        q = (struct query){
            .op = OP_COMMIT, .commit.members = t->places.items, .commit.n_members = t->places.n};
    /* A failed renewal leaves the lease as it was. */
    if (t->grant->fate == FATE_ABORT)
        q.abort.lease_too = !t->ticket.term;
    if (t->grant->fate == FATE_CHECK)
        lookup_id(t, judge_lookup);
    else
        ask_unanswered(t, q, judge_round);
}

void settle(struct task *t, enum fate fate, step_fn *then)
{
    settle_attach(t);
    t->grant->fate = fate;
    t->grant->then = then;
    t->grant->tries = 0;
    t->trouble = (struct answer){0};
    /* A host's reboot can prolong a lease. */
    t->grant->give_up_ms = t->scheduler->node->now_ms +
                           LESSER(demand_end_ms(&t->request.demand), LONGEST_LEASE_MS) + REMEMBER_MS;
    members_reset(t);
    if (t->places.n > 1 || (fate == FATE_COMMIT && !t->grant->unique)) {
        t->grant->transaction = store(t);
        VEC_PUSH(&t->scheduler->storing, t);
    } else {
        carry_out(t);
    }
}

static void give_up_unstored(struct task *t)
{
    struct answer a = answer_of(OUTCOME_REFUSED, "%s", t->trouble.text);
    a.placement.reasons = &(struct reason){"storage", (uint32_t)t->places.n};
    a.placement.n_reasons = 1;
    task_finish(t, a);
}

void settle_stored(struct scheduler *s, uint64_t transaction, const char *failure)
{
    size_t waiting = 0;
    VEC_EACH (each, &s->storing) {
        struct task *t = *each;
        if (t->grant->transaction > transaction) {
            s->storing.items[waiting++] = t;
            continue;
        }
        t->grant->transaction = 0;
        if (!failure || t->grant->fate != FATE_COMMIT) {
            carry_out(t);
            continue;
        }
        settle_forget(t);
        t->trouble = answer_of(OUTCOME_REFUSED, "%s cannot store its decision: %s",
                               identity_describe(&s->node->settings.self).text, failure);
        members_ask(t, (struct query){.op = OP_ABORT}, give_up_unstored);
    }
    s->storing.n = waiting;
}

void settle_restore(struct scheduler *s, const struct decision *d)
{
    struct task *t = task_create(s, &d->user);
    settle_attach(t);
    t->ticket = d->ticket;
    t->grant->fate = d->fate;
    t->grant->unique = d->unique;
    t->grant->decided = true;
    t->grant->give_up_ms = s->node->now_ms + d->duration_ms;
    t->grant->watch_until_ms = s->node->now_ms + WATCH_MS;
    for (size_t i = 0; i < d->n_members; i++)
        VEC_PUSH(&t->places, d->members[i]);
    members_reset(t);
    try_later(t, carry_out);
}

void reply_granted(struct task *t, const struct proposal *plan)
{
    SCOPED(vec_free) VEC(struct lease) leases = {0};
    VEC_EACH (m, &t->grant->members)
        VEC_PUSH(&leases, m->lease);
    task_reply(t, (struct answer){.outcome = OUTCOME_DONE,
                                  .placement.places = t->places.items,
                                  .placement.n_places = t->places.n,
                                  .placement.proposals = plan,
                                  .placement.n_proposals = plan != NULL,
                                  .leases.rows = leases.items,
                                  .leases.n_rows = leases.n});
}
