/* What a lease holds, and how it starts, changes and ends. */
#include "tests/support/federation.h"

static struct machine *add_loaded_host(struct site site, const char *name, double size, const double *used)
{
    struct machine *m = add_host(site, name, size);
    m->plan.load = steady_load;
    m->plan.context = used;
    return m;
}

static size_t granted_of(struct world *w, struct exchange **exchanges, size_t n)
{
    size_t granted = 0;
    for (size_t i = 0; i < n; i++) {
        const struct answer *a = world_await(w, exchanges[i]);
        require(a->outcome == OUTCOME_DONE || a->outcome == OUTCOME_REFUSED, "%s", a->text);
        granted += a->outcome == OUTCOME_DONE;
    }
    return granted;
}

SCENARIO(twenty_at_once_for_room_for_four_get_exactly_four)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct world *w = world_create(seed);
        struct site sites[] = {add_site(w, "a"), add_site(w, "b")};
        world_connect(sites[0].scheduler, sites[1].scheduler);
        add_host(sites[0], "n1", 9)->plan.history_ms = 3 * DAY_MS;
        add_host(sites[1], "n2", 9)->plan.history_ms = 3 * DAY_MS;
        settle_world(w);
        w->delay_ms = 1 + (int64_t)seed;
        struct exchange *exchanges[20];
        for (size_t i = 0; i < LENGTH(exchanges); i++)
            exchanges[i] = send_lease(sites[i % 2], phrase_of("id%zu", i).text, cores(4));
        assert_int_equal(granted_of(w, exchanges, LENGTH(exchanges)), 4);
        assert_int_equal(
            ask(sites[0], (struct query){.op = OP_LEASES, .leases.with_inactive = true})->leases.n_rows, 4);
        world_destroy(w);
    }
}

SCENARIO(two_that_each_need_both_hosts_do_not_both_lose)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    world_connect(a.scheduler, b.scheduler);
    add_host(a, "n1", 8);
    add_host(b, "n2", 8);
    settle_world(*state);
    struct request both = cores(6);
    both.count = 2;
    assert_int_equal(
        granted_of(*state, (struct exchange *[]){send_lease(a, "x", both), send_lease(b, "y", both)}, 2), 1);
    assert_int_equal(count_leases(a), 2);
}

SCENARIO(a_burst_spreads_out_and_pack_does_not)
{
    struct site a = add_site(*state, "a");
    for (int i = 0; i < 6; i++)
        add_host(a, phrase_of("n%d", i).text, 16);
    settle_world(*state);
    struct exchange *exchanges[6];
    for (size_t i = 0; i < LENGTH(exchanges); i++)
        exchanges[i] = send_lease(a, phrase_of("s%zu", i).text, cores(1));
    assert_int_equal(granted_of(*state, exchanges, LENGTH(exchanges)), 6);
    for (int i = 0; i < 6; i++)
        assert_int_equal(host_seen(a, phrase_of("n%d", i).text).headroom.held.of[RESOURCE_CPU], 1000);
    struct request packed = cores(4);
    TEXT_COPY(packed.policy, "pack");
    for (int i = 0; i < 4; i++)
        assert_placed(lease(a, phrase_of("p%d", i).text, packed), i < 3 ? "n0" : "n1");
}

SCENARIO(several_hosts_are_all_or_none_across_sites)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    world_connect(a.scheduler, b.scheduler);
    add_host(a, "n1", 16);
    add_host(b, "n2", 16);
    settle_world(*state);
    struct request r = cores(2);
    r.count = 3;
    assert_refused(lease(a, "x", r), "too_few");
    assert_int_equal(ask(a, (struct query){.op = OP_LEASES, .leases.with_inactive = true})->leases.n_rows, 0);
    assert_int_equal(host_seen(a, "n2").headroom.free.of[RESOURCE_CPU], 16000);
    r.count = 2;
    assert_int_equal(lease(a, "x", r)->placement.n_places, 2);
    assert_done(release(b, "x"));
    assert_int_equal(count_leases(a), 0);
}

