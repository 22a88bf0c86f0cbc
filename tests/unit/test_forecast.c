/* The table of forecasters, the backtest and the interval. */
#include "common/base/rng.h"
#include "common/method/forecast/interval.h"
#include "common/method/forecast/method.h"
#include "tests/support/test.h"

enum { DAY = 24, AHEAD = 6 };

static double daily(size_t t)
{
    return 50 + 20 * sin(2 * M_PI * (double)t / DAY) + (t % DAY == 9 ? 15 : 0);
}

static struct curve noisy_days(double *values, size_t n, uint64_t seed)
{
    struct rng rng = {seed};
    for (size_t t = 0; t < n; t++)
        values[t] = daily(t) + rng_normal(&rng);
    return (struct curve){values, n, DAY};
}

static void forecast_once(const struct forecaster *method, struct curve c, size_t horizon, double *out)
{
    struct forecast_fit *fit = forecast_fit(method, c, horizon);
    forecast_predict(fit, method, c, horizon, out);
    forecast_fit_free(fit);
}

TEST(the_baselines_repeat_the_last_value_and_the_last_day_across_gaps)
{
    const double values[] = {1, 2, 3, 4, NAN, 6, 7, NAN};
    struct curve c = {values, LENGTH(values), 3};
    double out[4];
    forecast_once(&forecaster_last, c, 4, out);
    assert_memory_equal(out, ((double[]){7, 7, 7, 7}), sizeof out);
    forecast_once(&forecaster_yesterday, c, 4, out);
    assert_memory_equal(out, ((double[]){6, 7, 2, 6}), sizeof out);
}

TEST(every_method_takes_a_constant_or_a_tiny_curve)
{
    double values[40], out[AHEAD];
    for (size_t t = 0; t < LENGTH(values); t++)
        values[t] = t % 7 == 3 ? NAN : 0.1;
    for (size_t n = 0; n <= LENGTH(values); n += 1 + n / 3) {
        struct curve c = {values, n, 4};
        struct forecast_fit *fit = forecast_fit(NULL, c, AHEAD);
        for (size_t row = 0; row < FORECASTERS; row++) {
            forecast_predict(fit, forecasters[row], c, AHEAD, out);
            for (size_t h = 0; h < AHEAD; h++)
                require(n ? fabs(out[h] - 0.1) < 1e-12 : isnan(out[h]), "%s on %zu", forecasters[row]->name,
                        n);
        }
        assert_near(forecast_weight(fit, &forecaster_critic, &forecaster_lstm), 0.5, 0);
        forecast_fit_free(fit);
    }
}

TEST(every_model_learns_a_cycle_and_the_default_comes_near_the_noise)
{
    double values[8 * DAY];
    struct curve c = noisy_days(values, LENGTH(values), 1);
    values[100] = values[101] = values[150] = NAN;
    struct rolling r = rolling_run(c, &(struct rolling_plan){c.n - (size_t)2 * DAY, 1, c.n, AHEAD});
    double error[FORECASTERS], last = NAN;
    for (size_t row = 0; row < FORECASTERS; row++) {
        struct misses m = {0};
        misses_add(&m, &r, row, 1);
        error[row] = misses_mean(&m);
        last = forecasters[row] == &forecaster_last ? error[row] : last;
    }
    assert_int_equal(r.origins, 2 * DAY - 1);
    for (size_t row = 0; row < FORECASTERS; row++)
        require(forecasters[row] == &forecaster_last || error[row] < last / 2, "%s errs by %g",
                forecasters[row]->name, error[row]);
    require(error[0] < 1.25, "the default errs by %g, and the noise alone by 0.8", error[0]);
    rolling_free(&r);
}

TEST(the_default_finds_a_cycle_that_is_no_day)
{
    double values[150], out[2 * 7];
    for (size_t t = 0; t < LENGTH(values); t++)
        values[t] = t % 7 < 5 ? 100 : 30;
    forecast_once(&forecaster_ogive, (struct curve){values, LENGTH(values), 0}, LENGTH(out), out);
    for (size_t h = 0; h < LENGTH(out); h++)
        assert_near(out[h], (LENGTH(values) + h) % 7 < 5 ? 100 : 30, 2);
}

