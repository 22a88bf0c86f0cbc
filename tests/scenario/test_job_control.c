/* Dependencies, limits on an array, and running tasks again. */
#include "common/model/indexes.h"
#include "common/model/job_words.h"
#include "tests/support/jobs.h"

static struct site two_workers(struct world *w, struct machine **n1, struct machine **n2)
{
    struct site a = add_site(w, "a");
    *n1 = add_worker(a, "n1", 8);
    *n2 = add_worker(a, "n2", 4);
    settle_world(w);
    return a;
}

static const struct answer *submit_after(struct site via, const char *id, const char *command,
                                         const char *earlier, bool any_ending)
{
    struct dependency d = {.any_ending = any_ending};
    struct job job = job_of(id, command);
    TEXT_COPY(d.id, earlier);
    job.queue.after = &d;
    job.queue.n_after = 1;
    job.wait_ms = 10 * SECOND_MS;
    return submit(via, job);
}

static const struct answer *requeue(struct site via, const char *id, bool failed)
{
    struct ticket t = ticket_named(id);
    return ask(via, (struct query){.op = OP_REQUEUE, .ticket = &t, .requeue.failed = failed});
}

static struct sentence words_of(struct site via, const char *id)
{
    return tell_job(job_seen(via, id)->jobs.rows);
}

static void restart(struct machine *m)
{
    machine_kill(m);
    settle_world(m->world);
}

SCENARIO(a_job_follows_its_dependencies_across_a_restart_and_its_wait_starts_only_then)
{
    struct machine *n1, *n2;
    struct site a = two_workers(*state, &n1, &n2);
    assert_done(submit(a, job_of("quick", "sleep 1000")));
    assert_done(submit(a, job_of("slow", "sleep 120000")));
    struct job both = job_of("both", "sleep 1");
    both.queue.after = (const struct dependency[]){{"quick"}, {"slow"}};
    both.queue.n_after = 2;
    both.wait_ms = 0;
    assert_done(submit(a, both));
    world_run(*state, 30 * SECOND_MS);
    restart(a.scheduler);
    assert_string_equal(words_of(a, "both").text, "waits for its dependency slow to end");
    world_run(*state, 80 * SECOND_MS);
    assert_queued(a, "both");
    world_run(*state, 10 * SECOND_MS);
    assert_succeeded(a, "both");
    assert_int_equal(submit_after(a, "orphan", "sleep 1", "typo", false)->obstacle, OBSTACLE_UNKNOWN_NAME);
}

SCENARIO(a_failure_ends_the_chain_that_follows_it_and_a_requeue_brings_it_back)
{
    struct machine *n1, *n2;
    struct site a = two_workers(*state, &n1, &n2);
    assert_done(submit(a, job_of("c0", "sleep 100000")));
    for (int i = 1; i <= 200; i++)
        assert_done(
            submit_after(a, phrase_of("c%d", i).text, "sleep 1", phrase_of("c%d", i - 1).text, false));
    assert_done(submit_after(a, "tidy", "sleep 1", "c200", true));
    assert_done(cancel(a, "c0", 0));
    world_run(*state, 10 * SECOND_MS);
    assert_job(a, "c200", JOB_FAILED, CAUSE_DEPENDENCY, 125);
    assert_string_equal(words_of(a, "c1").text, "did not start as a dependency failed: job c0 was cancelled");
    assert_succeeded(a, "tidy");
    assert_done(submit_after(a, "late", "sleep 1", "c1", false));
    assert_job(a, "late", JOB_FAILED, CAUSE_DEPENDENCY, 125);
    assert_int_equal(n1->processes.n + n2->processes.n, 2);

    assert_done(requeue(a, "c0", true));
    assert_done(requeue(a, "c1", true));
    world_run(*state, MINUTE_MS);
    assert_queued(a, "c1");
    world_run(*state, MINUTE_MS);
    assert_succeeded(a, "c1");
}

