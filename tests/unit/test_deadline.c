/* Schedules, paths and choosers, against slow and obvious answers. */
#include "sim/deadline/scene.h"
#include "tests/support/test.h"

static struct error err;

static struct edf random_schedule(struct rng *rng, uint64_t cores)
{
    struct edf s = {.capacity = cores};
    for (int64_t n = rng_between(rng, 1, 7); n > 0; n--) {
        int64_t ready_at = rng_between(rng, 0, 30);
        edf_add(&s, (struct edf_task){ready_at, ready_at + rng_between(rng, 1, 40), rng_between(rng, 1, 12),
                                      .cpu = 1 + rng_below(rng, cores)});
    }
    return s;
}

/* On one core, tasks can be scheduled just when no interval holds more work than its length. */
TEST(one_core_admits_all_that_any_schedule_could)
{
    struct rng rng = {1};
    int feasible = 0;
    for (int round = 0; round < 2000; round++) {
        struct edf s = random_schedule(&rng, 1);
        bool possible = true;
        for (size_t i = 0; s.n && i < s.n * s.n; i++) {
            int64_t from = s.tasks[i / s.n].ready_at, to = s.tasks[i % s.n].due_at, work = 0;
            for (size_t k = 0; k < s.n; k++)
                work += s.tasks[k].ready_at >= from && s.tasks[k].due_at <= to ? s.tasks[k].left_ms : 0;
            possible &= !work || work <= to - from;
        }
        assert_int_equal(edf_is_feasible(&s), possible);
        feasible += possible;
    }
    assert_in_range(feasible, 500, 1500);
}

TEST(no_task_ends_later_because_another_ended_early)
{
    struct rng rng = {2};
    for (int round = 0; round < 2000; round++) {
        struct edf planned = random_schedule(&rng, 4), real = planned;
        struct edf_task *quick = &real.tasks[rng_below(&rng, real.n)];
        quick->left_ms = rng_between(&rng, 1, quick->left_ms);
        real.capacity += rng_below(&rng, 2);
        edf_advance(&planned, NEVER);
        edf_advance(&real, NEVER);
        for (size_t i = 0; i < real.n; i++)
            assert_in_range(real.tasks[i].finished_at, 1, planned.tasks[i].finished_at);
    }
}

/* Every task here runs whenever it is let, for ever. */
TEST(timetables_give_each_task_its_time_and_never_too_many_cores)
{
    struct rng rng = {3};
    for (int round = 0; round < 500; round++) {
        struct edf s = random_schedule(&rng, 4);
        uint64_t used[100] = {0};
        bool feasible = edf_is_feasible(&s);
        for (size_t i = 0; i < s.n; i++) {
            struct timetable table;
            edf_timetable(&s, i, &table);
            int64_t in_time = 0;
            for (int64_t at = s.tasks[i].ready_at; at < (int64_t)LENGTH(used); at++) {
                bool runs = true;
                for (size_t k = 0; k < table.n; k++)
                    runs ^= table.switch_at[k] <= at;
                used[at] += runs * s.tasks[i].cpu;
                in_time += runs && at < s.tasks[i].due_at;
                assert_in_range(used[at], 0, s.capacity);
            }
            assert_true(!feasible || in_time >= s.tasks[i].left_ms);
        }
    }
}

TEST(a_bid_counts_the_memory_of_the_task_that_it_holds_up)
{
    struct edf s = {.capacity = 2000};
    edf_add(&s, (struct edf_task){0, 20000, 10000, .cpu = 2000, .memory = 50});
    const struct bidder host = {&s, 100, {{0, 0}, 0}};
    struct bid b = bid_make(&host, (struct edf_task){1000, 8000, 4000, .cpu = 1000, .memory = 10});
    assert_true(b.fits);
    assert_int_equal(b.finish_ms, 5000);
    assert_near(b.ahead.cpu, 1, 1e-9);
    assert_near(b.ahead.memory, 0.5, 1e-9);
    assert_near(b.added.cpu, 2, 1e-9);
    assert_near(b.added.memory, 0.1 * 5 + 0.5 * 4, 1e-9);
    /* It would meet its own deadline, but not leave the other's. */
    assert_false(bid_make(&host, (struct edf_task){0, 15000, 10001, .cpu = 1000}).fits);
    assert_int_equal(bid_run_ms(90000, 2000, 1.5), 30000);
}

