/* When jobs start and are done: estimates, promises, and what keeps those. */
#include "tests/support/jobs.h"

#define assert_minutes(ms, least, most) assert_in_range(ms, (least)*MINUTE_MS, (most)*MINUTE_MS)

/* Four tasks of one core fit on it, with a little to spare. */
static struct machine *add_desk(struct site site, const char *name)
{
    struct machine *m = add_worker(site, name, 4.5);
    m->agent.sample_ms = m->heartbeat_ms = 20 * SECOND_MS;
    m->agent.shadow_every_ms = 0;
    return m;
}

static struct site one_desk(struct world *w, struct machine **desk)
{
    struct site a = add_site(w, "a");
    a.scheduler->scheduler.pace = 4;
    *desk = add_desk(a, "n1");
    return a;
}

/* Each task takes `minutes`, and says that it takes `stated`. */
static struct job bag(const char *id, uint32_t tasks, int minutes, int stated, int64_t by_ms)
{
    static struct phrase command;
    command = phrase_of("burn 1000 sleep %d", minutes * 60000);
    struct job job = job_of(id, command.text);
    job.request.demand.amounts.of[RESOURCE_MEMORY] = 256 * MIB;
    job.array = tasks;
    job.queue.work_ms = stated * MINUTE_MS;
    job.queue.by_ms = by_ms;
    return job;
}

static const struct answer *send(struct site via, const char *user, enum op op, struct job job)
{
    struct ticket t = ticket_named(job.id);
    return ask_as(via, person(ROLE_USER, user), (struct query){.op = op, .submit.job = &job, .ticket = &t});
}

static struct queue_status status_of(struct site via, const char *user, const char *id)
{
    return job_seen_by(via, user, id)->jobs.rows->queue_status;
}

static struct finish_tally audited(struct site via)
{
    const struct finish_tallies *days = ask(via, (struct query){.op = OP_AUDIT})->audit.finishes;
    return days ? days->rows[0] : (struct finish_tally){0};
}

SCENARIO(a_promise_is_near_the_truth_and_the_audit_counts_it_after_a_restart)
{
    struct machine *desk;
    struct site a = one_desk(*state, &desk);
    settle_world(*state);
    const struct answer *taken = submit(a, bag("j", 40, 10, 10, 3 * HOUR_MS));
    assert_done(taken);
    struct eta eta = taken->jobs.rows->queue_status.eta;
    assert_minutes(eta.likely_ms, 95, 107);
    assert_minutes(eta.promised_ms, 101, 125);
    world_run(*state, 30 * MINUTE_MS);
    machine_kill(a.scheduler);
    settle_world(*state);
    assert_int_equal(status_of(a, "u", "j").promise.verdict, VERDICT_PENDING);
    world_run(*state, 75 * MINUTE_MS);
    assert_succeeded(a, "j");
    machine_kill(a.scheduler);
    settle_world(*state);
    assert_int_equal(status_of(a, "u", "j").promise.verdict, VERDICT_KEPT);
    assert_int_equal(audited(a).kept, 1);
}

SCENARIO(a_refusal_gives_a_time_and_a_number_of_tasks_that_are_then_taken)
{
    struct machine *desk;
    struct site a = one_desk(*state, &desk);
    settle_world(*state);
    const struct answer *refusal = submit(a, bag("j", 40, 10, 10, HOUR_MS));
    assert_int_equal(refusal->outcome, OUTCOME_REFUSED);
    assert_int_equal(job_seen(a, "j")->jobs.n_rows, 0);
    uint32_t fit = refusal->queue.count;
    assert_in_range(fit, 16, 24);
    assert_done(send(a, "u", OP_ESTIMATE, bag("j", fit, 10, 10, HOUR_MS)));
    assert_int_equal(send(a, "u", OP_ESTIMATE, bag("j", fit + 1, 10, 10, HOUR_MS))->outcome, OUTCOME_REFUSED);
    assert_done(send(a, "u", OP_ESTIMATE, bag("j", 40, 10, 10, refusal->queue.eta->promised_ms + SECOND_MS)));
    assert_int_equal(desk->processes.n, 0);
}

