/* Promised against delivered. */
#include "cnagent/core/state.h"
#include "sim/world/cpu.h"
#include "tests/support/jobs.h"

struct audited {
    struct site site;
    struct machine *host;
    double used;
};

static void start(struct world *w, struct audited *x, bool live)
{
    x->site = add_site(w, "a");
    x->host = add_host(x->site, "n", 16);
    x->host->plan.load = steady_load;
    x->host->plan.context = &x->used;
    x->host->plan.live = live;
    x->host->agent.inventory.jobs = true;
    x->host->agent.sample_ms = 10 * SECOND_MS;
    settle_world(w);
    world_run(w, 5 * MINUTE_MS - w->now_ms); /* Leases then start with a slot. */
}

static struct lease ended(struct site site, const char *id)
{
    struct ticket t = ticket_named(id);
    const struct answer *a =
        ask(site, (struct query){.op = OP_LEASES, .ticket = &t, .leases.with_inactive = true});
    require(a->leases.n_rows == 1 && lease_has_ended(a->leases.rows[0].state), "%s has not ended", id);
    return a->leases.rows[0];
}

static struct tally tally_of(struct site site, bool shadow, int64_t duration_ms)
{
    const struct audit *audit = ask(site, (struct query){.op = OP_AUDIT})->audit.rows;
    for (size_t i = 0; i < audit->n_tallies; i++)
        if (audit->tallies[i].shadow == shadow && audit->tallies[i].duration_ms == duration_ms)
            return audit->tallies[i];
    return (struct tally){0};
}

static const struct answer *lease_in(struct site site, const char *id, double amount, const char *cgroup)
{
    struct ticket t = ticket_named(id);
    struct request r = cores(amount);
    struct query q = {.op = OP_LEASE, .request = &r, .ticket = &t};
    TEXT_COPY(q.cgroup, cgroup);
    return ask(site, q);
}

SCENARIO(a_shortfall_breaks_the_later_lease_and_spares_the_earlier)
{
    struct audited x = {0};
    start(*state, &x, false);
    struct request tolerant = cores(1);
    tolerant.demand.availability = 0.7;
    assert_done(lease(x.site, "first", cores(6)));
    assert_done(lease(x.site, "second", cores(6)));
    assert_done(lease(x.site, "tolerant", tolerant));
    world_run(*state, 15 * MINUTE_MS);
    x.used = 0.5;
    world_run(*state, 15 * MINUTE_MS);
    x.used = 0;
    world_run(*state, 31 * MINUTE_MS);
    assert_int_equal(ended(x.site, "first").verdict, VERDICT_KEPT);
    assert_int_equal(ended(x.site, "second").verdict, VERDICT_BROKEN);
    assert_near(ended(x.site, "second").delivered, 0.75, 0.03);
    assert_int_equal(ended(x.site, "tolerant").verdict, VERDICT_KEPT);
    machine_kill(x.host);
    settle_world(*state);
    struct tally t = tally_of(x.site, false, HOUR_MS);
    assert_true(t.kept == 2 && t.broken == 1 && t.unknown == 0);
    assert_near(t.promised, 0.95 + 0.95 + 0.7, 1e-9);
}

SCENARIO(an_amount_with_its_own_availability_is_judged_alone)
{
    (void)state;
    struct demand together = {.amounts = {{1, 1}}, .availability = 0.9}, apart = together;
    apart.own_availability[RESOURCE_MEMORY] = 0.9;
    struct score joint = {0}, each = {0};
    for (int slot = 0; slot < 10; slot++) {
        const double margin[RESOURCE_COUNT] = {slot == 2 ? -1 : 0, slot == 7 ? -1 : 0, NAN, NAN};
        score_slot(&joint, &together, margin, true);
        score_slot(&each, &apart, margin, true);
    }
    assert_int_equal(score_judge(&joint, &together).verdict, VERDICT_BROKEN);
    assert_near(score_judge(&joint, &together).delivered, 0.8, 1e-9);
    assert_int_equal(score_judge(&each, &apart).verdict, VERDICT_KEPT);
}

SCENARIO(use_that_cannot_be_told_apart_is_unknown_never_kept)
{
    struct audited x = {0};
    start(*state, &x, true);
    assert_done(lease(x.site, "untied", cores(1)));
    assert_done(lease_in(x.site, "absent", 1, "/never/made"));
    world_run(*state, 61 * MINUTE_MS);
    assert_int_equal(ended(x.site, "untied").verdict, VERDICT_UNKNOWN);
    assert_int_equal(ended(x.site, "absent").verdict, VERDICT_UNKNOWN);
    assert_int_equal(tally_of(x.site, false, HOUR_MS).unknown, 2);
}

