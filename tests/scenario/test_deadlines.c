/* Tasks with deadlines on their hosts: admission, the order in which they run, and the choice of a host. */
#include "tests/support/jobs.h"

static struct request task(int64_t work_s, int64_t deadline_s)
{
    struct request r = cores(1);
    r.timing = (struct timing){deadline_s * SECOND_MS, work_s * SECOND_MS};
    r.demand.duration_ms = r.timing.deadline_ms;
    return r;
}

static struct job timed_job(const char *id, const char *command, int64_t work_s, int64_t deadline_s)
{
    struct job job = job_for(job_of(id, command), deadline_s * SECOND_MS);
    job.request.timing = task(work_s, deadline_s).timing;
    job.wait_ms = 0;
    return job;
}

/* It has room for one task at a time. */
static struct site one_lane(struct world *w, struct machine **host)
{
    struct site a = add_site(w, "a");
    *host = add_worker(a, "n1", 1.5);
    settle_world(w);
    return a;
}

static int64_t ended_after_s(const struct machine *host, size_t process)
{
    return (process_end_ms(host->processes.items[process]) - host->processes.items[0]->started_ms) /
           SECOND_MS;
}

SCENARIO(a_host_admits_only_what_leaves_every_deadline_met)
{
    struct machine *n1;
    struct site a = one_lane(*state, &n1);
    assert_refused(match(a, task(100, 99)), "deadline");
    assert_done(lease(a, "first", task(100, 150)));
    assert_refused(lease(a, "pushes", task(60, 70)), "deadline");
    assert_refused(lease(a, "waits", task(60, 155)), "deadline");
    const struct answer *after = lease(a, "after", task(60, 170));
    assert_done(after);
    assert_in_range(after->placement.proposals->candidate_bid.bid.finish_ms, 159000, 161000);
    assert_done(lease(a, "after", task(60, 170)));
    assert_outcome(lease(a, "after", task(61, 170)), OUTCOME_INVALID);
    assert_refused(renew(a, "after", (struct demand){0}), "timed");
    assert_done(release(a, "first"));
    assert_done(lease(a, "pushes", task(60, 70)));
}

SCENARIO(the_schedule_and_other_leases_share_one_quote)
{
    struct site a = add_site(*state, "a");
    add_host(a, "n1", 2.5)->agent.inventory.speed = 2;
    settle_world(*state);
    assert_done(lease(a, "one", task(180, 100)));
    assert_done(lease(a, "beside", task(180, 100)));
    assert_refused(lease(a, "plain", cores(1)), "cpu");
    assert_done(release(a, "beside"));
    assert_done(lease(a, "plain", cores(1)));
    assert_refused(lease(a, "again", task(180, 100)), "deadline");
    assert_done(lease(a, "later", task(180, 200)));
}

SCENARIO(an_urgent_task_preempts_with_or_without_the_agent)
{
    struct machine *n1;
    struct site a = one_lane(*state, &n1);
    assert_done(submit(a, timed_job("slack", "work 100000", 100, 160)));
    world_run(*state, 20 * SECOND_MS);
    assert_done(submit(a, timed_job("urgent", "work 30000", 30, 35)));
    world_run(*state, SECOND_MS);
    machine_kill(n1);
    world_run(*state, 60 * SECOND_MS);
    machine_start(n1);
    world_run(*state, 10 * SECOND_MS);
    /* At 91 s the first has 40 s left to do, and 69 s to do it in. */
    assert_refused(match(a, task(32, 40)), "deadline");
    assert_done(match(a, task(26, 40)));
    world_run(*state, MINUTE_MS);
    assert_succeeded(a, "urgent");
    assert_succeeded(a, "slack");
    assert_int_equal(ended_after_s(n1, 1), 50);
    assert_int_equal(ended_after_s(n1, 0), 130);
}

