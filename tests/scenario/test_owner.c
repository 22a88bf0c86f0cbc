/* Hosts that give way to their owners, and drains that have times. */
#include "tests/support/jobs.h"

struct office {
    struct world *world;
    struct site site;
    struct machine *desk, *spare;
};

/* Only the desk runs at first, so that work starts there. */
static struct office office_of(void **state)
{
    struct office o = {.world = *state, .site = add_site(*state, "a")};
    o.desk = add_worker(o.site, "desk", 4);
    o.desk->agent.inventory.slot_s = 60;
    o.desk->plan.history_ms = 2 * DAY_MS;
    return o;
}

static void add_spare(struct office *o)
{
    o->spare = add_worker(o->site, "spare", 4);
    o->spare->plan.history_ms = 2 * DAY_MS;
    settle_world(o->world);
}

static void start(const struct office *o, struct job job)
{
    assert_done(submit(o->site, job));
    world_run(o->world, SECOND_MS);
    assert_running(o->site, job.id);
}

static struct job with_checkpoint(struct job job)
{
    job.invocation.files.checkpoint = (struct bytes){(const uint8_t *)"state", 5};
    return job;
}

static void pause_for(struct machine *m, int64_t for_ms)
{
    machine_command(m, (struct owner_command){"ann", .pauses = true, .for_ms = for_ms});
}

static void resume(struct machine *m)
{
    machine_command(m, (struct owner_command){"ann"});
}

static bool is_frozen(const struct machine *m, size_t process)
{
    return process_is_paused(m->processes.items[process], m->world->now_ms);
}

static const struct answer *drain(const struct office *o, int64_t starts_in_ms, int64_t deadline_in_ms)
{
    return ask_as(
        o->site, person(ROLE_ADMIN, "root"),
        (struct query){
            .op = OP_DRAIN, .site = "a", .host = "desk", .drain = {"fan", starts_in_ms, deadline_in_ms}});
}

static struct request core_for(int64_t duration_ms)
{
    struct request r = cores(1);
    r.demand.duration_ms = duration_ms;
    return r;
}

static struct tally audited(const struct office *o, bool shadow)
{
    const struct answer *a = ask(o->site, (struct query){.op = OP_AUDIT});
    struct tally sum = {0};
    for (const struct audit *row = a->audit.rows; row != a->audit.rows + a->audit.n_rows; row++)
        for (size_t i = 0; text_equal(row->host, "desk") && i < row->n_tallies; i++)
            if (row->tallies[i].shadow == shadow)
                tally_merge(&sum, &row->tallies[i]);
    return sum;
}

static void assert_moved(const struct office *o, const char *id, const char *why)
{
    const struct answer *a = job_seen(o->site, id);
    assert_int_equal(a->jobs.n_runs, 2);
    assert_int_equal(a->jobs.runs[0].ending.cause, CAUSE_MOVED);
    assert_contains(a->jobs.runs[0].ending.note, why);
    assert_string_equal(a->jobs.runs[1].place.host, "spare");
}

static void assert_not_moved(const struct office *o, const char *id)
{
    assert_running(o->site, id);
    assert_int_equal(job_seen(o->site, id)->jobs.n_runs, 1);
}

