/* The pieces that quoting counts with, against slow and obvious answers. */
#include "tests/support/test.h"

#include "common/base/rng.h"
#include "common/method/quote/grid.h"
#include "common/method/quote/window.h"

/* The highest value that enough of the others reach. */
static double slowly_sustained(struct series s, double availability)
{
    double best = NAN;
    for (size_t i = 0; i < s.n; i++) {
        size_t reached = 0;
        for (size_t j = 0; j < s.n; j++)
            reached += s.free[j] >= s.free[i];
        if (reached && (double)reached >= availability * (double)series_present(s) - 1e-9)
            best = fmax(best, s.free[i]);
    }
    return best;
}

TEST(a_window_rounds_down_by_less_than_a_step_wherever_it_moves)
{
    struct rng rng = {1};
    float free[300];
    for (size_t i = 0; i < LENGTH(free); i++)
        free[i] = rng_below(&rng, 5) == 0 ? NAN : (float)rng_below(&rng, 16001);
    struct series s = {free, LENGTH(free), 1300, 60};
    struct window *w = window_create(s);
    for (int i = 0; i < 2000; i++) {
        int64_t from = rng_between(&rng, 950, 1310), to = from + rng_between(&rng, 0, 100);
        double availability = (double)rng_between(&rng, 1, 20) / 20, step = 16000.0 / (WINDOW_STEPS - 1);
        window_move(w, from, to);
        assert_int_equal(window_present(w), series_present(series_slice(s, from, to)));
        double truth = slowly_sustained(series_slice(s, from, to), availability);
        if (isnan(truth))
            assert_true(isnan(window_sustained(w, availability)));
        else
            assert_near(window_sustained(w, availability), truth - step / 2, step / 2 + 1e-6);
    }
    window_destroy(w);
}

TEST(a_spread_finds_the_quantiles_of_a_normal_sample)
{
    struct rng rng = {2};
    struct spread s = {0};
    assert_true(isnan(spread_quantile(&s, 0.5)));
    for (int i = 0; i < 100000; i++)
        spread_add(&s, rng_normal(&rng), 1);
    assert_near(spread_quantile(&s, 0.5), 0, 0.02);
    assert_near(spread_quantile(&s, 0.05), -1.645, 0.03);
    assert_near(spread_quantile(&s, 0.01), -2.326, 0.05);
}

TEST(any_terms_get_one_whole_share_of_the_grid)
{
    struct rng rng = {3};
    for (int i = 0; i < 1000; i++) {
        int64_t duration_ms = (int64_t)pow(7.0 * DAY_MS, rng_uniform(&rng));
        double availability = rng_uniform(&rng), sum = 0;
        for (size_t index = 0; index < GRID_CELLS; index++)
            sum += grid_share(index, duration_ms, availability);
        assert_near(sum, 1, 1e-9);
    }
    for (size_t index = 0; index < GRID_CELLS; index++) {
        struct error_cell cell = grid_cell(RESOURCE_CPU, index);
        assert_near(grid_share(index, cell.duration_s * SECOND_MS, cell.availability), 1, 1e-9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_rounds_down_by_less_than_a_step_wherever_it_moves),
        cmocka_unit_test(a_spread_finds_the_quantiles_of_a_normal_sample),
        cmocka_unit_test(any_terms_get_one_whole_share_of_the_grid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
