/* Admins drain and undrain hosts. A drained host grants nothing more, whatever restarts. */
#include "sim/chaos/drains.h"

#include "sim/chaos/grants.h"

struct host_drain {
    struct exchange *exchange; /* Of the last query. */
    enum op op;
    bool reopened;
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
    return is_acknowledged(drain_of(t, h), OP_DRAIN);
}

bool drains_may_have_reopened(const struct trial *t, const struct trial_host *h)
{
    return drain_of(t, h)->reopened;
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
    const struct trial_host *h = t->losses.n ? trial_host_of(t, m) : NULL;
    struct host_drain *d = h ? drain_of(t, h) : NULL;
    if (d && d->op == OP_UNDRAIN && !is_acknowledged(d, OP_UNDRAIN) && trial_lost(t, m, ""))
        d->reopened = true;
}

static void held(struct trial *t, void *state, struct trial_host *h, const struct entry *hold)
{
    (void)state;
    if (drains_hold(t, h) && hold_asks_for_more(agent_of(h), hold))
        trial_violation(t, "%s granted %s while it was drained", h->machine->address,
                        hold->grant.lease.ticket.id);
}

static void finish(struct trial *t, void *state)
{
    (void)state;
    VEC_EACH (h, &t->hosts) {
        const struct host_drain *d = drain_of(t, *h);
        bool drained = agent_of(*h)->host.drained;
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
