/* Hardware types on their way from hosts to schedulers, and the choices made by them. */
#include "common/daemon/summary/sums.h"
#include "snschedd/core/routing/region.h"
#include "tests/support/federation.h"

static struct machine *add_rated(struct site site, const char *name, const char *type, double peak_watts)
{
    struct machine *m = add_host(site, name, 16);
    m->agent.inventory.hardware = (struct hardware){.idle_watts = 100, .peak_watts = peak_watts};
    TEXT_COPY(m->agent.inventory.hardware.type, type);
    return m;
}

static struct request by(const char *policy, double amount)
{
    struct request r = cores(amount);
    TEXT_COPY(r.policy, policy);
    return r;
}

static const struct announcement *announced(struct site via)
{
    struct query q = {.op = OP_GROUPS};
    TEXT_COPY(q.site, via.gateway->self.site);
    return &ask(via, q)->groups.sites[0].announcement;
}

SCENARIO(the_announced_index_follows_leases_and_hosts)
{
    struct site a = add_site(*state, "a");
    add_rated(a, "n1", "r650", 260);
    struct machine *n2 = add_rated(a, "n2", "r650", 260);
    add_host(a, "unrated", 16);
    settle_world(*state);
    assert_int_equal(announced(a)->n_types, 1);
    assert_near(announced(a)->types[0].index, 32.0 / 200, 1e-6);
    assert_placed(lease(a, "x", by("suitability", 8)), "n1");
    world_run(*state, 2 * SECOND_MS);
    assert_near(announced(a)->types[0].index, 32.0 / 280, 1e-6);
    machine_kill(n2);
    world_run(*state, 2 * SECOND_MS);
    assert_near(announced(a)->types[0].index, 16.0 / 180, 1e-6);
    assert_done(release(a, "x"));
    world_run(*state, 2 * SECOND_MS);
    assert_near(announced(a)->types[0].index, 16.0 / 100, 1e-6);
}

SCENARIO(a_scheduler_moves_the_index_before_it_hears_again)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    world_connect(a.scheduler, b.scheduler);
    a.gateway->gateway.announce.least_ms = b.gateway->gateway.announce.least_ms = 30 * SECOND_MS;
    add_rated(a, "near", "r650", 260);
    add_rated(b, "far", "r650", 260);
    settle_world(*state);
    world_run(*state, MINUTE_MS);
    for (int i = 0; i < 4; i++)
        assert_placed(lease(a, phrase_of("x%d", i).text, by("suitability", 2)), i % 2 ? "far" : "near");
    assert_near(announced(a)->types[0].index, 16.0 / 100, 1e-6);
    assert_placed(lease(a, "brief", by("suitability", 2)), "near");
    assert_done(release(a, "brief"));
    world_run(*state, 3 * SECOND_MS);
    assert_placed(match(a, by("suitability", 2)), "near");
}

SCENARIO(many_types_are_folded_to_fit_the_announcement)
{
    struct site a = add_site(*state, "a");
    for (int i = 0; i < 40; i++)
        add_rated(a, phrase_of("n%d", i).text, phrase_of("a-long-name-for-the-model-%d", i).text, 400 - i);
    settle_world(*state);
    const struct announcement *told = announced(a);
    uint32_t hosts = 0;
    for (size_t i = 0; i < told->n_types; i++)
        hosts += told->types[i].hosts;
    assert_int_equal(hosts, 40);
    assert_in_range(announcement_bytes(told), 1, a.gateway->gateway.announce.max_bytes);
    assert_placed(match(a, by("energy", 1)), "n39");
}

SCENARIO(sites_behind_a_parent_are_ranked_too)
{
    struct site top = add_site(*state, "top"), a = add_site(*state, "a"), b = add_site(*state, "b"),
                c = add_site(*state, "c");
    world_adopt(top.scheduler, a.scheduler);
    world_adopt(top.scheduler, b.scheduler);
    world_adopt(top.scheduler, c.scheduler);
    add_rated(b, "hungry", "old", 500);
    add_rated(c, "thrifty", "new", 200);
    settle_world(*state);
    assert_placed(match(a, by("spread", 1)), "hungry");
    assert_placed(match(a, by("energy", 1)), "thrifty");
}

/* root is above west and east. West has home and near, and east has far and farther. */
struct regions {
    struct machine *root, *west, *east;
    struct site home, near, far, farther;
};

static struct site add_below(struct machine *parent, const char *name)
{
    struct site site = add_site(parent->world, name);
    world_adopt(parent, site.scheduler);
    return site;
}

