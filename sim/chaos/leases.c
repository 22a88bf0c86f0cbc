/* Leases: what users ask, and that hosts keep what they were told. */
#include <string.h>

#include "sim/chaos/drains.h"
#include "sim/chaos/grants.h"

/* A release is asked again until it has an answer. */
struct lease_call {
    enum op op;
    struct identity user;
    struct ticket ticket;
    struct request request;
    struct exchange *exchange;
    int64_t sent_ms;
};

/* A lease on one host that a user was told of. */
struct promise {
    struct trial_host *host;
    struct ticket ticket;
    int64_t until_ms;
    bool waived; /* Its owner asked to release it, or it lost to a twin. */
    bool booked; /* It keeps its time across a reboot, so a step of the clock then can end it. */
};

struct leases {
    VEC(struct lease_call) calls;
    VEC(struct lease_call) history; /* Every lease that was asked for. */
    VEC(struct promise) promises;
};

static void send(struct trial *t, struct leases *l, struct lease_call c, bool fresh)
{
    struct machine *scheduler = PICK(t, &t->schedulers);
    struct query q = {.op = c.op,
                      .ticket = c.op == OP_MATCH ? NULL : &c.ticket,
                      .request = c.op == OP_RELEASE ? NULL : &c.request,
                      .fresh = fresh};
    c.exchange = world_send(scheduler, c.user, q);
    c.sent_ms = t->world->now_ms;
    trial_say(t, "%s asks %s to %s %s, on %u", c.user.name, scheduler->address,
              c.op == OP_LEASE     ? "lease"
              : c.op == OP_RENEW   ? "renew"
              : c.op == OP_RELEASE ? "release"
                                   : "match",
              c.ticket.id, c.request.count);
    VEC_PUSH(&l->calls, c);
}

/* A lease ends within the trial or well after it, so that none is half expired when hosts are compared. Those
 * with a low availability are large, and so reach past the quotes of the others. */
static struct lease_call new_call(struct trial *t, const struct leases *l, enum op op)
{
    static const struct label east = {"zone=east"};
    static const double availabilities[] = {1, 0.95, 0.95, 0.8, 0.5};
    struct lease_call c = {.op = op, .user = trial_user(one_in(t, 2))};
    TEXT_COPY(c.ticket.id, phrase_of("id%zu", l->history.n).text);
    TEXT_COPY(c.ticket.owner, identity_owner(&c.user).text);
    c.request.count = one_in(t, 2) ? 1 : 2 + (uint32_t)rng_below(&t->rng, 2);
    c.request.labels = &east;
    c.request.n_labels = one_in(t, 6);
    /* These look beyond their region even when a near site would do. */
    TEXT_COPY(c.request.policy, l->history.n % 3 ? "" : "energy");
    struct demand *d = &c.request.demand;
    d->availability = PICK_OF(t, availabilities);
    d->amounts.of[RESOURCE_CPU] = 250 * (1 + rng_below(&t->rng, d->availability < 0.9 ? 16 : 6));
    d->amounts.of[RESOURCE_MEMORY] = GIB * rng_below(&t->rng, 4);
    d->gpus = one_in(t, 8);
    d->duration_ms = one_in(t, 2) ? rng_between(&t->rng, 2000, 20000) : HOUR_MS << rng_below(&t->rng, 2);
    if (one_in(t, 4)) {
        /* The short ones start within the trial, and the long ones follow or overlap those that start now. */
        d->lead_ms = d->duration_ms < HOUR_MS ? rng_between(&t->rng, 1, 20000)
                                              : HOUR_MS / 2 * rng_between(&t->rng, 1, 6);
        c.request.start_key = (uint64_t)d->lead_ms;
    }
    return c;
}

static void waive(struct leases *l, const struct ticket *ticket)
{
    VEC_EACH (promise, &l->promises)
        promise->waived |= ticket_same_id(&promise->ticket, ticket);
    VEC_EACH (asked, &l->history)
        if (ticket_same_id(&asked->ticket, ticket))
            asked->op = OP_RELEASE;
}

static void revisit(struct trial *t, struct leases *l, struct lease_call c)
{
    static const enum op ops[] = {OP_LEASE, OP_LEASE, OP_RENEW, OP_RELEASE};
    c.op = PICK_OF(t, ops);
    if (c.op == OP_RENEW)
        c.request.demand = (struct demand){.amounts = {{500 * rng_below(&t->rng, 8)}}};
    if (c.op == OP_RELEASE)
        waive(l, &c.ticket);
    send(t, l, c, false);
}