SCENARIO(a_task_that_overruns_gets_only_what_is_spare)
{
    struct machine *n1;
    struct site a = one_lane(*state, &n1);
    assert_done(submit(a, timed_job("over", "work 25000", 10, 100)));
    assert_done(submit(a, timed_job("honest", "work 50000", 50, 101)));
    assert_done(submit(a, timed_job("endless", "work 900000", 5, 102)));
    world_run(*state, 2 * MINUTE_MS);
    assert_int_equal(ended_after_s(n1, 1), 60);
    assert_in_range(ended_after_s(n1, 0), 80, 81);
    assert_succeeded(a, "over");
    assert_job(a, "endless", JOB_FAILED, CAUSE_LEASE_ENDED, 143);
}

SCENARIO(time_in_the_queue_counts_against_the_deadline)
{
    struct machine *n1;
    struct site a = one_lane(*state, &n1);
    assert_done(submit(a, job_of("plain", "sleep 30000")));
    world_run(*state, SECOND_MS);
    const char *ids[] = {"hopeless", "in-time"};
    for (int64_t i = 0; i < 2; i++) {
        struct job job = timed_job(ids[i], "work 20000", 20, 45 + 15 * i);
        job.wait_ms = job.request.timing.deadline_ms;
        assert_done(submit(a, job));
    }
    world_run(*state, 70 * SECOND_MS);
    assert_job(a, "hopeless", JOB_FAILED, CAUSE_WAIT_OVER, 125);
    assert_succeeded(a, "in-time");
}

SCENARIO(a_burst_is_spread_over_hosts_and_sites)
{
    struct site sites[] = {add_site(*state, "a"), add_site(*state, "b")};
    world_connect(sites[0].scheduler, sites[1].scheduler);
    const char *hosts[] = {"n0", "n1", "n2", "n3"}, *policies[] = {"", "greedy", "learned"};
    for (size_t i = 0; i < LENGTH(hosts); i++)
        add_host(sites[i / 2], hosts[i], 1.5);
    settle_world(*state);
    for (size_t p = 0; p < LENGTH(policies); p++) {
        struct request r = task(10, 100);
        TEXT_COPY(r.policy, policies[p]);
        struct exchange *sent[8];
        size_t taken[LENGTH(hosts)] = {0};
        for (size_t i = 0; i < LENGTH(sent); i++) {
            struct ticket t = ticket_named(phrase_of("t%zu-%zu", p, i).text);
            sent[i] = world_send(sites[0].scheduler, person(ROLE_USER, "u"),
                                 (struct query){.op = OP_LEASE, .request = &r, .ticket = &t, .fresh = true});
        }
        for (size_t i = 0; i < LENGTH(sent); i++) {
            assert_done(world_await(*state, sent[i]));
            taken[sent[i]->answer.placement.places->host[1] - '0']++;
        }
        for (size_t i = 0; i < LENGTH(hosts); i++)
            assert_in_range(taken[i], p < 2 ? 2 : 0, p < 2 ? 2 : 6);
        world_run(*state, 2 * MINUTE_MS);
    }
    struct request wrong = task(10, 100);
    TEXT_COPY(wrong.policy, "pack");
    assert_outcome(match(sites[0], wrong), OUTCOME_INVALID);
}

SCENARIO(a_large_site_is_asked_until_a_host_fits)
{
    struct site a = add_site(*state, "a");
    for (int i = 0; i < 300; i++)
        add_host(a, phrase_of("n%d", i).text, i == 77 ? 8 : 0.5)->plan.history_ms = HOUR_MS;
    settle_world(*state);
    for (int i = 0; i < 20; i++)
        assert_placed(match(a, task(10, 100)), "n77");
    assert_int_equal(reason_total(match(a, task(100, 10))), 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_host_admits_only_what_leaves_every_deadline_met),
        scenario(the_schedule_and_other_leases_share_one_quote),
        scenario(an_urgent_task_preempts_with_or_without_the_agent),
        scenario(a_task_that_overruns_gets_only_what_is_spare),
        scenario(time_in_the_queue_counts_against_the_deadline),
        scenario(a_burst_is_spread_over_hosts_and_sites),
        scenario(a_large_site_is_asked_until_a_host_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
