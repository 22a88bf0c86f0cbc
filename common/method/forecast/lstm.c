/* An LSTM reads the last values, standardised, and a linear layer turns its state into the changes over the
 * next several steps. Further steps come from reading its own forecasts. It is trained by Adam on squared
 * errors. */
#include <string.h>

#include "common/method/forecast/method.h"
#include "common/method/learn/lstm.h"

enum { WINDOW = 24, AHEAD_MAX = 24, WIDTH = 8, BATCH = 16, UPDATES_MAX = 240, EPOCHS = 20 };
enum { VALUES_LEAST = 20, VALUES_MAX = 4096 };

struct network {
    struct model model;
    struct lstm layer;
    size_t head, head_bias;
    size_t window, ahead;
    double mean, deviation;
};

/* Each start points at a window. */
static tensor_ref changes_after(struct tape *t, const struct network *net, const double *const *starts,
                                size_t n)
{
    struct lstm_state state = {0};
    for (size_t step = 0; step < net->window; step++) {
        double column[BATCH];
        for (size_t i = 0; i < n; i++)
            column[i] = starts[i][step];
        state = lstm_step(t, net->layer, state, tape_input(t, n, 1, column));
    }
    return tape_affine(t, state.hidden, tape_parameter(t, net->head), tape_parameter(t, net->head_bias));
}

static void train(struct network *net, const double *x, size_t n, struct rng *rng)
{
    size_t examples = n - net->window - net->ahead + 1,
           updates = LESSER(EPOCHS * examples / BATCH, UPDATES_MAX);
    struct tape t = {.model = &net->model, .gradient = alloc_array(net->model.values.n, sizeof(double))};
    SCOPED(adam_free) struct adam adam = {.longest = 1};
    for (size_t update = 0; update < updates; update++) {
        const double *starts[BATCH];
        double negated[BATCH * AHEAD_MAX];
        for (size_t i = 0; i < BATCH; i++) {
            starts[i] = x + rng_below(rng, examples);
            for (size_t h = 0; h < net->ahead; h++)
                negated[i * net->ahead + h] = starts[i][net->window - 1] - starts[i][net->window + h];
        }
        tensor_ref miss =
            tape_add(&t, changes_after(&t, net, starts, BATCH), tape_input(&t, BATCH, net->ahead, negated));
        tensor_ref squares = tape_sum(&t, tape_multiply(&t, miss, miss));
        tape_backward(&t, tape_linear(&t, squares, 1 / (double)(BATCH * net->ahead), 0));
        adam.rate = 0.03 * (1 - (double)update / (double)updates);
        adam_step(&adam, &net->model, t.gradient);
        tape_clear(&t);
    }
    free(t.gradient);
}

static void *fit(struct curve past, size_t horizon)
{
    size_t n;
    SCOPED_FREE double *x = curve_bridge(past, VALUES_MAX, &n);
    struct curve bridged = {x, n, 0};
    struct network net = {.model = {.name = "forecast", .version = 1},
                          .window = LESSER(n / 4, WINDOW),
                          .ahead = LESSER(LESSER(n / 4, horizon), AHEAD_MAX),
                          .mean = curve_mean(bridged),
                          .deviation = curve_deviation(bridged)};
    bool able = n >= VALUES_LEAST && net.deviation > 0;
    if (able) {
        for (size_t i = 0; i < n; i++)
            x[i] = (x[i] - net.mean) / net.deviation;
        struct rng rng = {1};
        net.layer = lstm_add(&net.model, "lstm", 1, WIDTH);
        net.head = model_add(&net.model, "head.weights", WIDTH, net.ahead);
        net.head_bias = model_add(&net.model, "head.bias", 1, net.ahead);
        lstm_randomise(&net.model, net.layer, &rng);
        train(&net, x, n, &rng);
    }
    return able ? alloc_copy(&net, sizeof net) : NULL;
}

static void predict(const void *learnt, struct curve past, size_t horizon, double *out)
{
    const struct network *net = learnt;
    size_t n;
    double *recent = curve_bridge(past, net->window, &n), x[WINDOW + AHEAD_MAX] = {0};
    for (size_t i = 0; i < net->window; i++)
        x[i] = (recent[less_or_zero(i + n, net->window)] - net->mean) / net->deviation;
    free(recent);
    struct tape t = {.model = &net->model};
    for (size_t done = 0; done < horizon;) {
        tensor_ref changes = changes_after(&t, net, (const double *[]){x}, 1);
        for (size_t h = 0; h < net->ahead && done < horizon; h++) {
            x[net->window + h] = x[net->window - 1] + changes->values[h];
            out[done++] = net->mean + net->deviation * x[net->window + h];
        }
        memmove(x, x + net->ahead, net->window * sizeof *x);
        tape_clear(&t);
    }
}

static void release(void *learnt)
{
    model_free(&((struct network *)learnt)->model);
    free(learnt);
}

const struct forecaster forecaster_lstm = {
    .name = "lstm", .fit = fit, .predict = predict, .release = release};
