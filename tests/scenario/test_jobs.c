/* Jobs while all is well: the queue, leases, ranks, arrays, and who may do what. */
#include <signal.h>

#include "common/model/job_words.h"
#include "tests/support/jobs.h"

static struct site one_worker(struct world *w, double cores, struct machine **host)
{
    struct site a = add_site(w, "a");
    *host = add_worker(a, "n1", cores);
    return a;
}

SCENARIO(a_job_runs_once_under_a_lease_of_its_id_and_gives_it_back)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    settle_world(*state);
    assert_done(submit(a, job_of("j", "sleep 5000 exit 3")));
    assert_done(submit(a, job_of("j", "sleep 5000 exit 3")));
    assert_outcome(submit(a, job_of("j", "exit 4")), OUTCOME_INVALID);
    world_run(*state, SECOND_MS);
    assert_running(a, "j");
    assert_string_equal(ask(a, (struct query){.op = OP_LEASES})->leases.rows[0].ticket.id, "j");
    assert_refused(renew(a, "j", (struct demand){0}), "job");
    world_run(*state, 4100);
    assert_job(a, "j", JOB_FAILED, CAUSE_OWN, 3);
    assert_int_equal(count_leases(a), 0);
    assert_int_equal(n1->processes.n, 1);
    assert_contains(output_of(a, "j"), "OGIVE_JOB_ID=j\n");
}

SCENARIO(a_job_goes_only_to_a_host_that_runs_its_users_jobs)
{
    struct site a = add_site(*state, "a");
    add_host(a, "off", 8);
    add_worker(a, "closed", 8)->agent.jobs.allowed.n_shared = 0;
    settle_world(*state);
    struct job job = job_of("j", "exit 0");
    job.wait_ms = 0;
    const struct answer *refusal = submit(a, job);
    assert_refused(refusal, "no_jobs");
    assert_int_equal(reason_count(refusal, "site_not_allowed"), 1);
    assert_int_equal(refusal->placement.n_offers, 0);
    assert_outcome(job_seen(a, "j"), OUTCOME_INVALID);
    struct ticket t = ticket_named("j");
    const struct answer *own = ask_as(a, identity_of(ROLE_USER, "a", "ann"),
                                      (struct query){.op = OP_SUBMIT, .submit.job = &job, .ticket = &t});
    assert_done(own);
    assert_string_equal(own->jobs.rows->places[0].host, "closed");
}

SCENARIO(like_jobs_start_in_order_as_room_comes_free_and_a_big_one_holds_none_up)
{
    struct machine *n1;
    struct site a = one_worker(*state, 1.5, &n1);
    settle_world(*state);
    struct job big = job_of("big", "exit 0");
    big.request.demand.amounts.of[RESOURCE_CPU] = 64000;
    big.wait_ms = 30 * SECOND_MS;
    assert_done(submit(a, big));
    const char *ids[] = {"first", "second", "third", "fourth"};
    for (size_t i = 0; i < LENGTH(ids); i++)
        assert_done(submit(a, job_of(ids[i], "sleep 7000")));
    world_run(*state, 29 * SECOND_MS);
    assert_int_equal(n1->processes.n, LENGTH(ids));
    for (size_t i = 0; i < LENGTH(ids); i++) {
        assert_string_equal(n1->processes.items[i]->job, ids[i]);
        if (i)
            assert_in_range(n1->processes.items[i]->started_ms - process_end_ms(n1->processes.items[i - 1]),
                            0, 100);
    }
    assert_queued(a, "big");
    assert_contains(job_seen(a, "big")->jobs.rows->ending.note, "1 host");
    world_run(*state, 1100);
    assert_job(a, "big", JOB_FAILED, CAUSE_WAIT_OVER, 125);
}

SCENARIO(a_queued_job_starts_when_a_lease_of_someone_else_ends)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    settle_world(*state);
    assert_done(lease(a, "all", cores(3.5)));
    assert_done(submit(a, job_of("j", "exit 0")));
    world_run(*state, MINUTE_MS);
    assert_queued(a, "j");
    assert_done(release(a, "all"));
    world_run(*state, 6 * SECOND_MS);
    assert_succeeded(a, "j");
}

