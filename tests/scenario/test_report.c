/* Who used what: hosts count it, and their sites' schedulers keep it. */
#include "common/api/catalog/report.h"
#include "tests/support/jobs.h"

#define TODAY ((uint32_t)(WORLD_EPOCH_MS / DAY_MS))

static struct use_report report_for(struct site via, struct identity user, struct cpu_use_query asked)
{
    const struct answer *a = ask_as(via, user, (struct query){.op = OP_CPU_USE, .cpu_use = asked});
    assert_done(a);
    struct reply r = {.cpu_uses = {(struct cpu_use *)a->usage.cpu_uses, a->usage.n_cpu_uses}};
    return report_make(&r, asked);
}

static struct cpu_use total_of(struct site via, uint32_t first_day, uint32_t last_day)
{
    SCOPED(report_free)
    struct use_report r =
        report_for(via, person(ROLE_USER, "u"), (struct cpu_use_query){first_day, last_day});
    return r.total;
}

#define assert_hours(core_ms, hours) \
    assert_in_range(core_ms, ((hours)-0.02) * HOUR_MS, ((hours) + 0.02) * HOUR_MS)

static struct machine *add_desk(struct site site)
{
    struct machine *desk = add_worker(site, "desk", 4);
    desk->agent.sample_ms = 20 * SECOND_MS;
    return desk;
}

SCENARIO(an_evicted_run_is_wasted_and_a_restart_counts_nothing_twice)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *desk = add_desk(a);
    settle_world(w);
    assert_done(submit(a, job_of("long", "burn 1000 sleep 7200000")));
    world_run(w, 30 * MINUTE_MS);
    machine_kill(desk);
    machine_start(desk);
    world_run(w, 30 * MINUTE_MS);
    assert_done(ask_as(
        a, person(ROLE_ADMIN, "root"),
        (struct query){.op = OP_DRAIN, .site = "a", .host = "desk", .drain.deadline_in_ms = SECOND_MS}));
    world_run(w, 20 * SECOND_MS);
    struct cpu_use all = total_of(a, TODAY, TODAY);
    assert_int_equal(all.jobs, 1);
    assert_hours(all.leased_ms, 1);
    assert_in_range(all.cpu_ms, 0.7 * HOUR_MS, HOUR_MS);
    assert_int_equal(all.wasted_ms, all.cpu_ms);
}

SCENARIO(a_scheduler_that_was_down_catches_up_and_two_gateways_count_once)
{
    struct world *w = *state;
    struct site a = add_site(w, "a");
    add_desk(a);
    world_connect(world_add(w, ROLE_GATEWAY, "a", "standby"), a.scheduler);
    settle_world(w);
    machine_kill(a.scheduler);
    world_run(w, DAY_MS + HOUR_MS);
    machine_start(a.scheduler);
    world_run(w, 8 * HOUR_MS + 20 * MINUTE_MS);
    assert_hours(total_of(a, TODAY, TODAY).total_ms, 4 * 24);
    assert_true(total_of(a, TODAY + 1, TODAY + 1).idle_ms > 32 * HOUR_MS);
}

SCENARIO(a_site_that_only_watches_is_told_what_it_could_have_promised)
{
    static const double half = 0.5;
    struct world *w = *state;
    struct site a = add_site(w, "a");
    struct machine *desk = add_host(a, "desk", 4);
    desk->agent.sample_ms = 20 * SECOND_MS;
    desk->plan.load = steady_load;
    desk->plan.context = &half;
    settle_world(w);
    world_run(w, 2 * HOUR_MS);
    struct cpu_use all = total_of(a, TODAY, TODAY);
    assert_int_equal(all.cpu_ms, 0);
    assert_in_range(all.idle_ms, 200 * MINUTE_MS, 242 * MINUTE_MS);
    assert_in_range(all.promisable_ms, all.idle_ms * 9 / 10, all.idle_ms - 1);
}

SCENARIO(only_the_hosts_admins_see_other_sites_users_by_name)
{
    struct world *w = *state;
    struct site a = add_site(w, "a"), b = add_site(w, "b");
    add_desk(a);
    world_connect(b.scheduler, a.scheduler);
    settle_world(w);
    assert_done(submit(b, job_of("short", "burn 1000 sleep 60000")));
    world_run(w, 2 * MINUTE_MS);
    const struct {
        struct site via;
        struct identity user;
        const char *sees;
    } cases[] = {{b, person(ROLE_USER, "v"), "u@org"},
                 {a, identity_of(ROLE_ADMIN, "a", "root"), "u@org"},
                 {a, identity_of(ROLE_USER, "a", "ann"), OTHER_USERS},
                 {b, identity_of(ROLE_ADMIN, "b", "root"), OTHER_USERS}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        SCOPED(report_free)
        struct use_report r =
            report_for(cases[i].via, cases[i].user, (struct cpu_use_query){TODAY, TODAY, .everyones = true});
        assert_int_equal(r.rows.n, 1);
        assert_string_equal(r.rows.items->owner, cases[i].sees);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(an_evicted_run_is_wasted_and_a_restart_counts_nothing_twice),
        scenario(a_scheduler_that_was_down_catches_up_and_two_gateways_count_once),
        scenario(a_site_that_only_watches_is_told_what_it_could_have_promised),
        scenario(only_the_hosts_admins_see_other_sites_users_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
