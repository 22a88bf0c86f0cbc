/* Every gradient against finite differences; the optimiser; and weight files. */
#include "common/method/learn/lstm.h"
#include "common/method/learn/mlp.h"
#include "common/method/learn/ppo.h"
#include "tests/support/test.h"

typedef tensor_ref loss_fn(struct tape *t);

static struct error err;
static const double inputs[] = {0.3, -1.2, 0.7, 1.1, 0.4, -0.5, -0.8, 0.9, 0.2, 0.6, -0.1, 1.4};

static double loss_at(const struct model *m, loss_fn *loss, double *gradient)
{
    struct tape t = {.model = m};
    t.gradient = gradient;
    tensor_ref result = loss(&t);
    if (gradient)
        tape_backward(&t, result);
    double value = result->values[0];
    tape_clear(&t);
    return value;
}

/* Frees the model. */
static void check_gradient(struct model *m, loss_fn *loss)
{
    const double step = 1e-6;
    struct rng rng = {7};
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < m->parameters.n; i++)
            model_randomise(m, i, 0.7, &rng);
        double *gradient = alloc_array(m->values.n, sizeof *gradient), length = 0;
        loss_at(m, loss, gradient);
        VEC_EACH (value, &m->values) {
            *value += step;
            double above = loss_at(m, loss, NULL);
            *value -= 2 * step;
            double below = loss_at(m, loss, NULL), slope = gradient[value - m->values.items];
            *value += step;
            assert_near(slope, (above - below) / 2 / step, 1e-6);
            length += fabs(slope);
        }
        assert_true(length > 1e-4);
        free(gradient);
    }
    model_free(m);
}

static const struct mlp net = {0, 3};

static struct model model_of_net(void)
{
    struct model m = {"test", 2};
    mlp_add(&m, "net", (const size_t[]){3, 9, 6, 1}, 4);
    return m;
}

static tensor_ref actor_and_critic(struct tape *t)
{
    tensor_ref x = tape_input(t, 4, 3, inputs), logits = mlp_apply(t, net, x);
    tensor_ref loss = ppo_critic_loss(t, mlp_apply(t, net, tape_pool(t, x)), 0.4);
    /* Old chances on either side of the clip, with advantages of either sign. */
    for (size_t i = 0; i < 8; i++) {
        struct ppo_choice choice = {i % 4, log(0.1 + 0.1 * (double)(i % 4)), i < 4 ? 1.5 : -0.7};
        loss = tape_add(t, loss, ppo_actor_loss(t, logits, choice, 0.2, 0.1));
    }
    return loss;
}

TEST(the_gradient_of_ppo_through_dense_layers_is_right)
{
    struct model m = model_of_net();
    check_gradient(&m, actor_and_critic);
}

/* An LSTM over two steps of a batch of two, which uses each parameter more than once. */
static tensor_ref recurrent(struct tape *t)
{
    tensor_ref steps = tape_input(t, 4, 3, inputs), h = tape_input(t, 2, 2, inputs), c = h;
    for (size_t step = 0; step < 2; step++) {
        tensor_ref x = tape_block(t, steps, 2 * step, 0, 2, 3), gates[4];
        tensor_ref z = tape_add(t, tape_affine(t, x, tape_parameter(t, 0), tape_parameter(t, 2)),
                                tape_affine(t, h, tape_parameter(t, 1), NULL));
        for (size_t i = 0; i < 4; i++)
            gates[i] = (i < 3 ? tape_sigmoid : tape_tanh)(t, tape_block(t, z, 0, 2 * i, 2, 2));
        c = tape_add(t, tape_multiply(t, gates[0], c), tape_multiply(t, gates[1], gates[3]));
        h = tape_multiply(t, gates[2], tape_tanh(t, c));
    }
    return tape_sum(t, tape_pool(t, h));
}

TEST(the_gradient_through_time_is_right)
{
    struct model m = {"test", 1};
    model_add(&m, "input", 3, 8);
    model_add(&m, "hidden", 2, 8);
    model_add(&m, "bias", 1, 8);
    check_gradient(&m, recurrent);
}

static const struct lstm memory = {0, 1, 2, 3};

static tensor_ref remembering(struct tape *t)
{
    struct lstm_state now = {0};
    for (size_t step = 0; step < 3; step++)
        now = lstm_step(t, memory, now, tape_input(t, 2, 2, inputs + 4 * step));
    return tape_sum(t, tape_multiply(t, now.hidden, tape_input(t, 2, 3, inputs)));
}

TEST(the_gradient_of_an_lstm_is_right)
{
    struct model m = {0};
    struct lstm made = lstm_add(&m, "memory", 2, 3);
    assert_memory_equal(&made, &memory, sizeof made);
    check_gradient(&m, remembering);
}