SCENARIO(a_job_with_a_time_ends_with_it_and_one_without_is_renewed)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    a.scheduler->scheduler.jobs_lease_ms = MINUTE_MS;
    settle_world(*state);
    struct job timed = job_for(job_of("timed", "stubborn sleep 999999"), 20 * SECOND_MS);
    timed.retries = 3;
    assert_done(submit(a, timed));
    assert_done(submit(a, job_of("open", "sleep 600000")));
    world_run(*state, 26 * SECOND_MS);
    assert_job(a, "timed", JOB_FAILED, CAUSE_LEASE_ENDED, 137);
    struct query drain = {.op = OP_DRAIN, .site = "a", .host = "n1"};
    assert_done(ask_as(a, person(ROLE_ADMIN, "root"), drain));
    world_run(*state, 9 * MINUTE_MS);
    assert_running(a, "open");
    assert_in_range(ask(a, (struct query){.op = OP_LEASES})->leases.rows[0].left_ms, 40 * SECOND_MS,
                    MINUTE_MS);
    world_run(*state, MINUTE_MS);
    assert_succeeded(a, "open");
    assert_int_equal(n1->processes.n, 2);
}

static double busy_after_a_minute(const void *context, enum resource r, int64_t at_ms)
{
    return at_ms > MINUTE_MS && r == *(const enum resource *)context ? 0.9 : 0;
}

static struct tally leases_audited(struct site via)
{
    const struct audit *audit = ask(via, (struct query){.op = OP_AUDIT})->audit.rows;
    struct tally sum = {0};
    for (size_t i = 0; i < audit->n_tallies; i++)
        if (!audit->tallies[i].shadow)
            tally_merge(&sum, &audit->tallies[i]);
    return sum;
}

SCENARIO(a_renewal_past_the_quote_keeps_the_job_on_idle_cpu_and_counts_as_broken)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    a.scheduler->scheduler.jobs_lease_ms = 2 * MINUTE_MS;
    n1->agent.inventory.slot_s = 60;
    n1->plan.load = busy_after_a_minute;
    n1->plan.context = &(enum resource){RESOURCE_CPU};
    settle_world(*state);
    assert_done(submit(a, job_of("j", "sleep 290000")));
    world_run(*state, 3 * MINUTE_MS);
    assert_int_equal(ask(a, (struct query){.op = OP_LEASES})->leases.rows[0].demand.amounts.of[RESOURCE_CPU],
                     0);
    assert_contains(tell_job(job_seen(a, "j")->jobs.rows).text, "runs on idle CPU");
    world_run(*state, 2 * MINUTE_MS);
    assert_succeeded(a, "j");
    struct tally audited = leases_audited(a);
    assert_int_equal(audited.kept + audited.unknown, 0);
    assert_int_equal(audited.broken, 2); /* A whole term, and the rest. */
}

SCENARIO(a_jobs_own_use_is_left_out_of_history_but_not_offered_twice)
{
    struct machine *n1;
    struct site a = one_worker(*state, 8, &n1);
    n1->plan.live = true;
    settle_world(*state);
    assert_done(submit(a, job_of("j", "burn 3000 sleep 1200000")));
    world_run(*state, 12 * MINUTE_MS);
    assert_int_equal(host_seen(a, "n1").headroom.free.of[RESOURCE_CPU], 5000);
    const struct answer *past = ask(a, (struct query){.op = OP_EXPORT, .site = "a", .host = "n1"});
    const struct track *cpu = past->export.slots[past->export.n_slots - 1].tracks;
    assert_near(cpu->free[cpu->n_free - 1], 8000, 1);
}

/* The host's own work takes all but 3.2 GiB, of which 0.96 is the floor. Returns the ids of those evicted. */
static struct phrase evicted_of(struct world *w, const uint64_t *held, size_t n, uint64_t reserve)
{
    struct machine *n1;
    struct site a = one_worker(w, 8, &n1);
    n1->plan = (struct host_plan){n1->plan.size, busy_after_a_minute, &(enum resource){RESOURCE_MEMORY},
                                  7 * DAY_MS, .live = true};
    n1->agent.reserve.of[RESOURCE_MEMORY] = reserve;
    settle_world(w);
    for (size_t i = 0; i < n; i++) {
        struct job job = job_of(phrase_of("%zu", i).text,
                                phrase_of("hold %llu sleep 600000", (unsigned long long)held[i]).text);
        job.request.demand.amounts.of[RESOURCE_MEMORY] = held[i];
        assert_done(submit(a, job));
        world_run(w, SECOND_MS);
    }
    world_run(w, 2 * MINUTE_MS);
    struct phrase ids = {""};
    for (size_t i = 0; i < n; i++)
        if (job_seen(a, phrase_of("%zu", i).text)->jobs.runs->ending.cause == CAUSE_EVICTED)
            ids = phrase_of("%.100s%zu", ids.text, i);
    return ids;
}

