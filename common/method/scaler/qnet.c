#include "common/method/scaler/qnet.h"

#include <string.h>

enum { HIDDEN = 24, BATCH = 32, TARGET_EVERY = 100 };
#define DISCOUNT 0.8
#define RATE 0.003
/* The learning rate is half as high after this many updates, a third after twice as many, and so on to a
 * floor. */
#define RATE_UPDATES 400.0

static struct mlp add_layers(struct model *m)
{
    static const size_t widths[] = {QNET_INPUTS, HIDDEN, HIDDEN, QNET_ACTIONS};
    *m = (struct model){.name = "dqn", .version = 1};
    return mlp_add(m, "q", widths, LENGTH(widths));
}

static void copy_values(struct model *to, const struct model *from)
{
    memcpy(to->values.items, from->values.items, from->values.n * sizeof *from->values.items);
}

void qnet_init(struct qnet *q, uint64_t seed)
{
    *q = (struct qnet){.adam.longest = 10, .rng = {hash_text(seed, "qnet")}};
    q->layers = add_layers(&q->online);
    add_layers(&q->target);
    mlp_randomise(&q->online, q->layers, &q->rng);
    copy_values(&q->target, &q->online);
}

struct qnet qnet_copy(const struct qnet *q)
{
    struct qnet copy = *q;
    add_layers(&copy.online);
    add_layers(&copy.target);
    copy_values(&copy.online, &q->online);
    copy_values(&copy.target, &q->target);
    if (q->adam.steps) {
        copy.adam.mean = alloc_copy(q->adam.mean, q->online.values.n * sizeof(double));
        copy.adam.square = alloc_copy(q->adam.square, q->online.values.n * sizeof(double));
    }
    return copy;
}

void qnet_free(struct qnet *q)
{
    model_free(&q->online);
    model_free(&q->target);
    adam_free(&q->adam);
}

static int best_of(const double *values, struct qnet_range allowed)
{
    int best = allowed.first;
    for (int a = allowed.first + 1; a <= allowed.last; a++)
        if (values[a] > values[best])
            best = a;
    return best;
}

static void widen(double *to, const float *state)
{
    for (size_t i = 0; i < QNET_INPUTS; i++)
        to[i] = state[i];
}

int qnet_best(const struct qnet *q, const float *state, struct qnet_range allowed, double *value)
{
    double input[QNET_INPUTS];
    widen(input, state);
    struct tape t = {.model = &q->online};
    const double *values = mlp_apply(&t, q->layers, tape_input(&t, 1, QNET_INPUTS, input))->values;
    int best = best_of(values, allowed);
    *value = values[best];
    tape_clear(&t);
    return best;
}

void qnet_remember(struct qnet_memory *m, struct qnet_move move)
{
    m->moves[m->added++ % QNET_MEMORY] = move;
}

static size_t remembered(const struct qnet_memory *m)
{
    return LESSER(m->added, QNET_MEMORY);
}

/* One step down the squared gap between Q(s, a) and r + discount * max Q'(s', a'). */
static void update(struct qnet *q, const struct qnet_memory *m, double *gradient)
{
    const struct qnet_move *batch[BATCH];
    double from[BATCH][QNET_INPUTS], to[BATCH][QNET_INPUTS];
    double taken[BATCH][QNET_ACTIONS] = {{0}}, minus_goal[BATCH][QNET_ACTIONS] = {{0}};
    for (size_t i = 0; i < BATCH; i++) {
        batch[i] = &m->moves[rng_below(&q->rng, remembered(m))];
        widen(from[i], batch[i]->from);
        widen(to[i], batch[i]->to);
    }
    struct tape t = {.model = &q->target};
    const double *later = mlp_apply(&t, q->layers, tape_input(&t, BATCH, QNET_INPUTS, to[0]))->values;
    for (size_t i = 0; i < BATCH; i++, later += QNET_ACTIONS) {
        taken[i][batch[i]->action] = 1;
        /* Scaled so that values are the size of one reward. */
        minus_goal[i][batch[i]->action] =
            -((1 - DISCOUNT) * batch[i]->reward + DISCOUNT * later[best_of(later, batch[i]->next)]);
    }
    tape_clear(&t);

    t = (struct tape){.model = &q->online, .gradient = gradient};
    tensor_ref values = mlp_apply(&t, q->layers, tape_input(&t, BATCH, QNET_INPUTS, from[0]));
    tensor_ref gap = tape_add(&t, tape_multiply(&t, values, tape_input(&t, BATCH, QNET_ACTIONS, taken[0])),
                              tape_input(&t, BATCH, QNET_ACTIONS, minus_goal[0]));
    tape_backward(&t, tape_linear(&t, tape_sum(&t, tape_multiply(&t, gap, gap)), 1.0 / BATCH, 0));
    tape_clear(&t);
    q->adam.rate = RATE / LESSER(1 + (double)q->adam.steps / RATE_UPDATES, 50);
    adam_step(&q->adam, &q->online, gradient);
}

void qnet_train(struct qnet *q, const struct qnet_memory *m, size_t updates)
{
    SCOPED_FREE double *gradient = alloc_array(q->online.values.n, sizeof *gradient);
    for (size_t i = 0; i < updates; i++) {
        update(q, m, gradient);
        if (q->adam.steps % TARGET_EVERY == 0)
            copy_values(&q->target, &q->online);
    }
}

void qnet_keep(struct qnet *q, struct qnet_memory *m, struct serializer *k)
{
    size_t n = q->online.values.n;
    keep_doubles(k, q->online.values.items, n);
    keep_doubles(k, q->target.values.items, n);
    keep_word(k, &q->rng.state);
    keep_word(k, &q->adam.steps);
    if (q->adam.steps) {
        if (!q->adam.mean) {
            q->adam.mean = alloc_array(n, sizeof(double));
            q->adam.square = alloc_array(n, sizeof(double));
        }
        keep_doubles(k, q->adam.mean, n);
        keep_doubles(k, q->adam.square, n);
    }
    keep_word(k, &m->added);
    for (struct qnet_move *move = m->moves; move < m->moves + remembered(m); move++) {
        keep_floats(k, move->from, QNET_INPUTS);
        keep_floats(k, move->to, QNET_INPUTS);
        keep_floats(k, &move->reward, 1);
        keep_int(k, &move->action, 0, QNET_ACTIONS - 1);
        keep_int(k, &move->next.first, 0, QNET_ACTIONS - 1);
        keep_int(k, &move->next.last, 0, QNET_ACTIONS - 1);
    }
}