/* Of all the site's leases, as `ogive audit` adds them up. */
static struct tally site_total(struct site site)
{
    const struct answer *a = ask(site, (struct query){.op = OP_AUDIT});
    struct tally sum = {0};
    for (size_t i = 0; i < a->audit.n_rows; i++)
        for (size_t k = 0; k < a->audit.rows[i].n_tallies; k++)
            if (!a->audit.rows[i].tallies[k].shadow)
                tally_merge(&sum, &a->audit.rows[i].tallies[k]);
    return sum;
}

static double confidence_of(struct site site)
{
    struct tally t = site_total(site);
    return tally_per_judged(&t, tally_kept(&t));
}

static bool has_alert(struct site site, const char *name)
{
    const struct answer *a = ask(site, (struct query){.op = OP_STATUS});
    for (size_t i = 0; i < a->status.n_alerts; i++)
        if (text_equal(a->status.alerts[i].name, name))
            return true;
    return false;
}

static struct job job_with(const char *id, double amount, const char *command)
{
    struct job job = job_of(id, command);
    job.request.demand.amounts.of[RESOURCE_CPU] = (uint64_t)(amount * 1000);
    return job;
}

/* Two jobs of an hour, of which the second gets no CPU for half of it. */
static void keep_one_and_break_one(struct world *w, struct audited *x, const char *kept, const char *broken)
{
    assert_done(submit(x->site, job_for(job_with(kept, 2, "sleep 3590000"), HOUR_MS)));
    world_run(w, HOUR_MS);
    assert_done(submit(x->site, job_for(job_with(broken, 2, "sleep 3590000"), HOUR_MS)));
    world_run(w, 15 * MINUTE_MS);
    x->used = 1;
    world_run(w, 30 * MINUTE_MS);
    x->used = 0;
    world_run(w, 15 * MINUTE_MS);
}

SCENARIO(a_lease_that_cannot_be_judged_hides_no_miss_of_another)
{
    struct audited x = {0};
    start(*state, &x, true);
    struct request tiny = cores(0.01);
    tiny.demand.duration_ms = 2 * HOUR_MS;
    assert_done(lease(x.site, "plain", tiny));
    keep_one_and_break_one(*state, &x, "first", "second");
    struct tally t = site_total(x.site);
    assert_true(t.kept == 1 && t.broken == 1 && t.unknown == 1);
    assert_near(tally_unknown_share(&t), 1.0 / 3, 1e-9);
}

SCENARIO(a_gap_leaves_a_promise_out_however_the_rest_went)
{
    (void)state;
    const struct demand d = {.amounts = {{1}}, .availability = 0.9};
    for (int margin = -1; margin <= 1; margin += 2) {
        struct score score = {0};
        for (int slot = 0; slot < 100; slot++)
            score_slot(&score, &d, (const double[RESOURCE_COUNT]){slot ? (double)margin : NAN}, true);
        assert_int_equal(score_judge(&score, &d).verdict, VERDICT_UNKNOWN);
    }
}

SCENARIO(open_ended_work_is_weighed_by_time)
{
    struct audited x = {0};
    start(*state, &x, true);
    assert_done(submit(x.site, job_with("open", 2, "sleep 82790000")));
    world_run(*state, 8 * HOUR_MS + 5 * MINUTE_MS); /* Terms end with a slot. */
    x.used = 1;
    world_run(*state, 15 * HOUR_MS);
    assert_near(confidence_of(x.site), 8.0 / 23, 0.02);
    assert_int_equal(site_total(x.site).unknown, 0);
    assert_int_equal(ended(x.site, "open").verdict, VERDICT_BROKEN);

    /* Sixty jobs of a minute are one more hour, and not sixty. */
    x.used = 0;
    world_run(*state, 30 * HOUR_MS);
    for (int i = 0; i < 60; i++) {
        assert_done(submit(x.site, job_with(phrase_of("short%d", i).text, 0.1, "sleep 60000")));
        world_run(*state, MINUTE_MS + SECOND_MS);
    }
    assert_in_range(site_total(x.site).kept, 67, 68);
    assert_near(confidence_of(x.site), 9.0 / 24, 0.02);
}

SCENARIO(renewing_often_makes_no_more_promises)
{
    struct audited x = {0};
    start(*state, &x, false);
    assert_done(lease(x.site, "x", cores(2)));
    for (int minute = 0; minute < 60; minute++) {
        world_run(*state, MINUTE_MS);
        assert_done(renew(x.site, "x", (struct demand){0}));
    }
    world_run(*state, 5 * MINUTE_MS);
    x.used = 1;
    world_run(*state, HOUR_MS);
    assert_near(confidence_of(x.site), 0.5, 0.05);
}