SCENARIO(the_largest_lease_fits_a_links_queue)
{
    struct site a = add_site(*state, "a");
    for (int i = 0; i < COUNT_MAX; i++) {
        struct machine *m = add_host(a, phrase_of("%063d", i).text, 4);
        m->plan.history_ms = 0;
        m->agent.inventory.slot_s = 3600;
    }
    settle_world(*state);
    struct request all = cores(1);
    all.count = COUNT_MAX;
    a.scheduler->bytes_sent = 0;
    assert_int_equal(lease(a, "x", all)->placement.n_places, COUNT_MAX);
    assert_in_range(a.scheduler->bytes_sent, 1, 4 * MIB);
    assert_int_equal(lease(a, "x", all)->placement.n_places, COUNT_MAX);
    assert_done(release(a, "x"));
    assert_int_equal(count_leases(a), 0);
}

SCENARIO(an_id_names_one_request_of_one_user_for_a_day)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    world_connect(a.scheduler, b.scheduler);
    add_host(a, "n1", 16)->agent.sample_ms = MINUTE_MS;
    add_host(b, "n2", 16)->agent.sample_ms = MINUTE_MS;
    settle_world(*state);
    assert_placed(lease(a, "x", cores(2)), "n1");
    assert_placed(lease(b, "x", cores(2)), "n1");
    assert_outcome(lease(b, "x", cores(3)), OUTCOME_INVALID);
    struct ticket same = ticket_named("x");
    struct request other = cores(3);
    assert_done(ask_as(b, person(ROLE_USER, "other"),
                       (struct query){.op = OP_LEASE, .request = &other, .ticket = &same}));
    assert_done(release(b, "x"));
    assert_done(release(b, "x"));
    assert_int_equal(count_leases(a), 1);
    world_run(*state, 23 * HOUR_MS);
    assert_outcome(lease(a, "x", cores(2)), OUTCOME_INVALID);
    world_run(*state, 2 * HOUR_MS);
    assert_done(lease(a, "x", cores(3)));
    assert_outcome(release(a, "never"), OUTCOME_INVALID);
}

SCENARIO(one_id_asked_everywhere_at_once_is_granted_once)
{
    struct site sites[] = {add_site(*state, "a"), add_site(*state, "b")};
    world_connect(sites[0].scheduler, sites[1].scheduler);
    add_host(sites[0], "n1", 64);
    add_host(sites[1], "n2", 64);
    settle_world(*state);
    struct exchange *exchanges[10];
    for (size_t i = 0; i < LENGTH(exchanges); i++)
        exchanges[i] = send_lease(sites[i % 2], "x", cores(1));
    assert_int_equal(granted_of(*state, exchanges, LENGTH(exchanges)), 10);
    for (size_t i = 1; i < LENGTH(exchanges); i++)
        assert_string_equal(exchanges[i]->answer.placement.places[0].host,
                            exchanges[0]->answer.placement.places[0].host);
    assert_int_equal(count_leases(sites[0]), 1);
}

SCENARIO(a_lease_expires_by_itself_and_a_renewal_puts_that_off)
{
    struct site a = add_site(*state, "a");
    add_host(a, "n", 16);
    settle_world(*state);
    assert_done(lease(a, "x", cores(10)));
    world_run(*state, 59 * MINUTE_MS);
    assert_refused(match(a, cores(10)), "cpu");
    assert_done(renew(a, "x", (struct demand){0}));
    world_run(*state, 59 * MINUTE_MS);
    assert_int_equal(count_leases(a), 1);
    world_run(*state, 61 * SECOND_MS);
    assert_int_equal(count_leases(a), 0);
    assert_done(match(a, cores(10)));
    assert_outcome(renew(a, "x", (struct demand){0}), OUTCOME_REFUSED);
}

