/* Who goes next when a site is full: shares, priorities, reservations and backfill. */
#include "common/model/job_words.h"
#include "tests/support/jobs.h"

static struct site one_worker(struct world *w, double cores, struct machine **host)
{
    struct site a = add_site(w, "a");
    *host = add_worker(a, "n1", cores);
    return a;
}

static struct job sized(struct job job, double cores, uint32_t array)
{
    job.request.demand.amounts.of[RESOURCE_CPU] = (uint64_t)(cores * 1000);
    job.request.demand.amounts.of[RESOURCE_MEMORY] = 256 * MIB;
    job.array = array;
    return job;
}

static void submit_by(struct site via, struct identity user, struct job job)
{
    struct ticket t = ticket_named(job.id);
    assert_done(
        ask_as(via, user, (struct query){.op = OP_SUBMIT, .submit.job = &job, .ticket = &t, .fresh = true}));
}

static void submit_as(struct site via, const char *name, struct job job)
{
    submit_by(via, person(ROLE_USER, name), job);
}

/* The first letter of each job's id, in the order in which the host started them. */
static struct phrase started_on(const struct machine *m)
{
    struct phrase text = {""};
    VEC_EACH (p, &m->processes)
        text = phrase_of("%s%c", text.text, (*p)->job[0]);
    return text;
}

static size_t starts_of(const struct machine *m, const char *job, size_t from)
{
    size_t count = 0;
    for (size_t i = from; i < m->processes.n; i++)
        count += text_equal(m->processes.items[i]->job, job);
    return count;
}

static int64_t start_of(const struct machine *m, const char *job)
{
    VEC_EACH (p, &m->processes)
        if (text_equal((*p)->job, job))
            return (*p)->started_ms;
    return NEVER;
}

static void set_shares(struct site site, const struct share_row *rows, size_t n)
{
    site.gateway->gateway.shares = rows;
    site.gateway->gateway.n_shares = n;
}

/* A second scheduler of the site, with the same gateway. */
static struct site add_scheduler(struct site site)
{
    struct site other = {world_add(site.gateway->world, ROLE_SCHEDULER, site.gateway->self.site, "second"),
                         site.gateway};
    world_connect(site.gateway, other.scheduler);
    return other;
}

SCENARIO(two_users_take_turns_however_many_tasks_each_has)
{
    struct machine *n1;
    struct site a = one_worker(*state, 1, &n1);
    settle_world(*state);
    submit_as(a, "ann", sized(job_of("a", "sleep 5000"), 1, 10));
    submit_as(a, "bob", sized(job_of("b", "sleep 5000"), 1, 6));
    world_run(*state, 2 * MINUTE_MS);
    assert_string_equal(started_on(n1).text, "ababababababaaaa");
}

SCENARIO(short_tasks_take_turns_though_their_times_differ)
{
    struct machine *n1;
    struct site a = one_worker(*state, 1, &n1);
    settle_world(*state);
    submit_as(a, "ann", sized(job_of("a", "sleep 200"), 1, 8));
    submit_as(a, "bob", sized(job_of("b", "sleep 500"), 1, 6));
    world_run(*state, MINUTE_MS);
    assert_string_equal(started_on(n1).text, "ababababababaa");
}

SCENARIO(what_a_user_has_had_counts_after_a_restart)
{
    struct machine *n1;
    struct site a = one_worker(*state, 1, &n1);
    n1->agent.sample_ms = MINUTE_MS;
    settle_world(*state);
    submit_as(a, "ann", sized(job_of("x", "sleep 600000"), 1, 0));
    world_run(*state, 12 * MINUTE_MS);
    machine_kill(a.scheduler);
    settle_world(*state);
    assert_done(lease(a, "all", cores(0.9)));
    submit_as(a, "ann", sized(job_of("a", "sleep 170000"), 1, 2));
    submit_as(a, "bob", sized(job_of("b", "sleep 170000"), 1, 6));
    assert_done(release(a, "all"));
    world_run(*state, 30 * MINUTE_MS);
    assert_string_equal(started_on(n1).text, "xbbbbabab");
}

SCENARIO(memory_counts_when_it_is_what_a_job_takes_most_of)
{
    struct machine *n1;
    struct site a = one_worker(*state, 8, &n1);
    settle_world(*state);
    struct job large = sized(job_of("m", "sleep 60000"), 1, 100);
    large.request.demand.amounts.of[RESOURCE_MEMORY] = 8 * GIB; /* A quarter of the host, as two cores are. */
    submit_as(a, "ann", large);
    submit_as(a, "bob", sized(job_of("c", "sleep 60000"), 1, 100));
    world_run(*state, SECOND_MS);
    assert_true(job_seen_by(a, "ann", "m")->jobs.runs->weight == 2);
}

