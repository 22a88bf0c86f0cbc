/* Announcements, routes and matches. */
#include "tests/support/federation.h"

static void add_ring(struct world *w, struct site *sites, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        sites[i] = add_site(w, phrase_of("s%zu", i).text);
        add_host(sites[i], phrase_of("n%zu", i).text, 4.0 * (double)(i + 1));
    }
    for (size_t i = 0; i < n; i++)
        world_connect(sites[i].scheduler, sites[(i + 1) % n].scheduler);
}

SCENARIO(a_large_request_goes_to_large_hosts_not_to_many_small_ones)
{
    struct site home = add_site(*state, "home"), many = add_site(*state, "many"),
                few = add_site(*state, "few");
    world_connect(home.scheduler, many.scheduler);
    world_connect(home.scheduler, few.scheduler);
    for (int i = 0; i < 12; i++)
        add_host(i < 10 ? many : few, phrase_of("n%d", i).text, i < 10 ? 8 : 16);
    settle_world(*state);
    const struct site origins[] = {home, many, few};
    for (size_t i = 0; i < LENGTH(origins); i++) {
        const struct answer *a = match(origins[i], cores(12));
        assert_done(a);
        assert_string_equal(a->placement.places[0].site, "few");
    }
    struct request three = cores(12);
    three.count = 3;
    const struct answer *a = match(home, three);
    assert_int_equal(reason_count(a, "ruled_out"), 10);
    assert_int_equal(reason_count(a, "too_few"), 2);
    assert_int_equal(a->placement.offers[0].count, 3);
    assert_in_range(a->placement.offers[0].demand.amounts.of[RESOURCE_CPU], 7000, 8000);
}

SCENARIO(the_own_site_comes_first_and_then_the_likeliest)
{
    static const double busy = 0.8;
    struct site a = add_site(*state, "a"), b = add_site(*state, "b"), c = add_site(*state, "c");
    world_connect(a.scheduler, b.scheduler);
    world_connect(b.scheduler, c.scheduler);
    add_host(a, "own", 4);
    add_host(b, "near", 16);
    for (int i = 0; i < 5; i++)
        add_host(c, phrase_of("far%d", i).text, 16);
    struct machine *loaded = add_host(b, "loaded", 16);
    loaded->plan.load = steady_load;
    loaded->plan.context = &busy;
    settle_world(*state);
    assert_placed(match(a, cores(2)), "own");
    assert_placed(match(a, cores(8)), "far0");
}

SCENARIO(a_cycle_carries_each_announcement_to_each_scheduler_once)
{
    struct site sites[6];
    add_ring(*state, sites, LENGTH(sites));
    world_connect(sites[0].scheduler, sites[3].scheduler);
    world_connect(sites[3].scheduler, sites[0].scheduler);
    settle_world(*state);
    for (size_t i = 0; i < LENGTH(sites); i++) {
        buf_truncate(&sites[i].scheduler->announcements, 0);
        buf_truncate(&sites[i].gateway->announcements, 0);
        sites[i].scheduler->bytes_sent = 0;
    }
    world_run(*state, 100 * SECOND_MS);
    for (size_t i = 0; i < LENGTH(sites); i++) {
        assert_int_equal(occurrences(&sites[2].gateway->announcements, "why=refresh changed=none"), 3);
        assert_int_equal(occurrences(&sites[i].scheduler->announcements, "received site=s2 "), 3);
        assert_in_range(sites[i].scheduler->bytes_sent, 1, 60000);
    }
}

SCENARIO(requests_go_round_a_cut)
{
    struct site sites[5];
    add_ring(*state, sites, LENGTH(sites));
    settle_world(*state);
    world_cut(*state, sites[0].scheduler, sites[4].scheduler, true);
    world_run(*state, 20 * SECOND_MS);
    assert_placed(match(sites[0], cores(18)), "n4");
    assert_int_equal(occurrences(&sites[0].scheduler->announcements, "withdrawn"), 0);
}

SCENARIO(a_silent_site_is_withdrawn_everywhere_and_comes_back)
{
    struct site sites[4];
    add_ring(*state, sites, LENGTH(sites));
    settle_world(*state);
    machine_freeze(sites[3].gateway, MINUTE_MS);
    world_run(*state, 20 * SECOND_MS);
    for (size_t i = 0; i < LENGTH(sites); i++)
        assert_int_equal(occurrences(&sites[i].scheduler->announcements, "withdrawn site=s3"), 1);
    const struct answer *a = match(sites[1], cores(14));
    assert_outcome(a, OUTCOME_REFUSED);
    assert_int_equal(a->n_unreachable, 1);
    assert_string_equal(a->unreachable[0].text, "s3");
    assert_int_equal(reason_total(a), 3);
    world_run(*state, 50 * SECOND_MS);
    assert_placed(match(sites[1], cores(14)), "n3");
    assert_int_equal(occurrences(&sites[1].scheduler->announcements, "restored site=s3"), 1);
}

SCENARIO(a_site_that_hangs_leaves_time_for_the_next)
{
    struct site sites[3];
    add_ring(*state, sites, LENGTH(sites));
    settle_world(*state);
    machine_freeze(sites[0].gateway, MINUTE_MS);
    assert_done(match(sites[0], cores(1)));
}