static void request(struct trial *t, void *state)
{
    struct leases *l = state;
    if (l->history.n && one_in(t, 2)) {
        revisit(t, l, l->history.items[l->history.n - 1 - rng_below(&t->rng, LESSER(l->history.n, 6))]);
        return;
    }
    struct lease_call c = new_call(t, l, one_in(t, 8) ? OP_MATCH : OP_LEASE);
    bool twins = c.op == OP_LEASE && one_in(t, 4), fresh = !twins && one_in(t, 3);
    send(t, l, c, fresh);
    if (twins)
        send(t, l, c, false);
    if (c.op == OP_LEASE)
        VEC_PUSH(&l->history, c);
}

static bool is_owed(const struct trial *t, const struct promise *p)
{
    return !p->waived && t->world->now_ms < p->until_ms;
}

static bool is_on_disk(const struct machine *m, const struct ticket *ticket)
{
    const struct buf *value = map_get(&m->disk, ticket_key("lease", ticket).text);
    if (!value)
        return false;
    size_t key_size = strlen(value->data) + 1;
    SCOPED(saved_free) struct saved saved = {0};
    struct error err;
    return saved_add(&saved, "", value->data + key_size, value->size - key_size, &err) == 0 &&
           saved.records.items[0].record.grant->lease.state == LEASE_ACTIVE;
}

static bool ever_had(const struct trial_host *h, const struct ticket *ticket)
{
    VEC_EACH (had, &h->active)
        if (ticket_same_grant(had, ticket))
            return true;
    return false;
}

static bool was_whole(const struct trial *t, const struct ticket *ticket)
{
    uint32_t hosts = 0;
    VEC_EACH (h, &t->hosts)
        hosts += ever_had(*h, ticket);
    return hosts >= ticket->count;
}

/* The fixed rule lets a grant go when one with a lower attempt was made on all its hosts. */
static bool lost_to_twin(const struct trial *t, const struct ticket *ticket)
{
    VEC_EACH (h, &t->hosts)
        VEC_EACH (other, &(*h)->active)
            if (ticket_same_id(other, ticket) && other->attempt < ticket->attempt && was_whole(t, other))
                return true;
    return false;
}

static void check_promises(struct trial *t, void *state, struct trial_host *h)
{
    struct leases *l = state;
    const struct agent *a = agent_of(h);
    VEC_EACH (p, &l->promises) {
        if (p->host != h || !is_owed(t, p) || host_lost_lease(t, h, &p->ticket) ||
            ((!a || ledger_find(&a->ledger, &p->ticket, LEASE_ACTIVE)) && is_on_disk(h->machine, &p->ticket)))
            continue;
        p->waived = true;
        bool stepped = p->booked && a && a->host.timeline.skipped_ms > HOUR_MS;
        if (!stepped && !lost_to_twin(t, &p->ticket) && !drains_may_have_emptied(t, h))
            trial_violation(t, "%s lost the acknowledged lease %s", h->machine->address, p->ticket.id);
    }
}

/* Nothing of a lease is judged before its start. */
static void granted(struct trial *t, void *state, struct trial_host *h, const struct entry *e)
{
    (void)state;
    const struct grant *g = &e->grant;
    if (g->starts_at > agent_now(agent_of(h)) &&
        (g->judged_at != g->starts_at || g->ends_at != g->starts_at + g->lease.demand.duration_ms))
        trial_violation(t, "%s has %s for another time than was booked", h->machine->address,
                        g->lease.ticket.id);
}

static void held(struct trial *t, void *state, struct trial_host *h, const struct entry *hold)
{
    const struct leases *l = state;
    VEC_EACH (p, &l->promises)
        if (p->host == h && is_owed(t, p) && host_lost_lease(t, h, &p->ticket) &&
            hold_asks_for_more(agent_of(h), hold) && !drains_may_have_reopened(t, h))
            trial_violation(t, "%s granted %s while the lost lease %s still runs", h->machine->address,
                            hold->grant.lease.ticket.id, p->ticket.id);
}

static bool was_waived(const struct leases *l, const struct ticket *ticket)
{
    VEC_EACH (asked, &l->history)
        if (ticket_same_id(&asked->ticket, ticket))
            return asked->op == OP_RELEASE;
    return false;
}

