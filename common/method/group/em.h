/* em.h: expectation-maximisation for a mixture of a fixed number of multinomials, in log space. */
#pragma once

#include "common/base/rng.h"
#include "common/method/group/em_rows.h"

/* Every group is lent this many counts, spread over the levels, and this many rows. Without them a level that
 * a group has not seen would bar a row from it for good. It costs each group at most about this much score.
 */
#define EM_PRIOR 0.001

/* Zero is no model. */
struct em_model {
    size_t groups;
    double *sums; /* For each group, the sum of its rows as in struct em_rows: counts, then how many rows. */
    double score; /* The log-likelihood less its constant, as em_run() last measured it. */
};

struct em_model em_model_empty(const struct em_rows *rows, size_t groups);
struct em_model em_model_of_all(const struct em_rows *rows);
/* Each row's label is below `groups`, or the row is left out. */
struct em_model em_model_of_labels(const struct em_rows *rows, const uint32_t *labels, size_t groups);
/* Moves `offer` into `kept` if that is no model, or scores more than `margin` lower, and says so. Frees the
 * loser. */
bool em_model_keep_better(struct em_model *kept, struct em_model *offer, double margin);
void em_model_free(struct em_model *model);

static inline double *em_group(const struct em_rows *rows, const struct em_model *model, size_t group)
{
    return model->sums + group * rows->width;
}

/* Steps until one gains less than `tolerance`, or `max_steps` times. A step measures the score and then
 * improves the sums, so the score errs low. */
void em_run(const struct em_rows *rows, struct em_model *model, double tolerance, size_t max_steps);
/* Scores this close may differ only by rounding. */
double em_rounding(double score);

/* Each row's likeliest group. */
void em_label(const struct em_rows *rows, const struct em_model *model, uint32_t *labels);
/* A group for each row, drawn with the chance that the row belongs to it. */
void em_draw(const struct em_rows *rows, const struct em_model *model, struct rng *rng, uint32_t *labels);
/* How much worse a model of one group scores each row than a group of the row's own would. Returns the
 * model's score. */
double em_misfit(const struct em_rows *rows, const struct em_model *model, double *misfit);
