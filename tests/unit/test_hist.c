/* Histograms, and the shapes in which they travel. */
#include "common/base/rng.h"
#include "common/model/shape.h"
#include "tests/support/test.h"

enum { SLOTS = 200 };

static uint64_t edge_below(enum resource r, double amount)
{
    size_t level = LEVEL_COUNT - 1;
    while ((double)level_edge(r, level) > amount)
        level--;
    return level_edge(r, level);
}

/* Up to 64 cores, with gaps and zeros. */
static struct hist random_hist(uint64_t seed, float free[SLOTS])
{
    struct rng rng = {seed};
    for (size_t i = 0; i < SLOTS; i++)
        free[i] = i % 10 == 3 ? NAN : (float)floor(64000 * pow(rng_uniform(&rng), 1 + (double)(seed % 3)));
    return hist_of(RESOURCE_CPU, (struct series){free, SLOTS, SLOTS, 60});
}

static double slow_share(const float free[SLOTS], uint64_t need)
{
    double reached = 0, present = 0;
    for (size_t i = 0; i < SLOTS; i++) {
        present += isnan(free[i]) ? 0 : 1;
        reached += !isnan(free[i]) && edge_below(RESOURCE_CPU, free[i]) >= need;
    }
    return reached / present;
}

static double share_of_levels(const struct hist *h, uint64_t need)
{
    double reached = 0;
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        reached += level_edge(RESOURCE_CPU, level) >= need ? h->slots[level] : 0;
    return reached / (double)hist_total(h);
}

TEST(edges_are_those_that_the_protocol_states)
{
    const double lowest[RESOURCE_COUNT] = {31.25, 1 << 20, 16 << 20, 1e9 / 16384};
    EACH_RESOURCE (r) {
        assert_int_equal(level_edge(r, 0), 0);
        for (size_t level = 1; level < LEVEL_COUNT; level++) {
            double exact = lowest[r] * pow(2, (double)(level - 1) / 16);
            assert_near(level_edge(r, level), exact, 1 + exact * 1e-6);
        }
    }
    assert_int_equal(level_edge(RESOURCE_CPU, 129), 8000);
    assert_int_equal(level_edge(RESOURCE_MEMORY, 225), 16 * GIB);
}

TEST(an_amount_rounds_down_to_its_level)
{
    EACH_RESOURCE (r) {
        for (size_t level = 1; level < LEVEL_COUNT; level++) {
            uint64_t edge = level_edge(r, level);
            assert_int_equal(level_of(r, edge), level);
            assert_int_equal(level_of(r, edge - 1), level - 1);
        }
        assert_int_equal(level_of(r, UINT64_MAX), LEVEL_COUNT - 1);
    }
}

TEST(shares_agree_with_counting_the_slots)
{
    float free[SLOTS];
    struct hist h = random_hist(1, free);
    assert_int_equal(hist_total(&h), 180);
    struct arena arena = {0};
    struct shape s = shape_of(&h, RESOURCE_CPU, LEVELS_PER_OCTAVE, &arena);
    for (uint64_t need = 0; need <= 66000; need += 500)
        assert_near(shape_share_at_least(&s, need), slow_share(free, need), 1e-12);
    s = shape_of(&(struct hist){0}, RESOURCE_CPU, LEVELS_PER_OCTAVE, &arena);
    assert_near(shape_share_at_least(&s, 0), 0, 0);
    arena_free(&arena);
}

TEST(the_sustained_edge_is_reached_often_enough_and_the_next_is_not)
{
    float free[SLOTS];
    struct hist h = random_hist(3, free);
    for (int percent = 5; percent <= 100; percent += 5) {
        uint64_t edge = hist_sustained(&h, RESOURCE_CPU, percent / 100.0);
        assert_true(slow_share(free, edge) >= percent / 100.0);
        assert_true(slow_share(free, edge + 1) < percent / 100.0);
    }
    assert_int_equal(hist_sustained(&(struct hist){0}, RESOURCE_CPU, 0.5), 0);
}

