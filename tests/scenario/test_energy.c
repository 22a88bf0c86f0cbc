/* Hardware types on their way from hosts to schedulers, and the choices made by them. */
#include "common/daemon/summary/sums.h"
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
