#include "common/base/rng.h"
#include "common/method/scaler/ladder.h"
#include "common/method/scaler/method.h"
#include "common/method/scaler/mmc.h"
#include "tests/support/test.h"

static const struct scaler_goal plain = {1, 50, 1000, 1000, 1000, .latency_s = 0.4};

/* A service whose replicas are the servers of an M/M/c queue, and take a period to start. */
struct rig {
    struct scaler *scaler;
    struct scaler_goal goal;
    double work;     /* Core-seconds a request. */
    double asleep_s; /* Or, if set, how long a request takes up a replica while it uses next to no CPU. */
    bool no_rate, no_latency, no_cpu;
    struct scaler_observation seen;
    struct scaler_decision last;
    struct rng rng;
    size_t late;
};

static struct rig rig_of(const struct scaler_method *method, struct scaler_goal goal)
{
    return (struct rig){scaler_create(method, 1), goal, .work = 0.1,
                        .seen = {.period_ms = MINUTE_MS, .ready = goal.min_replicas, .cpu = goal.usual_cpu}};
}

static void study(struct scaler *s)
{
    struct scaler_study *due = scaler_study_begin(s);
    if (due) {
        scaler_study_run(due);
        scaler_study_end(s, due);
    }
}

static void play(struct rig *r, double rate, size_t periods)
{
    struct scaler_observation *seen = &r->seen;
    for (size_t i = 0; i < periods; i++) {
        double cores = (double)seen->cpu / 1000, service_s = r->asleep_s ? r->asleep_s : r->work / cores;
        double served = fmin(rate * (1 + 0.03 * rng_normal(&r->rng)), seen->ready / service_s);
        double latency_s = fmin(mmc_p95(seen->ready, served * service_s), 50) * service_s;
        r->late += latency_s > r->goal.latency_s;
        seen->at_ms += seen->period_ms;
        seen->rate = r->no_rate ? NAN : served;
        seen->latency_s = r->no_latency || !rate ? NAN : latency_s * (1 + 0.02 * rng_normal(&r->rng));
        seen->cpu_use = r->no_cpu ? NAN : served * (r->asleep_s ? 0.0005 : r->work) / cores / seen->ready;
        r->last = scaler_step(r->scaler, &r->goal, seen);
        seen->ready = LESSER(seen->ready + seen->starting, r->last.replicas);
        seen->starting = r->last.replicas - seen->ready;
        seen->cpu = r->last.cpu;
    }
}

static struct scaler_decision on_cpu(struct scaler *s, uint32_t ready, uint32_t starting, double use)
{
    return scaler_step(s, &plain,
                       &(struct scaler_observation){0, MINUTE_MS, NAN, NAN, use, ready, starting, 1000});
}

TEST(the_queue_agrees_with_one_that_is_played_out)
{
    static const struct {
        uint32_t servers;
        double load;
    } cases[] = {{1, 0.25}, {3, 2}, {8, 6}};
    enum { REQUESTS = 200000 };
    for (size_t c = 0; c < LENGTH(cases); c++) {
        struct rng rng = {c};
        double free_at[8] = {0}, now = 0, p95 = mmc_p95(cases[c].servers, cases[c].load), late = 0;
        for (size_t i = 0; i < REQUESTS; i++) {
            now -= log(1 - rng_uniform(&rng)) / cases[c].load;
            size_t first = 0;
            for (size_t j = 1; j < cases[c].servers; j++)
                first = free_at[j] < free_at[first] ? j : first;
            free_at[first] = fmax(free_at[first], now) - log(1 - rng_uniform(&rng));
            late += free_at[first] - now > p95;
        }
        assert_near(late / REQUESTS, 0.05, 0.004);
    }
    assert_near(mmc_p95(1, 0.5), 2 * log(20), 1e-6);
    assert_near(mmc_capacity(1, 4), 1 - log(20) / 4, 1e-6);
    assert_near(mmc_p95(5000, mmc_capacity(5000, 4)), 4, 0.01);
    assert_true(isinf(mmc_p95(4, 4)));
}