SCENARIO(a_pause_freezes_at_once_outlives_restarts_and_tells_why)
{
    struct office o = office_of(state);
    settle_world(o.world);
    start(&o, job_of("j", "work 30000"));
    pause_for(o.desk, 0);
    assert_true(is_frozen(o.desk, 0));
    world_run(o.world, 500);
    assert_int_equal(job_seen(o.site, "j")->jobs.rows->frozen, YIELD_PAUSED);
    assert_string_equal(host_seen(o.site, "desk").headroom.note, "by ann");
    machine_kill(o.desk);
    settle_world(o.world);
    world_run(o.world, MINUTE_MS);
    assert_true(is_frozen(o.desk, 0));
    assert_string_equal(host_seen(o.site, "desk").headroom.closed, "paused");
    assert_outcome(lease(o.site, "l", cores(1)), OUTCOME_REFUSED);
    assert_done(ask_as(o.site, person(ROLE_ADMIN, "root"),
                       (struct query){.op = OP_UNDRAIN, .site = "a", .host = "desk"}));
    assert_true(is_frozen(o.desk, 0));
    resume(o.desk);
    world_run(o.world, 500);
    assert_int_equal(job_seen(o.site, "j")->jobs.rows->frozen, YIELD_NONE);
    world_run(o.world, 27 * SECOND_MS);
    assert_not_moved(&o, "j");
    world_run(o.world, 3 * SECOND_MS);
    assert_succeeded(o.site, "j");
    assert_int_equal(audited(&o, false).broken, 1);
}

SCENARIO(a_pause_for_a_time_ends_then_even_across_a_reboot)
{
    struct office o = office_of(state);
    settle_world(o.world);
    pause_for(o.desk, 10 * MINUTE_MS);
    int64_t ends_ms = o.world->now_ms + 10 * MINUTE_MS;
    assert_done(submit(o.site, job_of("j", "exit 0")));
    world_run(o.world, SECOND_MS);
    assert_near(host_seen(o.site, "desk").headroom.opens_wall_ms, WORLD_EPOCH_MS + ends_ms, SECOND_MS);
    machine_power_off(o.desk);
    world_run(o.world, 5 * MINUTE_MS);
    machine_start(o.desk);
    world_run(o.world, ends_ms - SECOND_MS - o.world->now_ms);
    assert_queued(o.site, "j");
    assert_contains(job_seen(o.site, "j")->jobs.rows->ending.note, "paused");
    world_run(o.world, 30 * SECOND_MS);
    assert_succeeded(o.site, "j");
}

SCENARIO(a_lasting_pause_moves_first_the_job_that_loses_least)
{
    struct office o = office_of(state);
    settle_world(o.world);
    start(&o, with_checkpoint(job_of("saves", "work 99999000")));
    start(&o, job_of("forgets", "work 99999000"));
    add_spare(&o);
    world_run(o.world, 30 * MINUTE_MS);
    pause_for(o.desk, 0);
    world_run(o.world, 9 * MINUTE_MS);
    machine_kill(o.desk);
    machine_start(o.desk);
    world_run(o.world, 50 * SECOND_MS);
    assert_not_moved(&o, "saves");
    world_run(o.world, MINUTE_MS);
    assert_moved(&o, "saves", "paused");
    world_run(o.world, 18 * MINUTE_MS);
    assert_not_moved(&o, "forgets");
    world_run(o.world, 4 * MINUTE_MS);
    assert_moved(&o, "forgets", "paused");
    assert_int_equal(audited(&o, false).evicted, 2);
}

SCENARIO(the_owner_can_have_jobs_moved_now_and_one_that_resists_freezing_is)
{
    struct office o = office_of(state);
    settle_world(o.world);
    start(&o, job_of("meek", "sleep 9999000 burn 900"));
    start(&o, job_of("wild", "sleep 9999000 burn 900 stubborn"));
    add_spare(&o);
    pause_for(o.desk, 0);
    world_run(o.world, 30 * SECOND_MS);
    assert_moved(&o, "wild", "went on running");
    assert_not_moved(&o, "meek");
    machine_command(o.desk, (struct owner_command){"ann", .pauses = true, .moves = true});
    world_run(o.world, 10 * SECOND_MS);
    assert_moved(&o, "meek", "paused");
}

SCENARIO(a_job_whose_time_went_on_a_pause_gets_another_round)
{
    struct office o = office_of(state);
    settle_world(o.world);
    start(&o, job_for(job_of("j", "work 240000"), 5 * MINUTE_MS));
    pause_for(o.desk, 2 * MINUTE_MS);
    world_run(o.world, 10 * MINUTE_MS);
    assert_succeeded(o.site, "j");
    assert_contains(job_seen(o.site, "j")->jobs.runs[0].ending.note, "had been frozen");
    assert_int_equal(audited(&o, false).broken, 1);
    assert_int_equal(audited(&o, false).kept, 1);
}

