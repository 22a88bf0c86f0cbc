#include "common/method/learn/tape.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static size_t size_of(tensor_ref x)
{
    return x->rows * x->columns;
}

static double *numbers(struct tape *t, size_t n)
{
    return arena_array(&t->arena, n, sizeof(double));
}

static struct tensor *record(struct tape *t, size_t rows, size_t columns, void (*back)(tensor_ref),
                             tensor_ref from)
{
    struct tensor *y = arena_array(&t->arena, 1, sizeof *y);
    *y = (struct tensor){rows,         columns,        numbers(t, rows * columns),
                         .back = back, .from = {from}, .earlier = t->last};
    y->slopes = t->gradient ? numbers(t, rows * columns) : NULL;
    t->last = y;
    return y;
}

void tape_backward(struct tape *t, tensor_ref loss)
{
    assert(t->gradient && size_of(loss) == 1);
    loss->slopes[0] = 1;
    for (tensor_ref y = t->last; y; y = y->earlier)
        if (y->back)
            y->back(y);
}

void tape_clear(struct tape *t)
{
    arena_free(&t->arena);
    t->last = NULL;
}

tensor_ref tape_input(struct tape *t, size_t rows, size_t columns, const double *values)
{
    struct tensor *y = record(t, rows, columns, NULL, NULL);
    memcpy(y->values, values, rows * columns * sizeof *values);
    return y;
}

tensor_ref tape_parameter(struct tape *t, size_t index)
{
    const struct parameter *p = &t->model->parameters.items[index];
    struct tensor *y = arena_array(&t->arena, 1, sizeof *y);
    *y = (struct tensor){p->rows, p->columns, t->model->values.items + p->offset,
                         .slopes = t->gradient ? t->gradient + p->offset : NULL};
    return y;
}

static void back_affine(tensor_ref y)
{
    tensor_ref x = y->from[0], w = y->from[1], bias = y->from[2];
    for (size_t row = 0; row < y->rows; row++) {
        const double *slopes = y->slopes + row * y->columns;
        for (size_t k = 0; k < x->columns; k++) {
            double sum = 0;
            for (size_t j = 0; j < y->columns; j++)
                sum += slopes[j] * w->values[k * y->columns + j];
            x->slopes[row * x->columns + k] += sum;
            add_scaled(w->slopes + k * y->columns, slopes, x->values[row * x->columns + k], y->columns);
        }
        if (bias)
            add_scaled(bias->slopes, slopes, 1, y->columns);
    }
}

tensor_ref tape_affine(struct tape *t, tensor_ref x, tensor_ref weights, tensor_ref bias)
{
    assert(x->columns == weights->rows && (!bias || size_of(bias) == weights->columns));
    struct tensor *y = record(t, x->rows, weights->columns, back_affine, x);
    y->from[1] = weights;
    y->from[2] = bias;
    for (size_t row = 0; row < y->rows; row++) {
        double *out = y->values + row * y->columns;
        if (bias)
            add_scaled(out, bias->values, 1, y->columns);
        for (size_t k = 0; k < x->columns; k++)
            add_scaled(out, weights->values + k * y->columns, x->values[row * x->columns + k], y->columns);
    }
    return y;
}

/* `local` has each element's slope by the first operand, and then by the second. */
static void back_each(tensor_ref y)
{
    for (size_t k = 0; k < 2 && y->from[k]; k++)
        for (size_t i = 0; i < size_of(y); i++)
            y->from[k]->slopes[i] += y->slopes[i] * y->local[k * size_of(y) + i];
}

static struct tensor *each(struct tape *t, tensor_ref a, tensor_ref b)
{
    assert(!b || (a->rows == b->rows && a->columns == b->columns));
    struct tensor *y = record(t, a->rows, a->columns, back_each, a);
    y->from[1] = b;
    y->local = t->gradient ? numbers(t, (b ? 2 : 1) * size_of(a)) : NULL;
    return y;
}

static inline void set(struct tensor *y, size_t i, double value, double by_first, double by_second)
{
    y->values[i] = value;
    if (y->local)
        y->local[i] = by_first;
    if (y->local && y->from[1])
        y->local[size_of(y) + i] = by_second;
}

tensor_ref tape_add(struct tape *t, tensor_ref a, tensor_ref b)
{
    struct tensor *y = each(t, a, b);
    for (size_t i = 0; i < size_of(y); i++)
        set(y, i, a->values[i] + b->values[i], 1, 1);
    return y;
}

tensor_ref tape_multiply(struct tape *t, tensor_ref a, tensor_ref b)
{
    struct tensor *y = each(t, a, b);
    for (size_t i = 0; i < size_of(y); i++)
        set(y, i, a->values[i] * b->values[i], b->values[i], a->values[i]);
    return y;
}

