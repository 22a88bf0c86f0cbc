/* A scheduler that has lost records takes over or ends what still runs, and runs nothing twice. */
#include "tests/support/jobs.h"
#include "tests/support/services.h"

#define WEB "command: [" SERVE "]\ncpu: 1\n"

struct setup {
    struct world *w;
    struct site site;
    struct machine *host;
};

static struct setup set_up(struct world *w)
{
    struct setup s = {w, add_site(w, "a")};
    s.host = add_worker(s.site, "n1", 16);
    settle_world(w);
    return s;
}

/* Restarts the scheduler without the records whose keys start so. */
static void lose(const struct setup *s, const char *prefix)
{
    struct machine *m = s->site.scheduler;
    world_run(s->w, SECOND_MS);
    machine_kill(m);
    size_t before = m->disk.n, cursor = 0;
    for (struct buf *value; (value = map_next(&m->disk, &cursor));) {
        if (strncmp(value->data, prefix, strlen(prefix)) != 0)
            continue;
        map_remove(&m->disk, value->data);
        buf_free(value);
        free(value);
        cursor = 0;
    }
    assert_true(m->disk.n < before);
    struct buf *marker = alloc_array(1, sizeof *marker);
    buf_append(marker, "quarantine", sizeof "quarantine");
    wire_encode_record(&(struct record){.quarantine = &(struct quarantine){0}}, marker);
    map_put(&m->disk, "quarantine", marker);
    settle_world(s->w);
}

SCENARIO(a_job_whose_record_is_lost_runs_to_its_end)
{
    struct setup s = set_up(*state);
    assert_done(submit(s.site, job_of("j", "sleep 7200000 exit 3")));
    lose(&s, "job/");
    assert_running(s.site, "j");
    world_run(s.w, 2 * HOUR_MS);
    assert_job(s.site, "j", JOB_FAILED, CAUSE_OWN, 3);
    assert_contains(output_of(s.site, "j"), "OGIVE_JOB_ID=j");
    assert_int_equal(s.host->processes.n, 1);
}

SCENARIO(an_array_whose_record_is_lost_does_not_pass_for_done)
{
    struct setup s = set_up(*state);
    struct job array = job_of("j", "sleep 60000");
    array.first_index = 10;
    array.array = 5;
    array.request.demand.amounts.of[RESOURCE_CPU] = 7000;
    assert_done(submit(s.site, array));
    lose(&s, "job/");
    world_run(s.w, 5 * MINUTE_MS);
    assert_job(s.site, "j", JOB_FAILED, CAUSE_LOST, 125);
    assert_int_equal(job_seen(s.site, "j")->jobs.rows->tasks[JOB_DONE], 2);
    assert_int_equal(job_seen(s.site, "j")->jobs.rows->tasks[JOB_FAILED], 3);
    assert_int_equal(s.host->processes.n, 2);
}

SCENARIO(an_array_of_which_only_the_keys_are_left_does_not_pass_for_done)
{
    struct setup s = set_up(*state);
    struct job array = job_of("j", "sleep 60000");
    array.array = 3;
    array.request.demand.amounts.of[RESOURCE_CPU] = 9000;
    assert_done(submit(s.site, array));
    world_run(s.w, SECOND_MS);
    machine_kill(s.site.scheduler);
    machine_lose_record(s.site.scheduler, "job/u@org/j");
    machine_lose_record(s.site.scheduler, "run/u@org/j/0/0/0");
    settle_world(s.w);
    world_run(s.w, 5 * MINUTE_MS);
    assert_job(s.site, "j", JOB_FAILED, CAUSE_LOST, 125);
    assert_int_equal(job_seen(s.site, "j")->jobs.rows->tasks[JOB_DONE], 1);
    assert_int_equal(job_seen(s.site, "j")->jobs.rows->tasks[JOB_FAILED], 2);
}

