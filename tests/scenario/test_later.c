/* Leases and jobs that start later, offers of a later start, and the calendar. */
#include "common/daemon/node/health.h"
#include "tests/support/jobs.h"

struct office {
    struct world *world;
    struct site site;
    struct machine *desk;
};

/* The owner works from the start of the world for eight hours of each day. */
static double office_load(const void *context, enum resource r, int64_t at_ms)
{
    (void)context;
    return r == RESOURCE_CPU && (at_ms + 100 * DAY_MS + HOUR_MS) % DAY_MS < 9 * HOUR_MS ? 0.9 : 0.02;
}

static struct machine *add_desk(struct site site, const char *name, load_fn *load)
{
    struct machine *m = add_worker(site, name, 16);
    m->agent.sample_ms = 10 * SECOND_MS;
    m->plan.load = load;
    m->plan.history_ms = load ? 21 * DAY_MS : 3 * DAY_MS;
    return m;
}

static struct office office_of(void **state, load_fn *load)
{
    struct office o = {.world = *state, .site = add_site(*state, "a")};
    o.desk = add_desk(o.site, "desk", load);
    return o;
}

static struct office idle_office(void **state)
{
    struct office o = office_of(state, NULL);
    settle_world(o.world);
    return o;
}

static struct request later(double amount, int64_t lead_ms, int64_t duration_ms)
{
    struct request r = cores(amount);
    r.demand.lead_ms = lead_ms;
    r.demand.duration_ms = duration_ms;
    return r;
}

static struct job job_later(struct job job, double amount, int64_t lead_ms)
{
    job.request.demand.amounts.of[RESOURCE_CPU] = (uint64_t)(1000 * amount);
    job.request.demand.lead_ms = lead_ms;
    return job;
}

static struct lease seen(struct site via, const char *id)
{
    struct ticket ticket = ticket_named(id);
    const struct answer *a =
        ask(via, (struct query){.op = OP_LEASES, .ticket = &ticket, .leases.with_inactive = true});
    require(a->leases.n_rows == 1, "%s has %zu rows", id, a->leases.n_rows);
    return a->leases.rows[0];
}

static uint32_t judged_leases(struct site via)
{
    const struct answer *a = ask(via, (struct query){.op = OP_AUDIT});
    uint32_t count = 0;
    for (const struct audit *row = a->audit.rows; row != a->audit.rows + a->audit.n_rows; row++)
        for (const struct tally *t = row->tallies; t != row->tallies + row->n_tallies; t++)
            count += t->shadow ? 0 : t->kept + t->broken + t->unknown;
    return count;
}

static void drain(struct site via, const char *host, int64_t starts_in_ms)
{
    struct query q = {.op = OP_DRAIN, .site = "a", .drain.starts_in_ms = starts_in_ms};
    TEXT_COPY(q.host, host);
    assert_done(ask_as(via, person(ROLE_ADMIN, "root"), q));
}

SCENARIO(tonight_is_booked_once_and_does_not_block_this_morning)
{
    struct office o = idle_office(state);
    assert_done(lease(o.site, "night", later(12, 10 * HOUR_MS, 4 * HOUR_MS)));
    assert_refused(lease(o.site, "twice", later(12, 12 * HOUR_MS, 4 * HOUR_MS)), "cpu");
    assert_refused(lease(o.site, "into", later(12, 0, 11 * HOUR_MS)), "cpu");
    assert_refused(lease(o.site, "around", later(12, 9 * HOUR_MS, 6 * HOUR_MS)), "cpu");
    assert_done(lease(o.site, "after", later(12, 14 * HOUR_MS - SECOND_MS, HOUR_MS)));
    assert_done(lease(o.site, "morning", later(12, 0, 4 * HOUR_MS)));
    assert_done(lease(o.site, "beside", later(2, 0, 16 * HOUR_MS)));
    assert_int_equal(host_seen(o.site, "desk").headroom.held.of[RESOURCE_CPU], 14000);
    assert_refused(renew(o.site, "morning", (struct demand){.duration_ms = 11 * HOUR_MS}), "cpu");
    assert_outcome(renew(o.site, "night", (struct demand){.duration_ms = HOUR_MS}), OUTCOME_REFUSED);
    assert_outcome(match(o.site, later(1, 8 * DAY_MS, HOUR_MS)), OUTCOME_INVALID);

    assert_done(release(o.site, "night"));
    assert_int_equal(judged_leases(o.site), 0);
    assert_done(lease(o.site, "again", later(12, 10 * HOUR_MS, 3 * HOUR_MS)));
}

