/* A service's size follows its load, from each source. */
#include <math.h>

#include "common/method/scaler/method.h"
#include "common/method/scaler/scaler.h"
#include "tests/support/services.h"

#define WEB "command: [" SERVE "]\ncpu: 1\nperiod: 10s\nlatency: 200ms\n"
#define HPA WEB "scaler: hpa\ntarget_use: 50%\nsettle: 30s\n"
#define ELASTIC HPA "replicas: {min: 1, max: 8}\n"
#define SCRAPED "metrics: {path: /metrics}\n"

/* A request takes this long on one core. */
#define WORK_S 0.01

static struct site two_hosts(struct world *w, double first_cores, double second_cores)
{
    struct site site = add_site(w, "a");
    add_worker(site, "n1", first_cores);
    add_worker(site, "n2", second_cores);
    settle_world(w);
    return site;
}

/* Shares the requests evenly among the replicas that have warmed up, or while there is none among all. */
static void offer(struct world *w, double rate, int64_t for_ms)
{
    for (; for_ms > 0; for_ms -= SECOND_MS) {
        process_list all = running_on(w, NULL);
        size_t warm = 0;
        VEC_EACH (each, &all)
            warm += (*each)->warm_ms <= w->now_ms;
        VEC_EACH (each, &all) {
            struct process *p = *each;
            p->rate = warm && p->warm_ms > w->now_ms ? 0 : rate / (double)(warm ? warm : all.n);
            p->latency_s = 4 * WORK_S;
            p->uses.of[RESOURCE_CPU] =
                LESSER((uint64_t)(1000 * p->rate * WORK_S), p->limits.of[RESOURCE_CPU]);
        }
        world_run(w, SECOND_MS);
    }
}

static void set_mute(struct world *w, size_t how_many)
{
    process_list all = running_on(w, NULL);
    for (size_t i = 0; i < all.n; i++)
        all.items[i]->mute = i < how_many;
}

SCENARIO(without_metrics_it_scales_on_cpu_and_logs_every_decision)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, ELASTIC));
    offer(*state, 200, 3 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 4);
    assert_string_equal(web(a)->source, "cpu");
    assert_true(fabs(web(a)->cpu_use - 0.5) < 0.01);
    assert_true(isnan(web(a)->load.rate));
    size_t decisions = occurrences(&a.scheduler->log, ": hold replicas=") +
                       occurrences(&a.scheduler->log, ": scale replicas=");
    assert_int_equal(decisions, 18);
    offer(*state, 10, 2 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 1);
    assert_says(web_decision(a, "scale"), "CPU");
    assert_int_equal(count_leases(a), 1);
}

SCENARIO(rate_and_latency_come_from_the_replicas_metrics)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, ELASTIC SCRAPED));
    offer(*state, 200, 3 * MINUTE_MS);
    assert_string_equal(web(a)->source, "metrics");
    assert_true(fabs(web(a)->load.rate - 200) < 1);
    assert_true(fabs(web(a)->load.latency_s - 0.95 * 4 * WORK_S) < 1e-6);
}

SCENARIO(missing_metrics_never_scale_it_down_but_let_it_grow)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, ELASTIC SCRAPED));
    offer(*state, 200, 3 * MINUTE_MS);
    for (size_t mute = 1; mute <= 4; mute += 3) {
        set_mute(*state, mute);
        offer(*state, 1, 3 * MINUTE_MS);
        assert_web(a, SERVICE_READY, 4);
        assert_says(web(a)->note, "is missing (HTTP status 404)");
    }
    offer(*state, 300, 2 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 6);
    set_mute(*state, 0);
    offer(*state, 1, 2 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 1);
    offer(*state, 200, 3 * MINUTE_MS);
    assert_done(apply(a, ELASTIC));
    offer(*state, 1, 2 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 1);
}

SCENARIO(nor_do_reports_that_stop_even_across_a_restart)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, ELASTIC));
    assert_outcome(report_load(a, -1, NAN), OUTCOME_INVALID);
    for (int i = 0; i < 18; i++) {
        assert_done(report_load(a, 200, 0.05));
        offer(*state, 200, 10 * SECOND_MS);
    }
    assert_web(a, SERVICE_READY, 4);
    assert_true(web(a)->load.rate == 200 && web(a)->load.latency_s == 0.05);
    offer(*state, 200, 30 * SECOND_MS);
    machine_kill(a.scheduler);
    machine_start(a.scheduler);
    offer(*state, 1, 3 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 4);
    assert_says(web(a)->note, "reports have stopped");
    assert_done(apply(a, ELASTIC));
    offer(*state, 1, 2 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 1);
}