TEST(only_a_curve_that_has_been_negative_is_forecast_to_be)
{
    double values[30], out[AHEAD];
    for (int lowest = 0; lowest >= -1; lowest--) {
        for (size_t t = 0; t < LENGTH(values); t++)
            values[t] = lowest + 29 - (double)t;
        forecast_once(&forecaster_ogive, (struct curve){values, LENGTH(values), 0}, AHEAD, out);
        assert_near(out[AHEAD - 1], lowest ? -7 : 0, 0.01);
    }
}

TEST(the_combinations_weigh_by_their_formulas)
{
    /* The truth's deviation is 1. The first is wider and uncorrelated; the second narrower and opposed. */
    double truth[] = {1, -1, 1, -1}, first[] = {3, 3, -3, -3}, second[] = {-0.25, 0.25, -0.25, 0.25},
           weights[2];
    struct past_forecast r = {2, LENGTH(truth), truth, {first, second}};
    forecaster_critic.weigh(&r, weights);
    assert_near(weights[0], (3 - 1) * (1 - 0), 1e-12);
    assert_near(weights[1], (1 - 0.25) * (1 + 1), 1e-12);
    forecaster_inverse_error.weigh(&r, weights);
    assert_near(weights[0] / weights[1], 1.25 / 3, 1e-12);
}

TEST(a_backtest_sees_nothing_of_the_future)
{
    double values[40];
    struct curve c = noisy_days(values, LENGTH(values), 2);
    struct rolling_plan plan = {30, 100, 100, 2};
    struct rolling before = rolling_run(c, &plan);
    for (size_t t = 30; t < c.n; t++)
        values[t] += 1000;
    struct rolling after = rolling_run(c, &plan);
    for (size_t row = 0; row < FORECASTERS; row++)
        assert_near(after.misses[row][1] - before.misses[row][1], 1000, 1e-9);
    rolling_free(&before);
    rolling_free(&after);
}

/* The misses of the last value on a random walk, from many origins or from few. */
TEST(the_interval_holds_about_its_level)
{
    struct rng rng = {3};
    for (size_t origins = 8; origins < 300; origins *= 25) {
        double held[AHEAD] = {0}, walk[300] = {0}, misses[200 * AHEAD], below[AHEAD], above[AHEAD];
        enum { TRIALS = 400, LEADS = 4 };
        for (int trial = 0; trial < TRIALS; trial++) {
            for (size_t t = 1; t < LENGTH(walk); t++)
                walk[t] = walk[t - 1] + rng_normal(&rng);
            for (size_t i = 0; i < origins * LEADS; i++)
                misses[i] = walk[i / LEADS + i % LEADS + 1] - walk[i / LEADS];
            struct rolling r = {origins, 1, LEADS, {misses}};
            interval_measure(&r, 0, (struct curve){walk, origins, 0}, 0.9, AHEAD, below, above);
            for (size_t h = 0; h < AHEAD; h++)
                held[h] += walk[251 + h] - walk[250] > -below[h] && walk[251 + h] - walk[250] < above[h];
        }
        for (size_t h = 0; h < AHEAD; h++)
            assert_in_range(100 * held[h] / TRIALS, 86, origins < 100 ? 98 : 94);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_baselines_repeat_the_last_value_and_the_last_day_across_gaps),
        cmocka_unit_test(every_method_takes_a_constant_or_a_tiny_curve),
        cmocka_unit_test(every_model_learns_a_cycle_and_the_default_comes_near_the_noise),
        cmocka_unit_test(the_default_finds_a_cycle_that_is_no_day),
        cmocka_unit_test(only_a_curve_that_has_been_negative_is_forecast_to_be),
        cmocka_unit_test(the_combinations_weigh_by_their_formulas),
        cmocka_unit_test(a_backtest_sees_nothing_of_the_future),
        cmocka_unit_test(the_interval_holds_about_its_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
