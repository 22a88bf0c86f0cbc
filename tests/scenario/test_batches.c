/* A scheduler carries out a batch's plan, as far as the hosts let it. */
#include "tests/support/jobs.h"

enum { STEPS = 6 };

struct setup {
    struct site site;
    struct machine *n1, *n2;
    struct job job;
    struct step steps[STEPS];
    struct bytes words[STEPS];
};

/* Even tasks are for n1 and odd ones for n2, each from the last to the first, and all are thought to take 10
 * s. */
static void set_up(struct world *w, struct setup *s, const char *odd_ms)
{
    s->site = add_site(w, "a");
    s->n1 = add_worker(s->site, "n1", 16);
    s->n2 = add_worker(s->site, "n2", 2);
    s->job = job_of("b", "sleep");
    s->job.array = STEPS;
    s->job.steps_digest = 1;
    for (uint32_t i = 0; i < STEPS; i++) {
        const char *ms = i % 2 ? odd_ms : "10000";
        s->words[i] = (struct bytes){(const uint8_t *)ms, strlen(ms)};
        s->steps[i] = (struct step){&s->words[i], 1, {"a", "n1"}, i % 2, STEPS - i, 10, 1000};
        s->steps[i].place.host[1] = i % 2 ? '2' : '1';
    }
    settle_world(w);
}

static const struct answer *send_page(struct setup *s, uint32_t first, size_t n)
{
    struct step_page page = {ticket_named("b"), first, s->steps + first, n};
    return ask(
        s->site,
        (struct query){.op = OP_SUBMIT, .submit.job = &s->job, .ticket = &page.job, .submit.steps = &page});
}

static struct phrase tasks_on(const struct machine *m)
{
    struct phrase text = {""};
    VEC_EACH (p, &m->processes)
        text = phrase_of("%s%d", text.text, (int)process_number(*p, "OGIVE_ARRAY_INDEX"));
    return text;
}

SCENARIO(it_starts_with_its_last_page_and_keeps_to_the_plan_across_restarts)
{
    struct setup s;
    set_up(*state, &s, "10000");
    assert_outcome(send_page(&s, 2, 2), OUTCOME_INVALID);
    assert_done(send_page(&s, 0, 3));
    machine_kill(s.site.scheduler);
    settle_world(*state);
    assert_queued(s.site, "b");
    assert_done(send_page(&s, 2, 4));
    assert_done(send_page(&s, 2, 4));
    world_run(*state, 12 * SECOND_MS);
    machine_kill(s.site.scheduler);
    world_start(*state);
    world_run(*state, 19 * SECOND_MS);
    assert_succeeded(s.site, "b");
    assert_string_equal(tasks_on(s.n1).text, "420");
    assert_string_equal(tasks_on(s.n2).text, "531");
    assert_true(s.n1->processes.items[2]->started_ms >= process_end_ms(s.n1->processes.items[1]));
}

SCENARIO(a_host_that_refuses_is_not_overridden)
{
    struct setup s;
    set_up(*state, &s, "10000");
    assert_done(ask_as(s.site, person(ROLE_ADMIN, "root"),
                       (struct query){.op = OP_DRAIN, .site = "a", .host = "n2"}));
    assert_done(send_page(&s, 0, STEPS));
    world_run(*state, 31 * SECOND_MS);
    assert_succeeded(s.site, "b");
    assert_int_equal(s.n1->processes.n, STEPS);
}

SCENARIO(a_lane_that_runs_dry_helps_the_one_that_is_behind)
{
    struct setup s;
    set_up(*state, &s, "100");
    assert_done(send_page(&s, 0, STEPS));
    world_run(*state, 21 * SECOND_MS);
    assert_succeeded(s.site, "b");
    assert_string_equal(tasks_on(s.n2).text, "5310");
}