SCENARIO(a_resize_happens_on_all_hosts_or_none)
{
    struct site a = add_site(*state, "a");
    add_host(a, "large", 32);
    add_host(a, "small", 8);
    settle_world(*state);
    struct request r = cores(4);
    r.count = 2;
    assert_done(lease(a, "x", r));
    assert_refused(renew(a, "x", (struct demand){.amounts = {{12000}}}), "cpu");
    assert_int_equal(host_seen(a, "large").headroom.held.of[RESOURCE_CPU], 4000);
    assert_done(renew(a, "x", (struct demand){.amounts = {{7000, GIB}}}));
    assert_int_equal(host_seen(a, "small").headroom.held.of[RESOURCE_CPU], 7000);
    assert_int_equal(host_seen(a, "large").headroom.held.of[RESOURCE_MEMORY], GIB);
}

SCENARIO(a_host_that_fills_up_stops_granting_but_lets_a_lease_shrink)
{
    double used = 0;
    struct site a = add_site(*state, "a");
    add_loaded_host(a, "n", 16, &used);
    settle_world(*state);
    assert_done(lease(a, "x", cores(4)));
    used = 0.99;
    world_run(*state, SECOND_MS);
    assert_refused(match(a, cores(0.5)), "cpu");
    assert_int_equal(host_seen(a, "n").headroom.free.of[RESOURCE_CPU], 0);
    assert_refused(renew(a, "x", (struct demand){0}), "cpu");
    assert_done(renew(a, "x", (struct demand){.amounts = {{2000}}, .duration_ms = MINUTE_MS}));
}

/* Half the CPU is gone in one slot of every twelve, at no fixed time. */
static double dipping_load(const void *context, enum resource r, int64_t at_ms)
{
    (void)context;
    return r == RESOURCE_CPU && at_ms < 0 && hash_number(1, (uint64_t)(at_ms / (5 * MINUTE_MS))) % 12 == 0
               ? 0.5
               : 0;
}

SCENARIO(a_new_lease_leaves_a_stricter_one_within_its_quote)
{
    struct site a = add_site(*state, "a");
    add_host(a, "n", 16)->plan.load = dipping_load;
    settle_world(*state);
    struct request loose = cores(8), strict = cores(2);
    loose.demand.availability = 0.5;
    strict.demand.availability = 1;
    loose.demand.duration_ms = strict.demand.duration_ms = 4 * HOUR_MS;
    struct request sum = loose;
    sum.demand.amounts.of[RESOURCE_CPU] = 10000;
    assert_done(match(a, sum));
    assert_done(lease(a, "strict", strict));
    assert_refused(lease(a, "loose", loose), "cpu");
    assert_done(release(a, "strict"));
    assert_done(lease(a, "loose", loose));
}

SCENARIO(a_host_that_refused_is_asked_last_until_its_quotes_may_have_changed)
{
    struct site a = add_site(*state, "a");
    struct machine *dipping = add_host(a, "dipping", 64);
    dipping->plan.load = dipping_load;
    settle_world(*state);
    struct request loose = cores(32), less = cores(16), strict = cores(2);
    loose.demand.availability = less.demand.availability = 0.5;
    strict.demand.availability = 1;
    loose.demand.duration_ms = less.demand.duration_ms = strict.demand.duration_ms = 4 * HOUR_MS;
    assert_done(lease(a, "strict", strict));
    add_host(a, "small", 40);
    settle_world(*state);

    enum { LEAST_QUERY_BYTES = 50 };
    const uint64_t *heard = &dipping->node->counts.bytes_in;
    uint64_t before = *heard;
    assert_placed(match(a, loose), "small");
    assert_true(*heard >= before + LEAST_QUERY_BYTES);
    before = *heard;
    assert_placed(match(a, loose), "small");
    assert_true(*heard < before + LEAST_QUERY_BYTES);
    assert_placed(match(a, less), "dipping");

    assert_done(release(a, "strict"));
    world_run(*state, 6 * MINUTE_MS);
    assert_placed(match(a, loose), "dipping");
}