TEST(what_is_held_comes_off_every_slot)
{
    float free[SLOTS];
    struct hist h = random_hist(2, free), less = hist_less(&h, RESOURCE_CPU, 5000);
    for (size_t i = 0; i < SLOTS; i++)
        if (!isnan(free[i]))
            free[i] = (float)less_or_zero(edge_below(RESOURCE_CPU, free[i]), 5000);
    struct hist truth = hist_of(RESOURCE_CPU, (struct series){free, SLOTS, SLOTS, 60});
    assert_memory_equal(&less, &truth, sizeof truth);
}

TEST(the_distance_is_the_widest_gap_between_shares)
{
    float first[SLOTS], second[SLOTS];
    struct hist a = random_hist(3, first), b = random_hist(5, second);
    double widest = 0;
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        uint64_t edge = level_edge(RESOURCE_CPU, level);
        widest = fmax(widest, fabs(slow_share(first, edge) - slow_share(second, edge)));
    }
    assert_true(widest > 0.2);
    assert_near(hist_distance(&a, &b), widest, 1e-12);
    assert_near(hist_distance(&a, &a), 0, 1e-12);
    assert_near(hist_distance(&(struct hist){{0, 9}}, &(struct hist){0}), 1, 1e-12);
}

TEST(a_shape_lists_only_the_levels_in_use)
{
    struct arena arena = {0};
    struct hist h = {{[0] = 1, [17] = 2, [20] = 3, [21] = 4}};
    struct shape s = shape_of(&h, RESOURCE_CPU, 4, &arena);
    assert_int_equal(s.n_steps, 3);
    assert_memory_equal(s.steps, ((uint32_t[]){0, 5, 1}), 3 * sizeof *s.steps);
    assert_memory_equal(s.counts, ((uint32_t[]){1, 5, 4}), 3 * sizeof *s.counts);
    arena_free(&arena);
}

TEST(a_shape_gives_the_shares_of_its_histogram)
{
    float free[SLOTS];
    struct hist h = random_hist(3, free);
    struct arena arena = {0};
    for (uint32_t levels = 1; levels <= LEVELS_PER_OCTAVE; levels *= 2) {
        struct shape s = shape_of(&h, RESOURCE_CPU, levels, &arena);
        struct hist coarse = shape_hist(&s);
        for (size_t level = 0; level < LEVEL_COUNT; level++)
            for (uint64_t need = level_edge(RESOURCE_CPU, level), last = need + 1; need <= last; need++)
                assert_near(shape_share_at_least(&s, need), share_of_levels(&coarse, need), 0);
    }
    arena_free(&arena);
}

TEST(a_coarser_shape_moves_slots_down_to_its_own_edges)
{
    float free[SLOTS];
    struct hist h = random_hist(4, free);
    struct arena arena = {0};
    struct error err;
    h.slots[LEVEL_COUNT - 1] = 1;
    for (uint32_t width = 1; width <= LEVELS_PER_OCTAVE; width *= 2) {
        struct hist truth = {{h.slots[0]}};
        for (size_t level = 1; level < LEVEL_COUNT; level++)
            truth.slots[level - (level - 1) % width] += h.slots[level];
        struct shape s = shape_of(&h, RESOURCE_CPU, LEVELS_PER_OCTAVE / width, &arena);
        assert_works(shape_check(&s, &err));
        struct hist back = shape_hist(&s);
        assert_memory_equal(&back, &truth, sizeof truth);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_are_those_that_the_protocol_states),
        cmocka_unit_test(an_amount_rounds_down_to_its_level),
        cmocka_unit_test(shares_agree_with_counting_the_slots),
        cmocka_unit_test(the_sustained_edge_is_reached_often_enough_and_the_next_is_not),
        cmocka_unit_test(what_is_held_comes_off_every_slot),
        cmocka_unit_test(the_distance_is_the_widest_gap_between_shares),
        cmocka_unit_test(a_shape_lists_only_the_levels_in_use),
        cmocka_unit_test(a_shape_gives_the_shares_of_its_histogram),
        cmocka_unit_test(a_coarser_shape_moves_slots_down_to_its_own_edges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