SCENARIO(shadow_quotes_count_paused_time_as_missed)
{
    struct office o = office_of(state);
    settle_world(o.world);
    world_run(o.world, 70 * MINUTE_MS);
    assert_int_equal(audited(&o, true).kept, 1);
    pause_for(o.desk, 10 * MINUTE_MS);
    world_run(o.world, HOUR_MS);
    assert_int_equal(audited(&o, true).broken, 1);
}

SCENARIO(the_console_and_the_battery_freeze_jobs_unless_the_config_says_not)
{
    struct office o = office_of(state);
    settle_world(o.world);
    start(&o, job_of("j", "work 999000"));
    o.desk->plan.owner = (struct owner_signs){.at_console = true, .on_battery = true};
    world_run(o.world, 2 * SECOND_MS);
    assert_int_equal(job_seen(o.site, "j")->jobs.rows->frozen, YIELD_CONSOLE);
    o.desk->agent.owner.console = false;
    machine_reload(o.desk);
    world_run(o.world, SECOND_MS);
    assert_int_equal(job_seen(o.site, "j")->jobs.rows->frozen, YIELD_BATTERY);
    assert_string_equal(host_seen(o.site, "desk").headroom.closed, "battery");
    machine_kill(o.desk);
    o.desk->plan.owner.on_battery = false;
    machine_start(o.desk);
    world_run(o.world, SECOND_MS);
    assert_false(is_frozen(o.desk, 0));
}

SCENARIO(quotes_learn_when_the_owner_is_at_the_console)
{
    struct office o = office_of(state);
    o.desk->agent.inventory.slot_s = 900;
    o.desk->plan.history_ms = 0;
    o.desk->agent.sample_ms = MINUTE_MS;
    o.desk->agent.shadow_every_ms = 0;
    machine_start(o.desk);
    for (int hour = 0; hour < 8 * 24 + 7; hour++) {
        o.desk->plan.owner.at_console = hour % 24 >= 9 && hour % 24 < 17;
        world_run(o.world, HOUR_MS);
    }
    settle_world(o.world);
    world_run(o.world, 2 * MINUTE_MS);
    assert_done(match(o.site, core_for(HOUR_MS)));
    assert_refused(match(o.site, core_for(4 * HOUR_MS)), "cpu");
}

static void press(const struct office *o, enum stall kind, double share, int64_t for_ms)
{
    o->desk->plan.owner.pressure[kind] = share;
    world_run(o->world, for_ms);
}

SCENARIO(only_sustained_pressure_freezes_and_a_job_that_keeps_causing_it_is_moved)
{
    struct office o = office_of(state);
    settle_world(o.world);
    start(&o, job_of("j", "work 99999000"));
    add_spare(&o);
    press(&o, STALL_IO, 0.29, 30 * MINUTE_MS);
    press(&o, STALL_IO, 0.9, 10 * SECOND_MS);
    press(&o, STALL_IO, 0, 2 * SECOND_MS);
    press(&o, STALL_IO, 0.9, 10 * SECOND_MS);
    assert_false(is_frozen(o.desk, 0));
    press(&o, STALL_IO, 0.9, 7 * SECOND_MS);
    assert_int_equal(job_seen(o.site, "j")->jobs.rows->frozen, YIELD_IO);
    press(&o, STALL_IO, 0.2, 2 * MINUTE_MS);
    press(&o, STALL_IO, 0.1, 55 * SECOND_MS);
    assert_true(is_frozen(o.desk, 0));
    press(&o, STALL_IO, 0.1, 10 * SECOND_MS);
    assert_false(is_frozen(o.desk, 0));
    for (int second = 0; second < 12 * 60; second++)
        press(&o, STALL_IO, is_frozen(o.desk, 0) ? 0 : 0.9, SECOND_MS);
    assert_moved(&o, "j", "I/O");
}

