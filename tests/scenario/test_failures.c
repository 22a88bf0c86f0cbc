/* Crashes, lost answers, partitions, clocks and disks, one at a time. `ogive-sim chaos` mixes them. */
#include "tests/support/federation.h"

struct pair {
    struct site a, b;
    struct machine *n1, *n2;
    struct request both;
};

static struct pair two_sites(struct world *w)
{
    struct pair p = {.a = add_site(w, "a"), .b = add_site(w, "b"), .both = cores(2)};
    world_connect(p.a.scheduler, p.b.scheduler);
    p.n1 = add_host(p.a, "n1", 16);
    p.n2 = add_host(p.b, "n2", 16);
    p.both.count = 2;
    settle_world(w);
    return p;
}

static bool is_commit(struct bytes frame)
{
    struct error err;
    struct packet *packet = wire_decode(frame, &err);
    bool commit = packet && packet->m.query && packet->m.query->op == OP_COMMIT;
    packet_drop(packet);
    return commit;
}

static bool lose_commits_to(void *host, struct machine *from, struct machine *to, struct bytes frame)
{
    (void)from;
    return to != host || !is_commit(frame);
}

/* Leaves "x" committed on n1 and only held on n2, with its scheduler dead. */
static void half_commit(struct world *w, const struct pair *p)
{
    w->tap = lose_commits_to;
    w->context = p->n2;
    send_lease(p->a, "x", p->both);
    world_run(w, 200);
    machine_kill(p->a.scheduler);
    w->tap = NULL;
    assert_int_equal(count_leases(p->b), 0);
}

SCENARIO(a_restart_completes_a_partial_commit)
{
    struct pair p = two_sites(*state);
    half_commit(*state, &p);
    settle_world(*state);
    assert_int_equal(count_leases(p.b), 2);
    world_run(*state, 2 * MINUTE_MS);
    assert_int_equal(count_records(p.a.scheduler), 0);
}

SCENARIO(a_restart_releases_a_partial_commit_whose_hold_has_lapsed)
{
    struct pair p = two_sites(*state);
    half_commit(*state, &p);
    world_run(*state, HOLD_MS);
    settle_world(*state);
    world_run(*state, 10 * SECOND_MS);
    assert_int_equal(ask(p.a, (struct query){.op = OP_LEASES, .leases.with_inactive = true})->leases.n_rows,
                     0);
    assert_int_equal(lease(p.a, "x", p.both)->placement.n_places, 2);
}

SCENARIO(a_retry_through_another_scheduler_completes_a_partial_commit)
{
    struct site standby = {world_add(*state, ROLE_SCHEDULER, "a", "standby"), NULL};
    struct pair p = two_sites(*state);
    world_connect(standby.scheduler, p.b.scheduler);
    world_connect(p.a.gateway, standby.scheduler);
    machine_reload(standby.scheduler);
    machine_reload(p.a.gateway);
    world_run(*state, SECOND_MS);
    struct world *w = *state;
    w->tap = lose_commits_to;
    w->context = p.n2;
    send_lease(p.a, "x", p.both);
    world_run(w, 200);
    machine_kill(p.a.scheduler);
    w->tap = NULL;
    world_run(w, 200);
    assert_int_equal(count_leases(standby), 1);
    assert_int_equal(lease(standby, "x", p.both)->placement.n_places, 2);
    settle_world(w);
    assert_int_equal(count_leases(p.a), 2);
}

SCENARIO(twins_from_a_partition_end_as_one)
{
    struct pair p = two_sites(*state);
    world_cut_site(*state, "a", true);
    world_run(*state, 20 * SECOND_MS);
    uint64_t first = lease(p.a, "x", cores(1))->leases.rows[0].ticket.attempt;
    uint64_t second = lease(p.b, "x", cores(1))->leases.rows[0].ticket.attempt;
    world_run(*state, 10 * MINUTE_MS);
    world_heal(*state);
    world_run(*state, MINUTE_MS);
    const struct answer *left = ask(p.a, (struct query){.op = OP_LEASES});
    assert_int_equal(left->leases.n_rows, 1);
    assert_int_equal(left->leases.rows[0].ticket.attempt, LESSER(first, second));
}

SCENARIO(a_twin_on_a_host_that_nobody_misses_is_settled_when_that_is_back)
{
    struct pair p = two_sites(*state);
    world_cut_site(*state, "a", true);
    world_run(*state, 20 * SECOND_MS);
    assert_done(lease(p.a, "x", cores(1)));
    assert_done(lease(p.b, "x", cores(1)));
    VEC_EACH (m, &((struct world *)*state)->machines)
        machine_kill(*m);
    world_heal(*state);
    VEC_EACH (m, &((struct world *)*state)->machines)
        if (*m != p.n2)
            machine_start(*m);
    world_run(*state, 10 * MINUTE_MS);
    machine_start(p.n2);
    world_run(*state, MINUTE_MS);
    assert_int_equal(count_leases(p.a), 1);
}

