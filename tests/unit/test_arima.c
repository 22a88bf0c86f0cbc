/* ARIMA against statsmodels, on series that bench/arima.py generates in the same way; and its choice of
 * order. */
#include "common/method/forecast/arima.h"
#include "tests/support/test.h"

enum { HORIZON = 6, BURN_IN = 100, LONGEST = 1000, LAGS = ARMA_ORDER_MAX };

struct process {
    size_t n;
    struct arima_order order;
    double ar[LAGS], ma[LAGS], level;
};

static const struct expectation {
    struct process process;
    double ar[LAGS], ma[LAGS], forecast[HORIZON];
    double log_likelihood, ljung_box_p, dickey_fuller;
} expectations[] = {
#include "tests/unit/arima_expected.inc"
};

static double uniform(uint64_t *seed)
{
    *seed = *seed * 48271 % 2147483647;
    return (double)*seed / 2147483647;
}

/* Valid until the next call. */
static struct curve generate(const struct process *p, uint64_t seed)
{
    static double values[LAGS + BURN_IN + LONGEST], noise[LENGTH(values)];
    for (size_t t = LAGS; t < LAGS + BURN_IN + p->n; t++) {
        double radius = sqrt(-2 * log(uniform(&seed)));
        values[t] = noise[t] = radius * cos(2 * M_PI * uniform(&seed));
        for (size_t i = 0; i < LAGS; i++)
            values[t] += p->ar[i] * values[t - 1 - i] + p->ma[i] * noise[t - 1 - i];
    }
    double *x = values + LAGS + BURN_IN;
    for (size_t d = 0; d < p->order.d; d++)
        for (size_t t = 1; t < p->n; t++)
            x[t] += x[t - 1];
    for (size_t t = 0; t < p->n; t++)
        x[t] += p->level;
    return (struct curve){x, p->n, 0};
}

static struct curve series_of(const struct expectation *e)
{
    return generate(&e->process, 1000003 * (uint64_t)(e - expectations + 1));
}

TEST(it_agrees_with_statsmodels_on_ten_series)
{
    assert_int_equal(LENGTH(expectations), 10);
    for (const struct expectation *e = expectations; e < expectations + LENGTH(expectations); e++) {
        struct curve c = series_of(e);
        struct arima m;
        double forecast[HORIZON];
        require(arima_fit(c, e->process.order, &m), "no fit");
        arima_predict(&m, c, HORIZON, forecast);
        for (size_t i = 0; i < LAGS; i++) {
            assert_near(m.arma.ar[i], e->ar[i], 0.001);
            assert_near(m.arma.ma[i], e->ma[i], 0.001);
        }
        for (size_t i = 0; i < HORIZON; i++)
            assert_near(forecast[i], e->forecast[i], 0.01);
        assert_near(m.arma.log_likelihood, e->log_likelihood, 0.001);
        assert_near(m.residuals.p, e->ljung_box_p, 0.005);
        assert_near(dickey_fuller(c.values, c.n, 5), e->dickey_fuller, 1e-5);
    }
}

TEST(it_differences_as_often_as_needed_and_finds_an_order_as_good_as_the_true_one)
{
    for (const struct expectation *e = expectations; e < expectations + LENGTH(expectations); e++) {
        struct curve c = series_of(e);
        struct arima chosen, truth;
        require(arima_choose(c, &chosen) && arima_fit(c, e->process.order, &truth), "no fit");
        assert_int_equal(chosen.d, truth.d);
        require(chosen.aic <= truth.aic + 0.01, "an AIC of %g, not %g", chosen.aic, truth.aic);
    }
}

TEST(noise_is_seldom_given_a_large_order)
{
    size_t large = 0;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct arima m;
        require(arima_choose(generate(&(struct process){120}, 7654321 * seed), &m), "no fit");
        large += m.arma.p + m.d + m.arma.q > 3;
    }
    require(large <= 2, "%zu of 20 were", large);
}

TEST(the_residual_check_rejects_a_model_that_is_too_small)
{
    struct arima m;
    require(arima_fit(series_of(&expectations[5]), (struct arima_order){1, 0, 0}, &m), "no fit");
    assert_true(m.residuals.p < 1e-6);
}

TEST(a_trend_goes_on_whatever_the_level)
{
    double values[120], forecast[20];
    struct curve noise = generate(&(struct process){LENGTH(values)}, 77777);
    for (int noisy = 0; noisy < 2; noisy++) {
        for (size_t t = 0; t < LENGTH(values); t++)
            values[t] = 1e9 + 0.5 * (double)t + noisy * noise.values[t];
        struct curve c = {values, LENGTH(values), 0};
        struct arima m;
        require(arima_choose(c, &m), "no fit");
        arima_predict(&m, c, LENGTH(forecast), forecast);
        assert_near(forecast[19], 1e9 + 0.5 * 139, noisy ? 1 : 1e-3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_statsmodels_on_ten_series),
        cmocka_unit_test(it_differences_as_often_as_needed_and_finds_an_order_as_good_as_the_true_one),
        cmocka_unit_test(noise_is_seldom_given_a_large_order),
        cmocka_unit_test(the_residual_check_rejects_a_model_that_is_too_small),
        cmocka_unit_test(a_trend_goes_on_whatever_the_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
