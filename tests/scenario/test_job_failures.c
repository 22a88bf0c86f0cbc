/* Jobs through crashes, cuts and full disks. */
#include <signal.h>

#include "tests/support/jobs.h"

struct pair {
    struct site site;
    struct machine *n1, *n2;
};

/* A first job goes to n1. */
static struct pair two_workers(struct world *w)
{
    struct pair p = {.site = add_site(w, "a")};
    p.n1 = add_worker(p.site, "n1", 16);
    p.n2 = add_worker(p.site, "n2", 2);
    p.site.scheduler->scheduler.jobs_lease_ms = 4 * MINUTE_MS;
    settle_world(w);
    return p;
}

TEST(a_stored_job_runs_once_whichever_daemon_is_killed_whenever)
{
    for (int64_t trial = 0; trial < INT64_C(3) * 50; trial++) {
        struct world *w = world_create((uint64_t)trial);
        struct site a = add_site(w, "a");
        struct machine *n1 = add_worker(a, "n1", 4);
        n1->plan.history_ms = 0;
        settle_world(w);
        assert_done(submit(a, job_of("j", "sleep 10 exit 9")));
        world_run(w, trial / 3);
        struct machine *victim = (struct machine *[]){a.scheduler, a.gateway, n1}[trial % 3];
        machine_kill(victim);
        world_run(w, SECOND_MS);
        machine_start(victim);
        world_run(w, 90 * SECOND_MS);
        assert_job(a, "j", JOB_FAILED, CAUSE_OWN, 9);
        assert_int_equal(n1->processes.n, 1);
        assert_int_equal(count_leases(a), 0);
        world_destroy(w);
    }
}

SCENARIO(a_job_goes_on_while_its_scheduler_is_down_and_is_renewed_after)
{
    struct pair p = two_workers(*state);
    assert_done(submit(p.site, job_of("j", "sleep 900000")));
    world_run(*state, MINUTE_MS);
    machine_kill(p.site.scheduler);
    world_run(*state, 170 * SECOND_MS);
    machine_start(p.site.scheduler);
    world_run(*state, 12 * MINUTE_MS);
    assert_succeeded(p.site, "j");
    assert_int_equal(p.n1->processes.n, 1);
}

SCENARIO(a_job_on_a_host_that_is_cut_off_starts_again_only_after_it_has_ended_there)
{
    struct pair p = two_workers(*state);
    struct job job = job_of("j", "stubborn sleep 9000000");
    job.retries = 1;
    assert_done(submit(p.site, job));
    world_run(*state, 130 * SECOND_MS);
    world_cut(*state, p.n1, p.site.gateway, true);
    world_run(*state, MINUTE_MS);
    assert_true(job_seen(p.site, "j")->jobs.runs[0].silent);
    world_run(*state, 5 * MINUTE_MS);
    assert_int_equal(p.n2->processes.n, 1);
    assert_in_range(p.n2->processes.items[0]->started_ms - process_end_ms(p.n1->processes.items[0]), 1,
                    10 * SECOND_MS);
    world_heal(*state);
    world_run(*state, MINUTE_MS);
    assert_running(p.site, "j");
    assert_int_equal(job_seen(p.site, "j")->jobs.n_runs, 2);
}

SCENARIO(a_restarted_scheduler_also_waits_out_the_lease)
{
    struct pair p = two_workers(*state);
    struct job job = job_of("j", "sleep 9000000");
    job.retries = 1;
    assert_done(submit(p.site, job));
    world_run(*state, 10 * MINUTE_MS + 5 * SECOND_MS);
    machine_kill(p.n1);
    machine_kill(p.site.scheduler);
    p.site.scheduler->wall_step_ms = DAY_MS / 2;
    p.site.scheduler->scheduler.jobs_lease_ms = SECOND_MS;
    machine_start(p.site.scheduler);
    world_run(*state, 5 * MINUTE_MS);
    assert_int_equal(p.n2->processes.n, 1);
    assert_true(p.n2->processes.items[0]->started_ms > process_end_ms(p.n1->processes.items[0]));
}

SCENARIO(a_host_that_comes_back_late_corrects_a_job_that_was_given_up)
{
    struct pair p = two_workers(*state);
    assert_done(submit(p.site, job_for(job_of("j", "sleep 5000"), 10 * SECOND_MS)));
    world_run(*state, SECOND_MS);
    machine_kill(p.n1);
    world_run(*state, 40 * SECOND_MS);
    assert_running(p.site, "j");
    world_run(*state, 10 * SECOND_MS);
    assert_job(p.site, "j", JOB_FAILED, CAUSE_LOST, 125);
    machine_kill(p.site.scheduler);
    world_start(*state);
    world_run(*state, 20 * SECOND_MS);
    assert_succeeded(p.site, "j");
}

SCENARIO(a_host_that_lost_its_state_does_not_get_the_job_started_twice_at_once)
{
    struct pair p = two_workers(*state);
    struct job job = job_of("j", "sleep 9000000");
    job.retries = 1;
    assert_done(submit(p.site, job));
    world_run(*state, SECOND_MS);
    machine_kill(p.n1);
    p.n1->disk_damaged = true;
    machine_start(p.n1);
    world_run(*state, 5 * MINUTE_MS);
    assert_int_equal(p.n2->processes.n, 1);
    assert_true(p.n2->processes.items[0]->started_ms > process_end_ms(p.n1->processes.items[0]));
}