SCENARIO(a_job_whose_neighbour_burns_its_cpu_is_not_kept)
{
    struct audited x = {0};
    start(*state, &x, true);
    assert_done(submit(x.site, job_for(job_with("large", 8, "burn 250 sleep 3000000"), HOUR_MS)));
    assert_done(submit(x.site, job_for(job_with("greedy", 0.1, "burn 15750 sleep 3000000"), HOUR_MS)));
    world_run(*state, HOUR_MS);
    assert_int_equal(ended(x.site, "large").verdict, VERDICT_BROKEN);
    assert_near(ended(x.site, "large").delivered, 0, 0.01);
}

SCENARIO(jobs_that_leased_no_cpu_get_only_what_the_leases_leave)
{
    struct audited x = {0};
    start(*state, &x, true);
    x.host->plan.jobs_have_cgroups = true;
    assert_done(submit(x.site, job_for(job_with("large", 8, "burn 8000 sleep 3000000"), HOUR_MS)));
    for (int i = 0; i < 4; i++) {
        struct job idle = job_with(phrase_of("idle%d", i).text, 0, "burn 16000 sleep 9999999");
        idle.request.demand.amounts.of[RESOURCE_MEMORY] = MIB;
        assert_done(submit(x.site, idle));
    }
    world_run(*state, 10 * MINUTE_MS);
    struct process **p = x.host->processes.items;
    assert_int_equal(cpu_used_by(x.host, p[0]), 8000);
    assert_in_range(cpu_used_by(x.host, p[1]), 1500, 2000);
    world_run(*state, 50 * MINUTE_MS);
    assert_int_equal(ended(x.site, "large").verdict, VERDICT_KEPT);
    assert_int_equal(cpu_used_by(x.host, p[1]), 4000);
}

SCENARIO(time_that_the_host_was_away_is_missed)
{
    struct audited x = {0};
    start(*state, &x, false);
    assert_done(lease(x.site, "x", cores(1)));
    world_run(*state, 10 * MINUTE_MS);
    machine_kill(x.host);
    world_run(*state, 30 * MINUTE_MS);
    settle_world(*state);
    world_run(*state, 30 * MINUTE_MS);
    assert_int_equal(ended(x.site, "x").verdict, VERDICT_BROKEN);
    assert_near(ended(x.site, "x").delivered, 0.5, 0.1);
    assert_int_equal(site_total(x.site).broken, 1);
}

SCENARIO(a_quick_restart_of_the_agent_breaks_nothing_but_a_reboot_breaks_a_job)
{
    struct audited x = {0};
    start(*state, &x, true);
    assert_done(submit(x.site, job_for(job_with("spared", 1, "sleep 1200000"), HOUR_MS)));
    assert_done(submit(x.site, job_for(job_with("lost", 1, "sleep 9999999"), HOUR_MS)));
    world_run(*state, 12 * MINUTE_MS);
    machine_kill(x.host);
    settle_world(*state);
    world_run(*state, 45 * MINUTE_MS);
    machine_power_off(x.host);
    settle_world(*state);
    assert_int_equal(ended(x.site, "spared").verdict, VERDICT_KEPT);
    assert_int_equal(ended(x.site, "lost").verdict, VERDICT_BROKEN);
}

SCENARIO(a_host_that_dies_breaks_its_promises_until_it_says_otherwise)
{
    struct audited x = {0};
    start(*state, &x, false);
    assert_done(lease(x.site, "x", cores(1)));
    world_cut(*state, x.host, x.site.gateway, true);
    world_run(*state, 2 * HOUR_MS);
    assert_int_equal(ended(x.site, "x").verdict, VERDICT_BROKEN);
    assert_int_equal(site_total(x.site).broken, 1);
    assert_int_equal(tally_of(x.site, true, DAY_MS).broken, 1);
    world_heal(*state);
    world_run(*state, MINUTE_MS);
    assert_int_equal(ended(x.site, "x").verdict, VERDICT_KEPT);
    assert_near(confidence_of(x.site), 1, 0);
}