/* The farther a host, the less it draws. */
static struct regions add_regions(struct world *w)
{
    struct regions x = {.root = world_add(w, ROLE_SCHEDULER, "root", "p"),
                        .west = world_add(w, ROLE_SCHEDULER, "west", "p"),
                        .east = world_add(w, ROLE_SCHEDULER, "east", "p")};
    world_adopt(x.root, x.west);
    world_adopt(x.root, x.east);
    add_rated(x.home = add_below(x.west, "home"), "h500", "", 500);
    add_rated(x.near = add_below(x.west, "near"), "h300", "", 300);
    add_rated(x.far = add_below(x.east, "far"), "h900", "", 900);
    add_rated(x.farther = add_below(x.east, "farther"), "h200", "", 200);
    return x;
}

static const struct announcement *merged_by(const struct machine *parent)
{
    return region_announced(parent->node->core);
}

SCENARIO(energy_fills_hosts_from_the_thriftiest_in_whatever_region)
{
    struct regions x = add_regions(*state);
    settle_world(*state);
    assert_placed(match(x.home, by("spread", 12)), "h500");
    const char *const order[] = {"h200", "h300", "h500", "h900"};
    for (size_t i = 0; i < LENGTH(order); i++)
        assert_placed(lease(x.home, order[i], by("energy", 12)), order[i]);
    assert_int_equal(reason_total(match(x.home, by("energy", 12))), 4);
    struct request at_home = by("energy", 1);
    assert_placed(ask(x.home, (struct query){.op = OP_MATCH, .request = &at_home, .site = "home"}), "h500");
}

SCENARIO(thrifty_hosts_that_are_too_small_draw_no_work_to_a_hungry_site)
{
    struct regions x = add_regions(*state);
    for (int i = 0; i < 4; i++) {
        struct machine *small = add_host(x.far, phrase_of("small%d", i).text, 4);
        small->agent.inventory.hardware = (struct hardware){"small", .idle_watts = 5, .peak_watts = 10};
    }
    settle_world(*state);
    assert_placed(match(x.home, by("energy", 3)), "small0");
    assert_placed(match(x.home, by("energy", 8)), "h200");
    struct request much_memory = by("energy", 1);
    much_memory.demand.amounts.of[RESOURCE_MEMORY] = 32 * GIB;
    assert_placed(match(x.home, much_memory), "h200");
}

SCENARIO(every_level_announces_the_index_of_what_is_below_it)
{
    struct regions x = add_regions(*state);
    add_rated(x.near, "twin", "", 200);
    settle_world(*state);
    assert_int_equal(merged_by(x.east)->n_types, 2);
    const struct announcement *all = merged_by(x.root);
    assert_int_equal(all->n_types, 4);
    assert_int_equal(all->types[3].hosts, 1);
    assert_near(all->types[3].index, 16.0 / 100, 1e-6);
    assert_placed(lease(x.home, "x", by("energy", 8)), "h200");
    world_run(*state, 4 * SECOND_MS);
    assert_near(merged_by(x.root)->types[3].index, 16.0 / 150, 1e-6);
    machine_kill(x.east);
    world_run(*state, 4 * SECOND_MS);
    assert_int_equal(merged_by(x.root)->n_types, 2);
}

static bool count_queries(void *count, struct machine *from, struct machine *to, struct bytes frame)
{
    (void)from;
    struct error err;
    SCOPED_PACKET struct packet *p = wire_decode(frame, &err);
    *(int *)count += p && p->m.relay && p->m.relay->query && text_equal(to->self.site, "east");
    return true;
}

SCENARIO(a_region_that_is_no_thriftier_is_not_opened)
{
    struct world *w = *state;
    struct regions x = add_regions(w);
    add_rated(x.home, "same", "r650", 200);
    settle_world(w);
    int queries = 0;
    w->context = &queries;
    w->tap = count_queries;
    assert_placed(lease(x.home, "x", by("energy", 12)), "same");
    world_run(w, 3 * SECOND_MS);
    queries = 0;
    assert_placed(match(x.home, by("energy", 1)), "same");
    assert_int_equal(queries, 0);
    assert_placed(match(x.home, by("energy", 12)), "h200");
    assert_int_not_equal(queries, 0);
}

