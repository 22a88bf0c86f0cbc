#include "sim/scale/federation.h"

#include <math.h>

#include "sim/backtest/traffic.h"
#include "sim/world/standin.h"
#include "sim/world/world.h"
#include "snschedd/core/routing/region.h"

struct traffic_meter {
    uint64_t notice_bytes, query_bytes;

    /* Of one request, which the caller clears. */
    struct trail {
        unsigned parents, climbs; /* Asked for leads; and of those, climbed to. */
        unsigned gateways;        /* Asked to hold, beside the origin's own. */
        size_t hops;              /* Schedulers passed on the way to the last that was asked to hold. */
    } trail;
};

static size_t signature_lack(struct bytes signature)
{
    return signature.size ? less_or_zero(TRAFFIC_SIGNATURE_BYTES, signature.size) : 0;
}

static size_t seal_lack(const struct sealed *s)
{
    return signature_lack(s->signature) +
           (s->certificates.size ? less_or_zero(TRAFFIC_CERTIFICATE_BYTES, s->certificates.size) : 0);
}

/* A notice as it would cross a link whole. */
static size_t traffic_meter_whole_bytes(const struct sealed *notice)
{
    return traffic_frame(&(struct message){.flood = notice}) + seal_lack(notice);
}

static size_t answer_lack(struct bytes answer)
{
    struct error err;
    SCOPED_PACKET struct packet *packet = wire_decode(answer, &err);
    const struct signed_answer *a = packet ? packet->m.signed_answer : NULL;
    return a ? seal_lack(&(struct sealed){.signature = a->signature, .certificates = a->certificates}) : 0;
}

static void follow(struct trail *trail, const struct relay *relay)
{
    struct error err;
    SCOPED_PACKET struct packet *packet = wire_decode(relay->query->payload, &err);
    const struct query *q = packet ? packet->m.query : NULL;
    if (q && q->op == OP_GROUPS) {
        trail->parents++;
        trail->climbs += q->op == OP_GROUPS && q->groups.climbing;
    } else if (q && q->op == OP_HOLD) {
        trail->gateways += relay->n_route > 2;
        trail->hops = relay->n_route - 2;
    }
}

/* For a world's `tap`, with a traffic meter as its context. */
static bool traffic_meter_tap(void *context, struct machine *from, struct machine *to, struct bytes frame)
{
    (void)to;
    struct traffic_meter *t = context;
    struct error err;
    SCOPED_PACKET struct packet *packet = from && frame.size ? wire_decode(frame, &err) : NULL;
    const struct message *m = packet ? &packet->m : &(struct message){0};
    size_t bytes = FRAME_HEADER + frame.size;
    if (m->flood || m->delta)
        t->notice_bytes += bytes + (m->flood ? seal_lack(m->flood) : signature_lack(m->delta->signature));
    if (m->relay)
        t->query_bytes +=
            bytes + (m->relay->query ? seal_lack(m->relay->query) : answer_lack(m->relay->answer));
    if (m->relay && m->relay->query && m->relay->at == 1)
        follow(&t->trail, m->relay);
    return true;
}

#define LONGEST_START_MS MINUTE_MS
#define STEADY_MS MINUTE_MS

typedef VEC(struct machine *) machines;

struct federation_run {
    const struct federation_plan *plan;
    struct world *world;
    machines schedulers, gateways, parents;
    struct traffic_meter traffic_meter;
    struct federation_result result;
};

static const struct scheduler *core_of(const struct machine *m)
{
    return m->node->core;
}

/* Each level has as few parents as the fanout allows, and they share the children evenly. */
static void add_parents(struct federation_run *r)
{
    const machines *below = &r->schedulers;
    size_t first = 0, n = below->n;
    do {
        size_t parents = (n + r->plan->fanout - 1) / r->plan->fanout, next = r->parents.n;
        r->result.levels++;
        for (size_t i = 0; i < parents; i++)
            VEC_PUSH(&r->parents, world_add(r->world, ROLE_SCHEDULER,
                                            phrase_of("region%u-%zu", r->result.levels, i).text, "parent"));
        for (size_t i = 0; i < n; i++)
            world_adopt(r->parents.items[next + i * parents / n], below->items[first + i]);
        below = &r->parents;
        first = next;
        n = parents;
    } while (n > 1);
    r->result.parents = (uint32_t)r->parents.n;
}

