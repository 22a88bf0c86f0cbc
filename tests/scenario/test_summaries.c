/* What a gateway announces, and that no summary or shortlist hides a host. */
#include "cnagent/core/state.h"
#include "gnaggd/core/summary.h"
#include "tests/support/variety.h"

SCENARIO(matching_finds_exactly_what_asking_every_host_finds)
{
    struct world *w = *state;
    struct rng rng = {7};
    struct site sites[] = {add_site(w, "a"), add_site(w, "b"), add_site(w, "c")};
    for (size_t i = 0; i < LENGTH(sites); i++) {
        add_varied_hosts(sites[i], 4 + 10 * (int)i, &rng);
        world_connect(sites[i].scheduler, sites[(i + 1) % LENGTH(sites)].scheduler);
    }
    settle_world(w);
    size_t found = 0, refused = 0, ruled_out = 0;
    for (int round = 0; round < 400; round++) {
        /* Loads move on, and leases come and go. */
        if (round % 100 == 99)
            world_run(w, 5 * MINUTE_MS);
        if (round % 10 == 0)
            lease(sites[1], phrase_of("l%d", round).text, random_request(&rng));
        if (round % 30 == 25)
            release(sites[2], phrase_of("l%d", round - 25).text);
        struct request r = random_request(&rng);
        size_t expected = hosts_that_fit(w, &r);
        const struct answer *a =
            ask(sites[0], (struct query){.op = OP_MATCH, .request = &r, .search.every_host = true});
        assert_int_equal(a->placement.n_places, expected);
        assert_int_equal(match(sites[2], r)->outcome, expected ? OUTCOME_DONE : OUTCOME_REFUSED);
        assert_int_equal(reason_total(a), expected ? 0 : 42);
        found += expected > 0;
        refused += !expected;
        ruled_out += reason_count(a, "ruled_out") > 0;
    }
    assert_true(found > 100 && refused > 20 && ruled_out > 5);
}

SCENARIO(counter_offers_are_granted)
{
    struct rng rng = {11};
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    world_connect(a.scheduler, b.scheduler);
    add_varied_hosts(a, 3, &rng);
    add_varied_hosts(b, 8, &rng);
    settle_world(*state);
    size_t smaller = 0, looser = 0;
    for (int round = 0; round < 300; round++) {
        struct request r = random_request(&rng);
        r.count = 1 + (uint32_t)rng_below(&rng, 3);
        const struct answer *refusal = match(a, r);
        if (!refusal->placement.n_offers)
            continue;
        const struct offer *offer = refusal->placement.offers;
        struct request taken = r;
        taken.demand = offer->demand;
        taken.count = offer->count;
        assert_done(match(a, taken));
        smaller++;
        r.demand.availability = offer->holds;
        if (offer->holds > 0)
            assert_done(match(a, r));
        looser += offer->holds > 0;
    }
    assert_true(smaller > 50 && looser > 0);
}

SCENARIO(an_announcement_keeps_to_its_budget_and_never_mixes_gpu_types)
{
    struct rng rng = {3};
    struct site a = add_site(*state, "a");
    add_varied_hosts(a, 200, &rng);
    settle_world(*state);
    const struct announcement *told = &ask(a, (struct query){.op = OP_GROUPS})->groups.sites[0].announcement;
    assert_in_range(announcement_bytes(told), 700, 1400);
    assert_int_equal(announcement_serving(told), 200);
    const struct answer *all = ask(a, (struct query){.op = OP_HOSTS});
    assert_int_equal(all->hosts.n_rows, 200);
    for (const struct host_row *h = all->hosts.rows; h != all->hosts.rows + all->hosts.n_rows; h++) {
        const struct group *g = told->groups;
        while (g->id != h->group)
            g++;
        assert_int_not_equal(g->id, 0);
        assert_string_equal(g->gpu_type, h->inventory.gpu_type);
        assert_true(amounts_cover(group_ceiling(g), h->headroom.free));
    }
}

SCENARIO(announcements_are_net_of_leases_and_a_release_is_told_at_once)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    world_connect(a.scheduler, b.scheduler);
    add_host(b, "n", 16);
    settle_world(*state);
    assert_done(lease(a, "x", cores(12)));
    world_run(*state, 2 * SECOND_MS);
    struct query groups = {.op = OP_GROUPS, .site = "b"};
    const struct group *g = ask(a, groups)->groups.sites[0].announcement.groups;
    assert_int_equal(group_ceiling(g).of[RESOURCE_CPU], 4000);
    struct hist h = shape_hist(shape_find(g->shapes, g->n_shapes, RESOURCE_CPU));
    assert_int_equal(hist_sustained(&h, RESOURCE_CPU, 0.95), 4000);
    assert_refused(match(a, cores(12)), "ruled_out");
    assert_done(release(a, "x"));
    assert_done(match(a, cores(12)));
    assert_contains(buf_text(&b.gateway->announcements), "why=ceiling-down changed=cpu-12");
    assert_contains(buf_text(&b.gateway->announcements), "why=ceiling-up changed=cpu+12");
}

SCENARIO(a_steady_host_is_quiet)
{
    struct site a = add_site(*state, "a");
    struct machine *host = add_host(a, "n", 16);
    settle_world(*state);
    host->bytes_sent = 0;
    world_run(*state, 2 * HOUR_MS);
    assert_in_range(host->bytes_sent / (2 * HOUR_MS / SECOND_MS), 1, 4);
}

SCENARIO(hosts_get_the_sum_of_their_sites_errors)
{
    struct rng rng = {5};
    struct site a = add_site(*state, "a");
    add_varied_hosts(a, 6, &rng);
    settle_world(*state);
    struct error_table sum = {0};
    const struct error_table *pool = NULL;
    VEC_EACH (m, &((struct world *)*state)->machines) {
        if ((*m)->self.role != ROLE_HOST)
            continue;
        struct agent *agent = (*m)->node->core;
        struct quote_host host = capacity_quote_host(&agent->capacity);
        struct error_table own = quoter_errors(agent->capacity.quoter, &host);
        error_table_add(&sum, &own);
        error_table_free(&own);
        require(agent->capacity.site_errors, "%s has no pool", (*m)->address);
        pool = agent->capacity.site_errors->m.errors;
    }
    require(pool && sum.n_cells > 0, "nothing was pooled");
    assert_int_equal(pool->n_cells, sum.n_cells);
    uint64_t difference = 0;
    for (size_t i = 0; i < sum.n_cells; i++)
        for (size_t bin = 0; bin < ERROR_BINS; bin++)
            difference += (bin + 1) * ((uint64_t)sum.cells[i].counts[bin] - pool->cells[i].counts[bin]);
    assert_int_equal(difference, 0);
    error_table_free(&sum);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(matching_finds_exactly_what_asking_every_host_finds),
        scenario(counter_offers_are_granted),
        scenario(an_announcement_keeps_to_its_budget_and_never_mixes_gpu_types),
        scenario(announcements_are_net_of_leases_and_a_release_is_told_at_once),
        scenario(a_steady_host_is_quiet),
        scenario(hosts_get_the_sum_of_their_sites_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
