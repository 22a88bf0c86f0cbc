/* Half of the sites have a quota for each user. It holds for the whole site, but between two gateways, or two
 * lives of one, that had no working scheduler in common. */
#include "sim/chaos/trial.h"

/* A scheduler works for a gateway once they have been in touch, and its disk sound, for this long. */
#define SETTLED_MS (2 * SECOND_MS)
/* With slower frames or disks, a gateway stops waiting for its schedulers. */
#define PROMPT_MS 100

enum { DAEMONS_MAX = 2 };

struct site_quota {
    struct quota rows[2];
    struct machine *gateways[DAEMONS_MAX], *schedulers[DAEMONS_MAX];
    int64_t troubled_ms[DAEMONS_MAX][DAEMONS_MAX]; /* For each gateway and scheduler, the last time. */
};

/* One term of a lease at a site with quotas. */
struct charge {
    const struct trial_host *host;
    struct ticket ticket;
    uint64_t cpu;
    size_t gateway;
    uint64_t gateway_run;
    int64_t held_ms, until_ms;
    int64_t from_ms; /* 0 unless it was booked ahead. */ /* The second is 0 until it is granted. */
    unsigned told; /* The schedulers that worked from its hold to its grant. */
};

struct quotas {
    struct site_quota sites[TRIAL_SITES_MAX];
    VEC(struct charge) charges;
};

/* NULL where there are none. */
static struct site_quota *site_of(struct quotas *q, const struct machine *m)
{
    struct site_quota *s = m->self.site[1] ? NULL : &q->sites[m->self.site[0] - 'a'];
    return s && s->rows[0].who[0] ? s : NULL;
}

static void prepare(struct trial *t, void *state)
{
    struct quotas *q = state;
    for (size_t site = 0; site < TRIAL_SITES_MAX; site++) {
        for (size_t user = 0, users = one_in(t, 2) ? 2 : 0; user < users; user++) {
            struct identity who = trial_user(user);
            struct quota *row = &q->sites[site].rows[user];
            *row = (struct quota){.amounts = {{0, UINT64_MAX, UINT64_MAX, UINT64_MAX}}, .gpus = UINT32_MAX};
            TEXT_COPY(row->who, identity_owner(&who).text);
            row->amounts.of[RESOURCE_CPU] = 1000 * (2 + rng_below(&t->rng, 5));
            row->leases = 3 + (uint32_t)rng_below(&t->rng, 8);
        }
    }
    VEC_EACH (each, &t->world->machines) {
        struct machine *m = *each;
        struct site_quota *s = site_of(q, m);
        if (s && m->self.role == ROLE_SCHEDULER)
            s->schedulers[s->schedulers[0] != NULL] = m;
        if (s && m->self.role == ROLE_GATEWAY) {
            s->gateways[s->gateways[0] != NULL] = m;
            m->gateway.quotas = s->rows;
            m->gateway.n_quotas = LENGTH(s->rows);
        }
    }
}

static bool hears(const struct machine *m, const struct machine *other)
{
    if (!m->node || m->frozen_until_ms > m->world->now_ms)
        return false;
    VEC_EACH (link, &m->node->links)
        if ((*link)->up && identity_equal(&(*link)->peer, &other->self))
            return true;
    return false;
}

static bool works_for(const struct machine *scheduler, const struct machine *gateway)
{
    return hears(gateway, scheduler) && hears(scheduler, gateway) &&
           !world_is_cut(gateway->world, gateway, scheduler) && gateway->world->delay_ms < PROMPT_MS &&
           scheduler->disk_delay_ms < PROMPT_MS && !scheduler->disk_full;
}

static void watch_site(const struct trial *t, struct site_quota *s)
{
    for (size_t g = 0; g < DAEMONS_MAX && s->gateways[g]; g++)
        for (size_t i = 0; i < DAEMONS_MAX && s->schedulers[i]; i++)
            if (!works_for(s->schedulers[i], s->gateways[g]))
                s->troubled_ms[g][i] = t->world->now_ms;
}

static void poll(struct trial *t, void *state)
{
    struct quotas *q = state;
    for (size_t site = 0; site < TRIAL_SITES_MAX; site++)
        watch_site(t, &q->sites[site]);
}

static unsigned working_since(const struct trial *t, const struct site_quota *s, size_t gateway,
                              int64_t since_ms)
{
    unsigned mask = 0;
    for (size_t i = 0; i < DAEMONS_MAX && s->schedulers[i]; i++)
        if (s->troubled_ms[gateway][i] < since_ms - SETTLED_MS && !trial_lost(t, s->schedulers[i], "host/"))
            mask |= 1U << i;
    return mask;
}

static void held(struct trial *t, void *state, struct trial_host *h, const struct entry *e)
{
    struct quotas *q = state;
    const struct site_quota *s = site_of(q, h->machine);
    const struct agent *a = agent_of(h);
    const struct link *link = node_link(a->host.node, a->reporter.gateway);
    if (!s || !link)
        return;
    size_t gateway = !identity_equal(&link->peer, &s->gateways[0]->self);
    VEC_PUSH(&q->charges, (struct charge){.host = h,
                                          .ticket = e->grant.lease.ticket,
                                          .cpu = e->grant.lease.demand.amounts.of[RESOURCE_CPU],
                                          .gateway = gateway,
                                          .gateway_run = s->gateways[gateway]->run,
                                          .held_ms = t->world->now_ms});
}