SCENARIO(a_job_whose_failed_dependency_is_forgotten_cannot_be_requeued)
{
    struct machine *n1, *n2;
    struct site a = two_workers(*state, &n1, &n2);
    a.scheduler->scheduler.jobs_keep_ms = 20 * MINUTE_MS;
    restart(a.scheduler);
    assert_done(submit(a, job_of("first", "sleep 1 exit 3")));
    world_run(*state, 15 * MINUTE_MS);
    assert_done(submit_after(a, "second", "sleep 1", "first", false));
    world_run(*state, 10 * MINUTE_MS);
    assert_contains(requeue(a, "second", true)->text, "it waits for first, which is no longer known");
    world_run(*state, MINUTE_MS);
    assert_job(a, "second", JOB_FAILED, CAUSE_DEPENDENCY, 125);
}

SCENARIO(a_list_of_indexes_runs_so_many_at_once_and_names_those_that_failed)
{
    struct machine *n1, *n2;
    struct site a = two_workers(*state, &n1, &n2);
    SCOPED(arena_free) struct arena arena = {0};
    struct error err;
    struct job job = job_of("j", "sleep 10000 exit 3");
    assert_int_equal(job_parse_indexes("1,3,10-20:5%2", &job, &arena, &err), 0);
    assert_done(submit(a, job));
    world_run(*state, 5 * SECOND_MS);
    assert_string_equal(words_of(a, "j").text, "waits at its limit of 2 tasks at once");
    restart(a.scheduler);
    assert_int_equal(n1->processes.n + n2->processes.n, 4);
    world_run(*state, MINUTE_MS);
    assert_contains(words_of(a, "j").text, "; failed tasks: 1,3,10");
    assert_int_equal(job_seen(a, "j")->jobs.rows->queue_status.n_failed, 5);
    assert_int_equal(job_seen(a, "j")->jobs.rows->queue_status.failed[4], 20);
}

SCENARIO(requeue_runs_the_failed_tasks_again_with_fresh_retries)
{
    struct machine *n1, *n2;
    struct site a = two_workers(*state, &n1, &n2);
    struct job job = job_of("j", "sleep 10000");
    job.array = 12;
    assert_done(submit(a, job));
    world_run(*state, 2 * SECOND_MS);
    machine_power_off(n2);
    settle_world(*state);
    world_run(*state, MINUTE_MS);
    assert_int_equal(job_seen(a, "j")->jobs.rows->tasks[JOB_FAILED], 4);
    assert_done(requeue(a, "j", true));
    restart(a.scheduler);
    world_run(*state, MINUTE_MS);
    assert_succeeded(a, "j");
    assert_int_equal(n1->processes.n + n2->processes.n, 16);

    job = job_of("bad", "exit 1");
    job.retries = 1;
    assert_done(submit(a, job));
    world_run(*state, MINUTE_MS);
    assert_done(requeue(a, "bad", false));
    world_run(*state, MINUTE_MS);
    assert_int_equal(job_seen(a, "bad")->jobs.n_runs, 4);
    assert_job(a, "bad", JOB_FAILED, CAUSE_OWN, 1);
}

SCENARIO(requeue_stops_what_runs_even_on_a_silent_host)
{
    struct machine *n1, *n2;
    struct site a = two_workers(*state, &n1, &n2);
    assert_done(submit(a, job_for(job_of("j", "sleep 100000"), 10 * HOUR_MS)));
    world_run(*state, SECOND_MS);
    assert_done(requeue(a, "j", false));
    world_run(*state, 5 * SECOND_MS);
    assert_int_equal(job_seen(a, "j")->jobs.runs[0].ending.cause, CAUSE_REQUEUED);
    assert_int_equal(n1->processes.n, 2);
    world_cut(*state, n1, a.gateway, true);
    assert_done(requeue(a, "j", false));
    world_run(*state, 3 * MINUTE_MS);
    assert_succeeded(a, "j");
    assert_int_equal(n2->processes.n, 1);
}