SCENARIO(a_gpu_is_booked_for_its_time_only)
{
    struct office o = office_of(state, NULL);
    o.desk->agent.inventory.gpus = 1;
    o.desk->agent.gpus.offered = 1;
    settle_world(o.world);
    struct request now = later(1, 0, HOUR_MS), night = later(1, 10 * HOUR_MS, HOUR_MS);
    now.demand.gpus = night.demand.gpus = 1;
    assert_done(lease(o.site, "now", now));
    assert_int_equal(lease(o.site, "night", night)->placement.places[0].gpu_mask, 1);
    assert_refused(lease(o.site, "twice", night), "gpu");
}

SCENARIO(a_booking_keeps_its_time_across_a_reboot_and_is_judged_only_then)
{
    struct office o = idle_office(state);
    assert_done(lease(o.site, "night", later(12, HOUR_MS, 20 * MINUTE_MS)));
    int64_t starts_ms = o.world->now_ms + HOUR_MS;
    machine_power_off(o.desk);
    machine_kill(o.site.gateway);
    world_run(o.world, 20 * MINUTE_MS);
    settle_world(o.world);
    assert_near((double)seen(o.site, "night").demand.lead_ms, (double)(starts_ms - o.world->now_ms), 2000);
    assert_refused(match(o.site, later(12, starts_ms - o.world->now_ms, HOUR_MS)), "cpu");
    world_run(o.world, starts_ms - o.world->now_ms + SECOND_MS);
    assert_int_equal(seen(o.site, "night").demand.lead_ms, 0);
    assert_int_equal(host_seen(o.site, "desk").headroom.held.of[RESOURCE_CPU], 12000);
    world_run(o.world, 20 * MINUTE_MS);
    struct lease ended = seen(o.site, "night");
    assert_int_equal(ended.state, LEASE_EXPIRED);
    assert_int_equal(ended.verdict, VERDICT_KEPT);
    assert_near(ended.delivered, 1, 0);
}

SCENARIO(a_site_that_is_busy_now_is_found_for_tonight_and_a_refusal_says_when)
{
    struct site home = add_site(*state, "home");
    add_host(home, "small", 2);
    struct office o = office_of(state, office_load);
    world_connect(home.scheduler, o.site.scheduler);
    settle_world(o.world);
    const struct answer *a = match(home, later(12, 0, 4 * HOUR_MS));
    assert_outcome(a, OUTCOME_REFUSED);
    assert_int_equal(a->placement.n_laters, 1);
    struct later offered = a->placement.laters[0];
    assert_string_equal(offered.site, "a");
    assert_in_range(offered.lead_ms, 7 * HOUR_MS, 10 * HOUR_MS);
    assert_refused(match(home, later(12, 2 * HOUR_MS, 4 * HOUR_MS)), "cpu");
    assert_placed(lease(home, "night", later(12, offered.lead_ms, 4 * HOUR_MS)), "desk");
    /* The night is long enough for a second one, and the day still has room for a small lease. */
    a = match(home, later(12, 0, 4 * HOUR_MS));
    assert_near((double)a->placement.laters[0].lead_ms, (double)(offered.lead_ms + 4 * HOUR_MS), 5000);
    assert_done(match(o.site, later(0.5, 0, 14 * HOUR_MS)));
    assert_int_equal(match(home, later(17, 0, HOUR_MS))->placement.n_laters, 0);
}

SCENARIO(an_offer_for_several_hosts_is_a_time_at_which_all_have_room)
{
    struct office o = idle_office(state);
    assert_done(lease(o.site, "first", later(12, 0, HOUR_MS)));
    add_desk(o.site, "other", NULL);
    settle_world(o.world);
    assert_placed(lease(o.site, "second", later(12, 0, 3 * HOUR_MS)), "other");
    struct request both = later(12, 0, HOUR_MS);
    both.count = 2;
    const struct answer *a = match(o.site, both);
    assert_int_equal(a->placement.n_laters, 1);
    both.demand.lead_ms = a->placement.laters[0].lead_ms;
    assert_near((double)both.demand.lead_ms, 3 * HOUR_MS, 5000);
    assert_done(lease(o.site, "both", both));
}