TEST(paths_are_the_widest)
{
    enum { NODES = 12 };
    struct rng rng = {4};
    for (int round = 0; round < 300; round++) {
        struct edge edges[20];
        for (size_t i = 0; i < LENGTH(edges); i++)
            edges[i] = (struct edge){{rng_below(&rng, NODES), rng_below(&rng, NODES)}, rng_below(&rng, 6)};
        uint64_t widest[NODES] = {WIDTH_UNLIMITED};
        for (size_t i = 0; i < 2 * LENGTH(edges) * NODES; i++) {
            const struct edge *e = &edges[i / 2 % LENGTH(edges)];
            uint64_t through = LESSER(widest[e->ends[i % 2]], e->free);
            widest[e->ends[1 - i % 2]] = GREATER(widest[e->ends[1 - i % 2]], through);
        }
        struct paths p = paths_create(NODES, edges, LENGTH(edges));
        paths_search(&p, 0);
        for (uint32_t node = 0; node < NODES; node++) {
            assert_int_equal(p.to[node].width, widest[node]);
            for (uint32_t at = node; at && widest[node]; at = p.to[at].previous) {
                const struct edge *e = &edges[p.to[at].edge];
                assert_int_equal(e->ends[0] + e->ends[1], at + p.to[at].previous);
                assert_true(e->free >= widest[node]);
            }
        }
        paths_free(&p);
    }
    assert_int_equal(transfer_ms(1000000000, 1000000000), 8000);
}

TEST(no_chooser_takes_a_host_that_refused)
{
    struct learned *learned = learned_load(NULL, &err);
    require(learned, "%s", err.text);
    const char *names[] = {"balance", "greedy", "learned"};
    const struct bid idle = {.added = {1, 1}},
                     busy = {true, .ahead = {0.9, 0.9}, .past = {90, 90}, .added = {9, 9}};
    const struct candidate_bid candidate_bids[] = {candidate_bid_of(&idle), candidate_bid_of(&busy),
                                                   candidate_bid_of(&idle)};
    struct rng rng = {5};
    double scores[3];
    for (size_t i = 0; i < 300; i++) {
        struct contest c = {i % ECHELON_COUNT, 10000, candidate_bids, 3, learned};
        assert_int_equal(chooser_choose(chooser_named(names[i % 3]), &c, &rng, scores), 1);
        c.n = 1;
        assert_int_equal(chooser_choose(chooser_named(names[i % 3]), &c, &rng, scores), c.n);
    }
    learned_destroy(learned);
}

TEST(the_referee_passes_the_reference_and_catches_what_is_wrong)
{
    struct scene s;
    assert_works(scene_make(&s, &(struct scene_plan){"sym16", .load = 0.9, .seed = 1}, &err));
    assert_int_equal(s.topology.schedulers.n, 4);
    struct episode e = episode_reference(&s);
    struct method_score fair = referee_rule(&s, &e);
    assert_int_equal(fair.unscheduled + fair.missed + fair.overbooked, 0);
    for (int i = 0; i < 2; i++)
        VEC_PUSH(&e.reserved, (struct reserved){0, s.topology.edges.items[0].free / 2 + 1, i, 5});
    assert_int_equal(referee_rule(&s, &e).overbooked, 1);
    VEC_EACH (a, &e.admitted)
        a->host = a->host == 1 ? 0 : a->host;
    struct method_score crowded = referee_rule(&s, &e);
    assert_true(crowded.missed_within_quote > 0 && crowded.overbooked > 1 && crowded.phi > 10 * fair.phi);
    episode_free(&e);
    scene_free(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_core_admits_all_that_any_schedule_could),
        cmocka_unit_test(no_task_ends_later_because_another_ended_early),
        cmocka_unit_test(timetables_give_each_task_its_time_and_never_too_many_cores),
        cmocka_unit_test(a_bid_counts_the_memory_of_the_task_that_it_holds_up),
        cmocka_unit_test(paths_are_the_widest),
        cmocka_unit_test(no_chooser_takes_a_host_that_refused),
        cmocka_unit_test(the_referee_passes_the_reference_and_catches_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