SCENARIO(a_task_that_is_run_again_waits_for_its_lane)
{
    struct setup s;
    set_up(*state, &s, "10000");
    s.words[4] = (struct bytes){(const uint8_t *)"1000", 4};
    const struct bytes failing[] = {s.words[4], {(const uint8_t *)"exit", 4}, {(const uint8_t *)"1", 1}};
    s.steps[4].arguments = failing;
    s.steps[4].n_arguments = LENGTH(failing);
    assert_done(send_page(&s, 0, STEPS));
    world_run(*state, 3 * SECOND_MS);
    struct ticket t = ticket_named("b");
    assert_done(ask(s.site, (struct query){.op = OP_REQUEUE, .ticket = &t, .requeue.failed = true}));
    world_run(*state, MINUTE_MS);
    assert_string_equal(tasks_on(s.n1).text, "4204");
    assert_true(s.n1->processes.items[3]->started_ms >= process_end_ms(s.n1->processes.items[2]));
}

SCENARIO(pooled_tasks_go_longest_first_to_the_lane_whose_load_really_falls)
{
    struct setup s;
    set_up(*state, &s, "10000");
    s.words[0] = (struct bytes){(const uint8_t *)"90000", 5};
    for (uint32_t i = 2; i < STEPS; i++) {
        s.steps[i].pooled = true;
        s.steps[i].work = i;
    }
    assert_done(send_page(&s, 0, STEPS));
    world_run(*state, 15 * SECOND_MS);
    machine_kill(s.site.scheduler);
    world_start(*state);
    world_run(*state, 80 * SECOND_MS);
    assert_succeeded(s.site, "b");
    assert_string_equal(tasks_on(s.n1).text, "0");
    assert_string_equal(tasks_on(s.n2).text, "15432");
}

SCENARIO(a_lane_takes_pooled_tasks_up_to_the_reject_threshold)
{
    struct setup s;
    set_up(*state, &s, "10000");
    s.words[0] = (struct bytes){(const uint8_t *)"15000", 5};
    for (uint32_t i = 2; i < STEPS; i++) {
        s.steps[i].pooled = true;
        s.steps[i].work = i;
        s.steps[i].reject = 6;
    }
    assert_done(send_page(&s, 0, STEPS));
    world_run(*state, 40 * SECOND_MS);
    assert_succeeded(s.site, "b");
    assert_string_equal(tasks_on(s.n1).text, "032");
    assert_string_equal(tasks_on(s.n2).text, "154");
}

SCENARIO(one_that_is_never_completed_is_given_up_and_leaves_nothing)
{
    struct setup s;
    set_up(*state, &s, "100");
    assert_done(send_page(&s, 0, 3));
    machine_reset_links(s.site.scheduler);
    world_run(*state, 30 * SECOND_MS);
    assert_job(s.site, "b", JOB_CANCELLED, CAUSE_ABANDONED, 125);
    s.site.scheduler->scheduler.jobs_keep_ms = SECOND_MS;
    machine_reload(s.site.scheduler);
    world_run(*state, 10 * SECOND_MS);
    assert_int_equal(count_records(s.site.scheduler) + s.n1->processes.n, 0);
}

SCENARIO(the_largest_has_a_lane_for_each_task)
{
    struct setup s;
    set_up(*state, &s, "10000");
    s.job.array = ARRAY_MAX;
    struct step *steps = alloc_array(ARRAY_MAX, sizeof *steps);
    for (uint32_t i = 0; i < ARRAY_MAX; i++)
        steps[i] = (struct step){s.words, 1, {"a", "n1"}, i, i, 10, 1000};
    for (uint32_t first = 0; first < ARRAY_MAX; first += 1000) {
        struct step_page page = {ticket_named("b"), first, steps + first, 1000};
        assert_done(ask(
            s.site, (struct query){
                        .op = OP_SUBMIT, .submit.job = &s.job, .ticket = &page.job, .submit.steps = &page}));
    }
    free(steps);
    world_run(*state, 15 * SECOND_MS);
    const struct job *job = job_seen(s.site, "b")->jobs.rows;
    assert_int_equal(job->tasks[JOB_DONE], 18); /* One for each core of the two hosts. */
    assert_int_equal(job->tasks[JOB_RUNNING], 18);
}

