#include "common/base/alloc.h"
#include "common/method/scaler/qnet.h"
#include "tests/support/test.h"

/* In state -1, action 0 pays a little and stays. Action 4 costs, and leads to state 1, where action 2 pays
 * well for good. Only a learner that looks ahead takes it. */
TEST(the_network_learns_a_reward_that_comes_later)
{
    const struct qnet_range all = {0, QNET_ACTIONS - 1};
    struct qnet_memory *memory = alloc_array(1, sizeof *memory);
    for (int action = 0; action < QNET_ACTIONS; action++) {
        float first = action == 0 ? 0.2F : action == 4 ? -0.5F : 0;
        qnet_remember(memory, (struct qnet_move){{-1}, {action == 4 ? 1 : -1}, first, action, all});
        qnet_remember(memory,
                      (struct qnet_move){{1}, {action == 2 ? 1 : -1}, action == 2 ? 1 : 0, action, all});
    }
    struct qnet q;
    qnet_init(&q, 1);
    qnet_train(&q, memory, 2000);
    double value;
    assert_int_equal(qnet_best(&q, (float[QNET_INPUTS]){1}, all, &value), 2);
    assert_near(value, 1, 0.05);
    assert_int_equal(qnet_best(&q, (float[QNET_INPUTS]){-1}, all, &value), 4);
    assert_int_equal(qnet_best(&q, (float[QNET_INPUTS]){-1}, (struct qnet_range){0, 3}, &value), 0);
    qnet_free(&q);
    free(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_network_learns_a_reward_that_comes_later)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
