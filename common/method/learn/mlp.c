#include "common/method/learn/mlp.h"

#include <math.h>

struct mlp mlp_add(struct model *m, const char *name, const size_t *widths, size_t n_widths)
{
    struct mlp net = {m->parameters.n, n_widths - 1};
    for (size_t i = 0; i < net.layers; i++) {
        model_add(m, phrase_of("%s.%zu.weights", name, i).text, widths[i], widths[i + 1]);
        model_add(m, phrase_of("%s.%zu.bias", name, i).text, 1, widths[i + 1]);
    }
    return net;
}

void mlp_randomise(struct model *m, struct mlp net, struct rng *rng)
{
    for (size_t i = 0; i < net.layers; i++)
        model_randomise(m, net.first + 2 * i, i + 1 < net.layers ? M_SQRT2 : 0.01, rng);
}

tensor_ref mlp_apply(struct tape *t, struct mlp net, tensor_ref x)
{
    for (size_t i = 0; i < net.layers; i++) {
        x = i ? tape_relu(t, x) : x;
        x = tape_affine(t, x, tape_parameter(t, net.first + 2 * i), tape_parameter(t, net.first + 2 * i + 1));
    }
    return x;
}