static size_t bytes_on_disk(const struct machine *m)
{
    size_t cursor = 0, bytes = 0;
    for (const struct buf *value; (value = map_next(&m->disk, &cursor));)
        bytes += value->size;
    return bytes;
}

SCENARIO(a_batch_that_has_ended_keeps_none_of_its_tasks_words)
{
    static const char long_word[90000] = {[0 ... 89999] = '1'};
    struct setup s;
    set_up(*state, &s, "10000");
    s.job.request.demand.amounts.of[RESOURCE_CPU] = 99000; /* So it stays queued. */
    for (size_t i = 0; i < STEPS; i++)
        s.words[i] = (struct bytes){(const uint8_t *)long_word, sizeof long_word};
    assert_done(send_page(&s, 0, 2));
    assert_done(send_page(&s, 2, 4));
    assert_true(bytes_on_disk(s.site.scheduler) > STEPS * sizeof long_word);
    assert_done(cancel(s.site, "b", 0));
    assert_true(bytes_on_disk(s.site.scheduler) < sizeof long_word);
    assert_done(send_page(&s, 2, 4)); /* As a client that lost the answer would. */
    machine_kill(s.site.scheduler);
    settle_world(*state);
    assert_true(bytes_on_disk(s.site.scheduler) < sizeof long_word);
    assert_job(s.site, "b", JOB_CANCELLED, CAUSE_CANCELLED, 125);
}

SCENARIO(long_commands_count_against_their_own_user_only)
{
    static const char long_word[100000] = {[0 ... 99999] = '1'};
    struct setup s;
    set_up(*state, &s, "10000");
    assert_done(submit(s.site, job_of("small", "exit 0")));
    struct job large = job_of("j", "sleep");
    large.invocation = (struct invocation){&(struct bytes){(const uint8_t *)long_word, sizeof long_word}, 1};
    large.request.demand.amounts.of[RESOURCE_CPU] = 99000;
    struct identity other = person(ROLE_USER, "other");
    const struct answer *a;
    int taken = -1;
    do {
        struct ticket id = ticket_named(phrase_of("j%d", ++taken).text);
        a = ask_as(s.site, other, (struct query){.op = OP_SUBMIT, .submit.job = &large, .ticket = &id});
    } while (a->outcome == OUTCOME_DONE && taken < 3000);
    assert_contains(a->text, "the limit is 256 MiB");
    assert_in_range(taken, 2600, 2700);
    for (int i = 0; i < taken; i++) {
        struct ticket id = ticket_named(phrase_of("j%d", i).text);
        assert_done(ask_as(s.site, other, (struct query){.op = OP_CANCEL, .ticket = &id}));
    }
    world_run(*state, 2 * MINUTE_MS);
    assert_in_range(bytes_on_disk(s.site.scheduler), 90 * MIB, 110 * MIB);
    assert_succeeded(s.site, "small");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(it_starts_with_its_last_page_and_keeps_to_the_plan_across_restarts),
        scenario(a_host_that_refuses_is_not_overridden),
        scenario(a_lane_that_runs_dry_helps_the_one_that_is_behind),
        scenario(one_that_is_never_completed_is_given_up_and_leaves_nothing),
        scenario(the_largest_has_a_lane_for_each_task),
        scenario(a_batch_that_has_ended_keeps_none_of_its_tasks_words),
        scenario(long_commands_count_against_their_own_user_only),
        scenario(a_task_that_is_run_again_waits_for_its_lane),
        scenario(pooled_tasks_go_longest_first_to_the_lane_whose_load_really_falls),
        scenario(a_lane_takes_pooled_tasks_up_to_the_reject_threshold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