SCENARIO(shares_divide_a_full_site)
{
    static const struct share_row shares[] = {{"ann@" WORLD_PEOPLE, 3}};
    struct machine *n1;
    struct site a = one_worker(*state, 8, &n1);
    set_shares(a, shares, LENGTH(shares));
    settle_world(*state);
    submit_as(a, "bob", sized(job_of("b", "sleep 60000"), 1, 1000));
    submit_as(a, "ann", sized(job_of("a", "sleep 61000"), 1, 1000));
    world_run(*state, 20 * MINUTE_MS);
    assert_in_range(100 * starts_of(n1, "a", 8) / (n1->processes.n - 8), 71, 80);
}

SCENARIO(a_sites_shares_bind_work_that_comes_through_another_scheduler)
{
    static const struct share_row shares[] = {{"b", 3}};
    static const struct name guests[] = {{"b"}};
    struct machine *n1;
    struct site a = one_worker(*state, 8, &n1), b = add_site(*state, "b");
    world_connect(b.scheduler, a.scheduler);
    n1->agent.jobs.allowed = (struct access){guests, 1};
    set_shares(a, shares, LENGTH(shares));
    settle_world(*state);
    submit_by(a, identity_of(ROLE_USER, "a", "ann"), sized(job_of("a", "sleep 60000"), 1, 1000));
    submit_by(a, identity_of(ROLE_USER, "a", "amy"), sized(job_of("a", "sleep 57000"), 1, 1000));
    submit_by(b, identity_of(ROLE_USER, "b", "bob"), sized(job_of("b", "sleep 61000"), 1, 1000));
    world_run(*state, 30 * MINUTE_MS);
    assert_in_range(100 * starts_of(n1, "b", 8) / (n1->processes.n - 8), 68, 82);
    assert_in_range(n1->processes.n, 225, 245); /* Taking turns leaves no core idle. */
}

SCENARIO(users_of_two_schedulers_take_turns_and_a_gateway_remembers_their_use)
{
    struct machine *n1;
    struct site a = one_worker(*state, 1, &n1), other = add_scheduler(a);
    settle_world(*state);
    submit_as(a, "ann", sized(job_of("x", "sleep 200000"), 1, 0));
    world_run(*state, 5 * MINUTE_MS);
    machine_kill(a.gateway);
    settle_world(*state);
    world_run(*state, 30 * SECOND_MS);
    assert_done(lease(a, "all", cores(0.9)));
    submit_as(a, "ann", sized(job_of("a", "sleep 60000"), 1, 3));
    submit_as(other, "bob", sized(job_of("b", "sleep 60000"), 1, 7));
    world_run(*state, SECOND_MS);
    assert_done(release(a, "all"));
    world_run(*state, 12 * MINUTE_MS);
    assert_string_equal(started_on(n1).text, "xbbbbababab");
}

SCENARIO(priority_orders_a_users_own_jobs_and_nobody_elses)
{
    struct machine *n1;
    struct site a = one_worker(*state, 1, &n1);
    settle_world(*state);
    submit_as(a, "ann", sized(job_of("x", "sleep 5000"), 1, 0));
    const int32_t priorities[] = {0, 9, -1, 5};
    for (size_t i = 0; i < LENGTH(priorities); i++) {
        struct job job = job_for(sized(job_of(phrase_of("%zu", i).text, "sleep 5000"), 1, 0),
                                 (int64_t)(1 + i % 2) * HOUR_MS);
        job.queue.priority = priorities[i];
        submit_as(a, "ann", job);
    }
    submit_as(a, "bob", sized(job_of("b", "sleep 5000"), 1, 0));
    const struct job *last = job_seen_by(a, "ann", "2")->jobs.rows;
    assert_contains(tell_job(last).text, "4 jobs are ahead of it, first b of bob@");
    world_run(*state, MINUTE_MS);
    assert_string_equal(started_on(n1).text, "xb1302");
}