SCENARIO(eviction_spares_a_newer_job_whose_memory_is_not_needed)
{
    assert_string_equal(evicted_of(*state, (uint64_t[]){3 * GIB, 100 * MIB, 216 << 10}, 3, 0).text, "0");
}

SCENARIO(eviction_spares_a_job_that_frees_nothing_even_when_nothing_is_enough)
{
    assert_string_equal(evicted_of(*state, (uint64_t[]){GIB, 216 << 10}, 2, 4 * GIB).text, "0");
}

SCENARIO(a_host_for_one_person_runs_nobody_elses_jobs)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    TEXT_COPY(n1->agent.jobs.only_for, "ann@a");
    settle_world(*state);
    struct job job = job_of("j", "exit 0");
    job.wait_ms = 0;
    assert_refused(submit(a, job), "private");
    struct ticket t = ticket_named("j");
    struct query q = {.op = OP_SUBMIT, .submit.job = &job, .ticket = &t};
    assert_refused(ask_as(a, identity_of(ROLE_ADMIN, "a", "bob"), q), "private");
    assert_done(ask_as(a, identity_of(ROLE_USER, "a", "ann"), q));
}

SCENARIO(memory_pressure_evicts_the_newest_jobs_only_and_the_audit_has_it)
{
    struct machine *n1;
    struct site a = one_worker(*state, 8, &n1);
    n1->plan = (struct host_plan){n1->plan.size, busy_after_a_minute, &(enum resource){RESOURCE_MEMORY},
                                  7 * DAY_MS, .live = true};
    settle_world(*state);
    const char *ids[] = {"old", "middle", "new"};
    for (size_t i = 0; i < LENGTH(ids); i++) {
        struct job job = job_of(ids[i], "hold 1073741824 sleep 600000");
        job.request.demand.amounts.of[RESOURCE_MEMORY] = GIB;
        assert_done(submit(a, job));
        world_run(*state, SECOND_MS);
    }
    world_run(*state, 2 * MINUTE_MS);
    assert_queued(a, "new");
    assert_int_equal(job_seen(a, "new")->jobs.runs->ending.cause, CAUSE_EVICTED);
    assert_int_equal(job_seen(a, "new")->jobs.runs->ending.status, 137);
    assert_running(a, "middle");
    assert_running(a, "old");
    assert_int_equal(leases_audited(a).evicted, 1);
    assert_int_equal(leases_audited(a).broken, 1);

    /* 1.2 GiB is free, of which 0.96 is the floor. */
    struct job next = job_of("next", "exit 0");
    next.request.demand.amounts.of[RESOURCE_MEMORY] = 300 * MIB;
    next.wait_ms = 0;
    assert_refused(submit(a, next), "memory");
}

SCENARIO(ranks_know_each_other_and_one_that_fails_takes_the_rest_along)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    struct machine *n1 = add_worker(a, "n1", 4), *n2 = add_worker(b, "n2", 4);
    world_connect(a.scheduler, b.scheduler);
    settle_world(*state);
    struct job job = job_of("j", "sleep 60000");
    job.request.count = 2;
    assert_done(submit(a, job));
    world_run(*state, SECOND_MS);
    assert_contains(output_of(a, "j"), "OGIVE_HOSTS=n1,n2\n");
    assert_int_equal(process_number(n1->processes.items[0], "OGIVE_RANK"), 0);
    assert_int_equal(process_number(n2->processes.items[0], "OGIVE_RANK"), 1);
    machine_power_off(n2);
    machine_start(n2);
    world_run(*state, 30 * SECOND_MS);
    assert_job(a, "j", JOB_FAILED, CAUSE_LOST, 125);
    assert_string_equal(job_seen(a, "j")->jobs.rows->places[0].host, "n2");
    assert_int_equal(n1->processes.items[0]->ending.cause, CAUSE_SIBLING);
    assert_int_equal(count_leases(a), 0);
}