SCENARIO(pressure_on_memory_that_freezing_does_not_end_moves_the_largest_job)
{
    struct office o = office_of(state);
    settle_world(o.world);
    start(&o, job_of("large", "work 9999000 hold 900000000"));
    start(&o, job_of("small", "work 9999000 hold 100000000"));
    add_spare(&o);
    press(&o, STALL_MEMORY, 0.5, 28 * SECOND_MS);
    press(&o, STALL_MEMORY, 0, 2 * MINUTE_MS);
    assert_moved(&o, "large", "memory");
    assert_not_moved(&o, "small");
    assert_false(is_frozen(o.desk, 1));
}

static double busy_after_a_minute(const void *context, enum resource r, int64_t at_ms)
{
    (void)context;
    return at_ms > MINUTE_MS && r == RESOURCE_CPU ? 0.99 : 0;
}

SCENARIO(a_job_that_is_starved_is_moved_and_one_that_sleeps_is_not)
{
    struct office o = office_of(state);
    o.desk->plan.live = true;
    o.desk->plan.load = busy_after_a_minute;
    settle_world(o.world);
    start(&o, job_of("hungry", "sleep 9999000 burn 1000"));
    start(&o, job_of("asleep", "sleep 9999000"));
    add_spare(&o);
    world_run(o.world, 9 * MINUTE_MS);
    assert_not_moved(&o, "hungry");
    world_run(o.world, 3 * MINUTE_MS);
    assert_moved(&o, "hungry", "no CPU");
    assert_not_moved(&o, "asleep");
}

SCENARIO(a_job_gives_up_a_gpu_that_the_owner_goes_on_using)
{
    static const struct pci_address address = {"0000:17:00.0"};
    const struct gpu_reading idle = {.measured = true, .memory_total = 16 * GIB};
    const struct gpu_reading owners = {.measured = true, .busy = 1, .processes = 1, .foreign = true};
    struct office o = office_of(state);
    o.desk->agent.inventory.gpus = 1;
    o.desk->agent.gpus = (struct gpu_settings){&address, 1, 1};
    o.desk->plan.gpus = &idle;
    settle_world(o.world);
    struct job trains = job_of("trains", "work 9999000");
    trains.request.demand.gpus = 1;
    start(&o, trains);
    start(&o, job_of("counts", "work 9999000"));
    o.desk->plan.gpus = &owners;
    world_run(o.world, 3 * SECOND_MS);
    assert_int_equal(job_seen(o.site, "trains")->jobs.rows->frozen, YIELD_GPU);
    assert_false(is_frozen(o.desk, 1));
    o.desk->plan.gpus = &idle;
    world_run(o.world, 2 * SECOND_MS);
    assert_false(is_frozen(o.desk, 0));
    o.desk->plan.gpus = &owners;
    world_run(o.world, 15 * SECOND_MS);
    assert_queued(o.site, "trains");
    assert_contains(job_seen(o.site, "trains")->jobs.runs[0].ending.note, "GPU");
    assert_not_moved(&o, "counts");
}