SCENARIO(room_is_kept_for_a_large_job_and_only_what_cannot_delay_it_goes_ahead)
{
    struct machine *n1;
    struct site a = one_worker(*state, 8, &n1);
    settle_world(*state);
    int64_t begin_ms = ((struct world *)*state)->now_ms;
    assert_done(submit(a, job_for(sized(job_of("early", "sleep 590000"), 2, 2), 10 * MINUTE_MS)));
    assert_done(submit(a, sized(job_of("wide", "sleep 1000"), 7.8, 0)));
    assert_done(submit(a, job_for(sized(job_of("long", "sleep 1000"), 1, 0), HOUR_MS)));
    assert_done(submit(a, sized(job_of("open", "sleep 1000"), 1, 0)));
    assert_refused(lease(a, "plain", cores(1)), "reserved");
    assert_done(submit(a, job_for(sized(job_of("short", "sleep 100000"), 1, 50), 3 * MINUTE_MS)));
    world_run(*state, MINUTE_MS);
    assert_contains(tell_job(job_seen(a, "wide")->jobs.rows).text, "room is being kept for it on 1 host");
    assert_contains(tell_job(job_seen(a, "long")->jobs.rows).text, "job wide of u@");
    assert_int_equal(starts_of(n1, "short", 0), 4);
    world_run(*state, 10 * MINUTE_MS);
    assert_in_range(start_of(n1, "wide") - begin_ms, 590000, 592000);
    assert_true(start_of(n1, "long") > start_of(n1, "wide") && start_of(n1, "open") > start_of(n1, "wide"));
}

SCENARIO(a_few_jobs_overtake_one_that_has_waited_far_longer_than_they_take)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    settle_world(*state);
    assert_done(submit(a, job_for(sized(job_of("early", "sleep 600000"), 2, 0), 601 * SECOND_MS)));
    assert_done(submit(a, sized(job_of("wide", "sleep 1"), 4, 0)));
    world_run(*state, 590 * SECOND_MS);
    submit_as(a, "u", job_for(sized(job_of("long", "sleep 1"), 1, 0), 10 * MINUTE_MS));
    submit_as(a, "u", job_for(sized(job_of("short", "sleep 15000"), 1, 100), 20 * SECOND_MS));
    world_run(*state, 5 * MINUTE_MS);
    size_t before = 0;
    while (before < n1->processes.n && !text_equal(n1->processes.items[before]->job, "wide"))
        before++;
    assert_succeeded(a, "wide");
    assert_in_range(before, 1 + 32, 1 + 34); /* Searches that were in progress may add to them. */
    assert_true(start_of(n1, "long") > start_of(n1, "wide"));
}

SCENARIO(a_job_for_several_hosts_starts_against_small_ones_of_another_scheduler)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1), other = add_scheduler(a);
    add_worker(a, "n2", 4);
    add_worker(a, "n3", 4);
    settle_world(*state);
    for (int i = 0; i < 3; i++)
        submit_as(
            other, "bob",
            sized(job_of(phrase_of("s%d", i).text, phrase_of("sleep %d", 20000 + 7000 * i).text), 1, 500));
    world_run(*state, MINUTE_MS);
    struct job wide = sized(job_of("wide", "sleep 1000"), 4, 0);
    wide.request.count = 2;
    assert_done(submit(a, wide));
    world_run(*state, 45 * SECOND_MS);
    assert_succeeded(a, "wide");
}

SCENARIO(a_reservation_goes_with_its_job_or_lapses_with_its_scheduler)
{
    struct machine *n1;
    struct site a = one_worker(*state, 8, &n1), other = add_scheduler(a);
    settle_world(*state);
    assert_done(submit(a, sized(job_of("early", "sleep 999999"), 1, 4)));
    assert_done(submit(a, sized(job_of("wide", "sleep 1"), 6, 0)));
    world_run(*state, SECOND_MS);
    struct request two_hours = cores(3);
    two_hours.demand.duration_ms = 2 * HOUR_MS;
    assert_refused(match(other, two_hours), "reserved");
    assert_done(cancel(a, "wide", 0));
    world_run(*state, SECOND_MS);
    assert_done(match(other, two_hours));
    assert_done(submit(a, sized(job_of("again", "sleep 1"), 6, 0)));
    world_run(*state, MINUTE_MS);
    assert_refused(match(other, two_hours), "reserved");
    machine_kill(a.scheduler);
    world_run(*state, 16 * SECOND_MS);
    assert_done(match(other, two_hours));
}

