/* tape.h: matrices whose every step is recorded, so that one pass backward gives the gradient of any
 * function built from them. A row is one item of a batch. Shapes that do not agree are a bug, and abort. */
#pragma once

#include "common/base/arena.h"
#include "common/method/learn/model.h"

struct tensor {
    size_t rows, columns;
    double *values;
    double *slopes; /* Of the loss, after tape_backward(). NULL on a tape without a gradient. */

    /* Private: how it was made. */
    void (*back)(const struct tensor *self);
    const struct tensor *from[3], *earlier;
    double *local;
    size_t first;
};

/* Set the first two fields. Tensors last until tape_clear(). */
struct tape {
    const struct model *model;
    double *gradient; /* One for each of the model's values, added to; NULL to go forward only. */
    struct arena arena;
    const struct tensor *last;
};

typedef const struct tensor *tensor_ref;

/* Adds the gradient of `loss`, which is one number, to the tape's. */
void tape_backward(struct tape *t, tensor_ref loss);
void tape_clear(struct tape *t);

/* Copies the values. */
tensor_ref tape_input(struct tape *t, size_t rows, size_t columns, const double *values);
tensor_ref tape_parameter(struct tape *t, size_t index);

/* x times `weights`, plus the row `bias`, which may be NULL. */
tensor_ref tape_affine(struct tape *t, tensor_ref x, tensor_ref weights, tensor_ref bias);

/* Element by element. */
tensor_ref tape_add(struct tape *t, tensor_ref a, tensor_ref b);
tensor_ref tape_multiply(struct tape *t, tensor_ref a, tensor_ref b);
tensor_ref tape_least(struct tape *t, tensor_ref a, tensor_ref b);
tensor_ref tape_linear(struct tape *t, tensor_ref x, double factor, double offset);
tensor_ref tape_clip(struct tape *t, tensor_ref x, double low, double high);
tensor_ref tape_relu(struct tape *t, tensor_ref x);
tensor_ref tape_tanh(struct tape *t, tensor_ref x);
tensor_ref tape_sigmoid(struct tape *t, tensor_ref x);
tensor_ref tape_exp(struct tape *t, tensor_ref x);

tensor_ref tape_block(struct tape *t, tensor_ref x, size_t row, size_t column, size_t rows, size_t columns);
/* The mean of the rows, as one row. */
tensor_ref tape_pool(struct tape *t, tensor_ref x);
tensor_ref tape_sum(struct tape *t, tensor_ref x);
/* Over all its elements together. */
tensor_ref tape_log_softmax(struct tape *t, tensor_ref x);