SCENARIO(a_quota_limits_what_is_held_at_one_time)
{
    struct office o = office_of(state, NULL);
    static const struct quota four = {.who = "*@*",
                                      .amounts = {{4000, UINT64_MAX, UINT64_MAX, UINT64_MAX}},
                                      .gpus = UINT32_MAX,
                                      .leases = UINT32_MAX};
    o.site.gateway->gateway.quotas = &four;
    o.site.gateway->gateway.n_quotas = 1;
    settle_world(o.world);
    assert_done(lease(o.site, "night", later(4, 10 * HOUR_MS, HOUR_MS)));
    assert_done(lease(o.site, "noon", later(4, 5 * HOUR_MS, HOUR_MS)));
    assert_done(lease(o.site, "now", later(4, 0, HOUR_MS)));
    assert_refused(lease(o.site, "more", later(1, 9 * HOUR_MS, 2 * HOUR_MS)), "quota");
    assert_refused(renew(o.site, "now", (struct demand){.duration_ms = 6 * HOUR_MS}), "quota");
    assert_done(renew(o.site, "now", (struct demand){.duration_ms = 2 * HOUR_MS}));
    /* A gateway that restarts while the host is away still knows when its leases are. */
    machine_kill(o.desk);
    machine_kill(o.site.gateway);
    machine_start(o.site.gateway);
    machine_start(add_desk(o.site, "other", NULL));
    world_run(o.world, 30 * SECOND_MS);
    assert_refused(lease(o.site, "more", later(1, 9 * HOUR_MS, 2 * HOUR_MS)), "quota");
    assert_done(lease(o.site, "between", later(4, 7 * HOUR_MS, HOUR_MS)));
}

SCENARIO(one_booking_cannot_pass_a_quota_by_way_of_two_gateways)
{
    static const struct quota four = {.who = "*@*",
                                      .amounts = {{4000, UINT64_MAX, UINT64_MAX, UINT64_MAX}},
                                      .gpus = UINT32_MAX,
                                      .leases = UINT32_MAX};
    struct office o = office_of(state, NULL);
    struct machine *other = world_add(o.world, ROLE_GATEWAY, "a", "other");
    world_connect(other, o.site.scheduler);
    add_desk((struct site){o.site.scheduler, other}, "far", NULL);
    o.site.gateway->gateway.quotas = other->gateway.quotas = &four;
    o.site.gateway->gateway.n_quotas = other->gateway.n_quotas = 1;
    settle_world(o.world);
    struct request both = later(3, 10 * HOUR_MS, HOUR_MS);
    both.count = 2;
    assert_refused(lease(o.site, "large", both), "quota");
    both.demand.amounts.of[RESOURCE_CPU] = 1000;
    assert_done(lease(o.site, "small", both));
}

SCENARIO(bookings_keep_within_opening_hours_and_a_drain_puts_them_in_doubt)
{
    struct office o = office_of(state, NULL);
    machine_start(o.desk);
    int64_t day_ms = node_wall_ms(o.desk->node) % DAY_MS / MINUTE_MS * MINUTE_MS;
    o.desk->plan.opens_ms = (day_ms + 10 * HOUR_MS) % DAY_MS;
    o.desk->plan.closes_ms = (day_ms + 20 * HOUR_MS) % DAY_MS;
    settle_world(o.world);
    world_run(o.world, 20 * SECOND_MS);
    const struct answer *a = match(o.site, later(4, 0, HOUR_MS));
    assert_refused(a, "off_hours");
    int64_t opens_in_ms = a->placement.laters[0].lead_ms;
    assert_near((double)opens_in_ms, 10 * HOUR_MS, 2 * MINUTE_MS);
    assert_refused(match(o.site, later(4, 5 * HOUR_MS, HOUR_MS)), "off_hours");
    assert_refused(match(o.site, later(4, opens_in_ms + 2 * DAY_MS, 11 * HOUR_MS)), "closing");
    assert_done(lease(o.site, "night", later(4, opens_in_ms + 2 * DAY_MS, 10 * HOUR_MS)));

    drain(o.site, "desk", DAY_MS);
    assert_string_equal(seen(o.site, "night").doubt, "drained");
    assert_refused(match(o.site, later(4, opens_in_ms + DAY_MS, HOUR_MS)), "drained");
    assert_done(match(o.site, later(4, opens_in_ms, HOUR_MS)));
    assert_done(ask_as(o.site, person(ROLE_ADMIN, "root"),
                       (struct query){.op = OP_UNDRAIN, .site = "a", .host = "desk"}));
    assert_string_equal(seen(o.site, "night").doubt, "");
}