static void build(struct federation_run *r, struct population *people)
{
    for (size_t site = 0; site < r->plan->sites; site++) {
        struct phrase name = phrase_of("site%zu", site);
        struct machine *gateway = world_add(r->world, ROLE_GATEWAY, name.text, "gateway");
        VEC_PUSH(&r->schedulers, world_add(r->world, ROLE_SCHEDULER, name.text, "scheduler"));
        VEC_PUSH(&r->gateways, gateway);
        world_connect(gateway, r->schedulers.items[site]);
        gateway->heartbeat_ms = HOUR_MS; /* Stand-ins need none. */
        if (r->plan->gateways_only)
            gateway->gateway.policy = r->plan->policy;
    }
    add_parents(r);
    world_start(r->world);
    for (size_t site = 0; site < r->plan->sites; site++) {
        standins_create(r->gateways.items[site], r->plan->hosts);
        for (size_t i = 0; i < r->plan->hosts; i++) {
            struct population_host host = population_host(people, site, i);
            struct hist hists[RESOURCE_COUNT];
            population_host_hists(people, &host, 0, hists);
            struct amounts size = population_host_size(&host);
            /* An idle host draws a third of its peak. */
            double busy_watts =
                r->plan->policy ? host.watts_per_core * (double)size.of[RESOURCE_CPU] / 1000 : 0;
            struct hardware hardware = {.idle_watts = busy_watts / 2, .peak_watts = 1.5 * busy_watts};
            if (r->plan->policy)
                TEXT_COPY(hardware.type, phrase_of("model%.0f", 100 * host.watts_per_core).text);
            standin_join(r->gateways.items[site], i, size, population_host_free(people, &host, 0), hists,
                         &hardware);
        }
    }
}

static bool is_up_to_date(const struct federation_run *r, const struct machine *parent)
{
    const struct scheduler *s = core_of(parent);
    VEC_EACH (e, &s->table.entries) {
        const struct announcement *a = (*e)->notice->announcement;
        if (entry_is_gateway(*e) && (announcement_serving(a) != r->plan->hosts || !a->groups[0].id))
            return false;
    }
    return region_announced(s) && !s->pacer.stale;
}

static bool has_converged(const struct federation_run *r)
{
    VEC_EACH (parent, &r->parents)
        if (!is_up_to_date(r, *parent))
            return false;
    const struct announcement *all = region_announced(core_of(r->parents.items[r->parents.n - 1]));
    return all->hosts == (uint64_t)r->plan->sites * r->plan->hosts && !all->region->partial;
}

static void measure_tables(struct federation_run *r)
{
    struct federation_result *f = &r->result;
    VEC_EACH (m, &r->schedulers)
        f->site_table = GREATER(f->site_table, core_of(*m)->table.entries.n);
    VEC_EACH (m, &r->parents) {
        const struct table *t = &core_of(*m)->table;
        f->parent_table = GREATER(f->parent_table, t->entries.n);
        f->region_bytes = GREATER(f->region_bytes, traffic_meter_whole_bytes(&t->own.envelope.sealed));
        VEC_EACH (e, &t->entries)
            if (entry_is_gateway(*e))
                f->site_bytes = GREATER(f->site_bytes, traffic_meter_whole_bytes((*e)->flood->m.flood));
    }
}

static void converge(struct federation_run *r)
{
    struct world *w = r->world;
    while (!has_converged(r) && w->now_ms < LONGEST_START_MS)
        world_run(w, 50);
    r->result.converged_ms = has_converged(r) ? w->now_ms : NEVER;
    r->result.start_bytes = r->traffic_meter.notice_bytes;
    measure_tables(r);
    world_run(w, 5 * SECOND_MS);
    r->traffic_meter.notice_bytes = 0;
    world_run(w, STEADY_MS);
    r->result.steady_bytes_per_s = (double)r->traffic_meter.notice_bytes * SECOND_MS / STEADY_MS;
}

static bool site_fits(const struct machine *gateway, const struct demand *d)
{
    for (size_t i = 0; i < gateway->n_standins; i++)
        if (standin_fits(&gateway->standins[i], d))
            return true;
    return false;
}

static size_t sites_fitting(const struct federation_run *r, const struct demand *d)
{
    size_t n = 0;
    VEC_EACH (gateway, &r->gateways)
        n += site_fits(*gateway, d);
    return n;
}

static double watts_per_core(const struct standin *s)
{
    return 1000 * (s->hardware.peak_watts - s->hardware.idle_watts) / (double)s->size.of[RESOURCE_CPU];
}