SCENARIO(a_site_that_is_cut_off_serves_itself)
{
    struct site sites[3];
    add_ring(*state, sites, LENGTH(sites));
    settle_world(*state);
    assert_placed(lease(sites[0], "far", cores(10)), "n2");
    world_cut_site(*state, "s0", true);
    assert_placed(lease(sites[0], "at-once", cores(1)), "n0");
    world_run(*state, 5 * MINUTE_MS);
    assert_placed(lease(sites[0], "later", cores(1)), "n0");
    world_heal(*state);
    world_run(*state, 10 * SECOND_MS);
    assert_int_equal(count_leases(sites[1]), 3);
}

SCENARIO(daemons_start_in_any_order)
{
    (void)state;
    for (size_t order = 0; order < 6; order++) {
        struct world *w = world_create(order);
        struct site a = add_site(w, "a");
        struct machine *all[] = {a.scheduler, a.gateway, add_host(a, "n", 4)};
        for (size_t i = 0; i < 3; i++) {
            machine_start(all[(order + (order < 3 ? i : 3 - i)) % 3]);
            world_run(w, MINUTE_MS);
        }
        assert_placed(match(a, cores(1)), "n");
        world_destroy(w);
    }
}

SCENARIO(a_silent_host_turns_suspect_then_lost_then_is_forgotten)
{
    struct site a = add_site(*state, "a");
    a.gateway->gateway.forget_after_ms = 10 * MINUTE_MS;
    struct machine *host = add_host(a, "n", 4);
    settle_world(*state);
    machine_power_off(host);
    world_run(*state, 10 * SECOND_MS);
    assert_int_equal(host_seen(a, "n").state, HOST_UP);
    world_run(*state, 10 * SECOND_MS);
    assert_refused(match(a, cores(1)), "suspect");
    world_run(*state, 45 * SECOND_MS);
    assert_refused(match(a, cores(1)), "lost");
    world_run(*state, 10 * MINUTE_MS);
    assert_int_equal(host_seen(a, "n").state, HOST_UNKNOWN);
    assert_contains(buf_text(&a.gateway->announcements), "why=host-suspect changed=serving-1");
    assert_contains(buf_text(&a.gateway->announcements), " says=1-fewer-host-grants-leases");
    assert_contains(buf_text(&a.gateway->announcements), ":suspect\n");
}

SCENARIO(a_restart_with_the_clock_set_back_is_still_heard)
{
    struct site sites[4];
    add_ring(*state, sites, LENGTH(sites));
    settle_world(*state);
    struct machine *restarted[] = {sites[2].gateway, sites[2].scheduler};
    for (size_t i = 0; i < LENGTH(restarted); i++) {
        machine_kill(restarted[i]);
        restarted[i]->wall_step_ms = -DAY_MS;
    }
    add_host(sites[2], "new", 64);
    world_run(*state, 5 * MINUTE_MS);
    settle_world(*state);
    assert_placed(match(sites[0], cores(40)), "new");
}

SCENARIO(hosts_fail_over_and_are_counted_once)
{
    struct site a = add_site(*state, "a");
    struct machine *standby = world_add(*state, ROLE_GATEWAY, "a", "standby"), *host = add_host(a, "n", 8);
    world_connect(standby, a.scheduler);
    world_connect(host, standby);
    settle_world(*state);
    assert_done(lease(a, "x", cores(5)));
    world_cut(*state, host, a.gateway, true);
    world_run(*state, 30 * SECOND_MS);
    const struct answer *refusal = match(a, cores(5));
    assert_int_equal(reason_count(refusal, "cpu"), 1);
    assert_int_equal(reason_total(refusal), 1);
    assert_int_equal(count_leases(a), 1);
    assert_done(release(a, "x"));
}

SCENARIO(a_reload_changes_peers_and_keeps_leases)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    struct machine *host = add_host(b, "n", 8);
    settle_world(*state);
    assert_outcome(match(a, cores(1)), OUTCOME_REFUSED);
    world_connect(a.scheduler, b.scheduler);
    machine_reload(a.scheduler);
    world_run(*state, SECOND_MS);
    assert_done(lease(a, "x", cores(1)));
    a.scheduler->dials.n = 0;
    machine_reload(a.scheduler);
    machine_reload(host);
    world_run(*state, SECOND_MS);
    assert_int_equal(match(a, cores(1))->n_unreachable, 1);
    assert_int_equal(count_leases(b), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_large_request_goes_to_large_hosts_not_to_many_small_ones),
        scenario(the_own_site_comes_first_and_then_the_likeliest),
        scenario(a_cycle_carries_each_announcement_to_each_scheduler_once),
        scenario(requests_go_round_a_cut),
        scenario(a_silent_site_is_withdrawn_everywhere_and_comes_back),
        scenario(a_site_that_hangs_leaves_time_for_the_next),
        scenario(a_site_that_is_cut_off_serves_itself),
        scenario(daemons_start_in_any_order),
        scenario(a_silent_host_turns_suspect_then_lost_then_is_forgotten),
        scenario(a_restart_with_the_clock_set_back_is_still_heard),
        scenario(hosts_fail_over_and_are_counted_once),
        scenario(a_reload_changes_peers_and_keeps_leases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
