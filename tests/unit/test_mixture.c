#include "common/method/group/mixture.h"

#include "common/base/alloc.h"
#include "common/base/rng.h"
#include "tests/support/test.h"

enum { GROUPS_MAX = 16, ROWS_MAX = 1500 };

/* Groups are bumps, evenly spaced over the columns. Each is `skew` times as common as the one before. */
struct shape {
    size_t rows, columns, groups, draws;
    double skew, least_purity;
};

struct sample {
    struct counts counts;
    uint32_t truth[ROWS_MAX];
    double log_likelihood; /* Under the parameters that generated it. */
};

static void normalise(double *p, size_t n)
{
    double total = 0;
    for (size_t i = 0; i < n; i++)
        total += p[i];
    for (size_t i = 0; i < n; i++)
        p[i] /= total;
}

static uint32_t pick(const double *p, size_t n, struct rng *rng)
{
    double left = rng_uniform(rng);
    uint32_t i = 0;
    for (; i + 1 < n && left >= p[i]; i++)
        left -= p[i];
    return i;
}

static double log_multinomial(const double *x, const double *p, size_t columns)
{
    double total = 0, result = 0;
    for (size_t c = 0; c < columns; c++) {
        total += x[c];
        result += x[c] > 0 ? x[c] * log(p[c]) - lgamma(x[c] + 1) : 0;
    }
    return result + lgamma(total + 1);
}

/* Row totals vary from `draws` to twice that. */
static struct sample generate(struct shape shape, uint64_t seed)
{
    struct rng rng = {seed};
    size_t m = shape.columns;
    double weights[GROUPS_MAX], *p = alloc_array(shape.groups * m, sizeof *p);
    for (size_t g = 0; g < shape.groups; g++) {
        weights[g] = pow(shape.skew, (double)g);
        for (size_t c = 0; c < m; c++)
            p[g * m + c] =
                0.003 + exp(-pow(((double)c + 0.5) / (double)m * (double)shape.groups - (double)g - 0.5, 2));
        normalise(p + g * m, m);
    }
    normalise(weights, shape.groups);
    struct sample s = {.counts = {alloc_array(shape.rows * m, sizeof(double)), shape.rows, m}};
    for (size_t i = 0; i < shape.rows; i++) {
        double *x = s.counts.cells + i * m, likelihood = 0;
        s.truth[i] = pick(weights, shape.groups, &rng);
        for (size_t left = shape.draws + rng_below(&rng, shape.draws); left > 0; left--)
            x[pick(p + s.truth[i] * m, m, &rng)]++;
        for (size_t g = 0; g < shape.groups; g++)
            likelihood += weights[g] * exp(log_multinomial(x, p + g * m, m));
        s.log_likelihood += log(likelihood);
    }
    free(p);
    return s;
}

struct result {
    size_t groups, most;
    struct mixture_score score;
    uint32_t labels[ROWS_MAX];
};

static struct result fit(struct counts counts, struct mixture_options options)
{
    struct mixture *m = mixture_create(&counts, &options);
    struct result r = {.groups = mixture_best(m), .most = mixture_most(m)};
    r.score = mixture_score(m, r.groups);
    mixture_labels(m, r.groups, r.labels);
    for (size_t groups = 1; groups <= r.most; groups++)
        assert_true(isfinite(mixture_score(m, groups).bic));
    for (size_t i = 0; i < counts.rows; i++)
        assert_in_range(r.labels[i], 0, r.groups - 1);
    mixture_destroy(m);
    return r;
}

/* The share of rows that are in their group's commonest true group. */
static double purity(const struct result *r, const struct sample *s)
{
    size_t pure = 0;
    for (size_t g = 0; g < r->groups; g++) {
        size_t members[GROUPS_MAX] = {0}, most = 0;
        for (size_t i = 0; i < s->counts.rows; i++)
            members[s->truth[i]] += r->labels[i] == g;
        for (size_t t = 0; t < GROUPS_MAX; t++)
            most = GREATER(most, members[t]);
        pure += most;
    }
    return (double)pure / (double)s->counts.rows;
}

static const struct shape usual = {400, 20, 8, 60, 0.85, 0.99};

TEST(finds_the_groups_that_generated_the_rows)
{
    const struct shape shapes[] = {
        usual,
        {300, 10, 1, 50, 1, 1},
        {40, 12, 3, 50, 1, 1},
        {800, 30, 14, 60, 0.95, 0.99},
        {1000, 12, 5, 6, 0.8, 0.85},   /* Overlapping. */
        {1500, 16, 5, 80, 0.3, 0.999}, /* The rarest has about 8 rows. */
        {200, 300, 4, 60, 0.9, 0.99},
    };
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        for (uint64_t seed = 0; seed < 3; seed++) {
            struct sample s = generate(shapes[i], seed);
            struct result r = fit(s.counts, (struct mixture_options){shapes[i].groups + 2, .seed = seed});
            assert_int_equal(r.groups, shapes[i].groups);
            assert_true(purity(&r, &s) >= shapes[i].least_purity);
            /* A maximum beats the truth, by about half a unit for each parameter. */
            double parameters = (double)(shapes[i].groups * shapes[i].columns);
            assert_near(r.score.log_likelihood - s.log_likelihood, parameters, parameters);
            free(s.counts.cells);
        }
    }
}