SCENARIO(verdicts_and_the_list_of_hosts_outlive_hosts_gateways_and_schedulers)
{
    struct world *w = *state;
    struct audited x = {0};
    start(w, &x, false);
    for (int i = 0; i < 12; i++)
        assert_done(lease(x.site, phrase_of("broken%d", i).text, cores(1)));
    x.used = 1;
    world_run(w, 61 * MINUTE_MS);
    machine_start(add_host(x.site, "good", 16));
    world_run(w, SECOND_MS);
    for (int i = 0; i < 12; i++)
        assert_placed(lease(x.site, phrase_of("kept%d", i).text, cores(1)), "good");
    world_run(w, 61 * MINUTE_MS);
    machine_kill(x.host);
    machine_kill(x.site.gateway);
    machine_kill(x.site.scheduler);
    machine_start(x.site.gateway);
    machine_start(x.site.scheduler);
    world_run(w, 6 * SECOND_MS);
    assert_near(confidence_of(x.site), 0.5, 0);
    assert_true(has_alert(x.site, "promises_slipping"));
    assert_int_equal(host_seen(x.site, "n").state, HOST_SUSPECT);
    world_run(w, MINUTE_MS);
    assert_int_equal(host_seen(x.site, "n").state, HOST_LOST);
    assert_true(has_alert(x.site, "hosts_lost"));

    struct query forget = {.op = OP_FORGET, .site = "a", .host = "n"};
    assert_done(ask_as(x.site, person(ROLE_ADMIN, "root"), forget));
    world_run(w, SECOND_MS);
    machine_kill(x.site.gateway);
    machine_start(x.site.gateway);
    world_run(w, 2 * MINUTE_MS);
    assert_false(has_alert(x.site, "hosts_lost"));
    assert_near(confidence_of(x.site), 0.5, 0);
}

SCENARIO(a_host_that_comes_back_empty_keeps_its_record_and_one_that_moves_counts_once)
{
    struct world *w = *state;
    struct audited x = {0};
    start(w, &x, true);
    struct machine *standby = world_add(w, ROLE_GATEWAY, "a", "standby");
    world_connect(standby, x.site.scheduler);
    world_connect(x.host, standby);
    machine_reload(x.host);
    machine_start(standby);
    keep_one_and_break_one(w, &x, "first", "second");
    machine_kill(x.site.gateway);
    settle_world(w);
    world_run(w, 2 * MINUTE_MS);
    struct tally t = site_total(x.site);
    assert_true(t.kept == 1 && t.broken == 1);

    machine_kill(x.host);
    x.host->disk_damaged = true;
    settle_world(w);
    world_run(w, 2 * MINUTE_MS);
    t = site_total(x.site);
    assert_true(t.kept == 1 && t.broken == 1);
    assert_int_equal(ask(x.site, (struct query){.op = OP_HOSTS})->hosts.n_rows, 1);
    assert_false(has_alert(x.site, "hosts_lost"));
}

static float last_slot(const struct machine *host)
{
    struct series s =
        history_series(&((const struct agent *)host->node->core)->host.timeline.history, RESOURCE_CPU);
    return series_at(s, s.end - 1);
}

SCENARIO(a_slot_that_closes_while_a_lease_is_being_stored_is_no_miss)
{
    struct world *w = *state;
    struct audited x = {0};
    start(w, &x, false);
    x.host->disk_delay_ms = 200;
    struct request r = cores(1);
    r.demand.duration_ms = 2 * MINUTE_MS;
    for (int i = 0; i < 5; i++) {
        world_run(w, MINUTE_MS - w->now_ms % MINUTE_MS - 50);
        assert_done(lease(x.site, phrase_of("l%d", i).text, r));
        world_run(w, SECOND_MS);
    }
    world_run(w, 3 * MINUTE_MS);
    assert_int_equal(tally_of(x.site, false, HOUR_MS).kept, 5);
}

static double memory_surge(const void *context, enum resource r, int64_t at_ms)
{
    (void)context;
    return r == RESOURCE_MEMORY && at_ms > 6 * MINUTE_MS && at_ms < 6 * MINUTE_MS + 15 * SECOND_MS ? 1 : 0;
}

SCENARIO(a_restart_of_the_agent_does_not_forget_a_miss_in_the_open_slot)
{
    struct world *w = *state;
    struct audited x = {0};
    start(w, &x, false);
    x.host->plan.load = memory_surge;
    struct request r = cores(1);
    r.demand.amounts.of[RESOURCE_MEMORY] = GIB;
    r.demand.duration_ms = 20 * MINUTE_MS - SECOND_MS; /* Four slots. */
    assert_done(lease(x.site, "l", r));
    world_run(w, 80 * SECOND_MS);
    machine_kill(x.host);
    machine_start(x.host);
    world_run(w, 20 * MINUTE_MS);
    assert_int_equal(ended(x.site, "l").verdict, VERDICT_BROKEN);
    assert_near(ended(x.site, "l").delivered, 0.75, 1e-6);
}