SCENARIO(an_idempotent_task_starts_elsewhere_within_minutes_and_only_that_round_counts)
{
    struct machine *n1, *n2;
    struct site a = two_workers(*state, &n1, &n2);
    struct job job = job_for(job_of("safe", "sleep 600000"), 10 * HOUR_MS);
    job.queue.idempotent = true;
    assert_done(submit(a, job));
    assert_done(submit(a, job_for(job_of("plain", "sleep 600000"), 10 * HOUR_MS)));
    world_run(*state, SECOND_MS);
    assert_int_equal(n1->processes.n, 2);
    world_cut(*state, n1, a.gateway, true);
    world_run(*state, 2 * MINUTE_MS);
    assert_int_equal(n2->processes.n, 1);
    assert_string_equal(n2->processes.items[0]->job, "safe");
    world_run(*state, 8 * MINUTE_MS);
    world_heal(*state);
    world_run(*state, 30 * SECOND_MS);
    assert_succeeded(a, "plain");
    assert_running(a, "safe");
    world_run(*state, 2 * MINUTE_MS);
    assert_succeeded(a, "safe");
    assert_string_equal(job_seen(a, "safe")->jobs.rows->places->host, "n2");
}

SCENARIO(the_failed_tasks_of_a_batch_can_be_requeued)
{
    static const struct bytes words[] = {{(const uint8_t *)"0", 1}, {(const uint8_t *)"1", 1}};
    const struct step steps[] = {{&words[0], 1, {"a", "n1"}, 0, 0, 1, 1},
                                 {&words[1], 1, {"a", "n1"}, 0, 1, 1, 1}};
    struct machine *n1, *n2;
    struct site a = two_workers(*state, &n1, &n2);
    struct job job = job_of("b", "exit");
    job.array = job.steps_digest = 2;
    struct step_page page = {ticket_named("b"), 0, steps, 2};
    assert_done(ask(a, (struct query){.op = OP_SUBMIT, .submit = {&job, &page}, .ticket = &page.job}));
    world_run(*state, 10 * SECOND_MS);
    restart(a.scheduler);
    assert_done(requeue(a, "b", true));
    world_run(*state, 10 * SECOND_MS);
    assert_int_equal(job_seen(a, "b")->jobs.n_runs, 3);
    assert_job(a, "b", JOB_FAILED, CAUSE_OWN, 1);
}

SCENARIO(cancelling_all_takes_one_owners_jobs_and_only_an_admin_may_name_another)
{
    struct machine *n1, *n2;
    struct site a = two_workers(*state, &n1, &n2);
    struct ticket all = ticket_named("all"), theirs = ticket_named("theirs");
    struct job other = job_of("theirs", "sleep 999999");
    assert_done(ask_as(a, person(ROLE_USER, "ann"),
                       (struct query){.op = OP_SUBMIT, .submit.job = &other, .ticket = &theirs}));
    assert_done(submit(a, job_of("first", "sleep 999999")));
    assert_done(submit_after(a, "next", "sleep 1", "first", true));
    TEXT_COPY(all.owner, "u@" WORLD_PEOPLE);
    struct query q = {.op = OP_CANCEL_ALL, .ticket = &all};
    const struct answer *denial = ask_as(a, person(ROLE_USER, "ann"), q);
    assert_outcome(denial, OUTCOME_DENIED);
    assert_contains(denial->text, "may cancel that owner's jobs");
    assert_done(ask_as(a, person(ROLE_ADMIN, "root"), q));
    world_run(*state, 10 * SECOND_MS);
    assert_int_equal(job_seen(a, "first")->jobs.rows->state, JOB_CANCELLED);
    assert_job(a, "next", JOB_CANCELLED, CAUSE_CANCELLED, 125);
    assert_int_equal(job_seen_by(a, "ann", "theirs")->jobs.rows->state, JOB_RUNNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_job_follows_its_dependencies_across_a_restart_and_its_wait_starts_only_then),
        scenario(a_failure_ends_the_chain_that_follows_it_and_a_requeue_brings_it_back),
        scenario(a_job_whose_failed_dependency_is_forgotten_cannot_be_requeued),
        scenario(a_list_of_indexes_runs_so_many_at_once_and_names_those_that_failed),
        scenario(requeue_runs_the_failed_tasks_again_with_fresh_retries),
        scenario(requeue_stops_what_runs_even_on_a_silent_host),
        scenario(an_idempotent_task_starts_elsewhere_within_minutes_and_only_that_round_counts),
        scenario(the_failed_tasks_of_a_batch_can_be_requeued),
        scenario(cancelling_all_takes_one_owners_jobs_and_only_an_admin_may_name_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