SCENARIO(gpus_are_whole_and_never_shared)
{
    struct site a = add_site(*state, "a");
    add_host(a, "plain", 16);
    add_host(a, "gpu", 16)->agent.inventory.gpus = 4;
    settle_world(*state);
    struct request r = cores(0);
    r.demand.gpus = 1;
    assert_int_equal(lease(a, "x", r)->placement.places[0].gpu_mask, 1);
    r.demand.gpus = 2;
    assert_int_equal(lease(a, "y", r)->placement.places[0].gpu_mask, 6);
    const struct answer *refusal = lease(a, "z", r);
    assert_int_equal(reason_count(refusal, "gpu"), 2);
    assert_int_equal(refusal->placement.offers[0].demand.gpus, 1);
    assert_done(release(a, "x"));
    assert_int_equal(renew(a, "y", (struct demand){.gpus = 3})->leases.rows[0].place.gpu_mask, 7);
}

SCENARIO(an_unproven_host_is_labelled_cautious_and_last)
{
    struct site a = add_site(*state, "a");
    add_host(a, "new", 64)->plan.history_ms = 0;
    add_host(a, "old", 8);
    settle_world(*state);
    const struct answer *small = match(a, cores(6)), *large = match(a, cores(16));
    assert_placed(small, "old");
    assert_placed(large, "new");
    assert_true(small->placement.places[0].proven && !large->placement.places[0].proven);
    assert_refused(match(a, cores(60)), "cpu");
    struct request r = cores(16);
    r.proven = true;
    assert_refused(match(a, r), "unproven");
    const struct census *census = ask(a, (struct query){.op = OP_STATUS})->status.censuses;
    assert_int_equal(census->proofs[0].hosts, 1);
    assert_int_equal(census->proofs[0].wait_ms, quote_proof_ms(HOUR_MS));
}

SCENARIO(no_lease_is_longer_than_max_lease)
{
    struct site a = add_site(*state, "a");
    add_host(a, "n", 16)->agent.max_lease_ms = 2 * HOUR_MS;
    settle_world(*state);
    struct request r = cores(1);
    r.demand.duration_ms = 3 * HOUR_MS;
    const struct answer *refusal = lease(a, "x", r);
    assert_refused(refusal, "duration");
    assert_int_equal(refusal->placement.offers[0].demand.duration_ms, 2 * HOUR_MS);
}

SCENARIO(a_gap_is_never_free)
{
    double used = 0;
    struct site a = add_site(*state, "a");
    add_loaded_host(a, "n", 16, &used)->plan.size.of[RESOURCE_MEMORY] = 0;
    settle_world(*state);
    assert_done(lease(a, "x", cores(1)));
    used = NAN;
    world_run(*state, SECOND_MS);
    assert_refused(match(a, cores(1)), "no_data");
    assert_int_equal(count_leases(a), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(twenty_at_once_for_room_for_four_get_exactly_four),
        scenario(two_that_each_need_both_hosts_do_not_both_lose),
        scenario(a_burst_spreads_out_and_pack_does_not),
        scenario(several_hosts_are_all_or_none_across_sites),
        scenario(the_largest_lease_fits_a_links_queue),
        scenario(an_id_names_one_request_of_one_user_for_a_day),
        scenario(one_id_asked_everywhere_at_once_is_granted_once),
        scenario(a_lease_expires_by_itself_and_a_renewal_puts_that_off),
        scenario(a_resize_happens_on_all_hosts_or_none),
        scenario(a_host_that_fills_up_stops_granting_but_lets_a_lease_shrink),
        scenario(a_new_lease_leaves_a_stricter_one_within_its_quote),
        scenario(a_host_that_refused_is_asked_last_until_its_quotes_may_have_changed),
        scenario(gpus_are_whole_and_never_shared),
        scenario(an_unproven_host_is_labelled_cautious_and_last),
        scenario(no_lease_is_longer_than_max_lease),
        scenario(a_gap_is_never_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
