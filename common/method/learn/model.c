#include "common/method/learn/model.h"

#include <math.h>

size_t model_add(struct model *m, const char *name, size_t rows, size_t columns)
{
    struct parameter p = {.rows = rows, .columns = columns, .offset = m->values.n};
    TEXT_COPY(p.name, name);
    VEC_PUSH(&m->parameters, p);
    for (size_t i = 0; i < rows * columns; i++)
        VEC_PUSH(&m->values, 0);
    return m->parameters.n - 1;
}

void model_randomise(struct model *m, size_t parameter, double gain, struct rng *rng)
{
    const struct parameter *p = &m->parameters.items[parameter];
    for (size_t i = 0; i < p->rows * p->columns; i++)
        m->values.items[p->offset + i] = gain * rng_normal(rng) / sqrt((double)p->rows);
}

void model_free(struct model *m)
{
    VEC_FREE(&m->parameters);
    VEC_FREE(&m->values);
}

void adam_step(struct adam *a, struct model *m, double *gradient)
{
    const double keep_mean = 0.9, keep_square = 0.999;
    if (!a->steps++) {
        a->mean = alloc_array(m->values.n, sizeof *a->mean);
        a->square = alloc_array(m->values.n, sizeof *a->square);
    }
    double squares = 0;
    for (size_t i = 0; i < m->values.n; i++)
        squares += gradient[i] * gradient[i];
    double scale = a->longest > 0 && sqrt(squares) > a->longest ? a->longest / sqrt(squares) : 1;
    double mean_bias = 1 - pow(keep_mean, (double)a->steps);
    double square_bias = 1 - pow(keep_square, (double)a->steps);
    for (size_t i = 0; i < m->values.n; i++) {
        double g = scale * gradient[i];
        a->mean[i] += (1 - keep_mean) * (g - a->mean[i]);
        a->square[i] += (1 - keep_square) * (g * g - a->square[i]);
        m->values.items[i] -= a->rate * a->mean[i] / mean_bias / (sqrt(a->square[i] / square_bias) + 1e-8);
        gradient[i] = 0;
    }
}

void adam_free(struct adam *a)
{
    free(a->mean);
    free(a->square);
}