static bool must_know(const struct charge *later, const struct charge *earlier)
{
    return (later->gateway == earlier->gateway && later->gateway_run == earlier->gateway_run) ||
           later->told & earlier->told;
}

/* Whether it is held as `c` starts. A gateway judges a lease's time before the host fixes it, so with a
 * booking only an overlap that no delay could have made counts. */
static bool is_held_with(const struct trial *t, const struct charge *c, const struct charge *other)
{
    int64_t at_ms = GREATER(c->from_ms, t->world->now_ms);
    if (other == c || (!c->from_ms && !other->from_ms))
        return other->until_ms > at_ms;
    return other->from_ms <= at_ms && LESSER(c->until_ms, other->until_ms) > at_ms + 2 * STORM_MS;
}

static void check_charge(struct trial *t, struct quotas *q, const struct charge *c, const struct charge *old)
{
    const struct site_quota *s = site_of(q, c->host->machine);
    const struct quota *row = &s->rows[!text_equal(c->ticket.owner, s->rows[0].who)];
    uint64_t cpu = 0;
    uint32_t leases = 0;
    VEC_EACH (other, &q->charges) {
        if (is_held_with(t, c, other) && site_of(q, other->host->machine) == s &&
            text_equal(other->ticket.owner, row->who) && must_know(c, other)) {
            cpu += other->cpu;
            leases++;
        }
    }
    if ((c->cpu > (old ? old->cpu : 0) && cpu > row->amounts.of[RESOURCE_CPU]) ||
        (!old && leases > row->leases))
        trial_violation(t, "%s granted %s, which makes %s cores in %u leases, over the quota of %s",
                        c->host->machine->address, c->ticket.id, format_cpu(cpu).text, leases, row->who);
}

static void granted(struct trial *t, void *state, struct trial_host *h, const struct entry *e)
{
    struct quotas *q = state;
    const struct ticket *ticket = &e->grant.lease.ticket;
    struct charge *c = NULL, *old = NULL;
    VEC_EACH (each, &q->charges) {
        if (each->host != h || !ticket_same_grant(&each->ticket, ticket))
            continue;
        if (each->until_ms)
            old = each;
        else if (each->ticket.term == ticket->term)
            c = each;
    }
    if (old)
        old->until_ms = LESSER(old->until_ms, t->world->now_ms);
    if (!c)
        return;
    struct site_quota *s = site_of(q, h->machine);
    watch_site(t, s);
    c->told = working_since(t, s, c->gateway, c->held_ms);
    c->until_ms = t->world->now_ms + e->grant.ends_at - agent_now(agent_of(h));
    c->from_ms = e->grant.starts_at ? c->until_ms - e->grant.lease.demand.duration_ms : 0;
    check_charge(t, q, c, old);
}

static void changed(struct trial *t, void *state, struct trial_host *h)
{
    struct quotas *q = state;
    VEC_EACH (c, &q->charges)
        if (c->host == h && c->until_ms > t->world->now_ms &&
            !ledger_find(&agent_of(h)->ledger, &c->ticket, LEASE_ACTIVE))
            c->until_ms = t->world->now_ms;
}

static uint64_t cpu_held(const struct trial *t, const char *site, const char *owner)
{
    uint64_t cpu = 0;
    VEC_EACH (h, &t->hosts)
        VEC_EACH (e, &agent_of(*h)->ledger.live)
            if (text_equal((*h)->machine->self.site, site) &&
                text_equal((*e)->grant.lease.ticket.owner, owner))
                cpu += (*e)->grant.lease.demand.amounts.of[RESOURCE_CPU];
    return cpu;
}

/* Each gateway charges a user for what they hold at the whole site, and for no more. */
static void finish(struct trial *t, void *state)
{
    (void)state;
    const struct answer *a =
        trial_ask(PICK(t, &t->schedulers), trial_viewer(), (struct query){.op = OP_USAGE});
    for (size_t i = 0; i < a->usage.n_accounts; i++) {
        const struct account_row *row = &a->usage.accounts[i];
        const struct allowance *cpu = &row->allowances[RESOURCE_CPU];
        if (!cpu->limited)
            continue;
        trial_count(t, "quotas");
        uint64_t truth = cpu_held(t, row->gateway.site, row->who);
        if (cpu->held != truth)
            trial_violation(t, "%s/%s charges %s for %s cores, and they hold %s", row->gateway.site,
                            row->gateway.name, row->who, format_cpu(cpu->held).text, format_cpu(truth).text);
    }
}

static void free_state(void *state)
{
    struct quotas *q = state;
    VEC_FREE(&q->charges);
}

const struct workload quotas_workload = {sizeof(struct quotas), .prepare = prepare, .poll = poll,
                                         .held = held,          .granted = granted, .changed = changed,
                                         .finish = finish,      .free = free_state};
