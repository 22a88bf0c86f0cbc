#include "sim/audit/site.h"

#include "common/api/lease/audit_json.h"
#include "sim/audit/holders.h"

#define CALM_MS (AUDIT_TERM_MS / 2)
#define REQUESTS_MS (CALM_MS + 4 * AUDIT_TERM_MS)
/* By then every lease has ended, and every host that is gone is lost. */
#define END_MS (REQUESTS_MS + 5 * AUDIT_TERM_MS)

enum { DAEMONS_MAX = AUDIT_HOSTS + 4 };

const char *const ingredient_names[INGREDIENT_COUNT] = {
    "plain leases", "cgroups",    "renewals",      "fixed jobs",  "open jobs", "greedy holders",
    "power cuts",   "dead hosts", "killed agents", "wiped disks", "restarts",
};

struct load {
    uint64_t seed;
    double mean, busy_odds;
    int64_t period_ms;
};

struct site {
    struct world *world;
    struct site_result result;
    struct holders holders;
    struct load loads[AUDIT_HOSTS];
    int64_t back_ms[DAEMONS_MAX]; /* For each machine that is down. */
};

/* A host is calm until the requests begin, so that it promises too much. */
static double load_share(const void *context, enum resource r, int64_t at_ms)
{
    const struct load *load = context;
    struct rng rng = {hash_number(load->seed, (uint64_t)(at_ms / load->period_ms))};
    if (r != RESOURCE_CPU)
        return 0.1;
    if (at_ms > CALM_MS && rng_uniform(&rng) < load->busy_odds)
        return 0.6 + 0.4 * rng_uniform(&rng);
    return load->mean + 0.05 * rng_uniform(&rng);
}

static bool one_in(struct site *s, uint64_t n)
{
    return rng_below(&s->holders.rng, n) == 0;
}

static struct machine *add_host(struct site *s, size_t index)
{
    struct rng *rng = &s->holders.rng;
    struct machine *m = world_add(s->world, ROLE_HOST, "a", phrase_of("h%zu", index).text);
    struct load *load = &s->loads[index];
    load->seed = rng_next(rng);
    load->mean = 0.4 * rng_uniform(rng);
    load->busy_odds = one_in(s, 3) ? 0 : 0.4 * rng_uniform(rng);
    load->period_ms = rng_between(rng, AUDIT_SLOT_MS, AUDIT_TERM_MS);
    s->holders.hosts[index].machine = m;
    m->plan = (struct host_plan){.size = {{8000, 32 * GIB}},
                                 .load = load_share,
                                 .context = load,
                                 .live = true,
                                 .more_holders = s->holders.hosts[index].holders,
                                 .n_more_holders = HOLDERS_MAX,
                                 .jobs_have_cgroups = one_in(s, 3)};
    m->finds_runs = true;
    m->agent.inventory = (struct inventory){.slot_s = AUDIT_SLOT_MS / SECOND_MS, .jobs = true};
    m->agent.sample_ms = AUDIT_SLOT_MS / 5;
    m->agent.shadow_every_ms = 0;
    /* The boldest method breaks the most promises, and takes the least time. */
    parse_quote_method("histogram", &m->agent.method, &(struct error){0});
    return m;
}

/* The hosts are the world's first machines. Some sites have a standby of each daemon. */
static void build(struct site *s)
{
    struct world *w = s->world;
    for (size_t i = 0; i < AUDIT_HOSTS; i++)
        add_host(s, i);
    struct machine *schedulers[2], *gateways[2];
    size_t copies = one_in(s, 4) ? 2 : 1;
    for (size_t i = 0; i < copies; i++) {
        schedulers[i] = world_add(w, ROLE_SCHEDULER, "a", phrase_of("s%zu", i).text);
        schedulers[i]->scheduler.jobs_lease_ms = AUDIT_TERM_MS;
        gateways[i] = world_add(w, ROLE_GATEWAY, "a", phrase_of("g%zu", i).text);
    }
    for (size_t i = 0; i < copies; i++) {
        for (size_t j = 0; j < copies; j++)
            world_connect(gateways[i], schedulers[j]);
        for (size_t j = 0; j < AUDIT_HOSTS; j++)
            world_connect(w->machines.items[j], gateways[(i + j) % copies]);
    }
    s->holders.scheduler = schedulers[0];
}

