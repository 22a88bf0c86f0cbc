/* em_moves.h: a model with one group more, or one fewer, as a start for EM. */
#pragma once

#include "common/method/group/em.h"

/* Splits the group that gains most by it; its second half becomes the last group. Returns no model when every
 * group's rows are alike. `scratch` is from em_rows_like(), and `tolerance` is as for em_run(). */
struct em_model em_split(const struct em_rows *rows, const struct em_model *model, struct em_rows *scratch,
                         double tolerance, struct rng *rng, size_t *parent);

struct em_pair {
    size_t low, high;
};

/* The two groups, of two or more, whose rows lose least by sharing one distribution. */
struct em_pair em_closest(const struct em_rows *rows, const struct em_model *model);
struct em_model em_merge(const struct em_rows *rows, const struct em_model *model, struct em_pair pair);