SCENARIO(a_job_that_no_ending_would_help_holds_nothing_up)
{
    static const struct quota quotas[] = {
        {"ann@" WORLD_PEOPLE, {{1000, UINT64_MAX, UINT64_MAX, UINT64_MAX}}, 9, 9}};
    struct machine *n1;
    struct site a = one_worker(*state, 8, &n1);
    a.gateway->gateway.quotas = quotas;
    a.gateway->gateway.n_quotas = LENGTH(quotas);
    settle_world(*state);
    submit_as(a, "cat", sized(job_of("huge", "sleep 1"), 5000, 0));
    submit_as(a, "ann", sized(job_of("capped", "sleep 5000"), 1, 100));
    for (int i = 0; i < 2; i++)
        submit_as(a, "bob", sized(job_of(i ? "s" : "t", i ? "sleep 7000" : "sleep 11000"), 1, 200));
    world_run(*state, MINUTE_MS);
    assert_done(submit(a, sized(job_of("wide", "sleep 1"), 6, 0)));
    world_run(*state, 30 * SECOND_MS);
    assert_succeeded(a, "wide");
    assert_in_range(starts_of(n1, "capped", 0), 15, 18);
}

SCENARIO(an_idle_host_runs_a_task_on_each_core_and_the_one_that_is_short_says_so)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    n1->plan.load = steady_load;
    n1->plan.context = &(double){0.01};
    settle_world(*state);
    assert_done(submit(a, sized(job_of("j", "sleep 99999"), 1, 5)));
    world_run(*state, SECOND_MS);
    const struct answer *seen = job_seen(a, "j");
    assert_int_equal(seen->jobs.rows->tasks[JOB_RUNNING], 4);
    assert_in_range(seen->jobs.rows->queue_status.least_cpu, 900, 999);
    assert_contains(tell_job(seen->jobs.rows).text, "a task has a smaller lease, of 0.9");
    assert_done(cancel(a, "j", 0));
    world_run(*state, SECOND_MS);
    assert_done(submit(a, sized(job_of("short", "sleep 99999"), 1.1, 4)));
    world_run(*state, SECOND_MS);
    assert_int_equal(job_seen(a, "short")->jobs.rows->tasks[JOB_RUNNING], 3);
}

SCENARIO(an_array_that_may_not_wait_gets_through_on_a_host_with_no_idle_core)
{
    struct machine *n1;
    struct site a = one_worker(*state, 2, &n1);
    n1->plan.load = steady_load;
    n1->plan.context = &(double){0.95};
    settle_world(*state);
    struct job job = sized(job_of("j", "sleep 1000"), 0, 3);
    job.wait_ms = 0;
    assert_done(submit(a, job));
    world_run(*state, 20 * SECOND_MS);
    assert_succeeded(a, "j");
}

SCENARIO(a_job_without_cpu_needs_an_idle_core_and_counts_as_one)
{
    static const struct quota quotas[] = {
        {"ann@" WORLD_PEOPLE, {{2000, UINT64_MAX, UINT64_MAX, UINT64_MAX}}, 9, 99}};
    struct machine *n1;
    struct site a = one_worker(*state, 8, &n1);
    a.gateway->gateway.quotas = quotas;
    a.gateway->gateway.n_quotas = LENGTH(quotas);
    n1->plan.load = steady_load;
    n1->plan.context = &(double){0.5};
    settle_world(*state);
    submit_as(a, "ann", sized(job_of("a", "sleep 99999"), 0, 20));
    world_run(*state, SECOND_MS);
    assert_done(submit(a, sized(job_of("b", "sleep 99999"), 0, 20)));
    world_run(*state, 10 * SECOND_MS);
    assert_int_equal(starts_of(n1, "a", 0), 2);
    assert_int_equal(starts_of(n1, "b", 0), 2);
    assert_contains(tell_job(job_seen(a, "b")->jobs.rows).text, "1 host with no idle core");
    struct job now = sized(job_of("now", "sleep 1"), 0, 0);
    now.wait_ms = 0;
    assert_done(submit(a, now));
}

SCENARIO(jobs_without_cpu_do_not_starve_one_that_asks_for_some)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    n1->plan.live = true;
    settle_world(*state);
    for (int i = 0; i < 2; i++)
        submit_as(a, "bob",
                  sized(job_of(i ? "s" : "t", i ? "burn 1000 sleep 7000" : "burn 1000 sleep 11000"), 0, 500));
    world_run(*state, MINUTE_MS);
    assert_done(submit(a, sized(job_of("wide", "sleep 1"), 3, 0)));
    world_run(*state, 30 * SECOND_MS);
    assert_succeeded(a, "wide");
}