tensor_ref tape_least(struct tape *t, tensor_ref a, tensor_ref b)
{
    struct tensor *y = each(t, a, b);
    for (size_t i = 0; i < size_of(y); i++) {
        bool first = a->values[i] <= b->values[i];
        set(y, i, (first ? a : b)->values[i], first, !first);
    }
    return y;
}

tensor_ref tape_linear(struct tape *t, tensor_ref x, double factor, double offset)
{
    struct tensor *y = each(t, x, NULL);
    for (size_t i = 0; i < size_of(y); i++)
        set(y, i, factor * x->values[i] + offset, factor, 0);
    return y;
}

tensor_ref tape_clip(struct tape *t, tensor_ref x, double low, double high)
{
    struct tensor *y = each(t, x, NULL);
    for (size_t i = 0; i < size_of(y); i++) {
        double v = x->values[i], raised = GREATER(v, low);
        set(y, i, LESSER(raised, high), (v > low) & (v < high), 0);
    }
    return y;
}

tensor_ref tape_relu(struct tape *t, tensor_ref x)
{
    return tape_clip(t, x, 0, INFINITY);
}

tensor_ref tape_tanh(struct tape *t, tensor_ref x)
{
    struct tensor *y = each(t, x, NULL);
    for (size_t i = 0; i < size_of(y); i++) {
        double v = tanh(x->values[i]);
        set(y, i, v, 1 - v * v, 0);
    }
    return y;
}

tensor_ref tape_sigmoid(struct tape *t, tensor_ref x)
{
    return tape_linear(t, tape_tanh(t, tape_linear(t, x, 0.5, 0)), 0.5, 0.5);
}

tensor_ref tape_exp(struct tape *t, tensor_ref x)
{
    struct tensor *y = each(t, x, NULL);
    for (size_t i = 0; i < size_of(y); i++) {
        double v = exp(x->values[i]);
        set(y, i, v, v, 0);
    }
    return y;
}

static void back_block(tensor_ref y)
{
    tensor_ref x = y->from[0];
    for (size_t row = 0; row < y->rows; row++)
        add_scaled(x->slopes + y->first + row * x->columns, y->slopes + row * y->columns, 1, y->columns);
}

tensor_ref tape_block(struct tape *t, tensor_ref x, size_t row, size_t column, size_t rows, size_t columns)
{
    assert(row + rows <= x->rows && column + columns <= x->columns);
    struct tensor *y = record(t, rows, columns, back_block, x);
    y->first = row * x->columns + column;
    for (size_t i = 0; i < rows; i++)
        add_scaled(y->values + i * columns, x->values + y->first + i * x->columns, 1, columns);
    return y;
}

static void back_pool(tensor_ref y)
{
    tensor_ref x = y->from[0];
    for (size_t row = 0; row < x->rows; row++)
        add_scaled(x->slopes + row * x->columns, y->slopes, 1 / (double)x->rows, x->columns);
}

tensor_ref tape_pool(struct tape *t, tensor_ref x)
{
    struct tensor *y = record(t, 1, x->columns, back_pool, x);
    for (size_t row = 0; row < x->rows; row++)
        add_scaled(y->values, x->values + row * x->columns, 1 / (double)x->rows, x->columns);
    return y;
}

static void back_sum(tensor_ref y)
{
    for (size_t i = 0; i < size_of(y->from[0]); i++)
        y->from[0]->slopes[i] += y->slopes[0];
}

tensor_ref tape_sum(struct tape *t, tensor_ref x)
{
    struct tensor *y = record(t, 1, 1, back_sum, x);
    for (size_t i = 0; i < size_of(x); i++)
        y->values[0] += x->values[i];
    return y;
}

static void back_log_softmax(tensor_ref y)
{
    double sum = 0;
    for (size_t i = 0; i < size_of(y); i++)
        sum += y->slopes[i];
    for (size_t i = 0; i < size_of(y); i++)
        y->from[0]->slopes[i] += y->slopes[i] - exp(y->values[i]) * sum;
}

tensor_ref tape_log_softmax(struct tape *t, tensor_ref x)
{
    struct tensor *y = record(t, x->rows, x->columns, back_log_softmax, x);
    double most = -INFINITY, sum = 0;
    for (size_t i = 0; i < size_of(x); i++)
        most = GREATER(most, x->values[i]);
    for (size_t i = 0; i < size_of(x); i++)
        sum += exp(x->values[i] - most);
    double shift = most + log(sum);
    for (size_t i = 0; i < size_of(x); i++)
        y->values[i] = x->values[i] - shift;
    return y;
}