SCENARIO(nothing_is_quoted_or_renewed_past_the_opening_hours)
{
    struct office o = office_of(state);
    o.desk->plan.opens_ms = 100 * MINUTE_MS;
    o.desk->plan.closes_ms = 90 * MINUTE_MS;
    settle_world(o.world);
    assert_int_equal(host_seen(o.site, "desk").headroom.closes_wall_ms, WORLD_EPOCH_MS + 90 * MINUTE_MS);
    const struct answer *refusal = match(o.site, core_for(2 * HOUR_MS));
    assert_refused(refusal, "closing");
    require(refusal->placement.n_offers, "there is no offer");
    assert_in_range(refusal->placement.offers->demand.duration_ms, 85 * MINUTE_MS, 90 * MINUTE_MS);
    assert_done(lease(o.site, "l", core_for(refusal->placement.offers->demand.duration_ms)));
    assert_refused(renew(o.site, "l", (struct demand){.duration_ms = 2 * HOUR_MS}), "closing");
    start(&o, job_of("j", "work 99999000"));
    world_run(o.world, 89 * MINUTE_MS - o.world->now_ms);
    assert_not_moved(&o, "j");
    world_run(o.world, 2 * MINUTE_MS);
    assert_true(process_end_ms(o.desk->processes.items[0]) <= 90 * MINUTE_MS);
    assert_queued(o.site, "j");
    assert_contains(job_seen(o.site, "j")->jobs.runs[0].ending.note, "opening hours");
    assert_int_equal(host_seen(o.site, "desk").headroom.opens_wall_ms, WORLD_EPOCH_MS + 100 * MINUTE_MS);
    assert_int_equal(audited(&o, false).broken, 0);
    world_run(o.world, 10 * MINUTE_MS);
    assert_running(o.site, "j");
}

SCENARIO(a_job_whose_hours_end_while_its_agent_is_down_is_queued_again)
{
    struct office o = office_of(state);
    o.desk->plan.opens_ms = 11 * MINUTE_MS;
    o.desk->plan.closes_ms = 10 * MINUTE_MS;
    o.site.scheduler->scheduler.jobs_lost_after_ms = HOUR_MS;
    settle_world(o.world);
    start(&o, job_of("j", "work 99999000"));
    machine_kill(o.desk);
    world_run(o.world, 12 * MINUTE_MS);
    machine_start(o.desk);
    world_run(o.world, MINUTE_MS);
    assert_running(o.site, "j");
    assert_contains(job_seen(o.site, "j")->jobs.runs[0].ending.note, "opening hours");
}

SCENARIO(a_drain_at_a_time_grants_what_ends_by_then_and_keeps_its_promises)
{
    struct office o = office_of(state);
    settle_world(o.world);
    assert_done(lease(o.site, "earlier", core_for(3 * HOUR_MS)));
    start(&o, job_of("j", "work 99999000"));
    assert_done(drain(&o, 2 * HOUR_MS, 0));
    int64_t begins_ms = o.world->now_ms + 2 * HOUR_MS;
    world_run(o.world, SECOND_MS);
    machine_kill(o.desk);
    settle_world(o.world);
    assert_refused(lease(o.site, "long", core_for(2 * HOUR_MS)), "closing");
    assert_done(lease(o.site, "short", core_for(HOUR_MS)));
    add_spare(&o);
    world_run(o.world, begins_ms - MINUTE_MS - o.world->now_ms);
    assert_not_moved(&o, "j");
    assert_string_equal(host_seen(o.site, "desk").headroom.closed, "");
    world_run(o.world, 2 * MINUTE_MS);
    assert_moved(&o, "j", "drained");
    assert_string_equal(host_seen(o.site, "desk").headroom.closed, "drained");
    assert_int_equal(count_leases(o.site), 2);
    assert_int_equal(audited(&o, false).broken, 0);
}

SCENARIO(a_drain_holds_after_a_reboot_with_the_clock_set_back)
{
    struct office o = office_of(state);
    settle_world(o.world);
    world_run(o.world, 40 * SECOND_MS);
    assert_done(drain(&o, 0, HOUR_MS));
    o.desk->wall_step_ms -= DAY_MS;
    machine_power_off(o.desk);
    machine_start(o.desk);
    world_run(o.world, 5 * SECOND_MS);
    assert_string_equal(host_seen(o.site, "desk").headroom.closed, "drained");
}

SCENARIO(a_job_that_a_drain_ends_while_its_agent_is_down_is_moved_too)
{
    struct office o = office_of(state);
    o.site.scheduler->scheduler.jobs_lease_ms = 2 * MINUTE_MS;
    settle_world(o.world);
    assert_done(drain(&o, MINUTE_MS, 0));
    start(&o, job_of("j", "work 99999000"));
    add_spare(&o);
    machine_kill(o.desk);
    world_run(o.world, 62 * SECOND_MS);
    machine_start(o.desk);
    world_run(o.world, MINUTE_MS);
    assert_running(o.site, "j");
    assert_moved(&o, "j", "drained");
}