TEST(the_ladder_resizes_only_beyond_the_replica_bounds)
{
    struct ladder l = ladder_of(&(struct scaler_goal){2, 4, 700, 1000, 1500});
    static const struct rung rungs[] = {{2, 700},  {2, 800},  {2, 1000}, {3, 1000},
                                        {4, 1000}, {4, 1250}, {4, 1500}};
    assert_int_equal(l.highest - l.lowest + 1, LENGTH(rungs));
    for (int i = 0; i < (int)LENGTH(rungs); i++) {
        assert_int_equal(ladder_rung(&l, l.lowest + i).replicas, rungs[i].replicas);
        assert_int_equal(ladder_rung(&l, l.lowest + i).cpu, rungs[i].cpu);
        assert_int_equal(ladder_find(&l, rungs[i].replicas * (double)rungs[i].cpu / 1000), l.lowest + i);
    }
}

TEST(threshold_moves_by_one_outside_its_band)
{
    struct scaler *s = scaler_create(scaler_named("threshold"), 1);
    assert_int_equal(on_cpu(s, 10, 0, 0.8).replicas, 10);
    assert_false(on_cpu(s, 10, 0, 0.4).changed);
    assert_int_equal(on_cpu(s, 10, 0, 0.39).replicas, 9);
    assert_int_equal(on_cpu(s, 10, 1, 1).replicas, 12);
    assert_string_equal(on_cpu(s, 10, 0, 0.91).reason, "CPU use 91% is above 80%");
    scaler_destroy(s);
}

TEST(hpa_follows_the_rule_of_kubernetes)
{
    struct scaler *s = scaler_create(scaler_named("hpa"), 1);
    assert_int_equal(on_cpu(s, 10, 0, 0.66).replicas, 10);
    assert_int_equal(on_cpu(s, 10, 0, 0.67).replicas, 12);
    assert_int_equal(on_cpu(s, 10, 2, 0.9).replicas, 15);
    assert_int_equal(on_cpu(s, 10, 5, 0.95).replicas, 15);
    for (int minute = 1; minute < 5; minute++)
        assert_int_equal(on_cpu(s, 15, 0, 0.1).replicas, 15);
    assert_int_equal(on_cpu(s, 15, 0, 0.1).replicas, 3);
    scaler_destroy(s);
}

/* From a cold start, at any period, and whichever metrics there are. */
TEST(every_method_follows_a_load_up_and_down)
{
    for (size_t at = 0; scaler_method_at(at); at++) {
        const struct scaler_method *m = scaler_method_at(at);
        for (int kind = 0; kind < 6; kind++) {
            struct rig r = rig_of(m, plain);
            r.seen.period_ms = kind % 2 ? 100 : MINUTE_MS;
            r.goal.settle_ms = 5 * r.seen.period_ms;
            r.no_rate = kind == 1;
            r.no_latency = kind == 1 || kind == 2;
            r.no_cpu = kind == 3;
            r.asleep_s = kind >= 4 ? 0.1 : 0;
            size_t slack = m == scaler_named("dqn") ? 4 : 0; /* It explores. */
            play(&r, 1, 10);
            assert_in_range(r.last.replicas, 1, 2 + slack);
            play(&r, 100, 40);
            r.late = 0;
            play(&r, 100, 60);
            if (r.late > 3 + 3 * slack || r.last.replicas < 11 || r.last.replicas > 26)
                fail_msg("%s, kind %d: %zu late, %u replicas", m->name, kind, r.late, r.last.replicas);
            play(&r, 0, 60);
            if (r.last.replicas > 1 + slack)
                fail_msg("%s, kind %d: %u idle replicas", m->name, kind, r.last.replicas);
            scaler_destroy(r.scaler);
        }
    }
}

TEST(every_method_resizes_at_the_ends_of_its_bounds)
{
    for (size_t at = 0; scaler_method_at(at); at++) {
        const struct scaler_method *m = scaler_method_at(at);
        struct rig r = rig_of(m, (struct scaler_goal){2, 4, 250, 1000, 8000, .latency_s = 2});
        play(&r, 100, 80);
        assert_int_equal(r.last.replicas, 4);
        assert_in_range(r.last.cpu, 2500, m == scaler_named("dqn") ? 8000 : 6000);
        play(&r, 0.2, 80);
        assert_int_equal(r.last.replicas, 2);
        assert_in_range(r.last.cpu, 250, 640);
        scaler_destroy(r.scaler);
    }
}

/* 2,000 requests a second that take 50 ms would fill 100 replicas, if each served one at a time. */
static const struct scaler_goal resizing = {1, 50, 1000, 1000, 4000, true, .latency_s = 0.4};

