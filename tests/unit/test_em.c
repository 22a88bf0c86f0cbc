/* One step of EM, on each kernel, against equations 11-14 of the aggregation paper written out plainly. */
#include "common/method/group/em.h"

#include "common/base/alloc.h"
#include "tests/support/test.h"

enum { GROUPS_MAX = 13 };

static void slow_scores(const struct em_rows *rows, const struct em_model *model, const double *x,
                        double *scores)
{
    double weights = 0;
    for (size_t g = 0; g < model->groups; g++)
        weights += em_group(rows, model, g)[rows->levels] + EM_PRIOR;
    for (size_t g = 0; g < model->groups; g++) {
        const double *sums = em_group(rows, model, g);
        double total = EM_PRIOR;
        for (size_t c = 0; c < rows->levels; c++)
            total += sums[c];
        scores[g] = log((sums[rows->levels] + EM_PRIOR) / weights);
        for (size_t c = 0; c < rows->levels; c++)
            scores[g] += x[c] * log((sums[c] + EM_PRIOR / (double)rows->levels) / total);
    }
}

static struct em_model slow_step(const struct counts *counts, const struct em_rows *rows,
                                 const struct em_model *model, uint32_t *labels)
{
    struct em_model next = em_model_empty(rows, model->groups);
    next.score = 0;
    for (size_t i = 0; i < counts->rows; i++) {
        const double *x = counts->cells + i * counts->columns;
        double scores[GROUPS_MAX] = {0}, total = 0;
        slow_scores(rows, model, x, scores);
        labels[i] = 0;
        for (uint32_t g = 0; g < model->groups; g++)
            labels[i] = scores[g] > scores[labels[i]] ? g : labels[i];
        for (size_t g = 0; g < model->groups; g++)
            total += exp(scores[g] - scores[labels[i]]);
        next.score += scores[labels[i]] + log(total);
        for (size_t g = 0; g < model->groups; g++)
            for (size_t c = 0; c <= counts->columns; c++)
                em_group(rows, &next, g)[c] +=
                    exp(scores[g] - scores[labels[i]]) / total * (c < counts->columns ? x[c] : 1);
    }
    return next;
}

static void check_step(const struct em_kernel *kernel, size_t n, size_t columns, size_t groups, double scale)
{
    struct rng rng = {n * columns + groups};
    struct counts counts = {alloc_array(n * columns, sizeof(double)), n, columns};
    for (size_t i = 0; i < n * columns; i++)
        counts.cells[i] = scale * (0.01 + rng_uniform(&rng));
    size_t *source = alloc_array(n, sizeof *source);
    double constant;
    struct em_rows rows = em_rows_of(&counts, kernel, source, &constant);
    struct em_model model = em_model_empty(&rows, groups);
    for (size_t g = 0; g < groups; g++)
        for (size_t c = 0; c <= columns; c++)
            em_group(&rows, &model, g)[c] = 0.1 + rng_uniform(&rng);

    uint32_t *labels = alloc_array(2 * n, sizeof *labels);
    struct em_model expected = slow_step(&counts, &rows, &model, labels + n);
    em_label(&rows, &model, labels);
    assert_memory_equal(labels, labels + n, n * sizeof *labels);
    em_run(&rows, &model, 0, 1);
    assert_near(model.score, expected.score, 1e-9 * (1 + fabs(expected.score)));
    for (size_t i = 0; i < groups * rows.width; i++)
        assert_near(model.sums[i], expected.sums[i], 1e-9 * (scale + expected.sums[i]));

    em_model_free(&expected);
    em_model_free(&model);
    em_rows_free(&rows);
    free(labels);
    free(source);
    free(counts.cells);
}

/* The shapes fall on both sides of every tile and block, and the scales make shares from even to one-sided.
 */
static void check_kernel(const struct em_kernel *kernel)
{
    const size_t n[] = {1, EM_TILE - 1, EM_TILE, 2 * EM_TILE + 1}, columns[] = {1, 3, 4, 21};
    const double scales[] = {0.5, 30, 1e6};
    for (size_t groups = 1; groups <= GROUPS_MAX; groups++)
        for (size_t i = 0; i < LENGTH(n); i++)
            for (size_t c = 0; c < LENGTH(columns); c++)
                check_step(kernel, n[i], columns[c], groups, scales[(groups + i + c) % LENGTH(scales)]);
    check_step(kernel, 70, 401, 5, 1);
}

TEST(the_portable_kernel_steps_as_the_equations_say)
{
    check_kernel(em_kernel_portable());
}

TEST(the_avx2_kernel_steps_as_the_equations_say)
{
    if (!em_kernel_avx2())
        skip();
    check_kernel(em_kernel_avx2());
}

TEST(shares_are_right_over_the_whole_range_of_scores)
{
    const struct em_kernel *kernels[] = {em_kernel_portable(), em_kernel_fastest()};
    for (size_t k = 0; k < LENGTH(kernels); k++) {
        for (int step = 0; step < 200; step++) {
            double scores[2 * EM_TILE] = {0}, gaps[EM_TILE];
            for (size_t i = 0; i < EM_TILE; i++)
                scores[i] = gaps[i] = -pow(1.2, step - 20 + (double)i / EM_TILE);
            kernels[k]->share(scores, 2);
            for (size_t i = 0; i < EM_TILE; i++) {
                double expected = 1 / (1 + exp(-gaps[i]));
                assert_near(scores[i], expected, 1e-16 + 2e-11 * expected);
                assert_near(scores[i] + scores[EM_TILE + i], 1, 1e-15);
            }
        }
    }
}

TEST(rows_are_drawn_into_groups_by_their_chances)
{
    enum { N = 4000 };
    static double cells[N];
    static size_t source[N];
    static uint32_t labels[N];
    for (size_t i = 0; i < N; i++) {
        cells[i] = 1;
        labels[i] = i < N / 10 ? 0 : i < N * 4 / 10 ? 1 : 2;
    }
    /* With one level, only the weights count. */
    double constant, drawn[3] = {0};
    struct em_rows rows = em_rows_of(&(struct counts){cells, N, 1}, em_kernel_fastest(), source, &constant);
    struct em_model model = em_model_of_labels(&rows, labels, 3);
    em_draw(&rows, &model, &(struct rng){1}, labels);
    for (size_t i = 0; i < N; i++)
        drawn[labels[i]] += 1.0 / N;
    assert_near(drawn[0], 0.1, 0.03);
    assert_near(drawn[1], 0.3, 0.03);
    em_model_free(&model);
    em_rows_free(&rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_portable_kernel_steps_as_the_equations_say),
        cmocka_unit_test(the_avx2_kernel_steps_as_the_equations_say),
        cmocka_unit_test(shares_are_right_over_the_whole_range_of_scores),
        cmocka_unit_test(rows_are_drawn_into_groups_by_their_chances),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