SCENARIO(an_array_runs_each_index_once_and_outlasts_its_wait_while_it_moves)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    settle_world(*state);
    struct job job = job_of("j", "sleep 1000");
    job.first_index = 10;
    job.array = 250;
    job.wait_ms = 0;
    assert_done(submit(a, job));
    world_run(*state, 100 * SECOND_MS);
    assert_succeeded(a, "j");
    assert_int_equal(job_seen(a, "j")->jobs.n_runs, 250);
    unsigned times[260] = {0};
    VEC_EACH (p, &n1->processes)
        times[process_number(*p, "OGIVE_ARRAY_INDEX")]++;
    for (size_t i = 0; i < LENGTH(times); i++)
        assert_int_equal(times[i], i >= 10);
}

SCENARIO(a_failure_is_retried_as_often_as_was_asked)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    settle_world(*state);
    struct job job = job_of("j", "exit 7");
    job.retries = 2;
    assert_done(submit(a, job));
    world_run(*state, MINUTE_MS);
    assert_job(a, "j", JOB_FAILED, CAUSE_OWN, 7);
    assert_int_equal(n1->processes.n, 3);
    assert_int_equal(process_number(n1->processes.items[2], "OGIVE_ROUND"), 2);
}

SCENARIO(a_cancel_a_signal_or_a_release_ends_it_for_good)
{
    struct machine *n1;
    struct site a = one_worker(*state, 3.5, &n1);
    settle_world(*state);
    const char *ids[] = {"cancelled", "signalled", "released", "queued"};
    for (size_t i = 0; i < LENGTH(ids); i++) {
        struct job job = job_of(ids[i], "sleep 600000");
        job.retries = 5;
        assert_done(submit(a, job));
    }
    world_run(*state, SECOND_MS);
    assert_done(cancel(a, "queued", 0));
    assert_done(cancel(a, "cancelled", 0));
    assert_done(cancel(a, "signalled", SIGINT));
    assert_done(release(a, "released"));
    world_run(*state, MINUTE_MS);
    assert_job(a, "queued", JOB_CANCELLED, CAUSE_CANCELLED, 125);
    assert_job(a, "cancelled", JOB_CANCELLED, CAUSE_CANCELLED, 143);
    assert_job(a, "signalled", JOB_CANCELLED, CAUSE_OWN, 130);
    assert_job(a, "released", JOB_FAILED, CAUSE_RELEASED, 143);
    assert_int_equal(n1->processes.n, 3);
}

SCENARIO(only_its_owner_and_an_admin_see_its_command_read_it_or_cancel_it)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    settle_world(*state);
    struct job job = job_of("j", "sleep 600000");
    job.invocation.environment = &(struct bytes){(const uint8_t *)"KEY=secret", 10};
    job.invocation.n_environment = 1;
    assert_done(submit(a, job));
    world_run(*state, SECOND_MS);
    struct identity other = person(ROLE_USER, "other"), admin = person(ROLE_ADMIN, "root");
    struct query q = {.ticket = &(struct ticket){"j", "u@" WORLD_PEOPLE, .count = 1},
                      .stream.run = job_seen(a, "j")->jobs.runs,
                      .stream.flow = &(struct flow){.most = 0}};
    const struct query cancel = {.op = OP_CANCEL, .ticket = q.ticket};
    const enum op private[] = {OP_READ, OP_FEED, OP_CANCEL};
    for (size_t i = 0; i < LENGTH(private); i++) {
        q.op = private[i];
        assert_outcome(ask_as(a, other, q.op == OP_CANCEL ? cancel : q), OUTCOME_DENIED);
    }
    struct query all = {.op = OP_JOBS, .jobs.everyones = true};
    assert_int_equal(ask_as(a, other, (struct query){.op = OP_JOBS})->jobs.n_rows, 0);
    assert_int_equal(ask_as(a, other, all)->jobs.rows->invocation.n_arguments, 0);
    assert_int_equal(ask_as(a, admin, all)->jobs.rows->invocation.n_arguments, 2);
    assert_int_equal(ask_as(a, admin, all)->jobs.rows->invocation.n_environment, 0);
    struct ticket own = ticket_named("k");
    assert_outcome(ask_as(a, person(ROLE_VIEWER, "v"),
                          (struct query){.op = OP_SUBMIT, .submit.job = &job, .ticket = &own}),
                   OUTCOME_DENIED);
    q.op = OP_FEED;
    assert_outcome(ask_as(a, admin, q), OUTCOME_DENIED);
    q.op = OP_READ;
    assert_true(ask_as(a, admin, q)->stream.flow->out.data.size > 0);
    q = cancel;
    assert_done(ask_as(a, admin, q));
    world_run(*state, SECOND_MS);
    assert_job(a, "j", JOB_CANCELLED, CAUSE_CANCELLED, 143);
}