SCENARIO(a_release_waits_for_a_host_that_is_down)
{
    struct pair p = two_sites(*state);
    assert_done(lease(p.a, "x", p.both));
    machine_kill(p.n2);
    assert_outcome(release(p.a, "x"), OUTCOME_FAILED);
    machine_kill(p.a.scheduler);
    settle_world(*state);
    world_run(*state, 30 * SECOND_MS);
    assert_int_equal(count_leases(p.a), 0);
}

SCENARIO(everything_is_rebuilt_from_the_hosts)
{
    struct pair p = two_sites(*state);
    assert_done(lease(p.a, "x", p.both));
    VEC_EACH (m, &((struct world *)*state)->machines)
        machine_kill(*m);
    world_run(*state, 10 * MINUTE_MS);
    settle_world(*state);
    const struct answer *leases = ask(p.b, (struct query){.op = OP_LEASES});
    assert_int_equal(leases->leases.n_rows, 2);
    assert_near(leases->leases.rows[0].left_ms, 50 * MINUTE_MS, 10 * SECOND_MS);
    assert_int_equal(host_seen(p.a, "n1").headroom.observed_ms, 7 * DAY_MS);
}

SCENARIO(no_reboot_or_clock_step_shortens_a_lease)
{
    struct pair p = two_sites(*state);
    assert_placed(lease(p.a, "x", cores(2)), "n1");
    const int64_t steps[] = {DAY_MS, -DAY_MS, 0};
    for (size_t i = 0; i < LENGTH(steps); i++) {
        int64_t before_ms = ask(p.a, (struct query){.op = OP_LEASES})->leases.rows[0].left_ms;
        p.n1->wall_step_ms = steps[i];
        world_run(*state, MINUTE_MS);
        assert_near(ask(p.a, (struct query){.op = OP_LEASES})->leases.rows[0].left_ms, before_ms - MINUTE_MS,
                    100);
        machine_power_off(p.n1);
        p.n1->wall_step_ms = -steps[i];
        world_run(*state, 3 * HOUR_MS);
        settle_world(*state);
        assert_in_range(ask(p.a, (struct query){.op = OP_LEASES})->leases.rows[0].left_ms,
                        before_ms - 70 * SECOND_MS, HOUR_MS);
    }
    assert_true(host_seen(p.a, "n1").headroom.observed_ms > 5 * DAY_MS);
}

SCENARIO(a_full_disk_refuses_and_says_why)
{
    struct site a = add_site(*state, "a");
    struct machine *host = add_host(a, "n", 16);
    settle_world(*state);
    assert_done(lease(a, "old", cores(1)));
    host->disk_full = true;
    assert_refused(lease(a, "x", cores(1)), "storage");
    assert_contains(host_seen(a, "n").headroom.note, "disk is full");
    assert_int_equal(count_leases(a), 1);
    host->disk_full = false;
    world_run(*state, 2 * SECOND_MS);
    assert_done(lease(a, "x", cores(1)));
}

SCENARIO(a_scheduler_that_cannot_store_its_decision_holds_nothing)
{
    struct pair p = two_sites(*state);
    p.a.scheduler->disk_full = true;
    const struct answer *refusal = lease(p.a, "x", p.both);
    assert_refused(refusal, "storage");
    assert_contains(refusal->text, "disk is full");
    assert_int_equal(ask(p.a, (struct query){.op = OP_LEASES, .leases.with_inactive = true})->leases.n_rows,
                     0);
}

SCENARIO(a_host_that_lost_its_state_waits_out_the_longest_lease)
{
    struct site a = add_site(*state, "a");
    struct machine *host = add_host(a, "n", 16);
    host->agent.max_lease_ms = 2 * HOUR_MS;
    settle_world(*state);
    machine_kill(host);
    host->disk_damaged = true;
    settle_world(*state);
    world_run(*state, HOUR_MS);
    machine_kill(host);
    settle_world(*state);
    world_run(*state, 58 * MINUTE_MS);
    assert_refused(match(a, cores(1)), "damaged_state");
    world_run(*state, 3 * MINUTE_MS);
    assert_done(match(a, cores(1)));

    machine_kill(host);
    host->disk_damaged = true;
    settle_world(*state);
    assert_refused(match(a, cores(1)), "damaged_state");
    assert_done(
        ask_as(a, person(ROLE_ADMIN, "root"), (struct query){.op = OP_UNDRAIN, .site = "a", .host = "n"}));
    assert_done(match(a, cores(1)));
}