static void draw_ingredients(struct site *s)
{
    bool *has = s->result.has;
    for (enum ingredient i = 0; i < INGREDIENT_COUNT; i++)
        has[i] = one_in(s, i < WITH_GREEDY || i == WITH_RESTARTS ? 2 : 4);
    if (!has[WITH_CGROUPS] && !has[WITH_RENEWALS] && !has[WITH_OPEN_JOBS])
        has[WITH_FIXED_JOBS] = true;
    s->holders.has = has;
}

static void add_fault(struct site *s)
{
    struct rng *rng = &s->holders.rng;
    enum ingredient fault = (enum ingredient)rng_between(rng, WITH_POWER_CUTS, WITH_RESTARTS);
    size_t index = fault == WITH_RESTARTS ? AUDIT_HOSTS + rng_below(rng, s->world->machines.n - AUDIT_HOSTS)
                                          : rng_below(rng, AUDIT_HOSTS);
    struct machine *m = s->world->machines.items[index];
    bool is_final = fault == WITH_DEAD_HOSTS || fault == WITH_WIPED_DISKS;
    if (!s->result.has[fault] || !m->node || (is_final && !one_in(s, 3)))
        return;
    s->back_ms[index] =
        fault == WITH_DEAD_HOSTS ? NEVER : s->world->now_ms + rng_between(rng, SECOND_MS, AUDIT_TERM_MS / 4);
    if (fault == WITH_POWER_CUTS || fault == WITH_DEAD_HOSTS) {
        machine_power_off(m);
        s->holders.hosts[index].off = true;
    } else {
        machine_kill(m);
    }
    m->disk_damaged |= fault == WITH_WIPED_DISKS;
}

static void restart_due(struct site *s)
{
    for (size_t i = 0; i < s->world->machines.n; i++) {
        if (s->world->machines.items[i]->node || s->world->now_ms < s->back_ms[i])
            continue;
        machine_start(s->world->machines.items[i]);
        if (i < AUDIT_HOSTS)
            s->holders.hosts[i].off = false;
    }
}

/* As `ogive audit --json` has it. */
static struct outcomes read_audit(struct site *s)
{
    struct exchange *x = world_send(s->holders.scheduler, identity_of(ROLE_VIEWER, WORLD_PEOPLE, "auditor"),
                                    (struct query){.op = OP_AUDIT});
    world_await(s->world, x);
    SCOPED(reply_free) struct reply reply = {0};
    VEC_EACH (part, &x->parts)
        reply_join(&reply, *part);
    reply_settle(&reply);
    SCOPED(scopes_free) struct scopes scopes = scopes_of(&reply);
    struct tally total = scope_total(&scopes.all, false);
    return (struct outcomes){tally_kept(&total), tally_judged(&total)};
}

struct site_result audited_site_run(uint64_t seed, bool verbose)
{
    struct site s = {.holders.rng = {hash_number(1, seed)}};
    s.world = world_create(rng_next(&s.holders.rng));
    s.world->verbose = verbose;
    draw_ingredients(&s);
    build(&s);
    world_start(s.world);
    uint64_t request_odds = 6 + rng_below(&s.holders.rng, 14);
    while (s.world->now_ms < END_MS) {
        bool taking = s.world->now_ms > CALM_MS && s.world->now_ms < REQUESTS_MS;
        if (taking && one_in(&s, request_odds))
            holders_request(&s.holders);
        if (s.world->now_ms < END_MS - AUDIT_TERM_MS && one_in(&s, 50))
            add_fault(&s);
        world_run(s.world, SECOND_MS);
        holders_observe(&s.holders);
        restart_due(&s);
    }
    s.result.reported = read_audit(&s);
    s.result.truth = s.holders.truth;
    world_destroy(s.world);
    holders_free(&s.holders);
    return s.result;
}