SCENARIO(a_holder_is_warned_when_the_host_becomes_busy)
{
    static const double busy = 0.9;
    struct office o = idle_office(state);
    assert_done(lease(o.site, "soon", later(12, 2 * HOUR_MS, HOUR_MS)));
    world_run(o.world, 10 * MINUTE_MS);
    assert_string_equal(seen(o.site, "soon").doubt, "");
    o.desk->plan.load = steady_load;
    o.desk->plan.context = &busy;
    world_run(o.world, 100 * MINUTE_MS);
    assert_string_equal(seen(o.site, "soon").doubt, "cpu");
    world_run(o.world, 71 * MINUTE_MS);
    assert_int_equal(seen(o.site, "soon").verdict, VERDICT_BROKEN);
}

SCENARIO(amounts_that_vary_take_only_their_own_phase)
{
    struct office o = idle_office(state);
    struct request r = later(12, 0, 40 * MINUTE_MS);
    r.demand.phases[0] = (struct demand_phase){20 * MINUTE_MS, {{2000}}};
    r.demand.phases[1] = (struct demand_phase){20 * MINUTE_MS, {{12000}}};
    r.demand.n_phases = 2;
    assert_done(lease(o.site, "early", later(12, 0, 15 * MINUTE_MS)));
    assert_done(lease(o.site, "ramp", r));
    assert_refused(match(o.site, later(6, 25 * MINUTE_MS, 5 * MINUTE_MS)), "cpu");
    assert_int_equal(host_seen(o.site, "desk").headroom.held.of[RESOURCE_CPU], 14000);
    world_run(o.world, 21 * MINUTE_MS);
    assert_int_equal(host_seen(o.site, "desk").headroom.held.of[RESOURCE_CPU], 12000);
    world_run(o.world, 20 * MINUTE_MS);
    assert_int_equal(seen(o.site, "ramp").verdict, VERDICT_KEPT);
}

SCENARIO(a_job_holds_its_lease_ahead_through_restarts_and_starts_on_time)
{
    struct office o = idle_office(state);
    assert_done(
        submit(o.site, job_later(job_for(job_of("night", "sleep 60000"), HOUR_MS), 12, 10 * MINUTE_MS)));
    int64_t starts_ms = o.world->now_ms + 10 * MINUTE_MS;
    world_run(o.world, SECOND_MS);
    assert_queued(o.site, "night");
    assert_int_equal(job_seen(o.site, "night")->jobs.rows->queue_status.reserved_hosts, 1);
    assert_refused(match(o.site, later(12, 0, HOUR_MS)), "cpu");
    assert_done(submit(o.site, job_later(job_for(job_of("short", "sleep 5"), MINUTE_MS), 12, 0)));
    machine_kill(o.site.scheduler);
    machine_kill(o.desk);
    settle_world(o.world);
    world_run(o.world, starts_ms - o.world->now_ms - 2 * SECOND_MS);
    assert_succeeded(o.site, "short");
    assert_queued(o.site, "night");
    assert_int_equal(o.desk->processes.n, 1);
    world_run(o.world, 4 * SECOND_MS);
    assert_running(o.site, "night");
    assert_int_equal(o.desk->processes.n, 2);
    world_run(o.world, 70 * SECOND_MS);
    assert_succeeded(o.site, "night");
    assert_int_equal(job_seen(o.site, "night")->jobs.n_runs, 1);
}

SCENARIO(a_job_is_booked_elsewhere_when_its_host_is_drained_or_silent)
{
    struct office o = idle_office(state);
    assert_done(submit(o.site, job_later(job_of("night", "sleep 5"), 12, 20 * MINUTE_MS)));
    world_run(o.world, SECOND_MS);
    struct machine *second = add_desk(o.site, "second", NULL);
    settle_world(o.world);
    drain(o.site, "desk", 0);
    world_run(o.world, MINUTE_MS);
    assert_string_equal(job_seen(o.site, "night")->jobs.rows->places[0].host, "second");
    struct machine *third = add_desk(o.site, "third", NULL);
    settle_world(o.world);
    machine_kill(second);
    world_run(o.world, 20 * MINUTE_MS);
    assert_succeeded(o.site, "night");
    assert_int_equal(o.desk->processes.n + second->processes.n, 0);
    assert_int_equal(third->processes.n, 1);
}