SCENARIO(a_retry_takes_nothing_back_on_the_word_of_a_host_that_lost_its_state)
{
    struct pair p = two_sites(*state);
    assert_done(lease(p.a, "x", p.both));
    machine_kill(p.n2);
    p.n2->disk_damaged = true;
    settle_world(*state);
    assert_outcome(lease(p.b, "x", p.both), OUTCOME_FAILED);
    assert_int_equal(count_leases(p.a), 1);
}

SCENARIO(a_retry_while_the_gateway_is_down_never_displaces_the_original)
{
    struct pair p = two_sites(*state);
    for (int i = 0; i < 8; i++)
        assert_placed(lease(p.a, phrase_of("r%d", i).text, cores(1)), "n1");
    machine_kill(p.a.gateway);
    world_run(*state, 100);
    for (int i = 0; i < 8; i++) {
        const struct answer *twin = lease(p.a, phrase_of("r%d", i).text, cores(1));
        assert_placed(twin, "n2");
        assert_string_equal(twin->unreachable[0].text, "a");
    }
    settle_world(*state);
    world_run(*state, MINUTE_MS);
    assert_int_equal(host_seen(p.a, "n1").headroom.held.of[RESOURCE_CPU], 8000);
    assert_int_equal(count_leases(p.a), 8);
}

SCENARIO(a_restarted_gateway_denies_no_lease_before_its_hosts_are_back)
{
    struct pair p = two_sites(*state);
    assert_placed(lease(p.a, "x", cores(1)), "n1");
    assert_placed(lease(p.a, "y", cores(1)), "n1");
    machine_kill(p.a.gateway);
    world_run(*state, 30 * SECOND_MS);
    world_cut(*state, p.n1, p.a.gateway, true);
    machine_start(p.a.gateway);
    world_run(*state, 100);
    assert_int_equal(ask(p.b, (struct query){.op = OP_LEASES})->n_unreachable, 1);
    world_heal(*state);
    assert_done(release(p.b, "x"));

    machine_kill(p.n1);
    machine_kill(p.a.gateway);
    machine_start(p.a.gateway);
    world_run(*state, 10 * MINUTE_MS);
    assert_outcome(release(p.b, "y"), OUTCOME_FAILED);
    settle_world(*state);
    assert_done(release(p.b, "y"));
    assert_outcome(release(p.b, "never"), OUTCOME_INVALID);
}

SCENARIO(a_lease_on_a_host_that_is_down_is_not_denied_after_everything_else_restarts)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *host = add_host(a, "n", 16);
    settle_world(w);
    assert_done(lease(a, "x", cores(1)));
    world_run(w, 2 * SECOND_MS);
    machine_kill(host);
    machine_kill(a.gateway);
    machine_kill(a.scheduler);
    machine_start(a.gateway);
    machine_start(a.scheduler);
    world_run(w, MINUTE_MS);
    assert_outcome(release(a, "x"), OUTCOME_FAILED);
    world_run(w, HOUR_MS);
    assert_outcome(release(a, "x"), OUTCOME_INVALID);
}

SCENARIO(a_release_is_not_done_while_a_site_is_out_of_reach)
{
    struct pair p = two_sites(*state);
    assert_done(lease(p.a, "x", p.both));
    machine_kill(p.b.gateway);
    assert_outcome(release(p.a, "x"), OUTCOME_FAILED);
    assert_outcome(release(p.a, "x"), OUTCOME_FAILED);
    settle_world(*state);
    assert_done(release(p.a, "x"));
    assert_int_equal(count_leases(p.a), 0);
}

SCENARIO(a_scheduler_keeps_nothing_for_ended_leases_while_a_site_is_down)
{
    struct pair p = two_sites(*state);
    machine_kill(p.b.gateway);
    struct request brief = cores(1);
    brief.demand.duration_ms = SECOND_MS;
    assert_done(lease(p.a, "x", brief));
    assert_int_equal(count_records(p.a.scheduler), 1);
    world_run(*state, 30 * SECOND_MS);
    assert_int_equal(count_records(p.a.scheduler), 0);
}

SCENARIO(a_release_takes_a_twin_along)
{
    struct pair p = two_sites(*state);
    world_cut_site(*state, "a", true);
    world_run(*state, 20 * SECOND_MS);
    assert_placed(lease(p.a, "x", cores(1)), "n1");
    assert_placed(lease(p.b, "x", cores(1)), "n2");
    world_run(*state, 5 * MINUTE_MS);
    world_heal(*state);
    for (int i = 0; i < 200 && count_leases(p.a) < 2; i++)
        world_run(*state, 50);
    assert_done(release(p.a, "x"));
    const struct answer *ended = ask(p.a, (struct query){.op = OP_LEASES, .leases.with_inactive = true});
    assert_int_equal(ended->leases.n_rows, 2);
    assert_true(ended->leases.rows[0].state == LEASE_RELEASED &&
                ended->leases.rows[1].state == LEASE_RELEASED);
}

