/* Links between sites: the widest path, and its booking through races and crashes. */
#include "tests/support/federation.h"

#define MBIT UINT64_C(1000000)

/* The input is at a and the host at c, with a narrow link between them and a wide path through b. */
struct triangle {
    struct site a, b, c;
    struct machine *host;
};

static void own(struct site site, const struct site_link *site_links, size_t n)
{
    site.scheduler->scheduler.site_links = site_links;
    site.scheduler->scheduler.n_site_links = n;
}

static struct triangle triangle(struct world *w)
{
    static const struct site_link from_a[] = {{"b", 1000 * MBIT}, {"c", 100 * MBIT}},
                                  from_c[] = {{"b", 400 * MBIT}};
    struct triangle x = {add_site(w, "a"), add_site(w, "b"), add_site(w, "c")};
    world_connect(x.a.scheduler, x.b.scheduler);
    world_connect(x.b.scheduler, x.c.scheduler);
    x.host = add_host(x.c, "n1", 16);
    own(x.a, from_a, LENGTH(from_a));
    own(x.c, from_c, LENGTH(from_c));
    return x;
}

/* It takes 200 s on the wide path, and 800 s on the narrow one. */
static struct request fetch(int64_t deadline_s)
{
    struct request r = cores(1);
    r.timing = (struct timing){deadline_s * SECOND_MS, 10 * SECOND_MS, UINT64_C(10000000000), "a"};
    r.demand.duration_ms = r.timing.deadline_ms;
    return r;
}

static void assert_width(const struct answer *a, uint64_t mbit)
{
    assert_done(a);
    assert_int_equal(a->placement.proposals->bandwidth, mbit * MBIT);
    assert_int_equal(a->placement.proposals->candidate_bid.bid.transfer_ms, 80000000 / mbit);
}

SCENARIO(a_transfer_books_the_widest_path_until_it_is_over)
{
    struct triangle x = triangle(*state);
    settle_world(*state);
    assert_refused(match(x.a, fetch(199)), "transfer");
    assert_refused(match(x.a, fetch(205)), "deadline");
    const struct answer *first = lease(x.a, "first", fetch(1000));
    assert_width(first, 400);
    assert_int_equal(first->placement.proposals->n_path, 3);
    assert_string_equal(first->placement.proposals->path[1].text, "b");
    assert_width(lease(x.b, "second", fetch(1000)), 100);
    assert_refused(match(x.c, fetch(1000)), "bandwidth");
    assert_done(release(x.a, "second"));
    world_run(*state, 198 * SECOND_MS);
    assert_width(match(x.c, fetch(1000)), 100);
    world_run(*state, 3 * SECOND_MS);
    assert_width(match(x.c, fetch(1000)), 400);
    assert_int_equal(count_records(x.a.scheduler) + count_records(x.c.scheduler), 0);
}

SCENARIO(input_stays_where_no_link_leads_and_needs_none_at_home)
{
    struct triangle x = triangle(*state);
    own(x.a, NULL, 0);
    settle_world(*state);
    assert_refused(match(x.a, fetch(1000)), "no_link");
    struct request here = fetch(20);
    here.timing.input_site[0] = '\0';
    assert_placed(match(x.c, here), "n1");
}

SCENARIO(a_link_that_both_ends_declare_counts_once)
{
    static const struct site_link from_b[] = {{"c", 500 * MBIT}};
    struct triangle x = triangle(*state);
    own(x.b, from_b, 1);
    settle_world(*state);
    assert_width(lease(x.a, "first", fetch(1000)), 400);
    assert_width(lease(x.a, "second", fetch(1000)), 100);
}

SCENARIO(a_booking_outlives_its_owner_and_a_silent_host)
{
    struct triangle x = triangle(*state);
    settle_world(*state);
    assert_width(lease(x.a, "first", fetch(1000)), 400);
    machine_power_off(x.a.scheduler);
    machine_kill(x.c.scheduler);
    machine_kill(x.host);
    machine_start(x.a.scheduler);
    machine_start(x.c.scheduler);
    world_run(*state, MINUTE_MS);
    settle_world(*state);
    assert_width(match(x.b, fetch(1000)), 100);
}

SCENARIO(the_host_and_the_links_are_granted_together_or_not_at_all)
{
    struct triangle x = triangle(*state);
    settle_world(*state);
    struct machine *disks[] = {x.c.scheduler, x.host};
    for (size_t i = 0; i < LENGTH(disks); i++) {
        struct request r = fetch(500);
        struct ticket t = ticket_named(i ? "one" : "other");
        disks[i]->disk_full = true;
        assert_outcome(ask(x.b, (struct query){.op = OP_LEASE, .request = &r, .ticket = &t, .fresh = true}),
                       OUTCOME_REFUSED);
        disks[i]->disk_full = false;
        world_run(*state, 8 * SECOND_MS);
        assert_int_equal(count_leases(x.b), 0);
        assert_width(match(x.b, r), 400);
    }
}

/* Only the wide path is fast enough, and it carries one transfer. Whoever has the lease must have its links.
 */
TEST(races_and_crashes_neither_overbook_a_path_nor_leave_it_booked)
{
    size_t granted = 0;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        struct world *w = world_create(seed);
        struct triangle x = triangle(w);
        struct rng rng = {seed};
        x.host->plan.history_ms = HOUR_MS;
        w->delay_ms = 20;
        settle_world(w);
        const struct site sites[] = {x.a, x.b, x.c};
        struct machine *victims[] = {x.a.scheduler, x.b.scheduler, x.c.scheduler, x.c.gateway, x.host};
        for (int round = 0; round < 2; round++) {
            for (int64_t n = rng_between(&rng, 1, 3); n > 0; n--)
                send_lease(sites[rng_below(&rng, 3)], phrase_of("t%d-%d", round, (int)n).text, fetch(700));
            world_run(w, rng_between(&rng, 0, 1000));
            machine_kill(victims[rng_below(&rng, LENGTH(victims))]);
            world_run(w, rng_between(&rng, 0, 3000));
            world_start(w);
            world_run(w, 25 * SECOND_MS);
        }
        size_t leases = count_leases(x.a);
        assert_in_range(leases, 0, 1);
        assert_width(match(x.a, fetch(1000)), leases ? 100 : 400);
        granted += leases;
        world_destroy(w);
    }
    assert_in_range(granted, 20, 60);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_transfer_books_the_widest_path_until_it_is_over),
        scenario(input_stays_where_no_link_leads_and_needs_none_at_home),
        scenario(a_link_that_both_ends_declare_counts_once),
        scenario(a_booking_outlives_its_owner_and_a_silent_host),
        scenario(the_host_and_the_links_are_granted_together_or_not_at_all),
        cmocka_unit_test(races_and_crashes_neither_overbook_a_path_nor_leave_it_booked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
