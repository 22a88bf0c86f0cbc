#include "sim/scalers/tuning.h"

#include <math.h>

#include "common/base/rng.h"
#include "tests/support/test.h"

enum { MINUTES = 240 };

static struct rates noisy_rates(double requests[MINUTES])
{
    struct rates rates = {.requests = requests, .n = MINUTES, .half = MINUTES / 2};
    struct rng rng = {1};
    for (size_t i = 0; i < MINUTES; i++) {
        requests[i] = (200 + 120 * sin((double)i / 20)) * (0.5 + rng_uniform(&rng));
        rates.peak = fmax(rates.peak, requests[i]);
    }
    requests[MINUTES - 30] = NAN;
    return rates;
}

static struct scaling_result play(const struct rates *rates, struct tuning t)
{
    return scaling_play(&(struct scaling_trial){
        rates, scaler_named("hpa"),
        .margins = {.min_replicas = t.min_replicas, .target_use = t.target_use, .settle_ms = t.settle_ms},
        .on_rate = t.on_rate});
}

TEST(the_screened_results_are_those_of_the_scaler_itself)
{
    double requests[MINUTES];
    struct rates rates = noisy_rates(requests);
    tunings hull = tuning_search(&rates, false, NULL, 0);
    assert_true(hull.n >= 5);
    assert_near(hull.items[0].result.violations, 0, 0);
    VEC_EACH (t, &hull) {
        struct scaling_result real = play(&rates, *t);
        assert_near(t->result.violations, real.violations, 1e-12);
        assert_near(t->result.core_hours, real.core_hours, 1e-9);
    }
    VEC_FREE(&hull);
}

TEST(no_setting_beats_the_hull)
{
    static const int64_t windows_minutes[] = {1, 5, 20, 60};
    double requests[MINUTES];
    struct rates rates = noisy_rates(requests);
    tunings hull = tuning_search(&rates, false, NULL, 0);
    struct rng rng = {2};
    for (int i = 0; i < 300; i++) {
        struct tuning t = {.target_use = (double)(30 + rng_below(&rng, 71)) / 100};
        t.settle_ms = windows_minutes[rng_below(&rng, LENGTH(windows_minutes))] * MINUTE_MS;
        t.min_replicas = 1 + (uint32_t)rng_below(&rng, SCALING_PEAK_REPLICAS);
        t.on_rate = i % 2;
        struct scaling_result real = play(&rates, t);
        size_t next = 0;
        while (next < hull.n && hull.items[next].result.violations < real.violations)
            next++;
        assert_true(hull.items[LESSER(next, hull.n - 1)].result.core_hours <= real.core_hours + 1e-9);
    }
    VEC_FREE(&hull);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_screened_results_are_those_of_the_scaler_itself),
        cmocka_unit_test(no_setting_beats_the_hull),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