static void assert_size(struct scaler_decision d, uint32_t replicas, uint64_t cpu)
{
    require(d.replicas == replicas && d.cpu == cpu, "%u of %s: %s", d.replicas, format_cpu(d.cpu).text,
            d.reason);
}

/* A period in which the ready replicas use this many cores in all. */
static struct scaler_decision using(struct scaler *s, double cores, uint32_t ready, uint32_t starting,
                                    uint64_t cpu)
{
    struct scaler_goal goal = resizing;
    goal.target_use = 0.5;
    goal.settle_ms = 1;
    double use = cores * 1000 / ready / (double)cpu;
    return scaler_step(s, &goal,
                       &(struct scaler_observation){0, MINUTE_MS, NAN, NAN, use, ready, starting, cpu});
}

TEST(resizing_meets_a_rise_and_the_count_follows_what_lasts)
{
    struct scaler *s = scaler_create(scaler_named("hpa"), 1);
    assert_size(using(s, 2, 4, 0, 1000), 4, 1000);
    assert_size(using(s, 3, 4, 0, 1000), 4, 1500);
    for (int minute = 1; minute < 29; minute++)
        assert_size(using(s, 3, 4, 0, 1500), 4, 1500);
    /* The ready replicas stay large until the new ones serve. */
    assert_size(using(s, 3, 4, 0, 1500), 6, 1500);
    assert_size(using(s, 3, 4, 2, 1500), 6, 1500);
    assert_size(using(s, 3, 6, 0, 1500), 6, 1000);
    assert_size(using(s, 1, 6, 0, 1000), 2, 1000);
    /* A rise that takes most of the room to grow does not wait. */
    assert_size(using(s, 2, 2, 0, 1000), 2, 2000);
    assert_size(using(s, 4, 2, 0, 2000), 4, 4000);
    assert_size(using(s, 4, 4, 0, 4000), 4, 2000);
    scaler_destroy(s);
}

TEST(replicas_that_more_cpu_does_not_help_are_added_after_all)
{
    for (int no_rate = 0; no_rate < 2; no_rate++) {
        struct rig r = rig_of(scaler_named("ogive"), resizing);
        r.asleep_s = 0.1;
        r.no_rate = no_rate;
        play(&r, 100, 40);
        r.late = 0;
        play(&r, 100, 100);
        require(r.late <= (no_rate ? 50 : 5), "%zu late with %u: %s", r.late, r.last.replicas, r.last.reason);
        assert_true(no_rate || r.last.cpu == 1000);
        scaler_destroy(r.scaler);
    }
}

TEST(a_service_that_serves_many_at_once_is_not_taken_for_full)
{
    struct scaler *s = scaler_create(scaler_named("ogive"), 1);
    struct scaler_observation seen = {0, SECOND_MS, 2000, 0.05, 0, 10, 0, 1000};
    for (int i = 0; i < 200; i++) {
        seen.cpu_use = 1.0 / seen.ready;
        seen.ready = scaler_step(s, &plain, &seen).replicas;
    }
    assert_int_equal(seen.ready, 2);
    scaler_destroy(s);
}

TEST(missing_metrics_never_scale_down)
{
    for (size_t at = 0; scaler_method_at(at); at++) {
        const struct scaler_method *m = scaler_method_at(at);
        for (int gone = 1; gone < 8; gone++) {
            struct rig r = rig_of(m, gone % 3 == 2 ? resizing : plain);
            play(&r, 100, 60);
            r.no_rate = gone & 1;
            r.no_latency = gone & 2;
            r.no_cpu = gone & 4;
            for (int i = 0; i < (gone == 7 ? 300 : 50); i++) {
                struct scaler_decision before = r.last;
                play(&r, 1, 1);
                assert_in_range(r.last.replicas, before.replicas, 50);
                assert_in_range(r.last.cpu, before.cpu, 4000);
            }
            if (gone == 7) {
                assert_string_equal(r.last.reason, "there are no metrics, so it holds");
                r.seen.ready--;
                r.seen.starting++;
                assert_int_equal(scaler_step(r.scaler, &plain, &r.seen).replicas, r.last.replicas);
            }
            scaler_destroy(r.scaler);
        }
    }
}