TEST(a_seed_fixes_the_result_and_the_kernels_agree)
{
    struct sample s = generate(usual, 1);
    struct mixture_options options = {.max_groups = 12, .seed = 5};
    struct result first = fit(s.counts, options), again = fit(s.counts, options);
    options.kernel = em_kernel_portable();
    struct result portable = fit(s.counts, options);
    assert_near(again.score.bic, first.score.bic, 0);
    assert_near(portable.score.bic, first.score.bic, 1e-5);
    assert_memory_equal(again.labels, first.labels, sizeof first.labels);
    assert_memory_equal(portable.labels, first.labels, sizeof first.labels);
    free(s.counts.cells);
}

TEST(stops_at_the_limit_or_when_patience_runs_out)
{
    struct sample s = generate(usual, 1);
    struct result limited = fit(s.counts, (struct mixture_options){.max_groups = 3});
    assert_int_equal(limited.groups, 3);
    assert_int_equal(limited.most, 3);
    struct result patient = fit(s.counts, (struct mixture_options){.max_groups = SIZE_MAX, .patience = 2});
    assert_int_equal(patient.groups, 8);
    assert_int_equal(patient.most, 10);
    free(s.counts.cells);
}

TEST(a_warm_start_mends_joined_and_divided_groups)
{
    struct sample s = generate(usual, 2);
    struct result cold = fit(s.counts, (struct mixture_options){.max_groups = 8});
    uint32_t start[ROWS_MAX];
    for (size_t i = 0; i < s.counts.rows; i++) {
        uint32_t truth = s.truth[i];
        start[i] = i % 9 == 0 ? MIXTURE_NO_LABEL : truth == 7 ? 6 : truth == 0 && i % 2 ? 500 : truth;
    }
    struct result warm = fit(s.counts, (struct mixture_options){.max_groups = 8, .start = start});
    assert_int_equal(warm.groups, 8);
    assert_near(warm.score.log_likelihood, cold.score.log_likelihood, 0.1);
    free(s.counts.cells);
}

TEST(one_group_has_the_closed_form_and_zeros_count_for_nothing)
{
    double cells[] = {3, 0, 1, 0, 0, 0, 4, 0, 2, 300, 0, 100}, p[] = {307.0 / 410, 0, 103.0 / 410};
    double expected = 0;
    for (size_t i = 0; i < 4; i++)
        expected += log_multinomial(cells + 3 * i, p, 3);
    struct result r = fit((struct counts){cells, 4, 3}, (struct mixture_options){.max_groups = 12});
    assert_int_equal(r.groups, 1);
    assert_near(r.score.log_likelihood, expected, 1e-6);
    assert_near(r.score.bic, -2 * expected + (1 * 2 - 1) * log(3), 1e-6);
}

TEST(an_empty_row_joins_the_largest_group)
{
    double cells[] = {90, 0, 0, 0, 0, 90, 0, 80};
    struct result r = fit((struct counts){cells, 4, 2}, (struct mixture_options){.max_groups = 12});
    assert_int_equal(r.groups, 2);
    assert_int_equal(r.labels[1], r.labels[2]);
    assert_near(r.score.log_likelihood, log(1.0 / 3) + 2 * log(2.0 / 3), 0.01);
}

TEST(rows_that_cannot_differ_are_one_group)
{
    static double zeros[12], one_column[] = {5, 1, 900}, multiples[] = {1, 2, 10, 20, 300, 600}, huge[3000];
    for (size_t i = 0; i < LENGTH(huge); i++)
        huge[i] = COUNT_MAX / (double)(1 + i % 3);
    const struct counts cases[] = {{NULL, 0, 0},      {NULL, 0, 5},       {NULL, 3, 0},      {zeros, 4, 3},
                                   {multiples, 1, 6}, {one_column, 3, 1}, {multiples, 3, 2}, {huge, 1000, 3}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        for (size_t limit = 0; limit <= 12; limit += 6) {
            assert_int_equal(fit(cases[i], (struct mixture_options){.max_groups = limit}).groups, 1);
            struct mixture_options portable = {.max_groups = limit, .kernel = em_kernel_portable()};
            assert_int_equal(fit(cases[i], portable).groups, 1);
        }
    }
}

TEST(there_are_never_more_groups_than_different_rows)
{
    const double scales[] = {100, COUNT_MAX};
    for (size_t s = 0; s < LENGTH(scales); s++) {
        for (size_t rows = 3; rows <= 300; rows *= 100) {
            static double cells[900];
            for (size_t i = 0; i < 3 * rows; i++)
                cells[i] = i / 3 % 3 == i % 3 ? scales[s] : scales[s] / 10;
            struct result r =
                fit((struct counts){cells, rows, 3}, (struct mixture_options){.max_groups = 12});
            assert_int_equal(r.groups, 3);
            assert_int_equal(r.most, 3);
            for (size_t i = 0; i < rows; i++)
                assert_int_equal(r.labels[i], i % 3);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_groups_that_generated_the_rows),
        cmocka_unit_test(a_seed_fixes_the_result_and_the_kernels_agree),
        cmocka_unit_test(stops_at_the_limit_or_when_patience_runs_out),
        cmocka_unit_test(a_warm_start_mends_joined_and_divided_groups),
        cmocka_unit_test(one_group_has_the_closed_form_and_zeros_count_for_nothing),
        cmocka_unit_test(an_empty_row_joins_the_largest_group),
        cmocka_unit_test(rows_that_cannot_differ_are_one_group),
        cmocka_unit_test(there_are_never_more_groups_than_different_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