SCENARIO(later_work_does_not_break_a_promise_and_has_the_host_afterwards)
{
    struct machine *desk;
    struct site a = one_desk(*state, &desk);
    settle_world(*state);
    assert_done(submit(a, bag("j", 24, 10, 10, 3 * HOUR_MS)));
    assert_done(send(a, "rival", OP_SUBMIT, bag("flood", 100, 120, 0, 0)));
    const struct answer *second = send(a, "third", OP_SUBMIT, bag("k", 4, 10, 10, DAY_MS));
    int64_t promised_ms = second->jobs.rows->queue_status.eta.promised_ms;
    assert_minutes(promised_ms, 70, 120);
    world_run(*state, promised_ms + MINUTE_MS);
    assert_int_equal(status_of(a, "u", "j").promise.verdict, VERDICT_KEPT);
    assert_int_equal(status_of(a, "third", "k").promise.verdict, VERDICT_KEPT);
    assert_int_equal(job_seen_by(a, "rival", "flood")->jobs.rows->tasks[JOB_RUNNING], 4);
}

SCENARIO(a_promise_leaves_those_who_wait_their_share)
{
    struct machine *desk;
    struct site a = one_desk(*state, &desk);
    settle_world(*state);
    assert_done(send(a, "early", OP_SUBMIT, bag("flood", 200, 5, 5, 0)));
    struct eta eta = submit(a, bag("j", 40, 5, 5, DAY_MS))->jobs.rows->queue_status.eta;
    assert_minutes(eta.likely_ms, 80, 115);
    world_run(*state, HOUR_MS);
    assert_in_range(job_seen_by(a, "early", "flood")->jobs.rows->tasks[JOB_DONE], 15, 30);
    world_run(*state, eta.promised_ms - HOUR_MS);
    assert_int_equal(status_of(a, "u", "j").promise.verdict, VERDICT_KEPT);
}

SCENARIO(tasks_that_end_correct_the_estimate_and_understated_work_is_not_scored)
{
    struct machine *desk;
    struct site a = one_desk(*state, &desk);
    desk->plan.live = true;
    settle_world(*state);
    assert_minutes(submit(a, bag("j", 40, 10, 3, HOUR_MS))->jobs.rows->queue_status.eta.likely_ms, 28, 34);
    world_run(*state, 25 * MINUTE_MS);
    struct eta eta = status_of(a, "u", "j").eta;
    assert_minutes(eta.likely_ms, 65, 85);
    assert_true(eta.promised_ms > eta.likely_ms);
    world_run(*state, 20 * MINUTE_MS);
    assert_int_equal(audited(a).unknown, 1);
}

SCENARIO(a_host_that_dies_breaks_the_promise)
{
    struct machine *desk;
    struct site a = one_desk(*state, &desk);
    settle_world(*state);
    assert_done(submit(a, bag("j", 8, 10, 10, HOUR_MS)));
    world_run(*state, 5 * MINUTE_MS);
    machine_power_off(desk);
    world_run(*state, 30 * MINUTE_MS);
    assert_int_equal(audited(a).broken, 1);
}

SCENARIO(every_queued_job_has_a_start)
{
    struct machine *desk;
    struct site a = one_desk(*state, &desk);
    settle_world(*state);
    assert_done(submit(a, job_for(bag("first", 4, 20, 0, 0), 20 * MINUTE_MS)));
    assert_done(submit(a, job_for(bag("second", 4, 30, 0, 0), 30 * MINUTE_MS)));
    assert_done(submit(a, job_for(bag("third", 0, 30, 0, 0), 30 * MINUTE_MS)));
    struct job last = bag("last", 0, 1, 1, 0);
    last.queue.after = &(struct dependency){"third", false};
    last.queue.n_after = 1;
    assert_done(submit(a, last));
    world_run(*state, 10 * SECOND_MS);
    assert_minutes(status_of(a, "u", "second").eta.start_ms, 19, 22);
    assert_minutes(status_of(a, "u", "third").eta.start_ms, 49, 53);
    assert_minutes(status_of(a, "u", "last").eta.start_ms, 79, 88);
}