SCENARIO(tasks_without_room_join_the_queue_at_the_start_and_a_cancel_frees_a_booking)
{
    struct office o = idle_office(state);
    struct job array = job_later(job_for(job_of("array", "sleep 5"), MINUTE_MS), 12, 5 * MINUTE_MS);
    array.array = 3;
    array.wait_ms = MINUTE_MS;
    assert_done(submit(o.site, array));
    assert_done(submit(o.site, job_later(job_of("far", "true"), 12, HOUR_MS)));
    struct job impatient = job_later(job_of("impatient", "true"), 12, HOUR_MS);
    impatient.wait_ms = 0;
    world_run(o.world, SECOND_MS);
    assert_refused(submit(o.site, impatient), "cpu");
    assert_int_equal(count_leases(o.site), 2);
    assert_done(cancel(o.site, "far", 0));
    world_run(o.world, SECOND_MS);
    assert_job(o.site, "far", JOB_CANCELLED, CAUSE_CANCELLED, 125);
    assert_int_equal(count_leases(o.site), 1);
    world_run(o.world, 4 * MINUTE_MS);
    assert_int_equal(o.desk->processes.n, 0);
    world_run(o.world, 2 * MINUTE_MS);
    assert_succeeded(o.site, "array");
}

SCENARIO(a_job_without_an_end_makes_way_for_a_booking)
{
    struct office o = idle_office(state);
    struct request night = later(12, 100 * MINUTE_MS, 10 * MINUTE_MS);
    night.demand.amounts.of[RESOURCE_MEMORY] = 40 * GIB;
    assert_done(lease(o.site, "night", night));
    struct job large = job_of("large", "sleep 99000000");
    large.request.demand.amounts.of[RESOURCE_MEMORY] = 40 * GIB;
    assert_done(submit(o.site, large));
    assert_done(submit(o.site, job_later(job_of("wide", "sleep 99000000"), 10, 0)));
    world_run(o.world, 95 * MINUTE_MS);
    assert_running(o.site, "large");
    world_run(o.world, 6 * MINUTE_MS);
    assert_queued(o.site, "large");
    assert_int_equal(job_seen(o.site, "large")->jobs.runs[0].ending.cause, CAUSE_MOVED);
    /* The other goes on with idle CPU. */
    assert_running(o.site, "wide");
    assert_int_equal(host_seen(o.site, "desk").headroom.held.of[RESOURCE_CPU], 12000);
    world_run(o.world, 11 * MINUTE_MS);
    assert_int_equal(seen(o.site, "night").verdict, VERDICT_KEPT);
    assert_running(o.site, "large");
}

SCENARIO(the_calendar_shows_nights_and_what_is_booked)
{
    struct office o = office_of(state, office_load);
    settle_world(o.world);
    struct request r = later(8, HOUR_MS, HOUR_MS);
    const struct query q = {.op = OP_CALENDAR, .request = &r};
    const struct answer *a = ask(o.site, q);
    assert_int_equal(a->calendar.n_hours, WEEK_HOURS);
    for (size_t day = 0; day < 7; day++) {
        assert_int_equal(a->calendar.hours[24 * day + 3].hosts, 0);
        assert_int_equal(a->calendar.hours[24 * day + 14].hosts, 1);
        assert_in_range(a->calendar.hours[24 * day + 14].cpu, 13000, 16000);
    }
    assert_done(lease(o.site, "night", later(12, 14 * HOUR_MS, HOUR_MS)));
    a = ask(o.site, q);
    for (size_t hour = 13; hour <= 15; hour++) {
        assert_int_equal(a->calendar.hours[hour].booked_cpu, hour == 14 ? 12000 : 0);
        assert_int_equal(a->calendar.hours[hour].hosts, hour != 14);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(tonight_is_booked_once_and_does_not_block_this_morning),
        scenario(a_gpu_is_booked_for_its_time_only),
        scenario(a_booking_keeps_its_time_across_a_reboot_and_is_judged_only_then),
        scenario(a_site_that_is_busy_now_is_found_for_tonight_and_a_refusal_says_when),
        scenario(an_offer_for_several_hosts_is_a_time_at_which_all_have_room),
        scenario(a_quota_limits_what_is_held_at_one_time),
        scenario(one_booking_cannot_pass_a_quota_by_way_of_two_gateways),
        scenario(bookings_keep_within_opening_hours_and_a_drain_puts_them_in_doubt),
        scenario(a_holder_is_warned_when_the_host_becomes_busy),
        scenario(amounts_that_vary_take_only_their_own_phase),
        scenario(a_job_holds_its_lease_ahead_through_restarts_and_starts_on_time),
        scenario(a_job_is_booked_elsewhere_when_its_host_is_drained_or_silent),
        scenario(tasks_without_room_join_the_queue_at_the_start_and_a_cancel_frees_a_booking),
        scenario(a_job_without_an_end_makes_way_for_a_booking),
        scenario(the_calendar_shows_nights_and_what_is_booked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
