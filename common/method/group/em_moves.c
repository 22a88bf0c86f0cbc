#include "common/method/group/em_moves.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"

/* A few short runs from different seeds find the direction, and only the best is run on. */
enum { SPLIT_TRIES = 3, TRY_STEPS = 3, SPLIT_STEPS = 12 };

/* Starts one half at the whole group, and the other midway between the group and one of its rows. */
static struct em_model halves_from_row(const struct em_rows *members, const double *whole, size_t row)
{
    struct em_model halves = em_model_empty(members, 2);
    const double *cells = em_row(members, row);
    double row_total = 0, whole_total = 0;
    for (size_t c = 0; c < members->levels; c++) {
        row_total += cells[c * EM_TILE];
        whole_total += whole[c];
    }
    double *first = em_group(members, &halves, 0), *second = em_group(members, &halves, 1);
    for (size_t c = 0; c < members->levels; c++) {
        first[c] = whole[c];
        second[c] = whole[c] + cells[c * EM_TILE] / row_total * whole_total;
    }
    first[members->levels] = second[members->levels] = 1;
    return halves;
}

static size_t draw_row(const double *misfit, size_t n, double total, struct rng *rng)
{
    double left = rng_uniform(rng) * total;
    size_t row = 0;
    for (; row + 1 < n && left >= misfit[row]; row++)
        left -= misfit[row];
    return row;
}

/* Two groups for the members of one, with what they gain over it as their score; or no model. The worst
 * fitted row seeds the first try, which finds a rare group. Rows drawn by their misfit find the large ones.
 */
static struct em_model halve(const struct em_rows *members, double tolerance, struct rng *rng)
{
    struct em_model whole = em_model_of_all(members), best = {0};
    double *misfit = alloc_array(members->n, sizeof *misfit), total = 0;
    whole.score = em_misfit(members, &whole, misfit);
    size_t worst = 0;
    for (size_t i = 0; i < members->n; i++) {
        total += misfit[i];
        worst = misfit[i] > misfit[worst] ? i : worst;
    }
    bool alike = total <= 2 * EM_PRIOR + em_rounding(whole.score);
    for (size_t i = 0; i < SPLIT_TRIES && !alike; i++) {
        size_t row = i ? draw_row(misfit, members->n, total, rng) : worst;
        struct em_model tried = halves_from_row(members, whole.sums, row);
        em_run(members, &tried, tolerance, TRY_STEPS);
        em_model_keep_better(&best, &tried, 0);
    }
    if (best.groups) {
        em_run(members, &best, tolerance, SPLIT_STEPS);
        best.score -= whole.score;
    }
    free(misfit);
    em_model_free(&whole);
    return best;
}

/* Lists the rows of group 0, then of group 1, and so on. Group g's end at ends[g]. */
static size_t *sort_by_label(const uint32_t *labels, size_t n, size_t groups, size_t *ends)
{
    for (size_t i = 0; i < n; i++)
        ends[labels[i]]++;
    for (size_t g = 0, start = 0; g < groups; g++) {
        size_t members = ends[g];
        ends[g] = start;
        start += members;
    }
    size_t *order = alloc_array(n, sizeof *order);
    for (size_t i = 0; i < n; i++)
        order[ends[labels[i]]++] = i;
    return order;
}

struct em_model em_split(const struct em_rows *rows, const struct em_model *model, struct em_rows *scratch,
                         double tolerance, struct rng *rng, size_t *parent)
{
    /* Taking the likeliest group instead would cut the tails off groups that overlap. */
    SCOPED_FREE uint32_t *labels = alloc_array(rows->n, sizeof *labels);
    em_draw(rows, model, rng, labels);
    SCOPED_FREE size_t *ends = alloc_array(model->groups, sizeof *ends);
    SCOPED_FREE size_t *order = sort_by_label(labels, rows->n, model->groups, ends);
    struct em_model best = {0}, grown = {0};
    for (size_t g = 0, start = 0; g < model->groups; start = ends[g++]) {
        em_rows_pick(scratch, rows, order + start, ends[g] - start);
        struct em_model halves = halve(scratch, tolerance, rng);
        if (em_model_keep_better(&best, &halves, 0))
            *parent = g;
    }
    if (best.groups) {
        size_t bytes = rows->width * sizeof(double);
        grown = em_model_empty(rows, model->groups + 1);
        memcpy(grown.sums, model->sums, model->groups * bytes);
        memcpy(em_group(rows, &grown, *parent), em_group(rows, &best, 0), bytes);
        memcpy(em_group(rows, &grown, model->groups), em_group(rows, &best, 1), bytes);
    }
    em_model_free(&best);
    return grown;
}

/* The score of the counts in `a` and `b` together, under their own distribution. */
static double pooled_score(const double *a, const double *b, size_t levels)
{
    double score = 0, total = 0;
    for (size_t c = 0; c < levels; c++) {
        double sum = a[c] + b[c];
        score += sum > 0 ? sum * log(sum) : 0;
        total += sum;
    }
    return total > 0 ? score - total * log(total) : 0;
}

struct em_pair em_closest(const struct em_rows *rows, const struct em_model *model)
{
    double *apart = alloc_array(model->groups, sizeof *apart), least = INFINITY;
    struct em_pair closest = {0, 1};
    for (size_t high = 0; high < model->groups; high++) {
        const double *sums = em_group(rows, model, high);
        apart[high] = pooled_score(sums, sums, rows->levels) / 2;
        for (size_t low = 0; low < high; low++) {
            double loss =
                apart[low] + apart[high] - pooled_score(em_group(rows, model, low), sums, rows->levels);
            if (loss < least) {
                least = loss;
                closest = (struct em_pair){low, high};
            }
        }
    }
    free(apart);
    return closest;
}

struct em_model em_merge(const struct em_rows *rows, const struct em_model *model, struct em_pair pair)
{
    struct em_model merged = em_model_empty(rows, model->groups - 1);
    for (size_t g = 0; g < model->groups; g++) {
        double *to = em_group(rows, &merged, g == pair.high ? pair.low : g - (g > pair.high));
        for (size_t c = 0; c < rows->width; c++)
            to[c] += em_group(rows, model, g)[c];
    }
    return merged;
}