/* The world begins at midnight, and its owner works from 02:00 to 10:00 every day. */
static double early_shift(const void *context, enum resource r, int64_t at_ms)
{
    (void)context;
    int64_t hour = (at_ms + 100 * DAY_MS) % DAY_MS / HOUR_MS;
    return r == RESOURCE_CPU && hour >= 2 && hour < 10 ? 0.9 : 0;
}

static struct site one_shift(struct world *w, struct machine **desk)
{
    struct site a = one_desk(w, desk);
    (*desk)->plan.load = early_shift;
    (*desk)->plan.history_ms = 21 * DAY_MS;
    settle_world(w);
    return a;
}

SCENARIO(a_long_task_waits_for_the_night_and_short_ones_fill_the_rest)
{
    struct machine *desk;
    struct site a = one_shift(*state, &desk);
    assert_done(submit(a, bag("long", 0, 240, 240, 0)));
    assert_done(submit(a, bag("short", 4, 20, 20, 0)));
    world_run(*state, 2 * MINUTE_MS);
    assert_queued(a, "long");
    assert_int_equal(job_seen(a, "short")->jobs.rows->tasks[JOB_RUNNING], 4);
    world_run(*state, 10 * SECOND_MS);
    job_seen(a, "long");
    world_run(*state, 10 * SECOND_MS);
    assert_minutes(status_of(a, "u", "long").eta.start_ms, 540, 780);
}

SCENARIO(a_promise_sees_the_owners_hours)
{
    struct machine *desk;
    struct site a = one_shift(*state, &desk);
    const struct eta *eta = send(a, "u", OP_ESTIMATE, bag("j", 64, 30, 30, DAY_MS))->queue.eta;
    assert_minutes(eta->likely_ms, 930, 1050);
    assert_minutes(eta->promised_ms, 960, 1140);
}

SCENARIO(quotas_limits_and_others_leases_count)
{
    struct machine *desk;
    struct site a = one_desk(*state, &desk);
    settle_world(*state);
    struct job limited = bag("j", 12, 10, 10, DAY_MS);
    limited.queue.most_running = 2;
    assert_minutes(send(a, "u", OP_ESTIMATE, limited)->queue.eta->likely_ms, 60, 65);
    struct request three = cores(3);
    three.demand.duration_ms = 5 * HOUR_MS;
    assert_done(lease(a, "other", three));
    world_run(*state, 5 * SECOND_MS);
    assert_minutes(send(a, "u", OP_ESTIMATE, bag("j", 12, 10, 10, DAY_MS))->queue.eta->likely_ms, 115, 130);
    assert_done(release(a, "other"));
    struct quota one = {.who = "u@org", .gpus = UINT32_MAX, .leases = 1};
    EACH_RESOURCE (r)
        one.amounts.of[r] = UINT64_MAX;
    a.gateway->gateway.quotas = &one;
    a.gateway->gateway.n_quotas = 1;
    machine_reload(a.gateway);
    world_run(*state, 5 * SECOND_MS);
    assert_minutes(send(a, "u", OP_ESTIMATE, bag("j", 12, 10, 10, DAY_MS))->queue.eta->likely_ms, 115, 130);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_promise_is_near_the_truth_and_the_audit_counts_it_after_a_restart),
        scenario(a_refusal_gives_a_time_and_a_number_of_tasks_that_are_then_taken),
        scenario(later_work_does_not_break_a_promise_and_has_the_host_afterwards),
        scenario(a_promise_leaves_those_who_wait_their_share),
        scenario(tasks_that_end_correct_the_estimate_and_understated_work_is_not_scored),
        scenario(a_host_that_dies_breaks_the_promise),
        scenario(every_queued_job_has_a_start),
        scenario(a_long_task_waits_for_the_night_and_short_ones_fill_the_rest),
        scenario(a_promise_sees_the_owners_hours),
        scenario(quotas_limits_and_others_leases_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