SCENARIO(a_new_job_does_not_take_the_ending_of_a_lost_one_with_its_id)
{
    struct setup s = set_up(*state);
    struct job old = job_of("j", "sleep 1000 exit 1");
    old.retries = 1;
    assert_done(submit(s.site, old));
    /* Its lease keeps the scheduler asking until the host is back. */
    assert_done(submit(s.site, job_of("other", "sleep 600000")));
    world_run(s.w, 10 * SECOND_MS);
    add_worker(s.site, "n2", 16);
    machine_freeze(s.host, 50 * SECOND_MS);
    world_run(s.w, 20 * SECOND_MS);
    lose(&s, "");
    assert_done(submit(s.site, job_of("j", "sleep 600000")));
    world_run(s.w, 3 * MINUTE_MS);
    assert_running(s.site, "j");
    world_run(s.w, 10 * MINUTE_MS);
    assert_job(s.site, "j", JOB_DONE, CAUSE_OWN, 0);
}

SCENARIO(tasks_whose_runs_are_forgotten_are_not_started_again)
{
    struct setup s = set_up(*state);
    struct job array = job_of("j", "sleep 60000");
    array.array = 6;
    array.request.demand.amounts.of[RESOURCE_CPU] = 7000;
    assert_done(submit(s.site, array));
    world_run(s.w, 90 * SECOND_MS); /* Two are done, two run, and two wait. */
    lose(&s, "run/");
    world_run(s.w, 3 * MINUTE_MS);
    assert_succeeded(s.site, "j");
    assert_int_equal(s.host->processes.n, 6);
    assert_null(map_get(&s.site.scheduler->disk, "quarantine"));
}

SCENARIO(while_a_host_is_silent_a_task_waits_until_its_lease_must_have_ended)
{
    struct setup s = set_up(*state);
    assert_done(submit(s.site, job_for(job_of("j", "sleep 9999999"), 10 * MINUTE_MS)));
    world_run(s.w, SECOND_MS);
    machine_kill(s.host);
    struct machine *other = add_worker(s.site, "n2", 16);
    machine_start(other);
    world_cut(s.w, s.host, s.site.gateway, true);
    lose(&s, "run/");
    world_run(s.w, 9 * MINUTE_MS);
    assert_int_equal(other->processes.n, 0);
    assert_contains(job_seen(s.site, "j")->jobs.rows->ending.note, "asking hosts");
    world_run(s.w, 3 * MINUTE_MS);
    assert_int_equal(other->processes.n, 1);
}

SCENARIO(a_task_whose_run_its_host_has_lost_too_is_not_started_again)
{
    struct setup s = set_up(*state);
    assert_done(submit(s.site, job_of("j", "sleep 100")));
    world_run(s.w, SECOND_MS);
    machine_kill(s.host);
    s.host->disk_damaged = true;
    struct machine *other = add_worker(s.site, "n2", 16);
    machine_kill(s.site.scheduler);
    machine_lose_record(s.site.scheduler, "run/u@org/j/0/0/0");
    machine_start(s.site.scheduler);
    world_run(s.w, 100);
    machine_kill(s.site.scheduler); /* The next start is not told of the damage. */
    settle_world(s.w);
    world_run(s.w, 2 * MINUTE_MS);
    assert_job(s.site, "j", JOB_FAILED, CAUSE_LOST, 125);
    assert_int_equal(other->processes.n, 0);
    assert_null(map_get(&s.site.scheduler->disk, "run/u@org/j/0/0/0"));
}

SCENARIO(a_job_with_a_rank_that_nobody_remembers_does_not_pass_for_done)
{
    struct setup s = set_up(*state);
    struct machine *other = add_worker(s.site, "n2", 16);
    settle_world(s.w);
    struct job job = job_of("j", "sleep 20000");
    job.request.count = 2;
    assert_done(submit(s.site, job));
    world_run(s.w, SECOND_MS);
    machine_power_off(other);
    other->disk_damaged = true;
    lose(&s, "run/");
    world_run(s.w, 2 * MINUTE_MS);
    assert_job(s.site, "j", JOB_FAILED, CAUSE_LOST, 125);
}