SCENARIO(a_cancel_reaches_a_host_that_was_away_across_a_restart)
{
    struct pair p = two_workers(*state);
    assert_done(submit(p.site, job_of("j", "sleep 9000000")));
    world_run(*state, SECOND_MS);
    machine_kill(p.n1);
    assert_done(cancel(p.site, "j", 0));
    machine_kill(p.site.scheduler);
    world_start(*state);
    world_run(*state, 15 * SECOND_MS);
    assert_job(p.site, "j", JOB_CANCELLED, CAUSE_CANCELLED, 143);
}

SCENARIO(a_step_of_the_clock_neither_ends_a_wait_nor_prolongs_it)
{
    struct pair p = two_workers(*state);
    for (int64_t step_ms = -DAY_MS; step_ms <= DAY_MS; step_ms += 2 * DAY_MS) {
        struct job big = job_of(step_ms < 0 ? "back" : "forward", "exit 0");
        big.request.demand.amounts.of[RESOURCE_CPU] = 64000;
        big.wait_ms = MINUTE_MS;
        assert_done(submit(p.site, big));
        machine_kill(p.site.scheduler);
        p.site.scheduler->wall_step_ms += step_ms;
        machine_start(p.site.scheduler);
        world_run(*state, 50 * SECOND_MS);
        assert_queued(p.site, big.id);
        world_run(*state, 20 * SECOND_MS);
        assert_job(p.site, big.id, JOB_FAILED, CAUSE_WAIT_OVER, 125);
    }
}

SCENARIO(a_scheduler_with_a_full_disk_takes_no_job_and_starts_none)
{
    struct pair p = two_workers(*state);
    p.site.scheduler->disk_full = true;
    struct job job = job_of("j", "exit 0");
    job.wait_ms = 0;
    assert_contains(submit(p.site, job)->text, "disk is full");
    assert_contains(submit(p.site, job_of("k", "exit 0"))->text, "disk is full");
    p.site.scheduler->disk_full = false;
    world_run(*state, 10 * SECOND_MS);
    assert_int_equal(
        p.n1->processes.n + p.n2->processes.n + count_leases(p.site) + count_records(p.site.scheduler), 0);
    assert_done(submit(p.site, job));
}

SCENARIO(a_cancel_on_a_full_disk_fails_only_where_a_restart_could_undo_it)
{
    struct pair p = two_workers(*state);
    struct job retried = job_of("retried", "sleep 9000000");
    retried.retries = 1;
    assert_done(submit(p.site, job_of("j", "sleep 9000000")));
    assert_done(submit(p.site, retried));
    world_run(*state, SECOND_MS);
    p.site.scheduler->disk_full = true;
    assert_done(cancel(p.site, "j", 0));
    assert_job(p.site, "j", JOB_CANCELLED, CAUSE_CANCELLED, 143);
    assert_contains(cancel(p.site, "retried", 0)->text, "is being stopped, but may go on");
    machine_kill(p.site.scheduler);
    p.site.scheduler->disk_full = false;
    machine_start(p.site.scheduler);
    world_run(*state, MINUTE_MS);
    assert_int_equal(job_seen(p.site, "j")->jobs.rows->ending.cause, CAUSE_CANCELLED);
    assert_running(p.site, "retried");
}

SCENARIO(a_signal_other_than_an_interrupt_leaves_the_job_open)
{
    struct pair p = two_workers(*state);
    struct job job = job_of("j", "sleep 60000");
    job.retries = 1;
    assert_done(submit(p.site, job));
    world_run(*state, SECOND_MS);
    assert_done(cancel(p.site, "j", SIGUSR1));
    world_run(*state, 2 * MINUTE_MS);
    assert_int_equal(job_seen(p.site, "j")->jobs.runs[0].ending.signal, SIGUSR1);
    assert_succeeded(p.site, "j");
}

SCENARIO(an_attached_job_ends_when_its_client_has_gone)
{
    struct pair p = two_workers(*state);
    struct job job = job_of("j", "sleep 9000000");
    job.invocation.attached = true;
    assert_done(submit(p.site, job));
    world_run(*state, SECOND_MS);
    machine_reset_links(p.site.scheduler);
    world_run(*state, 25 * SECOND_MS);
    assert_job(p.site, "j", JOB_CANCELLED, CAUSE_ABANDONED, 143);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_job_runs_once_whichever_daemon_is_killed_whenever),
        scenario(a_job_goes_on_while_its_scheduler_is_down_and_is_renewed_after),
        scenario(a_job_on_a_host_that_is_cut_off_starts_again_only_after_it_has_ended_there),
        scenario(a_restarted_scheduler_also_waits_out_the_lease),
        scenario(a_host_that_comes_back_late_corrects_a_job_that_was_given_up),
        scenario(a_host_that_lost_its_state_does_not_get_the_job_started_twice_at_once),
        scenario(a_cancel_reaches_a_host_that_was_away_across_a_restart),
        scenario(a_step_of_the_clock_neither_ends_a_wait_nor_prolongs_it),
        scenario(a_scheduler_with_a_full_disk_takes_no_job_and_starts_none),
        scenario(a_cancel_on_a_full_disk_fails_only_where_a_restart_could_undo_it),
        scenario(a_signal_other_than_an_interrupt_leaves_the_job_open),
        scenario(an_attached_job_ends_when_its_client_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
