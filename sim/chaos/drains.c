/* Admins drain and undrain hosts. A drained host grants nothing more, whatever restarts. One with
 * a start grants nothing past it, and one with a deadline is empty soon after. */
#include "sim/chaos/drains.h"

#include "sim/chaos/grants.h"

struct host_drain {
    struct exchange *exchange; /* Of the last query. */
    enum op op;
    bool reopened, emptied;
    bool starts_later;
};

struct drains {
    struct host_drain of[TRIAL_HOSTS_MAX];
};

static bool is_acknowledged(const struct host_drain *d, enum op op)
{
    return d->op == op && d->exchange->over && d->exchange->answer.outcome == OUTCOME_DONE;
}

static struct host_drain *drain_of(const struct trial *t, const struct trial_host *h)
{
    struct drains *all = trial_state(t, &drains_workload);
    return &all->of[h->index];
}

bool drains_hold(const struct trial *t, const struct trial_host *h)
{
    return is_acknowledged(drain_of(t, h), OP_DRAIN) && !drain_of(t, h)->starts_later;
}

bool drains_may_have_reopened(const struct trial *t, const struct trial_host *h)
{
    return drain_of(t, h)->reopened;
}

bool drains_may_have_emptied(const struct trial *t, const struct trial_host *h)
{
    const struct agent *a = agent_of(h);
    return drain_of(t, h)->emptied ||
           (a && a->host.drain.deadline_at && agent_now(a) >= a->host.drain.deadline_at);
}

static void send(struct trial *t, const struct trial_host *h, enum op op)
{
    const struct identity *host = &h->machine->self;
    struct query q = {.op = op};
    TEXT_COPY(q.site, host->site);
    TEXT_COPY(q.host, host->name);
    trial_say(t, "%s %s", op == OP_DRAIN ? "draining" : "undraining", h->machine->address);
    struct host_drain *d = drain_of(t, h);
    d->op = op;
    d->starts_later = op == OP_DRAIN && one_in(t, 3);
    q.drain.starts_in_ms = d->starts_later ? rng_between(&t->rng, 1, 20 * SECOND_MS) : 0;
    q.drain.deadline_in_ms =
        op == OP_DRAIN && one_in(t, 3) ? q.drain.starts_in_ms + rng_between(&t->rng, 1, 20 * SECOND_MS) : 0;
    d->exchange = world_send(PICK(t, &t->schedulers), identity_of(ROLE_ADMIN, WORLD_PEOPLE, "root"), q);
}

/* A query that failed may still arrive, so only one that was answered is followed by another. */
static void request(struct trial *t, void *state)
{
    (void)state;
    const struct trial_host *h = PICK(t, &t->hosts);
    const struct host_drain *d = drain_of(t, h);
    if (is_acknowledged(d, OP_DRAIN) && !trial_lost(t, h->machine, ""))
        send(t, h, OP_UNDRAIN);
    else if ((!d->op || is_acknowledged(d, OP_UNDRAIN)) && one_in(t, 2))
        send(t, h, OP_DRAIN);
}

static void after_step(struct trial *t, void *state, struct machine *m)
{
    (void)state;
    const struct trial_host *h = trial_host_of(t, m);
    struct host_drain *d = h ? drain_of(t, h) : NULL;
    if (d)
        d->emptied = drains_may_have_emptied(t, h);
    if (d && d->op == OP_UNDRAIN && !is_acknowledged(d, OP_UNDRAIN) && trial_lost(t, m, ""))
        d->reopened = true;
}

static void held(struct trial *t, void *state, struct trial_host *h, const struct entry *hold)
{
    (void)state;
    if (drains_hold(t, h) && hold_asks_for_more(agent_of(h), hold))
        trial_violation(t, "%s granted %s while it was drained", h->machine->address,
                        hold->grant.lease.ticket.id);
    const struct agent *a = agent_of(h);
    const struct entry *renewed = hold_renews(a, hold);
    /* A booking may end a moment past it. */
    int64_t ends_at =
        GREATER(agent_now(a), hold->grant.starts_at - 2 * SECOND_MS) + hold->grant.lease.demand.duration_ms;
    int64_t limit_at =
        renewed && a->host.drain.deadline_at ? a->host.drain.deadline_at : a->host.drain.starts_at;
    if (limit_at && ends_at > GREATER(limit_at, renewed ? renewed->grant.ends_at : 0))
        trial_violation(t, "%s granted %s past the time of its drain", h->machine->address,
                        hold->grant.lease.ticket.id);
}

static void check_empty(struct trial *t, const struct trial_host *h)
{
    const struct agent *a = agent_of(h);
    if (!a->host.drain.deadline_at || agent_now(a) < a->host.drain.deadline_at + MINUTE_MS)
        return;
    trial_count(t, "emptied");
    if (a->ledger.live.n || a->runs.live.n)
        trial_violation(t, "%s is not empty after its drain's deadline", h->machine->address);
}

static void finish(struct trial *t, void *state)
{
    (void)state;
    VEC_EACH (h, &t->hosts) {
        const struct host_drain *d = drain_of(t, *h);
        bool drained = agent_of(*h)->host.drained || agent_of(*h)->host.drain.starts_at;
        check_empty(t, *h);
        if (is_acknowledged(d, OP_DRAIN) || is_acknowledged(d, OP_UNDRAIN))
            trial_count(t, "drains");
        if (is_acknowledged(d, OP_DRAIN) && !drained && !trial_lost(t, (*h)->machine, "drain"))
            trial_violation(t, "%s forgot that it was drained", (*h)->machine->address);
        if (is_acknowledged(d, OP_UNDRAIN) && drained)
            trial_violation(t, "%s forgot that it was undrained", (*h)->machine->address);
    }
}

const struct workload drains_workload = {
    sizeof(struct drains), 2, .request = request, .after_step = after_step, .held = held, .finish = finish};