SCENARIO(max_lease_bounds_a_job_without_a_time_too)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    n1->agent.max_lease_ms = 5 * MINUTE_MS;
    a.scheduler->scheduler.jobs_lease_ms = MINUTE_MS;
    settle_world(*state);
    assert_done(submit(a, job_of("j", "sleep 999999")));
    world_run(*state, 299 * SECOND_MS);
    assert_running(a, "j");
    world_run(*state, 3 * SECOND_MS);
    assert_job(a, "j", JOB_FAILED, CAUSE_LEASE_ENDED, 143);
    assert_contains(job_seen(a, "j")->jobs.rows->ending.note, "max_lease");
}

static double busy_for_a_while(const void *context, enum resource r, int64_t at_ms)
{
    (void)context;
    return r == RESOURCE_CPU && at_ms > 10 * SECOND_MS && at_ms < 80 * SECOND_MS ? 0.9 : 0;
}

SCENARIO(cpu_that_a_renewal_lost_comes_back_before_another_job_gets_it)
{
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1);
    a.scheduler->scheduler.jobs_lease_ms = 4 * MINUTE_MS;
    n1->plan.load = busy_for_a_while;
    settle_world(*state);
    assert_done(submit(a, sized(job_of("j", "sleep 9999999"), 2.5, 0)));
    assert_done(submit(a, sized(job_of("next", "sleep 1"), 2.5, 0)));
    world_run(*state, 95 * SECOND_MS);
    assert_int_equal(job_seen(a, "j")->jobs.runs->cpu, 0);
    world_run(*state, 20 * MINUTE_MS);
    assert_int_equal(job_seen(a, "j")->jobs.runs->cpu, 2500);
    assert_queued(a, "next");
}

SCENARIO(a_job_that_no_known_host_could_hold_is_refused_unless_it_says_to_wait)
{
    static const struct label typo = {"zone=eest"};
    struct machine *n1;
    struct site a = one_worker(*state, 4, &n1), b = add_site(*state, "b");
    add_worker(b, "big", 64);
    world_connect(b.scheduler, a.scheduler);
    settle_world(*state);
    struct job job = sized(job_of("j", "sleep 1"), 5000, 0);
    job.queue.must_be_possible = true;
    assert_refused(submit(a, job), "too_small");
    job = job_for(sized(job, 1, 0), 30 * DAY_MS);
    assert_refused(submit(a, job), "duration");
    job = job_for(job, HOUR_MS);
    job.request.count = 3;
    assert_refused(submit(a, job), "too_few");
    job.request.count = job.request.n_labels = 1;
    job.request.labels = &typo;
    assert_refused(submit(a, job), "label");
    assert_outcome(job_seen(a, "j"), OUTCOME_INVALID);
    job.queue.must_be_possible = false;
    assert_done(submit(a, job));

    job = sized(job_of("far", "sleep 1"), 64, 0);
    job.queue.must_be_possible = true;
    assert_done(submit(a, job));
    world_cut_site(*state, "b", true);
    job = sized(job_of("unsure", "sleep 1"), 5000, 0);
    job.queue.must_be_possible = true;
    assert_done(submit(a, job));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(two_users_take_turns_however_many_tasks_each_has),
        scenario(short_tasks_take_turns_though_their_times_differ),
        scenario(what_a_user_has_had_counts_after_a_restart),
        scenario(memory_counts_when_it_is_what_a_job_takes_most_of),
        scenario(shares_divide_a_full_site),
        scenario(a_sites_shares_bind_work_that_comes_through_another_scheduler),
        scenario(users_of_two_schedulers_take_turns_and_a_gateway_remembers_their_use),
        scenario(priority_orders_a_users_own_jobs_and_nobody_elses),
        scenario(room_is_kept_for_a_large_job_and_only_what_cannot_delay_it_goes_ahead),
        scenario(a_few_jobs_overtake_one_that_has_waited_far_longer_than_they_take),
        scenario(a_job_for_several_hosts_starts_against_small_ones_of_another_scheduler),
        scenario(a_reservation_goes_with_its_job_or_lapses_with_its_scheduler),
        scenario(a_job_that_no_ending_would_help_holds_nothing_up),
        scenario(an_idle_host_runs_a_task_on_each_core_and_the_one_that_is_short_says_so),
        scenario(an_array_that_may_not_wait_gets_through_on_a_host_with_no_idle_core),
        scenario(a_job_without_cpu_needs_an_idle_core_and_counts_as_one),
        scenario(jobs_without_cpu_do_not_starve_one_that_asks_for_some),
        scenario(max_lease_bounds_a_job_without_a_time_too),
        scenario(cpu_that_a_renewal_lost_comes_back_before_another_job_gets_it),
        scenario(a_job_that_no_known_host_could_hold_is_refused_unless_it_says_to_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