TEST(an_lstm_follows_its_equations)
{
    struct model m = {0};
    struct lstm layer = lstm_add(&m, "one", 1, 1);
    memcpy(m.values.items, inputs, sizeof inputs);
    struct tape t = {.model = &m};
    struct lstm_state now = {0};
    double hidden = 0, cell = 0, sum[4];
    for (const double *x = inputs; x < inputs + 3; x++) {
        for (size_t gate = 0; gate < 4; gate++)
            sum[gate] = inputs[gate] * *x + inputs[4 + gate] * hidden + inputs[8 + gate];
        cell = cell / (1 + exp(-sum[1])) + tanh(sum[3]) / (1 + exp(-sum[0]));
        hidden = tanh(cell) / (1 + exp(-sum[2]));
        now = lstm_step(&t, layer, now, tape_input(&t, 1, 1, x));
        assert_near(now.hidden->values[0], hidden, 1e-12);
    }
    tape_clear(&t);
    model_free(&m);
}

TEST(the_clip_takes_away_the_gain_from_a_step_too_far)
{
    struct tape t = {0};
    tensor_ref even = tape_input(&t, 2, 1, (const double[]){3, 3});
    assert_near(ppo_actor_loss(&t, even, (struct ppo_choice){0, log(0.25), 1}, 0.2, 0)->values[0], -1.2,
                1e-12);
    assert_near(ppo_actor_loss(&t, even, (struct ppo_choice){0, log(0.25), -1}, 0.2, 0)->values[0], 2, 1e-12);
    tape_clear(&t);
    double advantages[2];
    ppo_advantages((const double[]){1, 2}, (const double[]){3, 4}, 2, 0.5, 0.5, advantages);
    assert_near(advantages[1], -2, 1e-12);
    assert_near(advantages[0], (1 + 0.5 * 4 - 3) + 0.25 * -2, 1e-12);
}

static tensor_ref exclusive_or(struct tape *t)
{
    tensor_ref y =
        mlp_apply(t, net, tape_input(t, 4, 3, (const double[]){0, 0, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1}));
    tensor_ref miss = tape_add(t, y, tape_input(t, 4, 1, (const double[]){0, -1, -1, 0}));
    return tape_sum(t, tape_multiply(t, miss, miss));
}

TEST(adam_learns_exclusive_or)
{
    struct model m = model_of_net();
    struct adam adam = {.rate = 0.01, .longest = 1};
    mlp_randomise(&m, net, &(struct rng){1});
    double *gradient = alloc_array(m.values.n, sizeof *gradient);
    for (int i = 0; i < 1000; i++) {
        loss_at(&m, exclusive_or, gradient);
        adam_step(&adam, &m, gradient);
    }
    assert_near(loss_at(&m, exclusive_or, NULL), 0, 1e-3);
    free(gradient);
    adam_free(&adam);
    model_free(&m);
}

TEST(a_weight_file_is_taken_whole_and_for_its_own_model_or_not_at_all)
{
    struct model m = model_of_net(), read = model_of_net();
    mlp_randomise(&m, net, &(struct rng){1});
    struct buf text = {0};
    model_write(&m, &text);
    require(text.data && m.values.items && read.values.items, "nothing was written");
    for (size_t i = 0; i + 1 < text.size; i++) {
        char kept = text.data[i];
        text.data[i] = '\0';
        assert_int_equal(model_read(&read, text.data, &err), -1);
        text.data[i] = kept == '7' ? '8' : '7';
        assert_int_equal(model_read(&read, text.data, &err), -1);
        text.data[i] = kept;
    }
    assert_near(read.values.items[0], 0, 0);
    assert_works(model_read(&read, text.data, &err));
    for (size_t i = 0; i < m.values.n; i++)
        assert_near(read.values.items[i], m.values.items[i], 1e-8);
    read.version++;
    assert_fails(model_read(&read, text.data, &err), "its model's version is 2, not 3");
    m.values.items[0] = NAN;
    buf_truncate(&text, 0);
    model_write(&m, &text);
    assert_fails(model_read(&m, text.data, &err), "'nan' in net.0.weights is no number");
    buf_free(&text);
    model_free(&m);
    model_free(&read);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gradient_of_ppo_through_dense_layers_is_right),
        cmocka_unit_test(the_gradient_through_time_is_right),
        cmocka_unit_test(the_gradient_of_an_lstm_is_right),
        cmocka_unit_test(an_lstm_follows_its_equations),
        cmocka_unit_test(the_clip_takes_away_the_gain_from_a_step_too_far),
        cmocka_unit_test(adam_learns_exclusive_or),
        cmocka_unit_test(a_weight_file_is_taken_whole_and_for_its_own_model_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