SCENARIO(a_holders_use_is_neither_counted_twice_nor_written_into_history)
{
    struct audited x = {0};
    start(*state, &x, true);
    assert_done(lease_in(x.site, "x", 10, "/jobs/x"));
    assert_string_equal(agent_cgroup(x.host->node, 0), "/jobs/x");
    x.host->plan.holder = (struct cgroup_use){"/jobs/x", {{10000}}};
    world_run(*state, 30 * MINUTE_MS);
    assert_int_equal(host_seen(x.site, "n").headroom.free.of[RESOURCE_CPU], 6000);
    assert_done(match(x.site, cores(4)));
    assert_near(last_slot(x.host), 16000, 1);
    const struct answer *nested = lease_in(x.site, "nested", 1, "/jobs");
    assert_refused(nested, "cgroup");
    assert_int_equal(nested->placement.n_offers, 0);
    /* What it takes beyond its lease is not free. */
    x.host->plan.holder.used.of[RESOURCE_CPU] = 13000;
    world_run(*state, 20 * MINUTE_MS);
    assert_near(last_slot(x.host), 13000, 1);
    world_run(*state, 11 * MINUTE_MS);
    assert_int_equal(ended(x.site, "x").verdict, VERDICT_KEPT);
    assert_null(agent_cgroup(x.host->node, 0));
}

SCENARIO(shadow_quotes_are_scored_without_any_lease)
{
    struct audited x = {0};
    start(*state, &x, true);
    world_run(*state, 25 * HOUR_MS);
    assert_in_range(tally_of(x.site, true, HOUR_MS).kept, 24, 26);
    assert_in_range(tally_of(x.site, true, 4 * HOUR_MS).kept, 21, 23);
    assert_in_range(tally_of(x.site, true, DAY_MS).kept, 1, 3);
    assert_int_equal(tally_of(x.site, true, HOUR_MS).broken, 0);
    /* Those that are open outlive a restart, and meet a load that nothing foretold. */
    machine_kill(x.host);
    x.used = 0.6;
    settle_world(*state);
    world_run(*state, 5 * HOUR_MS);
    assert_in_range(tally_of(x.site, true, 4 * HOUR_MS).broken, 3, 5);
    assert_int_equal(count_leases(x.site), 0);
}

SCENARIO(history_keeps_five_weeks_and_no_more)
{
    struct site site = add_site(*state, "a");
    struct machine *host = add_host(site, "n", 16);
    host->agent.sample_ms = MINUTE_MS;
    host->plan.history_ms = 34 * DAY_MS;
    settle_world(*state);
    world_run(*state, 30 * HOUR_MS);
    assert_int_equal(host_seen(site, "n").headroom.observed_ms, HISTORY_MS);
    const struct answer *a = ask(site, (struct query){.op = OP_EXPORT, .site = "a", .host = "n"});
    size_t slots = 0;
    for (size_t i = 0; i < a->export.n_slots; i++)
        slots += a->export.slots[i].tracks[0].n_free;
    assert_int_equal(slots, HISTORY_MS / (5 * MINUTE_MS));
    /* Chunks of 64 slots; and the clock, shadows, and two days' tallies and use. */
    assert_in_range(host->disk.n, slots / 64, slots / 64 + 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_shortfall_breaks_the_later_lease_and_spares_the_earlier),
        scenario(an_amount_with_its_own_availability_is_judged_alone),
        scenario(use_that_cannot_be_told_apart_is_unknown_never_kept),
        scenario(a_lease_that_cannot_be_judged_hides_no_miss_of_another),
        scenario(a_gap_leaves_a_promise_out_however_the_rest_went),
        scenario(open_ended_work_is_weighed_by_time),
        scenario(renewing_often_makes_no_more_promises),
        scenario(a_job_whose_neighbour_burns_its_cpu_is_not_kept),
        scenario(jobs_that_leased_no_cpu_get_only_what_the_leases_leave),
        scenario(time_that_the_host_was_away_is_missed),
        scenario(a_quick_restart_of_the_agent_breaks_nothing_but_a_reboot_breaks_a_job),
        scenario(a_host_that_dies_breaks_its_promises_until_it_says_otherwise),
        scenario(verdicts_and_the_list_of_hosts_outlive_hosts_gateways_and_schedulers),
        scenario(a_host_that_comes_back_empty_keeps_its_record_and_one_that_moves_counts_once),
        scenario(a_slot_that_closes_while_a_lease_is_being_stored_is_no_miss),
        scenario(a_restart_of_the_agent_does_not_forget_a_miss_in_the_open_slot),
        scenario(a_holders_use_is_neither_counted_twice_nor_written_into_history),
        scenario(shadow_quotes_are_scored_without_any_lease),
        scenario(history_keeps_five_weeks_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