SCENARIO(nor_does_the_load_that_failed_replicas_took_with_them)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, WEB SCRAPED "replicas: {min: 1, max: 12}"));
    offer(*state, 500, 10 * MINUTE_MS + 9 * SECOND_MS);
    uint32_t needed = web(a)->wanted;
    process_list all = running_on(*state, NULL);
    for (size_t i = 1; i < all.n; i++)
        assert_done(cancel(a, all.items[i]->job, 0));
    for (int i = 0; i < 6; i++) {
        offer(*state, 500, 5 * SECOND_MS);
        require(web(a)->wanted >= needed, "%u of %u: %s", web(a)->wanted, needed, web(a)->latest.reason);
    }
    offer(*state, 1, 10 * MINUTE_MS);
    assert_true(web(a)->wanted < needed);
}

SCENARIO(replicas_that_join_late_in_a_period_add_nothing_to_its_load)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, "command: [" SERVE "]\ncpu: 1\nreplicas: 4\nhealth: {every: 1s}\n" SCRAPED));
    offer(*state, 200, 110 * SECOND_MS);
    assert_done(rescale(a, (struct rescaling){true, true, 8, 8}));
    offer(*state, 200, 11 * SECOND_MS);
    require(fabs(web(a)->load.rate - 200) < 10, "the rate is %g", web(a)->load.rate);
}

SCENARIO(time_with_no_replica_ready_is_not_time_without_load)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, "command: [" SERVE ", warm, '30000']\ncpu: 1\nreplicas: 4\n" SCRAPED));
    offer(*state, 200, 61 * SECOND_MS);
    require(fabs(web(a)->load.rate - 200) < 1, "the rate is %g", web(a)->load.rate);
}

SCENARIO(a_restart_does_not_bring_back_an_earlier_size)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, ELASTIC SCRAPED));
    offer(*state, 400, 5 * MINUTE_MS + SECOND_MS);
    offer(*state, 1, 2 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 1);
    set_mute(*state, 1);
    machine_kill(a.scheduler);
    machine_start(a.scheduler);
    offer(*state, 1, 15 * SECOND_MS);
    assert_web(a, SERVICE_READY, 1);
}

SCENARIO(a_rollouts_extra_replica_does_not_stay)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, ELASTIC));
    offer(*state, 200, 3 * MINUTE_MS);
    assert_done(apply(a, ELASTIC "env: {A: b}\nrollout: {steady: 25s}"));
    for (int i = 0; i < 15; i++) {
        offer(*state, 200, 10 * SECOND_MS);
        assert_int_equal(web(a)->wanted, 4);
    }
    assert_web(a, SERVICE_READY, 4);
}

SCENARIO(at_its_bounds_it_resizes_the_lease_and_the_running_job)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, HPA "min_cpu: 250m\nmax_cpu: 4"));
    offer(*state, 150, 3 * MINUTE_MS);
    const struct process *p = running_on(*state, NULL).items[0];
    assert_string_equal(p->job, "web.1");
    assert_in_range(p->limits.of[RESOURCE_CPU], 2700, 4000);
    assert_int_equal(ask(a, (struct query){.op = OP_LEASES})->leases.rows->demand.amounts.of[RESOURCE_CPU],
                     p->limits.of[RESOURCE_CPU]);
    assert_says(web_decision(a, "resize"), "CPU");
    offer(*state, 1, 3 * MINUTE_MS);
    assert_int_equal(p->limits.of[RESOURCE_CPU], 250);
    assert_false(p->stopped);
}

SCENARIO(a_replica_that_cannot_grow_where_it_is_moves)
{
    struct site a = two_hosts(*state, 2, 16);
    assert_done(apply(a, WEB "replicas: 2"));
    world_run(*state, 10 * SECOND_MS);
    assert_done(rescale(a, (struct rescaling){.cpu = 3000}));
    world_run(*state, 20 * SECOND_MS);
    assert_web(a, SERVICE_READY, 2);
    assert_says(web_decision(a, "replace"), "it cannot grow there: too little CPU");
    process_list all = running_on(*state, NULL);
    assert_int_equal(all.n, 2);
    VEC_EACH (p, &all)
        assert_int_equal((*p)->limits.of[RESOURCE_CPU], 3000);
}

static uint64_t cpu_in_force(struct world *w)
{
    uint64_t sum = 0;
    process_list all = running_on(w, NULL);
    VEC_EACH (p, &all)
        sum += (*p)->limits.of[RESOURCE_CPU];
    return sum;
}

/* Its replicas take a minute to be ready. */
#define SLOW_TO_START "command: [" SERVE ", warm, '60000']\ncpu: 1\nperiod: 10s\nlatency: 200ms\n" SCRAPED