SCENARIO(a_region_of_many_models_keeps_to_its_budget_and_the_thrifty_one_in_sight)
{
    struct regions x = add_regions(*state);
    for (int i = 0; i < 30; i++)
        add_rated(add_below(x.east, phrase_of("s%d", i).text), "n", phrase_of("model-%d", i).text,
                  600 + 10 * i);
    settle_world(*state);
    const struct announcement *east = merged_by(x.east);
    uint32_t hosts = 0;
    for (size_t i = 0; i < east->n_types; i++)
        hosts += east->types[i].hosts;
    assert_int_equal(hosts, 32);
    assert_in_range(announcement_bytes(east), 1, x.east->scheduler.announce.max_bytes);
    assert_placed(match(x.home, by("energy", 1)), "h200");
}

SCENARIO(an_accelerator_in_another_region_decides_the_implementation)
{
    struct regions x = add_regions(*state);
    struct machine *fast = add_rated(x.far, "fast", "big", 300);
    fast->agent.inventory.gpus = 1;
    fast->agent.inventory.hardware = (struct hardware){"big", 100, 100, 300, 30, 250};
    settle_world(*state);
    struct request r = by("energy", 4);
    struct implementation ways[] = {{"cpu", r.demand}, {"gpu", r.demand}};
    ways[1].demand.gpus = 1;
    r.implementations = ways;
    r.n_implementations = LENGTH(ways);
    const struct answer *why =
        ask(x.home, (struct query){.op = OP_EXPLAIN, .request = &r, .site = "home", .host = "h500"});
    assert_string_equal(why->explain.choices[0].site, "east");
    assert_int_equal(why->explain.choices[0].implementation, 1);
    assert_int_equal(
        ask(x.home, (struct query){.op = OP_MATCH, .request = &r, .site = "far"})->placement.implementation,
        1);
    assert_placed(lease(x.home, "first", r), "fast");
    assert_placed(lease(x.home, "second", r), "h200");
}

SCENARIO(parents_and_far_sites_that_hang_cost_no_lease)
{
    struct regions x = add_regions(*state);
    settle_world(*state);
    struct request r = by("energy", 1);
    struct implementation ways[] = {{"one", r.demand}, {"other", r.demand}};
    r.implementations = ways;
    r.n_implementations = LENGTH(ways);
    machine_freeze(x.farther.gateway, 5 * SECOND_MS);
    machine_freeze(x.near.gateway, 5 * SECOND_MS);
    assert_placed(match(x.home, r), "h500");
    world_run(*state, MINUTE_MS);
    machine_freeze(x.west, 10 * SECOND_MS);
    assert_placed(match(x.home, r), "h500");
}

SCENARIO(holds_of_an_implementation_that_falls_short_are_dropped)
{
    struct site a = add_site(*state, "a");
    struct machine *fast = add_rated(a, "fast", "big", 300);
    fast->agent.inventory.gpus = 4;
    fast->agent.inventory.hardware = (struct hardware){"big", 100, 100, 300, 30, 250};
    add_rated(a, "plain", "small", 300);
    settle_world(*state);
    struct request r = by("energy", 4);
    struct implementation ways[] = {{"cpu", r.demand}, {"gpu", r.demand}};
    ways[1].demand.gpus = 1;
    r.implementations = ways;
    r.n_implementations = LENGTH(ways);
    assert_int_equal(match(a, r)->placement.implementation, 1);
    r.count = 2;
    const struct answer *granted = lease(a, "x", r);
    assert_done(granted);
    assert_int_equal(granted->placement.implementation, 0);
    assert_int_equal(host_seen(a, "fast").headroom.gpus_free, 4);
    assert_int_equal(count_leases(a), 2);
    ways[1].demand.gpus = 2;
    assert_outcome(lease(a, "x", r), OUTCOME_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(the_announced_index_follows_leases_and_hosts),
        scenario(a_scheduler_moves_the_index_before_it_hears_again),
        scenario(many_types_are_folded_to_fit_the_announcement),
        scenario(sites_behind_a_parent_are_ranked_too),
        scenario(holds_of_an_implementation_that_falls_short_are_dropped),
        scenario(energy_fills_hosts_from_the_thriftiest_in_whatever_region),
        scenario(thrifty_hosts_that_are_too_small_draw_no_work_to_a_hungry_site),
        scenario(every_level_announces_the_index_of_what_is_below_it),
        scenario(a_region_that_is_no_thriftier_is_not_opened),
        scenario(a_region_of_many_models_keeps_to_its_budget_and_the_thrifty_one_in_sight),
        scenario(an_accelerator_in_another_region_decides_the_implementation),
        scenario(parents_and_far_sites_that_hang_cost_no_lease),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
