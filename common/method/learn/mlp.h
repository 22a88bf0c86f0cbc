/* mlp.h: dense layers with ReLU between them, applied to each row alone. */
#pragma once

#include "common/method/learn/tape.h"

/* Where its parameters lie in a model. */
struct mlp {
    size_t first, layers;
};

/* `widths` runs from the input's to the output's. */
struct mlp mlp_add(struct model *m, const char *name, const size_t *widths, size_t n_widths);
/* The last layer starts small, so that the first outputs are near 0. */
void mlp_randomise(struct model *m, struct mlp net, struct rng *rng);
tensor_ref mlp_apply(struct tape *t, struct mlp net, tensor_ref x);