SCENARIO(by_default_a_rise_is_met_by_resizing_and_replicas_follow_if_it_lasts)
{
    struct site a = two_hosts(*state, 16, 16);
    assert_done(apply(a, SLOW_TO_START "replicas: {min: 2, max: 12}\nmax_cpu: 8"));
    offer(*state, 100, 10 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 2);
    offer(*state, 190, 25 * SECOND_MS);
    assert_web(a, SERVICE_READY, 2);
    assert_int_equal(web(a)->wanted, 2);
    assert_in_range(cpu_in_force(*state), 3000, 6000);
    assert_says(web_decision(a, "resize"), "requests/s");
    offer(*state, 190, 10 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 3);
    assert_int_equal(cpu_in_force(*state), 3000);
    assert_string_equal(running_on(*state, NULL).items[0]->job, "web.1");
}

SCENARIO(where_replicas_cannot_grow_it_adds_small_ones_and_replaces_none)
{
    struct site a = add_site(*state, "a");
    add_worker(a, "large", 2.5);
    add_worker(a, "small1", 1.5);
    add_worker(a, "small2", 1.5);
    settle_world(*state);
    assert_done(apply(a, SLOW_TO_START "replicas: {min: 2, max: 12}\nmax_cpu: 4\nscaler: hpa\n"
                                       "target_use: 50%\nresize_first: true"));
    offer(*state, 100, 3 * MINUTE_MS);
    process_list first = running_on(*state, NULL);
    const struct process *kept[] = {first.items[0], first.items[1]};
    offer(*state, 190, 30 * SECOND_MS);
    assert_int_equal(
        occurrences(&a.scheduler->log, "1.5 cores, so for 1h replicas are added and not resized"), 1);
    offer(*state, 190, 3 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 4);
    assert_int_equal(cpu_in_force(*state), 4000);
    assert_false(kept[0]->stopped || kept[1]->stopped);
}

SCENARIO(a_replica_that_has_grown_stays_so_until_the_added_ones_serve)
{
    struct site a = two_hosts(*state, 16, 1.5);
    assert_done(apply(a, SLOW_TO_START "replicas: {min: 2, max: 12}\nmax_cpu: 4\nscaler: hpa\n"
                                       "target_use: 50%\nresize_first: true"));
    offer(*state, 100, 3 * MINUTE_MS);
    offer(*state, 190, 40 * SECOND_MS);
    assert_int_equal(web(a)->ready, 2);
    assert_int_equal(running_on(*state, NULL).items[0]->limits.of[RESOURCE_CPU], 1500);
    offer(*state, 190, 4 * MINUTE_MS);
    assert_web(a, SERVICE_READY, 4);
    assert_int_equal(cpu_in_force(*state), 4000);
}

TEST(every_scaler_follows_the_load_within_the_bounds_and_keeps_what_it_has_learnt)
{
    for (size_t i = 0; scaler_method_at(i); i++) {
        struct world *w = world_create(i);
        struct site a = two_hosts(w, 16, 16);
        const char *name = scaler_method_at(i)->name;
        char *spec = alloc_printf(WEB SCRAPED "replicas: {min: 2, max: 8}\nscaler: %s", name);
        assert_done(apply(a, spec));
        offer(w, 400, 6 * MINUTE_MS);
        require(web(a)->ready >= 4 && web(a)->wanted <= 8, "%s has %u: %s", name, web(a)->ready,
                web(a)->latest.reason);
        assert_non_null(map_get(&a.scheduler->disk, "learnt/u@org/web"));
        machine_kill(a.scheduler);
        machine_start(a.scheduler);
        offer(w, 400, 30 * SECOND_MS);
        assert_int_equal(occurrences(&a.scheduler->log, "starts anew"), 0);
        assert_done(delete_web(a));
        world_run(w, 10 * SECOND_MS);
        assert_null(map_get(&a.scheduler->disk, "learnt/u@org/web"));
        free(spec);
        world_destroy(w);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(without_metrics_it_scales_on_cpu_and_logs_every_decision),
        scenario(rate_and_latency_come_from_the_replicas_metrics),
        scenario(missing_metrics_never_scale_it_down_but_let_it_grow),
        scenario(nor_do_reports_that_stop_even_across_a_restart),
        scenario(nor_does_the_load_that_failed_replicas_took_with_them),
        scenario(replicas_that_join_late_in_a_period_add_nothing_to_its_load),
        scenario(time_with_no_replica_ready_is_not_time_without_load),
        scenario(a_restart_does_not_bring_back_an_earlier_size),
        scenario(a_rollouts_extra_replica_does_not_stay),
        scenario(at_its_bounds_it_resizes_the_lease_and_the_running_job),
        scenario(a_replica_that_cannot_grow_where_it_is_moves),
        scenario(by_default_a_rise_is_met_by_resizing_and_replicas_follow_if_it_lasts),
        scenario(where_replicas_cannot_grow_it_adds_small_ones_and_replaces_none),
        scenario(a_replica_that_has_grown_stays_so_until_the_added_ones_serve),
        cmocka_unit_test(every_scaler_follows_the_load_within_the_bounds_and_keeps_what_it_has_learnt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