static double least_watts_per_core(const struct federation_run *r, const struct demand *d)
{
    double least = INFINITY;
    VEC_EACH (gateway, &r->gateways)
        for (const struct standin *s = (*gateway)->standins; s != (*gateway)->standins + r->plan->hosts; s++)
            if (watts_per_core(s) < least && standin_fits(s, d))
                least = watts_per_core(s);
    return least;
}

static void count_watts(struct federation_run *r, const struct demand *d, const struct place *place,
                        double least)
{
    double cores = (double)d->amounts.of[RESOURCE_CPU] / 1000;
    r->result.cores += cores;
    r->result.least_watts += cores * least;
    VEC_EACH (gateway, &r->gateways)
        if (text_equal((*gateway)->self.site, place->site))
            r->result.watts += cores * watts_per_core(standin_named(*gateway, place->host));
}

static const struct answer *ask_from(struct federation_run *r, size_t site, struct query q)
{
    struct identity user = identity_of(ROLE_USER, WORLD_PEOPLE, "someone");
    r->traffic_meter.trail = (struct trail){0};
    return world_await(r->world, world_send(r->schedulers.items[site], user, q));
}

/* `fitting` counts the sites that could grant the request, and is just 1 if its own could. */
static void judge(struct federation_run *r, size_t fitting, const struct answer *a)
{
    struct federation_result *f = &r->result;
    const struct trail *trail = &r->traffic_meter.trail;
    if (a->outcome == OUTCOME_REFUSED) {
        uint64_t counted = 0;
        for (size_t i = 0; i < a->placement.n_reasons; i++)
            counted += a->placement.reasons[i].hosts;
        f->refused++;
        f->missed += fitting > 0;
        f->miscounted += counted != (uint64_t)r->plan->sites * r->plan->hosts;
    } else if (a->outcome != OUTCOME_DONE) {
        f->failed++;
    } else if (!trail->gateways) {
        f->at_home++;
    } else {
        *(trail->climbs > 1 ? &f->beyond : &f->in_region) += 1;
        f->first_choices += trail->gateways == 1;
        f->gateways_asked += trail->gateways;
        /* With k good ones among n - 1 in a random order, the first comes at n / (k + 1) on average. */
        f->gateways_asked_blindly += (double)r->plan->sites / (double)(fitting + 1);
        f->parents_asked += trail->parents;
        f->hops += trail->hops;
        f->most_hops = GREATER(f->most_hops, trail->hops);
    }
}

static void place(struct federation_run *r)
{
    struct rng rng = {hash_text(r->plan->seed, "requests")};
    struct ticket ticket = {.id = "nobody-has-this"};
    ask_from(r, 0, (struct query){.op = OP_LEASES, .ticket = &ticket});
    r->result.ask_all_bytes = r->traffic_meter.query_bytes;
    r->traffic_meter.query_bytes = 0;
    for (uint32_t i = 0; i < r->plan->requests; i++) {
        struct request request = population_request(&rng, HOUR_MS);
        TEXT_COPY(ticket.id, phrase_of("lease%u", i).text);
        struct query q = {.op = OP_LEASE, .request = &request, .ticket = &ticket, .fresh = true};
        size_t home = rng_below(&rng, r->plan->sites);
        size_t fitting =
            site_fits(r->gateways.items[home], &request.demand) ? 1 : sites_fitting(r, &request.demand);
        double least = r->plan->policy ? least_watts_per_core(r, &request.demand) : 0;
        if (r->plan->policy && !r->plan->gateways_only)
            TEXT_COPY(request.policy, r->plan->policy->name);
        const struct answer *a = ask_from(r, home, q);
        judge(r, fitting, a);
        if (r->plan->policy && a->outcome == OUTCOME_DONE)
            count_watts(r, &request.demand, a->placement.places, least);
    }
    r->result.request_bytes = r->traffic_meter.query_bytes;
}

struct federation_result federation_run(const struct federation_plan *plan, struct population *people)
{
    struct federation_run r = {.plan = plan, .world = world_create(plan->seed)};
    r.world->tap = traffic_meter_tap;
    r.world->context = &r.traffic_meter;
    build(&r, people);
    converge(&r);
    place(&r);
    world_destroy(r.world);
    VEC_FREE(&r.schedulers);
    VEC_FREE(&r.gateways);
    VEC_FREE(&r.parents);
    return r.result;
}