SCENARIO(old_jobs_are_cleaned_up_at_both_ends)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    n1->agent.jobs.keep_bytes = 600;
    n1->agent.jobs.keep_ms = 10 * MINUTE_MS;
    a.scheduler->scheduler.jobs_keep_ms = 20 * MINUTE_MS;
    settle_world(*state);
    assert_done(submit(a, job_of("old", "exit 0")));
    assert_done(submit(a, job_of("new", "sleep 1000")));
    world_run(*state, 5 * SECOND_MS);
    assert_true(n1->processes.items[0]->removed);
    assert_false(n1->processes.items[1]->removed);
    assert_contains(output_of(a, "old"), "OGIVE_JOB_ID=old");
    world_run(*state, 10 * MINUTE_MS);
    assert_true(n1->processes.items[1]->removed);
    assert_succeeded(a, "old");
    world_run(*state, 11 * MINUTE_MS);
    assert_outcome(job_seen(a, "old"), OUTCOME_INVALID);
    assert_int_equal(count_records(a.scheduler), 0);
}

static void submit_and_cancel_the_largest_array(struct site via, const char *id)
{
    struct job job = job_of(id, "exit 0");
    job.request.demand.amounts.of[RESOURCE_CPU] = 64000;
    job.array = ARRAY_MAX;
    assert_done(submit(via, job));
    assert_done(cancel(via, id, 0));
}

SCENARIO(of_too_many_ended_jobs_those_go_that_ended_first_and_left_nothing)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    settle_world(*state);
    assert_done(submit(a, job_of("long", "sleep 100000")));
    assert_done(submit(a, job_of("short", "exit 0")));
    world_run(*state, SECOND_MS);
    submit_and_cancel_the_largest_array(a, "mistake");
    world_run(*state, 70 * SECOND_MS);
    assert_succeeded(a, "short");
    for (int i = 0; i < 16; i++)
        submit_and_cancel_the_largest_array(a, phrase_of("flood%d", i).text);
    world_run(*state, 2 * MINUTE_MS);
    assert_outcome(job_seen(a, "mistake"), OUTCOME_INVALID);
    assert_done(job_seen(a, "flood15"));
    assert_succeeded(a, "short");
    assert_succeeded(a, "long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_job_runs_once_under_a_lease_of_its_id_and_gives_it_back),
        scenario(a_job_goes_only_to_a_host_that_runs_its_users_jobs),
        scenario(like_jobs_start_in_order_as_room_comes_free_and_a_big_one_holds_none_up),
        scenario(a_queued_job_starts_when_a_lease_of_someone_else_ends),
        scenario(a_job_with_a_time_ends_with_it_and_one_without_is_renewed),
        scenario(a_renewal_past_the_quote_keeps_the_job_on_idle_cpu_and_counts_as_broken),
        scenario(a_jobs_own_use_is_left_out_of_history_but_not_offered_twice),
        scenario(eviction_spares_a_newer_job_whose_memory_is_not_needed),
        scenario(eviction_spares_a_job_that_frees_nothing_even_when_nothing_is_enough),
        scenario(a_host_for_one_person_runs_nobody_elses_jobs),
        scenario(memory_pressure_evicts_the_newest_jobs_only_and_the_audit_has_it),
        scenario(ranks_know_each_other_and_one_that_fails_takes_the_rest_along),
        scenario(an_array_runs_each_index_once_and_outlasts_its_wait_while_it_moves),
        scenario(a_failure_is_retried_as_often_as_was_asked),
        scenario(a_cancel_a_signal_or_a_release_ends_it_for_good),
        scenario(only_its_owner_and_an_admin_see_its_command_read_it_or_cancel_it),
        scenario(old_jobs_are_cleaned_up_at_both_ends),
        scenario(of_too_many_ended_jobs_those_go_that_ended_first_and_left_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