SCENARIO(a_deadline_empties_the_host_and_the_audit_counts_what_it_broke)
{
    struct office o = office_of(state);
    settle_world(o.world);
    assert_done(lease(o.site, "plain", core_for(DAY_MS / 4)));
    start(&o, job_of("open", "work 99999000 stubborn"));
    start(&o, job_for(job_of("timed", "work 9999000"), 3 * HOUR_MS));
    assert_done(drain(&o, 0, 90 * MINUTE_MS));
    int64_t deadline_ms = o.world->now_ms + 90 * MINUTE_MS;
    assert_outcome(lease(o.site, "brief", core_for(MINUTE_MS)), OUTCOME_REFUSED);
    add_spare(&o);
    world_run(o.world, deadline_ms - MINUTE_MS - o.world->now_ms);
    assert_not_moved(&o, "open");
    assert_not_moved(&o, "timed");
    world_run(o.world, MINUTE_MS + 200);
    assert_int_equal(host_seen(o.site, "desk").headroom.held.of[RESOURCE_CPU], 0);
    world_run(o.world, 10 * SECOND_MS);
    assert_moved(&o, "open", "drained");
    assert_moved(&o, "timed", "drained");
    assert_int_equal(audited(&o, false).broken, 2);
}

SCENARIO(a_moved_job_that_may_not_wait_says_why_it_did_not_run_again)
{
    struct office o = office_of(state);
    settle_world(o.world);
    struct job hasty = job_of("hasty", "sleep 9999000");
    hasty.wait_ms = 0;
    start(&o, hasty);
    start(&o, job_of("patient", "sleep 9999000"));
    assert_done(drain(&o, 0, SECOND_MS));
    world_run(o.world, MINUTE_MS);
    assert_queued(o.site, "patient");
    const struct job *seen = job_seen(o.site, "hasty")->jobs.rows;
    assert_int_equal(seen->state, JOB_FAILED);
    assert_int_equal(seen->ending.cause, CAUSE_MOVED);
    assert_contains(seen->ending.note, "drained; its --wait ran out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_pause_freezes_at_once_outlives_restarts_and_tells_why),
        scenario(a_pause_for_a_time_ends_then_even_across_a_reboot),
        scenario(a_lasting_pause_moves_first_the_job_that_loses_least),
        scenario(the_owner_can_have_jobs_moved_now_and_one_that_resists_freezing_is),
        scenario(a_job_whose_time_went_on_a_pause_gets_another_round),
        scenario(shadow_quotes_count_paused_time_as_missed),
        scenario(the_console_and_the_battery_freeze_jobs_unless_the_config_says_not),
        scenario(quotes_learn_when_the_owner_is_at_the_console),
        scenario(only_sustained_pressure_freezes_and_a_job_that_keeps_causing_it_is_moved),
        scenario(pressure_on_memory_that_freezing_does_not_end_moves_the_largest_job),
        scenario(a_job_that_is_starved_is_moved_and_one_that_sleeps_is_not),
        scenario(a_job_gives_up_a_gpu_that_the_owner_goes_on_using),
        scenario(nothing_is_quoted_or_renewed_past_the_opening_hours),
        scenario(a_job_whose_hours_end_while_its_agent_is_down_is_queued_again),
        scenario(a_drain_at_a_time_grants_what_ends_by_then_and_keeps_its_promises),
        scenario(a_drain_holds_after_a_reboot_with_the_clock_set_back),
        scenario(a_job_that_a_drain_ends_while_its_agent_is_down_is_moved_too),
        scenario(a_deadline_empties_the_host_and_the_audit_counts_what_it_broke),
        scenario(a_moved_job_that_may_not_wait_says_why_it_did_not_run_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
