#include "common/method/learn/lstm.h"

enum gate { GATE_INPUT, GATE_FORGET, GATE_OUTPUT, GATE_CANDIDATE, GATES };

struct lstm lstm_add(struct model *m, const char *name, size_t inputs, size_t width)
{
    struct lstm layer = {.width = width};
    layer.from_input = model_add(m, phrase_of("%s.input", name).text, inputs, GATES * width);
    layer.from_hidden = model_add(m, phrase_of("%s.hidden", name).text, width, GATES * width);
    layer.bias = model_add(m, phrase_of("%s.bias", name).text, 1, GATES * width);
    return layer;
}

void lstm_randomise(struct model *m, struct lstm layer, struct rng *rng)
{
    model_randomise(m, layer.from_input, 0.5, rng);
    model_randomise(m, layer.from_hidden, 0.5, rng);
    /* It starts out remembering, so that gradients reach the early steps. */
    for (size_t i = 0; i < layer.width; i++)
        m->values.items[m->parameters.items[layer.bias].offset + GATE_FORGET * layer.width + i] = 1;
}

struct lstm_state lstm_step(struct tape *t, struct lstm layer, struct lstm_state before, tensor_ref x)
{
    tensor_ref sums = tape_affine(t, x, tape_parameter(t, layer.from_input), tape_parameter(t, layer.bias));
    if (before.hidden)
        sums = tape_add(t, sums, tape_affine(t, before.hidden, tape_parameter(t, layer.from_hidden), NULL));
    tensor_ref gates[GATES];
    for (enum gate g = 0; g < GATES; g++) {
        tensor_ref sum = tape_block(t, sums, 0, g * layer.width, x->rows, layer.width);
        gates[g] = g == GATE_CANDIDATE ? tape_tanh(t, sum) : tape_sigmoid(t, sum);
    }
    tensor_ref cell = tape_multiply(t, gates[GATE_INPUT], gates[GATE_CANDIDATE]);
    if (before.cell)
        cell = tape_add(t, cell, tape_multiply(t, gates[GATE_FORGET], before.cell));
    return (struct lstm_state){tape_multiply(t, gates[GATE_OUTPUT], tape_tanh(t, cell)), cell};
}