SCENARIO(a_flapping_host_floods_nobody)
{
    struct pair p = two_sites(*state);
    assert_done(lease(p.a, "x", p.both));
    buf_truncate(&p.b.scheduler->announcements, 0);
    for (int i = 0; i < 200; i++) {
        machine_kill(p.n1);
        machine_start(p.n1);
        world_run(*state, 50);
    }
    assert_in_range(occurrences(&p.a.gateway->log, "is suspect"), 100, 200);
    assert_in_range(occurrences(&p.b.scheduler->announcements, "site=a"), 0, 22);
    world_run(*state, SECOND_MS);
    assert_int_equal(count_leases(p.b), 2);
    assert_placed(match(p.a, cores(1)), "n1");
}

SCENARIO(history_outlives_a_change_of_slot_length)
{
    struct pair p = two_sites(*state);
    const uint32_t lengths[] = {60, 900};
    for (size_t i = 0; i < LENGTH(lengths); i++) {
        machine_kill(p.n1);
        p.n1->agent.inventory.slot_s = lengths[i];
        settle_world(*state);
        assert_int_equal(host_seen(p.a, "n1").headroom.observed_ms, 7 * DAY_MS);
    }
    assert_in_range(p.n1->disk.n, 11, 14);
}

SCENARIO(a_lease_whose_host_has_yet_to_report_is_not_called_unknown)
{
    struct pair p = two_sites(*state);
    assert_placed(lease(p.a, "x", cores(2)), "n1");
    world_run(*state, MINUTE_MS);
    machine_kill(p.a.gateway);
    world_cut(*state, p.n1, p.a.gateway, true);
    settle_world(*state);
    assert_outcome(release(p.a, "x"), OUTCOME_FAILED);
    assert_outcome(renew(p.a, "x", (struct demand){0}), OUTCOME_FAILED);
    world_heal(*state);
    world_run(*state, MINUTE_MS);
    assert_done(release(p.a, "x"));
    assert_outcome(release(p.a, "never"), OUTCOME_INVALID);
}

SCENARIO(a_new_scheduler_does_not_deny_a_lease_at_a_site_that_it_has_yet_to_hear_of)
{
    struct pair p = two_sites(*state);
    assert_placed(lease(p.b, "x", cores(2)), "n2");
    machine_kill(p.a.scheduler);
    world_cut_site(*state, "a", true);
    settle_world(*state);
    assert_outcome(release(p.a, "x"), OUTCOME_FAILED);
    world_heal(*state);
    world_run(*state, MINUTE_MS);
    assert_done(release(p.a, "x"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_restart_completes_a_partial_commit),
        scenario(a_restart_releases_a_partial_commit_whose_hold_has_lapsed),
        scenario(a_retry_through_another_scheduler_completes_a_partial_commit),
        scenario(twins_from_a_partition_end_as_one),
        scenario(a_twin_on_a_host_that_nobody_misses_is_settled_when_that_is_back),
        scenario(a_release_waits_for_a_host_that_is_down),
        scenario(everything_is_rebuilt_from_the_hosts),
        scenario(no_reboot_or_clock_step_shortens_a_lease),
        scenario(a_full_disk_refuses_and_says_why),
        scenario(a_scheduler_that_cannot_store_its_decision_holds_nothing),
        scenario(a_host_that_lost_its_state_waits_out_the_longest_lease),
        scenario(a_retry_takes_nothing_back_on_the_word_of_a_host_that_lost_its_state),
        scenario(a_retry_while_the_gateway_is_down_never_displaces_the_original),
        scenario(a_restarted_gateway_denies_no_lease_before_its_hosts_are_back),
        scenario(a_lease_on_a_host_that_is_down_is_not_denied_after_everything_else_restarts),
        scenario(a_release_is_not_done_while_a_site_is_out_of_reach),
        scenario(a_scheduler_keeps_nothing_for_ended_leases_while_a_site_is_down),
        scenario(a_release_takes_a_twin_along),
        scenario(a_flapping_host_floods_nobody),
        scenario(history_outlives_a_change_of_slot_length),
        scenario(a_lease_whose_host_has_yet_to_report_is_not_called_unknown),
        scenario(a_new_scheduler_does_not_deny_a_lease_at_a_site_that_it_has_yet_to_hear_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
