#include "sim/chaos/federation.h"

/* Most have three days of hourly slots. Some have none, and some close slots during the trial. */
static void add_host(struct trial *t, const char *site, const machine_list *gateways)
{
    static const struct label labels[] = {{"zone=east"}, {"zone=west"}};
    struct machine *m = world_add(t->world, ROLE_HOST, site, phrase_of("h%zu", t->hosts.n).text);
    int64_t slot_ms = one_in(t, 5) ? 20 * SECOND_MS : HOUR_MS;
    struct trial_host *h = arena_array(&t->arena, 1, sizeof *h);
    *h = (struct trial_host){.machine = m, .index = t->hosts.n, .load = load_draw(&t->rng, slot_ms)};
    TEXT_COPY(h->only_here.text, phrase_of("host=%s", m->self.name).text);
    uint64_t cores = UINT64_C(8) << rng_below(&t->rng, 3);
    m->plan = (struct host_plan){
        .size = {{cores * 1000, cores * 4 * GIB}}, .load = load_share, .context = &h->load};
    m->plan.history_ms = one_in(t, 6) ? 0 : 72 * slot_ms;
    m->plan.live = one_in(t, 2);
    m->finds_runs = true;
    m->agent.inventory =
        (struct inventory){.slot_s = (uint32_t)(slot_ms / SECOND_MS), .n_labels = 1, .jobs = true};
    m->agent.inventory.gpus = one_in(t, 3) ? 4 : 0;
    m->agent.inventory.hardware = (struct hardware){.idle_watts = 50, .peak_watts = 100 << h->index % 3};
    m->agent.inventory.labels = &PICK_OF(t, labels);
    m->agent.sample_ms = 2 * SECOND_MS;
    size_t first = rng_below(&t->rng, gateways->n);
    for (size_t i = 0; i < gateways->n; i++)
        world_connect(m, gateways->items[(first + i) % gateways->n]);
    VEC_PUSH(&t->hosts, h);
}

/* The parents of one region: one, or two that stand by for each other. */
struct tier {
    struct machine *parents[2];
};

static void connect_once(struct machine *from, struct machine *to)
{
    VEC_EACH (address, &from->dials)
        if (*address == to->address)
            return;
    world_connect(from, to);
}

static void adopt(const struct tier *above, struct machine *child)
{
    for (size_t i = 0; above && i < LENGTH(above->parents) && above->parents[i]; i++)
        world_adopt(above->parents[i], child);
}

static struct tier add_tier(struct trial *t, const char *region, const struct tier *above)
{
    struct tier tier = {0};
    for (size_t i = 0, n = one_in(t, 3) ? 2 : 1; i < n; i++) {
        struct machine *m = tier.parents[i] =
            world_add(t->world, ROLE_SCHEDULER, region, phrase_of("p%zu", i).text);
        adopt(above, m);
        if (i && (!above || one_in(t, 2)))
            world_connect(m, tier.parents[0]);
        VEC_PUSH(&t->schedulers, m);
    }
    return tier;
}

/* Some sites have a standby of each daemon. Each scheduler dials an earlier one, and perhaps one more. Below
 * parents, only a site's own schedulers are sure to be peers. */
static void add_site(struct trial *t, const char *site, const struct tier *above)
{
    size_t first = t->schedulers.n;
    for (size_t i = 0, n = one_in(t, 3) ? 2 : 1; i < n; i++) {
        struct machine *m = world_add(t->world, ROLE_SCHEDULER, site, phrase_of("s%zu", i).text);
        size_t dials = above ? one_in(t, 5) : 1 + rng_below(&t->rng, 2);
        for (; t->schedulers.n && dials > 0; dials--)
            connect_once(m, PICK(t, &t->schedulers));
        if (above && i)
            connect_once(m, t->schedulers.items[first]);
        adopt(above, m);
        VEC_PUSH(&t->schedulers, m);
    }
    SCOPED(vec_free) machine_list gateways = {0};
    for (size_t i = 0, n = one_in(t, 3) ? 2 : 1; i < n; i++) {
        struct machine *m = world_add(t->world, ROLE_GATEWAY, site, phrase_of("g%zu", i).text);
        for (size_t s = first; s < t->schedulers.n; s++)
            world_connect(m, t->schedulers.items[s]);
        VEC_PUSH(&gateways, m);
    }
    for (uint64_t n = 1 + rng_below(&t->rng, SITE_HOSTS_MAX); n > 0; n--)
        add_host(t, site, &gateways);
}

/* Half are flat. The others have two regions: under a root, or as peers, or by mistake each above the other.
 */
void federation_build(struct trial *t)
{
    enum { FLAT, ROOTED, PEERED, CYCLE } form = FLAT;
    if (one_in(t, 2))
        form = one_in(t, 8) ? CYCLE : one_in(t, 3) ? PEERED : ROOTED;
    struct tier root = form == ROOTED ? add_tier(t, "root", NULL) : (struct tier){0}, regions[2] = {0};
    for (size_t i = 0; form != FLAT && i < LENGTH(regions); i++)
        regions[i] = add_tier(t, i ? "east" : "west", form == ROOTED ? &root : NULL);
    if (form == PEERED)
        world_connect(regions[0].parents[0], regions[1].parents[0]);
    for (size_t i = 0; form == CYCLE && i < LENGTH(regions); i++)
        adopt(&regions[1 - i], regions[i].parents[0]);
    for (uint64_t site = 0, sites = 2 + rng_below(&t->rng, TRIAL_SITES_MAX - 1); site < sites; site++) {
        const struct tier *above = form == ROOTED && one_in(t, 6) ? &root : &regions[site % 2];
        add_site(t, phrase_of("%c", (int)('a' + site)).text, form == FLAT ? NULL : above);
    }
    VEC_EACH (m, &t->schedulers) {
        (*m)->scheduler.jobs_lease_ms = 8 * SECOND_MS;
        (*m)->scheduler.jobs_lost_after_ms = 3 * SECOND_MS;
    }
}
