/* lstm.h: a long short-term memory layer (Hochreiter and Schmidhuber, 1997, with a forget gate). Its steps
 * are recorded on the tape, so going backward is backpropagation through time. */
#pragma once

#include "common/method/learn/tape.h"

struct lstm {
    size_t from_input, from_hidden, bias; /* Parameters, with the four gates side by side. */
    size_t width;
};

/* A row for each sequence of the batch. Zero is the state before the first step. */
struct lstm_state {
    tensor_ref hidden, cell;
};

struct lstm lstm_add(struct model *m, const char *name, size_t inputs, size_t width);
void lstm_randomise(struct model *m, struct lstm layer, struct rng *rng);
struct lstm_state lstm_step(struct tape *t, struct lstm layer, struct lstm_state before, tensor_ref x);