TEST(any_observation_gets_a_decision_in_bounds)
{
    static const double odd[] = {NAN, INFINITY, -1, 0, 1e-300, 1e-6, 0.5, 1, 30, 1e300};
    static const int64_t times[] = {INT64_MIN, -1, 0, 100, MINUTE_MS, INT64_MAX};
    static const uint32_t counts[] = {0, 1, 7, 9000, UINT32_MAX};
    struct rng rng = {7};
#define ANY(array) (array)[rng_below(&rng, LENGTH(array))]
    for (size_t at = 0; scaler_method_at(at); at++) {
        const struct scaler_method *m = scaler_method_at(at);
        struct scaler *s = scaler_create(m, 1);
        for (int i = 0; i < 600; i++) {
            struct scaler_goal goal = {2,        i % 2 ? 9 : 300,         100, 500, 4000,
                                       i >= 300, .latency_s = i % 3 * 0.2};
            struct scaler_observation seen = {ANY(times), ANY(times),  ANY(odd),    ANY(odd),
                                              ANY(odd),   ANY(counts), ANY(counts), ANY(counts)};
            struct scaler_decision d = scaler_step(s, &goal, &seen);
            assert_in_range(d.replicas, 2, goal.max_replicas);
            assert_in_range(d.cpu, 100, 4000);
            assert_true(d.reason[0] && !strstr(d.reason, "nan"));
            study(s);
        }
        struct buf saved = {0};
        struct error err;
        scaler_save(s, &saved);
        assert_int_equal(scaler_restore(s, bytes_of(&saved), &err), 0);
        buf_free(&saved);
        scaler_destroy(s);
    }
}

static void play_waves(struct rig *r, size_t from, size_t to, bool studies)
{
    for (size_t i = from; i < to; i++) {
        play(r, (80 + 50 * sin((double)i / 100)) * exp(0.15 * rng_normal(&r->rng)), 1);
        if (studies)
            study(r->scaler);
    }
}

TEST(a_restored_scaler_decides_as_the_saved_one_would)
{
    for (size_t at = 0; scaler_method_at(at); at++) {
        const struct scaler_method *m = scaler_method_at(at);
        struct rig r = rig_of(m, plain);
        play_waves(&r, 0, 400, m == scaler_named("dqn"));
        struct buf saved = {0}, again = {0};
        struct error err;
        scaler_save(r.scaler, &saved);
        struct rig twin = r;
        twin.scaler = scaler_create(m, 99);
        assert_int_equal(scaler_restore(twin.scaler, bytes_of(&saved), &err), 0);
        for (size_t i = 400; i < 520; i++) {
            play_waves(&r, i, i + 1, true);
            play_waves(&twin, i, i + 1, true);
            assert_string_equal(r.last.reason, twin.last.reason);
        }
        buf_truncate(&saved, 0);
        scaler_save(r.scaler, &saved);
        scaler_save(twin.scaler, &again);
        assert_int_equal(saved.size, again.size);
        assert_memory_equal(saved.data, again.data, saved.size);
        buf_free(&saved);
        buf_free(&again);
        scaler_destroy(r.scaler);
        scaler_destroy(twin.scaler);
    }
}

static void refuses(struct scaler *s, const struct buf *saved, size_t size, const char *why)
{
    struct error err;
    assert_int_equal(scaler_restore(s, (struct bytes){(const uint8_t *)saved->data, size}, &err), -1);
    assert_contains(err.text, why);
}

static void seal(struct buf *saved)
{
    uint64_t hash = hash_bytes(0, saved->data, saved->size - 8);
    for (size_t i = 0; i < 8; i++)
        saved->data[saved->size - 8 + i] = (char)(hash >> 8 * i);
}

TEST(damaged_bytes_are_refused_and_change_nothing)
{
    struct rig r = rig_of(scaler_named("ogive"), plain);
    struct scaler *other = scaler_create(scaler_named("hpa"), 1);
    struct buf saved = {0}, before = {0}, after = {0};
    scaler_save(r.scaler, &saved);
    play(&r, 50, 20);
    scaler_save(r.scaler, &before);
    refuses(other, &saved, saved.size, "another scaler than hpa");
    refuses(r.scaler, &saved, 0, "0 bytes");
    refuses(r.scaler, &saved, saved.size - 1, "damaged");
    memset(saved.data + 24, 0xff, 8);
    refuses(r.scaler, &saved, saved.size, "damaged");
    seal(&saved);
    refuses(r.scaler, &saved, saved.size, "cannot be");
    saved.data[8] = 9;
    seal(&saved);
    refuses(r.scaler, &saved, saved.size, "version 9");
    scaler_save(r.scaler, &after);
    assert_memory_equal(before.data, after.data, before.size);
    buf_free(&saved);
    buf_free(&before);
    buf_free(&after);
    scaler_destroy(r.scaler);
    scaler_destroy(other);
}