static void take_promises(struct trial *t, struct leases *l, const struct lease_call *c)
{
    const struct answer *a = &c->exchange->answer;
    if (a->leases.n_rows != c->request.count || a->placement.n_places != c->request.count)
        trial_violation(t, "%s was granted on %zu hosts, not %u", c->ticket.id, a->leases.n_rows,
                        c->request.count);
    if (c->op == OP_LEASE)
        trial_count(t, c->request.demand.lead_ms ? "bookings" : "leases");
    for (size_t i = 0; i < a->leases.n_rows; i++) {
        const struct lease *lease = &a->leases.rows[i];
        struct trial_host *h = trial_host_named(t, lease->place.host);
        if (lease->state != LEASE_ACTIVE)
            continue;
        /* A gateway's copy of the time left can be too long by the delay of its report. */
        bool is_copy = lease->left_ms < lease->demand.duration_ms - 1 || c->request.demand.lead_ms;
        int64_t until_ms = c->sent_ms + lease->left_ms - 30 * SECOND_MS * is_copy;
        VEC_PUSH(&l->promises, (struct promise){h, lease->ticket, until_ms, was_waived(l, &c->ticket),
                                                lease->demand.lead_ms > 0});
        check_promises(t, l, h);
    }
}

static void poll(struct trial *t, void *state)
{
    struct leases *l = state;
    for (size_t i = l->calls.n; i-- > 0;) {
        struct lease_call c = l->calls.items[i];
        const struct answer *a = &c.exchange->answer;
        if (!c.exchange->over || (c.op == OP_RELEASE && a->outcome == OUTCOME_FAILED && !t->calm))
            continue;
        VEC_REMOVE(&l->calls, i);
        trial_say(t, "%s: outcome %d %s%s", c.ticket.id, a->outcome, a->text,
                  a->placement.n_places ? a->placement.places[0].host : "");
        if (a->outcome == OUTCOME_DONE && (c.op == OP_LEASE || c.op == OP_RENEW))
            take_promises(t, l, &c);
        if (a->outcome == OUTCOME_FAILED && c.op == OP_RELEASE)
            send(t, l, c, false);
    }
}

/* A host that lost any lease cannot say that it never had this one. */
static bool is_in_doubt(const struct trial *t, const struct grant *grant)
{
    for (size_t i = 0; i < grant->n_members; i++) {
        const struct trial_host *h = trial_host_named(t, grant->members[i].host);
        /* A reboot with a step of the clock may have skipped the time of a booking. */
        const struct entry *ended = ledger_find_ended(&agent_of(h)->ledger, &grant->lease.ticket);
        if (grant->starts_at && ended && ended->grant.lease.state == LEASE_EXPIRED)
            return true;
        if (agent_of(h)->host.quarantine.ends_at || host_lost_lease(t, h, &grant->lease.ticket) ||
            drains_may_have_emptied(t, h))
            return true;
    }
    return false;
}

/* Only its scheduler's decision finishes a grant that was half committed. */
static bool lost_decision(const struct trial *t, const struct ticket *ticket)
{
    struct phrase id = phrase_of("/%s/%s/", ticket->owner, ticket->id);
    VEC_EACH (loss, &t->losses)
        if (loss->machine->self.role == ROLE_SCHEDULER &&
            (!loss->key.text[0] || strstr(loss->key.text, id.text)))
            return true;
    return false;
}

static void check_whole(struct trial *t, const struct trial_host *h, const struct grant *grant)
{
    const struct ticket *ticket = &grant->lease.ticket;
    uint32_t same = 0, twins = 0;
    if (grant->lease.state != LEASE_ACTIVE)
        trial_violation(t, "%s still has a hold for %s", h->machine->address, ticket->id);
    if (is_in_doubt(t, grant) || lost_decision(t, ticket))
        return;
    VEC_EACH (host, &t->hosts) {
        VEC_EACH (e, &agent_of(*host)->ledger.live) {
            const struct ticket *other = &(*e)->grant.lease.ticket;
            same += ticket_same_grant(other, ticket);
            twins += ticket_same_id(other, ticket) && other->attempt != ticket->attempt &&
                     !is_in_doubt(t, &(*e)->grant);
        }
    }
    if (same != ticket->count)
        trial_violation(t, "%s is on %u of its %u hosts", ticket->id, same, ticket->count);
    if (twins)
        trial_violation(t, "%s is granted twice", ticket->id);
}

static void finish(struct trial *t, void *state)
{
    struct leases *l = state;
    VEC_EACH (h, &t->hosts) {
        check_promises(t, l, *h);
        VEC_EACH (e, &agent_of(*h)->ledger.live)
            check_whole(t, *h, &(*e)->grant);
    }
    if (l->calls.n)
        trial_violation(t, "the request for %s never got an answer", l->calls.items[0].ticket.id);
}

static void free_state(void *state)
{
    struct leases *l = state;
    VEC_FREE(&l->calls);
    VEC_FREE(&l->history);
    VEC_FREE(&l->promises);
}

const struct workload leases_workload = {
    sizeof(struct leases), 30,           .request = request,        .poll = poll,
    .granted = granted,    .held = held, .changed = check_promises, .finish = finish,
    .free = free_state};
