/* The planners, against slow and obvious answers. */
#include "common/base/rng.h"
#include "common/method/batch/centres.h"
#include "common/method/batch/dispatcher.h"
#include "common/method/batch/planner.h"
#include "tests/support/test.h"

enum { TASKS = 300, LANES = 100 };

static double work[TASKS];
static struct lane lanes[LANES];
static struct turn plan[TASKS];

/* With a spread of 2 these are the paper's ranges. */
static struct bag drawn(uint64_t seed, size_t n_tasks, size_t n_lanes, double spread)
{
    struct rng rng = {seed};
    for (size_t i = 0; i < n_tasks; i++)
        work[i] = 1000 * pow(spread, rng_uniform(&rng));
    for (size_t i = 0; i < n_lanes; i++) {
        lanes[i].speed = 50 * pow(spread, rng_uniform(&rng));
        lanes[i].bandwidth = 50 * pow(spread, rng_uniform(&rng));
    }
    return (struct bag){work, n_tasks, lanes, n_lanes};
}

static double makespan_by(const struct planner *planner, const struct bag *bag)
{
    unsigned times[TASKS] = {0};
    memset(plan, 0xff, sizeof plan);
    planner->plan(bag, 1, plan);
    for (size_t i = 0; i < bag->n_tasks; i++)
        require(plan[i].task < bag->n_tasks && plan[i].lane < bag->n_lanes && !times[plan[i].task]++,
                "%s: turn %zu", planner->name, i);
    return plan_measure(bag, plan, NULL).makespan;
}

TEST(a_plan_is_measured_as_the_paper_does)
{
    const struct bag bag = {(double[]){100, 10, 60}, 3, (struct lane[]){{10, 2}, {20, INFINITY}}, 2};
    double ends[2];
    struct plan_figures f =
        plan_measure(&bag, (struct turn[]){{0, 0, false}, {2, 1, false}, {1, 0, false}}, ends);
    assert_near(f.makespan, 100 / 2.0 + 100 / 10.0, 1e-12);
    assert_near(ends[1], 3, 1e-12);
    assert_near(f.speedup, 170 / 20.0 / 60, 1e-12);
    assert_near(f.utilisation, (11 + 3) / (11 * 2.0), 1e-12);
}

static double best_of_all_plans(const struct bag *bag)
{
    uint32_t *order = bag_longest_first(bag);
    double best = INFINITY;
    for (size_t code = 0; code < (size_t)pow((double)bag->n_lanes, (double)bag->n_tasks); code++) {
        for (size_t i = 0, rest = code; i < bag->n_tasks; i++, rest /= bag->n_lanes)
            plan[i] = (struct turn){order[i], (uint32_t)(rest % bag->n_lanes), false};
        best = fmin(best, plan_measure(bag, plan, NULL).makespan);
    }
    free(order);
    return best;
}

TEST(on_small_bags_the_bound_is_below_the_best_plan_and_ours_is_close_above_it)
{
    double excess = 0;
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct bag bag = drawn(seed, 1 + seed % 7, 3, seed % 2 ? 2 : 50);
        double best = best_of_all_plans(&bag);
        assert_true(bag_lower_bound(&bag) <= best * (1 + 1e-9));
        excess += makespan_by(&planner_ogive, &bag) / best - 1;
    }
    assert_true(excess / 30 < 0.005);
}

TEST(both_forms_of_min_min_follow_its_definition)
{
    struct bag bag = drawn(5, 40, 7, 10);
    struct turn expected[40];
    double before[7] = {0};
    bool placed[40] = {0};
    for (size_t step = 0; step < 40; step++) {
        double first = INFINITY;
        expected[step] = (struct turn){0};
        for (uint32_t task = 0; task < 40; task++) {
            for (uint32_t lane = 0; !placed[task] && lane < 7; lane++) {
                double end = lane_end(&lanes[lane], before[lane], work[task]);
                expected[step] = end < first ? (struct turn){task, lane, false} : expected[step];
                first = fmin(first, end);
            }
        }
        placed[expected[step].task] = true;
        before[expected[step].lane] += work[expected[step].task];
    }
    for (const struct planner *const *p =
             (const struct planner *[]){&planner_minmin, &planner_minmin_sorted, NULL};
         *p; p++) {
        makespan_by(*p, &bag);
        for (size_t i = 0; i < 40; i++)
            assert_true(plan[i].task == expected[i].task && plan[i].lane == expected[i].lane);
    }
}

TEST(on_the_papers_ranges_morc_beats_min_min_and_ours_beats_both)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        struct bag bag = drawn(seed, TASKS, LANES, 2);
        double ours = makespan_by(&planner_ogive, &bag), morc = makespan_by(&planner_morc, &bag);
        assert_true(ours < morc && morc < makespan_by(&planner_minmin_sorted, &bag));
        assert_true(ours < 1.06 * bag_lower_bound(&bag));
    }
}