TEST(a_study_runs_on_a_copy_and_a_full_memory_can_be_saved)
{
    struct rig r = rig_of(scaler_named("dqn"), plain);
    assert_null(scaler_study_begin(r.scaler));
    play_waves(&r, 0, 300, false);
    struct scaler_study *due = scaler_study_begin(r.scaler);
    assert_non_null(due);
    play_waves(&r, 300, 17000, false);
    assert_null(scaler_study_begin(r.scaler));
    struct buf saved = {0};
    scaler_save(r.scaler, &saved);
    assert_in_range(saved.size, SCALER_SAVED_MAX / 2, SCALER_SAVED_MAX);
    buf_free(&saved);
    scaler_destroy(r.scaler);
    scaler_study_run(due);
    scaler_study_free(due);
}

TEST(the_default_keeps_close_to_the_asked_share)
{
    static const double shares[] = {0.01, 0.05};
    for (size_t i = 0; i < LENGTH(shares); i++) {
        struct rig r = rig_of(scaler_named("ogive"), plain);
        r.goal.violations = shares[i];
        play_waves(&r, 0, 3000, false);
        r.late = 0;
        play_waves(&r, 3000, 9000, false);
        assert_near((double)r.late / 6000, shares[i], 0.4 * shares[i]);
        scaler_destroy(r.scaler);
    }
}

/* Some replicas stay for a while, against the next one. */
TEST(a_seasoned_default_lets_a_passed_burst_go)
{
    struct rig r = rig_of(scaler_named("ogive"), plain);
    play(&r, 2, 1500);
    for (int burst = 0; burst < 2; burst++) {
        play(&r, 100, 100);
        assert_in_range(r.last.replicas, 11, 20);
        play(&r, 2, 60);
        assert_in_range(r.last.replicas, 1, 8);
        play(&r, 2, 500);
        assert_in_range(r.last.replicas, 1, 2);
    }
    scaler_destroy(r.scaler);
}

TEST(a_bad_goal_or_name_is_explained)
{
    struct error err;
    const struct scaler_method *m;
    assert_int_equal(scaler_check_goal(&plain, &err), 0);
    assert_int_equal(scaler_check_goal(&(struct scaler_goal){3, 2, 1, 1, 1}, &err), -1);
    assert_contains(err.text, "from 3 to 2");
    assert_int_equal(scaler_check_goal(&(struct scaler_goal){1, 2, 2000, 1000, 3000}, &err), -1);
    assert_contains(err.text, "2, 1 and 3");
    assert_int_equal(scaler_check_goal(&(struct scaler_goal){1, 2, 1, 1, 1, .violations = NAN}, &err), -1);
    assert_int_equal(parse_scaler("vpa", &m, &err), -1);
    assert_string_equal(err.text,
                        "'vpa' is not a scaler; choose one of threshold, hpa, predictive, dqn, ogive");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_queue_agrees_with_one_that_is_played_out),
        cmocka_unit_test(the_ladder_resizes_only_beyond_the_replica_bounds),
        cmocka_unit_test(threshold_moves_by_one_outside_its_band),
        cmocka_unit_test(hpa_follows_the_rule_of_kubernetes),
        cmocka_unit_test(every_method_follows_a_load_up_and_down),
        cmocka_unit_test(every_method_resizes_at_the_ends_of_its_bounds),
        cmocka_unit_test(resizing_meets_a_rise_and_the_count_follows_what_lasts),
        cmocka_unit_test(replicas_that_more_cpu_does_not_help_are_added_after_all),
        cmocka_unit_test(a_service_that_serves_many_at_once_is_not_taken_for_full),
        cmocka_unit_test(missing_metrics_never_scale_down),
        cmocka_unit_test(any_observation_gets_a_decision_in_bounds),
        cmocka_unit_test(a_restored_scaler_decides_as_the_saved_one_would),
        cmocka_unit_test(damaged_bytes_are_refused_and_change_nothing),
        cmocka_unit_test(a_study_runs_on_a_copy_and_a_full_memory_can_be_saved),
        cmocka_unit_test(the_default_keeps_close_to_the_asked_share),
        cmocka_unit_test(a_seasoned_default_lets_a_passed_burst_go),
        cmocka_unit_test(a_bad_goal_or_name_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