SCENARIO(with_nothing_left_it_takes_over_its_own_runs_and_not_a_standbys)
{
    struct setup s = set_up(*state);
    struct site standby = {world_add(s.w, ROLE_SCHEDULER, "a", "standby"), s.site.gateway};
    world_connect(s.site.gateway, standby.scheduler);
    machine_reload(s.site.gateway);
    settle_world(s.w);
    assert_done(submit(s.site, job_of("own", "sleep 9999999")));
    assert_done(submit(standby, job_of("theirs", "sleep 9999999")));
    assert_done(apply(s.site, WEB));
    assert_done(lease(s.site, "plain", cores(1)));
    world_run(s.w, 10 * SECOND_MS);
    machine_kill(s.site.scheduler);
    s.site.scheduler->disk_damaged = true;
    settle_world(s.w);
    world_run(s.w, 30 * SECOND_MS);
    assert_running(s.site, "own");
    assert_outcome(job_seen(s.site, "theirs"), OUTCOME_INVALID);
    assert_done(cancel(s.site, "own", 0));
    world_run(s.w, 10 * SECOND_MS);
    assert_job(s.site, "own", JOB_CANCELLED, CAUSE_CANCELLED, 143);
    assert_int_equal(running_on(s.w, NULL).n, 1);
    assert_running(standby, "theirs");
    assert_int_equal(count_leases(s.site), 2);
}

SCENARIO(the_replicas_of_a_lost_service_are_stopped_and_unpublished)
{
    struct setup s = set_up(*state);
    assert_done(apply(s.site, WEB));
    world_run(s.w, 10 * SECOND_MS);
    assert_int_equal(endpoints_of(s.site), 1);
    lose(&s, "service/");
    assert_int_equal(running_on(s.w, NULL).n, 0);
    assert_int_equal(endpoints_of(s.site), 0);
}

SCENARIO(a_replica_whose_record_is_lost_is_replaced)
{
    struct setup s = set_up(*state);
    assert_done(apply(s.site, WEB));
    world_run(s.w, 10 * SECOND_MS);
    lose(&s, "job/");
    world_run(s.w, 30 * SECOND_MS);
    assert_web(s.site, SERVICE_READY, 1);
    assert_int_equal(running_on(s.w, NULL).n, 1);
}

SCENARIO(a_batch_that_lost_its_steps_starts_nothing_without_them)
{
    struct setup s = set_up(*state);
    const struct bytes word = {(const uint8_t *)"60000", 5};
    const struct step steps[] = {{&word, 1, {"a", "n1"}, 0, 0, 1, 1}, {&word, 1, {"a", "n1"}, 0, 1, 1, 1}};
    struct job batch = job_of("b", "sleep");
    batch.array = LENGTH(steps);
    batch.steps_digest = 1;
    struct step_page page = {ticket_named("b"), 0, steps, LENGTH(steps)};
    assert_done(ask(
        s.site,
        (struct query){.op = OP_SUBMIT, .submit.job = &batch, .ticket = &page.job, .submit.steps = &page}));
    lose(&s, "steps/");
    world_run(s.w, 3 * MINUTE_MS);
    assert_job(s.site, "b", JOB_FAILED, CAUSE_LOST, 125);
    assert_int_equal(job_seen(s.site, "b")->jobs.rows->tasks[JOB_DONE], 1);
    assert_int_equal(s.host->processes.n, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_job_whose_record_is_lost_runs_to_its_end),
        scenario(an_array_whose_record_is_lost_does_not_pass_for_done),
        scenario(an_array_of_which_only_the_keys_are_left_does_not_pass_for_done),
        scenario(a_new_job_does_not_take_the_ending_of_a_lost_one_with_its_id),
        scenario(tasks_whose_runs_are_forgotten_are_not_started_again),
        scenario(while_a_host_is_silent_a_task_waits_until_its_lease_must_have_ended),
        scenario(a_task_whose_run_its_host_has_lost_too_is_not_started_again),
        scenario(a_job_with_a_rank_that_nobody_remembers_does_not_pass_for_done),
        scenario(with_nothing_left_it_takes_over_its_own_runs_and_not_a_standbys),
        scenario(the_replicas_of_a_lost_service_are_stopped_and_unpublished),
        scenario(a_replica_whose_record_is_lost_is_replaced),
        scenario(a_batch_that_lost_its_steps_starts_nothing_without_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