TEST(odd_bags_get_whole_plans_and_ours_is_no_worse)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        struct bag bag = drawn(seed, seed % 2 ? 60 : 1, seed % 3 ? 30 : 1, seed < 4 ? 1 : 1e6);
        for (size_t i = 0; seed % 4 == 3 && i < bag.n_tasks; i += seed == 3 ? 1 : 2)
            work[i] = 0;
        lanes[0].bandwidth = seed % 5 ? lanes[0].bandwidth : INFINITY;
        double ours = makespan_by(&planner_ogive, &bag);
        for (size_t i = 0; i < PLANNER_COUNT; i++)
            require(ours <= makespan_by(planners[i], &bag) * 1.0002, "seed %d: %s", (int)seed,
                    planners[i]->name);
    }
}

TEST(the_genetic_search_finds_clusters_that_are_plain_to_see)
{
    double values[60];
    size_t ends[3];
    for (size_t i = 0; i < LENGTH(values); i++)
        values[i] = 0.45 * floor((double)i / 20) + 0.002 * (double)(i % 20);
    for (uint64_t seed = 0; seed < 10; seed++) {
        centres_cluster(values, LENGTH(values), LENGTH(ends), &(struct rng){seed}, ends);
        assert_memory_equal(ends, ((size_t[]){20, 40, 60}), sizeof ends);
    }
}

static uint32_t after_end(struct dispatcher *d, uint32_t lane)
{
    dispatcher_end(d, lane);
    return dispatcher_next(d, lane);
}

TEST(a_lane_is_invalid_from_the_reject_threshold_until_its_load_is_down_to_the_accept_threshold)
{
    struct dispatcher *d =
        dispatcher_create(2, (struct dispatch_rule){.thresholds = {.accept = 7, .reject = 20}});
    for (uint32_t lane = 0; lane < 2; lane++) {
        dispatcher_open(d, lane, 1, 0);
        dispatcher_add(d, (struct turn){.task = 20 + lane, .lane = lane}, 21);
    }
    /* A pooled task's number is its work. */
    for (uint32_t task = 1; task <= 9; task++)
        dispatcher_add(d, (struct turn){.task = task, .pooled = true}, task);
    assert_int_equal(dispatcher_next(d, 0), 20);
    assert_int_equal(dispatcher_next(d, 1), 21);
    assert_int_equal(dispatcher_next(d, 1), DISPATCHER_NONE);
    assert_int_equal(after_end(d, 1), 9); /* It takes 9, 8 and 7. */
    assert_int_equal(after_end(d, 1), 8); /* A load of 15 is between the thresholds. */
    assert_int_equal(after_end(d, 0), 6); /* So the other lane gets the rest. */
    assert_int_equal(after_end(d, 1), 7);
    assert_int_equal(after_end(d, 1), DISPATCHER_NONE);
    assert_int_equal(after_end(d, 0), 5);
    dispatcher_destroy(d);
}

TEST(with_right_estimates_a_plan_ends_as_it_says_and_helping_does_not_delay_it)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct bag bag = drawn(seed, TASKS, seed % 2 ? LANES : 10, seed % 3 ? 2 : 20);
        for (size_t i = 0; i < PLANNER_COUNT; i++) {
            struct dispatch_rule rule = {.thresholds = planners[i]->plan(&bag, 1, plan)};
            double planned = plan_measure(&bag, plan, NULL).makespan;
            assert_near(dispatcher_replay(&bag, plan, rule, NULL, NULL, NULL), planned, 1e-6);
            rule.helps = true;
            if (planners[i] == &planner_ogive)
                assert_true(dispatcher_replay(&bag, plan, rule, NULL, NULL, NULL) < planned * 1.001);
        }
    }
}

static double with_slow_lanes(const void *context, struct turn turn, double start)
{
    (void)context, (void)start;
    return work[turn.task] / lanes[turn.lane].speed * (turn.lane % 5 ? 1 : 3);
}

TEST(morcs_thresholds_keep_work_from_lanes_that_turn_out_slow)
{
    struct bag bag = drawn(1, TASKS, 10, 2);
    struct dispatch_rule rule = {.thresholds = planner_morc.plan(&bag, 1, plan)};
    double live = dispatcher_replay(&bag, plan, rule, with_slow_lanes, NULL, NULL);
    for (size_t i = 0; i < TASKS; i++)
        plan[i].pooled = false;
    assert_true(live < 0.6 * dispatcher_replay(&bag, plan, rule, with_slow_lanes, NULL, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_is_measured_as_the_paper_does),
        cmocka_unit_test(on_small_bags_the_bound_is_below_the_best_plan_and_ours_is_close_above_it),
        cmocka_unit_test(both_forms_of_min_min_follow_its_definition),
        cmocka_unit_test(on_the_papers_ranges_morc_beats_min_min_and_ours_beats_both),
        cmocka_unit_test(odd_bags_get_whole_plans_and_ours_is_no_worse),
        cmocka_unit_test(the_genetic_search_finds_clusters_that_are_plain_to_see),
        cmocka_unit_test(
            a_lane_is_invalid_from_the_reject_threshold_until_its_load_is_down_to_the_accept_threshold),
        cmocka_unit_test(with_right_estimates_a_plan_ends_as_it_says_and_helping_does_not_delay_it),
        cmocka_unit_test(morcs_thresholds_keep_work_from_lanes_that_turn_out_slow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
